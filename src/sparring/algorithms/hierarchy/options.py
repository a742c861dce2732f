"""Options (Sutton et al. 1999) that are cut from demonstrations, under a meta-controller.

https://doi.org/10.1016/S0004-3702(99)00052-1
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor

from sparring.algorithms.algorithm import Setup
from sparring.algorithms.hierarchy.tiered import Tiered, TieredCloning
from sparring.algorithms.imitation.bc_ppo import BCPPOConfig
from sparring.algorithms.offline.cloning import unless_illegal
from sparring.buffers.rollout import Minibatch
from sparring.core import inventory
from sparring.core.nested import Nested
from sparring.core.settings import Count
from sparring.core.types import EnvSpec
from sparring.datasets.loader import Steps
from sparring.datasets.subtasks import Subtasks
from sparring.networks.torso import Features


class OptionsConfig(BCPPOConfig):
    period: Count = 32


class OptionCloning(TieredCloning):
    """Each step teaches the option of the subtask that it serves, and teaches the master to choose that."""

    def __init__(self, config: OptionsConfig, setup: Setup) -> None:
        assert setup.data
        self._subtasks = Subtasks(setup.data.flat, inventory.items_of(setup.spec))
        tiers: dict[str, Any] = {"items": self._subtasks.items, "option_count": len(self._subtasks.items) + 1}
        super().__init__(config.for_cloning(), setup, critic="state", period=config.period, **tiers)

    def columns(self, steps: Steps) -> dict[str, Nested]:
        columns, option = super().columns(steps), self._subtasks.served[steps.rows].astype(np.int64)
        # An option's time can run out anywhere, so the master learns to choose at every step.
        columns["draw"] |= {"option": option, "chooses": np.ones(len(option), bool)}
        return columns

    def policy_losses(self, features: Features, batch: Minibatch) -> Tensor:
        return -unless_illegal(self.agent.likelihood(features, batch.mask, batch.draw)[0]).sum(1)


class Options(Tiered):
    """An option for each item that the demonstrations gain, and a meta-controller: cloned, then refined."""

    Config, Cloning = OptionsConfig, OptionCloning

    @classmethod
    def unmet_need(cls, spec: EnvSpec, settings: Mapping[str, Any]) -> str | None:
        return None if inventory.items_of(spec) else inventory.NEED
