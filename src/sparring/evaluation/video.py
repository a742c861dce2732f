"""A video of one episode."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
from PIL import Image

from sparring.agents.agent import Agent
from sparring.core import files, limits
from sparring.core.nested import Array
from sparring.core.protocols import Game
from sparring.core.seeds import derive
from sparring.evaluation.episodes import AgentOrPath, Request, seated
from sparring.experience.player import Player
from sparring.games.catalogue import Maker
from sparring.networks.torso import OwnTorso


def watch(
    agent: AgentOrPath,
    *,
    out: str | Path = "episode.mp4",
    env: str | Maker | None = None,
    seed: int = 0,
    torso: OwnTorso | None = None,
) -> Path:
    """Film the agent playing one episode, as .mp4 or .gif, and give the file's path."""
    path = files.destination(out, (".mp4", ".gif"))
    seed = Request.read({"seed": seed}).seed
    with seated(agent, env, torso, "video", copies=1) as (player, game), files.replacing(path) as partial:
        write = _write_gif if path.suffix.lower() == ".gif" else _write_mp4
        write(islice(_pictures(player, game, seed), limits.VIDEO_FRAMES), game.spec.fps, partial)
    return path


def _pictures(agent: Agent, game: Game, seed: int) -> Iterator[Array]:
    player = Player(game.spec.streams, derive(seed, "video choices"))
    turn = game.start(derive(seed, "video"))
    yield game.picture()
    while True:
        game.send(player.act(agent, turn)[0])
        turn, outcome = game.recv()
        yield game.picture()
        if outcome.terminated[0] or outcome.truncated[0]:
            return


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
