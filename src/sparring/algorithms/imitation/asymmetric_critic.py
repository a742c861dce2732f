"""A critic for training only, which sees more than the actor does (Pinto et al. 2018).

https://arxiv.org/abs/1710.06542
"""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sparring.algorithms.algorithm import Checkpointed, Setup
from sparring.buffers.rollout import Minibatch, RolloutBuffer, returns_of
from sparring.core.jit import compiled
from sparring.core.nested import Array, Nested
from sparring.core.types import Clock, Experience
from sparring.networks.heads import in_float32, make_head
from sparring.networks.normalisation import RunningMeanStd
from sparring.networks.spec.wiring import VALUE
from sparring.networks.torso import Torso
from sparring.optim.optimiser import Loss

UNITS = 128
PAID = 2  # numbers that sum up an episode's rewards so far: their count, and the sum of their logarithms


class PaidValue(nn.Module):
    """V(s, rewards so far), standardised. A game that pays for a thing once need not show that it has."""

    def __init__(self, torso: Torso) -> None:
        super().__init__()
        self.torso, self.paid, self.returns = copy.deepcopy(torso), RunningMeanStd(PAID), RunningMeanStd()
        # Cloning keeps only what decides an action, so the head also reads the observation's plain numbers.
        inputs: Any = self.torso.inputs
        self._vectors = [each for each in inputs if len(each.shape) == 1 and each.reading.form == "usual"]
        width = torso.features[VALUE] + PAID + sum(each.shape[0] for each in self._vectors)
        self.head = nn.Sequential(nn.Linear(width, UNITS), nn.ReLU(), make_head(UNITS, 1, 0.1))

    def forward(self, observation: Nested, paid: Tensor) -> Tensor:
        parts = [self.torso(observation)[VALUE], self.paid.standardised(paid)]
        parts += [read(observation) for read in self._vectors]
        return in_float32(self.head, torch.cat(parts, 1))[:, 0]


class AsymmetricCritic(Checkpointed):
    """It has its own copy of the clone's torso, so it can learn quickly without disturbing the policy."""

    def __init__(self, config: Any, setup: Setup, torso: Torso, buffer: RolloutBuffer) -> None:
        self._config, self._buffer, self._precision = config, buffer, setup.compute.learning_precision
        self.network = PaidValue(torso).to(torso.device).eval()
        self.update = setup.update(self.loss, self.network.parameters(), config, prefix="critic_")
        self._paid = torch.zeros(setup.spec.streams, PAID)
        self.checkpointed = {"network": self.network, "optimiser": self.update, "paid": self._paid}

    def valued(self, rollout: Experience, clock: Clock) -> Experience:
        """The rollout with this critic's values, from before it learns the rollout's own luck."""
        config, network, gamma = self._config, self.network, self._config.gamma.at(clock.steps)
        before, after = paid_so_far(rollout, self._paid.numpy())
        network.paid.update(torch.from_numpy(after).to(network.torso.device))
        told = replace(
            rollout,
            observation=(rollout.observation, before),
            next_observation=(rollout.next_observation, after),
        )
        with self._precision():
            values, next_values = self._buffer.values(
                told, lambda seen, *_: network.returns.unstandardised(network(*seen))
            )
        rollout = replace(rollout, extras=rollout.extras | {"value": values, "next_value": next_values})
        returns = returns_of(rollout, next_values, gamma, config.critic_trace_decay)
        network.returns.update(torch.from_numpy(returns).float().to(network.torso.device))
        columns = {"observation": rollout.observation, "paid": before, "returns": returns}
        for batch in self._buffer.minibatches(rollout, columns, config.epochs):
            self.update(batch, config.critic_lr.at(clock.steps))
        return rollout

    def loss(self, batch: Minibatch) -> Loss:
        """The squared error against the λ-return."""
        with self._precision():
            value = self.network(batch.observation, batch.paid)
        return (value - self.network.returns.standardised(batch.returns)).square().mean(), {}


def paid_so_far(rollout: Experience, carried: Array) -> tuple[Array, Array]:
    """Before each row and after it, [rows, PAID]. `carried`, [streams, PAID], is brought up to date."""
    reward = rollout.reward
    gained = np.column_stack([reward != 0, np.sign(reward) * np.log1p(abs(reward))]).astype(np.float32)
    before = np.empty_like(gained)
    _accumulate(before, gained, rollout.stream, rollout.first, carried)
    return before, before + gained


@compiled
def _accumulate(before: Array, gained: Array, stream: Array, first: Array, carried: Array) -> None:
    for row in range(len(before)):
        if first[row]:
            carried[stream[row]] = 0
        before[row] = carried[stream[row]]
        carried[stream[row]] += gained[row]
