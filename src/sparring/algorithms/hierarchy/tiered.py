"""What options and MLSH share: cloning a master and its options, and then refining both by PPO."""

from typing import Any, ClassVar

import numpy as np

from sparring.agents.tiered_agent import TieredAgent
from sparring.algorithms.algorithm import Defaults, Setup, Task, Wrapper
from sparring.algorithms.imitation.bc_ppo import BCPPO, BCPPOConfig
from sparring.algorithms.offline.cloning import Cloning
from sparring.algorithms.policy.ppo import PPO
from sparring.buffers.rollout import successors
from sparring.core.nested import Nested
from sparring.core.types import Clock, Experience
from sparring.ops.losses import standardised


class TieredCloning(Cloning):
    Agent = TieredAgent
    agent: TieredAgent


class Tiered(Wrapper):
    Inner, learns_from_data = BCPPO, True
    Cloning: ClassVar[Any]  # its first phase

    def __init__(self, config: BCPPOConfig, setup: Setup) -> None:
        cloning = self.Cloning(config, setup)
        master = cloning.agent.master
        super().__init__(self.Inner(config, setup, cloning, columns=both_advantages, also_warmed=[master]))
        self.baseline = self.inner.baseline

    @classmethod
    def budget(cls, task: Task) -> int:
        return super().budget(task._replace(has_milestones=False))

    @classmethod
    def defaults_for(cls, task: Task, steps: int) -> Defaults:
        """The master learns by the agent's own critic."""
        return super().defaults_for(task._replace(has_milestones=False), steps)


def both_advantages(ppo: PPO, rollout: Experience, clock: Clock) -> dict[str, Nested]:
    """An option learns from its own steps, and the master from all that was paid while its choice lasted."""
    columns, chooses = ppo.columns(rollout, clock), rollout.extras["draw"]["chooses"]
    # Within an option the trace does not decay, so a return is Σ γⁱ·rᵢ + γᵏ·(what follows the option).
    trace = np.where(chooses[successors(rollout)], ppo.config.trace_decay, 1)
    values, returns = ppo.returns(rollout, clock, trace)
    of_master = np.zeros(len(rollout))
    if chooses.any():
        of_master[chooses] = standardised((returns - values)[chooses])
    return columns | {"advantage": np.column_stack([columns["advantage"], of_master])}
