"""What passes between the harness and an entry. The harness reads nothing from it but JSON."""

import json
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box

from sparring.core import limits, nested, spaces
from sparring.core.nested import Array

SIGHT, SPENT, FAULT, OVER = range(4)  # the first byte of what the harness says


class Fault(Exception):
    """An entry has done what it may not. That is its own error, and stops nobody else."""


class Sight(NamedTuple):
    observation: Any
    mask: Array | None
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    first: bool = False


class Sights:
    """A sight as one record of a fixed size."""

    def __init__(self, space: Space[Any], flags: int) -> None:
        self._parts, self._flags = spaces.parts(space), flags
        leaves = nested.leaves(self._parts)
        self._are_arrays = [isinstance(part, Box) for part in leaves]
        fields = [("u1", ()), ("f8", ()), ("?", ()), ("?", ()), ("?", ()), ("?", (flags,))]
        fields += [(part.dtype, part.shape) for part in leaves]
        self._record = np.zeros((), np.dtype([("", *field) for field in fields], align=True))

    def packed(self, sight: Sight) -> bytes:
        leaves = nested.leaves_like(self._parts, sight.observation)
        self._record[()] = (SIGHT, *sight[2:], sight.mask if self._flags else False, *leaves)
        return self._record.tobytes()

    def unpacked(self, message: bytes) -> Sight:
        values: Any = np.frombuffer(bytearray(message), self._record.dtype).item()
        leaves = [
            np.asarray(leaf, self._record.dtype[place].base) if is_array else leaf
            for place, (leaf, is_array) in enumerate(zip(values[6:], self._are_arrays, strict=True), 6)
        ]
        return Sight(
            nested.with_leaves(self._parts, leaves), values[5] if self._flags else None, *values[1:5]
        )


def say(connection: Connection, message: Any) -> None:
    connection.send_bytes(json.dumps(message).encode())


def hear(connection: Connection) -> Any:
    """From an entry."""
    try:
        return json.loads(connection.recv_bytes(limits.MESSAGE_BYTES).decode())
    except ConnectionError:
        raise
    except (OSError, ValueError, RecursionError):
        raise Fault("It sent the harness something that is not JSON, or is too long.") from None
