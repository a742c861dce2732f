"""Learning from demonstrations, on small games. Name rows to run only those."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import gymnasium
from gymnasium.wrappers import TransformReward
from ledger import Ledger

import sparring

SEEDS = (10, 11, 12)  # the settings were chosen on others
POLE, DOOR = "CartPole-v1", "sparring/KeyDoor-v0"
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


def in_scratch(measure, algo):
    with tempfile.TemporaryDirectory() as folder:
        return measure(algo, Path(folder))


ROWS = {
    **{f"cartpole-{algo}": partial(in_scratch, cartpole, algo) for algo in ("gail", "airl")},
    **{
        f"key-door-{algo}": partial(in_scratch, key_door, algo)
        for algo in ("dqn", "dqfd", "hdqfd", "options", "mlsh")
    },
}

if __name__ == "__main__":
    ledger = Ledger("imitation", timings=False)
    for name in sys.argv[1:] or ROWS:
        ledger.row(name, ROWS[name])
