"""Learning from recorded play, on small games; the loader's cost; and whether Elo's intervals hold."""

import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from ledger import SPARRING, Ledger

import sparring
from sparring.datasets.importing_tables import import_tables
from sparring.datasets.loader import Loader
from sparring.ops.ratings import rate_league

SEEDS = (10, 11, 12)
QUIET = {"progress": False, "overrides": {"eval.every": 0, "threads": 1}}


def four_states(folder):
    """The best return is 4.1, and the data is of random play."""
    data = sparring.record("random", env="sparring/FourStates-v0", episodes=2000, out=folder / "data")
    found = {"data": float(data.flat.episodes["return"].mean())}
    for algo in ("bc", "oac", "eoac"):
        runs = (
            sparring.train(data=data, algo=algo, seed=s, out=folder / f"{algo}{s}", **QUIET) for s in SEEDS
        )
        found[algo] = [round(run.score, 3) for run in runs]
    return found


def cartpole_log(folder):
    expert = sparring.train(env="CartPole-v1", algo="ppo", steps=100_000, out=folder / "expert", **QUIET)
    played = sparring.record(expert, episodes=20, out=folder / "played")
    lines = ["episode,x,v,angle,spin,push"]
    for number, episode in enumerate(played.read(range(20))):
        steps = zip(episode.observations, episode.actions, strict=False)
        lines += [",".join(map(str, [number, *seen, action])) for seen, action in steps]
    (folder / "log.csv").write_text("\n".join(lines))
    data = import_tables(
        [folder / "log.csv"], folder / "data", ["x", "v", "angle", "spin"], ["push"], "episode"
    )
    runs = [
        sparring.train(data=data, algo="bc", seed=seed, out=folder / f"clone{seed}", **QUIET)
        for seed in SEEDS
    ]
    scores = [sparring.evaluate(run, env="CartPole-v1", episodes=100, seed=1).mean for run in runs]
    return {"expert": expert.score, "held_out": [run.score for run in runs], "scores": scores}


def elo(folder):
    truth, rng, held = np.array([0, -300, -40, 120, 150, 600]), np.random.default_rng(1), []
    for _ in range(1000):
        won = np.triu(rng.binomial(400, 1 / (1 + 10 ** ((truth - truth[:, None]) / 400))) / 400, 1)
        ratings, doubts = rate_league(won + np.tril(1 - won.T, -1), 400, anchor=0)
        held.append((abs(ratings - truth) <= doubts)[1:])
    unbeaten = rate_league(np.array([[0.5, 0], [1, 0.5]]), 400, anchor=0)
    return {"within_interval": float(np.mean(held)), "unbeaten": [float(each[1]) for each in unbeaten]}


def loader_share(folder):
    """The time within the loader's methods, over that of the whole run between two rows of metrics."""
    spent, marks = [0.0], []

    def timed(method):
        def call(*arguments):
            began, found = time.perf_counter(), method(*arguments)
            spent[0] += time.perf_counter() - began
            return found

        return call

    def note(event):
        marks.extend([(time.perf_counter(), spent[0])] * (event.kind == "metrics"))

    usual, found = {name: getattr(Loader, name) for name in ("draw", "symmetries", "gather")}, {}
    for game, episodes, steps in (("openspiel/othello", 300, 30_000), ("CartPole-v1", 1000, 300_000)):
        data = sparring.record("random", env=game, episodes=episodes, out=folder / Path(game).name)
        marks.clear()
        for name, method in usual.items():
            setattr(Loader, name, timed(method))
        overrides = QUIET["overrides"] | {"algo.batch_size": 256}
        sparring.train(
            data=data, algo="bc", steps=steps, out=data.path / "run", overrides=overrides, callback=note
        )
        for name, method in usual.items():
            setattr(Loader, name, method)
        found[game] = (marks[-2][1] - marks[5][1]) / (marks[-2][0] - marks[5][0])
    return found


def memory(folder):
    """The peak of a whole command's own memory, without the files that it has mapped."""
    found, rng = {}, np.random.default_rng(0)
    for steps in (200_000, 2_000_000):
        seen = rng.random((steps, 192), np.float32)
        data = sparring.dataset(
            seen, seen[:, 0] > 0.5, seen[:, 1], episodes=np.arange(steps) // 200, out=folder / "data"
        )
        process, peak = (
            psutil.Popen(
                [
                    *SPARRING,
                    "train",
                    "--data",
                    data.path,
                    "--algo",
                    "bc",
                    "--steps",
                    "3e5",
                    "--out",
                    folder / f"{steps}",
                ]
            ),
            0,
        )
        while process.poll() is None:
            peak = max(peak, (used := process.memory_info()).rss - used.shared)
            time.sleep(0.02)
        assert process.returncode == 0
        found[f"{steps} steps"] = {"data_mb": round(seen.nbytes / 1e6), "peak_mb": round(peak / 1e6)}
        shutil.rmtree(data.path)
    return found


def in_scratch(measure):
    with tempfile.TemporaryDirectory() as folder:
        return measure(Path(folder))


if __name__ == "__main__":
    ledger, rows = (
        Ledger("offline"),
        {each.__name__: each for each in (four_states, cartpole_log, elo, loader_share, memory)},
    )
    for name in sys.argv[1:] or rows:
        ledger.row(name, partial(in_scratch, rows[name]))
