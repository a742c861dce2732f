"""Arrays nested in dictionaries and tuples, as Gymnasium's Dict and Tuple spaces give them."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Nested: TypeAlias = Any  # an array or a tensor, or a dict or tuple of Nested; None has no leaves
Path: TypeAlias = tuple[Any, ...]  # the keys and places that lead to a leaf


def apply(function: Callable[..., Any], first: Nested, *others: Nested) -> Nested:
    """Call `function` on the matching leaves of each argument, keeping the structure of the first."""
    if not others:
        return _each(function, first)
    if isinstance(first, dict):
        return {key: apply(function, part, *[other[key] for other in others]) for key, part in first.items()}
    if isinstance(first, tuple):
        return tuple([apply(function, *parts) for parts in zip(first, *others, strict=True)])
    return None if first is None else function(first, *others)


def _each(function: Callable[[Any], Any], nested: Nested) -> Nested:
    """The commonest case, which need not gather the others at every level."""
    if type(nested) is np.ndarray:
        return function(nested)
    if isinstance(nested, dict):
        return {key: None if part is None else _each(function, part) for key, part in nested.items()}
    if isinstance(nested, tuple):
        return tuple([None if part is None else _each(function, part) for part in nested])
    return None if nested is None else function(nested)


def leaves(nested: Nested) -> list[Any]:
    found: list[Any] = []
    _each(found.append, nested)
    return found


def copy(nested: Nested) -> Nested:
    return None if nested is None else _each(np.array, nested)


def by_path(nested: Nested, path: Path = ()) -> dict[Path, Any]:
    """The leaves in order, each under its path."""
    if not isinstance(nested, dict | tuple):
        return {} if nested is None else {path: nested}
    branches = nested.items() if isinstance(nested, dict) else enumerate(nested)
    return {place: leaf for key, part in branches for place, leaf in by_path(part, (*path, key)).items()}


def leaves_like(like: Nested, nested: Nested) -> list[Any]:
    """In the order of `like`, whatever the order of the keys in `nested`."""
    return leaves(apply(lambda _, leaf: leaf, like, nested)) if isinstance(like, dict | tuple) else [nested]


def with_leaves(like: Nested, values: Sequence[Any]) -> Nested:
    """The structure of `like`, holding `values` in the order that `leaves` gives."""
    remaining = iter(values)
    return _each(lambda _: next(remaining), like)


def take(nested: Nested, rows: Any) -> Nested:
    return _each(itemgetter(rows), nested)


def put(nested: Nested, rows: Any, values: Nested) -> None:
    if isinstance(nested, dict):
        for key, part in nested.items():
            put(part, rows, values[key])
    elif isinstance(nested, tuple):
        for part, value in zip(nested, values, strict=True):
            put(part, rows, value)
    elif nested is not None:
        nested[rows] = values


def concatenate(batches: Sequence[Nested]) -> Nested:
    return apply(lambda *leaves: np.concatenate(leaves), *batches)


def zeros(rows: int, like: Nested) -> Nested:
    """A batch of `rows` zeros, with the shapes and types of the batch `like`."""
    return apply(lambda leaf: np.zeros((rows, *leaf.shape[1:]), leaf.dtype), like)


def all_finite(array: Array) -> bool:
    """At every step of a game, `count_nonzero` takes a third of the time of `all`."""
    return bool(np.count_nonzero(np.isfinite(array)) == array.size)
