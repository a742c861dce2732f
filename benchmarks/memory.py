"""Resident memory after a tenth of a run and at its end, for every algorithm. Name some to run only those.

The network is tiny and the replay is full by the first reading, so that any growth is a leak.
"""

import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import psutil
from ledger import RUNS, Ledger

import sparring
from sparring.algorithms.catalogue import ALGORITHMS

STEPS, DOOR, DATA = 100_000, "sparring/KeyDoor-v0", RUNS / "memory-data"
GAMES = {"ddpg": "Pendulum-v1", "td3": "Pendulum-v1", "bad": "openspiel/tiny_hanabi"}
NETWORK = {"links": ["flatten", {"type": "dense", "units": 16, "activation": "relu"}]}
SETTINGS = {"replay_size": 5000, "train_every": 128, "clone_steps": 0, "epochs": 1}


def megabytes():
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return round(sum(each.memory_info().rss for each in processes) / 1e6)


def readings(name):
    algorithm, found = ALGORITHMS[name], {}

    def note(event):
        if event.kind == "metrics" and event.steps >= STEPS / 10:
            found["last_mb"] = megabytes()
            found.setdefault("first_mb", found["last_mb"])

    game = DOOR if algorithm.learns_from_data else GAMES.get(name, "FrozenLake-v1")
    settings = {key: value for key, value in SETTINGS.items() if key in algorithm.Config.model_fields}
    recipe = {
        "env": {"id": game, "copies": 32},
        "algo": {"name": name, **settings},
        "teacher": "random" if algorithm.has_teacher else None,
        "network": "table" if algorithm.tabular else NETWORK,
        "eval": {"every": STEPS // 20, "episodes": 2},
        "checkpoint_seconds": 0.5,
    }
    with tempfile.TemporaryDirectory() as folder:
        data = DATA if algorithm.learns_from_data else None
        sparring.train(recipe, data=data, steps=STEPS, out=folder, callback=note, progress=False)
    return found


def in_a_fresh_process(name):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(readings, name).result()


if __name__ == "__main__":
    if not DATA.exists():
        sparring.record("bot:locksmith", env=DOOR, episodes=200, out=DATA)
    ledger = Ledger("memory", timings=False)
    rows = [ledger.row(name, partial(in_a_fresh_process, name)) for name in sys.argv[1:] or ALGORITHMS]
    worst = max(rows, key=lambda row: row["last_mb"] / row["first_mb"])
    print(f"The most growth: {worst['name']}, from {worst['first_mb']} to {worst['last_mb']} MB")
