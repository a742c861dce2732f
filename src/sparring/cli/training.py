"""Commands that make a run, or draw one."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import sparring
from sparring.cli.options import (
    Algo,
    Env,
    Overrides,
    RecipeName,
    Result,
    RunFolder,
    RunSeed,
    Steps,
    Torso,
    command,
    parsed,
)

app = Typer()


@command(app)
def demo(seed: RunSeed = None, out: RunFolder = None, overrides: Overrides = None) -> Result:
    """Train Pong until it wins. It leaves a learning curve and a video."""
    run = sparring.train("pong", seed=seed, out=out, overrides=parsed(overrides))
    video, curve = sparring.watch(run.agent, out=run.path / "pong.mp4"), run.path / "scores.png"
    data = {**run.report(), "plot": str(curve), "video": str(video)}
    yield data, f"{run}\nLearning curve: {curve}\nVideo: {video}"


@command(app)
def train(
    recipe: RecipeName = None,
    env: Env = None,
    algo: Algo = None,
    network: Annotated[
        str | None, Option(metavar="NET", help="A built-in name, a file, or module:Class.")
    ] = None,
    critic_network: Annotated[str | None, Option(metavar="NET", help="An actor-critic's critic.")] = None,
    data: Annotated[
        list[str] | None, Option(metavar="DATASET", help="Learn from this recorded play; repeat for more.")
    ] = None,
    init: Annotated[str | None, Option(metavar="AGENT", help="Start from this agent's weights.")] = None,
    others: Annotated[
        list[str] | None, Option("--with", metavar="AGENT", help="An opponent or partner; repeat for more.")
    ] = None,
    teacher: Annotated[str | None, Option(metavar="AGENT", help="Imitate this agent or bot.")] = None,
    steps: Steps = None,
    minutes: Annotated[float | None, Option(metavar="M", help="Stop after this long.")] = None,
    until: Annotated[
        float | None, Option(metavar="SCORE", help="Stop once an evaluation reaches this.")
    ] = None,
    seed: RunSeed = None,
    device: Annotated[str | None, Option(metavar="auto|cpu|cuda|mps", help="Where the network runs.")] = None,
    out: RunFolder = None,
    overrides: Overrides = None,
) -> Result:
    """Train an agent. Flags override the recipe."""
    run = sparring.train(
        recipe,
        env=env,
        algo=algo,
        network=network,
        critic_network=critic_network,
        data=data or None,
        init=init,
        with_=others,
        teacher=teacher,
        steps=steps,
        minutes=minutes,
        until=until,
        seed=seed,
        device=device,
        out=out,
        overrides=parsed(overrides),
    )
    yield run.report(), str(run)


@command(app)
def check(
    env: Annotated[str, Option(metavar="ID", help="The game; module:ID imports the module first.")],
    overrides: Overrides = None,
) -> Result:
    """Play a game at random, and report its spaces, speed, rewards and faults."""
    report = sparring.check(env, overrides=parsed(overrides))
    yield vars(report), str(report)


@command(app)
def resume(
    run: Annotated[Path, Argument(help="A run folder.")],
    steps: Steps = None,
    torso: Torso = None,
    data: Annotated[list[str] | None, Option(metavar="DATASET", help="Where its data has moved to.")] = None,
) -> Result:
    """Finish a run, or extend it to --steps in all."""
    finished = sparring.resume(run, steps=steps, torso=torso, data=data or None)
    yield finished.report(), str(finished)


@command(app)
def plot(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .png, .pdf or .svg.")] = Path("scores.png"),
    metric: Annotated[
        str, Option(metavar="NAME", help="A column of metrics.csv, such as eval_score.")
    ] = "score",
    x: Annotated[str, Option(metavar="steps|seconds|episodes", help="What the x axis counts.")] = "steps",
    labels: Annotated[
        list[str] | None, Option("--label", metavar="TEXT", help="Repeat for each run, or for each recipe.")
    ] = None,
    smooth: Annotated[int, Option(metavar="N", help="Draw a moving mean of so many rows.")] = 1,
) -> Result:
    """Draw learning curves. Seeds of one recipe become a mean and a band."""
    picture = sparring.plot(*runs, out=out, metric=metric, x=x, labels=labels or (), smooth=smooth)
    yield {"plot": str(picture)}, f"Plot: {picture}"
