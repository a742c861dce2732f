"""Moves a second while training on one core, against a plain loop over OpenSpiel."""

import random
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import pyspiel
from ledger import Ledger

import sparring

# For each recipe: steps of warming up, and steps timed.
WORK = {"hanabi": (40_000, 400_000), "hanabi-bad": (8192, 8192), "hanabi-rainbow-reference": (1000, 4000)}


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


def training(recipe):
    (warm_up, steps), seconds = WORK[recipe], {}

    def note(event):
        if event.kind == "metrics":
            seconds[event.steps] = event.seconds
        if warm_up + steps in seconds:
            raise KeyboardInterrupt

    with tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        overrides = {"threads": 1, "log_every": warm_up}
        sparring.train(recipe, out=Path(folder), overrides=overrides, callback=note, progress=False)
    return steps / (seconds[warm_up + steps] - seconds[warm_up])


def one_round():
    return {"plain_loop": round(plain_loop()), **{recipe: round(training(recipe)) for recipe in WORK}}


if __name__ == "__main__":
    ledger = Ledger("hanabi_speed")
    rows = [ledger.row(f"round {number}", one_round) for number in range(3)]
    print(f"hanabi against the plain loop: {median(row['hanabi'] / row['plain_loop'] for row in rows):.2f}×")
    print(f"The cost of a move of BAD: {median(row['hanabi'] / row['hanabi-bad'] for row in rows):.1f}×")
