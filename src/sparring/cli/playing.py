"""Commands that take an agent."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import sparring
from sparring.cli.options import (
    AgentName,
    DatasetOut,
    Env,
    Other,
    Result,
    Seed,
    Torso,
    command,
    described,
    parsed,
)

app = Typer()
Opset = Annotated[int, Option(metavar="N", help="The ONNX version that your engine reads.")]
GameOverrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Set env.command, env.timeout or env.kwargs.NAME."),
]


@command(app, "eval")
def evaluate(
    agent: AgentName,
    env: Env = None,
    episodes: Annotated[int, Option(metavar="N", help="How many episodes to play.")] = 20,
    seed: Seed = 0,
    other: Other = None,
    torso: Torso = None,
    overrides: GameOverrides = None,
) -> Result:
    """Score an agent on fresh episodes."""
    found = sparring.evaluate(
        agent, env=env, episodes=episodes, seed=seed, torso=torso, with_=other, overrides=parsed(overrides)
    )
    text = f"Mean {found.score} over {episodes} episode{'s' * (episodes > 1)}."
    text += "".join(
        f" {name.replace('_', ' ').capitalize()}: {value:.4g}." for name, value in found.facts.items()
    )
    yield {**found.facts, "mean": found.mean, **found.score.report(), "returns": found.returns}, text


@command(app)
def watch(
    agent: AgentName,
    out: Annotated[Path, Option(metavar="FILE", help="An .mp4 or a .gif.")] = Path("episode.mp4"),
    env: Env = None,
    seed: Seed = 0,
    torso: Torso = None,
) -> Result:
    """Film an agent playing one episode. An OpenSpiel game is also printed, move by move."""
    pages: list[str] = []
    video = sparring.watch(agent, out=out, env=env, seed=seed, torso=torso, on_page=pages.append)
    yield {"video": str(video)}, "\n\n".join([*pages, f"Video: {video}"])


@command(app)
def play(
    agent: AgentName,
    seat: Annotated[int, Option(metavar="N", help="Yours, counted from 0.")] = 0,
    env: Env = None,
    seed: Annotated[int | None, Option(metavar="S", help="The same seed gives the same deal.")] = None,
    torso: Torso = None,
) -> Result:
    """Play a turn-based game with an agent, in the terminal."""
    from sparring.evaluation import terminal

    score = terminal.play(agent, seat=seat, env=env, seed=seed, torso=torso)
    yield {"score": score}, f"Your score: {score:g}"


@command(app)
def record(
    agent: Annotated[str, Argument(metavar="AGENT|human", help="Who plays.")],
    out: DatasetOut,
    env: Env = None,
    episodes: Annotated[int, Option(metavar="N", help="How many games to play.")] = 20,
    seed: Seed = 0,
    other: Other = None,
    torso: Torso = None,
    overrides: GameOverrides = None,
) -> Result:
    """Save an agent's play, or your own, as a data set."""
    data = sparring.record(
        agent,
        out=out,
        env=env,
        episodes=episodes,
        seed=seed,
        torso=torso,
        with_=other,
        overrides=parsed(overrides),
    )
    yield from described(data)


@command(app)
def export(
    agent: AgentName,
    out: Annotated[Path, Option(metavar="FILE", help="An .onnx file; a .json one is written beside it.")],
    opset: Opset = 15,
    torso: Torso = None,
) -> Result:
    """Write an agent as ONNX. It goes from raw observations to the game's actions."""
    model = sparring.export(agent, out=out, opset=opset, torso=torso)
    guide = model.with_suffix(".json")
    yield {"model": str(model), "description": str(guide)}, f"Model: {model}\nHow to call it: {guide}"


@command(app)
def levels(
    agent: AgentName,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the exports.")],
    against: Annotated[str | None, Option(metavar="AGENT", help="The opponent, in a game for two.")] = None,
    win: Annotated[str, Option(metavar="SHARES", help="Of the games, for each level.")] = "0.25,0.5,0.75",
    env: Env = None,
    games: Annotated[int, Option(metavar="N", help="In which each export is measured.")] = 400,
    opening: Annotated[int | None, Option(metavar="N", help="Random moves that begin each game.")] = None,
    seed: Seed = 0,
    opset: Opset = 15,
    torso: Torso = None,
    overrides: GameOverrides = None,
) -> Result:
    """Find settings of an agent that win chosen shares of games, and export them."""
    shares: list[Any] = [
        f"{each[:-1]}e-2" if each.endswith("%") else each for each in re.findall(r"[^,;\s]+", win)
    ]
    found = sparring.levels(
        agent,
        against=against,
        out=out,
        win=shares,
        env=env,
        games=games,
        opening=opening,
        seed=seed,
        opset=opset,
        torso=torso,
        overrides=parsed(overrides),
    )
    yield found.report(), str(found)
