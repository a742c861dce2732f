"""Minibatches from a data set of any size: independent steps, or sequences of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sparring.core import nested
from sparring.core.errors import InputError
from sparring.core.nested import Array, Nested
from sparring.core.seeds import uniform
from sparring.core.types import EnvSpec, Policy, State, Tick
from sparring.datasets import timeline, timing
from sparring.datasets.dataset import Dataset
from sparring.datasets.episodes import DURATION

EPISODE_COLUMNS = ("steps", "rating", "terminated", "seat")


@dataclass(frozen=True)
class Spans:
    """Runs of consecutive rows that hold steps."""

    start: Array
    steps: Array

    @cached_property
    def _ends(self) -> Array:
        return self.steps.cumsum()

    def __len__(self) -> int:
        return int(self._ends[-1]) if len(self.steps) else 0

    def __getitem__(self, places: Array) -> Array:
        """The rows of the steps with those places among all."""
        span = self._ends.searchsorted(places, "right")
        return np.asarray(self.start[span] + self.steps[span] - (self._ends[span] - places))

    def spread(self, count: int) -> Array:
        """The rows of at most so many steps, evenly spaced."""
        return self[np.linspace(0, len(self), min(count, len(self)), endpoint=False).astype(int)]

    def holding(self, rows: Array) -> Array:
        return np.asarray(self.start.searchsorted(rows, "right") - 1)

    @classmethod
    def split(cls, episodes: Array, share: float) -> tuple[Self, Self]:
        """For training, and held out. A game's own number decides, so filtering moves no game across."""
        start, steps, games = episodes["start"], episodes["steps"], episodes["game"]
        lot = uniform(games.astype(np.uint64), 0, ())
        if share and (games == games[0]).all():  # of a single game, its end
            kept = steps - np.minimum(np.ceil(share * steps).astype(int), steps - 1)
            return cls(start, kept), cls(start + kept, steps - kept)
        held = (lot < share) & (lot < lot.max()) | (share > 0) & (lot == lot.min())
        return cls(start[~held], steps[~held]), cls(start[held], steps[held])


@dataclass(frozen=True)
class Steps:
    """Some rows, as a learner needs them."""

    rows: Array
    symmetry: Array | None  # of the board, which each has been given
    observation: Nested
    mask: Array | None
    action: Nested
    rating: Array
    reward: Array
    discount: Array  # of the same seat's next observation
    returns: Array  # the discounted rewards from here on
    final_discount: Array  # of the value of the episode's last observation: 0 unless it was truncated


class Loader:
    """As a source, it reports the steps that have been drawn. Whoever draws them has them already."""

    def __init__(
        self, data: Dataset, spec: EnvSpec, *, gamma: float, held_out: float, augment: float, seed: int
    ) -> None:
        self.flat, self._spec, self._gamma, self._augment = data.flat, spec, gamma, augment
        if spec.frame_space is not None and self.flat.columns[DURATION].max() > 1:
            raise InputError(
                f"{data.path} has lost its idle steps, so its frames cannot be stacked as they are in play. "
                "Use the whole data, or --set env.preprocessing.frame_stack=1."
            )
        self.movers = timing.movers(spec)
        self.training, self.held_out = Spans.split(self.flat.episodes, held_out)
        self.returns, self._final_discount = timeline.returns_to_go(self.flat, gamma)
        self._rng, self._drawn = np.random.default_rng(seed), 0
        self._cursors: Array | None = None
        self._columns = {name: self.flat.episodes[name].copy() for name in EPISODE_COLUMNS}

    def draw(self, count: int, length: int = 1) -> Array:
        """The rows of independent sequences of steps, end to end. One may run into another game."""
        places = self._rng.integers(len(self.training), size=(count, 1)) + np.arange(length)
        return self.at(places.ravel() % len(self.training))

    def at(self, places: Array) -> Array:
        """The rows of steps that the caller has drawn, by their places among the training steps."""
        self._drawn += len(places)
        return self.training[places]

    def follow(self, count: int, length: int) -> tuple[Array, Array]:
        """Rows, [count, length], and whether each step is followed by the next of its episode.

        Each sequence goes on from the last batch, and from one episode's end to another's start.
        """
        self._drawn += count * length
        spans, cursors = self.training, self._anywhere(count) if self._cursors is None else self._cursors
        rows, continues = np.zeros((count, length), np.int64), np.zeros((count, length), bool)
        for step in range(length):
            span = spans.holding(cursors)
            rows[:, step], continues[:, step] = cursors, cursors + 1 < spans.start[span] + spans.steps[span]
            cursors = np.where(continues[:, step], cursors + 1, self._rng.choice(spans.start, count))
        self._cursors = cursors
        return rows, continues

    def unroll(self, count: int, length: int) -> Array:
        """Rows, [count, length], of successive plies of whichever seat; below 0 once they run out."""
        self._drawn += count * length
        rows = [self._anywhere(count)]
        while len(rows) < length:
            rows.append(self.following(rows[-1]))
        return np.stack(rows, 1)

    def following(self, rows: Array) -> Array:
        return np.where(rows < 0, rows, self._following[rows])

    def validation(self, count: int, batch: int, consecutive: bool = False) -> Iterator[Array]:
        """The rows of at most `count` held-out steps, always the same."""
        held = self.held_out
        rows = held[np.arange(min(count, len(held)))] if consecutive else held.spread(count)
        return (rows[start : start + batch] for start in range(0, len(rows), batch))

    def symmetries(self, count: int, length: int = 1) -> Array | None:
        """One for all the steps of each of so many sequences. The first, 0, is the identity."""
        if self._spec.board is None or not self._augment:
            return None
        drawn = self._rng.integers(len(self._spec.board.observations), size=count)
        return (drawn * (self._rng.random(count) < self._augment)).repeat(length)

    def gather(self, rows: Array, symmetry: Array | None = None) -> Steps:
        columns, episode = self.flat.columns, self.flat.episode_of(rows)
        mask, action = self.masks(rows), nested.take(columns["action"], rows)
        if symmetry is not None and (board := self._spec.board):
            action = board.inverse_actions[symmetry, action]
            mask = None if mask is None else np.take_along_axis(mask, board.actions[symmetry], 1)
        return Steps(
            rows,
            symmetry,
            self.observations(rows, symmetry),
            mask,
            action,
            self._columns["rating"][episode],
            columns["reward"][rows],
            self.discounts(rows) * ~self.ends_game(rows),
            self.returns[rows],
            self._final_discount[rows],
        )

    def observations(self, rows: Array, symmetry: Array | None = None) -> Nested:
        """Also of an episode's last row. Where the agent sees a stack of frames, it is put together here."""
        spec = self._spec
        if spec.frame_space is not None:
            frames = rows[:, None] + np.arange(1 - spec.frame_stack, 1)
            rows = np.maximum(frames, self.first_rows(rows)[:, None])
        seen = nested.take(self.flat.columns["observation"], rows)
        return seen if symmetry is None or spec.board is None else spec.board.turned(seen, symmetry)

    def masks(self, rows: Array) -> Array | None:
        return self.flat.masks(rows) if self._spec.masked else None

    def ends_game(self, rows: Array) -> Array:
        """A time limit is no end."""
        is_last = rows + 1 == self.last_rows(rows)
        return np.asarray(is_last & self._columns["terminated"][self.flat.episode_of(rows)])

    def discounts(self, rows: Array) -> Array:
        return np.asarray(self._gamma ** self.flat.columns[DURATION][rows])

    def first_rows(self, rows: Array) -> Array:
        return np.asarray(self.flat.starts[self.flat.episode_of(rows)])

    def last_rows(self, rows: Array) -> Array:
        episode = self.flat.episode_of(rows)
        return np.asarray(self.flat.starts[episode] + self._columns["steps"][episode])

    def seats(self, rows: Array) -> Array:
        return np.asarray(self._columns["seat"][self.flat.episode_of(rows)])

    def send(self, policy: Policy) -> None:
        pass

    def recv(self) -> Tick:
        drawn, self._drawn = self._drawn, 0
        return Tick(None, drawn)

    def state(self) -> State:
        return {"rows": self.flat.rows, "cursors": self._cursors, "rng": self._rng.bit_generator.state}

    def restore(self, state: State) -> None:
        if state["rows"] != self.flat.rows:
            raise InputError("The data set has changed since this run began. Start a new run with --init.")
        self._cursors, self._rng.bit_generator.state = state["cursors"], state["rng"]

    def _anywhere(self, count: int) -> Array:
        return self.training[self._rng.integers(len(self.training), size=count)]

    @cached_property
    def _following(self) -> Array:
        return timeline.interleaved(self.flat, self.movers)
