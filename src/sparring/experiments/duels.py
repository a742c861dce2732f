"""For leagues and ladders: a game of two sides, and agents that fit it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sparring.agents.agent import Agent
from sparring.agents.players import Known, Player, at_game, known_agent, names_of
from sparring.core import limits
from sparring.core.errors import InputError
from sparring.core.types import VectorEnv
from sparring.envs.catalogue import Maker
from sparring.envs.config import EnvConfig
from sparring.evaluation.episodes import copies_with, game_for, opened
from sparring.networks.torso import OwnTorso

COPIES = 200  # at most; fixed, so that a seed means the same games on every machine


@dataclass(frozen=True)
class Duels:
    game: VectorEnv
    settings: EnvConfig  # of one copy
    agents: list[Agent]


@contextmanager
def open_duels(
    contest: str,
    players: Sequence[Player],
    env: str | Maker | None,
    torso: OwnTorso | None,
    copies: int,
    seed: int,
    takes_teams: bool = False,
) -> Iterator[Duels]:
    """The first agent that is no bot settles what `env` leaves open, such as a frame stack."""
    names = names_of(players)
    if not 2 <= len(names) <= limits.ENTRANTS:
        raise InputError(f"A {contest} takes from 2 to {limits.ENTRANTS} agents, not {len(names)}.")
    known = [known_agent(player, torso) for player in players]
    first = next((each for each in known if isinstance(each, Agent)), known[0])
    settings = game_for(first, env).model_copy(update={"copies": 1, "workers": 0})
    with opened(settings, env, "evaluation", copies_with(known, copies), seed) as game:
        if not (game.spec.zero_sum or (takes_teams and game.spec.teams)):
            need = f"a zero-sum game of two seats{' or a game of two teams' * takes_teams}"
            raise InputError(f"A {contest} needs {need}, which {settings.name} is not.")
        agents = [_fitting(name, each, game, settings) for name, each in zip(names, known, strict=True)]
        yield Duels(game, settings, agents)


def _fitting(name: str, known: Known, game: VectorEnv, settings: EnvConfig) -> Agent:
    try:
        agent = at_game(known, game.spec, settings.name, has_one_seat=True)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if agent.seats is not None:
        raise InputError(f"{name} plays one side, but here each agent plays both. Score it with eval --with.")
    return agent


def copies_for(games: int) -> int:
    return min(COPIES, -(-games // 2))
