"""Ape-X and asynchronous Q-learning: what they learn. Name rows to run only those."""

import json
import sys
from functools import partial

from ledger import CURVES, IMAGES, RUNS, Ledger, finished_run, keep_curve

import sparring

SEEDS = (10, 11, 12)
CARTPOLE = {"env": "CartPole-v1", "until": 475}
TRAINED = {
    **{f"apex-cartpole-seed{seed}": {**CARTPOLE, "algo": "apex", "seed": seed} for seed in SEEDS},
    **{
        f"async-q-{workers}-workers-seed{seed}": {
            **{**CARTPOLE, "algo": "async-q", "seed": seed},
            "overrides": {"algo.workers": workers},
        }
        for workers in (1, 2, 4)
        for seed in SEEDS
    },
    "apex-pong": {"recipe": "pong", "algo": "apex", "seed": SEEDS[0]},
    "apex-hanabi": {"recipe": "hanabi-apex", "seed": SEEDS[0]},
}
EPISODES = {"apex-pong": 20, "apex-hanabi": 2000}


def trained(name):
    folder = RUNS / name
    run = finished_run(folder, **TRAINED[name])
    if name.startswith("apex") or name.endswith(str(SEEDS[0])):
        keep_curve(folder)
    other, summary = sparring.evaluate(run, episodes=EPISODES.get(name, 100)), (folder / "summary.json")
    balance = json.loads(summary.read_text()).get("balance", {})
    return run.report() | {"run": name, "other_games": other.mean, **other.facts, **balance}


if __name__ == "__main__":
    ledger = Ledger("distributed", timings=False)
    for name in sys.argv[1:] or TRAINED:
        ledger.row(name, partial(trained, name))
    if drawn := sorted([*CURVES.glob("apex-*"), *CURVES.glob("async-q-*")]):
        sparring.plot(*drawn, out=IMAGES / "distributed.png")
