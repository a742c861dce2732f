"""The `atari` recipe with sticky actions, scored on 20 fresh games. Name rows to run only those.

Timed rows take the whole machine, and cannot resume. The others have one thread, so two can run side by side.
"""

import shutil
import sys
from functools import partial

from ledger import RUNS, SPARRING, Ledger, finished_run, in_emulator_steps

# The scores of random play and of the human tester (Mnih et al. 2015, Wang et al. 2016).
TUNED_ON = {"Pong": (-20.7, 14.6), "Breakout": (1.7, 30.5), "Boxing": (0.1, 12.1)}
HELD_OUT = {
    "Qbert": (163.9, 13_455),
    "MsPacman": (307.3, 6951.6),
    "Jamesbond": (29, 302.8),
    "RoadRunner": (11.5, 7845),
    "Gopher": (257.6, 2412.5),
}


UNTIMED = {"threads": 1, "eval.every": 0}


def normalised(game, score):
    random, human = (TUNED_ON | HELD_OUT)[game]
    return {"score": score, "normalised": round((score - random) / (human - random), 2)}


def scored(game, seed, steps):
    folder = RUNS / f"atari-{game}-{steps}-seed{seed}"
    settings = {"env": f"ALE/{game}-v5", "seed": seed, "steps": steps, "overrides": UNTIMED}
    run = finished_run(folder, "atari", **settings)
    return normalised(game, run.score) | {"seconds": round(run.seconds)}


def timed(game, seed):
    shutil.rmtree(folder := RUNS / f"atari-{game}-timed", ignore_errors=True)
    flags = ("--env", f"ALE/{game}-v5", "--seed", seed, "--out", folder, "--json")
    result = in_emulator_steps(*SPARRING, "train", *flags)
    return result | normalised(game, result["score"])


ROWS = {
    **{f"{game}-seed{seed}": partial(scored, game, seed, 100_000) for seed in (14, 15) for game in TUNED_ON},
    **{f"{game}-seed16": partial(scored, game, 16, 100_000) for game in ("Pong", "Breakout", *HELD_OUT)},
    "Boxing-seed16-timed": partial(timed, "Boxing", 16),  # the slowest of the three
    **{f"{game}-seed17-longer": partial(scored, game, 17, 300_000) for game in TUNED_ON},
}

if __name__ == "__main__":
    ledger = Ledger("atari", timings=False)
    for name in sys.argv[1:] or ROWS:
        ledger.row(name, ROWS[name])
