"""PPO's self-play circles round an equilibrium, and the average of its policies is much nearer to it.

A second network learns that average, as in NFSP (Heinrich and Silver 2016): https://arxiv.org/abs/1603.01121
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import torch

from sparring.agents.policy_agent import PolicyAgent
from sparring.algorithms.algorithm import Defaults, Metrics, Setup, Task, Wrapper
from sparring.algorithms.config import RolloutConfig, Weight, linear_decay
from sparring.algorithms.policy import contests
from sparring.algorithms.policy.ppo import PPO, PPOConfig
from sparring.buffers.rollout import Minibatch
from sparring.core.types import Clock, EnvSpec, Experience, Policy
from sparring.networks.recurrent import refuse_recurrent
from sparring.networks.torso import normalise_observations
from sparring.ops.distributions import Categorical
from sparring.ops.schedules import Schedule
from sparring.optim.config import OptimiserConfig
from sparring.optim.optimiser import Loss

UPDATES, LEAST_BATCH, LARGEST_BATCH = 2000, 512, 8192
MOST_ENTROPY = 0.06
AVERAGING = OptimiserConfig(type="muon", momentum=0.99)  # the momentum spans a whole circle


class AveragePPOConfig(PPOConfig):
    average_lr: Schedule
    shared_torso: Literal[False] = False
    eval_temperature: Weight = 1.0


class AveragePPO(Wrapper):
    """PPO whose saved agent is the average of the policies that played. For games with hidden information."""

    Config: ClassVar[type[AveragePPOConfig]] = AveragePPOConfig
    Inner = PPO
    agent: PolicyAgent

    def __init__(self, config: AveragePPOConfig, setup: Setup) -> None:
        super().__init__(player := self.Inner(config, setup))
        refuse_recurrent(player.agent.module)
        self.config, self.buffer = config, config.new_buffer(setup)
        self.agent = setup.policy_agent(player.agent.config)
        self.agent.options = player.agent.options
        self.agent.critic = self.agent.module["critic"] = player.critic
        self.learning, self.precision = setup.learning(self.agent.actor), setup.compute.learning_precision
        averaging = config.model_copy(update={"optimizer": AVERAGING})
        self.update = setup.update(self.loss, self.agent.actor.parameters(), averaging, prefix="average_")
        self.checkpointed = {"player": player.actor, "average": self.update, "played": self.buffer}

    def behaviour(self, clock: Clock) -> Policy:
        if not clock.steps:  # the agent has the weights of any --init
            self.inner.actor.load_state_dict(self.agent.actor.state_dict())
        return super().behaviour(clock)

    def observe(self, experience: Experience, clock: Clock) -> None:
        self.buffer.add(experience)
        super().observe(experience, clock)

    def learn(self, clock: Clock) -> Metrics:
        if self.buffer.size >= self.config.rollout:
            rollout = self.buffer.take()
            normalise_observations(self.agent.actor, rollout.observation)
            columns = {"observation": rollout.observation, "mask": rollout.mask}
            for batch in self.buffer.minibatches(rollout, columns, epochs=1):
                self.update(batch, self.config.average_lr.at(clock.steps))
        return super().learn(clock) | self.update.metrics()

    def loss(self, batch: Minibatch) -> Loss:
        """KL(player ‖ agent). Over the states that many players reached, its minimum is their average."""
        with torch.no_grad(), self.precision():
            (player,) = self.inner.actor(batch.observation, batch.mask).parts.values()
        with self.learning():
            (average,) = self.agent.actor(batch.observation, batch.mask).parts.values()
        assert isinstance(player, Categorical) and isinstance(average, Categorical)
        return (player.log_probs.exp() * (player.log_probs - average.log_probs)).sum((1, 2)).mean(), {}

    @classmethod
    def unmet_need(cls, spec: EnvSpec, settings: Mapping[str, Any]) -> str | None:
        if spec.information_space is None or spec.frame_space is not None:
            return "a game for two that gives information states, as OpenSpiel's card games do"
        return None

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        """One large batch a rollout, and no momentum: small, quick circles leave the least in the average."""
        size = min(max(2 ** (steps // UPDATES).bit_length() // 2, LEAST_BATCH), LARGEST_BATCH)
        size = RolloutConfig.sizes(steps, size, size)["rollout"]
        rate = 1e-2 * (size / LARGEST_BATCH) ** 0.5
        algo: dict[str, Any] = {"rollout": size, "batch_size": size, "epochs": 1, "value_weight": 1}
        algo |= {"lr": linear_decay(rate, steps, 0.2), "average_lr": linear_decay(rate, steps, 0.002)}
        algo |= {"optimizer": {"type": "muon", "momentum": 0}, "gamma": 1, "trace_decay": 0.9}
        # A small game can be played more exactly, with less entropy. A magnet then damps the circles.
        entropy = min(0.002 * contests.recalled_numbers(spec), MOST_ENTROPY)
        algo |= {"entropy_weight": entropy, "magnet_weight": round(12 * (MOST_ENTROPY - entropy), 3)}
        algo["magnet_steps"] = max(steps // 100, 1)
        return {"algo": algo, "env": {"copies": min(size // 8, 256)}}

    @classmethod
    def defaults_for(cls, task: Task, steps: int) -> Defaults:
        return {}
