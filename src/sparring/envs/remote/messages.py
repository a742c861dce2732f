"""What a game's messages mean. Every field is checked, and a fault is named by its place."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete
from pydantic import Field

from sparring.core import limits
from sparring.core.errors import GameFailed, InputError
from sparring.core.nested import Array
from sparring.core.settings import Count, Settings, lower_case
from sparring.envs.remote.connection import Message

PICTURE = "2d"  # in the name of a part that comes as bytes, written in hexadecimal


class _Part(Settings):
    @classmethod
    def plain_keys(cls, data: Any) -> Any:
        """Later versions of the protocol may add others."""
        return {key: data[key] for key in cls.known_keys() if key in data} if isinstance(data, dict) else data


class _Observation(_Part):
    space: Annotated[Literal["box", "discrete"], lower_case]
    size: Count | Annotated[list[Count], Field(min_length=1, max_length=4)]

    def made(self, name: str) -> Space[Any]:
        shape = tuple(self.size) if isinstance(self.size, list) else (self.size,)
        if math.prod(shape) > limits.REMOTE_BYTES // 2 or (self.space == "discrete" and len(shape) > 1):
            raise InputError(f"observation_space.{name}.size is {self.size}, which is too large.")
        if self.space == "discrete":
            return Discrete(shape[0])
        return Box(0, 255, shape, np.uint8) if PICTURE in name else Box(-1, 1, shape)


class _Action(_Part):
    action_type: Annotated[Literal["discrete", "continuous"], lower_case]
    size: Annotated[Count, Field(le=limits.CHOICES)]

    def made(self, name: str) -> Space[Any]:
        return Discrete(self.size) if self.action_type == "discrete" else Box(-1, 1, (self.size,))


class _Agents(_Part):
    n_agents: Annotated[Count, Field(le=limits.BATCHED_COPIES)]


@dataclass(frozen=True)
class EnvInfo:
    agents: int
    observation_space: Dict
    action_space: Dict
    is_godots: bool  # it has the plug-in of Godot RL Agents

    @classmethod
    def of(cls, message: Message) -> Self:
        try:
            agents = _Agents.read(
                {key: message[key] for key in _Agents.known_keys() if key in message}
            ).n_agents
            seen, actions = (
                _space(message, "observation_space", _Observation),
                _space(message, "action_space", _Action),
            )
        except InputError as error:
            raise GameFailed(f"In the game's 'env_info' message: {error}") from None
        return cls(agents, seen, actions, "agent_policy_names" in message)


def _space(message: Message, key: str, kind: type[_Observation | _Action]) -> Dict:
    """A game gives one for all its agents, or a list of each one's."""
    given = message.get(key)
    first, *others = given if isinstance(given, list) and given else [given]
    if not (isinstance(first, dict) and 0 < len(first) <= limits.REMOTE_PARTS):
        raise InputError(f"{key} should be an object of 1 to {limits.REMOTE_PARTS} named parts.")
    if any(each != first for each in others):
        raise InputError(f"{key} differs between its agents, which share one network. Train each kind alone.")
    return Dict([(name, kind.read(part, f"{key}.{name}").made(name)) for name, part in first.items()])


class Reply:
    """A message with a value for each agent in each field."""

    def __init__(self, message: Message, agents: int) -> None:
        self._message, self._agents = message, agents
        self.infos: list[dict[str, Any]] = self._objects("info") if "info" in message else [{}] * agents

    def numbers(self, key: str) -> Array:
        return self._checked(self._list(key), Box(-np.inf, np.inf, (), np.float64), f"{key}[{{}}]".format)

    def observations(self, space: Dict) -> dict[str, Array]:
        return self.batch(self._objects("obs"), space, "obs[{}]".format)

    def batch(self, given: list[Any], space: Dict, place: Callable[[int], str]) -> dict[str, Array]:
        def part(name: str) -> Array:
            values = [each.get(name) if isinstance(each, dict) else None for each in given]
            return self._checked(values, space[name], lambda row: f"{place(row)}.{name}")

        return {name: part(name) for name in space}

    def fault(self, place: str, complaint: str) -> GameFailed:
        return GameFailed(f"In the game's '{self._message['type']}' message, {place} {complaint}.")

    def _list(self, key: str) -> list[Any]:
        if not (isinstance(given := self._message.get(key), list) and len(given) == self._agents):
            found = (
                "missing"
                if given is None
                else f"a list of {len(given)}"
                if isinstance(given, list)
                else "no list"
            )
            raise self.fault(key, f"is {found}, but should have an entry for each of {self._agents} agents")
        return given

    def _objects(self, key: str) -> list[Any]:
        for row, each in enumerate(given := self._list(key)):
            if not isinstance(each, dict):
                raise self.fault(f"{key}[{row}]", f"is {each!r:.60}, but should be an object")
        return given

    def _checked(self, values: list[Any], part: Space[Any], place: Callable[[int], str]) -> Array:
        if (batch := _fitting(values, part)) is not None:
            return batch
        rows = [_fitting([each], part) for each in values]
        for row in (row for row, each in enumerate(rows) if each is None):
            found = "missing" if values[row] is None else f"{values[row]!r:.60}"
            raise self.fault(place(row), f"is {found}, but should be {_in_words(part)}")
        return np.concatenate([each for each in rows if each is not None])


def _fitting(values: list[Any], part: Space[Any]) -> Array | None:
    """Several axes may come as nested lists, or as one list, row by row."""
    shape = part.shape or ()
    with suppress(ValueError, TypeError), np.errstate(over="ignore"):
        is_picture = part.dtype == np.uint8
        given = np.array(
            [np.frombuffer(bytes.fromhex(each), np.uint8) for each in values] if is_picture else values
        )
        if given.dtype.kind not in "biuf" or (given.ndim > 2 and given.shape[1:] != shape):
            return None
        given = given.reshape(len(values), *shape)
        if isinstance(part, Discrete):
            return (
                given.astype(part.dtype)
                if ((given >= 0) & (given < part.n) & (given % 1 == 0)).all()
                else None
            )
        return batch if np.isfinite(batch := given.astype(part.dtype)).all() else None
    return None


def _in_words(part: Space[Any]) -> str:
    if isinstance(part, Discrete):
        return f"a whole number from 0 to {part.n - 1}"
    if not part.shape:
        return "a finite number, true or false"
    kind = "bytes, as one text in hexadecimal" if part.dtype == np.uint8 else "finite numbers"
    return f"{'×'.join(map(str, part.shape))} {kind}"
