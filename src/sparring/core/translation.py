"""From what a game or a data set shows to what an agent that matches it takes.

Four things can differ: the order of a Dict's keys, which a mask's flags follow; flags for the seat; an
information state in the observation's place; and the *origins* that are taken off large numbers, such as a
clock, before float32 can round their changes away.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box

from sparring.core import nested, roles, spaces
from sparring.core.codec import mask_order
from sparring.core.commands import has_streams
from sparring.core.nested import Array, Nested, Path
from sparring.core.types import EnvSpec, Turn

LARGE_FLOAT = 16  # below it, float32 keeps steps of a millionth
LARGE_CELL = 10_000  # of a picture or a table, whose cells share weights and should keep one origin
LARGE_INTEGER = 2**20


class Translation:
    def __init__(self, source: EnvSpec, target: EnvSpec) -> None:
        self._target, self._seats = target, source.seats
        self._reflags = _seat_flags(source) != _seat_flags(target)
        self._recalls = spaces.is_information_state(target.shown_space) and not spaces.is_information_state(
            source.shown_space
        )
        self.mask_order = mask_order(spaces.parts(source.action_space), spaces.parts(target.action_space))

    @property
    def changes_nothing(self) -> bool:
        return self.mask_order is None and not (self._reflags or self._recalls or self._target.origins)

    def turn(self, turn: Turn) -> Turn:
        shown = turn.information_state if self._recalls else turn.observation
        observation = self.observation(shown, turn.stream % self._seats)
        mask = turn.mask if turn.mask is None or self.mask_order is None else turn.mask[:, self.mask_order]
        return replace(turn, observation=observation, mask=mask)

    def observation(self, batch: Nested, seats: Array) -> Nested:
        if self._reflags and isinstance(space := self._target.shown_space, spaces.Labelled):
            return space.with_seats(batch, seats)
        return from_origins(batch, self._target.origins)


def in_terms_of(own: EnvSpec, game: EnvSpec) -> EnvSpec:
    """The game's spec, with the spaces and the origins of an agent that matches it."""
    taken = ("observation_space", "frame_space", "action_space", "inferred", "origins")
    members = tuple(map(in_terms_of, own.roles, game.roles))
    return replace(game, roles=members, **{name: getattr(own, name) for name in taken})


def needs_origins(spec: EnvSpec) -> bool:
    return bool(_wide_parts(spec.shown_space)) and not has_streams(spec.shown_space)


def with_origins(spec: EnvSpec, batch: Nested) -> EnvSpec:
    """Its large numbers will count from where they stand in a batch of observations."""
    if spec.roles:
        return roles.joined([*map(with_origins, spec.roles, batch)], spec.cast)
    leaves, origins = nested.by_path(batch), {}
    for path, box in _wide_parts(spec.shown_space).items():
        values = np.reshape(leaves[path], (-1, *box.shape)).astype(
            float if box.dtype.kind == "f" else np.int64
        )
        largest = np.take_along_axis(values, abs(values).argmax(0)[None], 0)[0]  # a role's blank rows are 0
        large = LARGE_INTEGER if box.dtype.kind != "f" else LARGE_CELL if len(box.shape) > 1 else LARGE_FLOAT
        if (origin := np.where(abs(largest) >= large, largest, 0)).any():
            origins[path] = origin
    return replace(spec, origins=origins)


def from_origins(batch: Nested, origins: dict[Path, Array]) -> Nested:
    if not origins:
        return batch
    leaves = [
        leaf.astype(np.int64 if leaf.dtype.kind == "u" else leaf.dtype) - origins[path]
        if path in origins
        else leaf
        for path, leaf in nested.by_path(batch).items()
    ]
    return nested.with_leaves(batch, leaves)


def _wide_parts(space: Space[Any]) -> dict[Path, Box]:
    """Those that are more precise than float32."""
    return {
        path: part
        for path, part in nested.by_path(spaces.parts(space)).items()
        if isinstance(part, Box)
        if part.dtype == np.float64 or (part.dtype.kind in "iu" and part.high.max() >= LARGE_INTEGER)
    }


def _seat_flags(spec: EnvSpec) -> int:
    return spec.shown_space.seat_flags if isinstance(spec.shown_space, spaces.Labelled) else 0
