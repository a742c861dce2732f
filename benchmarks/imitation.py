"""Learning from demonstrations, on small games. Name rows to run only those.

Snake needs ../shared/games beside the clone.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import gymnasium
from gymnasium.wrappers import TransformReward
from ledger import HERE, Ledger

import sparring

SEEDS = (10, 11, 12)  # the settings were chosen on others
POLE, DOOR = "CartPole-v1", "sparring/KeyDoor-v0"
SHARED, SNAKE = HERE.parent.parent / "shared" / "games", "snake:Snake-v0"
QUIET = {"eval.every": 0, "eval.episodes": 1, "threads": 1}


def scores(folder, game, overrides=(), **given):
    given |= {"overrides": QUIET | dict(overrides), "progress": False}
    runs = (sparring.train(**given, seed=seed, out=folder / str(seed)) for seed in SEEDS)
    return {"scores": [sparring.evaluate(run, env=game, episodes=100).mean for run in runs]}


def unpaid_pole():
    return TransformReward(gymnasium.make(POLE), lambda reward: 0.0)


def cartpole(algo, folder):
    """Neither the game nor the ten episodes pay anything, and nothing is cloned."""
    expert = sparring.train("cartpole", out=folder / "expert", progress=False, overrides={"threads": 1})
    data = sparring.record(expert, env=unpaid_pole, episodes=10, out=folder / "data")
    return {
        "shown": data.steps / 10,
        **scores(folder, POLE, env=unpaid_pole, data=data, algo=algo, steps=30_000),
    }


def key_door(algo, folder):
    if algo == "dqn":
        return scores(folder, DOOR, env=DOOR, algo=algo, steps=100_000)
    data = sparring.record("bot:locksmith", env=DOOR, episodes=200, out=folder / "data")
    return scores(folder, DOOR, {"algo.clone_steps": 50_000}, data=data, algo=algo, steps=10_000)


def snake(seed, folder):
    """With no flags, from a bot that goes straight for the food: cloning alone, and then with play."""
    sys.path.append(str(SHARED))
    data = sparring.record("snake:greedy", env=SNAKE, episodes=200, seed=seed, out=folder / "data")
    found = {"shown": round(float(data.flat.episodes["return"].mean()), 2)}
    for name, given in (("clone", {"algo": "bc"}), ("play", {})):
        given |= {"out": folder / name, "overrides": {"threads": 1}, "progress": False}
        run = sparring.train(data=data, env=SNAKE, seed=seed, **given)
        score = sparring.evaluate(run, env=SNAKE, episodes=500, seed=1234).mean
        found |= {name: score, f"{name}_steps": run.steps, f"{name}_seconds": round(run.seconds)}
    return found


def in_scratch(measure, case):
    with tempfile.TemporaryDirectory() as folder:
        return measure(case, Path(folder))


ROWS = {
    **{f"cartpole-{algo}": partial(in_scratch, cartpole, algo) for algo in ("gail", "airl", "airl-sac")},
    **{
        f"key-door-{algo}": partial(in_scratch, key_door, algo)
        for algo in ("dqn", "dqfd", "hdqfd", "options", "mlsh")
    },
    **{f"snake-seed{seed}": partial(in_scratch, snake, seed) for seed in SEEDS if SHARED.is_dir()},
}

if __name__ == "__main__":
    ledger = Ledger("imitation", timings=False)
    for name in sys.argv[1:] or ROWS:
        ledger.row(name, ROWS[name])
