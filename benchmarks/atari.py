"""The `atari` recipe on three games with sticky actions, through `sparring.compare`: one seed of each.

Name games to run only those. An interrupted run resumes.
"""

import sys
from functools import partial

from ledger import RUNS, Ledger

import sparring

GAMES = ["Pong", "Breakout", "Boxing"]


def score(game):
    # One thread each, so that games can run side by side.
    grid = {
        "envs": [f"ALE/{game}-v5"],
        "seeds": 1,
        "episodes": 20,
        "overrides": {"threads": 1, "eval.episodes": 5},
    }
    (result,) = sparring.compare("atari", **grid, out=RUNS / f"atari-{game}").results
    return {"steps": result["steps"], "score": result["mean"], "seconds": round(result["seconds"][0])}


if __name__ == "__main__":
    ledger = Ledger("atari", timings=False)
    for game in sys.argv[1:] or GAMES:
        ledger.row(game, partial(score, game))
