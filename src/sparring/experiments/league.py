"""Every pair of some agents plays, and all are rated."""

import hashlib
import json
import logging
from contextlib import closing
from dataclasses import dataclass
from itertools import combinations
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from sparring.agents.agent import Agent
from sparring.core import files, limits
from sparring.core.commands import Commands
from sparring.core.errors import InputError
from sparring.core.protocols import Game
from sparring.core.settings import Count, Settings, Whole
from sparring.evaluation.episodes import Known, fitting, game_for, known_agent
from sparring.evaluation.matches import copies_for, play_match
from sparring.experiments.standings import Standings
from sparring.games.catalogue import Maker, open_game
from sparring.networks.compute import torch_settings
from sparring.networks.torso import OwnTorso
from sparring.networks.weights import weights_of
from sparring.training import folder

log = logging.getLogger(__name__)

FORMAT, PAIRS = 1, "pairs"
Name = str | PathLike[str]


class Request(Settings):
    games: Annotated[Count, Field(ge=2, le=limits.EPISODES)]
    opening: Annotated[Whole, Field(le=1000)] | None
    seed: Whole


@dataclass(frozen=True)
class Entrant:
    name: str
    agent: Agent
    mark: str  # which changes with anything that could change its play


def league(
    *agents: Name,
    env: str | Maker | None = None,
    games: int = 100,
    anchor: Name | None = None,
    opening: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    torso: OwnTorso | None = None,
) -> Standings:
    """Play `games` between each pair, half from each seat, after `opening` random moves.

    Results are kept in `out`, so that adding an agent plays only its games. The anchor is rated 1000.
    """
    request, names = (
        Request.read({"games": games, "opening": opening, "seed": seed}),
        [fspath(agent) for agent in agents],
    )
    if not 2 <= len(names) <= limits.ENTRANTS:
        raise InputError(f"A league takes from 2 to {limits.ENTRANTS} agents, not {len(names)}.")
    places = [Path(name) for name in names]
    if anchor is not None and Path(anchor) not in places:
        raise InputError(f"The anchor {fspath(anchor)} is not among the agents. Add it to them.")
    known = [known_agent(name, torso) for name in names]
    settings = game_for(next((each for each in known if isinstance(each, Agent)), known[0]), env)
    if settings.preprocessing and settings.preprocessing.frame_stack:
        raise InputError("A league takes no agent that was trained with a frame stack.")
    settings = settings.model_copy(update={"copies": copies_for(request.games)})
    path = Path("runs", files.safe_name(f"league-{settings.short_name}")) if out is None else Path(out)
    folder.check_ours(path, PAIRS)
    with closing(open_game(settings, None if isinstance(env, str) else env, "evaluation")) as game:
        if not (game.spec.seats == 2 and game.spec.zero_sum):
            raise InputError(f"A league needs a zero-sum game of two seats, which {settings.name} is not.")
        entrants = [
            _entrant(name, each, game, settings.name) for name, each in zip(names, known, strict=True)
        ]
        plies = _usual_opening(game) if request.opening is None else request.opening
        rules = {"format": FORMAT, "env": settings.title, **dict(request), "opening": plies}
        files.make_folder(path / PAIRS)
        with folder.locked(path), torch_settings(threads=1, seed=0):
            win_rate = np.full((len(names), len(names)), 0.5)
            for one, other in combinations(range(len(names)), 2):
                win_rate[one, other] = _win_rate(entrants[one], entrants[other], game, rules, path / PAIRS)
                win_rate[other, one] = 1 - win_rate[one, other]
            standings = Standings(
                path, names, win_rate, request.games, places.index(Path(anchor or names[0]))
            )
            standings.write()
    return standings


def _usual_opening(game: Game) -> int:
    if isinstance(game.spec.action_space, Commands):
        return 0  # a strategy game varies by its own chance, and random commands would squander its start
    longest = game.spec.time_limit or 40
    return min(max(longest // 20, 2), longest // 4, 6)


def _entrant(name: str, known: Known, game: Game, game_name: str) -> Entrant:
    agent = fitting(known, game, game_name)
    mark = hashlib.sha256((repr(agent.options) if known is agent else name).encode())
    for weights in weights_of(agent.module).values():
        mark.update(weights.tobytes())
    return Entrant(name, agent, mark.hexdigest())


def _win_rate(one: Entrant, other: Entrant, game: Game, rules: dict[str, object], kept: Path) -> float:
    if other.mark < one.mark:  # so that the order of the names changes nothing
        return 1 - _win_rate(other, one, game, rules, kept)
    key = hashlib.sha256(json.dumps([rules, one.mark, other.mark]).encode()).hexdigest()[:20]
    if not (path := kept / f"{key}.json").exists():
        games, opening, seed = (int(str(rules[name])) for name in ("games", "opening", "seed"))
        results = play_match(one.agent, other.agent, game, games, opening, seed)
        tally = {
            name: int((results == share).sum()) for name, share in (("won", 1), ("drawn", 0.5), ("lost", 0))
        }
        files.write(path, json.dumps({**rules, "agent": one.name, "against": other.name, **tally}))
        log.info(f"{one.name} against {other.name}: {', '.join(f'{name} {n}' for name, n in tally.items())}.")
    found = files.read_json(path)
    return float((found["won"] + found["drawn"] / 2) / found["games"])
