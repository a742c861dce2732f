"""From plain arrays of steps, as a game developer logs them, to spaces and episodes."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple

from sparring.core import limits, nested
from sparring.core.errors import InputError, unknown
from sparring.core.nested import Array, Nested
from sparring.core.records import MASK
from sparring.datasets.episodes import Episode

LARGEST = np.finfo(np.float32).max


@dataclass(frozen=True)
class Log:
    """One row for each step. Rows with the same value of `episodes` are one episode."""

    observations: Nested
    actions: Nested
    rewards: Array | None = None
    episodes: Array | None = None
    masks: Array | None = None

    def __post_init__(self) -> None:
        lengths = {
            f"{len(leaf) if leaf.ndim else 'no'} rows of {name}": leaf.shape[:1]
            for name, column in vars(self).items()
            for leaf in nested.leaves(column)
        }
        if len(set(lengths.values())) > 1 or not all(shape and shape[0] for shape in lengths.values()):
            raise InputError(f"Each step needs one row of each array, but there are {', '.join(lengths)}.")
        for name in ("observations", "actions", "rewards", "masks"):
            for leaf in nested.leaves(getattr(self, name)):
                _check_numbers(name, leaf)
        for name in ("rewards", "episodes"):
            if (column := getattr(self, name)) is not None and column.ndim > 1:
                raise InputError(f"The {name} have the shape {column.shape}, but should be one value a step.")

    def cut(self, about: dict[str, Any]) -> Iterator[Episode]:
        """A log has no observation after the last step, so that step's own stands in for it."""
        steps = len(nested.leaves(self.actions)[0])
        labels = np.zeros(steps) if self.episodes is None else self.episodes
        _, firsts, labels = np.unique(labels, return_index=True, return_inverse=True)
        order = np.argsort(firsts[labels], kind="stable")
        rewards = np.zeros(steps) if self.rewards is None else self.rewards
        for game, rows in enumerate(np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)):
            sights = np.append(rows, rows[-1])
            yield Episode(
                nested.take(self.observations, sights),
                nested.take(self.actions, rows),
                rewards[rows].astype(float),
                terminated=True,
                infos={} if self.masks is None else {MASK: self.masks[sights].astype(bool)},
                about={**about, "result": float(rewards[rows].sum()), "game": game},
            )


def _check_numbers(name: str, column: Array) -> None:
    if column.dtype.kind == "f" and not (fit := abs(column) <= LARGEST).all():
        row = np.argwhere(~fit)[0, 0]
        raise InputError(
            f"The {name} hold a number past {LARGEST:.2g}, NaN or infinity, "
            f"first in row {row} (counted from 0)."
        )
    if column.dtype.kind not in ("biufUS" if name == "actions" else "biuf"):
        raise InputError(
            f"The {name} should be numbers, in rows of one shape, but are of the type {column.dtype}."
        )


def observation_space(observations: Nested) -> Space[Any]:
    """Bytes are pixels if they have the axes of a picture. All else is plain numbers."""

    def box(leaf: Array) -> Box:
        if leaf.dtype == np.uint8 and leaf.ndim > 2:
            return Box(0, 255, leaf.shape[1:], np.uint8)
        return Box(-np.inf, np.inf, leaf.shape[1:] or (1,), np.float32)

    return _composed(nested.apply(box, observations))


Words = list[list[str] | None]  # for each part of an action


def numbered(actions: Nested, order: Sequence[str] | None) -> tuple[Nested, Words]:
    """Words become their places in that order, or else in the alphabet's, whatever their case."""
    words: Words = []

    def number(leaf: Array) -> Array:
        if leaf.dtype.kind not in "US":
            words.append(None)
            return leaf
        spellings, places = np.unique(leaf.astype(str), return_inverse=True)
        found = [_plain(word) for word in spellings.tolist()]
        listed = [_plain(word) for word in order] if order else sorted({*found})
        if len(listed) > limits.CHOICES:
            raise InputError(
                f"The actions are {len(listed):,} different words, such as '{listed[0]:.40}', and the "
                f"limit is {limits.CHOICES:,}. If they are numbers, write nothing else in their cells."
            )
        numbers = {word: place for place, word in enumerate(listed)}
        if len(numbers) < len(listed):
            raise InputError(f"An action's word is listed twice, among {', '.join(listed)}.")
        if strange := sorted({*found} - {*listed}):
            raise unknown("action word", strange[0], listed)
        words.append(listed)
        return np.array([numbers[word] for word in found])[places].reshape(leaf.shape)

    return nested.apply(number, actions), words


def _plain(word: str) -> str:
    return unicodedata.normalize("NFC", word.strip().lower())  # an accent can be written in two ways


def action_space(actions: Nested, words: Words) -> Space[Any]:
    """Whole numbers are choices, from 0 or from the lowest. Others are continuous, within the range seen."""
    remaining = iter(words)

    def part(leaf: Array) -> Space[Any]:
        if listed := next(remaining):
            return (
                Discrete(len(listed))
                if leaf[0].size == 1
                else MultiDiscrete(np.full(leaf.shape[1:], len(listed)))
            )
        leaf = leaf.astype(float)
        low, high = leaf.min(0), leaf.max(0)
        start = np.minimum(low, 0)
        if (leaf != leaf.round()).any() or np.sum(high - start + 1) > limits.LOGGED_CHOICES:
            return Box(np.array(low, np.float32, ndmin=1), np.array(high, np.float32, ndmin=1))
        if leaf[0].size == 1:
            return Discrete(int((high - start).item()) + 1, start=int(start.item()))
        return MultiDiscrete((high - start + 1).astype(np.int64), start=start.astype(np.int64))

    return _composed(nested.apply(part, actions))


def _composed(parts: Nested) -> Space[Any]:
    if isinstance(parts, dict):
        return Dict([(key, _composed(part)) for key, part in parts.items()])
    return Tuple(map(_composed, parts)) if isinstance(parts, tuple) else parts
