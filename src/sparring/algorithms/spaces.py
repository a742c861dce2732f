"""What suits a game's spaces."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete

from sparring.core.commands import has_streams
from sparring.core.nested import Nested
from sparring.core.plugins import plugin_of_space
from sparring.core.types import MASK, EnvSpec
from sparring.networks.fitting import fitted
from sparring.networks.spec.categories import Coded, coded, find_categories
from sparring.networks.spec.description import Network
from sparring.networks.spec.links import Centre
from sparring.networks.spec.readings import is_pixels, is_table, largest_picture, picture_shape, simple_parts

NATURE_LEAST_SIDE, GRID_LEAST_SIDE, BOARD_LEAST_SIDE = 36, 5, 3
LEAST_ROWS, MOST_COLUMNS = 3, 32  # of a set


def usual_network(
    spec: EnvSpec,
    observations: Nested = None,
    columns: Sequence[str] | None = None,
    for_pictures: str = "nature",
) -> Network:
    """By the space, by any batch of `observations` in the order of play, and by the names of a log's."""
    if spec.roles:
        first, *others = (usual_network(role, for_pictures=for_pictures) for role in spec.roles)
        return first if all(other == first for other in others) else Network.named("mlp")
    if name := _named_by_space(spec):
        return Network.named(for_pictures if name == "nature" else name)
    space = spec.observation_space
    categories = find_categories(space, observations)
    grid = _flat_grid(space, bool(categories), columns or ())
    parts = {
        path: part for path, part in simple_parts(coded(space, categories, grid)).items() if MASK not in path
    }
    picture = largest_picture(parts)
    if picture is not None and _is_grid(parts[picture], bool(spec.frame_stack)):
        centred = fitted(Network.named("centred").model_copy(update={"grid": grid}), space, observations)
        if any(isinstance(link, Centre) and link.on for link in centred.links or ()):
            return centred
        return fitted(Network.named("pooled").model_copy(update={"grid": grid}), space, observations)
    if not spec.frame_stack and any(map(_is_set, simple_parts(space).values())):
        return Network.named("set").model_copy(update={"categories": None})
    return fitted(Network.named("mlp").model_copy(update={"categories": "auto"}), space, observations)


def has_large_pictures(spec: EnvSpec) -> bool:
    return all(_named_by_space(role) == "nature" for role in spec.each_role)


def board_of(spec: EnvSpec) -> tuple[int, int] | None:
    """The sides of the small planes that it shows, if its actions are a plain choice."""
    parts = simple_parts(spec.observation_space)
    if (path := largest_picture(parts)) is None or not isinstance(spec.action_space, Discrete):
        return None
    *_, height, width = picture_shape(parts[path]) or (0, 0)
    is_small = min(height, width) >= BOARD_LEAST_SIDE and max(height, width) < NATURE_LEAST_SIDE
    return (height, width) if is_small else None


def is_plain(spec: EnvSpec) -> bool:
    """Whether it takes some play to know how its observations should be read."""
    return not (spec.roles or _named_by_space(spec))


def _named_by_space(spec: EnvSpec) -> str | None:
    space = spec.observation_space
    if has_streams(space):
        return "streams"
    if own := plugin_of_space(space).network:
        return own
    parts = simple_parts(space)
    if (path := largest_picture(parts)) is None:
        return None
    axes, side = len(parts[path].shape or ()) - bool(spec.frame_stack), _least_side(parts[path])
    return "nature" if side >= NATURE_LEAST_SIDE and axes >= (2 if is_pixels(parts[path]) else 3) else None


def _flat_grid(space: Space[Any], is_coded: bool, columns: Sequence[str]) -> tuple[int, ...] | None:
    """Columns such as cell_3_4 name their places. Otherwise, a square number of codes is taken for a grid."""
    if not isinstance(space, Box) or len(space.shape) != 1:
        return None
    places = [tuple(map(int, re.findall(r"\d{1,9}", name))) for name in columns]
    is_one_family = len({re.sub(r"\d+", "#", name) for name in columns}) == 1
    if is_one_family and len(places) == space.shape[0] and 2 <= len(places[0]) <= 3:
        sides = [sorted({*axis}) for axis in zip(*places, strict=True)]
        if math.prod(map(len, sides)) == len(places) and places == sorted({*places}):
            return tuple(map(len, sides))
    side = math.isqrt(space.shape[0])
    return (side, side) if is_coded and side**2 == space.shape[0] else None


def _least_side(part: Space[Any]) -> int:
    return min((picture_shape(part) or (0, 0))[1:])


def _is_grid(part: Any, is_stacked: bool) -> bool:
    """Two axes may also be a table. They are a grid if they hold codes, flags or bytes, or are square."""
    shape = part.shape[is_stacked:]
    if len(shape) < 2 or _least_side(part) < GRID_LEAST_SIDE:
        return False
    is_even = (
        np.ptp(part.low.astype(float).clip(-1e30)) == np.ptp(part.high.astype(float).clip(max=1e30)) == 0
    )
    is_whole = isinstance(part, Coded) or is_pixels(part) or (part.dtype.kind != "f" and part.high.max() <= 1)
    return len(shape) > 2 or (is_even and (is_whole or shape[0] == shape[1]))


def _is_set(part: Space[Any]) -> bool:
    """Rows of like things have the same bounds. A small square of whole numbers is a board."""
    if not (isinstance(part, Box) and is_table(part)):
        return False
    (rows, columns), bounds = part.shape, np.stack([part.low, part.high])
    is_board = part.dtype.kind != "f" and (rows == columns or math.prod(part.shape) < 2 * GRID_LEAST_SIDE)
    return (
        rows >= LEAST_ROWS
        and 2 <= columns <= MOST_COLUMNS
        and (bounds == bounds[:, :1]).all()
        and not is_board
    )
