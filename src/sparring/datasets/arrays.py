"""Making a data set of arrays: what `sparring.dataset` does."""

import math
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box

from sparring.core import files, nested, spaces
from sparring.core.errors import InputError
from sparring.core.nested import Array, Nested
from sparring.datasets import logs
from sparring.datasets.dataset import Dataset
from sparring.datasets.episodes import UNKNOWN, Subject, anonymous, known_source
from sparring.datasets.writing import destination, writing
from sparring.games.catalogue import Maker, describe_game
from sparring.games.settings import GameSettings


def dataset(
    observations: Any,
    actions: Any,
    rewards: Any = None,
    *,
    episodes: Any = None,
    masks: Any = None,
    out: str | PathLike[str] | None = None,
    env: str | Maker | None = None,
    source: str | None = None,
    names: Sequence[str] | None = None,
    words: Sequence[str] | None = None,
) -> Dataset:
    """Make a data set of arrays that have one row for each step, and may be nested in dicts and tuples.

    Actions may be words, which are numbered as in `words` or else alphabetically. Rows with the same label
    in `episodes` are one episode. The spaces are those of `env`, or else are inferred. `source` is "people",
    "bot" or "agent", and `names` label the observations.
    """
    path = destination(files.unused(Path("runs", "dataset")) if out is None else out)
    steps = logs.Log(*map(_arrays, (observations, actions, _flat(rewards), _flat(episodes), masks)))
    actions, found = logs.numbered(steps.actions, words)
    subject = Subject(logs.observation_space(steps.observations), logs.action_space(actions, found))
    if env is not None:
        if any(found) and not words:
            raise InputError(
                "Which of the game's actions is each word? List them all in its order, with --words."
            )
        game = GameSettings.of(env)
        spec = describe_game(game, env if callable(env) else None)
        subject = Subject(spec.observation_space, spec.action_space, game)
    subject = replace(
        subject, observation_names=list(names) if names else None, action_words=found if any(found) else None
    )
    steps = replace(
        steps,
        observations=_within(subject.observation_space, steps.observations, "observations"),
        actions=_within(subject.action_space, actions, "actions"),
    )
    with writing(path) as writer:
        writer.begin(subject)
        for episode in steps.cut(anonymous(known_source(source or UNKNOWN))):
            writer.add(episode)
    return Dataset(path)


def _arrays(given: Any) -> Nested:
    if isinstance(given, list) and given and isinstance(given[0], dict | tuple):  # one value a step
        try:
            return nested.apply(lambda *leaves: _arrays(list(leaves)), *given)
        except (KeyError, TypeError, ValueError):
            raise InputError("The rows of an array differ in their parts.") from None
    return nested.apply(_array, given)


def _array(values: Any) -> Array:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("The rows of an array differ in their shapes.") from None
    is_text = array.dtype == object and all(isinstance(each, str) for each in array.flat)  # as pandas has it
    return array.astype(str) if is_text else array


def _flat(column: Any) -> Array | None:
    return None if column is None else np.atleast_1d(np.squeeze(_array(column)))


def _within(space: Space[Any], values: Nested, name: str) -> Nested:
    """In the shapes and types of the space."""

    def fitted(part: Space[Any], leaf: Array) -> Array:
        shape = part.shape or ()
        if leaf[0].size != math.prod(shape) or (leaf.ndim > 2 and leaf.shape[1:] != shape):
            raise InputError(
                f"The {name} have the shape {leaf.shape[1:]}, but the game's are {spaces.brief(space)}."
            )
        if bounds := spaces.ranges(part):
            offsets = leaf.reshape(len(leaf), -1) - bounds[0]
            if (wrong := ((offsets < 0) | (offsets >= bounds[1]) | (offsets % 1 > 0)).any(1)).any():
                raise InputError(f"The {name} include {leaf[wrong][0]}, but the game's are {part}.")
        elif name == "actions" and isinstance(part, Box):
            values = leaf.reshape(len(leaf), *shape)
            if (beyond := abs(values - values.clip(part.low, part.high)) > 1e-4 * (1 + abs(values))).any():
                raise InputError(
                    f"The actions include {values[beyond][0]}, but the game's are {part}. Clip them."
                )
        return leaf.reshape(len(leaf), *shape).astype(part.dtype)

    try:
        return nested.apply(fitted, spaces.parts(space), values)
    except (KeyError, IndexError, ValueError, TypeError, AttributeError):
        raise InputError(f"The {name} are not nested as the game's are, {spaces.brief(space)}.") from None
