"""DAgger (Ross et al. 2011): the learner plays, and a teacher says what it should have done.

https://arxiv.org/abs/1011.0686
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from sparring.agents.agent import Agent
from sparring.agents.clone_agent import CloneAgent, CloneOptions
from sparring.agents.policy_agent import Sampler
from sparring.algorithms.algorithm import Algorithm, Defaults, Metrics, Setup
from sparring.algorithms.config import (
    LR_RANGE,
    NORMALISING_PERIOD,
    NORMALISING_ROWS,
    GradientConfig,
    Period,
    ReplayConfig,
    Weight,
    linear_decay,
    new_replay_buffer,
)
from sparring.algorithms.offline.bc import LEARNING_RATE
from sparring.algorithms.offline.cloning import clone_settings, network_for, unless_illegal
from sparring.buffers.replay import Batch, UpdateSchedule
from sparring.core import nested
from sparring.core.nested import Nested
from sparring.core.settings import Count, Whole
from sparring.core.translation import from_origins
from sparring.core.types import Clock, EnvSpec, Experience, Policy, Turn
from sparring.networks.recurrent import refuse_recurrent
from sparring.networks.torso import normalise_observations
from sparring.ops.schedules import ShareSchedule
from sparring.optim.optimiser import Loss


class DAggerConfig(GradientConfig):
    teacher_share: ShareSchedule  # β: of the steps, in which the teacher's action is played
    replay_size: Count
    learning_starts: Whole
    train_every: Period = 8
    eval_temperature: Weight = 0.0


@dataclass(frozen=True)
class Mixture(Policy):
    """The teacher is asked at every step, so that one with memory keeps up. Its answers are the extras."""

    learner: CloneAgent
    teacher: Agent
    teacher_share: float

    def initial_hidden(self) -> Nested:
        return self.teacher.initial_hidden()

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        # The teacher knows nothing of the origins that the learner counts from.
        origins = {path: -origin for path, origin in self.learner.spec.origins.items()}
        asked = replace(turn, observation=from_origins(turn.observation, origins))
        label, _, hidden = self.teacher.choose(asked, hidden, rng)
        action = Sampler(self.learner, on_policy=False).choose(turn, None, rng)[0]
        rows = np.flatnonzero(rng.random(len(turn)) < self.teacher_share)
        nested.put(action, rows, nested.take(label, rows))
        return action, self.learner.draw_of(label), hidden


class DAgger(Algorithm):
    """Cloning of a teacher that can be asked, in the states that the learner's own play leads to."""

    Config: ClassVar[type[DAggerConfig]] = DAggerConfig
    ranges = {"algo.lr": LR_RANGE["algo.lr"]}  # noqa: RUF012
    has_teacher = needs_own_actions = True
    agent: CloneAgent

    def __init__(self, config: DAggerConfig, setup: Setup) -> None:
        assert setup.teacher
        self.config, self.teacher = config, setup.teacher
        self.agent = setup.agent(CloneAgent, config, **clone_settings(setup.spec))
        refuse_recurrent(self.agent.module)
        self.agent.options = CloneOptions(temperature=config.eval_temperature)
        self.buffer = new_replay_buffer(config.replay_size, setup, self.agent)
        self.schedule = UpdateSchedule(config.learning_starts, config.train_every)
        self.learning = setup.learning(self.agent.module)
        self.update = setup.update(self.loss, self.agent.module.parameters(), config)
        self.checkpointed = {"optimiser": self.update, "buffer": self.buffer, "schedule": self.schedule}

    def behaviour(self, clock: Clock) -> Mixture:
        return Mixture(self.agent, self.teacher, self.config.teacher_share.at(clock.steps))

    def observe(self, experience: Experience, clock: Clock) -> None:
        self.buffer.add(experience)

    def learn(self, clock: Clock) -> Metrics:
        config, sample = self.config, partial(self.buffer.sample, gamma=1)
        for batch in self.schedule.due(clock.steps, partial(sample, config.batch_size)):
            if self.schedule.once_in(NORMALISING_PERIOD):
                normalise_observations(self.agent.module, (sample(NORMALISING_ROWS) or batch).observation)
            self.update(batch, config.lr.at(clock.steps))
        return self.update.metrics() | {"teacher_share": config.teacher_share.at(clock.steps)}

    def loss(self, batch: Batch) -> Loss:
        """−ln π(a | s) of the teacher's action."""
        with self.learning():
            features = self.agent.actor.torso(batch.observation)
        loss = -unless_illegal(self.agent.policy(features, batch.mask).log_prob(batch.extras)).mean()
        return loss, {"policy_loss": loss}

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        algo = {
            **ReplayConfig.sizes(spec, steps),
            "lr": linear_decay(LEARNING_RATE, steps, 0.02),
            "batch_size": 128,
            "teacher_share": linear_decay(1, max(1, steps // 10), 0),
        }
        return {"env": {"copies": 16}, "algo": algo, **network_for(spec)}
