"""Random pairings of some agents, recorded as a data set in which every episode has its player's rating."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from os import PathLike, fspath
from typing import Annotated

import numpy as np
from pydantic import Field

from sparring.agents.agent import Agent
from sparring.core import limits, nested, spaces
from sparring.core.codec import Codec
from sparring.core.errors import InputError
from sparring.core.nested import Array, Nested
from sparring.core.protocols import Game
from sparring.core.records import Turn
from sparring.core.seeds import derive
from sparring.core.settings import Count, Settings, Whole
from sparring.datasets.dataset import Dataset
from sparring.datasets.episodes import Subject
from sparring.datasets.importers.replaying import Match
from sparring.datasets.importing import Results
from sparring.datasets.tape import Tape
from sparring.datasets.writing import destination, writing
from sparring.evaluation.episodes import fitting, game_for, known_agent
from sparring.evaluation.recording import source_of
from sparring.experience.player import Player
from sparring.games import skirmish
from sparring.games.catalogue import Maker, open_game
from sparring.games.skirmish import styles
from sparring.networks.compute import torch_settings
from sparring.networks.torso import OwnTorso

log = logging.getLogger(__name__)

COPIES = 256  # at most; fixed, so that a seed means the same games on every machine
REPORT_EVERY = 1000  # games
Name = str | PathLike[str]


class Request(Settings):
    games: Annotated[Count, Field(le=limits.EPISODES)]
    seed: Whole


def ladder(
    *agents: Name,
    out: str | PathLike[str],
    env: str | Maker | None = None,
    games: int = 1000,
    seed: int = 0,
    torso: OwnTorso | None = None,
) -> Dataset:
    """Play `games`, each between two agents drawn at random, and save an episode for each seat.

    Ratings are fitted to the results. Skirmish's agents are by default its bots of each level and strategy.
    """
    request, path, names = Request.read({"games": games, "seed": seed}), destination(out), _names(agents, env)
    known = [known_agent(name, torso) for name in names]
    settings = game_for(next((each for each in known if isinstance(each, Agent)), known[0]), env)
    if settings.preprocessing and settings.preprocessing.frame_stack:
        raise InputError("A ladder takes no agent that was trained with a frame stack.")
    batch = settings.model_copy(update={"copies": min(COPIES, request.games), "workers": 0})
    with closing(open_game(batch, None if isinstance(env, str) else env, "evaluation")) as game:
        spec, results = game.spec, Results()
        if not (spec.seats == 2 and spec.zero_sum):
            raise InputError(f"A ladder needs a zero-sum game of two seats, which {settings.name} is not.")
        if spec.roles:
            raise InputError(
                "The seats of this game differ in their spaces, and a data set has one pair of them."
            )
        players = [fitting(each, game, settings.name) for each in known]
        alone = batch.model_copy(update={"copies": 1})
        subject = Subject(spec.observation_space, spec.action_space, alone, seats=2, zero_sum=True)
        with writing(path) as writer, torch_settings(threads=1, seed=0):
            writer.begin(subject)
            for pair, tape in _Hall(game, players, request).games():
                about = [{"player": names[each], "source": source_of(names[each])} for each in pair]
                match = Match(subject, tape.episodes([who | {"game": results.games} for who in about]))
                for episode in match.episodes:
                    writer.add(episode)
                results.add(match)
                if not results.games % REPORT_EVERY:
                    log.info(f"{results.games:,} of {request.games:,} games.")
            results.rate(writer)
    return Dataset(path)


def _names(agents: Sequence[Name], env: str | Maker | None) -> list[str]:
    names = [*styles.PURE] if not agents and env == skirmish.ID else [fspath(agent) for agent in agents]
    if not 2 <= len(names) <= limits.ENTRANTS:
        raise InputError(f"A ladder takes from 2 to {limits.ENTRANTS} agents, not {len(names)}.")
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{name} is named twice. A ladder takes each agent once.")
    return names


class _Hall:
    """Each copy of the game seats a new pair as its last game ends, until enough games have begun."""

    NOBODY = -1

    def __init__(self, game: Game, agents: Sequence[Agent], request: Request) -> None:
        self._game, self._agents, self._seed, spec = game, agents, request.seed, game.spec
        self._players = [Player(spec.streams, derive(self._seed, "choices", n)) for n in range(len(agents))]
        self._rng, self._codec = np.random.default_rng(derive(self._seed, "pairs")), Codec(spec.action_space)
        self._seated, self._unbegun = np.full((spec.copies, 2), self.NOBODY), request.games
        self._tapes: dict[int, Tape] = {}  # of the copies that are in use

    def games(self) -> Iterator[tuple[Array, Tape]]:
        """Each as it ends, with the agent in each seat."""
        game, turn = self._game, self._game.start(derive(self._seed, "ladder"))
        patience = game.spec.time_limit or limits.ENDLESS_EPISODE_STEPS
        for copy in range(game.spec.copies):
            self._seat(copy)
        while self._tapes:
            action = self._act(turn)
            for tape, seat, row in self._taped(turn):
                tape.move(seat, *nested.take((turn.observation, turn.mask, action), row))
            game.send(action)
            turn, outcome = game.recv()
            for copy, tape in self._tapes.items():
                tape.pay(outcome.reward[2 * copy : 2 * copy + 2])
                if tape.plies > patience:
                    raise InputError(
                        f"A game went on for more than {patience:,} steps. Give it a time limit."
                    )
            if (final := outcome.final) is not None:
                for tape, seat, row in self._taped(final):
                    seen, mask = nested.take((final.observation, final.mask), row)
                    tape.end(seat, seen, mask, bool(outcome.terminated[final.stream[row]]))
            for copy in np.flatnonzero(outcome.finished(2)).tolist():
                if copy in self._tapes:
                    yield self._seated[copy].copy(), self._tapes.pop(copy)
                    self._seat(copy)

    def _seat(self, copy: int) -> None:
        self._seated[copy] = self.NOBODY
        if self._unbegun:
            self._unbegun -= 1
            self._seated[copy] = self._rng.choice(len(self._agents), 2, replace=False)
            self._tapes[copy] = Tape(self._game.spec)

    def _act(self, turn: Turn) -> Nested:
        """A copy that is no longer needed moves at random."""
        action, seated = spaces.blank(self._codec.space, len(turn)), self._seated.ravel()[turn.stream]
        for who in np.unique(seated):
            own = turn[rows := np.flatnonzero(seated == who)]
            if who == self.NOBODY:
                nested.put(action, rows, self._codec.random(len(own), own.mask, self._rng))
            else:
                nested.put(action, rows, self._players[who].act(self._agents[who], own)[0])
        return action

    def _taped(self, turn: Turn) -> Iterator[tuple[Tape, int, int]]:
        """The tape and the seat of each row that has one, and that row."""
        for row, stream in enumerate(turn.stream.tolist()):
            if stream // 2 in self._tapes:
                yield self._tapes[stream // 2], stream % 2, row
