"""Numbering the values of a finite space, however it is nested and wherever it starts."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Space

from sparring.core import nested, spaces
from sparring.core.errors import InputError
from sparring.core.nested import Array, Nested


def is_finite(space: Space[Any]) -> bool:
    return all(spaces.ranges(part) is not None for part in nested.leaves(spaces.parts(space)))


class Choices:
    """Every value of a finite space gets an index from 0 to `count`, the last element fastest."""

    def __init__(self, space: Space[Any]) -> None:
        self.space = space
        self._parts = spaces.parts(space)
        ranges: list[Any] = [spaces.ranges(part) for part in nested.leaves(self._parts)]
        self._starts, self.sizes = (np.concatenate(column) for column in zip(*ranges, strict=True))
        self.count = math.prod(self.sizes.tolist())
        self.mask_width = int(self.sizes.sum())
        self._mask_starts = self.sizes.cumsum() - self.sizes

    def index(self, values: Nested) -> Array:
        ordered = nested.apply(
            lambda _, leaf: leaf.reshape(len(leaf), math.prod(leaf.shape[1:])), self._parts, values
        )
        digits = np.concatenate(nested.leaves(ordered), axis=1) - self._starts
        return np.asarray(np.ravel_multi_index(tuple(digits.T), self.sizes))

    def value(self, index: Array) -> Nested:
        return nested.take(self._values, index)

    def single(self, index: int) -> Any:
        """One value as `env.step` takes it: a Discrete part is a plain int, and arrays are its own."""
        return nested.apply(
            lambda part: part[index].copy() if part.ndim > 1 else int(part[index]), self._values
        )

    def legal(self, mask: Array) -> Array:
        """From masks by part, [rows, mask_width], to a flag for each index: [rows, count]."""
        if len(self.sizes) == 1:
            return mask
        return np.asarray(mask[:, self._digits + self._mask_starts].all(2))

    def flat_mask(self, mask: Any) -> Array:
        """One mask as a game gives it, nested like the action or already flat, as one row."""
        try:
            flat = self._flatten(self._parts, mask)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"The action mask is not nested like the actions, {self.space}: {error!r}."
            ) from None
        if len(flat) != self.mask_width:
            raise InputError(
                f"The action mask has {len(flat)} flags, but {self.space} needs {self.mask_width}."
            )
        return flat

    def check_playable(self, mask: Array) -> None:
        if not np.logical_or.reduceat(mask, self._mask_starts, axis=1).all():
            raise InputError("The action mask leaves no legal action. Allow one, or end the episode.")

    @classmethod
    def _flatten(cls, parts: Nested, mask: Any) -> Array:
        if isinstance(mask, dict):
            return np.concatenate([cls._flatten(parts[key], mask[key]) for key in parts])
        if isinstance(mask, tuple | list) and not all(map(np.isscalar, mask)):
            inner = parts if isinstance(parts, tuple) else [parts] * len(mask)
            return np.concatenate([cls._flatten(*pair) for pair in zip(inner, mask, strict=True)])
        return np.array(mask, bool).ravel()

    @cached_property
    def _digits(self) -> Array:
        return np.stack(np.unravel_index(np.arange(self.count), self.sizes), axis=1)

    @cached_property
    def _values(self) -> Nested:
        parts = nested.leaves(self._parts)
        edges = np.cumsum([math.prod(part.shape) for part in parts])[:-1]
        columns = np.split(self._digits + self._starts, edges, axis=1)
        values = [
            c.reshape(-1, *part.shape).astype(part.dtype) for c, part in zip(columns, parts, strict=True)
        ]
        return nested.with_leaves(self._parts, values)
