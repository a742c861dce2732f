"""Learning from demonstrations: Crafter, its bot, and every method on the way to a diamond.

Name rows to run only those. The worlds that are reported were neither recorded, trained on nor tuned on.
"""

import sys
import time
from functools import partial

import crafter
import gymnasium
import numpy as np
from ledger import IMAGES, RUNS, Ledger, finished_run, keep_curve
from matplotlib import colormaps
from matplotlib.figure import Figure

import sparring
from sparring.games.crafter.rules import ACTIONS, FURTHEST

GAME, HOME = "sparring/CrafterDiamond-v0", RUNS / "diamond"
WORLDS = {"episodes": 500, "seed": 2026}
SEEDS = (10, 11, 12)  # of training. The hyperparameters were chosen on 0
SHOWN = ("bc", "options", "mlsh", "dqfd", "hdqfd", "gail", "airl", "airl-sac")
UNAIDED = ("ppo", "rainbow", "ensemble")
CLONED = 300_000  # samples, as in the other recipes


def speed(steps=3000):
    """Steps a second of random play, new worlds included."""

    def pace(env, ends):
        env.reset()  # compiles
        began = time.process_time()
        for action in np.random.default_rng(0).integers(len(ACTIONS), size=steps):
            if any(env.step(action)[ends]):
                env.reset()
        return round(steps / (time.process_time() - began))

    ours = gymnasium.make("sparring/Crafter-v0")
    ours.reset(seed=0)
    return {"shipped": pace(crafter.Env(seed=0), np.s_[2:3]), "ours": pace(ours, np.s_[2:4])}


def demonstrations():
    if not (HOME / "miner").exists():
        sparring.record("bot:miner", env=GAME, episodes=1000, seed=1, out=HOME / "miner")
    return HOME / "miner"


def scored(agent):
    found = sparring.evaluate(agent, env=GAME, **WORLDS)
    furthest = np.bincount(
        [int(each["furthest_item"]) for each in found.episode_facts], minlength=len(FURTHEST)
    )
    error = np.std(found.returns, ddof=1) / len(found.returns) ** 0.5
    return {"mean": found.mean, "error": round(float(error), 1), "furthest": furthest.tolist(), **found.facts}


def trained(name, recipe, **given):
    folder = HOME / f"diamond-{name}"
    given |= {} if recipe in (*UNAIDED, "dagger") else {"data": demonstrations()}
    overrides = {"threads": 1, "eval.episodes": 10, "eval.random": False}
    run = finished_run(folder, f"diamond-{recipe}", **{"seed": SEEDS[0]} | given, overrides=overrides)
    keep_curve(folder)
    return {"frames": 0 if recipe == "bc" else run.steps, "seconds": round(run.seconds), **scored(folder)}


def from_clone(name, recipe, clone, **given):
    """One clone stands in for the cloning that each of these recipes would do."""
    if not (HOME / f"diamond-{clone}").exists():
        ROWS[clone]()
    return trained(name, recipe, init=HOME / f"diamond-{clone}", **given)


def played_on(seed):
    return from_clone(f"bc-ppo-seed{seed}", "bc-ppo", f"long-bc-seed{seed}", seed=seed)


def with_no_flags(seed):
    folder, given = HOME / f"diamond-default-seed{seed}", {"seed": seed, "overrides": {"threads": 1}}
    run = finished_run(folder, env=GAME, data=demonstrations(), **given)
    keep_curve(folder)
    kept = "clone" if (folder / "played").exists() else "play"
    return {"frames": run.steps, "seconds": round(run.seconds), "kept": kept, **scored(folder)}


def chart():
    """Of the rows that are finished."""
    rows = {row["name"]: row for row in ledger.finished()}
    names = [name for name in ROWS if "furthest" in rows.get(name, ())]
    counts = np.array([rows[name]["furthest"] for name in names])
    counts = 100 * counts / counts.sum(1, keepdims=True)
    figure = Figure((8, 4.6), layout="constrained")
    axes, colours = figure.subplots(), colormaps["viridis_r"](np.linspace(0, 1, len(FURTHEST)))
    for item, count, end, colour in zip(FURTHEST, counts.T, counts.cumsum(1).T, colours, strict=True):
        axes.barh(names, count, left=end - count, color=colour, label=item.replace("_", " "))
    axes.set(xlabel="Percent of the worlds", xlim=(0, 100), title="The furthest item reached")
    axes.invert_yaxis()
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(IMAGES / "diamond.png", dpi=100)


ROWS = {
    "speed": speed,
    "bot:miner": partial(scored, "bot:miner"),
    **{f"long-bc-seed{seed}": partial(trained, f"long-bc-seed{seed}", "bc", seed=seed) for seed in SEEDS},
    **{f"bc-ppo-seed{seed}": partial(played_on, seed) for seed in SEEDS},
    "dagger": partial(trained, "dagger", "dagger"),
    "dagger-ppo": partial(from_clone, "dagger-ppo", "bc-ppo", "dagger", network="crafter-wide", steps=2e6),
    **{f"default-seed{seed}": partial(with_no_flags, seed) for seed in SEEDS},
    **{name: partial(trained, name, name) for name in (*SHOWN, *UNAIDED)},
    "bc": partial(trained, "bc", "bc", steps=CLONED),
    **{name: partial(from_clone, name, name, "bc") for name in ("gail", "airl")},
}

if __name__ == "__main__":
    ledger = Ledger("diamond", timings=False)
    for name in sys.argv[1:] or ROWS:
        ledger.row(name, ROWS[name])
    chart()
