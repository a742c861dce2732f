"""The replay buffer of the off-policy methods, and the schedule by which they sample from it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from sparring.buffers.frames import Frames, frame_bytes
from sparring.buffers.sum_tree import SumTree
from sparring.core import nested, spaces
from sparring.core.codec import Codec
from sparring.core.jit import compiled
from sparring.core.nested import Array, Nested
from sparring.core.types import EnvSpec, Experience, State
from sparring.ops.tensors import to_arrays, to_tensors

NONE = -1
Sampled = TypeVar("Sampled")
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Batch:
    """Transitions of up to n steps. A row's target is reward + discount × its next observation's value."""

    observation: Nested
    mask: Tensor | None
    action: Nested
    reward: Tensor
    discount: Tensor  # γⁿ, or 0 if the game ended
    next_observation: Nested
    next_mask: Tensor | None
    weight: Tensor  # of importance sampling, which undoes the bias of priorities; the largest is 1
    slot: Tensor | None = None  # where each row lies in the buffer
    extras: Nested = None  # what the policy noted at the first step
    hidden: Nested = None  # of sequences: what a recurrent network takes with `observation`
    next_hidden: Nested = None  # and with `next_observation`


class Priorities:
    """Prioritised replay (Schaul et al. 2016): a slot is drawn in proportion to its error to the power α."""

    def __init__(self, capacity: int, alpha: float, seed: int) -> None:
        self._priorities, self._alpha, self._top_priority = SumTree(capacity), alpha, 1.0
        self._rng = np.random.default_rng(seed)

    @property
    def total_priority(self) -> float:
        return self._priorities.total

    def weights(self, slots: Array, beta: float) -> Array:
        """Of importance sampling."""
        priorities = self._priorities.values[slots]
        return np.asarray((priorities.min() / priorities) ** beta)

    def prioritise(self, slots: Any, errors: Array) -> None:
        """`slots` are a batch's. `errors` must be above 0, or their steps are never drawn again."""
        priorities = errors.astype(float) ** self._alpha
        self._top_priority = max(self._top_priority, float(priorities.max()))
        self._priorities.set(to_arrays(slots) if isinstance(slots, Tensor) else slots, priorities)


class ReplayBuffer(Priorities):
    """It stores single steps with any extras, and each frame once. γ and n are given when it is sampled.

    Every frame gets a number and a row, and an observation goes by the number of its newest frame. The row
    lists the frames of that observation and, once its stream has acted there, the step that followed.
    With `alpha` above 0 it is prioritised.
    """

    def __init__(
        self, spec: EnvSpec, capacity: int, *, alpha: float = 0.0, seed: int = 0, device: torch.device = CPU
    ) -> None:
        super().__init__(capacity, alpha, seed)  # 0 where a row has no step yet
        self.capacity, self._stack, self._device = capacity, spec.frame_stack, device
        self.frames, self.largest_reward = Frames(_blank_frame(spec), capacity, device), 0.0
        self._rows: dict[str, Nested] = {}  # made like the first step
        self._latest = np.full(spec.streams, NONE)  # each stream's last observation

    @staticmethod
    def bytes_per_step(spec: EnvSpec) -> int:
        """About so many, without extras."""
        codec = Codec(spec.action_space)
        numbers = max(spec.frame_stack, 1) + len(codec.is_continuous) + 6
        return frame_bytes(_blank_frame(spec)) + 8 * numbers + spec.masked * codec.mask_width

    @staticmethod
    def least_capacity(spec: EnvSpec) -> int:
        """With less, the oldest frames of a step would be gone before it was complete."""
        return spec.streams * (1 + max(spec.frame_stack, 1))

    def add(self, experience: Experience) -> Array:
        """Gives the numbers of its observations."""
        step = {name: getattr(experience, name) for name in ("mask", "action", "extras", "terminated")}
        step |= {
            "reward": experience.reward.astype(np.float32),
            "duration": experience.duration.astype(np.int32),
        }
        if not self._rows:
            numbers = {
                "frames": np.zeros((1, self._stack or 1), np.int64),
                **dict.fromkeys(("next", "first"), np.zeros(1, np.int64)),
            }
            self._rows = nested.zeros(self.capacity, step | numbers)
        streams = experience.stream
        # A stream that has waited so long that this very call could overwrite its last row starts anew.
        oldest = max(0, self.frames.count + len(streams) * (self._stack or 1) - self.capacity)
        if (starting := experience.first | (self._latest[streams] < oldest)).any():
            self._latest[streams[starting]] = self._store_whole(nested.take(experience.observation, starting))
            self._rows["first"][self._latest[streams[starting]] % self.capacity] = self._latest[
                streams[starting]
            ]
        here = self._latest[streams]
        slots = here % self.capacity
        nested.put({name: self._rows[name] for name in step}, slots, step)
        self._priorities.set(slots, self._top_priority)
        self._rows["next"][slots] = there = np.arange(len(slots)) + self.frames.count
        self._latest[streams] = there
        self._store_next(experience, slots)
        self._rows["first"][there % self.capacity] = self._rows["first"][slots]
        self.largest_reward = float(np.abs(experience.reward).max(initial=self.largest_reward))
        return here

    def sample(
        self, size: int, gamma: float, n_step: int = 1, *, beta: float = 0.0, length: int = 1
    ) -> Batch | None:
        """So many transitions, or None while it is empty. `beta` is the exponent of their weights.

        With a `length`, the rows are sequences of as many successive steps, time first. One that reaches the
        end of its episode goes on with the start of another, as `Batch.hidden` tells a recurrent network.
        Few would hold an episode's first steps otherwise, and those are often the ones to remember.
        """
        if (slots := self.draw(max(1, size // length) * length)) is None:
            return None
        if length == 1:
            return self.gather(slots, gamma, n_step, self.weights(slots, beta) if self._alpha else None)
        slots = slots.reshape(length, -1)
        openings = self._openings(slots)
        drawn, starts = _chain(slots, openings, self._rows["next"])
        return self.gather(slots.ravel(), gamma, n_step, self.weights(drawn.ravel(), beta), starts)

    peek = sample  # for statistics, not for learning: only a buffer that is elsewhere has to tell them apart

    def draw(self, count: int) -> Array | None:
        """The slots of so many steps, in proportion to their priority."""
        while self._priorities.total:
            slots = self._priorities.draw(count, self._rng)
            # The ring may have overwritten the older frames of a stack.
            if not (broken := self._rows["frames"][slots, 0] < self.frames.oldest).any():
                return slots
            self._priorities.set(slots[broken], 0)
        return None

    def gather(
        self,
        slots: Array,
        gamma: float,
        n_step: int = 1,
        weight: Array | None = None,
        starts: Array | None = None,
    ) -> Batch:
        """The transitions that begin at those slots. `starts` is [time, batch], if they are sequences."""
        rows, (reward, discount, last) = self._rows, self._n_steps(slots, gamma, n_step)
        following = rows["next"][last] % self.capacity
        columns = {name: nested.take(rows[name], slots) for name in ("mask", "action", "extras")}
        columns |= {"reward": reward, "discount": discount, "next_mask": nested.take(rows["mask"], following)}
        columns |= {"slot": slots, "weight": np.ones_like(reward) if weight is None else weight}
        if isinstance(extras := rows["extras"], dict) and extras.get("hidden") is not None:
            starts = np.ones((1, len(slots)), bool) if starts is None else starts
            next_starts = (last != np.roll(following, starts.shape[1])).reshape(starts.shape)
            columns["hidden"] = (columns["extras"]["hidden"], starts)
            columns["next_hidden"] = (extras["next_hidden"][last], next_starts)
        seen = {"observation": self._observations(slots), "next_observation": self._observations(following)}
        return Batch(**seen, **to_tensors(columns, self._device))

    def lambda_returns(self, slots: Array, gamma: float, trace: float, value: str) -> Array:
        """Of those steps, by the values that play has noted under that key of their extras.

        Where its stream has gone no further yet, a step has its own value.
        """
        values, rewards, ends = self._rows["extras"][value], self._rows["reward"], self._rows["terminated"]
        return _lambda_returns(slots, values, rewards, ends, self._rows["next"], float(gamma), float(trace))

    def state(self) -> State:
        filled = slice(self.frames.count)
        return {
            "frames": self.frames.journal(),
            "rows": nested.take(self._rows, filled),
            "priorities": self._priorities.values[filled],
            "top_priority": self._top_priority,
            "largest_reward": self.largest_reward,
            "latest": self._latest,
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        self.frames.restore(state["frames"])
        self._rows = nested.zeros(self.capacity, state["rows"])
        nested.put(self._rows, slice(self.frames.count), state["rows"])
        self._priorities.set(np.arange(len(state["priorities"])), state["priorities"])
        self._top_priority, self.largest_reward = state["top_priority"], state["largest_reward"]
        self._latest, self._rng.bit_generator.state = state["latest"], state["rng"]

    def _openings(self, slots: Array) -> Array:
        """For each slot, that of its episode's first step if that is still there, or else itself."""
        first = self._rows["first"][slots]
        is_kept = (first >= self.frames.oldest) & (
            self._rows["frames"][first % self.capacity, 0] >= self.frames.oldest
        )
        return np.where(is_kept, first % self.capacity, slots)

    def _n_steps(self, slots: Array, gamma: float, n_step: int) -> tuple[Array, Array, Array]:
        columns = (self._rows[name] for name in ("reward", "duration", "terminated", "next"))
        return _n_step_sums(slots, *columns, float(gamma), n_step)  # type: ignore[call-arg]

    def _append(self, frames: Nested) -> Array:
        numbers = self.frames.append(frames)
        self._priorities.set(numbers % self.capacity, 0)
        self._rows["next"][numbers % self.capacity] = NONE
        return numbers

    def _store_whole(self, observations: Nested) -> Array:
        frames = [self._frame(observations, place) for place in range(self._stack or 1)]
        numbers = np.column_stack([self._append(frame) for frame in frames])
        self._rows["frames"][numbers[:, -1] % self.capacity] = numbers
        return numbers[:, -1]

    def _store_next(self, experience: Experience, previous: Array) -> None:
        """Only the newest frame is new; the others are those of the `previous` slots."""
        older = self._rows["frames"][previous, 1:]
        numbers = self._append(self._frame(experience.next_observation, -1))
        self._rows["frames"][numbers % self.capacity] = np.column_stack([older, numbers])
        nested.put(self._rows["mask"], numbers % self.capacity, experience.next_mask)

    def _frame(self, observations: Nested, place: int) -> Nested:
        return nested.take(observations, np.s_[:, place]) if self._stack else observations

    def _observations(self, slots: Array) -> Nested:
        numbers = self._rows["frames"][slots]
        return self.frames.gather(numbers if self._stack else numbers[:, 0])


@compiled
def _n_step_sums(
    slots: Array, rewards: Array, durations: Array, terminated: Array, following: Array, gamma: float, n: int
) -> tuple[Array, Array, Array]:
    """Σ γⁱ·rᵢ, the discount of what comes after, and the slot of the last step that is summed.

    A sum stops early at its episode's end, and at the newest step of its stream.
    """
    reward, discount, last = np.zeros(len(slots), np.float32), np.ones(len(slots), np.float32), slots.copy()
    for row, slot in enumerate(slots):
        steps = 0
        while steps < n and discount[row] > 0 and following[slot] != NONE:
            reward[row] += discount[row] * rewards[slot]
            discount[row] *= 0 if terminated[slot] else gamma ** durations[slot]
            steps, last[row] = steps + durations[slot], slot
            slot = following[slot] % len(following)
    return reward, discount, last


@compiled
def _lambda_returns(
    slots: Array,
    values: Array,
    rewards: Array,
    terminated: Array,
    following: Array,
    gamma: float,
    trace: float,
) -> Array:
    """G = (1 − λ)·v + λ·(r + γ·G′), as a sum of the TD errors to come."""
    returns = values[slots]
    for row in range(len(slots)):
        weight, slot = trace, slots[row]
        while not terminated[slot]:
            later = following[slot] % len(following)
            if following[later] == NONE:
                break
            returns[row] += weight * (rewards[slot] + gamma * values[later] - values[slot])
            weight, slot = weight * gamma * trace, later
        if terminated[slot]:
            returns[row] += weight * (rewards[slot] - values[slot])
    return returns


@compiled
def _chain(slots: Array, openings: Array, following: Array) -> tuple[Array, Array]:
    """Make `slots`, [time, batch], into sequences. Gives the slot whose draw led to each, and the starts."""
    drawn, starts = slots.copy(), np.ones(slots.shape, np.bool_)
    for time in range(1, len(slots)):
        for row in range(slots.shape[1]):
            slot = following[slots[time - 1, row]] % len(following)
            if following[slot] == NONE:
                slots[time, row] = openings[time, row]
            else:
                slots[time, row], drawn[time, row], starts[time, row] = slot, drawn[time - 1, row], False
    return drawn, starts


def _blank_frame(spec: EnvSpec) -> Nested:
    observation = spaces.blank(spec.observation_space, 1)
    return nested.take(observation, np.s_[:, 0]) if spec.frame_stack else observation


class UpdateSchedule:
    """One update for every `train_every` steps after `learning_starts`. Below 1, that is several a step."""

    def __init__(self, learning_starts: int, train_every: float) -> None:
        self._learning_starts, self._train_every, self.updates = learning_starts, train_every, 0

    def due(self, steps: int, sample: Callable[[], Sampled | None]) -> Iterator[Sampled]:
        """A batch for each update that is owed after so many steps, while there are any."""
        while self._learning_starts + self.updates * self._train_every <= steps:
            if (batch := sample()) is None:
                return
            yield batch
            self.updates += 1

    def once_in(self, period: float) -> bool:
        """Whether the update that is due is the first in a period of so many steps."""
        return self.updates * self._train_every % period < self._train_every

    def state(self) -> State:
        return {"updates": self.updates}

    def restore(self, state: State) -> None:
        self.updates = state["updates"]
