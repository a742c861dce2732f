"""Scoring an agent on fresh episodes."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from os import PathLike
from statistics import fmean
from typing import Annotated

import numpy as np
from pydantic import Field

from sparring.agents.agent import Agent
from sparring.agents.bots import find_bot, is_bot
from sparring.agents.saving import load
from sparring.core import limits, nested
from sparring.core.errors import InputError
from sparring.core.protocols import Game, Policy
from sparring.core.records import Outcome, Spec
from sparring.core.seeds import derive
from sparring.core.settings import Count, Settings, Whole
from sparring.evaluation.table import Table
from sparring.games.catalogue import Maker, Purpose, is_atari, open_game
from sparring.games.settings import GameSettings, Preprocessing
from sparring.maths.statistics import interval
from sparring.networks.compute import torch_settings
from sparring.networks.torso import OwnTorso

log = logging.getLogger(__name__)

COPIES = 10  # fixed, so that a seed means the same episodes on every machine
Episodes = Annotated[Count, Field(le=limits.EPISODES)]
AgentOrPath = Agent | str | PathLike[str]
Known = Agent | Callable[[Spec], Agent]  # a bot is made for its game


class Request(Settings):
    episodes: Episodes = 1
    seed: Whole


@dataclass(frozen=True)
class Evaluation:
    """The unclipped return of each episode. In self-play, the first seat's."""

    returns: list[float]
    facts: dict[str, float] = field(default_factory=dict)  # the means of what else the game reports
    episode_facts: list[dict[str, float]] = field(default_factory=list)  # for each return; empty if cut short

    @property
    def mean(self) -> float:
        return fmean(self.returns)

    @property
    def ci95(self) -> tuple[float, float]:
        """A bootstrap interval for the mean."""
        return interval(self.returns)


def evaluate(
    agent: AgentOrPath,
    *,
    env: str | Maker | None = None,
    episodes: int = 20,
    seed: int = 0,
    torso: OwnTorso | None = None,
    with_: AgentOrPath | None = None,
) -> Evaluation:
    """Play `episodes` of the agent's own game, or of `env`. The same seed gives the same episodes.

    `with_` is a partner or an opponent for all the other seats. The agent then takes each seat in turn.
    """
    request = Request.read({"episodes": episodes, "seed": seed})
    with seated(agent, env, torso, "evaluation", min(request.episodes, COPIES)) as (player, game):
        other = partner(with_, game, torso)
        return play_episodes(player, game, request.episodes, request.seed, other=other)


def partner(agent: AgentOrPath | None, game: Game, torso: OwnTorso | None) -> Agent | None:
    if agent is None:
        return None
    if game.spec.seats == 1:
        raise InputError(f"This game has one seat, so there is no playing with {agent}.")
    return fitting(known_agent(agent, torso), game, "the game")


def play_episodes(
    policy: Policy,
    game: Game,
    episodes: int,
    seed: int,
    on_step: Callable[[], None] = lambda: None,
    other: Policy | None = None,
) -> Evaluation:
    """Each copy has its share of the episodes fixed beforehand, so short ones are not over-counted."""
    copies, seats = game.spec.copies, game.spec.seats
    patience = game.spec.time_limit or limits.ENDLESS_EPISODE_STEPS
    returns, cut = np.zeros(episodes), 0
    playing = np.arange(copies)  # the episode that each copy is on
    table, facts = Table(game.spec, policy, other, seed), [dict[str, float]() for _ in range(episodes)]
    while (playing < episodes).any():
        # Only a copy that is stuck in an endless episode needs the game to start again.
        turn = game.start(derive(seed, "evaluation", cut))
        length = np.zeros(copies, int)
        while (counted := (playing < episodes) & (length < patience)).any():
            on_step()
            streams = np.arange(copies) * seats + (playing % seats if other else 0)
            game.send(table.act(turn, streams))
            turn, outcome = game.recv()
            returns[playing[counted]] += outcome.reward[streams][counted]
            length += 1
            ended = outcome.finished(seats) & counted
            for stream, told in _endings(game.spec, outcome):
                if stream in streams[ended]:
                    facts[playing[stream // seats]] = told
            playing[ended] += copies
            length[ended] = 0
        cut += int((playing < episodes).sum())
        playing += copies
    if cut:
        log.warning(
            f"{cut} of {episodes} episodes were cut at {patience:,} steps. Give the game a time limit."
        )
    return Evaluation(returns.tolist(), _summary(game.spec, facts), facts)


def _endings(spec: Spec, outcome: Outcome) -> Iterator[tuple[int, dict[str, float]]]:
    """Each stream whose episode has ended, with what its last observation shows and what the game adds."""
    if outcome.final is None:
        return
    shown = spec.facts(outcome.final.observation) if spec.facts else {}
    for row, stream in enumerate(outcome.final.stream.tolist()):
        added = outcome.facts[row] if outcome.facts else {}
        yield stream, {name: float(value) for name, value in (nested.take(shown, row) | added).items()}


def _summary(spec: Spec, facts: list[dict[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for told in facts for name in told)
    means = {name: fmean(told[name] for told in facts if name in told) for name in names}
    return (spec.overall_facts(means) if spec.overall_facts and means else {}) | means


@contextmanager
def seated(
    agent: AgentOrPath | Known, env: str | Maker | None, torso: OwnTorso | None, purpose: Purpose, copies: int
) -> Iterator[tuple[Agent, Game]]:
    """An agent and a game that it fits."""
    known = known_agent(agent, torso)
    settings = game_for(known, env).model_copy(update={"copies": copies})
    maker = None if isinstance(env, str) else env
    with closing(open_game(settings, maker, purpose)) as game, torch_settings(threads=1, seed=0):
        yield fitting(known, game, settings.name), game


def known_agent(agent: AgentOrPath | Known, torso: OwnTorso | None) -> Known:
    if is_bot(agent):
        return find_bot(str(agent))
    return load(agent, torso=torso) if isinstance(agent, str | PathLike) else agent


def fitting(known: Known, game: Game, name: str) -> Agent:
    agent = known if isinstance(known, Agent) else known(game.spec)
    agent.check_fits(game.spec, name)
    return agent


def game_for(known: Known, env: str | Maker | None) -> GameSettings:
    own = known.game if isinstance(known, Agent) else None
    if env is None:
        if own is None:
            raise InputError("This agent has no game of its own. Name one, with env= or --env.")
        if own.is_own_code:
            flag = f"--env {own.id}" if own.id else "--env"
            raise InputError(
                f"The agent's game is your own code ({own.name}), which is never imported on a "
                f"file's say-so. Pass it again, with env= or {flag}."
            )
        return own
    asked = GameSettings.of(env)
    if own and asked.short_name == own.short_name:
        return own.model_copy(update={"id": asked.id, "made_by": asked.made_by})
    if own is None or own.preprocessing is None:
        return asked
    frames = Preprocessing(frame_stack=own.preprocessing.frame_stack)
    return asked.model_copy(update={"preprocessing": own.preprocessing if is_atari(asked) else frames})
