"""What metering costs an entry, and a classroom competition. Name rows to run only those."""

import inspect
import statistics
import sys
import tempfile
from pathlib import Path

import gymnasium
from ledger import HERE, RUNS, Ledger

import sparring

GAME, HOME = "sparring/CrafterDiamond-v0", RUNS / "competition"
FRAMES, REPEATS = 6000, 3


def at_random(make_env, frames, out):
    """The worst case: an entry that does nothing but step."""
    import time

    import numpy as np

    env = make_env()
    env.reset(seed=0)
    began = time.perf_counter()
    for action in np.random.default_rng(0).integers(17, size=frames).tolist():
        if any(env.step(action)[2:4]):
            env.reset()
    return frames / (time.perf_counter() - began)


def by_ppo(make_env, frames, out):
    import sparring

    events = []

    def stop(event):
        events.append(event)
        if event.kind == "evaluating":
            raise StopIteration

    try:
        settings = {"threads": 1, "log_every": 500}
        sparring.train("diamond-ppo", env=make_env, steps=frames, out=out, overrides=settings, callback=stop)
    except StopIteration:
        first, last = next(event for event in events if event.steps >= 1000), events[-1]  # once it is warm
        return (last.steps - first.steps) / (last.seconds - first.seconds)


def metered(work, folder):
    (entry := folder / "entry").mkdir()
    call = f"{work.__name__}(make_env, {FRAMES}, out / 'run')"
    train = f"def train(make_env, data, out):\n    (out / 'pace').write_text(str({call}))"
    (entry / "entry.py").write_text(f"{inspect.getsource(work)}\n{train}")
    small = {"frames": 2 * FRAMES, "episodes": 1}
    sparring.compete(entry, rules="classroom", out=folder / "round", overrides=small)
    return float(next(folder.glob("round/entries/*/*/out/pace")).read_text())


def cost(work):
    """Frames a second of the same code: on the game itself, and as an isolated entry. They take turns."""
    paces = {"direct": [], "metered": []}
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            paces["direct"].append(round(work(lambda: gymnasium.make(GAME), FRAMES, Path(folder, "run"))))
            paces["metered"].append(round(metered(work, Path(folder))))
    direct, through = map(statistics.median, paces.values())
    return paces | {"cost": round(1 - through / direct, 3)}


def classroom():
    if not (shown := HOME / "demonstrations").exists():
        sparring.record("bot:miner", env=GAME, episodes=200, out=shown)
    board = sparring.compete(
        HERE.parent / "examples" / "entries",
        rules="classroom",
        data=shown,
        overrides={"seed": 2026},
        out=HOME / "classroom",
    )
    print(board)
    return {"entries": board.entries}


ROWS = {"classroom": classroom, "ppo": lambda: cost(by_ppo), "random": lambda: cost(at_random)}

if __name__ == "__main__":
    ledger = Ledger("competition", timings=False)
    for name in sys.argv[1:] or ROWS:
        ledger.row(name, ROWS[name])
