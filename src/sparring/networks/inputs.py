"""From observations as the game gives them to the floats that a torso reads."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium import Space
from gymnasium.spaces import Box
from torch import Tensor, nn

from sparring.core import limits, nested, spaces
from sparring.core.errors import InputError
from sparring.core.nested import Nested
from sparring.networks.description import Crop, Shape

# Most pixels never change, so their own deviations would make a rare flicker enormous.
PIXEL_DEVIATION = 32.0


def picture_shape(space: Space[Any]) -> Shape | None:
    """(channels, height, width), if the space can be read as one picture."""
    if not isinstance(space, Box) or len(space.shape) not in (2, 3):
        return None
    if len(space.shape) == 2:
        return (1, *space.shape)
    return (space.shape[2], *space.shape[:2]) if _has_channels_last(space) else space.shape


def _has_channels_last(space: Space[Any]) -> bool:
    shape = space.shape or ()
    return len(shape) == 3 and shape[2] <= 4 < shape[0]


def _is_bytes(space: Space[Any]) -> bool:
    return isinstance(space, Box) and space.dtype == np.uint8 and space.high.max() == 255


def is_pixels(space: Space[Any]) -> bool:
    return _is_bytes(space) and picture_shape(space) is not None


def input_shape(space: Space[Any], crop: Crop | None) -> Shape:
    """A picture stays one. Anything else becomes a vector, with each category one-hot."""
    picture = picture_shape(space)
    if picture is None:
        if crop:
            raise InputError(f"The network crops a picture, but the observations are {space}.")
        width = sum(_width(part) for part in nested.leaves(spaces.parts(space)))
        if width > limits.PARAMETERS:
            raise InputError(
                f"The observations, {space}, make {width:,} inputs; the limit is {limits.PARAMETERS:,}."
            )
        return (width,)
    crop = crop or Crop()
    shape = (picture[0], picture[1] - crop.top - crop.bottom, picture[2] - crop.left - crop.right)
    if min(shape) < 1:
        raise InputError(f"The network's crop leaves nothing of a {picture[1]}×{picture[2]} picture.")
    return shape


def _width(part: Space[Any]) -> int:
    categories = spaces.ranges(part)
    return math.prod(part.shape or ()) if categories is None else int(categories[1].sum())


class Inputs(nn.Module):
    """Bytes are scaled to 0–1. Once `fit` has seen some observations, all are standardised instead."""

    scale: Tensor
    shift: Tensor
    fitted: Tensor

    def __init__(self, space: Space[Any], crop: Crop | None) -> None:
        super().__init__()
        self.shape = input_shape(space, crop)
        self._parts = spaces.parts(space)
        self._is_picture = len(self.shape) == 3
        self._is_pixels = is_pixels(space)
        self._channels_last = _has_channels_last(space)
        self._crop = crop or Crop()
        self.flatteners = nn.ModuleList(
            [] if self._is_picture else map(_Flattener, nested.leaves(self._parts))
        )
        self.register_buffer("scale", torch.full((1, *self.shape), 1 / 255 if self._is_pixels else 1.0))
        self.register_buffer("shift", torch.zeros(1, *self.shape))
        self.register_buffer("fitted", torch.tensor(False))

    def forward(self, observation: Nested) -> Tensor:
        raw = self._raw(observation)
        return torch.addcmul(self.shift, raw, self.scale, out=raw)

    @property
    def pixel_scale(self) -> Tensor:
        """All the pixels of a picture of bytes share one."""
        return self.scale[0, 0, 0, 0]

    def fit(self, observations: Nested) -> None:
        """Fix the centre and deviation for good. They are buffers, so they travel with the weights."""
        raw = self._raw(observations)
        if self._is_pixels:
            # The median is the background itself, which becomes exactly 0 and adds nothing to gradients.
            centre, deviation = raw.median(0).values, torch.tensor(PIXEL_DEVIATION)
        else:
            centre, deviation = raw.mean(0), raw.std(0, correction=0)
            deviation[deviation < 1e-6] = 1
        self.scale.copy_(1 / deviation)
        self.shift.copy_(-centre * self.scale)

    def cropped(self, pictures: Tensor) -> Tensor:
        """A view of the part that the network sees, as [batch, channels, height, width]."""
        if pictures.ndim == 3:
            pictures = pictures[:, None]
        elif self._channels_last:
            pictures = pictures.permute(0, 3, 1, 2)
        top, left = self._crop.top, self._crop.left
        return pictures[:, :, top : top + self.shape[1], left : left + self.shape[2]]

    def _raw(self, observation: Nested) -> Tensor:
        """A fresh float tensor, never a view of the observation."""
        if not self._is_picture:
            leaves = nested.leaves(nested.apply(lambda _, leaf: leaf, self._parts, observation))
            return torch.cat(
                [flatten(leaf) for flatten, leaf in zip(self.flatteners, leaves, strict=True)], 1
            )
        picture = self.cropped(observation)
        if not self._channels_last and picture.dtype == torch.uint8:
            # Interleaving bytes channel by channel is three times as fast as converting across strides.
            picture = torch.stack(picture.unbind(1), 3).permute(0, 3, 1, 2)
        return picture.to(torch.float32, memory_format=torch.channels_last, copy=True)


class _Flattener(nn.Module):
    """One simple space as a vector."""

    places: Tensor | None

    def __init__(self, part: Space[Any]) -> None:
        super().__init__()
        self._width, self._is_bytes = _width(part), _is_bytes(part)
        places = None
        if categories := spaces.ranges(part):
            starts, sizes = categories
            places = torch.from_numpy(sizes.cumsum() - sizes - starts)
        self.register_buffer("places", places, persistent=False)

    def forward(self, value: Tensor) -> Tensor:
        value = value.reshape(len(value), -1)
        if self.places is not None:
            return torch.zeros(len(value), self._width, device=value.device).scatter_(
                1, value + self.places, 1.0
            )
        return value / 255 if self._is_bytes else value.float()
