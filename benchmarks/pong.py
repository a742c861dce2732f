"""The whole command, until +18 over 20 fresh games: ours for ten seeds, then the peer for three."""

import shutil
import sys
from functools import partial
from itertools import islice
from statistics import median

from ledger import CURVES, HERE, IMAGES, RUNS, SPARRING, Ledger, in_emulator_steps, keep_curve
from PIL import Image, ImageSequence

import sparring

SEEDS, PATIENCE = range(60, 70), 3  # the peer is stopped at so many times our median


def ours(seed):
    run = RUNS / f"pong-seed{seed}"
    shutil.rmtree(run, ignore_errors=True)  # a timing cannot be resumed
    result = in_emulator_steps(*SPARRING, "train", "pong", "--seed", seed, "--out", run, "--json")
    keep_curve(run)
    return result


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
    rows = [ledger.row(f"sparring, seed {seed}", partial(ours, seed)) for seed in SEEDS]
    if (first := RUNS / f"pong-seed{SEEDS[0]}").exists():
        sparring.plot(*sorted(CURVES.glob("pong-seed*")), out=IMAGES / "pong.png")
        draw_for_the_readme(first)
    seconds = median(row["seconds"] for row in rows)
    print(f"Median: {seconds} s, {median(row['emulator_steps'] for row in rows):,} emulator steps")
    for seed in SEEDS[:3]:
        command = (sys.executable, HERE / "peer.py", "pong", seed, round(PATIENCE * seconds))
        peer = ledger.row(f"stable-baselines3, seed {seed}", partial(in_emulator_steps, *command))
        outcome = "got there in" if (peer["score"] or 0) >= 18 else "had not got there after"
        print(f"The peer {outcome} {peer['seconds'] / seconds:.1f}× as long.")
