"""A batch of pictures as a background and the changes to it, and the layers that work on that form."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sparring.core.nested import Array
from sparring.core.simd import LANES
from sparring.networks.kernels import background_loops as loops
from sparring.networks.kernels import paired_products as products
from sparring.networks.kernels.threads import in_parts

Pair = tuple[int, int]
GROUP = 8  # pictures, whose rows stay in the cache while each tap passes over them
THREAD_MULTIPLY_ADDS = 60_000_000  # with no zeros passed over; below it, handing over costs more


@dataclass(frozen=True)
class Table:
    """The first rows are the background's, one for each place.

    Then each picture has a row for each place where it may differ, which holds the difference. So a linear
    layer treats all rows alike, and a bias goes to the background alone.
    """

    rows: Tensor  # of channels, padded with zeros to whole vectors
    places: Array  # of each row, numbered line by line
    starts: Array  # the first row of the background, of each picture, and past the last
    shape: tuple[int, int, int]  # of a picture
    is_kept: bool = False  # for a gradient, so its rows must not change

    def convolved(self, weight: Tensor, bias: Tensor | None, stride: Pair, padding: Pair) -> "Table":
        """`weight` is [height, width, filters, channels]."""
        reached, sides = _reach(self.shape[1:], weight.shape[:2], stride, padding)
        places, starts, *paired = loops.pair_rows(self.places, self.starts, reached, math.prod(sides), GROUP)
        matrices = _padded(weight.flatten(0, 1), 2)
        rows = _Convolution.apply(self.rows, matrices, len(places), *paired)
        table = Table(rows, places, starts, (weight.shape[2], *sides))
        return table if bias is None else table.plus(bias)

    def plus(self, bias: Tensor) -> "Table":
        """`bias` is [channels] or [places, channels]. As in `relu`, this table's rows are used up."""
        rows = self.rows.clone() if self.is_kept else self.rows
        return replace(self, rows=_Bias.apply(rows, _padded(bias, 1), self.starts[1]), is_kept=False)

    def relu(self) -> "Table":
        return replace(self, rows=_ReLU.apply(self.rows, self.places, self.starts[1]), is_kept=True)

    def largest(self) -> Tensor:
        """[pictures, channels, 1, 1]"""
        return _Largest.apply(self.rows, self.places, self.starts)[:, : self.shape[0], None, None]

    def pictures(self) -> Tensor:
        channels, *sides = self.shape
        spread = _Spread.apply(self.rows, self.places, self.starts).unflatten(1, sides)
        return (spread if spread.shape[3] == channels else spread[..., :channels]).permute(0, 3, 1, 2)


def of_patches(
    pixels: Array, background: Array, seen: Array, offsets: Array, patch: Pair, scale: float
) -> Table:
    """Each patch of pixels is a place. `seen` is the background as the network sees it."""
    changed = np.flatnonzero(pixels != background)
    down, across = pixels.shape[2] // patch[0], pixels.shape[3] // patch[1]
    count, channels = down * across, len(background) * math.prod(patch)
    rows = np.empty(
        (count + min(len(changed), count * len(pixels)), channels + -channels % LANES), np.float32
    )
    seen = seen[:, : down * patch[0], : across * patch[1]].reshape(-1, down, patch[0], across, patch[1])
    rows[:count, :channels], rows[:count, channels:] = seen.transpose(1, 3, 0, 2, 4).reshape(count, -1), 0
    places, starts = loops.changed_patches(rows, changed, pixels, background, offsets, patch, scale)
    return Table(torch.from_numpy(rows[: len(places)]), places, starts, (channels, down, across))


@cache
def _reach(sides: Pair, kernel: Pair, stride: Pair, padding: Pair) -> tuple[Array, Pair]:
    """For `pair_rows`, with the sides of the output."""
    down, across = ((sides[k] + 2 * padding[k] - kernel[k]) // stride[k] + 1 for k in range(2))
    numbers = np.pad(np.arange(math.prod(sides)).reshape(sides), np.c_[padding, padding], constant_values=-1)
    windows = np.lib.stride_tricks.sliding_window_view(numbers, kernel)[:: stride[0], :: stride[1]]
    reached = np.full((math.prod(kernel), math.prod(sides) + 1), down * across, np.int32)
    reached[np.arange(len(reached)), windows.reshape(down * across, -1)] = np.arange(down * across)[:, None]
    return reached, (down, across)


def _padded(weights: Tensor, axes: int) -> Tensor:
    """Its last so many axes, to whole vectors."""
    edges = [edge for side in weights.shape[: -axes - 1 : -1] for edge in (0, -side % LANES)]
    return functional.pad(weights, edges) if any(edges) else weights


def _array(tensor: Tensor) -> Array:
    return tensor.detach().contiguous().numpy()


def _zeros(*shape: int) -> Array:
    return torch.zeros(shape).numpy()  # unlike NumPy's, it is aligned to the lines of the cache


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, rows: Tensor, matrices: Tensor, count: int, pairs: Array, bounds: Array
    ) -> Tensor:
        x, transposed = _array(rows), _array(matrices.transpose(1, 2))
        sums, flags = _zeros(count, matrices.shape[1]), products.flag_nonzero(x)
        _in_groups(partial(products.add_products, sums, transposed, x, flags, pairs, 0), transposed, bounds)
        context.save_for_backward(rows, matrices)
        context.kept = flags, pairs, bounds
        return torch.from_numpy(sums)

    @staticmethod
    def backward(context: Any, of_output: Tensor) -> tuple[Tensor | None, ...]:
        (x, matrices), (flags, pairs, bounds) = map(_array, context.saved_tensors), context.kept
        given = _array(of_output)
        if not context.needs_input_grad[0]:  # they are pixels, which have more zeros than the gradient
            return None, _outer(x, flags, given, pairs, bounds, 0, matrices).transpose(1, 2), None, None, None
        of_x, flags = _zeros(*x.shape), products.flag_nonzero(given)
        _in_groups(partial(products.add_products, of_x, matrices, given, flags, pairs, 1), matrices, bounds)
        return torch.from_numpy(of_x), _outer(given, flags, x, pairs, bounds, 1, matrices), None, None, None


def _outer(
    rows: Array, flags: Array, others: Array, pairs: Array, bounds: Array, side: int, matrices: Array
) -> Tensor:
    def work(part: Array) -> Array:
        sums = _zeros(len(matrices), rows.shape[1], others.shape[1])
        products.add_outer_products(sums, others, rows, flags, pairs, side, part)
        return sums

    return torch.from_numpy(reduce(np.add, _in_groups(work, matrices, bounds)))


def _in_groups(work: Callable[[Array], Any], matrices: Array, bounds: Array) -> list[Any]:
    """Threads share out the groups of pictures, and so write to different rows."""
    taps, groups = len(matrices), (len(bounds) - 1) // len(matrices)
    least = math.ceil(THREAD_MULTIPLY_ADDS * groups / (bounds[-1] * math.prod(matrices.shape[1:])))
    return in_parts(lambda part: work(bounds[part.start * taps : part.stop * taps + 1]), groups, least)


class _Bias(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, bias: Tensor, count: int) -> Tensor:
        context.mark_dirty(rows)
        context.count = count
        rows[:count].add_(bias)
        return rows

    @staticmethod
    def backward(context: Any, of_output: Tensor) -> tuple[Tensor | None, ...]:
        return of_output, of_output[: context.count].clone(), None


class _ReLU(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, *layout: Any) -> Tensor:
        context.mark_dirty(rows)
        context.save_for_backward(rows)
        context.layout = layout
        loops.relu(_array(rows), *layout)
        return rows

    @staticmethod
    def backward(context: Any, of_output: Tensor) -> tuple[Tensor | None, ...]:
        of_input = loops.relu_gradient(_array(of_output), _array(*context.saved_tensors), *context.layout)
        return torch.from_numpy(of_input), None, None


class _Largest(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, places: Array, starts: Array) -> Tensor:
        values, context.winners = loops.largest(_array(rows), places, starts)
        context.places = places
        return torch.from_numpy(values)

    @staticmethod
    def backward(context: Any, of_output: Tensor) -> tuple[Tensor | None, ...]:
        of_input = loops.largest_gradient(_array(of_output), context.winners, context.places)
        return torch.from_numpy(of_input), None, None


class _Spread(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, *layout: Array) -> Tensor:
        context.layout = layout
        return torch.from_numpy(loops.spread(_array(rows), *layout))

    @staticmethod
    def backward(context: Any, of_output: Tensor) -> tuple[Tensor | None, ...]:
        return torch.from_numpy(loops.spread_gradient(_array(of_output), *context.layout)), None, None
