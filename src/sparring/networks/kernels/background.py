"""A shortcut through a network's first links: in many games little moves, and only that is worked on."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from sparring.core.nested import Nested
from sparring.networks.inputs import Inputs
from sparring.networks.layers import Layer
from sparring.networks.spec.links import Conv2d, Link, Pool, PositionEmbedding

if TYPE_CHECKING:
    from sparring.networks.kernels.tables import Table

# Past these, the ordinary convolution is about as fast.
MIN_BATCH = 8
MAX_CHANGED = 0.35  # as a share of the pixels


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
    pixels = inputs.cropped(pictures).numpy()
    scale, shift = inputs.pixel_scale.item(), np.ascontiguousarray(inputs.shift[0].numpy())
    if inputs.moments.count:
        background = np.rint(shift / -scale).astype(np.uint8)
    else:
        background = np.ascontiguousarray(np.sort(pixels[[0, len(pixels) // 2, -1]], 0)[1])
    seen, offsets = background * np.float32(scale) + shift, inputs.offsets
    some = pixels[1 :: len(pixels) // 4]
    if np.count_nonzero(some != background) > MAX_CHANGED * some.size or (offsets is not None and seen.any()):
        return None
    from sparring.networks.kernels import tables  # Numba takes half a second to import

    pixels, (filters, channels, height, width) = np.ascontiguousarray(pixels), first.weight.shape
    moves = np.zeros((1, 2), np.int64) if offsets is None else offsets.numpy()
    # The largest patches that every window is made of.
    down, across = math.gcd(height, first.stride[0]), math.gcd(width, first.stride[1])
    changed = np.flatnonzero(pixels != background)
    table = tables.of_patches(changed, pixels, background, seen, moves, (down, across), scale)
    weight = first.weight.reshape(filters, channels, height // down, down, width // across, across)
    weight, stride = (
        weight.permute(2, 4, 0, 1, 3, 5).flatten(3),
        (first.stride[0] // down, first.stride[1] // across),
    )
    return table.convolved(weight, first.bias, stride, (0, 0))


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
