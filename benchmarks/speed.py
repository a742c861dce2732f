"""Against the peers that people pick for speed: rejax and SBX. Run `make .peers` first, on Linux.

    python benchmarks/speed.py [ROW...]

A speed is in steps a CPU second on one core, without start-up. A race times the whole command on every core.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import gymnasium
import numpy as np
from ledger import HERE, SPARRING, Ledger, timed, training_speed

ROUNDS, PATIENCE, BODIES = 5, 3, {"HalfCheetah-v5": 5000, "Hopper-v5": 2000, "Walker2d-v5": 2000}
sys.path.append(str(HERE.parent / "examples"))


def dense(units, activation):
    return {"links": ["flatten", *[{"type": "dense", "units": units, "activation": activation}] * 2]}


PPO = {"name": "ppo", "rollout": 4096, "batch_size": 512, "epochs": 4, "shared_torso": False}
SAC = {
    **{"name": "sac", "batch_size": 256, "train_every": 1, "actor_every": 1, "learning_starts": 300},
    **{"critic_network": None, "atoms": None, "project_weights": False},
}
# For each piece of work: its recipe, the steps of warming up, and the steps timed.
WORK = {
    "batched": ({"id": "batched_game:Poles-v0", "copies": 64}, PPO, dense(64, "tanh"), 40_960, 409_600),
    "plain": ({"id": "CartPole-v1", "copies": 64, "batched": False}, PPO, dense(64, "tanh"), 40_960, 163_840),
    "sac": ({"id": "HalfCheetah-v5", "copies": 1}, SAC, dense(256, "relu"), 400, 400),
}


def our_speed(work, **keywords):
    env, algo, network, *steps = WORK[work]
    recipe = {"env": env, "algo": algo | {"normalize": False}, "network": network, "steps": 4e6, "threads": 1}
    return training_speed(recipe | {"precision": "float32"}, *steps, time.process_time, **keywords)


def peer(*task):
    return timed(HERE.parent / ".peers" / "bin" / "python", HERE / "jax_peers.py", json.dumps(task))


def bare_loop(steps=100_000):
    env, actions = gymnasium.make("CartPole-v1"), np.random.default_rng(0).integers(2, size=steps).tolist()
    env.reset(seed=0)
    began = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return steps / (time.process_time() - began)


@contextmanager
def one_core():
    """For this process and any that it starts. JAX has no other way to keep to one thread."""
    os.sched_setaffinity(0, [min(cores := os.sched_getaffinity(0))])
    yield
    os.sched_setaffinity(0, cores)


@one_core()
def against(work, other, _):
    theirs, ours = other(), our_speed(work)
    return {"sparring": round(ours, 1), "other": round(theirs, 1), "ratio": round(ours / theirs, 2)}


def beside_a_busy_process(_):
    speed = partial(training_speed, "atari", 2400, 2400)
    alone = speed()
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            beside = speed()
        finally:
            busy.kill()
    return {"alone": round(alone), "beside": round(beside), "ratio": round(beside / alone, 2)}


def our_race(game, goal, seed):
    with tempfile.TemporaryDirectory() as folder:
        found = timed(
            *SPARRING, "train", "--env", game, "--until", goal, "--seed", seed, "--out", folder, "--json"
        )
        summary = json.loads((Path(folder) / "summary.json").read_text())
    return {"seconds": found["seconds"], "steps": summary["steps"], "reached": summary["reached_until"]}


def pole_race(number):
    ours, peers = our_race("CartPole-v1", 475, seed := 10 + number), {"rejax": peer("rejax_race", seed)}
    peers |= {library: peer("pole_race", library, seed) for library in ("sbx", "stable_baselines3")}
    return {"sparring": ours, **peers, "ratio": sooner(ours, peers.values())}


def sooner(ours, peers):
    """Than the best peer. One that was stopped makes this a lower bound."""
    ratio = round(min(each["seconds"] for each in peers) / ours["seconds"], 2)
    return ratio if ours["reached"] else 0


def body_races(ledger):
    ratios = []
    for seed in (10, 11):
        for game, goal in BODIES.items():
            ours = ledger.row(f"{game}, seed {seed}", partial(our_race, game, goal, seed))
            peers = []
            for algo in ("PPO", "SAC", "CrossQ"):  # only the best counts, so none runs longer than that took
                limit = min([PATIENCE * ours["seconds"], *(each["seconds"] for each in peers)])
                race = partial(peer, "body_race", algo, game, goal, seed, limit)
                peers.append(ledger.row(f"{game}, SBX's {algo}, seed {seed}", race))
            ratios.append(sooner(ours, peers))
    print(f"bodies: {geometric_mean(ratios) if all(ratios) else 0:.2f}× sooner")


ROWS = {
    "batched": partial(against, "batched", lambda: peer("rejax_speed", 409_600)["speed"]),
    "plain": partial(against, "plain", bare_loop),
    "sac": partial(against, "sac", lambda: peer("sbx_speed", 400)["speed"]),
    "cartpole": pole_race,
    "busy": beside_a_busy_process,
}

if __name__ == "__main__":
    ledger = Ledger("speed")
    for name in sys.argv[1:] or [*ROWS, "bodies"]:
        if name == "bodies":
            body_races(ledger)
            continue
        rows = [ledger.row(f"{name}, round {each}", partial(ROWS[name], each)) for each in range(ROUNDS)]
        print(f"{name}: a median ratio of {median(row['ratio'] for row in rows)}")
