"""GAIL (Ho and Ermon 2016) and AIRL (Fu et al. 2018): a discriminator's reward in place of the game's.

https://arxiv.org/abs/1606.03476 and https://arxiv.org/abs/1710.11248
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import torch

from sparring.algorithms.algorithm import Defaults, Metrics, Setup, Task, Wrapper
from sparring.algorithms.config import NORMALISING_ROWS, Weight
from sparring.algorithms.imitation.bc_ppo import BCPPO, BCPPOConfig
from sparring.algorithms.imitation.discriminator import Discriminator, DiscriminatorConfig, Steps
from sparring.algorithms.offline.cloning import (
    cloning_phases,
    cloning_rate,
    continuous_actions,
    unless_illegal,
)
from sparring.algorithms.policy.ppo import PPO
from sparring.algorithms.policy.sac import SAC, SACConfig
from sparring.buffers.replay import Batch
from sparring.core import nested
from sparring.core.nested import Array
from sparring.core.settings import Count, Positive, Whole
from sparring.core.types import Clock, EnvSpec, Experience
from sparring.networks.torso import normalise_observations
from sparring.ops.tensors import to_arrays
from sparring.optim.optimiser import Loss, Update


class GAILConfig(BCPPOConfig, DiscriminatorConfig):
    clone_steps: Whole = 0


class SoftAIRLConfig(SACConfig, DiscriminatorConfig):
    n_step: Literal[1] = 1  # each reward is worked out anew when it is sampled
    scale_rewards: Literal[False] = False
    discriminator_every: Count = 4  # updates of the critics
    clone_steps: Whole = 0  # without --init
    clone_lr: Positive = 3e-3
    clone_weight: Weight = 0.0  # of the cloning loss, in the actor's


class Adversarial(Wrapper):
    """Its inner algorithm never sees the game's rewards."""

    Inner: ClassVar[Any] = BCPPO
    learns_from_data = True
    Discriminator: ClassVar[type[Discriminator]] = Discriminator
    shaped: ClassVar[bool]  # the discriminator is AIRL's

    def __init__(self, inner: Any, setup: Setup, gamma: float) -> None:
        super().__init__(inner)
        self.discriminator = self.Discriminator(inner.config, setup, inner.agent, gamma, self.shaped)
        self.checkpointed = {"discriminator": self.discriminator}

    def observe(self, experience: Experience, clock: Clock) -> None:
        self.discriminator.count(experience.terminated)
        super().observe(replace(experience, reward=np.zeros(len(experience))), clock)

    def learn(self, clock: Clock) -> Metrics:
        return super().learn(clock) | self.discriminator.update.metrics()


class AdversarialPPO(Adversarial):
    Config = GAILConfig

    def __init__(self, config: GAILConfig, setup: Setup) -> None:
        inner = self.Inner(config, setup, rewards=self._rewards)
        super().__init__(inner, setup, config.gamma.at(0))

    def _rewards(self, ppo: PPO, rollout: Experience) -> Array:
        """The discriminator learns from the rollout once, and then pays for it."""
        discriminator, size = self.discriminator, ppo.config.batch_size
        steps = {
            "observation": rollout.observation,
            "mask": rollout.mask,
            "action": ppo.agent.draw_of(rollout.action),
            "next_observation": rollout.next_observation if self.shaped else None,
            "discount": rollout.discount(ppo.config.gamma.at(0)),
        }
        for batch in ppo.buffer.minibatches(rollout, steps, epochs=1):
            discriminator.learn(vars(batch))
        pieces = (nested.take(steps, slice(start, start + size)) for start in range(0, len(rollout), size))
        return to_arrays(torch.cat([discriminator.reward(ppo.agent.tensors(piece)) for piece in pieces]))

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        defaults = PPO.defaults(spec, steps)
        defaults["algo"] |= {"warm_up": steps // 10, "gamma": 0.99}
        return defaults

    @classmethod
    def budget(cls, task: Task) -> int:
        return PPO.budget(task)

    @classmethod
    def defaults_for(cls, task: Task, steps: int) -> Defaults:
        return PPO.defaults_for(task, steps)


class GAIL(AdversarialPPO):
    """PPO that is paid for moves which a discriminator takes for the demonstrations'."""

    shaped = False


class AIRL(AdversarialPPO):
    """As GAIL, with a discriminator that knows the policy, and keeps a reward apart from its shaping."""

    shaped = True


class SoftAIRL(Adversarial):
    """AIRL's discriminator as the reward of discrete SAC."""

    Config, Inner, shaped, ranges = SoftAIRLConfig, SAC, True, SAC.ranges

    def __init__(self, config: SoftAIRLConfig, setup: Setup) -> None:
        sac = self.Inner(config, setup, relabel=self._relabel, is_cloned=config.clone_steps > 0)
        super().__init__(sac, setup, config.gamma)
        self.config = config
        self._cloning = Update(
            partial(self.cloning_loss, setup.learning(sac.actor)), sac.update_actor.optimiser, prefix="clone_"
        )
        self._cloning_rate = cloning_rate(config.clone_lr, config.clone_steps)
        if config.clone_weight:
            sac.update_actor = Update(self.actor_loss, sac.update_actor.optimiser, prefix="actor_")
        self.phases = cloning_phases(config.clone_steps, setup, self.discriminator.loader) + self.phases

    def learn(self, clock: Clock) -> Metrics:
        if clock.phase == len(self.phases) - 1:
            return super().learn(clock)
        shown = self.discriminator.shown
        if not clock.total:
            normalise_observations(self.agent.module, shown(NORMALISING_ROWS)["observation"])
        self._cloning(shown(self.config.batch_size), self._cloning_rate.at(clock.steps))
        return self._cloning.metrics()

    def cloning_loss(self, learning: Callable[[], Any], shown: Steps) -> Loss:
        """−ln π(a | s) of the demonstrated actions."""
        with learning():
            policy = self.inner.actor(shown["observation"], shown["mask"])
        return -unless_illegal(policy.log_prob(shown["action"])).mean(), {}

    def actor_loss(self, batch: Batch) -> Loss:
        """SAC's, plus `clone_weight` × the cloning loss on as many demonstrated steps."""
        loss, measures = self.inner.actor_loss(batch)
        cloning, _ = self.cloning_loss(self.inner.actor_learning, self.discriminator.shown(len(batch.reward)))
        return loss + self.config.clone_weight * cloning, measures | {"clone_loss": cloning}

    def _relabel(self, batch: Batch) -> Batch:
        if (self.inner.schedule.updates + 1) % self.inner.config.discriminator_every == 0:
            self.discriminator.learn(vars(batch))
        return replace(batch, reward=self.discriminator.reward(vars(batch)))

    @classmethod
    def unmet_need(cls, spec: EnvSpec, settings: Mapping[str, Any]) -> str | None:
        return continuous_actions(spec, settings) or super().unmet_need(spec, settings)
