"""Small games of two seats: the matrix game, tic-tac-toe and connect four. Name rows to run only those."""

import sys
import tempfile
from functools import partial
from statistics import fmean, stdev

import pyspiel
from ledger import Ledger

import sparring

SEEDS = range(100, 130)  # the settings were chosen on other seeds
CONNECT_FOUR = "pettingzoo/pettingzoo.classic.connect_four.connect_four:env"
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


def worst_case(bot, seat, state):
    """Against every possible opponent, and so against every perfect one."""
    if state.is_terminal():
        return state.returns()[seat]
    moves = [bot.step(state)] if state.current_player() == seat else state.legal_actions()
    return min(worst_case(bot, seat, state.child(move)) for move in moves)


def tic_tac_toe():
    opening = pyspiel.load_game("tic_tac_toe").new_initial_state()
    bots = [sparring.spiel_bot(trained(env="openspiel/tic_tac_toe", seed=seed)) for seed in SEEDS[:3]]
    return {"worst_returns": [[worst_case(bot, seat, opening) for seat in (0, 1)] for bot in bots]}


def connect_four(seed):
    agent = trained(env=CONNECT_FOUR, seed=seed)
    returns = sparring.evaluate(agent, env=CONNECT_FOUR, with_="random", episodes=1000).returns
    return {"won": fmean(each > 0 for each in returns)}


ROWS = {
    **{name: partial(matrix, name) for name in MATRIX},
    "tic-tac-toe": tic_tac_toe,
    f"connect-four-seed{SEEDS[0]}": partial(connect_four, SEEDS[0]),
}

if __name__ == "__main__":
    ledger = Ledger("turns", timings=False)
    for name in sys.argv[1:] or ROWS:
        ledger.row(name, ROWS[name])
