"""Deep Q-learning from demonstrations (Hester et al. 2018).

https://arxiv.org/abs/1704.03732
"""

from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from sparring.agents.agent import PlayOptions
from sparring.agents.q_agent import Explorer, QAgent
from sparring.algorithms.algorithm import Algorithm, Defaults, Metrics, Setup
from sparring.algorithms.config import NORMALISING_ROWS, Weight, linear_decay, uncountable_actions
from sparring.algorithms.imitation.demonstrations import Demonstrations
from sparring.algorithms.offline.bc import LEARNING_RATE
from sparring.algorithms.offline.cloning import cloning_phases, cloning_rate
from sparring.algorithms.value.dqn import DQN, DQNConfig, QLearner, dqn_target
from sparring.buffers.replay import Batch, UpdateSchedule
from sparring.buffers.rollout import Minibatch
from sparring.core import nested
from sparring.core.errors import InputError
from sparring.core.nested import Array
from sparring.core.settings import Count, Positive, Whole
from sparring.core.types import Clock, EnvSpec, Experience
from sparring.datasets.subtasks import Subtasks
from sparring.networks.recurrent import refuse_recurrent
from sparring.networks.torso import normalise
from sparring.ops.losses import margin_loss, of_action, q_measures, td_loss
from sparring.ops.schedules import ShareSchedule
from sparring.ops.tensors import to_arrays
from sparring.optim.optimiser import Loss

EXPERT_FLOOR, OWN_FLOOR = 1.0, 0.001  # added to an error to make its priority


class DQfDConfig(DQNConfig):
    atoms: None = None
    priority: Literal["error"] = "error"
    squash_rewards: bool = True
    clone_steps: Whole = 100_000  # without --init
    clone_lr: Positive = 1e-3
    clone_target_period: Count = 6400
    margin: Weight = 0.8
    margin_softness: Weight = 0.0
    margin_weight: Weight = 1.0
    n_step_weight: Weight = 1.0
    l2_weight: Weight = 1e-5
    shown_share: ShareSchedule | None = None  # of a batch; by default, as the priorities say
    eval_temperature: Weight = 0.0


def dqfd_loss(learner: QLearner, batch: Minibatch, shares: tuple[Tensor, Tensor] | None = None) -> Loss:
    """The one-step and n-step TD losses, the margin loss on the rows that are the expert's, and an L2 cost.

    `batch` has the same rows as `one_step` and as `n_step`. `shares` says how far each counts for each head,
    [heads, batch], in the TD losses and in the margin loss. By default the heads share every row evenly.
    """
    config: Any = learner.config
    online, (one_step, n_step) = learner.online, (Batch(**batch.one_step), Batch(**batch.n_step))
    td_share, margin_share = shares or (1 / config.heads, 1 / config.heads)
    with online.with_noise():
        targets = [dqn_target(learner, each) for each in (one_step, n_step)]
        with learner.learning():
            output = online(one_step.observation)
    q = of_action(output, one_step.action)
    near, far = (td_loss(q, target, huber=config.loss == "huber") for target in targets)
    margins = margin_loss(output, one_step.action, one_step.mask, config.margin, config.margin_softness)
    margins = margins * margin_share * batch.is_expert
    losses = (near + config.n_step_weight * far) * td_share + config.margin_weight * margins
    l2 = sum(weights.square().sum() for weights in online.parameters())
    measures = {
        "margin_loss": margins.sum(0).mean(),
        "priority": ((q - targets[0]).detach().abs() * td_share).sum(0),
    }
    loss = (losses * one_step.weight).sum(0).mean() + config.l2_weight * l2
    return loss, measures | q_measures(online.values(output.detach()))


class DQfD(Algorithm):
    """Q-learning that first imitates demonstrations, and keeps replaying them while it plays."""

    Config: ClassVar[type[DQfDConfig]] = DQfDConfig
    ranges, learns_from_data, defaults_for = DQN.ranges, True, DQN.defaults_for
    unmet_need, loss = staticmethod(uncountable_actions), staticmethod(dqfd_loss)
    defining_settings = ("atoms",)
    agent: QAgent

    def __init__(
        self,
        config: DQfDConfig,
        setup: Setup,
        *,
        learner: QLearner | None = None,
        subtasks: Subtasks | None = None,
    ) -> None:
        if not setup.make_vector_env:
            raise InputError("Only a game can score action values. Name one, with --env.")
        self.config, self.learner = config, learner or QLearner(config, setup, self.loss)
        self.agent, self._pretrained = self.learner.agent, setup.pretrained
        refuse_recurrent(self.agent.module)
        self.demonstrations = Demonstrations(config, setup, self.agent, subtasks)
        self.buffer = config.new_buffer(setup, self.agent, config.priority_alpha)
        self.schedule = UpdateSchedule(config.learning_starts, config.train_every)
        self._shifts = self.learner.random_shifts(config.random_shift, config.batch_size)
        self._cloning_rate = cloning_rate(config.clone_lr, config.clone_steps)
        self.agent.options = PlayOptions(epsilon=config.eval_epsilon, temperature=config.eval_temperature)
        self.phases = cloning_phases(config.clone_steps, setup, self.demonstrations.loader) + self.phases
        self.checkpointed = {"learner": self.learner, "buffer": self.buffer, "schedule": self.schedule}
        self.checkpointed |= {"demonstrations": self.demonstrations}

    def behaviour(self, clock: Clock) -> Explorer:
        agent = self.learner.online_agent if clock.total else self.agent
        return Explorer(agent, **self.config.exploration_at(clock.steps))

    def observe(self, experience: Experience, clock: Clock) -> None:
        self.buffer.add(self.agent.in_columns(experience))

    def learn(self, clock: Clock) -> Metrics:
        config, learner, schedule = self.config, self.learner, self.schedule
        if not clock.total:
            self._begin()
        if clock.phase < len(self.phases) - 1:
            self._update(np.zeros(0, int), 0, self._cloning_rate.at(clock.steps), is_pretraining=True)
            if clock.steps % config.clone_target_period < config.batch_size:
                learner.target.polyak_update()
            return learner.update.metrics()
        for slots in schedule.due(clock.steps, partial(self.buffer.draw, config.batch_size)):
            if share := config.target_share(schedule):
                learner.target.polyak_update(share)
            own = slots[: round(len(slots) * (1 - self._expert_share(clock.steps)))]
            self._update(own, clock.steps, config.lr.at(clock.steps), is_pretraining=False)
        return learner.update.metrics() | {"shown_share": self._expert_share(clock.steps)}

    def _begin(self) -> None:
        """The demonstrations alone settle the sizes of observations and rewards."""
        config, online, demonstrations = self.config, self.learner.online, self.demonstrations
        self.learner.start_from_agent()
        if not self._pretrained:
            slots = demonstrations.draw(NORMALISING_ROWS)
            rows = demonstrations.gather(slots, *config.horizon(0), np.ones(len(slots)))
            normalise(online, rows, demonstrations.largest_reward, config.scales_values)
            demonstrations.loader.recv()  # these rows are not steps of training
        self.learner.target.polyak_update()

    def _expert_share(self, steps: int) -> float:
        """Of a batch: `shown_share`, or else what one replay buffer that held both kinds would give."""
        if self.config.shown_share:
            return self.config.shown_share.at(steps)
        expert = self.demonstrations.total_priority
        return expert / (expert + self.buffer.total_priority)

    def _update(self, own: Array, steps: int, lr: float, is_pretraining: bool) -> None:
        """On the agent's `own` steps, after as many of the expert's as fill the batch."""
        config, beta = self.config, self.config.priority_beta.at(steps)
        gamma, most_steps = config.horizon(steps)
        expert = self.demonstrations.draw(config.batch_size - len(own))
        sources: Any = [each for each in ((self.demonstrations, expert), (self.buffer, own)) if len(each[1])]

        def gathered(n_step: int) -> Any:
            parts = (of.gather(slots, gamma, n_step, of.weights(slots, beta)) for of, slots in sources)
            return nested.apply(lambda *leaves: torch.cat(leaves), *map(vars, parts))

        batch = Minibatch(one_step=gathered(1), n_step=gathered(most_steps))
        batch.is_expert = torch.arange(config.batch_size).to(batch.one_step["slot"]) < len(expert)
        batch.is_pretraining = batch.is_expert & is_pretraining
        with self._shifts():
            errors = to_arrays(self.learner.update(batch, lr)["priority"])
        if len(expert):
            self.demonstrations.prioritise(expert, errors[: len(expert)] + EXPERT_FLOOR)
        if len(own):
            self.buffer.prioritise(own, errors[len(expert) :] + OWN_FLOOR)
        self.learner.update_ema(config.train_every)

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        defaults = DQN.defaults(spec, steps)
        defaults["algo"] |= {
            "epsilon": 0.02,
            "n_step": 10,
            "lr": linear_decay(3e-4, steps),
            "learning_starts": 0,
            "clone_lr": LEARNING_RATE,
            "shown_share": 0.5,
        }
        defaults["algo"] |= {"margin": 0.2, "margin_softness": 0.2, "margin_weight": 5}
        defaults["algo"] |= {"priority_alpha": 0.4, "priority_beta": {"start": 0.6, "end": 1, "steps": steps}}
        return defaults
