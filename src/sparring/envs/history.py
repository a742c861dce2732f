"""Most games cannot be saved, but they can be played again: from a seed, with the same actions."""

import logging
from zlib import crc32

import numpy as np

from sparring.core import nested
from sparring.core.nested import Array
from sparring.core.seeds import derive
from sparring.core.types import State, Turn

log = logging.getLogger(__name__)


class History:
    """For each copy of a game: its last seed, and the actions since, as numbers. All copies act at once."""

    def __init__(self, seed: int, copies: int, first_copy: int = 0) -> None:
        self.base_seed, self._first_copy = seed, first_copy
        self.reseeds, self.lengths = [0] * copies, np.zeros(copies, int)
        self.steps: list[Array] = []  # the actions of every copy, of which its last `lengths` count

    def seed(self, copy: int) -> int:
        return derive(self.base_seed, self._first_copy + copy, self.reseeds[copy])

    def reseed(self, copy: int) -> int:
        self.reseeds[copy] += 1
        self.lengths[copy] = 0
        del self.steps[: len(self.steps) - self.lengths.max()]
        return self.seed(copy)

    def record(self, actions: Array) -> None:
        self.steps.append(actions.copy())
        self.lengths += 1

    def state(self) -> State:
        table = np.array(self.steps or np.zeros((0, len(self.lengths))))
        actions = [table[len(table) - length :, copy] for copy, length in enumerate(self.lengths)]
        return {"seed": self.base_seed, "reseeds": self.reseeds, "actions": actions}

    @classmethod
    def from_state(cls, state: State, first_copy: int = 0) -> "History":
        history, actions = cls(state["seed"], len(state["reseeds"]), first_copy), state["actions"]
        history.reseeds, history.lengths = list(state["reseeds"]), np.array([*map(len, actions)])
        table = np.stack([np.zeros_like(max(actions, key=len))] * len(actions), 1)
        for copy in np.flatnonzero(history.lengths):
            table[-len(actions[copy]) :, copy] = actions[copy]
        history.steps = [*table]
        return history


def fingerprints(turn: Turn) -> list[int]:
    """A checksum of each row, for telling whether a replayed game arrived where the first one did."""
    seen = nested.leaves((turn.observation, turn.mask))
    return [crc32(b"".join(leaf[row].tobytes() for leaf in seen)) for row in range(len(turn))]


def report_restarts(restarted: int, copies: int) -> None:
    if restarted:
        log.warning(
            f"The game did not repeat from its seed and actions, so {restarted} of {copies} episodes "
            "in flight restart. Nothing else is lost."
        )
