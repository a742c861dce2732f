"""Ape-X's speed against one process, its scaling, its balance and its memory. Name rows to run only those."""

import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from statistics import fmean

import psutil
import torch
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.wrappers import TimeLimit
from ledger import Ledger

import sparring

PONG = {"recipe": "pong", "overrides": {"until": None}}
READINGS = ("learner_waiting", "actors_waiting", "replay_waiting", "weights_age")


class Sleepy(CartPoleEnv):
    def step(self, action):
        time.sleep(0.02)
        return super().step(action)


class SlowToLearn(torch.nn.Sequential):
    def __init__(self):
        super().__init__(torch.nn.Linear(4, 64), torch.nn.ReLU())

    def forward(self, x):
        time.sleep(0.02 * torch.is_grad_enabled())
        return super().forward(x)


def family():
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def megabytes():
    """Shared pages count once."""
    return round(sum(process.memory_full_info().pss for process in family()) / 1e6)


def driver_seconds():
    return sum(psutil.Process().cpu_times()[:2])


def measured(period, rows, probe=driver_seconds, overrides=(), **given):
    """Rows of metrics `period` steps apart. The first is of starting up, and the rest are timed."""
    seen = []

    def note(event):
        if event.kind == "metrics":
            seen.append(event.metrics | {"probe": probe()})
        if len(seen) > rows:
            raise KeyboardInterrupt

    overrides = {"log_every": period, "eval.every": 0, **dict(overrides)}
    with tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        sparring.train(**given, out=folder, overrides=overrides, callback=note, progress=False)
    first, last = seen[0], seen[rows]
    steps, found = last["step"] - first["step"], {}
    if "samples_per_insert" in last:
        found = {name: fmean(row[name] for row in seen[1:]) for name in READINGS}
        found["samples_per_insert"] = last["samples_per_insert"]
    speed = steps / (last["seconds"] - first["seconds"])
    return {
        "steps": steps,
        "steps_per_second": speed,
        **found,
        probe.__name__: [row["probe"] for row in seen],
    }


def sleepy(actors):
    overrides = {"algo.actors": actors, "env.copies": 1, "algo.learning_starts": 100, "algo.send_every": 25}
    return measured(250 * actors, 4, env=lambda: TimeLimit(Sleepy(), 500), algo="apex", overrides=overrides)


def long_run():
    overrides = {"algo.replay_size": 20_000, "algo.train_every": 64, "checkpoint_seconds": 5}
    return measured(100_000, 10, megabytes, overrides, env="CartPole-v1", algo="apex", steps=2e6)


ROWS = {
    **{
        f"pong {algo}, round {number}": partial(measured, 4000, 4, algo=algo, **PONG)
        for number in range(3)
        for algo in ("dqn", "apex")
    },
    "pong apex, no learning": partial(
        measured, 8000, 4, recipe="pong", algo="apex", overrides={"algo.learning_starts": 1e6}
    ),
    "slow game, 1 actor": partial(sleepy, 1),
    "slow game, 8 actors": partial(sleepy, 8),
    "slow learner": partial(measured, 4000, 4, env="CartPole-v1", algo="apex", torso=SlowToLearn),
    "long run": long_run,
}

if __name__ == "__main__":
    ledger = Ledger("apex_speed")
    for name in sys.argv[1:] or ROWS:
        ledger.row(name, ROWS[name])
