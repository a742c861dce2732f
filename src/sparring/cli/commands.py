"""The commands. Each imports what it needs only when it runs, so that `--help` answers at once."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import sparring
from sparring.cli.output import result
from sparring.core.errors import InputError

app = Typer(
    help=sparring.__doc__,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

AgentName = Annotated[str, Argument(metavar="AGENT", help="A run folder, its agent/ folder, or 'random'.")]
Env = Annotated[str | None, Option(metavar="ID", help="A Gymnasium id, or my_module:MyGame-v0.")]
Torso = Annotated[
    str | None, Option("--network", metavar="MODULE:CLASS", help="Your own torso, if it had one.")
]
Steps = Annotated[float | None, Option(metavar="N", help="How many steps to train for, in all.")]
Seed = Annotated[int, Option(metavar="S", help="The same seed gives the same episodes.")]
RunSeed = Annotated[int | None, Option(metavar="S", help="The seed of the whole run.")]
RunFolder = Annotated[
    Path | None, Option(metavar="DIR", help="A new folder for the run; by default under runs/.")
]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Set any key: algo.lr=3e-4.")
]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]


@app.command()
def demo(
    seed: RunSeed = None, out: RunFolder = None, overrides: Overrides = None, as_json: Json = False
) -> None:
    """Train Pong until it wins, and leave a learning curve and a video."""
    with result(as_json) as show:
        run = sparring.train("pong", seed=seed, out=out, overrides=_parse(overrides))
        video, curve = sparring.watch(run.agent, out=run.path / "pong.mp4"), run.path / "scores.png"
        data = {**run.report(), "plot": str(curve), "video": str(video)}
        show(data, f"{run}\nLearning curve: {curve}\nVideo: {video}")


@app.command()
def train(
    recipe: Annotated[str | None, Argument(help="A built-in name, or a YAML file.")] = None,
    env: Env = None,
    algo: Annotated[str | None, Option(metavar="NAME", help="See `sparring list algos`.")] = None,
    network: Annotated[
        str | None, Option(metavar="NET", help="A built-in name, a file, or module:Class.")
    ] = None,
    init: Annotated[str | None, Option(metavar="AGENT", help="Start from this agent's weights.")] = None,
    steps: Steps = None,
    minutes: Annotated[float | None, Option(metavar="M", help="Stop after this long.")] = None,
    until: Annotated[
        float | None, Option(metavar="SCORE", help="Stop once an evaluation reaches this.")
    ] = None,
    seed: RunSeed = None,
    device: Annotated[str | None, Option(metavar="auto|cpu|cuda|mps", help="Where the network runs.")] = None,
    out: RunFolder = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Train an agent. Flags override the recipe."""
    with result(as_json) as show:
        run = sparring.train(
            recipe,
            env=env,
            algo=algo,
            network=network,
            init=init,
            steps=steps,
            minutes=minutes,
            until=until,
            seed=seed,
            device=device,
            out=out,
            overrides=_parse(overrides),
        )
        show(run.report(), str(run))


@app.command()
def resume(
    run: Annotated[Path, Argument(help="A run folder.")],
    steps: Steps = None,
    torso: Torso = None,
    as_json: Json = False,
) -> None:
    """Finish a run, or extend it to --steps in all."""
    with result(as_json) as show:
        finished = sparring.resume(run, steps=steps, torso=torso)
        show(finished.report(), str(finished))


@app.command("eval")
def evaluate(
    agent: AgentName,
    env: Env = None,
    episodes: Annotated[int, Option(metavar="N", help="How many episodes to play.")] = 20,
    seed: Seed = 0,
    torso: Torso = None,
    as_json: Json = False,
) -> None:
    """Score an agent on fresh episodes."""
    with result(as_json) as show:
        score = sparring.evaluate(agent, env=env, episodes=episodes, seed=seed, torso=torso)
        low, high = score.ci95
        text = f"Mean {score.mean:.4g} over {episodes} episodes (95% interval {low:.4g} to {high:.4g})."
        show({"mean": score.mean, "ci95": [low, high], "returns": score.returns}, text)


@app.command()
def watch(
    agent: AgentName,
    out: Annotated[Path, Option(metavar="FILE", help="An .mp4 or a .gif.")] = Path("episode.mp4"),
    env: Env = None,
    seed: Seed = 0,
    torso: Torso = None,
    as_json: Json = False,
) -> None:
    """Film an agent playing one episode."""
    with result(as_json) as show:
        video = sparring.watch(agent, out=out, env=env, seed=seed, torso=torso)
        show({"video": str(video)}, f"Video: {video}")


@app.command()
def plot(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .png, .pdf or .svg.")] = Path("scores.png"),
    as_json: Json = False,
) -> None:
    """Draw learning curves. Seeds of one recipe become a mean and a band."""
    with result(as_json) as show:
        picture = sparring.plot(*runs, out=out)
        show({"plot": str(picture)}, f"Plot: {picture}")


@app.command("list")
def list_(
    kind: Annotated[str | None, Argument(metavar="[recipes|algos|games|networks|bots]")] = None,
    as_json: Json = False,
) -> None:
    """Show what is built in."""
    from sparring.cli.listing import listing

    with result(as_json) as show:
        show(*listing(kind))


def _parse(overrides: list[str] | None) -> dict[str, Any]:
    from sparring.core.documents import parse

    parsed = {}
    for override in overrides or []:
        key, equals, value = override.partition("=")
        if not (key and equals):
            raise InputError(f"--set {override} should be KEY=VALUE, as in --set algo.lr=3e-4.")
        parsed[key.strip()] = parse(value, f"--set {override}")
    return parsed
