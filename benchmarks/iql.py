"""IQL against cloning, on a half-trained agent's play mixed with random play, and on an expert's alone.

Name rows to run only those. Every run has one thread, and is scored on 50 fresh episodes.
"""

import sys
from functools import partial

import numpy as np
from ledger import RUNS, Ledger, finished_run

import sparring
from sparring.datasets.dataset import Dataset, locate

SEEDS, EPISODES = (10, 11, 12), 50
# The game, the score at which its teacher stops, and the episodes of that teacher and of random play.
TASKS = {
    "Pendulum": ("Pendulum-v1", -700, 100, 100),
    "Hopper": ("Hopper-v5", 1000, 100, 1000),
    "HalfCheetah": ("HalfCheetah-v5", 3000, 50, 50),
    "Acrobot": ("Acrobot-v1", -200, 100, 40),
    "CartPole-expert": ("CartPole-v1", 500, 20, 0),
    "Hopper-expert": ("Hopper-v5", 2500, 30, 0),
}


def recorded(player, game, episodes, out):
    return Dataset(out) if locate(out) else sparring.record(player, env=game, episodes=episodes, out=out)


def data_of(task):
    (game, goal, taught, random), folder = TASKS[task], RUNS / f"iql-{task}"
    if not (teacher := folder / "teacher").exists():
        period = 10_000 if goal >= 1000 else 250 if goal < -500 else 1000
        overrides = {"threads": 1, "eval.every": period, "eval.episodes": 5}
        sparring.train(env=game, until=goal, seed=9, out=teacher, overrides=overrides, progress=False)
    data = [recorded(f"{teacher}@temperature={int(random > 0)}", game, taught, folder / "taught")]
    return [*data, recorded("random", game, random, folder / "random")] if random else data


def trained(task, data, algo, seed):
    out, overrides = RUNS / f"iql-{task}" / f"{algo}-seed{seed}", {"threads": 1, "eval.every": 0}
    settings = {
        "data": data,
        "algo": algo,
        "seed": seed,
        "overrides": overrides | {"eval.episodes": EPISODES},
    }
    return finished_run(out, **settings, progress=False)


def compared(task):
    data = data_of(task)
    returns = [each.flat.episodes["return"] for each in data]
    found = {"teacher": returns[0].mean(), "data": np.concatenate(returns).mean()}
    found = {name: round(float(mean), 1) for name, mean in found.items()}
    for algo in ("bc", "iql"):
        runs = [trained(task, data, algo, seed) for seed in SEEDS]
        found |= {algo: [round(run.score, 1) for run in runs], f"{algo}_seconds": round(runs[0].seconds)}
    return found | {"steps": sum(each.steps for each in data)}


if __name__ == "__main__":
    ledger = Ledger("iql", timings=False)
    for name in sys.argv[1:] or TASKS:
        ledger.row(name, partial(compared, name))
