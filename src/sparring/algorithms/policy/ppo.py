"""Proximal policy optimisation with the clipped objective (Schulman et al. 2017).

https://arxiv.org/abs/1707.06347
"""

import copy
import logging
from dataclasses import replace
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from sparring.agents.policy_agent import PolicyAgent, Sampler
from sparring.algorithms.algorithm import Algorithm, Defaults, Metrics, Setup, Task, Traits
from sparring.algorithms.config import LR_RANGE, RolloutConfig, Weight, linear_decay, novelty_for
from sparring.algorithms.policy import contests
from sparring.algorithms.spaces import board_of, has_large_pictures, is_plain
from sparring.buffers.rollout import Minibatch, replies, returns_of
from sparring.core.errors import InputError
from sparring.core.nested import Array, Nested
from sparring.core.settings import Count, Positive, Share
from sparring.core.types import Clock, EnvSpec, Experience
from sparring.networks.critics import StateCritic
from sparring.networks.spec.description import NamedNetwork
from sparring.networks.spec.wiring import VALUE
from sparring.networks.targets import PolyakAverage
from sparring.networks.torso import normalise_observations
from sparring.ops.losses import approximate_kl, clipped_surrogate, kl_penalty, standardised
from sparring.ops.schedules import Schedule
from sparring.optim.optimiser import Loss

log = logging.getLogger(__name__)

# In multiply-adds of a forward pass: mlp on 16 numbers, what else a step costs, and six minutes of a core.
SMALL_NETWORK, OVERHEAD, WORK = 18_500, 100_000, 800_000_000_000
LEAST_TICKS = 8  # of each copy in a rollout
ASTRAY = 5  # standard deviations of the returns, by which an inherited critic's values may miss their mean


class PPOConfig(RolloutConfig):
    trace_decay: Share = 0.95  # λ of GAE
    clip: Positive = 0.2
    negamax_share: Share = 0.0  # of a return, that comes from the opponent's value of the next position
    entropy_weight: Schedule = Field(default=0.01)  # type: ignore[assignment]
    magnet_weight: Weight = 0.0  # of the KL from a moving average of the actor
    magnet_steps: Count = 50_000  # that this average lags by
    value_weight: Weight = 0.5
    max_grad_norm: Positive | None = 1.0
    shared_torso: bool = False
    board_heads: bool = False  # for a network that ends in planes of the board
    critic_network: NamedNetwork | None = None
    sequence_length: Count = 16  # the steps that a gradient flows back through a recurrent network
    eval_temperature: Weight = 0.0


class PPO(Algorithm):
    """On-policy gradients, in steps that stay near the policy that played."""

    Config: ClassVar[type[PPOConfig]] = PPOConfig
    ranges = LR_RANGE | {
        "algo.trace_decay": [0.8, 0.9, 0.95, 0.98],
        "algo.entropy_weight": {"low": 1e-4, "high": 0.05, "log": True},
    }
    trains_memory = True
    agent: PolicyAgent

    def __init__(self, config: PPOConfig, setup: Setup, agent: PolicyAgent | None = None) -> None:
        if config.negamax_share and not (setup.spec.zero_sum and setup.spec.has_positions):
            raise InputError("algo.negamax_share is for a zero-sum game in which two players take turns.")
        board = board_of(setup.spec) if config.board_heads else None
        board = setup.inherited.get("board") if setup.inherited else board
        self.config, self.agent = config, agent or setup.policy_agent(config, critic="state", board=board)
        self.agent.options = self.agent.Options(temperature=config.eval_temperature)
        assert isinstance(self.agent.critic, StateCritic)
        self.actor, self.critic, self.buffer = self.agent.actor, self.agent.critic, config.new_buffer(setup)
        self.learning, self.precision = setup.learning(self.agent.module), setup.compute.learning_precision
        self.update = setup.update(self.loss, self.agent.module.parameters(), config)
        # A tensor, since a graph would freeze a number.
        self.entropy_weight = torch.tensor(config.entropy_weight.start, device=self.actor.torso.device)
        self.magnet = PolyakAverage(copy.deepcopy(self.actor), self.actor) if config.magnet_weight else None
        self.checkpointed = {"optimiser": self.update, "rollout": self.buffer, "magnet": self.magnet}
        if config.critic_network and config.critic_network.optimizer:
            log.warning(
                "In ppo the actor's optimiser trains the critic too, so the critic network's is unused."
            )

    def behaviour(self, clock: Clock) -> Sampler:
        return Sampler(self.agent)

    def observe(self, experience: Experience, clock: Clock) -> None:
        self.buffer.add(experience)

    def steps_to_gather(self) -> int:
        """A subclass expects to see each tick."""
        return self.config.rollout - self.buffer.size if type(self) is PPO else 0

    def learn(self, clock: Clock) -> Metrics:
        config = self.config
        if self.buffer.size >= config.rollout:
            rollout = self.take_rollout(clock)
            normalise_observations(self.agent.module, rollout.observation)
            columns, lr = self.columns(rollout, clock), config.lr.at(clock.steps)
            for batch in self.buffer.minibatches(rollout, columns, config.epochs, config.sequence_length):
                self.update(batch, lr)
        return self.update.metrics()

    def take_rollout(self, clock: Clock) -> Experience:
        """A critic that has run away, as a clone's can on truncated episodes, first starts again from 0.

        Its values would widen the statistics that scale them, and so grow without end.
        """
        rollout, is_first = self.buffer.take(), clock.steps < 2 * self.config.rollout
        values = rollout.extras["value"] if is_first else None
        if values is not None and self.critic.standardised(self.agent.tensors(values)).abs().mean() > ASTRAY:
            self.critic.forget()
            return replace(rollout, extras=rollout.extras | {"value": np.zeros_like(values)})
        return rollout

    def columns(self, rollout: Experience, clock: Clock) -> dict[str, Nested]:
        """All that the loss reads, for every row. The advantage is GAE's: the λ-return less the value."""
        values, returns = self.returns(rollout, clock, self.config.trace_decay)
        if share := self.config.negamax_share:
            # The opponent's advantage is 0 on average, and is what its choice of an answer cost this seat.
            returns = returns + share * np.append(returns - values, 0)[replies(rollout)]
        self.entropy_weight.fill_(self.config.entropy_weight.at(clock.steps))
        if self.magnet:
            self.magnet.polyak_update(
                min(1, len(rollout) / min(self.config.magnet_steps, max(clock.steps, 1)))
            )
        self.critic.returns.update(self.agent.tensors(returns))
        return {
            "observation": self.agent.observations_in(rollout),
            "mask": rollout.mask,
            "draw": rollout.extras["draw"],  # the action, before any clipping to its bounds
            "log_prob": rollout.extras["log_prob"],  # under the policy that played
            "returns": returns,
            "advantage": standardised(returns - values),
        }

    def returns(self, rollout: Experience, clock: Clock, trace: float | Array) -> tuple[Array, Array]:
        """Each row's value and its λ-return. Another critic may have noted the values already."""
        values, next_values = rollout.extras["value"], rollout.extras.get("next_value")
        if next_values is None:
            with self.precision():
                values, next_values = self.buffer.values(
                    rollout,
                    lambda observation, _, hidden: self.agent.state_values(observation, hidden),
                    values,
                )
        return values, returns_of(rollout, next_values, self.config.gamma.at(clock.steps), trace)

    def surrogate(self, log_ratio: Tensor, advantage: Tensor) -> Tensor:
        """What the policy maximises, for each row. The ratio is π(a | s) now over that in play."""
        return clipped_surrogate(log_ratio, advantage, self.config.clip)

    def loss(self, batch: Minibatch) -> Loss:
        """The critic's squared error, less the surrogate and an entropy bonus."""
        with self.learning():
            features = self.actor.torso(batch.observation, hidden=batch.hidden)
            value = self.critic(batch.observation, lambda: features, batch.hidden)
        log_prob, entropies = self.agent.likelihood(features, batch.mask, batch.draw)
        log_ratio, entropy = log_prob - batch.log_prob, entropies.mean()
        objective = self.surrogate(log_ratio, batch.advantage).mean() + self.entropy_weight * entropy
        if self.magnet:
            with torch.no_grad(), self.precision():
                drawn_to = self.magnet.module(batch.observation, batch.mask, batch.hidden).log_prob(
                    batch.draw
                )
            objective = objective - self.config.magnet_weight * kl_penalty(drawn_to - log_prob)
        value_loss = (value - self.critic.standardised(batch.returns)).square().mean()
        with torch.no_grad():
            measures = {"value_loss": value_loss, "entropy": entropy, "kl": approximate_kl(log_ratio).mean()}
        return self.config.value_weight * value_loss - objective, measures | {"log_prob": log_prob}

    @classmethod
    def traits(cls, config: PPOConfig) -> Traits:
        traits = super().traits(config)  # on a board, the batches that it acts on pay for threads too
        return traits._replace(batch_size=traits.batch_size * (1 + config.board_heads))

    @classmethod
    def budget(cls, task: Task) -> int:
        if contests.is_contest(task):
            return contests.budget(task)
        if not _is_demanding(task):
            return 400_000
        most = 2_000_000 if task.is_sparse or task.network.is_recurrent else 4_000_000
        return min(most, round(WORK // (OVERHEAD + task.multiply_adds), -5) or 100_000)

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        if has_large_pictures(spec):
            algo = {"lr": linear_decay(3e-4, steps), "shared_torso": True}
        else:
            algo = {"lr": linear_decay(1e-3, steps, 0.02), "gamma": 0.995}
        if spec.zero_sum:  # or self-play would meet only its own lines of play
            algo["entropy_weight"] = 0.6
        sizes = RolloutConfig.sizes(steps, rollout=1024, batch_size=256)
        network = (
            {"network": "lines"} if spec.zero_sum and not spec.hidden_information and board_of(spec) else {}
        )
        return {"env": {"copies": min(16, sizes["rollout"] // 16)}, "algo": algo | sizes, **network}

    @classmethod
    def defaults_for(cls, task: Task, steps: int) -> Defaults:
        network, algo, env = task.network, novelty_for(task, steps), {}
        if contests.is_contest(task):
            suited = contests.defaults(task, steps)
            algo, env = algo | suited["algo"], suited["env"]
        elif _is_demanding(task):
            algo |= RolloutConfig.sizes(steps, rollout=2048, batch_size=256)
            algo |= {
                "shared_torso": network.role == "torso" and not network.outputs,
                "epochs": 3,
                "gamma": 0.99,
            }
            if network.is_recurrent and not (network.optimizer or task.settings.get("optimizer")):
                algo |= {"optimizer": "muon", "lr": linear_decay(3e-3, steps, 0.02)}
            env["copies"] = algo["rollout"] // 32
            if network.is_recurrent:
                algo |= {"sequence_length": algo["batch_size"], "trace_decay": 0.9}
                env["copies"] = max(4, algo["rollout"] // 256)
        elif network.is_recurrent:
            algo["sequence_length"] = 64
        if task.spec.copies * LEAST_TICKS > algo.get("rollout", 1024):
            algo |= {"rollout": task.spec.copies * LEAST_TICKS, "batch_size": max(256, task.spec.copies // 2)}
        if task.settings.get("critic_network") or VALUE in (network.outputs or ()):
            algo["shared_torso"] = not task.settings.get("critic_network")
        return {"algo": algo, "env": env}


def _is_demanding(task: Task) -> bool:
    """All but a few numbers with frequent rewards, which take seconds. Large pictures have their own."""
    is_more = task.is_sparse or task.network.is_recurrent or task.multiply_adds > SMALL_NETWORK
    return is_more and is_plain(task.spec) and task.spec.seats == 1 and not task.has_data
