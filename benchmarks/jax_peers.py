"""rejax, SBX and Stable-Baselines3, for speed.py. It runs in the environment that `make .peers` installs."""

import json
import sys
import time

import numpy as np

CHECK_EVERY, EPISODES = 2500, 5  # on MuJoCo
# RL Baselines3 Zoo's settings for CartPole.
POLE_PPO = {
    **{"n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20},
    **{"learning_rate": 1e-3, "ent_coef": 0.0},
}


def rejax_ppo(seed):
    """The algorithm, and its compiled first state."""
    import jax
    import rejax

    sizes = {"num_envs": 64, "num_steps": 64, "num_epochs": 4, "num_minibatches": 8}
    ppo = rejax.PPO.create(
        env="CartPole-v1", agent_kwargs={"activation": "tanh"}, learning_rate=1e-3, **sizes
    )
    return ppo, jax.jit(ppo.init_state)(jax.random.PRNGKey(seed))


def rejax_speed(steps):
    import jax

    ppo, state = rejax_ppo(0)
    ten = jax.jit(lambda first: jax.lax.fori_loop(0, 10, lambda _, each: ppo.train_iteration(each), first))
    state = jax.block_until_ready(ten(ten(state)))  # the second call may compile again
    began, calls = time.process_time(), steps // 40_960
    for _ in range(calls):
        state = jax.block_until_ready(ten(state))
    return {"speed": 40_960 * calls / (time.process_time() - began)}


def rejax_race(seed):
    import jax

    ppo, state = rejax_ppo(seed)
    train, score = (
        jax.jit(ppo.train_iteration),
        jax.jit(lambda each: ppo.eval_callback(ppo, each, each.rng)[1]),
    )
    while state.global_step < 10**6 and not (reached := bool(score(state := train(state)).mean() >= 475)):
        pass
    return {"steps": int(state.global_step), "reached": reached}


def sbx_speed(steps):
    import sbx

    model = sbx.SAC("MlpPolicy", "HalfCheetah-v5", learning_starts=300, seed=0).learn(400)
    began = time.process_time()
    model.learn(steps, reset_num_timesteps=False)
    return {"speed": steps / (time.process_time() - began)}


def until(model, game, goal, period, episodes, deadline=float("inf")):
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    judged, normalising, score = make_vec_env(game, episodes, 10**6), model.get_vec_normalize_env(), -np.inf

    class Player:
        def predict(self, seen, **keywords):
            return model.predict(normalising.normalize_obs(seen) if normalising else seen, **keywords)

    while score < goal and time.monotonic() < deadline:
        model.learn(period, lambda *_: time.monotonic() < deadline, reset_num_timesteps=False)
        score = evaluate_policy(Player(), judged, episodes)[0]
    return {"steps": model.num_timesteps, "score": round(float(score), 1), "reached": bool(score >= goal)}


def pole_race(library, seed):
    from stable_baselines3.common.env_util import make_vec_env

    model = __import__(library).PPO("MlpPolicy", make_vec_env("CartPole-v1", 8, seed), seed=seed, **POLE_PPO)
    return until(model, "CartPole-v1", 475, 2048, 20)


def body_race(algo, game, goal, seed, seconds):
    """With SBX's defaults. PPO gets the normalisation that its users would add."""
    deadline = time.monotonic() + seconds
    import sbx
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    env = make_vec_env(game, 1, seed)
    model = getattr(sbx, algo)("MlpPolicy", VecNormalize(env) if algo == "PPO" else env, seed=seed)
    return until(model, game, goal, 20_480 if algo == "PPO" else CHECK_EVERY, EPISODES, deadline)


if __name__ == "__main__":
    task, *given = json.loads(sys.argv[1])
    print(json.dumps(globals()[task](*given)))
