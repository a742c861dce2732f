"""The parallelised Q-network (Gallici et al. 2025): layer norm in place of replay and a target network.

https://arxiv.org/abs/2407.04811
"""

import torch
from torch import Tensor

from sparring.agents.agent import PlayOptions
from sparring.agents.q_agent import Explorer, QAgent
from sparring.algorithms.algorithm import Algorithm, Defaults, Metrics, Setup, Task
from sparring.algorithms.config import (
    LR_RANGE,
    SELF_PLAY_EPSILON,
    ExplorationConfig,
    RolloutConfig,
    linear_decay,
    uncountable_actions,
)
from sparring.algorithms.spaces import has_large_pictures
from sparring.buffers.rollout import Minibatch, returns_of
from sparring.core.nested import Nested
from sparring.core.settings import Count, Share
from sparring.core.types import Clock, EnvSpec, Experience
from sparring.networks.q_networks import QNetwork
from sparring.networks.torso import normalise_observations
from sparring.ops.losses import of_action, q_measures, td_loss
from sparring.ops.tensors import to_tensors
from sparring.optim.optimiser import Loss


class PQNConfig(ExplorationConfig, RolloutConfig):
    trace_decay: Share = 0.65
    scale_rewards: bool = True
    sequence_length: Count = 16  # the steps that a gradient flows back through a recurrent network


class PQN(Algorithm):
    """Q(λ) on the newest play of many games, with no replay buffer and no target network."""

    Config = PQNConfig
    ranges = LR_RANGE | {"algo.trace_decay": {"low": 0.3, "high": 0.95}, "algo.epochs": [2, 4, 8]}
    unmet_need = staticmethod(uncountable_actions)
    agent: QAgent

    @classmethod
    def budget(cls, task: Task) -> int:
        return 300_000

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        algo = {
            **ExplorationConfig.schedules(steps // 4, last_epsilon=0.05),
            "lr": linear_decay(5e-4, steps, 0.02),
        }
        if has_large_pictures(spec):
            algo |= {"lr": linear_decay(2.5e-4, steps), "epochs": 2}
        if spec.zero_sum:
            algo |= {**ExplorationConfig.schedules(steps // 4, SELF_PLAY_EPSILON), "trace_decay": 0}
        sizes = RolloutConfig.sizes(steps, rollout=1024, batch_size=128)
        return {"env": {"copies": min(32, sizes["rollout"] // 16)}, "algo": algo | sizes}

    def __init__(self, config: PQNConfig, setup: Setup) -> None:
        self.config, self.agent = config, setup.q_agent(config, network=setup.network.with_layer_norms())
        self.agent.options = PlayOptions(epsilon=config.eval_epsilon)
        assert isinstance(self.agent.module, QNetwork)
        self.network, self.buffer = self.agent.module, config.new_buffer(setup)
        self.learning, self.precision = setup.learning(self.network), setup.compute.learning_precision
        self.update = setup.update(self.loss, self.network.parameters(), config)
        self.checkpointed = {"optimiser": self.update, "rollout": self.buffer}

    def behaviour(self, clock: Clock) -> Explorer:
        return Explorer(self.agent, **self.config.exploration_at(clock.steps))

    def observe(self, experience: Experience, clock: Clock) -> None:
        self.buffer.add(self.agent.in_columns(experience))

    def learn(self, clock: Clock) -> Metrics:
        config, network = self.config, self.network
        if self.buffer.size >= config.rollout:
            rollout, gamma = self.buffer.take(), config.gamma.at(clock.steps)
            normalise_observations(network, rollout.observation)
            if config.scale_rewards:
                reward, discount = to_tensors((rollout.reward, rollout.discount(gamma)), network.torso.device)
                network.value_scale.fit(reward, discount)
            _, next_values = self.buffer.values(rollout, self._best_value)
            returns = returns_of(rollout, next_values, gamma, config.trace_decay)
            columns = {"observation": rollout.observation, "action": rollout.action, "returns": returns}
            for batch in self.buffer.minibatches(rollout, columns, config.epochs, config.sequence_length):
                self.update(batch, config.lr.at(clock.steps))
        return self.update.metrics() | config.exploration_at(clock.steps)

    def loss(self, batch: Minibatch) -> Loss:
        """Half the squared error between Q(s, a) and the λ-return, which bootstraps from max Q."""
        with self.learning():
            output = self.network(batch.observation, batch.hidden)
        errors = td_loss(of_action(output, batch.action), batch.returns / self.network.value_scale.unit)
        return errors.mean() / 2, q_measures(self.network.values(output.detach()))

    def _best_value(self, observation: Nested, legal: Tensor | None, hidden: Nested) -> Tensor:
        with self.precision():
            q = self.network.values(self.network(observation, hidden))[0]
        return (q if legal is None else q.masked_fill(~legal, -torch.inf)).amax(1)
