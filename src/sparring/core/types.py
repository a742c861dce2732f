"""What passes between games, policies and algorithms. Every record is batch-first.

A *stream* is one seat of one copy of the game, numbered copy * seats + seat. Observations and
actions are in the game's own terms. A mask is one row of booleans: each part of the action in
turn, with a flag for each of its values.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self, TypeAlias, runtime_checkable

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Dict
from numpy.random import Generator

from sparring.core import nested, spaces
from sparring.core.nested import Array, Nested, Path

State: TypeAlias = dict[str, Any]  # what a checkpoint can hold: JSON values and arrays, nested
MASK = "action_mask"  # where a game gives its legal actions: a key of its info, or of its observation


def shows_mask(observation_space: Space[Any]) -> bool:
    return isinstance(observation_space, Dict) and MASK in observation_space.spaces


@dataclass(frozen=True, eq=False)
class Board:
    """The ways to turn a board that leave the rules as they are. The first changes nothing."""

    observations: Array  # for each, where every number of the flat observation comes from
    actions: Array  # and where every action does
    has_cell_actions: bool

    def turned(self, observations: Array, symmetry: Array) -> Array:
        """A batch of boards or of stacks of them, each by its own symmetry."""
        places = self.observations[symmetry][:, None]
        flat = observations.reshape(len(symmetry), -1, places.shape[2])
        return np.take_along_axis(flat, places, 2).reshape(observations.shape)

    @cached_property
    def inverse_actions(self) -> Array:
        return self.actions.argsort(1)


@dataclass(frozen=True)
class EnvSpec:
    """What a game tells algorithms about itself, so that none has to ask which game it is."""

    observation_space: Space[Any]
    action_space: Space[Any]
    copies: int = 1
    seats: int = 1
    masked: bool = False
    simultaneous: bool = False  # every seat answers at each step, even one that has no legal action
    frame_stack: int = 0  # if not 0, the observation's first axis holds this many frames, newest last
    frame_space: Space[Any] | None = None  # what the game itself shows, where the stacking is ours
    time_limit: int | None = None  # the most steps in an episode, where that is known
    fps: float = 15.0  # steps a second when a person watches
    facts: Callable[[Nested], dict[str, Array]] | None = None  # about episodes, from their last observations
    overall_facts: Callable[[dict[str, float]], dict[str, float]] | None = None  # from the means of the facts
    action_keys: dict[str, str] = field(default_factory=dict)  # each action's name, and a person's key for it
    zero_sum: bool = False  # where that is known
    public_moves: bool = False  # every seat sees each move that is made
    hidden_information: bool = False  # a seat may not know the whole position, as far as that is known
    information_space: Space[Any] | None = None  # of its information states: all that a seat has seen
    has_positions: bool = False  # its turns have, so a search can play on from them
    has_chance: bool = False  # where that is known
    teams: dict[str, list[int]] = field(default_factory=dict)  # two or none, by their first seats' names
    board: Board | None = None
    roles: tuple["EnvSpec", ...] = ()  # if its seats differ in their spaces: see core.roles
    cast: dict[str, int] = field(default_factory=dict)  # each seat's name, with the number of its role
    ignored: tuple[str, ...] = ()  # the parts of its observations that are left out
    batched: bool = False  # it is a Gymnasium VectorEnv
    inferred: bool = False  # from a log, so the bounds of its spaces are only what was seen there
    origins: dict[Path, Array] = field(default_factory=dict)  # taken off observations: see core.translation
    names: dict[str, list[Any]] = field(default_factory=dict)  # a log's, for its columns and action words

    @property
    def shown_space(self) -> Space[Any]:
        """Of the observations as the game gives them, before any stacking of ours."""
        return self.observation_space if self.frame_space is None else self.frame_space

    @property
    def each_role(self) -> tuple["EnvSpec", ...]:
        """Seats that are all alike have one."""
        return self.roles or (self,)

    @property
    def streams(self) -> int:
        return self.copies * self.seats

    @property
    def in_brief(self) -> str:
        seen, done = map(spaces.brief, (self.observation_space, self.action_space))
        return f"the observations {seen} and the actions {done}"


class Rows:
    """A record whose every field has one row for each item."""

    stream: Array

    def __len__(self) -> int:
        return len(self.stream)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(**{name: nested.take(value, rows) for name, value in vars(self).items()})


@dataclass(frozen=True)
class Turn(Rows):
    """What some streams see, each at most once."""

    stream: Array
    first: Array  # this is the stream's first turn of an episode
    observation: Nested
    mask: Array | None = None
    position: Array | None = None  # OpenSpiel's states or PettingZoo's games, until their next move
    information_state: Array | None = None  # an agent that reads these is shown them as its observation


class Moves(NamedTuple):
    """What a move did to a copy of each of some positions. One that ended its game leaves a stand-in."""

    position: list[Any]
    reward: Array  # of the seat that moved
    sign: Array  # of the next mover's value to that seat: 1, −1 for an opponent, and 0 if the game is over
    observation: Nested  # of the next mover
    mask: Array | None


@dataclass(frozen=True)
class Outcome:
    """What one step did to every stream, whether or not it moved."""

    reward: Array
    terminated: Array
    truncated: Array
    final: Turn | None = None  # the last observation of the streams whose episode has ended
    lost_life: Array | None = None  # in a game that has several
    over: Array | None = None  # for each copy, in a game that can go on without some of its seats
    facts: tuple[dict[str, float], ...] = ()  # for each row of `final`, where no observation could show them
    unscaled: Array | None = None  # the game's own reward, where a wrapper has changed `reward`

    @property
    def raw_reward(self) -> Array:
        """What counts towards the score."""
        return self.reward if self.unscaled is None else self.unscaled

    def finished(self, seats: int) -> Array:
        """For each copy, whether its whole game has ended."""
        return (self.terminated | self.truncated)[::seats] if self.over is None else self.over


@dataclass(frozen=True)
class Experience(Rows):
    """Transitions, each from a stream's turn to its own next turn, with all rewards in between."""

    stream: Array
    first: Array
    observation: Nested
    mask: Array | None
    action: Nested
    extras: Nested  # what the policy noted when it chose
    reward: Array
    next_observation: Nested
    next_mask: Array | None
    terminated: Array
    truncated: Array
    duration: Array  # the next state is discounted by gamma ** duration
    lost_life: Array | None = None

    @property
    def ended(self) -> Array:
        return self.terminated | self.truncated

    def discount(self, gamma: float) -> Array:
        """Of the next observation's value. A time limit is no end, so it leaves this as it is."""
        return gamma**self.duration * ~self.terminated


@dataclass(frozen=True)
class Tick:
    """What a source delivers at a time. In a turn-based game, steps and transitions can differ."""

    experience: Experience | None = None  # None if it is learned from, or kept, elsewhere
    steps: int = 0
    scores: list[float] = field(default_factory=list)  # of the episodes that ended, one a seat
    paid: Array = field(default_factory=lambda: np.zeros(0))  # the rewards, where there is no experience
    facts: tuple[dict[str, float], ...] = ()  # that the game reported of those episodes

    @property
    def reward(self) -> Array:
        return self.paid if self.experience is None else self.experience.reward

    def __add__(self, other: "Tick") -> "Tick":
        """Without their experience, as another process reports its play."""
        paid = np.concatenate([self.reward, other.reward])
        return Tick(
            None,
            self.steps + other.steps,
            self.scores + other.scores,
            paid[paid != 0],
            self.facts + other.facts,
        )


class VectorEnv(Protocol):
    """A batch of environments. A copy whose episode ends starts its next within the same step."""

    spec: EnvSpec

    def start(self, seed: int) -> Turn:
        """Begin a new episode in every copy. All later randomness follows from the seed."""

    def send(self, action: Nested) -> None:
        """Answer the last turn. The game may run in the background until `recv`."""

    def recv(self) -> tuple[Turn, Outcome]: ...

    def state(self) -> State: ...

    def restore(self, state: State) -> Turn:
        """Return to `state` and give the turn there. Copies that cannot return start anew."""

    def picture(self) -> Array:
        """The first copy after the last step, as a person would see it: [height, width, 3] bytes."""

    def close(self) -> None: ...


class Policy(Protocol):
    """Anything that chooses actions: an agent, its exploring self, a bot."""

    def initial_hidden(self) -> Nested:
        """The hidden state at the start of an episode, as a batch of one; None if there is none."""
        return None

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        """For each row: an action, extras for the learner, and the new hidden state."""


class Source(Protocol):
    """Where experience comes from. The learner works between `send` and `recv`."""

    def send(self, policy: Policy) -> None: ...

    def recv(self) -> Tick: ...

    def state(self) -> State:
        """Everything that the future depends on. It may share memory with the live object."""

    def restore(self, state: State) -> None: ...


@runtime_checkable
class Profiled(Protocol):
    """A source that times its own parts."""

    def timings(self) -> dict[str, float]:
        """For a row of metrics: since they were last asked for."""

    def summary(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Phase:
    """A stretch of training. The last phase lasts for the run's `steps`; each other has its own."""

    name: str
    steps: int = 0
    source: Source | None = None  # None plays the game


@dataclass
class Clock:
    """Time as an algorithm sees it: in steps, never in seconds, so that a run repeats."""

    phase: int = 0
    steps: int = 0  # within the phase; schedules read this
    total: int = 0  # over all phases

    def advance(self, steps: int, phases: tuple[Phase, ...]) -> None:
        self.steps += steps
        self.total += steps
        while self.phase < len(phases) - 1 and self.steps >= phases[self.phase].steps:
            self.phase += 1
            self.steps = 0


@dataclass(frozen=True)
class Journal:
    """Rows `start` to `stop` of a sequence that only grows, so a checkpoint writes each row once.

    `pieces(since)` yields the rows from `since` on, a few at a time: the number of the first row,
    and one array for each column.
    """

    start: int
    stop: int
    pieces: Callable[[int], Iterator[tuple[int, list[Array]]]]
