"""A data set as a prioritised replay buffer. It is read where it lies, so nothing can overwrite it."""

import numpy as np

from sparring.agents.q_agent import QAgent
from sparring.algorithms.algorithm import Setup
from sparring.algorithms.value.dqn import DQNConfig
from sparring.buffers.replay import Batch, Priorities
from sparring.core import nested
from sparring.core.errors import InputError
from sparring.core.nested import Array
from sparring.core.seeds import derive
from sparring.core.types import State
from sparring.datasets.loader import Loader
from sparring.datasets.subtasks import Subtasks
from sparring.ops.tensors import to_tensors


class Demonstrations(Priorities):
    """With `subtasks`, a step is paid by the one that it serves, which is also its extras."""

    def __init__(self, config: DQNConfig, setup: Setup, agent: QAgent, subtasks: Subtasks | None) -> None:
        assert setup.data
        self.loader = Loader(
            setup.data, setup.spec, gamma=config.horizon(0)[0], held_out=0, augment=0, seed=0
        )
        self._config, self._agent, self._subtasks = config, agent, subtasks
        self._device = setup.compute.device
        self._slots = np.arange(len(self.loader.training))
        super().__init__(len(self._slots), config.priority_alpha, derive(setup.seed, "shown"))
        self._priorities.set(self._slots, 1.0)
        if config.actions:
            played = self.loader.flat.columns["action"][self.loader.training[self._slots]]
            if others := np.setdiff1d(played, config.actions).tolist():
                raise InputError(f"The data has the actions {others}, which algo.actions leaves out.")

    @property
    def largest_reward(self) -> float:
        return float(np.abs(self._rewards(self.loader.training[self._slots])[0]).max())

    def draw(self, count: int) -> Array:
        self.loader.at(slots := self._priorities.draw(count, self._rng))  # which counts them as steps
        return slots

    def gather(self, slots: Array, gamma: float, n_step: int, weight: Array) -> Batch:
        loader, agent, rows = self.loader, self._agent, self.loader.training[slots]
        steps, reward, discount = loader.gather(rows), np.zeros(len(rows)), np.ones(len(rows))
        last, later = loader.last_rows(rows), rows.copy()
        for _ in range(n_step):
            going = np.flatnonzero((later < last) & (discount > 0))
            paid, ends = self._rewards(later[going])
            reward[going] += discount[going] * paid
            discount[going] *= loader.discounts(later[going]) * ~(ends | loader.ends_game(later[going]))
            later[going] += 1
        mask, next_mask = nested.apply(agent.legal, (steps.mask, loader.masks(later)))
        columns = (steps.observation, mask, agent.column_of(steps.action), reward, discount)
        extras = self._subtasks and self._subtasks.served[rows].astype(np.int64)
        following = (loader.observations(later), next_mask)
        return Batch(*to_tensors((*columns, *following, weight, slots, extras), self._device))

    def _rewards(self, rows: Array) -> tuple[Array, Array]:
        """Each step's, and whether its subtask ends there."""
        reward = self._config.shaped_reward(self.loader.flat.columns["reward"][rows], 0)
        if not (subtasks := self._subtasks):
            return reward, np.zeros(len(rows), bool)
        is_for_an_item = subtasks.served[rows] < len(subtasks.items)
        return np.where(is_for_an_item, subtasks.gained[rows], reward), subtasks.ends[rows]

    def state(self) -> State:
        return {"priorities": self._priorities.values, "rng": self._rng.bit_generator.state}

    def restore(self, state: State) -> None:
        self._priorities.set(self._slots, state["priorities"][: len(self._slots)])
        self._rng.bit_generator.state = state["rng"]
