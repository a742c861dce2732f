"""Whether an agent, or a data set, belongs with a game."""

from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box

from sparring.core import nested, spaces
from sparring.core.codec import WIDEST
from sparring.core.errors import InputError
from sparring.core.nested import Array
from sparring.core.types import EnvSpec


def check_match(own: EnvSpec, game: EnvSpec, whose: str, name: str) -> None:
    """Their spaces must agree, bounds included. The parts of a Dict go by their names, in any order."""
    recalled = game.information_space if spaces.is_information_state(own.shown_space) else None
    for what, mine, its in (
        ("observations", own.shown_space, game.shown_space if recalled is None else recalled),
        ("actions", own.action_space, game.action_space),
    ):
        if not _agree(mine, its, own.inferred, are_actions=what == "actions"):
            raise InputError(f"{whose} {what} are {mine}, but those of {name} are {its}.")


def check_stacks(own: EnvSpec, game: EnvSpec, name: str) -> None:
    mine, its = (1 if spec.frame_space is None else spec.frame_stack for spec in (own, game))
    if mine != its:
        raise InputError(
            f"The agent's stacks of observations are of {mine}, but those of {name} are of {its}."
        )


def looks_inferred(observation_space: Space[Any]) -> bool:
    """A log's observations are pictures of bytes, or numbers without bounds."""
    return not isinstance(observation_space, spaces.Labelled) and all(
        isinstance(part, Box) and (_is_picture(part) or np.isinf([part.low, part.high]).all())
        for part in nested.leaves(spaces.parts(observation_space))
    )


def _agree(mine: Space[Any], its: Space[Any], inferred: bool, are_actions: bool) -> bool:
    if isinstance(its, spaces.Labelled):
        is_labelled = isinstance(mine, spaces.Labelled)  # other programs do not say whose they are
        return bool(spaces.layout(mine) == (spaces.layout(its) if is_labelled else its.tensor_shape))
    if spaces.layout(mine) != spaces.layout(its):
        return False
    parts = nested.by_path(spaces.parts(its))
    pairs = [(box, parts[path]) for path, box in nested.by_path(spaces.parts(mine)).items()]
    rule = _same_bounds if not inferred else _lies_within if are_actions else _is_read_alike
    return all(rule(one, other) for one, other in pairs if isinstance(one, Box))


def _same_bounds(one: Box, other: Box) -> bool:
    are_whole = {box.dtype.kind != "f" for box in (one, other)}
    return len(are_whole) == 1 and np.allclose(_bounds(one), _bounds(other), rtol=1e-6)


def _lies_within(seen: Box, game: Box) -> bool:
    return np.allclose(_bounds(seen), _bounds(seen).clip(*_bounds(game)), rtol=1e-4, atol=1e-4)


def _is_read_alike(seen: Box, game: Box) -> bool:
    """Pictures of bytes never go with pictures from 0 to 1. A log's bytes may be a grid's codes, though."""
    return _is_picture(seen) == _is_picture(game) or (_is_picture(seen) and game.dtype.kind != "f")


def _is_picture(box: Box) -> bool:
    return bool(box.dtype == np.uint8 and len(box.shape) > 1 and box.high.max() == 255)


def _bounds(box: Box) -> Array:
    return np.asarray(np.array([box.low, box.high], float).clip(-WIDEST, WIDEST))
