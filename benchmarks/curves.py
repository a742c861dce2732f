"""The learning curves on the algorithms' pages. Name algorithms to run only those.

Each row of results/curves.jsonl is one seed of the command that the algorithm's page shows. Curves that other
benchmarks have kept in results/curves are only drawn. control.py draws those of the other eight algorithms.
"""

import io
import shutil
import sys
from functools import partial

import numpy as np
from ledger import CURVES, IMAGES, RUNS, Ledger
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from PIL import Image
from ruamel.yaml import YAML

import sparring
from sparring.training.curves import mean_and_band
from sparring.training.metrics import read_rows

HOME, SEEDS, EVALUATIONS = RUNS / "curves", (10, 11, 12), 12
DOOR, POLE, STATES = "sparring/KeyDoor-v0", "CartPole-v1", "sparring/FourStates-v0"
DATA = {  # the agent that is recorded, its game, and the episodes
    "door-v0": ("bot:locksmith", DOOR, 200),
    "pole-v0": ("cartpole", POLE, 10),
    "random-v0": ("random", STATES, 2000),
}
ON_DOOR = {"data": "door-v0", "steps": 10_000, "clone_steps": 50_000}
ON_STATES = {"data": "random-v0", "steps": 100_000, "clone_steps": 50_000}
ON_POLE = {"data": "pole-v0", "steps": 30_000}
TRAINED = {
    "sarsa": {"env": "Taxi-v4", "steps": 300_000},
    "bad": {"recipe": "tiny-hanabi-bad", "steps": 40_000},
    "alphazero": {"env": "openspiel/tic_tac_toe", "steps": 20_000},
    "cfr": {"env": "openspiel/kuhn_poker", "steps": 300_000},
    "bc": {"data": "door-v0", "steps": 50_000},
    "iql": {"data": "random-v0", "steps": 100_000},
    "dagger": {"env": DOOR, "teacher": "bot:locksmith", "steps": 10_000},
    **dict.fromkeys(("oac", "eoac", "mzs"), ON_STATES),
    **dict.fromkeys(("bc-ppo", "dqfd", "hdqfd", "options", "mlsh"), ON_DOOR),
    **dict.fromkeys(("gail", "airl"), ON_POLE),
    "airl-sac": ON_POLE | {"steps": 10_000},
}
SLOW = ("airl-sac",)  # these get one seed
ON_CRAFTER = ("dagger", "dqfd", "hdqfd", "options", "mlsh", "gail", "airl", "airl-sac")
KEPT = {  # a panel's title, and its folders in results/curves
    "apex": {"CartPole-v1, until 475": "apex-cartpole-*", "Pong, until +18": "apex-pong"},
    "async-q": {"CartPole-v1, until 475: 4 workers": "async-q-4-*", "1 worker": "async-q-1-*"},
    "bad": {"Hanabi": "hanabi-bad-seed*"},
    "bc": {"Othello": "othello-bc"},
    **{algo: {"Othello, from a trained clone": f"othello-{algo}"} for algo in ("oac", "eoac", "mzs")},
    "bc-ppo": {"Crafter, from a trained clone": "diamond-bc-ppo-seed*"},
    **{algo: {"Crafter": f"diamond-{algo}"} for algo in ON_CRAFTER},
}
LINES = {"train_score": "in training", "eval_score": "in evaluation", "search_score": "with search=50"}
LINES["exploitability"] = "exploitability"


def recorded(name):
    agent, env, episodes = DATA[name]
    if not (HOME / name).exists():
        if agent == "cartpole":
            shutil.rmtree(HOME / "expert", ignore_errors=True)
            agent = sparring.train(agent, out=HOME / "expert", progress=False, overrides={"threads": 1})
        sparring.record(agent, env=env, episodes=episodes, out=HOME / name)
    return HOME / name


def points(rows, column):
    pairs = ((row["step"], row.get(column)) for row in rows)
    return [[int(step), float(f"{float(value):.4g}")] for step, value in pairs if value not in (None, "")]


def trained(algo, seed):
    given, folder, searched = dict(TRAINED[algo]), HOME / f"{algo}-seed{seed}", []
    cloned = given.pop("clone_steps", 0)
    overrides = {"threads": 1, "eval.every": (cloned + given["steps"]) // EVALUATIONS}
    overrides |= {"algo.clone_steps": cloned} if cloned else {}
    if "data" in given:
        given["data"] = recorded(given["data"])

    def search(event):
        if algo == "mzs" and event.kind == "metrics" and "eval_score" in event.metrics:
            score = sparring.evaluate(f"{event.run}@search=50").mean
            searched.append({"step": event.metrics["step"], "search_score": score})

    shutil.rmtree(folder, ignore_errors=True)
    run = sparring.train(
        **given, algo=algo, seed=seed, out=folder, overrides=overrides, callback=search, progress=False
    )
    rows = [*read_rows(folder), *searched]
    curves = {column: found for column in LINES if (found := points(rows, column))}
    if algo == "alphazero":  # the returns of self-play cancel
        del curves["train_score"]
    if "exploitability" in curves:
        curves = {"exploitability": curves["exploitability"]}
    title = YAML(typ="safe").load(folder / "recipe.yaml")["env"]["id"]
    return {"game": title, "score": run.score, "seconds": round(run.seconds, 1), "cloned": cloned, **curves}


def kept(folder):
    """Othello's evaluations, of ten games against random play, say less than its held-out moves do."""
    recipe, rows = YAML(typ="safe").load(folder / "recipe.yaml"), read_rows(folder)
    columns = ["held_out_score"] if "othello" in folder.name else ["train_score"]
    columns += ["eval_score"] * (recipe.get("until") is not None)
    cloned = 0 if recipe.get("init") else recipe["algo"].get("clone_steps", 0)
    return {"cloned": cloned, **{column: points(rows, column) for column in columns}}


def draw_panel(axes, title, seeds):
    labels = LINES | {"held_out_score": "held-out moves predicted"}
    for colour, (column, label) in enumerate(labels.items()):
        if curves := [np.array(seed[column]).T for seed in seeds if seed.get(column)]:
            steps, mean, low, high = mean_and_band(curves)
            marker = "" if column == "train_score" else "o"
            axes.plot(steps, mean, color=f"C{colour}", marker=marker, markersize=3, label=label)
            axes.fill_between(steps, low, high, color=f"C{colour}", alpha=0.2, linewidth=0)
    if cloned := seeds[0]["cloned"]:
        axes.axvspan(0, cloned, color="0.93", zorder=0, label="pre-training")
    units = {"held_out_score": "share", "exploitability": "chips a hand"}
    axes.set(xlabel="steps", ylabel=next((units[key] for key in units if key in seeds[0]), "score"))
    axes.set_title(f"{title} ({len(seeds)} seed{'s' * (len(seeds) > 1)})", fontsize="medium")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize="small")


def draw(algo, panels):
    figure, picture = Figure(figsize=(4.6 * len(panels), 3), dpi=100, layout="constrained"), io.BytesIO()
    for place, (title, seeds) in enumerate(panels.items(), 1):
        draw_panel(figure.add_subplot(1, len(panels), place), title, seeds)
    figure.savefig(picture)
    (IMAGES / "curves").mkdir(exist_ok=True)
    few_colours = Image.open(picture).convert("RGB").quantize(96, Image.Quantize.MEDIANCUT)
    few_colours.save(IMAGES / "curves" / f"{algo}.png", optimize=True)


if __name__ == "__main__":
    ledger = Ledger("curves", timings=False)
    for algo in sys.argv[1:] or TRAINED | KEPT:
        panels = {}
        if algo in TRAINED:
            numbers = SEEDS[:1] if algo in SLOW else SEEDS
            seeds = [ledger.row(f"{algo}, seed {seed}", partial(trained, algo, seed)) for seed in numbers]
            panels[seeds[0]["game"]] = seeds
        for title, pattern in KEPT.get(algo, {}).items():
            panels[title] = [kept(folder) for folder in sorted(CURVES.glob(pattern))]
        draw(algo, panels)
