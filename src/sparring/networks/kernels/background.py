"""Convolutions that compute a static background once, not once for each picture of a batch.

In many games little moves. A layer's output is then kept as a table: a row for each place of the
background, and a row for each place of each picture that can see something else.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sparring.core.nested import Array, Nested
from sparring.networks.inputs import Inputs
from sparring.networks.kernels.sparse import linear
from sparring.networks.layers import Layer

# Past these, the ordinary convolution is about as fast.
MIN_BATCH = 8
MAX_MOVING = 0.3  # as a share of the first layer's places


Links = Sequence[Layer]  # convolutions without padding


def convolve(observation: Nested, inputs: Inputs, links: Links) -> Tensor:
    """What `inputs` and then the links make of an observation, by the shortcut if that saves time."""
    if links and (short := shortcut(inputs.parts(observation)[0], inputs, links)) is not None:
        return short
    x = inputs(observation)
    for link in links:
        x = link.forward(x)
    return x


def shortcut(pictures: Tensor, inputs: Inputs, links: Links) -> Tensor | None:
    if pictures.dtype != torch.uint8 or len(pictures) < MIN_BATCH or not pictures.is_cpu:
        return None
    from sparring.networks.kernels import background_loops as kernels  # Numba takes half a second to import

    pixels = pictures.numpy()
    a, b, c = pixels[:1], pixels[len(pixels) // 2, None], pixels[-1:]
    background = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))  # their median
    if np.count_nonzero(b != background) > MAX_MOVING * b.size:  # a cheap first check
        return None
    changes = np.logical_or.reduce(_cropped(pixels != background, inputs), 1)
    moving, rows, numbers = np.concatenate([changes[:1], changes]), None, np.empty(0)
    for layer in links:
        convolution, activations = layer.core, layer.steps[1:]
        assert isinstance(convolution, nn.Conv2d)
        window: Any = (convolution.kernel_size, convolution.stride)
        before, (numbers, places) = numbers, kernels.number_places(moving, *window)
        if rows is None:
            if len(places) > numbers[0].size * (1 + MAX_MOVING * len(pixels)):
                return None
            cropped = (_cropped(pixels, inputs), _cropped(background, inputs)[0])
            scaling = (inputs.pixel_scale.item(), inputs.shift[0].contiguous().numpy())
            patches = torch.from_numpy(kernels.pixel_windows(*cropped, *scaling, _padded(places), *window))
            weights = convolution.weight.flatten(1)
        else:
            patches = _Take.apply(rows, kernels.number_windows(before, _padded(places), *window).ravel())
            weights = convolution.weight.permute(0, 2, 3, 1).flatten(1)
        rows = linear(patches.view(-1, weights.shape[1]), weights, convolution.bias)
        for activation in activations:
            rows = activation(rows)
        moving = numbers >= numbers[0].size
    return _Take.apply(rows, numbers[1:].ravel()).view(*numbers[1:].shape, -1).permute(0, 3, 1, 2)


def _cropped(pictures: Array, inputs: Inputs) -> Array:
    return inputs.cropped(torch.from_numpy(pictures)).numpy()


def _padded(places: Array) -> Array:
    """To one of a few lengths, since a bfloat16 product is compiled anew for each shape."""
    return np.concatenate([places, places[: -len(places) % (1 << max(0, len(places).bit_length() - 4))]])


class _Take(torch.autograd.Function):
    """rows[numbers]. A background row's gradient has many terms, so it is summed in float32."""

    @staticmethod
    def forward(context: Any, rows: Tensor, numbers: Array) -> Tensor:
        context.numbers, context.rows = numbers, len(rows)
        return rows.index_select(0, torch.from_numpy(numbers))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        from sparring.networks.kernels.background_loops import sum_by_number

        sums = sum_by_number(gradient.float().contiguous().numpy(), context.numbers, context.rows)
        return torch.from_numpy(sums).to(gradient.dtype), None
