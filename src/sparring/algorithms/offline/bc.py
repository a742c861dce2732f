"""Behaviour cloning, with the behaviour value function (Mathieu et al. 2023).

https://arxiv.org/abs/2308.03526
"""

from typing import Annotated, ClassVar

from pydantic import Field

from sparring.agents.clone_agent import CloneAgent
from sparring.algorithms.algorithm import Algorithm, Defaults, Metrics, Setup, Task
from sparring.algorithms.config import LR_RANGE
from sparring.algorithms.offline.cloning import (
    Cloning,
    CloningConfig,
    cloning_defaults_for,
    cloning_phases,
    cloning_rate,
)
from sparring.algorithms.offline.recurrent import RecurrentCloning
from sparring.buffers.rollout import Minibatch
from sparring.core import limits
from sparring.core.settings import Count, Whole
from sparring.core.types import Clock, EnvSpec, Phase
from sparring.datasets.loader import Loader
from sparring.optim.optimiser import Loss, Update

LEARNING_RATE, RECURRENT_LENGTH = 3e-3, 16


class BCConfig(CloningConfig):
    rollout: Annotated[Count, Field(le=limits.N_STEP)] | None = None  # the length of a sequence


class AfterBCConfig(CloningConfig):
    """Of a method that improves on a clone: its run's own, or one that --init gives."""

    clone_steps: Whole  # without --init

    def for_cloning(self) -> BCConfig:
        shared = {key: value for key, value in self if key in CloningConfig.model_fields}
        return BCConfig.read(shared | {"lr": cloning_rate(LEARNING_RATE, self.clone_steps)})

    def phases(self, setup: Setup, loader: Loader) -> tuple[Phase, ...]:
        return (*cloning_phases(self.clone_steps, setup, loader), Phase("improve", source=loader))


class BC(Algorithm):
    """Behaviour cloning: predict the recorded actions, and the returns that they led to."""

    Config: ClassVar[type[BCConfig]] = BCConfig
    ranges = {"algo.lr": LR_RANGE["algo.lr"]}  # noqa: RUF012
    learns_from_data, plays = True, False
    agent: CloneAgent

    def __init__(self, config: BCConfig, setup: Setup, cloning: Cloning | None = None) -> None:
        if cloning is None and setup.network.is_recurrent:
            cloning = RecurrentCloning(config, setup, config.rollout or RECURRENT_LENGTH)
        self.config, self.cloning = config, (cloning := cloning or Cloning(config, setup))
        cloning.sequence_length = config.rollout or cloning.sequence_length
        self.agent, self.phases = cloning.agent, (Phase("clone", source=cloning.loader),)
        self.update = Update(self.loss, cloning.update.optimiser, graph=cloning.update.graph)
        self.checkpointed = cloning.checkpointed

    def behaviour(self, clock: Clock) -> CloneAgent:
        return self.agent

    def learn(self, clock: Clock) -> Metrics:
        self.update(self.cloning.sample(), self.config.lr.at(clock.steps))
        return self.update.metrics()

    def loss(self, batch: Minibatch) -> Loss:
        """−ln π(a | s) of the recorded action, plus the value's squared error: see `Cloning.loss`."""
        return self.cloning.loss(batch)

    def assess(self) -> Metrics:
        return self.cloning.assess()

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        return CloningConfig.defaults(spec, steps, LEARNING_RATE)

    @classmethod
    def defaults_for(cls, task: Task, steps: int) -> Defaults:
        return {"algo": cloning_defaults_for(task)}
