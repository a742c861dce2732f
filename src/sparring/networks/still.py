"""Convolutions that work out a still background once, not once for each picture of a batch.

In many games little moves. A layer's output is then kept as a table: a row for each place of the
background, and a row for each place of each picture that can see something else.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn
from torch.nn import functional

from sparring.core.nested import Array
from sparring.networks.inputs import Inputs

# Past these, the ordinary convolution is about as fast.
LEAST_BATCH = 8
MOST_MOVING = 0.3  # as a share of the first layer's places


class Table(NamedTuple):
    rows: Tensor  # [rows, channels]: the background's, then the moving ones
    moving: Array  # [batch, height, width] flags

    def numbers(self) -> tuple[Array, Array]:
        """The row at each place: of the background, [height, width], and of each picture."""
        still = np.arange(self.moving[0].size).reshape(self.moving.shape[1:])
        each = np.broadcast_to(still, self.moving.shape).copy()
        each[self.moving] = np.arange(still.size, len(self.rows))
        return still, each

    def pictures(self) -> Tensor:
        return _take(self.rows, self.numbers()[1]).view(*self.moving.shape, -1).permute(0, 3, 1, 2)


def convolve(
    pictures: Tensor, inputs: Inputs, links: Sequence[Sequence[Callable[[Tensor], Tensor]]]
) -> Tensor | None:
    """What `inputs` and then the links make of pictures of bytes, or None if this would save nothing.

    Each link is a convolution without padding, then perhaps an activation.
    """
    if not links or pictures.dtype != torch.uint8 or len(pictures) < LEAST_BATCH or not pictures.is_cpu:
        return None
    table = None
    for convolution, *activations in links:
        assert isinstance(convolution, nn.Conv2d)
        table = _first(pictures, inputs, convolution) if table is None else _later(table, convolution)
        if table is None:
            return None
        for activation in activations:
            table = Table(activation(table.rows), table.moving)
    assert table is not None
    return table.pictures()


def _first(pictures: Tensor, inputs: Inputs, convolution: nn.Conv2d) -> Table | None:
    """A convolution is linear: conv(picture) = conv(background) + conv(picture − background)."""
    pixels = pictures.numpy()
    a, b, c = pixels[0], pixels[len(pixels) // 2], pixels[-1]
    background = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))[None]  # their median
    moving = _reached(np.logical_or.reduce(_seen(pixels != background, inputs), 1), convolution)
    if np.count_nonzero(moving) > MOST_MOVING * moving.size:
        return None
    picture, y, x = moving.nonzero()
    changes = _seen(np.subtract(pixels, background, dtype=np.int16), inputs)
    patches = torch.from_numpy(_windows(changes, convolution)[picture, :, y, x]).flatten(1).float()
    still = convolution(inputs(torch.from_numpy(background)))[0].flatten(1).t().contiguous()
    added = functional.linear(patches, convolution.weight.flatten(1) * inputs.pixel_scale)
    return Table(torch.cat([still, _take(still, y * moving.shape[2] + x) + added]), moving)


def _later(table: Table, convolution: nn.Conv2d) -> Table:
    moving = _reached(table.moving, convolution)
    still, each = (_windows(numbers, convolution) for numbers in table.numbers())
    weights = convolution.weight.permute(0, 2, 3, 1).flatten(1)
    patches = _take(table.rows, np.concatenate([still.ravel(), each[moving].ravel()]))
    return Table(functional.linear(patches.view(-1, weights.shape[1]), weights, convolution.bias), moving)


def _seen(pictures: Array, inputs: Inputs) -> Array:
    return inputs.cropped(torch.from_numpy(pictures)).numpy()


def _take(rows: Tensor, numbers: Array) -> Tensor:
    return rows.index_select(0, torch.from_numpy(numbers.ravel()))


def _windows(array: Array, convolution: nn.Conv2d) -> Array:
    """A view of […, height, width] as […, output height, output width, kernel height, kernel width]."""
    down, across = convolution.stride
    return sliding_window_view(array, convolution.kernel_size, axis=(-2, -1))[..., ::down, ::across, :, :]


def _reached(flags: Array, convolution: nn.Conv2d) -> Array:
    """The outputs whose window holds a flag. One axis at a time, which is much faster than `any`."""
    for kernel, stride in zip(convolution.kernel_size, convolution.stride, strict=True):
        last = flags.shape[1] - kernel + 1
        covered = [flags[:, at : last + at : stride] for at in range(kernel)]
        flags = np.logical_or.reduce(covered).swapaxes(1, 2)  # so the next pass takes the other axis
    return np.ascontiguousarray(flags)
