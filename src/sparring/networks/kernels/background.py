"""A shortcut through a network's first links: in many games little moves, and only that is worked on."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from sparring.core.nested import Array, Nested
from sparring.networks.inputs import Inputs
from sparring.networks.layers import Layer
from sparring.networks.spec.links import Conv2d, Link, Pool, PositionEmbedding

if TYPE_CHECKING:
    from sparring.networks.kernels.tables import Table

# Past these, the ordinary convolution is about as fast.
MIN_BATCH = 8
MAX_CHANGED = 0.4  # as a share of the patches
MAX_CHANGED_IN_BFLOAT16 = 0.15  # which about halves the ordinary time, and not this one


def suits(link: Link, is_first: bool) -> bool:
    if isinstance(link, Conv2d):
        return link.padding == "valid" or (not is_first and all(side % 2 for side in link.kernel))
    is_largest = isinstance(link, Pool) and link.mode == "max" and not link.kernel
    return not is_first and (is_largest or isinstance(link, PositionEmbedding))


def convolve(observation: Nested, inputs: Inputs, layers: Sequence[Layer]) -> Tensor:
    """What `inputs` and then the layers make of an observation, by the shortcut if that saves time."""
    x: Any = first_table(inputs.parts(observation)[0], inputs, layers[0].core) if layers else None
    if x is None:
        x = inputs(observation)
    else:
        x, layers = _activated(x, layers[0]), layers[1:]
    for layer in layers:
        x = layer.forward(x) if isinstance(x, Tensor) else _through(x, layer)
    return x if isinstance(x, Tensor) else x.pictures()


def first_table(pictures: Tensor, inputs: Inputs, first: Any) -> "Table | None":
    """What the `first` convolution gives, or None where the ordinary way is as quick."""
    if pictures.dtype != torch.uint8 or len(pictures) < MIN_BATCH or not pictures.is_cpu:
        return None
    pixels, scale = inputs.cropped(pictures).numpy(), inputs.pixel_scale.item()
    shift = np.ascontiguousarray(inputs.shift[0].numpy())
    background = np.rint(shift / -scale).astype(np.uint8) if inputs.moments.count else _median(pixels)
    seen = background * np.float32(scale) + shift
    # The largest patches that every window is made of.
    (filters, channels, height, width), stride = first.weight.shape, first.stride
    down, across = patch = math.gcd(height, stride[0]), math.gcd(width, stride[1])
    most = MAX_CHANGED_IN_BFLOAT16 if torch.is_autocast_enabled("cpu") else MAX_CHANGED
    if _changed_share(pixels[1 :: len(pixels) // 4], background, patch) > most:
        return None
    if inputs.offsets is not None and seen.any():  # the background would move too
        return None
    from sparring.networks.kernels import tables  # Numba takes half a second to import

    offsets = np.zeros((1, 2), np.int64) if inputs.offsets is None else inputs.offsets.numpy()
    table = tables.of_patches(np.ascontiguousarray(pixels), background, seen, offsets, patch, scale)
    weight = first.weight.reshape(filters, channels, height // down, down, width // across, across)
    weight = weight.permute(2, 4, 0, 1, 3, 5).flatten(3)
    return table.convolved(weight, first.bias, (stride[0] // down, stride[1] // across), (0, 0))


def _median(pixels: Array) -> Array:
    """Of three of the pictures."""
    a, b, c = pixels[0], pixels[len(pixels) // 2], pixels[-1]
    return np.ascontiguousarray(np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c)))


def _changed_share(pixels: Array, background: Array, patch: tuple[int, int]) -> float:
    changed = np.logical_or.reduce(pixels != background, 1)
    for axis, side in enumerate(patch, 1):
        lines = changed.swapaxes(0, axis)[: changed.shape[axis] // side * side]
        changed = reduce(np.logical_or, (lines[first::side] for first in range(side))).swapaxes(0, axis)
    return np.count_nonzero(changed) / changed.size


def _through(table: "Table", layer: Layer) -> "Table | Tensor":
    core: Any = layer.core
    if isinstance(layer.link, Pool):
        return table.largest()
    if isinstance(layer.link, PositionEmbedding):
        return _activated(table.plus(core.bias.view(-1, table.shape[0])), layer)
    weight = core.weight.permute(2, 3, 0, 1)
    return _activated(table.convolved(weight, core.bias, core.stride, core.padding), layer)


def _activated(table: "Table", layer: Layer) -> "Table | Tensor":
    if not layer.steps[1:]:
        return table
    return table.relu() if layer.steps[1] is torch.relu_ else layer.steps[1](table.pictures())
