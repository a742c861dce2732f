"""The rollout buffer of the on-policy methods: the newest experience, until there is enough to learn from."""

from collections.abc import Callable, Iterator
from types import SimpleNamespace

import numpy as np
import torch

from sparring.core import nested
from sparring.core.nested import Array, Nested
from sparring.core.types import Experience, State
from sparring.ops.losses import lambda_returns
from sparring.ops.tensors import to_arrays, to_tensors

ValueFunction = Callable[[Nested, torch.Tensor | None, Nested], torch.Tensor]  # of observation, mask, hidden


class Minibatch(SimpleNamespace):
    """Some rows of each column, as tensors. `hidden` is what a recurrent network takes, or else None."""


class RolloutBuffer:
    def __init__(self, batch_size: int, seed: int = 0, device: torch.device | str = "cpu") -> None:
        self._batch_size, self._device = batch_size, torch.device(device)
        self._ticks: list[dict[str, Nested]] = []
        self._rng = np.random.default_rng(seed)
        self.size = 0

    def add(self, experience: Experience) -> None:
        self._ticks.append(vars(experience))
        self.size += len(experience)

    def take(self) -> Experience:
        """All of it, oldest first, leaving none."""
        rollout, self._ticks, self.size = nested.concatenate(self._ticks), [], 0
        return Experience(**rollout)

    def values(
        self, rollout: Experience, value: ValueFunction, values: Array | None = None
    ) -> tuple[Array, Array]:
        """Of each row, unless play has noted those `values` already, and of its next observation."""
        hidden, next_hidden = (_noted(rollout, name) for name in ("hidden", "next_hidden"))
        if values is None:
            values = self._values(value, (rollout.observation, rollout.mask, hidden))
        later = successors(rollout)
        next_values = values[later]
        # Any other next observation is a row of its own, or the end of the game.
        if (unseen := (later < 0) & ~rollout.terminated).any():
            following = (rollout.next_observation, rollout.next_mask, next_hidden)
            next_values[unseen] = self._values(value, nested.take(following, unseen))
        return values, next_values

    def minibatches(
        self, rollout: Experience, columns: dict[str, Nested], epochs: int, length: int = 16
    ) -> Iterator[Minibatch]:
        """Shuffled, and all of one size: an epoch's last is filled up from its first.

        If play noted a hidden state, the rows are sequences of that `length`, time first. All the streams
        are then laid end to end and cut, at other places in each epoch.
        """
        hidden, size = _noted(rollout, "hidden"), self._batch_size
        columns = to_tensors(columns | {"hidden": hidden}, self._device)
        columns = to_arrays(columns) if self._device.type == "cpu" else columns
        for _ in range(epochs):
            if hidden is None:
                order = np.resize(self._rng.permutation(len(rollout)), -(-len(rollout) // size) * size)
                # Made together, since an update between them would evict Python from the cache.
                yield from [Minibatch(**self._rows(columns, rows)) for rows in order.reshape(-1, size)]
                continue
            for rows, starts in self._sequences(rollout, min(length, size)):
                batch = self._rows(columns, rows)
                yield Minibatch(**batch | {"hidden": (batch["hidden"], to_tensors(starts, self._device))})

    def _sequences(self, rollout: Experience, length: int) -> Iterator[tuple[Array, Array]]:
        count, later = self._batch_size // length, successors(rollout)
        in_order = np.roll(np.argsort(rollout.stream, kind="stable"), self._rng.integers(length))
        pieces = np.resize(in_order, (-(-len(rollout) // (count * length)) * count, length))
        for rows in self._rng.permutation(pieces).reshape(-1, count, length).swapaxes(1, 2):
            yield rows.ravel(), np.vstack([np.ones(count, bool), later[rows[:-1]] != rows[1:]])

    def _rows(self, columns: dict[str, Nested], rows: Array) -> dict[str, Nested]:
        if self._device.type == "cpu":  # NumPy is several times as quick with short rows
            return nested.apply(lambda column: torch.from_numpy(column.take(rows, 0)), columns)
        return nested.take(columns, to_tensors(rows, self._device))

    def state(self) -> State:
        ticks = [nested.concatenate(self._ticks)] if self._ticks else []
        return {"ticks": ticks, "size": self.size, "rng": self._rng.bit_generator.state}

    def restore(self, state: State) -> None:
        self._ticks, self.size, self._rng.bit_generator.state = state["ticks"], state["size"], state["rng"]

    @torch.no_grad()
    def _values(self, value: ValueFunction, inputs: tuple[Nested, Array | None, Array | None]) -> Array:
        found = []
        for start in range(0, len(nested.leaves(inputs)[0]), self._batch_size):
            piece = nested.take(inputs, slice(start, start + self._batch_size))
            observation, mask, state = to_tensors(piece, self._device)
            found.append(value(observation, mask, None if state is None else (state, None)))
        return to_arrays(torch.cat(found))


def returns_of(rollout: Experience, next_values: Array, gamma: float, trace: float | Array) -> Array:
    """Each row's λ-return."""
    return lambda_returns(rollout.reward, rollout.discount(gamma), next_values, successors(rollout), trace)


def _noted(rollout: Experience, name: str) -> Array | None:
    return rollout.extras.get(name) if isinstance(rollout.extras, dict) else None


def successors(experience: Experience) -> Array:
    """For each row, the next one of its stream and episode, or -1."""
    order = np.argsort(experience.stream, kind="stable")
    earlier, later = order[:-1], order[1:]
    carries_on = (experience.stream[earlier] == experience.stream[later]) & ~experience.first[later]
    found = np.full(len(order), -1)
    found[earlier] = np.where(carries_on & ~experience.ended[earlier], later, -1)
    return found


def replies(experience: Experience) -> Array:
    """In a game of two seats that take turns: for each row, the other seat's answer to its action, or -1.

    Rows come in the order in which they close. Where a seat moves twice, that is not the order of the moves.
    """
    order = np.argsort(experience.stream // 2, kind="stable")
    stream, ended = experience.stream[order], experience.ended[order]
    is_answered = (stream[:-1] ^ 1 == stream[1:]) & ~ended[:-1]
    is_answered[1:] &= (stream[:-2] != stream[1:-1]) | ended[:-2]
    found = np.full(len(order), -1)
    found[order[:-1][is_answered]] = order[1:][is_answered]
    return found
