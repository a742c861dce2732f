"""Scoring an agent on fresh episodes."""

import copy
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from sparring.agents.agent import Agent
from sparring.agents.players import Known, Player, Unmade, at_game, known_agent, name_of_player
from sparring.agents.spiel_policy import exploitability
from sparring.core import limits
from sparring.core.errors import InputError
from sparring.core.seeds import derive
from sparring.core.settings import Count, Settings, Whole
from sparring.core.types import VectorEnv
from sparring.envs.catalogue import Maker, make_vector_env, plugin_of
from sparring.envs.config import EnvConfig, Preprocessing, Purpose
from sparring.envs.making import check_stored_wrappers
from sparring.evaluation.rollouts import Evaluation, play_episodes
from sparring.networks.compute import torch_settings
from sparring.networks.torso import OwnTorso

log = logging.getLogger(__name__)

COPIES = 10  # fixed, so that a seed means the same episodes on every machine
Episodes = Annotated[Count, Field(le=limits.EPISODES)]


class Request(Settings):
    episodes: Episodes = 1
    seed: Whole


def evaluate(
    agent: Player,
    *,
    env: str | Maker | None = None,
    episodes: int = 20,
    seed: int = 0,
    torso: OwnTorso | None = None,
    with_: Player | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Evaluation:
    """Play `episodes` of the agent's own game, or of `env`. The same seed gives the same episodes.

    `with_` is a partner or an opponent for all the other seats. The agent then takes each seat in turn,
    unless one of the two is for one role alone. Either may be a function of yours, or an object with `act`.
    `overrides` sets keys of `env`, as in {"env.command": "node game.js"}.
    """
    request = Request.read({"episodes": episodes, "seed": seed})
    known, second = known_agent(agent, torso), None if with_ is None else known_agent(with_, torso)
    if isinstance(known, Unmade) and known.has_state and with_ is agent:
        second = known_agent(copy.deepcopy(agent), torso)
    copies = copies_with((known, second), min(request.episodes, COPIES))
    settings = game_for(second if isinstance(known, Unmade) and second else known, env, overrides)
    with opened(settings, env, "evaluation", copies, request.seed) as game:
        player = at_game(known, game.spec, settings.name, has_one_seat=second is not None)
        other = partner(second, game, torso)
        found = play_episodes(player, game, request.episodes, request.seed, other=other)
        if isinstance(known, Agent):
            found = replace(found, facts=found.facts | exploitability(known, game))
    if found.cut_episodes:
        log.warning(
            f"{found.cut_episodes} of {request.episodes} episodes were cut. Give the game a time limit."
        )
    return found if with_ is None else replace(found, opponent=name_of_player(with_))


def partner(agent: Player | Known | None, game: VectorEnv, torso: OwnTorso | None) -> Agent | None:
    if agent is None:
        return None
    if game.spec.seats == 1:
        raise InputError("This game has one seat, so there is nobody to play with.")
    return at_game(known_agent(agent, torso), game.spec, "the game", has_one_seat=True)


def copies_with(players: Iterable[Known | None], most: int) -> int:
    """A bot that remembers its episode can follow but one game."""
    return 1 if any(isinstance(each, Unmade) and each.has_state for each in players) else most


@contextmanager
def seated(
    agent: Player | Known,
    env: str | Maker | None,
    torso: OwnTorso | None,
    purpose: Purpose,
    copies: int,
    seed: int = 0,
    has_one_seat: bool = False,
    overrides: Mapping[str, Any] | None = None,
) -> Iterator[tuple[Agent, VectorEnv]]:
    """An agent and a game that it fits."""
    known = known_agent(agent, torso)
    settings = game_for(known, env, overrides)
    with opened(settings, env, purpose, copies, seed) as game:
        yield at_game(known, game.spec, settings.name, has_one_seat), game


@contextmanager
def opened(
    settings: EnvConfig, env: str | Maker | None, purpose: Purpose, copies: int, seed: int
) -> Iterator[VectorEnv]:
    batch = settings.model_copy(update={"copies": 1 if settings.shared or settings.is_remote else copies})
    maker = None if isinstance(env, str) else env
    with torch_settings(1, derive(seed, "globals")), closing(make_vector_env(batch, maker, purpose)) as game:
        yield game


def game_for(known: Known, env: str | Maker | None, overrides: Mapping[str, Any] | None = None) -> EnvConfig:
    settings = _game_for(known.game.stored() if isinstance(known, Agent) and known.game else None, env)
    check_stored_wrappers(settings)
    changed = settings.model_dump(exclude_unset=True)
    for key, value in (overrides or {}).items():
        match key.split(".", 2):
            case ["env", "command" | "timeout" as name]:
                changed[name] = value
            case ["env", "kwargs", name]:
                changed["kwargs"] = changed.get("kwargs", {}) | {name: value}
            case _:
                raise InputError(
                    f"Only env.command, env.timeout and env.kwargs.NAME can be set here, not {key}."
                )
    return EnvConfig.read(changed, "env") if overrides else settings


def _game_for(own: EnvConfig | None, env: str | Maker | None) -> EnvConfig:
    if env is None:
        if own is None:
            raise InputError("This agent has no game of its own. Name one, with env= or --env.")
        if own.is_remote:
            raise InputError(
                "The agent's game runs in another process, and none is started on a file's say-so. Name it "
                "again, with --env remote/PORT, or with --env remote --set env.command=…"
            )
        if own.is_own_code:
            flag = f"--env {own.id}" if own.id else "--env"
            raise InputError(
                f"The agent's game is your own code ({own.name}), which is never imported on a "
                f"file's say-so. Pass it again, with env= or {flag}."
            )
        return own
    asked = EnvConfig.of(env)
    if own and asked.short_name == own.short_name:
        return own.model_copy(update={"id": asked.id, "made_by": asked.made_by})
    if own and (own.wrappers or own.ignore) and asked.id:
        asked = asked.model_copy(update={"wrappers": own.wrappers, "ignore": own.ignore})
    if own is None or own.preprocessing is None:
        return asked
    frames = Preprocessing(frame_stack=own.preprocessing.frame_stack)
    preprocessing = own.preprocessing if plugin_of(asked).preprocessing else frames
    return asked.model_copy(update={"preprocessing": preprocessing})
