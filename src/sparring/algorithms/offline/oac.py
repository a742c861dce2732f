"""Offline actor-critic, plain and emphatic (Mathieu et al. 2023): one step of policy improvement on a clone.

https://arxiv.org/abs/2308.03526
"""

import copy
from typing import Annotated

import numpy as np
import torch
from pydantic import Field

from sparring.agents.clone_agent import CloneAgent
from sparring.algorithms.algorithm import Defaults, Metrics, Preset, Setup, Wrapper
from sparring.algorithms.offline.bc import BC, AfterBCConfig
from sparring.algorithms.offline.cloning import Cloning, continuous_actions
from sparring.buffers.rollout import Minibatch
from sparring.core import limits, nested
from sparring.core.settings import Count
from sparring.core.types import Clock, EnvSpec
from sparring.datasets import timing
from sparring.ops.distributions import ILLEGAL
from sparring.ops.losses import emphases, vtrace_advantages
from sparring.ops.tensors import to_arrays
from sparring.optim.optimiser import Loss, Update


class OACConfig(AfterBCConfig):
    n_step: Annotated[Count, Field(le=limits.N_STEP)] = 4
    emphatic: bool = False


class OAC(Wrapper):
    """Offline actor-critic: moves the policy towards the recorded actions that did better than expected."""

    Config, Inner, unmet_need = OACConfig, BC, staticmethod(continuous_actions)
    learns_from_data, plays = True, False
    agent: CloneAgent

    def __init__(self, config: OACConfig, setup: Setup) -> None:
        self.config, self.cloning = config, Cloning(config, setup, needs_value=True)
        super().__init__(self.Inner(config.for_cloning(), setup, self.cloning))
        self.phases = config.phases(setup, self.cloning.loader)
        self.frozen = copy.deepcopy(self.agent)  # the behaviour policy μ, and its value V
        self._shape = (max(1, config.batch_size // config.n_step), config.n_step)
        self._traces = torch.zeros(2, *self._shape)  # the last minibatch's emphases F, and its γ·ρ̄
        self.update = Update(self.loss, self.cloning.update.optimiser)
        self.checkpointed = {"frozen": self.frozen.module, "traces": self._traces}

    def learn(self, clock: Clock) -> Metrics:
        if clock.phase < len(self.phases) - 1:
            return self.inner.learn(clock)
        if not clock.steps:
            self.frozen.module.load_state_dict(self.agent.module.state_dict())
        self.update(self.sample(), self.config.lr.at(clock.steps))
        return self.update.metrics()

    @torch.no_grad()
    def sample(self) -> Minibatch:
        """Sequences that go on from the last minibatch's. V-trace's `terms` are arrays, [sequences, n]."""
        loader, frozen, (count, length) = self.cloning.loader, self.frozen, self._shape
        rows, continues = loader.follow(count, length)
        steps = loader.gather(rows.ravel(), loader.symmetries(count, length))
        batch = Minibatch(**frozen.tensors(self.cloning.columns(steps)))
        with self.cloning.precision():
            features = frozen.actor.torso(batch.observation)
        log_mu = frozen.policy(features, batch.mask, batch.rating).log_prob(batch.draw)
        batch.value = frozen.state_value(features)
        value, next_value, log_mu = to_arrays((batch.value, batch.value.roll(-1), log_mu))
        # Any other next observation is the next row's own, or the end of the game.
        if (unseen := (~continues | (np.arange(length) == length - 1)).ravel() & (steps.discount > 0)).any():
            following = loader.observations(steps.rows[unseen] + 1, nested.take(steps.symmetry, unseen))
            next_value[unseen] = frozen.values_of(following)
        terms = (log_mu, steps.reward, steps.discount, continues, value, next_value)
        batch.terms = [each.reshape(self._shape) for each in terms]
        return batch

    def loss(self, batch: Minibatch) -> Loss:
        """−F·A·ln π(a | s), where A is V-trace's advantage with ρ̄ = min(1, π/μ), and F the emphasis or 1."""
        agent, (log_mu, reward, discount, continues, value, next_value) = self.agent, batch.terms
        with self.cloning.precision():  # batch statistics stay the clone's, so that ρ starts at 1
            features = agent.actor.torso(batch.observation)
        policy = agent.policy(features, batch.mask)
        log_pi = policy.log_prob(batch.draw).view(self._shape)
        ratio = np.exp(np.minimum(0, to_arrays(log_pi) - log_mu)) * (log_mu > ILLEGAL / 10)
        weight = vtrace_advantages(ratio, reward, discount, continues, value, next_value)
        if self.config.emphatic:
            traces, decay = self._traces.numpy(), ratio * discount * continues
            traces[:] = emphases(traces[0], traces[1], decay), decay
            weight = weight * traces[0]
        objective = (agent.tensors(weight) * log_pi).mean() / agent.return_std
        # The critic that is saved shares the torso, so it is held to the frozen one's values.
        value_loss = self.cloning.value_losses(features, batch.value).mean()
        measures = {"entropy": policy.entropy().mean(), "ratio": agent.tensors(ratio).mean()}
        return self.config.value_weight * value_loss - objective, measures

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        # On Skirmish, longer sequences did a little better.
        traces = {"n_step": 16} if timing.is_real_time(spec.action_space) else {}
        return cls.Config.defaults(spec, steps, lr=3e-4, clone_steps=steps, **traces)


EMPHATIC_OAC = Preset(
    OAC,
    "Offline actor-critic with emphatic traces, which favour the states that the new policy would visit.",
    lambda steps: {"emphatic": True},
    defining_settings=("emphatic",),
)
