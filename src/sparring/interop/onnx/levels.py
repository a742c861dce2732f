"""Easier levels of one agent: the temperatures at which it wins given shares of games, as exports."""

import itertools
import json
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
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
from sparring.evaluation.episodes import COPIES, game_for, opened
from sparring.evaluation.matches import play_match, usual_opening
from sparring.evaluation.rollouts import play_episodes
from sparring.experiments.duels import copies_for, open_duels
from sparring.experiments.league import Request
from sparring.experiments.tables import markdown
from sparring.interop.onnx.export import OPSET, export, exportable, translated
from sparring.networks.torso import OwnTorso
from sparring.ops.statistics import Interval, return_interval
from sparring.training import folder

log = logging.getLogger(__name__)

LEVELS, SUCCESS = "levels.json", "is_success"
COLDEST, HOTTEST = 1e-4, 1e4  # action values are in the game's rewards, whose scale could be any
TRIES = 12
Play = Callable[[Agent, int, int], Array]  # so many games, from a seed: 1 for a win, and ½ for a draw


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
    out: str | Path,
    against: Player | None = None,
    win: Sequence[float] = (0.25, 0.5, 0.75),
    env: str | Maker | None = None,
    games: int = 400,
    opening: int | None = None,
    seed: int = 0,
    opset: int = OPSET,
    torso: OwnTorso | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Levels:
    """Find the temperatures at which the agent wins those shares of games, and export it at each.

    Games `against` another are played as in a league. Without one, a win is an episode whose last `info` has
    `is_success`. Each export is then measured in `games` new ones. `overrides` is as for `evaluate`.
    """
    request, path = Request.read({"games": games, "opening": opening, "seed": seed}), Path(out)
    shares, player = sorted({*Shares.read({"win": win}).win}), exportable(agent, torso)
    folder.check_unused(path)
    translated(_at(player, 1), opset)  # to refuse one that cannot be exported before any game is played
    with ExitStack() as cleanup:
        if against is None:
            play = cleanup.enter_context(_alone(player, env, request, overrides))
        elif overrides:
            raise InputError("--set is for a game in another process, whose agents have no opponent to name.")
        else:
            play = cleanup.enter_context(_duelling(player, against, env, request, torso))

        tries = itertools.count()

        def share_at(temperature: float, count: int) -> float:
            return float(play(_at(player, temperature), count, derive(request.seed, next(tries))).mean())

        least, most = (share_at(each, request.games) for each in (HOTTEST, COLDEST))
        margin = 1 / math.sqrt(request.games)  # two standard errors, at most
        for share in (share for share in shares if not least - margin <= share <= most + margin):
            raise InputError(
                f"This agent wins {least:.0%} of these games at random and {most:.0%} at its best, so it "
                f"has no level for {share:.0%}. Choose shares in between, or another opponent."
            )
        found = []
        for share in shares:
            temperature = _temperature_for(share, share_at, request.games, least, most)
            model = export(_at(player, temperature), out=path / f"win-{100 * share:g}.onnx", opset=opset)
            won = play(load(model), request.games, derive(request.seed, "check", repr(share)))
            found.append(
                Level(share, temperature, float(won.mean()), return_interval(won, (0, 1)), str(model))
            )
            log.info(f"{model} wins {won.mean():.1%}.")
    rules = {"against": against and name_of_player(against), **dict(request)}
    files.write(path / LEVELS, json.dumps(rules | Levels(path, found).report(), indent=2) + "\n")
    return Levels(path, found)


@contextmanager
def _duelling(
    player: Agent, against: Player, env: str | Maker | None, request: Request, torso: OwnTorso | None
) -> Iterator[Play]:
    copies = copies_for(request.games)
    with open_duels("level", [player, against], env, torso, copies, request.seed, takes_teams=True) as duels:
        game, opponent = duels.game, duels.agents[1]
        plies = usual_opening(game.spec) if request.opening is None else request.opening

        def play(agent: Agent, count: int, seed: int) -> Array:
            seated = at_game(agent, game.spec, duels.settings.name)
            return np.asarray((np.sign(play_match(seated, opponent, game, count, plies, seed)[0]) + 1) / 2)

        yield play


@contextmanager
def _alone(
    player: Agent, env: str | Maker | None, request: Request, overrides: Mapping[str, Any] | None
) -> Iterator[Play]:
    settings = game_for(player, env, overrides)
    with opened(settings, env, "evaluation", min(request.games, COPIES), request.seed) as game:

        def play(agent: Agent, count: int, seed: int) -> Array:
            found = play_episodes(at_game(agent, game.spec, settings.name), game, count, seed)
            if SUCCESS not in found.facts:
                raise InputError(
                    f"{settings.name} does not say what a win is. Name an opponent, with --against, or let "
                    f"the info of an episode's last step have {SUCCESS}."
                )
            return np.array([bool(each.get(SUCCESS)) for each in found.episode_facts], float)

        yield play


def _at(agent: Agent, temperature: float) -> Agent:
    agent.options = agent.options.model_copy(update={"temperature": temperature})
    return agent


def _temperature_for(
    share: float, share_at: Callable[[float, int], float], games: int, least: float, most: float
) -> float:
    """Each try is at the posterior mean, if the share falls from `most` to `least` as a logistic of ln T."""
    places, steepness = (
        np.linspace(math.log(COLDEST), math.log(HOTTEST), 4000),
        np.geomspace(0.2, 30, 20)[:, None],
    )
    span = max(most - least, 0.01)
    height = np.clip((share - least) / span, 0.02, 0.98)  # on that curve
    log_odds, guess = np.zeros((len(steepness), len(places))), 0.0
    for _ in range(TRIES):
        miss = share_at(math.exp(guess), games) - share
        expected = span * (
            (1 + np.tanh(np.arctanh(2 * height - 1) + steepness * (places - guess) / 2)) / 2 - height
        )
        # Beside the luck of the games, the true curve is no logistic, which matters far from the share.
        log_odds -= (miss - expected) ** 2 / (2 * (0.25 / games + (0.2 * miss) ** 2))
        guess = float(np.average(places, weights=np.exp(log_odds - log_odds.max()).sum(0)))
    return float(f"{math.exp(guess):.3g}")
