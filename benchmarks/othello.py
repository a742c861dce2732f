"""The offline agents on tournament Othello. Name rows to run only those.

OTHELLO_GAMES names a folder of the yearly files WTH_2010.pgn.gz to WTH_2024.pgn.gz. The agents train on those
before 2024. The search and the reanalysis were chosen in leagues of another seed than those reported.
"""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
from ledger import RUNS, Ledger, finished_run, keep_curve

import sparring
from sparring.algorithms.config import linear_decay
from sparring.core.types import Turn
from sparring.datasets.dataset import Dataset
from sparring.datasets.importing import import_games
from sparring.experiments.unplugged import BEST, FINE_RATE, filtered_once, stages
from sparring.games.boards.othello import PASS

HOME = RUNS / "othello"
STEPS, TEMPERATURES, SEARCH = 4_000_000, (0, 0.25, 0.5), "@search=100,root=lcb"
REANALYSED = 100_000  # positions
CHOOSING, REPORTED = {"seed": 1, "games": 200}, {"seed": 0, "games": 400}


def games(name):
    if not (HOME / name).exists():
        files = sorted(Path(os.environ["OTHELLO_GAMES"]).glob("WTH_*"))
        import_games([file for file in files if ("2024" in file.name) == (name == "2024")], HOME / name)
    return Dataset(HOME / name)


def agent(name, options=""):
    return f"{HOME / f'othello-{name}'}{options}"


def trained(name):
    data, folder = games("data"), Path(agent(name))
    if name == "bc":
        given = {"data": data, "steps": STEPS, "overrides": {}}
    else:
        best = filtered_once(data, HOME / "best", BEST)
        plans = stages(data, best, agent("bc"), STEPS // 2)  # to fit in an hour
        searching = {"algo.reanalyse": 1, "algo.root": "lcb", "algo.target_period": REANALYSED}
        searching["algo.lr"] = linear_decay(FINE_RATE, REANALYSED)
        plans["mzu"] = plans["mzs"] | {"init": agent("mzs"), "steps": REANALYSED, "overrides": searching}
        given = plans[name]
    given["overrides"] |= {"eval.episodes": 10, "threads": 1}
    run = finished_run(folder, **given)
    keep_curve(folder)
    return {"steps": run.steps, "seconds": round(run.seconds), "predicted_2024": predicted(run.agent)}


def predicted(player):
    """Of the moves as they are written, so without passes. The agent is not told who played."""
    flat, right = games("2024").flat, []
    rows = np.setdiff1d(np.arange(flat.rows), flat.starts + flat.episodes["steps"])
    for batch in np.array_split(rows[flat.columns["action"][rows] != PASS], 600):
        turn = Turn(batch, batch < 0, flat.columns["observation"][batch], flat.masks(batch))
        right.append(player.choose(turn, None, None)[0] == flat.columns["action"][batch])
    return float(np.concatenate(right).mean())


def table(agents, rules):
    found = sparring.league(*agents, **rules, out=HOME / "league")
    rated = [each | {"name": Path(each["name"]).name} for each in found.agents]
    return {"agents": rated, "win_rate": found.win_rate.round(4).tolist(), "games": found.games}


def against_the_clone(*others):
    return table([agent("bc"), *others], REPORTED)


IMPROVED = ("ft-bc", "oac", "eoac", "mzs", "mzu")
ROWS = {
    **{name: partial(trained, name) for name in ("bc", *IMPROVED)},
    "temperatures": lambda: table([agent("bc", f"@temperature={each}") for each in TEMPERATURES], CHOOSING),
    "league": lambda: against_the_clone(*map(agent, IMPROVED)),
    "sampling": lambda: table([agent(name, "@temperature=1") for name in ("bc", "oac", "eoac")], REPORTED),
    "search": lambda: against_the_clone(agent("mzs", SEARCH)),
    "against mcts": lambda: table(["bot:mcts-1000", agent("mzs", SEARCH)], REPORTED | {"games": 100}),
}

if __name__ == "__main__":
    ledger = Ledger("othello", timings=False)
    for name in sys.argv[1:] or ROWS:
        ledger.row(name, ROWS[name])
