"""Gymnasium's spaces, seen as nested arrays and as JSON."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from sparring.core import nested
from sparring.core.commands import Commands
from sparring.core.errors import InputError, NotFinite
from sparring.core.nested import Array, Nested
from sparring.core.settings import plain


class Labelled(Box):
    """Observations that say which game they are of, and by which of its rules. An agent keeps that.

    Where the game's own tensor does not say whose it is, `seat_flags` planes or numbers follow it: one for
    each seat after the first.
    """

    def __init__(
        self,
        low: Any,
        high: Any,
        shape: Sequence[int],
        dtype: Any,
        game: str,
        rules: dict[str, Any] | None = None,
        seat_flags: int = 0,
        is_information_state: bool = False,
    ) -> None:
        super().__init__(low, high, tuple(shape), dtype)
        self.game, self.rules, self.seat_flags = game, rules or {}, seat_flags
        self.is_information_state = is_information_state
        self.tensor_shape = (self.shape[0] - seat_flags, *self.shape[1:])

    def with_seats(self, tensors: Array, seats: Any) -> Array:
        """From a batch of the game's tensors, or of stacks of them, with or without flags of their own."""
        axis = tensors.ndim - len(self.shape)
        tensors = tensors.take(range(self.tensor_shape[0]), axis)
        seat = np.reshape(seats, (-1, *[1] * (tensors.ndim - 1)))
        flagged = np.arange(1, 1 + self.seat_flags).reshape(-1, *[1] * (len(self.shape) - 1))
        flags = np.broadcast_to(seat == flagged, (*tensors.shape[:axis], self.seat_flags, *self.shape[1:]))
        return np.concatenate([tensors, flags], axis)

    def __repr__(self) -> str:
        rules = ",".join(f"{key}={value}" for key, value in self.rules.items())
        what = "information states " if self.is_information_state else ""
        return f"{self.shape} {what}of {self.game}{f'({rules})' if rules else ''}"


def is_information_state(space: Space[Any]) -> bool:
    return isinstance(space, Labelled) and space.is_information_state


def parts(space: Space[Any]) -> Nested:
    """The simple spaces inside `space`, nested as its values are."""
    if isinstance(space, Dict):
        return {key: parts(part) for key, part in space.items()}
    if isinstance(space, Tuple):
        return tuple(parts(part) for part in space)
    if isinstance(space, Box | Discrete | MultiDiscrete | MultiBinary):
        return space
    raise InputError(
        f"The space {space} is not supported. Use Box, Discrete, MultiDiscrete or MultiBinary, "
        "alone or within a Tuple or Dict."
    )


def composed(parts: Nested, sort_keys: bool = False) -> Space[Any]:
    """The inverse of `parts`."""
    if isinstance(parts, dict):
        return Dict(
            [(key, composed(parts[key], sort_keys)) for key in (sorted(parts) if sort_keys else parts)]
        )
    return Tuple(composed(part, sort_keys) for part in parts) if isinstance(parts, tuple) else parts


def ranges(part: Space[Any]) -> tuple[Array, Array] | None:
    """The first value and the number of values of each element; None if they are not categories."""
    if isinstance(part, Discrete):
        return np.array([part.start], np.int64), np.array([part.n], np.int64)
    if isinstance(part, MultiDiscrete):
        return part.start.ravel().astype(np.int64), part.nvec.ravel().astype(np.int64)
    if isinstance(part, MultiBinary):
        bits = int(np.prod(part.shape))
        return np.zeros(bits, np.int64), np.full(bits, 2)
    return None


def layout(space: Space[Any]) -> Nested:
    """The shape of a space, without the bounds of its Boxes."""
    if isinstance(space, Labelled):
        return space.tensor_shape, space.game, space.rules
    if isinstance(space, Commands):
        return space.arguments, list(space.functions)
    return nested.apply(lambda part: part.shape if isinstance(part, Box) else part, parts(space))


def brief(space: Space[Any]) -> str:
    """For people: a Box without its bounds, which can fill a page."""
    if isinstance(space, Commands):
        return repr(space)
    return str(
        nested.apply(lambda part: _Text(f"Box{part.shape}" if isinstance(part, Box) else part), parts(space))
    )


class _Text(str):
    __repr__ = str.__str__


def blank(space: Space[Any], rows: int) -> Nested:
    """A batch of placeholder values: the first of each category, and zeros elsewhere."""
    return nested.apply(
        lambda part: np.full((rows, *part.shape), getattr(part, "start", 0), part.dtype), parts(space)
    )


def rounding(rows: Array, dtype: Any) -> tuple[Array, Array]:
    """For each element of a row: the most that this type of float changes it, and the range of its values."""
    if rows.dtype.itemsize <= 2 or rows.dtype == dtype:
        return np.zeros(rows.shape[1:]), np.zeros(rows.shape[1:])
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = rows.astype(dtype).astype(rows.dtype)
    lost = (np.maximum(rounded, rows) - np.minimum(rounded, rows)).max(0)
    spread = np.asarray(np.subtract(rows.max(0), rows.min(0), dtype=object), float)  # exact for any integers
    is_noise = (rows.dtype.kind == "f") & (spread < 1e-14 * abs(rows[0].astype(float)))
    return lost, np.where(is_noise, 0, spread)


def blurred(rows: Array, dtype: Any) -> Array:
    """For each element of a row, whether this type of float would round much of its variation away."""
    lost, spread = rounding(rows, dtype)
    return (lost >= 0.5) & (lost > spread / 100) & (spread > 0)


class Batcher:
    """Copies observations as a game gives them into one batch, refusing any that don't fit."""

    def __init__(self, space: Space[Any]) -> None:
        self.space = space
        self.parts = parts(space)
        self._extremes: Nested = None  # of the values so far, as they were given
        self._may_blur = True

    def __call__(self, observations: Sequence[Any]) -> Nested:
        return self._checked(_stacked, observations)

    def whole(self, observations: Nested, rows: Array) -> Nested:
        """A copy of the flagged rows of a batch that the game has made itself."""
        return self._checked(partial(_flagged, rows), [observations])

    def _checked(self, gather: Callable[..., Array], observations: Sequence[Any]) -> Nested:
        try:
            if self.parts is self.space:  # the commonest case, at every step
                batch = _cast(self.space, given := gather(self.space, *observations))
            else:
                given = nested.apply(gather, self.parts, *observations)
                batch = nested.apply(_cast, self.parts, given)
        except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"An observation does not fit the space {self.space}: {error!r}.") from None
        if self._may_blur and len(nested.leaves(given)[0]):
            self._refuse_blurring(given)
        return batch

    def _refuse_blurring(self, batch: Nested) -> None:
        """Only a number that has always been large, as a clock is, needs watching. Most games have none."""
        given = nested.apply(lambda leaf: leaf.reshape(len(leaf), -1), batch)
        given = given if self._extremes is None else nested.concatenate([self._extremes, given])
        self._may_blur = False
        for part, rows in zip(nested.leaves(self.parts), nested.leaves(given), strict=True):
            if part.dtype.kind == "f" and (abs(rows).min(0) >= 1 / np.finfo(part.dtype).eps).any():
                self._may_blur = True
                for value in rows[-1, blurred(rows, part.dtype)][:1]:
                    raise InputError(
                        f"An observation holds {value}, whose changes {part.dtype} would round away. "
                        "Give its Box dtype=np.float64."
                    )
        self._extremes = nested.apply(lambda rows: np.stack([rows.min(0), rows.max(0)]), given)


def _flagged(rows: Array, _: Any, values: Any) -> Array:
    if len(given := np.asarray(values)) != len(rows):
        raise ValueError(f"it has {len(given)} rows for {len(rows)} copies")
    return given.compress(rows, 0)


def _stacked(part: Any, *values: Any) -> Array:
    try:
        given = np.array(values)
    except ValueError:
        for value in values:
            _check_shape(np.shape(value), part)
        raise
    is_flat = isinstance(part, Labelled) and given.shape[1:] == (part.low.size,)
    return given.reshape(len(values), *part.shape) if is_flat else given  # OpenSpiel gives even a board flat


def _cast(part: Any, given: Array) -> Array:
    """Floats are checked once they have their own type, and any others before they lose theirs."""
    _check_shape(given.shape[1:], part)
    is_float = part.dtype.kind == "f"
    given = given.astype(part.dtype, copy=False) if is_float else given
    if given.dtype.kind == "f" and not nested.all_finite(given):
        raise NotFinite("An observation holds NaN or infinity.")
    if is_float:
        return given
    batch = given.astype(part.dtype, copy=False)
    if given is not batch and (given != batch).any():
        raise InputError(f"An observation holds {given[given != batch][0]}, which its space, {part}, cannot.")
    if (limits := ranges(part)) is not None:
        offsets = batch.reshape(len(batch), len(limits[0])) - limits[0]
        if ((offsets < 0) | (offsets >= limits[1])).any():
            raise InputError(f"An observation among {batch.tolist()} lies outside its space, {part}.")
    return batch


def _check_shape(shape: tuple[int, ...], part: Space[Any]) -> None:
    if shape != part.shape:
        raise InputError(
            f"An observation has the shape {shape}, but its space is {part}. "
            f"Give it the shape {part.shape}, or correct observation_space."
        )


def to_json(space: Space[Any]) -> dict[str, Any]:
    match space:
        case Commands():
            return {"type": "Commands", **space.arguments}
        case Dict():
            return {"type": "Dict", "parts": [[plain(key), to_json(part)] for key, part in space.items()]}
        case Tuple():
            return {"type": "Tuple", "parts": [to_json(part) for part in space]}
        case Box():
            bounds = {"low": _bound(space.low), "high": _bound(space.high)}
            if isinstance(space, Labelled):
                bounds |= {"game": space.game, "rules": space.rules}
                bounds |= {"seat_flags": space.seat_flags} if space.seat_flags else {}
                bounds |= {"information_state": True} if space.is_information_state else {}
            return {"type": "Box", "shape": list(space.shape), "dtype": str(space.dtype), **bounds}
        case Discrete():
            values: dict[str, Any] = {"n": int(space.n), "start": int(space.start)}
            return {"type": "Discrete", **values, "dtype": str(space.dtype)}
        case MultiDiscrete():
            values = {"nvec": space.nvec.tolist(), "start": space.start.tolist()}
            return {"type": "MultiDiscrete", "dtype": str(space.dtype), **values}
        case MultiBinary():
            return {"type": "MultiBinary", "n": np.asarray(space.n).tolist()}
    raise TypeError(space)


def from_json(data: dict[str, Any]) -> Space[Any]:
    match data["type"]:
        case "Commands":
            return Commands(**{key: value for key, value in data.items() if key != "type"})
        case "Dict":
            return Dict([(_key(key), from_json(part)) for key, part in data["parts"]])
        case "Tuple":
            return Tuple([from_json(part) for part in data["parts"]])
        case "Box":
            low, high = (
                np.full(data["shape"], np.array(data[key], data["dtype"])) for key in ("low", "high")
            )
            if "game" in data:
                label = data["game"], data["rules"], data.get("seat_flags", 0), "information_state" in data
                return Labelled(low, high, data["shape"], data["dtype"], *label)
            return Box(low, high, dtype=data["dtype"])
        case "Discrete":
            return Discrete(data["n"], start=data["start"], dtype=data["dtype"])
        case "MultiDiscrete":
            return MultiDiscrete(data["nvec"], start=data["start"], dtype=data["dtype"])
        case "MultiBinary":
            return MultiBinary(data["n"])
    raise ValueError(f"unknown space {data['type']!r}")


def _key(written: Any) -> Any:
    """JSON has made a list of a tuple."""
    return tuple(map(_key, written)) if isinstance(written, list) else written


def _bound(values: Array) -> Any:
    """One number where all are equal. JSON has no infinity, so that is written as text."""
    plain = values.astype(object)
    plain[np.isposinf(values)], plain[np.isneginf(values)] = "inf", "-inf"
    return plain.flat[0] if (values == values.flat[0]).all() else plain.tolist()
