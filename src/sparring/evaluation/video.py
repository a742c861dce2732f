"""A video of one episode."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Protocol, runtime_checkable

import av
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sparring.agents.agent import Agent
from sparring.agents.players import Player
from sparring.buffers.collector import PolicyRunner
from sparring.core import files, limits
from sparring.core.commands import Commands
from sparring.core.nested import Array
from sparring.core.plugins import plugin_of_space
from sparring.core.seeds import derive
from sparring.core.types import VectorEnv
from sparring.envs.catalogue import Maker
from sparring.envs.spiel import spiel_within
from sparring.evaluation.episodes import Request, seated
from sparring.evaluation.rollouts import Seating
from sparring.networks.torso import OwnTorso

TEXT_SIZE = 14


@runtime_checkable
class RendersTicks(Protocol):
    """A game whose steps differ in length, and that films the ticks in between."""

    def frames(self) -> list[Array]: ...


def watch(
    agent: Player,
    *,
    out: str | Path = "episode.mp4",
    env: str | Maker | None = None,
    seed: int = 0,
    torso: OwnTorso | None = None,
    on_page: Callable[[str], object] = lambda page: None,
) -> Path:
    """Film the agent playing one episode, as .mp4 or .gif, and give the file's path.

    An OpenSpiel game is filmed as pages of text, one a move, each of which is also given to `on_page`.
    """
    seed = Request.read({"seed": seed}).seed
    with (
        seated(agent, env, torso, "video", copies=1, seed=seed) as (player, game),
        files.replacing(path := files.destination(out, (".mp4", ".gif"))) as partial,
    ):
        write = _write_gif if path.suffix.lower() == ".gif" else _write_mp4
        if spiel_within(game):
            told = list(_pages(player, game, seed))
            for page in told:
                on_page(page)
            pictures = _typeset(told)
        else:
            pictures = _pictures(player, game, seed)
        write(islice(pictures, limits.VIDEO_FRAMES), game.spec.fps, partial)
    return path


def _pictures(agent: Agent, game: VectorEnv, seed: int) -> Iterator[Array]:
    player = PolicyRunner(game.spec.streams, derive(seed, "video choices"))
    turn = game.start(derive(seed, "video"))
    yield game.picture()
    while True:
        game.send(action := player.act(agent, turn)[0])
        turn, outcome = game.recv()
        if isinstance(game, RendersTicks):
            yield from game.frames()
        else:
            has_delay = game.spec.seats == 1 and isinstance(game.spec.action_space, Commands)
            yield from [game.picture()] * (int(action["delay"][0]) if has_delay else 1)
        if outcome.finished(game.spec.seats)[0]:
            return


def _typeset(texts: list[str]) -> Iterator[Array]:
    font = ImageFont.truetype(
        Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSansMono.ttf"), TEXT_SIZE
    )
    margin, ruler = (TEXT_SIZE, TEXT_SIZE), ImageDraw.Draw(Image.new("RGB", (1, 1)))
    corner = np.max([ruler.textbbox(margin, text, font)[2:] for text in texts], axis=0)
    for text in texts:
        image = Image.new("RGB", (int(corner[0]) + TEXT_SIZE, int(corner[1]) + TEXT_SIZE), "white")
        ImageDraw.Draw(image).text(margin, text, "black", font)
        yield np.asarray(image)


def _write_gif(pictures: Iterator[Array], fps: float, path: Path) -> None:
    images = map(Image.fromarray, pictures)
    next(images).save(path, "GIF", save_all=True, append_images=images, duration=max(20, 1000 / fps), loop=0)


def _write_mp4(pictures: Iterator[Array], fps: float, path: Path) -> None:
    first = next(pictures)
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream(
            "h264", rate=Fraction(fps).limit_denominator(100), options={"preset": "veryfast"}
        )
        stream.height, stream.width = (side + side % 2 for side in first.shape[:2])  # H.264 needs even sides
        for picture in chain([first], pictures):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())


def _pages(agent: Agent, game: VectorEnv, seed: int) -> Iterator[str]:
    """For an OpenSpiel game: each position, with the move that was made in it."""
    player = Seating(game.spec, [agent], derive(seed, "video choices"))
    turn, spiel = game.start(derive(seed, "video")), spiel_within(game)
    assert spiel is not None
    plugin = plugin_of_space(spiel.spec.observation_space)
    state, moves = spiel.states[0], 0
    while not state.is_terminal():
        action, moves = player.act(turn, turn.stream), moves + 1
        seat, hidden = state.current_player(), player.hidden(0, turn)
        lines = [
            str(state).strip(),
            *(plugin.call(plugin.commentary, state, spiel.spec, hidden, None) or ()),
        ]
        yield "\n".join([*lines, f"Move {moves}, seat {seat}: {state.action_to_string(seat, action.item())}"])
        game.send(action)
        turn, _ = game.recv()
    yield f"{str(state).strip()}\nReturns: {', '.join(f'{each:g}' for each in state.returns())}"
