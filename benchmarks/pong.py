"""The whole command, until +18 over 20 fresh games: ours for five seeds, then the peer for one.

An argument sets the minutes after which the peer is stopped: 30 by default, and 0 leaves it out.
"""

import json
import shutil
import sys
from functools import partial
from itertools import islice
from statistics import median

from ledger import CURVES, HERE, IMAGES, RUNS, SPARRING, Ledger, in_emulator_steps, keep_curve
from PIL import Image, ImageSequence

import sparring


def ours(seed):
    run = RUNS / f"pong-seed{seed}"
    shutil.rmtree(run, ignore_errors=True)  # a timing cannot be resumed
    result = in_emulator_steps(*SPARRING, "train", "pong", "--seed", seed, "--out", run, "--json")
    keep_curve(run)
    summary = json.loads((run / "summary.json").read_text())
    # The evaluation that stops a run is by selection a good one, so others are played, untimed.
    return result | {
        "other_games": sparring.evaluate(run).mean,
        "checkpoint_seconds": summary["checkpoint_seconds"],
    }


def draw_for_the_readme(run, frames=240):
    """The end of a fresh game beside the curve of the run that learned it."""
    film = Image.open(sparring.watch(run, out=RUNS / "pong.gif"))
    curve = Image.open(sparring.plot(run, out=RUNS / "pong.png")).convert("RGB")
    curve.thumbnail((1000, 315))
    width, pictures = 240, []
    for frame in islice(ImageSequence.Iterator(film), film.n_frames - frames, None):
        pictures.append(Image.new("RGB", (width + curve.width, curve.height)))
        pictures[-1].paste(frame.convert("RGB").resize((width, curve.height), Image.Resampling.NEAREST))
        pictures[-1].paste(curve, (width, 0))
    palette = pictures[-1].quantize(method=Image.Quantize.MAXCOVERAGE)
    first, *others = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures)
    first.save(
        IMAGES / "pong.gif", save_all=True, append_images=others, duration=film.info["duration"], loop=0
    )


if __name__ == "__main__":
    ledger = Ledger("pong")
    rows = [ledger.row(f"sparring, seed {seed}", partial(ours, seed)) for seed in range(5)]
    sparring.plot(*sorted(CURVES.glob("pong-seed*")), out=IMAGES / "pong.png")
    if (RUNS / "pong-seed0").exists():
        draw_for_the_readme(RUNS / "pong-seed0")
    cost = median(row["emulator_steps"] for row in rows)
    print(f"Median: {median(row['seconds'] for row in rows)} s, {cost:,} emulator steps")
    if minutes := int(sys.argv[1]) if sys.argv[1:] else 30:
        command = (sys.executable, HERE / "peer.py", "pong", 0, minutes)
        peer = ledger.row(
            f"stable-baselines3, at most {minutes} minutes", partial(in_emulator_steps, *command)
        )
        outcome = "got there in" if (peer["score"] or 0) >= 18 else "had not got there after"
        print(f"The peer {outcome} {peer['emulator_steps'] / cost:.1f}× as long.")
