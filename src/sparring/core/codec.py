"""The values of a space as rows of numbers, however it is nested and wherever it starts."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete

from sparring.core import nested, spaces
from sparring.core.errors import InputError
from sparring.core.nested import Array, Nested

WIDEST = 1e15  # games write the largest number of a type where they mean no bound at all


class Codec:
    """Each category becomes a *discrete* index from 0, and each element of a Box *continuous*, from −1 to 1.

    An element without two bounds keeps its own scale. A *flat* row has every element as the game has it.
    """

    def __init__(self, space: Space[Any]) -> None:
        self.space, self.parts = space, spaces.parts(space)
        self._leaves = nested.leaves(self.parts)
        widths = [math.prod(part.shape) for part in self._leaves]
        self.spans = [slice(end - width, end) for width, end in zip(widths, np.cumsum(widths), strict=True)]
        self.is_continuous = np.repeat([isinstance(part, Box) for part in self._leaves], widths)

        ranges = [found for part in self._leaves if (found := spaces.ranges(part))]
        self.starts, self.sizes = (_joined([pair[side] for pair in ranges], np.int64) for side in (0, 1))
        self.mask_width = int(self.sizes.sum())
        self.mask_starts = self.sizes.cumsum() - self.sizes

        boxes = [part for part in self._leaves if isinstance(part, Box)]
        self.low = _joined([box.low for box in boxes], float)
        self.high = _joined([box.high for box in boxes], float)
        self.bounded = (self.low > -WIDEST) & (self.high < WIDEST)
        low, high = np.where(self.bounded, self.low, -1), np.where(self.bounded, self.high, 1)
        self.centre, self.radius = np.clip((low + high) / 2, self.low, self.high), (high - low) / 2
        self.n_continuous = len(self.low)

    def flat(self, values: Nested) -> Array:
        if self.parts is self.space:  # the commonest case, at every step
            return values.reshape(len(values), len(self.is_continuous)).astype(float)
        ordered = nested.leaves_like(self.parts, values)
        columns = [leaf.reshape(len(leaf), math.prod(leaf.shape[1:])) for leaf in ordered]
        return np.concatenate(columns, axis=1, dtype=float)

    def split(self, values: Nested) -> tuple[Array, Array]:
        """The discrete and the continuous columns of a batch."""
        flat = self.flat(values)
        continuous = (flat[:, self.is_continuous] - self.centre) / np.where(self.radius, self.radius, 1)
        return flat[:, ~self.is_continuous].astype(np.int64) - self.starts, continuous

    def join(self, discrete: Array | None = None, continuous: Array | None = None) -> Nested:
        """A batch as the game takes it. Continuous values are clipped, and rounded for an integer Box."""
        if isinstance(self.space, Discrete) and discrete is not None:  # the commonest case, at every step
            return (discrete[:, 0] + self.space.start).astype(self.space.dtype, copy=False)
        flat = np.empty((len(nested.leaves((discrete, continuous))[0]), len(self.is_continuous)))
        if discrete is not None:
            flat[:, ~self.is_continuous] = discrete + self.starts
        if continuous is not None:
            flat[:, self.is_continuous] = np.clip(self.centre + self.radius * continuous, self.low, self.high)
        return self.batch(flat)

    def batch(self, flat: Array) -> Nested:
        """Flat rows as the game takes them."""
        leaves = [
            (flat[:, span] if part.dtype.kind == "f" else flat[:, span].round())
            .astype(part.dtype)
            .reshape(len(flat), *part.shape)
            for part, span in zip(self._leaves, self.spans, strict=True)
        ]
        return nested.with_leaves(self.parts, leaves)

    def single(self, flat: Sequence[float]) -> Any:
        """One flat row as `env.step` takes it: a Discrete part is a plain int, and arrays are its own."""
        leaves = [
            int(flat[span][0])
            if isinstance(part, Discrete)
            else np.array(flat[span], part.dtype).reshape(part.shape)
            for part, span in zip(self._leaves, self.spans, strict=True)
        ]
        return leaves[0] if self.parts is self.space else nested.with_leaves(self.parts, leaves)

    def singles(self, flat: Array) -> list[Any]:
        """`single` of each row."""
        if isinstance(self.space, Discrete):  # the commonest case, at every step of every copy
            return flat[:, 0].astype(int).tolist()
        return [*map(self.single, flat.tolist())]

    def random(self, rows: int, mask: Array | None, rng: np.random.Generator) -> Nested:
        """Every legal value is equally likely. A continuous one without bounds is standard normal."""
        priority = rng.random((rows, self.mask_width)) + (0 if mask is None else mask)
        parts = np.split(priority, self.mask_starts, axis=1)[1:]
        discrete = np.column_stack([part.argmax(1) for part in parts]) if parts else None
        shape = (rows, self.n_continuous)
        return self.join(
            discrete, np.where(self.bounded, rng.uniform(-1, 1, shape), rng.standard_normal(shape))
        )

    def holds(self, flat: object) -> bool:
        """Whether that, whatever it is, is a list that makes one flat row within the space."""
        if not (isinstance(flat, list) and len(flat) == len(self._bounds)):
            return False
        return all(
            type(value) in (int, float) and low <= value <= high and not (is_whole and value % 1)
            for value, (low, high, is_whole) in zip(flat, self._bounds, strict=True)
        )

    @cached_property
    def _bounds(self) -> list[tuple[float, float, bool]]:
        low, high = np.zeros((2, len(self.is_continuous)))
        low[~self.is_continuous], high[~self.is_continuous] = self.starts, self.starts + self.sizes - 1
        # A bound such as 0.1 is not quite that in float32.
        slack = 1e-6 * np.abs(self.radius)
        low[self.is_continuous], high[self.is_continuous] = self.low - slack, self.high + slack
        widths = [span.stop - span.start for span in self.spans]
        is_whole = np.repeat([part.dtype.kind != "f" for part in self._leaves], widths)
        columns = (low.clip(min=-WIDEST), high.clip(max=WIDEST), is_whole)
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def allows(self, mask: Array, flat: Sequence[float]) -> bool:
        """Any value will do for a part that is not in use."""
        discrete = np.array(flat)[~self.is_continuous].astype(np.int64) - self.starts
        return bool((mask[self.mask_starts + discrete] | ~self._parts_in_use(mask[None])[0]).all())

    def flat_mask(self, mask: Any, batch: tuple[int, ...] = ()) -> Array:
        """A mask as a game gives it, nested like the action or already flat, as [*batch, mask_width]."""
        try:
            return _flatten_mask(self.parts, mask, batch)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The action mask does not fit the actions, {self.space}: {error}.") from None

    def newest_mask(self, mask: Nested) -> Nested:
        """Of the mask in an observation, which Gymnasium's frame stack will have stacked with the rest."""
        is_stacked = sum(map(np.size, nested.leaves(mask))) > self.mask_width
        return nested.take(mask, -1) if is_stacked else mask

    def playable(self, mask: Array, must_choose: bool = True) -> Array:
        """A batch of masks in which every part has a legal value, as networks need them.

        An empty part is not in use, and gets its first value. A row that is wholly empty is an error where
        the player `must_choose`, and otherwise allows everything, since its value may still be asked for.
        """
        if (in_use := self._parts_in_use(mask)).all():
            return mask
        is_empty = np.asarray(~in_use.any(1) & (not self.n_continuous))
        if must_choose and is_empty.any():
            raise InputError("The action mask leaves no legal action. Allow one, or end the episode.")
        mask = mask | is_empty[:, None]
        mask[:, self.mask_starts] |= ~in_use
        return mask

    def _parts_in_use(self, mask: Array) -> Array:
        return np.asarray(np.logical_or.reduceat(mask, self.mask_starts, axis=1))


def _joined(arrays: list[Array], dtype: type) -> Array:
    return np.concatenate([np.zeros(0, dtype), *arrays], axis=None, dtype=dtype)


def _flatten_mask(parts: Nested, mask: Any, batch: tuple[int, ...]) -> Array:
    """None allows every value of its part. A Box has no flags, so its place may be left out."""
    if isinstance(mask, (tuple, list)) and not all(map(np.isscalar, mask)):
        if isinstance(parts, tuple):
            parts, mask = dict(enumerate(parts)), dict(enumerate(mask))
        else:  # a MultiDiscrete may have a mask for each element
            mask = np.concatenate([np.reshape(each, (*batch, -1)) for each in mask if each is not None], -1)
    if type(mask) is not np.ndarray and isinstance(mask, Mapping):  # the first test is far quicker
        if not isinstance(parts, dict) or mask.keys() - parts.keys():
            raise ValueError(f"it has the parts {list(mask)}")
        needed = [key for key in parts if mask_width(parts[key])]
        if missing := [key for key in needed if key not in mask]:
            raise ValueError(f"it lacks the part {missing[0]!r}")
        return np.concatenate([_flatten_mask(parts[key], mask[key], batch) for key in needed], -1)
    width = mask_width(parts)
    if mask is None:
        return np.ones((*batch, width), bool)
    flags = np.asarray(mask).reshape(*batch, -1)
    if flags.shape[-1] != width:
        raise ValueError(f"it has {flags.shape[-1]} flags where they need {width}")
    if flags.size and not flags.item(flags.argmin()) >= 0:  # one to add to logits would be read back to front
        row = f" in row {flags.min(-1).argmin()} (counted from 0)" if batch else ""
        raise ValueError(f"it holds {flags.min()}{row}, but should hold 1 for a legal value and 0 otherwise")
    return flags.astype(bool)


def mask_width(parts: Nested) -> int:
    if isinstance(parts, Discrete):  # the commonest case, at every step of every copy
        return int(parts.n)
    return sum(int(found[1].sum()) for part in nested.leaves(parts) if (found := spaces.ranges(part)))


def mask_order(given: Nested, wanted: Nested) -> Array | None:
    """The indices that turn flat masks for the action parts `given` into those for `wanted`, if need be."""
    ends = np.cumsum([mask_width(part) for part in nested.leaves(given)], dtype=int)
    pieces = nested.with_leaves(given, np.split(np.arange(ends[-1]), ends[:-1]))
    order = np.concatenate(nested.leaves_like(wanted, pieces))
    return order if (np.diff(order) < 0).any() else None
