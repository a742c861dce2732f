"""Drawing slots in proportion to their priority."""

import math

import numpy as np

from sparring.core.nested import Array
from sparring.maths.choosing import sample


class Priorities:
    """A sum tree of two levels: blocks of about ∛size slots keep a batch to a few array operations."""

    def __init__(self, size: int) -> None:
        self._width = math.ceil(size ** (1 / 3))
        self._blocks = np.zeros((-(-size // self._width), self._width))
        self._sums = np.zeros(len(self._blocks))
        self.values = self._blocks.reshape(-1)

    def set(self, slots: Array, values: Array | float) -> None:
        self.values[slots] = values
        # Summing afresh, not adding differences, keeps rounding from making an empty block drawable.
        blocks = slots // self._width if len(slots) < len(self._sums) else slice(None)
        self._sums[blocks] = self._blocks[blocks].sum(1)

    @property
    def total(self) -> float:
        return float(self._sums.sum())

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Slots with a priority above 0, with replacement."""
        cumulative = self._sums.cumsum()
        points = np.minimum(rng.random(count) * cumulative[-1], np.nextafter(cumulative[-1], 0))
        blocks = np.searchsorted(cumulative, points, side="right")
        return blocks * self._width + sample(self._blocks[blocks], rng)
