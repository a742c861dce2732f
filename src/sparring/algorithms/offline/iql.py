"""Implicit Q-learning (Kostrikov et al. 2022): it improves on the data, and values no action outside it.

https://arxiv.org/abs/2110.06169
"""

import math
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, ClassVar

import torch
from pydantic import Field

from sparring.agents.clone_agent import CloneAgent
from sparring.algorithms.algorithm import Algorithm, Defaults, Metrics, Setup
from sparring.algorithms.config import LR_RANGE, Weight
from sparring.algorithms.offline.cloning import Cloning, CloningConfig
from sparring.buffers.rollout import Minibatch
from sparring.core import limits
from sparring.core.codec import Codec
from sparring.core.settings import Share
from sparring.core.types import Clock, EnvSpec, Phase
from sparring.networks.building import make_torso
from sparring.networks.critics import ActionCritics
from sparring.networks.targets import TargetNetwork
from sparring.networks.torso import normalise_observations
from sparring.optim.optimiser import Loss

CRITICS, LARGEST_WEIGHT = 2, 100


class IQLConfig(CloningConfig):
    expectile: Annotated[Share, Field(gt=0, lt=1)] = 0.7
    beta: Weight = 1.0  # the inverse temperature of the policy's weights
    tau: Annotated[Share, Field(gt=0)] = 0.1


class IQL(Algorithm):
    """Implicit Q-learning: values of the data's better actions, and a clone that favours those."""

    Config: ClassVar[type[IQLConfig]] = IQLConfig
    ranges = LR_RANGE | {"algo.expectile": [0.6, 0.7, 0.8, 0.9], "algo.beta": [0.5, 1, 2, 4]}
    learns_from_data, plays = True, False
    agent: CloneAgent

    def __init__(self, config: IQLConfig, setup: Setup) -> None:
        self.config, self.cloning = config, Cloning(config, setup, needs_value=True)
        self.agent, self.phases = self.cloning.agent, (Phase("improve", source=self.cloning.loader),)
        space = setup.spec.observation_space
        make = partial(make_torso, space=space, own=setup.torso, normalize=config.normalize)
        self.critics = ActionCritics(setup.network, make, self.agent.codec, CRITICS, atoms=None)
        self.critics.to(setup.compute.device).eval()
        normalise_observations(self.critics, self.cloning.calibration_steps().observation)
        self.target = TargetNetwork(self.critics, setup.compute)
        networks = torch.nn.ModuleList([self.agent.module, self.critics])
        self.learning, self.update = (
            setup.learning(networks),
            setup.update(self.loss, networks.parameters(), config),
        )
        self.checkpointed = {"optimiser": self.update, "critics": self.critics, "target": self.target}

    def behaviour(self, clock: Clock) -> CloneAgent:
        return self.agent

    def learn(self, clock: Clock) -> Metrics:
        self.update(self.sample(), self.config.lr.at(clock.steps))
        self.target.polyak_update(self.config.tau)
        return self.update.metrics()

    def sample(self) -> Minibatch:
        loader, size = self.cloning.loader, self.config.batch_size
        steps = loader.gather(loader.draw(size), loader.symmetries(size))
        following = loader.observations(steps.rows + 1, steps.symmetry)
        columns = {"reward": steps.reward, "discount": steps.discount, "next_observation": following}
        return Minibatch(**self.agent.tensors(self.cloning.columns(steps) | columns))

    def loss(self, batch: Minibatch) -> Loss:
        """V's expectile loss, Q's TD loss, and cloning weighted by exp(β·A). Values are standardised."""
        config, agent, critic = self.config, self.agent, self.agent.critic
        assert critic
        with torch.no_grad(), self.cloning.precision():
            next_value = agent.state_value(agent.actor.torso(batch.next_observation))
        with self.learning():
            features, q = self.cloning.features(batch), self.critics(batch.observation, batch.draw)
        advantage = self.target(batch.observation, batch.draw).amin(0) - critic.of_features(features)
        side = torch.where(advantage > 0, config.expectile, 1 - config.expectile)
        value_loss = (side * advantage.square()).mean()
        q_loss = (q - critic.standardised(batch.reward + batch.discount * next_value)).square().mean()
        with torch.no_grad():
            scaled = advantage / (advantage.square().mean().sqrt() + 1e-8)  # so that one β suits any rewards
            weight = (config.beta * scaled).clamp(max=math.log(LARGEST_WEIGHT)).exp()
        policy_loss = (weight * self.cloning.policy_losses(features, batch)).mean() / weight.mean()
        measures = {"policy_loss": policy_loss, "value_loss": value_loss, "q_loss": q_loss}
        return policy_loss + config.value_weight * value_loss + q_loss, measures

    def assess(self) -> Metrics:
        """Without the value's error against the data's returns, which it does not estimate."""
        return {name: value for name, value in self.cloning.assess().items() if name != "held_out_value_loss"}

    @classmethod
    def unmet_need(cls, spec: EnvSpec, settings: Mapping[str, Any]) -> str | None:
        is_countable = math.prod(Codec(spec.action_space).sizes.tolist()) <= limits.CHOICES
        return None if is_countable else f"at most {limits.CHOICES:,} joint discrete actions"

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        return CloningConfig.defaults(spec, steps, lr=2e-3)
