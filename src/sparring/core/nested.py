"""Arrays nested in dictionaries and tuples, as Gymnasium's Dict and Tuple spaces give them."""

from collections.abc import Callable, Sequence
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
    if isinstance(nested, dict):
        return {key: _each(function, part) for key, part in nested.items()}
    if isinstance(nested, tuple):
        return tuple([_each(function, part) for part in nested])
    return None if nested is None else function(nested)


def leaves(nested: Nested) -> list[Any]:
    found: list[Any] = []
    _each(found.append, nested)
    return found


def by_path(nested: Nested, path: Path = ()) -> dict[Path, Any]:
    """The leaves in order, each under its path."""
    if not isinstance(nested, dict | tuple):
        return {} if nested is None else {path: nested}
    branches = nested.items() if isinstance(nested, dict) else enumerate(nested)
    return {place: leaf for key, part in branches for place, leaf in by_path(part, (*path, key)).items()}


def leaves_like(like: Nested, nested: Nested) -> list[Any]:
    """In the order of `like`, whatever the order of the keys in `nested`."""
    return leaves(apply(lambda _, leaf: leaf, like, nested)) if isinstance(like, dict | tuple) else [nested]


def with_leaves(like: Nested, values: list[Any]) -> Nested:
    """The structure of `like`, holding `values` in the order that `leaves` gives."""
    remaining = iter(values)
    return apply(lambda _: next(remaining), like)


def take(nested: Nested, rows: Any) -> Nested:
    return apply(lambda leaf: leaf[rows], nested)


def put(nested: Nested, rows: Any, values: Nested) -> None:
    apply(lambda leaf, value: leaf.__setitem__(rows, value), nested, values)


def concatenate(batches: Sequence[Nested]) -> Nested:
    return apply(lambda *leaves: np.concatenate(leaves), *batches)


def zeros(rows: int, like: Nested) -> Nested:
    """A batch of `rows` zeros, with the shapes and types of the batch `like`."""
    return apply(lambda leaf: np.zeros((rows, *leaf.shape[1:]), leaf.dtype), like)
