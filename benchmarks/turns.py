"""The matrix game, in which two partners must find a convention. Name rows to run only those."""

import sys
import tempfile
from functools import partial
from statistics import fmean, stdev

import pyspiel
from ledger import Ledger

import sparring

SEEDS = range(100, 130)  # the settings were chosen on other seeds
# With one pass over its newest play and the same settings, PPO is a plain policy gradient.
MATRIX = {
    "bad": {},
    "bad-value": {"algo.form": "value"},
    "policy-gradient": {
        "algo": {"name": "ppo", "lr": 0.01, "epochs": 1, "rollout": 256, "batch_size": 64},
        **{"algo.entropy_weight": 0.45, "algo.normalize": False, "env.copies": 128},
    },
}


def trained(recipe=None, *, overrides=(), **keywords):
    overrides = {"eval.every": 0, "eval.episodes": 1, "threads": 1, **dict(overrides)}
    with tempfile.TemporaryDirectory() as folder:
        return sparring.train(recipe, **keywords, out=folder, overrides=overrides, progress=False).agent


def expected(agent, state):
    """Exactly, over every deal."""
    if state.is_chance_node():
        return sum(chance * expected(agent, state.child(deal)) for deal, chance in state.chance_outcomes())
    if state.is_terminal():
        return state.returns()[0]
    return expected(agent, state.child(sparring.spiel_bot(agent).step(state)))


def matrix(name):
    opening = pyspiel.load_game("tiny_hanabi").new_initial_state()
    scores = [
        expected(trained("tiny-hanabi-bad", seed=seed, overrides=MATRIX[name]), opening) for seed in SEEDS
    ]
    return {"mean": fmean(scores), "deviation": stdev(scores), "scores": scores}


ROWS = {name: partial(matrix, name) for name in MATRIX}

if __name__ == "__main__":
    ledger = Ledger("turns", timings=False)
    for name in sys.argv[1:] or ROWS:
        ledger.row(name, ROWS[name])
