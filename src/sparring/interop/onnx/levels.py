"""Easier levels of one agent: the temperatures at which it wins given shares of games, as exports."""

import json
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from sparring.agents.agent import Agent
from sparring.agents.players import Player, at_game, name_of_player
from sparring.agents.saving import load
from sparring.core import files, limits
from sparring.core.errors import InputError
from sparring.core.nested import Array
from sparring.core.seeds import derive
from sparring.core.settings import Real, Settings
from sparring.envs.catalogue import Maker
from sparring.evaluation.matches import play_match, usual_opening
from sparring.experiments.duels import copies_for, open_duels
from sparring.experiments.league import Request
from sparring.experiments.tables import markdown
from sparring.interop.onnx.export import OPSET, export, exportable
from sparring.interop.onnx.graph import EngineGraph
from sparring.networks.torso import OwnTorso
from sparring.ops.statistics import Interval, return_interval
from sparring.training import folder

log = logging.getLogger(__name__)

LEVELS = "levels.json"
COLDEST, HOTTEST = 1e-4, 1e4  # action values are in the game's rewards, whose scale could be any
HALVINGS, REFINEMENTS = 7, 4
GAIN = 3  # ln T moves by about this much for the whole range of shares


class Shares(Settings):
    win: Annotated[list[Annotated[Real, Field(gt=0, lt=1)]], Field(min_length=1, max_length=limits.ENTRANTS)]


@dataclass(frozen=True)
class Level:
    wanted: float
    temperature: float
    win_rate: float  # of the export, in new games. A draw counts half
    ci95: Interval
    model: str


@dataclass(frozen=True)
class Levels:
    path: Path
    levels: list[Level]

    def __str__(self) -> str:
        rows = [["Wanted", "Won (95% interval)", "Temperature", "Export"]]
        for each in self.levels:
            interval = " to ".join(f"{end:.1%}" for end in each.ci95 or ())
            won = f"{each.win_rate:.1%} ({interval})"
            rows.append([f"{each.wanted:.1%}", won, f"{each.temperature:g}", each.model])
        return markdown(rows)

    def report(self) -> dict[str, Any]:
        return {"levels": [*map(asdict, self.levels)], "path": str(self.path)}


def levels(
    agent: Agent | str | PathLike[str],
    *,
    against: Player,
    out: str | Path,
    win: Sequence[float] = (0.25, 0.5, 0.75),
    env: str | Maker | None = None,
    games: int = 400,
    opening: int | None = None,
    seed: int = 0,
    opset: int = OPSET,
    torso: OwnTorso | None = None,
) -> Levels:
    """Find the temperatures at which the agent wins those shares of games, and export it at each.

    Games are played as in a league. Each export is then measured in `games` new ones.
    """
    request, path = Request.read({"games": games, "opening": opening, "seed": seed}), Path(out)
    shares, player = sorted({*Shares.read({"win": win}).win}), exportable(agent, torso)
    folder.check_unused(path)
    EngineGraph(player)  # which refuses one that cannot be exported, before any game is played
    with open_duels(
        "level", [player, against], env, torso, copies_for(request.games), request.seed, takes_teams=True
    ) as duels:
        game, opponent = duels.game, duels.agents[1]
        plies = usual_opening(game.spec) if request.opening is None else request.opening

        def results(own: Agent, count: int, *purpose: Any) -> Array:
            seated = at_game(own, game.spec, duels.settings.name)
            leads, _ = play_match(seated, opponent, game, count, plies, derive(request.seed, *purpose))
            return np.asarray((np.sign(leads) + 1) / 2)

        def share_at(temperature: float, count: int) -> float:
            return float(results(_at(player, temperature), count, "search", repr(temperature)).mean())

        least, most = (share_at(each, request.games) for each in (HOTTEST, COLDEST))
        margin = 1 / math.sqrt(request.games)  # two standard errors, at most
        for share in (share for share in shares if not least - margin <= share <= most + margin):
            raise InputError(
                f"Against {name_of_player(against)}, this agent wins from {least:.0%} of games, at random, to "
                f"{most:.0%}, at its best. Choose another opponent, or a share in between and not {share:.0%}."
            )
        found = []
        for share in shares:
            temperature = _temperature_for(share, share_at, request.games)
            model = export(_at(player, temperature), out=path / f"win-{100 * share:g}.onnx", opset=opset)
            won = results(load(model), request.games, "check", repr(share))
            found.append(
                Level(share, temperature, float(won.mean()), return_interval(won, (0, 1)), str(model))
            )
            log.info(f"{model} wins {won.mean():.1%}.")
    rules = {"against": name_of_player(against), "games": request.games, "opening": plies}
    files.write(path / LEVELS, json.dumps(rules | Levels(path, found).report(), indent=2) + "\n")
    return Levels(path, found)


def _at(agent: Agent, temperature: float) -> Agent:
    agent.options = agent.options.model_copy(update={"temperature": temperature})
    return agent


def _temperature_for(share: float, share_at: Callable[[float, int], float], games: int) -> float:
    """Bisection on ln T comes near. Robbins–Monro steps then average out the luck of the games."""
    low, high = math.log(COLDEST), math.log(HOTTEST)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if share_at(math.exp(middle), max(games // 2, 2)) > share else (low, middle)
        )
    middle = (low + high) / 2
    for step in range(1, REFINEMENTS + 1):
        middle += GAIN / step * (share_at(math.exp(middle), games) - share)
    return float(f"{math.exp(middle):.3g}")
