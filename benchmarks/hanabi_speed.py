"""Moves a second while training on one core, against a plain loop over OpenSpiel."""

import random
import time
from statistics import median

import pyspiel
from ledger import Ledger, training_speed

# For each recipe: steps of warming up, and steps timed.
WORK = {"hanabi": (40_000, 400_000), "hanabi-bad": (20_000, 40_000), "hanabi-rainbow-reference": (1000, 4000)}


def plain_loop(seconds=4):
    game, moves, began = pyspiel.load_game("hanabi"), 0, time.perf_counter()
    while (spent := time.perf_counter() - began) < seconds:
        state = game.new_initial_state()
        while not state.is_terminal():
            if not state.is_chance_node():
                state.observation_tensor()
                moves += 1
            state.apply_action(random.choice(state.legal_actions()))
    return moves / spent


def one_round():
    loop = round(plain_loop())
    return {"plain_loop": loop} | {name: round(training_speed(name, *WORK[name], threads=1)) for name in WORK}


if __name__ == "__main__":
    ledger = Ledger("hanabi_speed")
    rows = [ledger.row(f"round {number}", one_round) for number in range(5)]
    print(f"hanabi against the plain loop: {median(row['hanabi'] / row['plain_loop'] for row in rows):.2f}×")
    print(f"The cost of a move of BAD: {median(row['hanabi'] / row['hanabi-bad'] for row in rows):.1f}×")
