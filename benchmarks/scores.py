"""Scores on Pong under sticky actions. Name rows to run only those; an interrupted run resumes."""

import sys
from functools import partial

from ledger import CURVES, IMAGES, RUNS, Ledger, finished_run, keep_curve

import sparring

ROWS = {
    **{
        f"pong-sticky-seed{seed}": {"recipe": "pong-sticky", "seed": seed, "until": 15}
        for seed in range(60, 65)
    },
    "pong-sticky-nature": {"recipe": "pong-sticky", "network": "nature", "until": 13},
    "pong-linear": {"recipe": "pong-linear"},
    "pong-classic": {"recipe": "pong-classic", "steps": 1_500_000},
}


def score(name):
    folder = RUNS / name
    # One thread each, so that rows can run side by side.
    run = finished_run(folder, **ROWS[name], overrides={"threads": 1})
    keep_curve(folder)
    result = {"steps": run.steps, "score": run.score, "seconds": round(run.seconds)}
    # The evaluation that stops a run is by selection a good one, so others are played.
    return result | {"other_games": sparring.evaluate(run).mean} if "until" in ROWS[name] else result


if __name__ == "__main__":
    ledger = Ledger("scores", timings=False)
    for name in sys.argv[1:] or ROWS:
        ledger.row(name, partial(score, name))
    drawn = [CURVES / name for name in ROWS if "classic" not in name and (CURVES / name).exists()]
    if drawn:
        sparring.plot(*drawn, out=IMAGES / "pong-sticky.png")
