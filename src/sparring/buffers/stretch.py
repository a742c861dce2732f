"""Many ticks of a game for one, made into transitions at once. Tick by tick, that outlasts a small game."""

from typing import Any

import numpy as np

from sparring.core import nested
from sparring.core.nested import Array, Nested
from sparring.core.types import Experience, Outcome, Tick, Turn


class Stretch:
    """It copies what it is given, since a game may write over its arrays."""

    def __init__(self, turn: Turn) -> None:
        self.steps, self._turns, self._scores, self._facts = 0, [_seen(turn)], list[float](), list[Any]()
        self._choices: list[Nested] = []
        self._outcomes: list[Nested] = []
        self._finals: dict[int, Nested] = {}  # by their tick

    def add(self, choice: Nested, outcome: Outcome, turn: Turn, scores: list[float]) -> None:
        """The "action" and "extras" for the last turn, and what came of them."""
        if outcome.final is not None:
            self._finals[len(self._choices)] = _seen(outcome.final)
        self._scores += scores
        self._facts += outcome.facts
        self.steps += len(self._turns[-1][0])
        self._choices.append(choice)
        self._outcomes.append(
            {
                "reward": outcome.reward.astype(float),
                "terminated": outcome.terminated.copy(),
                "truncated": outcome.truncated.copy(),
                "lost_life": nested.copy(outcome.lost_life),
            }
        )
        self._turns.append(_seen(turn))

    def joined(self) -> Tick:
        """The rows are in the order in which single ticks would give them."""
        if not (ticks := len(self._choices)):
            return Tick()
        parts = [*self._turns, *self._finals.values()]
        stream, first, observation, mask = nested.concatenate(parts)
        # The tick that each row answers. The last observations of episodes follow that tick's other rows.
        order = [*range(-2, 2 * ticks, 2), *(2 * tick + 1 for tick in self._finals)]
        tick, is_final = np.divmod(np.repeat(order, [len(part[0]) for part in parts]), 2)
        rows = np.full((ticks + 1, len(self._outcomes[0]["reward"])), -1)  # of each tick's turn, by stream
        rows[tick[: self.steps] + 1, stream[: self.steps]] = np.arange(self.steps)
        closing = np.flatnonzero((rows[tick, stream] >= 0) & ((is_final > 0) | ~first))
        closing = closing[np.argsort((2 * tick + is_final)[closing], kind="stable")]
        places = tick[closing] * rows.shape[1] + stream[closing]
        opened = {"stream": stream, "first": first, "observation": observation, "mask": mask}
        experience = Experience(
            **_rows(opened | nested.concatenate(self._choices), rows.take(places)),
            **_rows({"next_observation": observation, "next_mask": mask}, closing),
            **_rows(nested.concatenate(self._outcomes), places),
            duration=np.ones(len(closing), np.int64),
        )
        return Tick(experience, self.steps, self._scores, facts=tuple(self._facts))


def _seen(turn: Turn) -> Nested:
    return turn.stream.copy(), turn.first.copy(), nested.copy(turn.observation), nested.copy(turn.mask)


def _rows(columns: Nested, rows: Array) -> Nested:
    return nested.apply(lambda column: column.take(rows, 0), columns)
