"""The offline agents on Skirmish, from recording to their league. Name rows to run only those.

The temperature and the best agent are chosen in leagues of another seed than those reported.
"""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from ledger import RUNS, SPARRING, Ledger, finished_run, keep_curve

import sparring
from sparring.datasets.dataset import Dataset
from sparring.experiments.unplugged import COMMANDING, filtered_once, stages

GAME, HOME, BOT = "sparring/Skirmish-v0", RUNS / "skirmish", "bot:very-hard"
AGENTS, SEARCH, GAMES = HOME / "all" / "agents", 16, 200
CHOOSING, REPORTED = 1, 0  # seeds
LADDERS = (10, 12, 13)  # the seeds of three more ladders and their agents. OAC was tuned on 11
SHORT = 200_000  # samples of the clones that differ in M, K and memory


def programme():
    """The two commands of docs/games/strategy.md. Their time is true only if they were not interrupted."""
    began, is_whole = time.perf_counter(), not HOME.exists()
    if not (HOME / "ladder").exists():
        subprocess.run(
            [*SPARRING, "ladder", "--env", GAME, "--games", "12000", "--out", HOME / "ladder"], check=True
        )
    flags = ["--steps", "1e6", "--games", str(GAMES), "--search", str(SEARCH), "--anchor", BOT]
    subprocess.run([*SPARRING, "unplugged", HOME / "ladder", *flags, "--out", HOME / "all"], check=True)
    minutes = round((time.perf_counter() - began) / 60, 1)
    return {"minutes": minutes if is_whole else None, **table(BOT, *six())}


def six():
    names = [str(AGENTS / name) for name in ("bc", "ft-bc", "oac", "eoac", "mzs")]
    return [*names, f"{names[-1]}@search={SEARCH}"]


def table(*agents):
    found = sparring.league(*agents, env=GAME, games=GAMES, out=HOME / "all" / "league")
    rated = [each | {"name": Path(each["name"]).name} for each in found.agents]
    return {"agents": rated, "win_rate": found.win_rate.round(4).tolist(), "games": GAMES}


def wins(agents, against, seed, games=GAMES):
    rules = {"env": GAME, "games": games, "seed": seed, "out": HOME / "pairs"}
    return {Path(each).name: float(sparring.league(each, against, **rules).win_rate[0, 1]) for each in agents}


def trained(folder, overrides, **given):
    settings = {"threads": 1, "eval.every": 0, "eval.episodes": 2, "eval.random": False} | overrides
    return finished_run(folder, **given, overrides=settings)


def clone(name, rollouts, length, lstm=0):
    settings = {"algo.batch_size": rollouts * length, "algo.rollout": length, "network.streams.lstm": lstm}
    folder = HOME / f"skirmish-{name}"
    run = trained(folder, settings, data=HOME / "all" / "kept", network="streams", steps=SHORT)
    keep_curve(folder)
    return {"seconds": round(run.seconds), "won": wins([str(folder)], BOT, REPORTED)[folder.name]}


def improved(seed):
    """A clone and OAC, as `unplugged` trains them, on a ladder of their own."""
    home = HOME / f"seed{seed}"
    if not (home / "ladder").exists():
        sparring.ladder(env=GAME, games=12_000, seed=seed, out=home / "ladder")
    data = filtered_once(Dataset(home / "ladder"), home / "kept", COMMANDING)
    cloned = trained(home / "bc", {}, data=data, algo="bc", steps=1_000_000, seed=seed)
    actor = trained(home / "oac", **stages(data, data, cloned.path, cloned.steps)["oac"], seed=seed)
    both = [str(cloned.path), str(actor.path)]
    return {
        "seconds": [round(cloned.seconds), round(actor.seconds)],
        "against_clone": wins(both[1:], both[0], REPORTED, 2 * GAMES)["oac"],
        "against_bot": wins(both, BOT, REPORTED, 2 * GAMES),
    }


CLONES = {
    "m256-k1": (256, 1),
    "m64-k1": (64, 1),
    "m16-k16": (16, 16),
    "m4-k64": (4, 64),
    "m16-k16-lstm": (16, 16, 64),
}
ROWS = {
    "programme": programme,
    "temperatures": lambda: wins([f"{six()[0]}@temperature={each}" for each in (0.5, 1)], six()[0], CHOOSING),
    "choosing": lambda: wins(six()[1:], six()[0], CHOOSING),
    "against easy": lambda: wins(six()[:1], "bot:easy", REPORTED),
    **{name: partial(clone, name, *sizes) for name, sizes in CLONES.items()},
    **{f"oac-seed{seed}": partial(improved, seed) for seed in LADDERS},
}

if __name__ == "__main__":
    ledger = Ledger("skirmish", timings=False)
    for name in sys.argv[1:] or ROWS:
        ledger.row(name, ROWS[name])
