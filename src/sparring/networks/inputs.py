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
from sparring.networks.moments import Moments

# Most pixels never change, so their own deviations would make a rare flicker enormous.
PIXEL_DEVIATION = 32.0
MOST_DEVIATIONS = 10.0


def picture_shape(space: Space[Any]) -> Shape | None:
    """(channels, height, width), if the space can be read as one picture or a stack of them."""
    if not isinstance(space, Box) or not 2 <= len(space.shape) <= 4:
        return None
    sides = space.shape[-3:-1] if _has_channels_last(space) else space.shape[-2:]
    return (math.prod(space.shape) // math.prod(sides), *sides)


def _has_channels_last(space: Space[Any]) -> bool:
    """Of the last three axes, the channels are the end that is short, or that leaves a square."""
    if len(shape := (space.shape or ())[-3:]) < 3:
        return False
    return shape[0] > 4 and (shape[2] <= 4 or shape[2] < min(shape[:2]) or shape[0] == shape[1] != shape[2])


def _is_bytes(space: Space[Any]) -> bool:
    return isinstance(space, Box) and space.dtype == np.uint8 and space.high.max() == 255


def is_pixels(space: Space[Any]) -> bool:
    return _is_bytes(space) and picture_shape(space) is not None


def largest_picture(space: Space[Any]) -> int | None:
    """Its place among the simple spaces inside `space`."""
    shapes = map(picture_shape, nested.leaves(spaces.parts(space)))
    areas = {place: math.prod(shape[1:]) for place, shape in enumerate(shapes) if shape}
    return max(areas, key=lambda place: areas[place], default=None)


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
    """Bytes are scaled to 0–1. With `normalize`, what `absorb` has seen is standardised."""

    scale: Tensor
    shift: Tensor
    measures: Tensor

    def __init__(
        self, space: Space[Any], crop: Crop | None = None, normalize: bool = False, convolved: bool = False
    ) -> None:
        super().__init__()
        self.shape = input_shape(space, crop)
        self._parts, self._normalize = spaces.parts(space), normalize
        self._is_picture = len(self.shape) == 3
        self._is_pixels = is_pixels(space)
        self._channels_last = _has_channels_last(space)
        self._crop = crop or Crop()
        parts = [] if self._is_picture else nested.leaves(self._parts)
        self.flatteners = nn.ModuleList(map(_Flattener, parts))
        self._by_channel = (
            self._is_picture and convolved
        )  # a kernel takes a plane for one quantity throughout
        self.moments = Moments(*((self.shape[0], 1, 1) if self._by_channel else self.shape))
        # Standardising a one-hot column would make a rare category enormous.
        is_box = np.repeat([isinstance(part, Box) for part in parts], [_width(part) for part in parts] or 0)
        self.register_buffer("measures", torch.tensor(is_box if parts else True), persistent=False)
        self.register_buffer("scale", torch.full((1, *self.shape), 1 / 255 if self._is_pixels else 1.0))
        self.register_buffer("shift", torch.zeros(1, *self.shape))

    def forward(self, observation: Nested) -> Tensor:
        x = torch.addcmul(self.shift, self._raw(observation), self.scale)
        return x.clamp_(-MOST_DEVIATIONS, MOST_DEVIATIONS) if self._normalize and not self._is_pixels else x

    @property
    def pixel_scale(self) -> Tensor:
        """All the pixels of a picture of bytes share one."""
        return self.scale[0, 0, 0, 0]

    @property
    def is_absorbing(self) -> bool:
        """For pixels, the first batch fixes the centre for good."""
        return self._normalize and not (self._is_pixels and self.moments.count)

    def absorb(self, observations: Nested) -> None:
        """Bring the centre and deviation up to date."""
        if not self.is_absorbing:
            return
        raw = self._raw(observations)
        self.moments.absorb(raw.movedim(1, -1).reshape(-1, raw.shape[1], 1, 1) if self._by_channel else raw)
        if self._is_pixels:
            # The median is the background itself, which becomes exactly 0 and adds nothing to gradients.
            centre, deviation = raw.median(0).values, torch.tensor(PIXEL_DEVIATION)
        else:
            centre, deviation = (
                self.moments.mean * self.measures,
                self.moments.deviation.where(self.measures, 1),
            )
        self.scale.copy_(1 / deviation)
        self.shift.copy_(-centre * self.scale)

    def cropped(self, pictures: Tensor) -> Tensor:
        """The part that the network sees, as [batch, channels, height, width]."""
        if self._channels_last:
            pictures = pictures.permute(
                *range(pictures.ndim - 3), *(pictures.ndim - back for back in (1, 3, 2))
            )
        pictures = pictures[:, None] if pictures.ndim == 3 else pictures.flatten(1, pictures.ndim - 3)
        top, left = self._crop.top, self._crop.left
        return pictures[:, :, top : top + self.shape[1], left : left + self.shape[2]]

    def _raw(self, observation: Nested) -> Tensor:
        if not self._is_picture:
            leaves = nested.leaves_like(self._parts, observation)
            vectors = [flatten(leaf) for flatten, leaf in zip(self.flatteners, leaves, strict=True)]
            return vectors[0] if len(vectors) == 1 else torch.cat(vectors, 1)
        picture = self.cropped(observation)
        if not self._channels_last and picture.dtype == torch.uint8:
            # Interleaving bytes channel by channel is three times as fast as converting across strides.
            picture = torch.stack(picture.unbind(1), 3).permute(0, 3, 1, 2)
        return picture.to(torch.float32, memory_format=torch.channels_last)


class _Flattener(nn.Module):
    """One simple space as a vector."""

    places: Tensor | None

    def __init__(self, part: Space[Any]) -> None:
        super().__init__()
        self._elements, self._width, self._is_bytes = (
            math.prod(part.shape or ()),
            _width(part),
            _is_bytes(part),
        )
        places = None
        if categories := spaces.ranges(part):
            starts, sizes = categories
            places = torch.from_numpy(sizes.cumsum() - sizes - starts)
        self.register_buffer("places", places, persistent=False)

    def forward(self, value: Tensor) -> Tensor:
        value = value.reshape(-1, self._elements)
        if self.places is not None:
            blank = torch.zeros(value.shape[0], self._width, device=value.device)
            return blank.scatter(1, value.long() + self.places, 1.0)
        return value / 255 if self._is_bytes else value.float()
