"""A policy at the table: its memory for each stream, and its dice."""

import numpy as np

from sparring.core import nested
from sparring.core.nested import Nested
from sparring.core.protocols import Policy
from sparring.core.records import Turn
from sparring.core.state import State


class Player:
    def __init__(self, streams: int, seed: int | None) -> None:
        self._streams = streams
        self._memory: Nested = None
        self._rng = np.random.default_rng(seed)

    def act(self, policy: Policy, turn: Turn) -> tuple[Nested, Nested]:
        """The action and extras for each row."""
        action, extras, memory = policy.choose(turn, self.recall(policy, turn), self._rng)
        if memory is not None:
            nested.put(self._memory, turn.stream, memory)
        return action, extras

    def recall(self, policy: Policy, turn: Turn) -> Nested:
        """A copy of each row's memory, which is blank on a stream's first turn."""
        if (blank := policy.blank_memory()) is None:
            return None
        if self._memory is None:
            self._memory = nested.take(blank, np.zeros(self._streams, int))
        memory = nested.take(self._memory, turn.stream)
        nested.put(memory, turn.first, blank)
        return memory

    def state(self) -> State:
        return {"memory": self._memory, "rng": self._rng.bit_generator.state}

    def restore(self, state: State) -> None:
        self._memory = state["memory"]
        self._rng.bit_generator.state = state["rng"]
