"""From observations as the game gives them to the floats that a network reads."""

import math
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
import torch
from gymnasium import Space
from gymnasium.spaces import Box
from torch import Tensor, nn
from torch.nn import functional

from sparring.core import spaces
from sparring.core.nested import Array, Nested
from sparring.networks.normalisation import RunningMeanStd
from sparring.networks.spec.categories import Coded
from sparring.networks.spec.readings import (
    Reading,
    has_channels_last,
    is_bytes,
    is_table,
    simple_parts,
    width,
)

# Most pixels never change, so their own standard deviations would make a rare flicker enormous.
PIXEL_STD = 32.0
CLIP = 10.0  # of a standardised number
PRECOMPUTED = "precomputed"


class Inputs(nn.Module):
    """Bytes are scaled to 0–1. With `normalize`, what `update_statistics` has seen is standardised."""

    scale: Tensor
    shift: Tensor
    is_continuous: Tensor

    def __init__(self, reading: Reading, normalize: bool = False) -> None:
        super().__init__()
        self.reading, self.shape, self._is_pixels = reading, reading.shape, reading.is_pixels
        self.extractor = reading.extractor and reading.extractor()  # a game's own features
        are_categories = reading.form in ("categories", "counted")
        are_flags = isinstance(reading.space, spaces.Labelled) and reading.space.dtype == np.uint8
        self._normalize = normalize and not (are_categories or are_flags)
        self._channels_last = has_channels_last(reading.space)
        parts = [] if reading.is_picture or are_categories else list(simple_parts(reading.space).values())
        self.flatteners = nn.ModuleList(map(_Flattener, parts))
        is_coded = reading.is_picture and isinstance(reading.space, Coded)
        self.one_hot = _OneHot(reading.space) if is_coded else None  # type: ignore[arg-type]
        self._rows = [part.shape[0] * is_table(part) if part.shape else 0 for part in parts]
        self._shared = _shared_axes(reading)
        self.moments = RunningMeanStd(
            *(1 if axis in self._shared else side for axis, side in enumerate(self.shape, 1))
        )
        # Standardising a one-hot column would make a rare category enormous.
        is_number: Any = np.concatenate([[], *map(_are_numbers, parts)]).astype(bool)
        is_number = True if is_number.all() or len(self.shape) > 1 else is_number
        self.register_buffer("is_continuous", torch.tensor(is_number), persistent=False)
        # What they are applied to takes on their layout.
        layout = torch.channels_last if reading.is_picture else torch.contiguous_format
        for name, value in (("scale", 1 / 255 if self._is_pixels else 1), ("shift", -reading.lowest)):
            self.register_buffer(name, torch.empty(1, *self.shape, memory_format=layout).fill_(value))
        is_plain = len(parts) == 1 and isinstance(parts[0], Box) and not is_bytes(parts[0])
        self._is_as_given = is_plain and reading.paths == ((),) and parts[0].shape == self.shape
        self._is_scaled = self._normalize or self._is_pixels or bool(reading.lowest)
        self.offsets: Tensor | None = None  # during a random shift: see `moved`

    def forward(self, observation: Nested) -> Tensor:
        x = self._raw(observation)
        if self._is_scaled:
            x = torch.addcmul(self.shift, x, self.scale)
        if self.offsets is not None:
            x = moved(x, self.offsets)
        return x.clamp_(-CLIP, CLIP) if self._normalize and not self._is_pixels else x

    @property
    def pixel_scale(self) -> Tensor:
        """All the pixels of a picture of bytes share one."""
        return self.scale[0, 0, 0, 0]

    @property
    def is_normalising(self) -> bool:
        """For pixels, the first batch fixes the centre for good."""
        return self._normalize and not (self._is_pixels and self.moments.count)

    def update_statistics(self, observations: Nested) -> None:
        """Bring the mean and standard deviation up to date."""
        if not self.is_normalising:
            return
        raw, front = self._raw(observations), tuple(range(len(self._shared)))
        self.moments.update(raw.movedim(self._shared, front).reshape(-1, *self.moments.mean.shape))
        if self._is_pixels:
            # The median is the background itself, which becomes exactly 0 and adds nothing to gradients.
            centre, std = raw.median(0).values, torch.tensor(PIXEL_STD)
        else:
            centre = self.moments.mean * self.is_continuous
            std = self.moments.std.where(self.is_continuous, 1)
        self.scale.copy_(1 / std)
        self.shift.copy_(-centre * self.scale)

    def precompute(self, observations: Nested) -> Nested:
        """The features, to be stored and read in their place, where they can be computed on arrays."""
        compiled = getattr(self.extractor, "compiled", None)
        return compiled and {PRECOMPUTED: compiled(observations)}

    def parts(self, observation: Nested) -> list[Tensor]:
        return [reduce(getitem, path, observation) for path in self.reading.paths]

    def cropped(self, pictures: Tensor) -> Tensor:
        """The part that the network sees, as [batch, channels, height, width]."""
        if pictures.ndim == 2:  # the network's file says which grid it is
            pictures = pictures.unflatten(1, self.reading.space.shape)
        if self._channels_last:
            last = pictures.ndim - 1
            pictures = pictures.permute(*range(last - 2), last, last - 2, last - 1)
        pictures = pictures[:, None] if pictures.ndim == 3 else pictures.flatten(1, pictures.ndim - 3)
        crop = self.reading.crop
        assert crop is not None
        return pictures[:, :, crop.top : crop.top + self.shape[1], crop.left : crop.left + self.shape[2]]

    def _raw(self, observation: Nested) -> Tensor:
        if self._is_as_given:  # the commonest case, in which every call counts
            return observation.float()
        if self.extractor is not None:
            is_done = isinstance(observation, dict) and PRECOMPUTED in observation
            return observation[PRECOMPUTED] if is_done else self.extractor(observation)
        parts = self.parts(observation)
        if self.reading.is_picture:
            picture = self.cropped(parts[0])
            if self.one_hot:
                picture = self.one_hot(picture.contiguous().float()[:, :, None], 2).flatten(1, 2)
            elif not self._channels_last and picture.dtype == torch.uint8:
                # Interleaving bytes channel by channel is three times as fast as converting across strides.
                picture = torch.stack(picture.unbind(1), 3).permute(0, 3, 1, 2)
            return picture.to(torch.float32, memory_format=torch.channels_last)
        if not self.flatteners:
            return parts[0].reshape(-1, *self.shape).float()
        vectors = [flatten(part) for flatten, part in zip(self.flatteners, parts, strict=True)]
        if self.reading.form == "rows":
            return _entities(vectors, self._rows)
        vector = vectors[0] if len(vectors) == 1 else torch.cat(vectors, 1)
        return vector if len(self.shape) == 1 else vector.view(-1, *self.shape)


def moved(pictures: Tensor, offsets: Tensor) -> Tensor:
    """Down and right by the rows of `offsets`, which repeat if they are fewer. Zeros come in at the edges."""
    count, channels, height, width = pictures.shape
    offsets = offsets.repeat(-(-count // len(offsets)), 1)[:count]
    y, x = (
        torch.arange(side, device=offsets.device) - offsets[:, axis, None]
        for axis, side in enumerate((height, width))
    )
    is_inside = ((y >= 0) & (y < height))[:, :, None] & ((x >= 0) & (x < width))[:, None]
    source = (y.clamp(0, height - 1)[:, :, None] * width + x.clamp(0, width - 1)[:, None]).view(count, -1, 1)
    pixels = pictures.permute(0, 2, 3, 1).flatten(1, 2).gather(1, source.expand(-1, -1, channels))
    return (pixels.view(count, height, width, channels) * is_inside[..., None]).permute(0, 3, 1, 2)


def _entities(vectors: list[Tensor], rows: list[int]) -> Tensor:
    """[batch, all rows, features]. `rows` is 0 for a part that is no table."""
    tables = [each.unflatten(1, (count, -1)) for each, count in zip(vectors, rows, strict=True) if count]
    context = [each for each, count in zip(vectors, rows, strict=True) if not count] or [tables[0][:, 0]]
    marked = [functional.pad(table, (0, 1), value=1.0) for table in tables]
    ends = np.cumsum([int(table.shape[2]) for table in marked]).tolist()
    apart = [
        functional.pad(table, (start, ends[-1] - end))
        for table, start, end in zip(marked, [0, *ends], ends, strict=False)
    ]
    return torch.cat([torch.cat(apart, 1), torch.cat(context, 1)[:, None].expand(-1, sum(rows), -1)], 2)


def _are_numbers(part: Space[Any]) -> Array:
    if isinstance(part, Coded):
        return np.arange(width(part)) % (part.flags + 1) == part.flags
    return np.full(width(part), isinstance(part, Box))


def _shared_axes(reading: Reading) -> tuple[int, ...]:
    """The batch's, and those along which a link applies the same weights and so expects the same units."""
    if reading.form in ("sequence", "rows") and len(reading.shape) == 2:
        return (0, 1)
    return (0, 2, 3) if reading.form == "picture" else (0,)


class _Flattener(nn.Module):
    """One simple space as a vector."""

    places: Tensor | None

    def __init__(self, part: Space[Any]) -> None:
        super().__init__()
        self._elements = math.prod(part.shape or ())
        self._width = width(part)
        self._is_bytes = is_bytes(part)
        self.one_hot = _OneHot(part) if isinstance(part, Coded) else None
        places = None
        if categories := spaces.ranges(part):
            starts, sizes = categories
            places = torch.from_numpy(sizes.cumsum() - sizes - starts)
        self.register_buffer("places", places, persistent=False)

    def forward(self, value: Tensor) -> Tensor:
        value = value.reshape(-1, self._elements)
        if self.one_hot:
            numbers = value.float()[:, :, None]
            return torch.cat([self.one_hot(numbers, 2), numbers], 2).flatten(1)
        if self.places is not None:
            blank = torch.zeros(value.shape[0], self._width, device=value.device)
            return blank.scatter(1, value.long() + self.places, 1.0)
        return value / 255 if self._is_bytes else value.float()


class _OneHot(nn.Module):
    """A number that is none of the values is shared between the nearest two, so that nothing is lost."""

    ramps: Tensor

    def __init__(self, part: Coded) -> None:
        super().__init__()
        values, self._flags = torch.tensor(part.values, dtype=torch.float32), part.flags
        # A ramp rises from 0 to 1 between two values. A constant 1 comes before them all, and a 0 after.
        slope = functional.pad(1 / values.diff(), (1, 1))
        offset = functional.pad(-values[:-1], (1, 1)) * slope
        least, most = torch.zeros_like(slope), torch.ones_like(slope)
        offset[0], least[1], most[-2] = 1, -torch.inf, torch.inf
        self.register_buffer("ramps", torch.stack([offset, slope, least, most]), persistent=False)

    def forward(self, x: Tensor, axis: int) -> Tensor:
        """That `axis` of x has the length 1, and gets the flags."""
        offset, slope, least, most = self.ramps.view(4, -1, *[1] * (x.ndim - axis - 1))
        ramps = torch.addcmul(offset, x, slope).maximum(least).minimum(most)
        first = self.ramps.shape[1] - 1 - self._flags
        return ramps.narrow(axis, first, self._flags) - ramps.narrow(axis, first + 1, self._flags)
