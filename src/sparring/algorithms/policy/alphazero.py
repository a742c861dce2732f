"""Gumbel AlphaZero (Danihelka et al. 2022): self-play with search, whose results the network learns.

https://openreview.net/forum?id=bERaNdoegnO
"""

import logging
import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field

from sparring.agents.alphazero_agent import AlphaZeroAgent, AlphaZeroOptions
from sparring.agents.clone_agent import SEES_THROUGH
from sparring.algorithms.algorithm import Algorithm, Defaults, Metrics, Setup, Task, Traits
from sparring.algorithms.config import GradientConfig, Period, Weight, check_memory, linear_decay
from sparring.algorithms.spaces import board_of
from sparring.buffers.replay import ReplayBuffer, UpdateSchedule
from sparring.buffers.rollout import Minibatch
from sparring.core import limits
from sparring.core.nested import Array, Nested
from sparring.core.seeds import derive
from sparring.core.settings import Count, Share, Whole
from sparring.core.spaces import Labelled
from sparring.core.types import Clock, EnvSpec, Experience, Policy, Turn
from sparring.networks.compute import free_memory
from sparring.networks.recurrent import refuse_recurrent
from sparring.ops.tensors import to_arrays
from sparring.optim.optimiser import Loss
from sparring.search.rules import check_rules

log = logging.getLogger(__name__)

# In multiply-adds: what a simulation costs beside the network, and ten minutes of two cores.
OVERHEAD, WORK = 700_000, 30_000_000_000_000
MOST_STEPS, STEPS_PER_MOVE = 1_000_000, 10_000  # the second is for each move of the longest game


class AlphaZeroConfig(GradientConfig):
    gamma: Share = 0.997
    simulations: Annotated[Count, Field(ge=2, le=limits.SIMULATIONS)] = 16
    random_moves: Weight = 2.0  # that a seat opens with, on average
    # Of the Gumbel noise. With the paper's 1, outcomes say more about the noise than about the positions.
    temperature: Weight = 0.25
    trace_decay: Share = 0.85  # λ of the value target, for a round of both seats
    value_weight: Weight = 1.0
    replay_size: Count
    learning_starts: Whole
    train_every: Period


@dataclass(frozen=True)
class SelfPlay(Policy):
    """Its hidden state is the number of random moves that a seat has left to make."""

    agent: AlphaZeroAgent
    config: AlphaZeroConfig
    precision: Callable[[], AbstractContextManager[object]]

    def initial_hidden(self) -> Array:
        return np.zeros(1, int)

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        config = self.config
        options = AlphaZeroOptions(
            search=config.simulations, root="gumbel", temperature=config.temperature, prior_temperature=1
        )
        with self.precision():
            found = self.agent.search(turn, options, rng)
        action = self.agent.codec.join(found.actions[np.arange(len(turn)), found.chosen])
        left = np.where(turn.first, rng.geometric(1 / (1 + config.random_moves), len(turn)) - 1, hidden)
        action = np.where(left > 0, self.agent.codec.random(len(turn), turn.mask, rng), action)
        extras = {
            "candidates": found.actions[:, :, 0].astype(np.int32),
            "policy": found.policy.astype(np.float32),
            "value": found.value.astype(np.float32),
            "is_random": left > 0,
        }
        return action, extras, left - 1


class AlphaZero(Algorithm):
    """Self-play with a tree search by the game's true rules, for games of perfect information."""

    Config: ClassVar[type[AlphaZeroConfig]] = AlphaZeroConfig
    ranges: ClassVar = {
        "algo.lr": {"low": 3e-4, "high": 1e-2, "log": True},
        "algo.simulations": [8, 16, 32, 64],
    }
    needs_own_actions = True
    agent: AlphaZeroAgent

    def __init__(self, config: AlphaZeroConfig, setup: Setup) -> None:
        spec, self.config = setup.spec, config
        if setup.make_vector_env and not isinstance(spec.observation_space, Labelled):  # not OpenSpiel
            with closing(setup.make_vector_env()) as game:
                check_rules(game)
        board = setup.inherited.get("board") if setup.inherited else board_of(spec)
        self.agent = setup.agent(AlphaZeroAgent, config, critic="state", shared_torso=True, board=board)
        self.agent.usual_simulations = 0  # or its evaluations would take a good part of the run
        if spec.hidden_information:
            log.warning(f"This game {SEES_THROUGH}")
            self.agent.options = AlphaZeroOptions(search=0)
        refuse_recurrent(self.agent.module)
        assert self.agent.critic
        self.critic = self.agent.critic
        capacity = max(config.replay_size, ReplayBuffer.least_capacity(spec))
        check_memory(capacity, ReplayBuffer.bytes_per_step(spec), free_memory())
        self.buffer = ReplayBuffer(spec, capacity, seed=derive(setup.seed, "replay"))
        self.schedule = UpdateSchedule(config.learning_starts, config.train_every)
        self.learning, self.precision = setup.learning(self.agent.module), setup.compute.learning_precision
        self.update = setup.update(self.loss, self.agent.module.parameters(), config)
        self._board, self._seed = spec.board, derive(setup.seed, "symmetries")
        self.checkpointed = {"optimiser": self.update, "replay": self.buffer, "schedule": self.schedule}

    def behaviour(self, clock: Clock) -> SelfPlay:
        return SelfPlay(self.agent, self.config, self.precision)

    def observe(self, experience: Experience, clock: Clock) -> None:
        self.buffer.add(experience)

    def learn(self, clock: Clock) -> Metrics:
        for batch in self.schedule.due(clock.steps, self.sample):
            self.agent.actor.torso.update_statistics(batch.observation)
            if len(stakes := batch.outcome[batch.outcome != 0]):  # they set the unit of the value
                self.critic.returns.update(torch.cat([stakes, -stakes]))
            self.update(batch, self.config.lr.at(clock.steps))
        return self.update.metrics()

    def sample(self) -> Minibatch | None:
        """Positions with their targets, each under a random symmetry of the board."""
        config = self.config
        if (batch := self.buffer.sample(config.batch_size, config.gamma, limits.N_STEP)) is None:
            return None
        observation, mask, extras, outcome, slots = to_arrays(
            (batch.observation, batch.mask, batch.extras, batch.reward, batch.slot)
        )
        returns = self.buffer.lambda_returns(slots, config.gamma, config.trace_decay, "value")
        # What follows a random move says nothing of the position before it.
        value = np.where(extras["is_random"], extras["value"], returns)
        candidates = extras["candidates"].astype(int)
        if board := self._board:
            rng = np.random.default_rng([self._seed, self.schedule.updates])
            symmetry = rng.integers(len(board.actions), size=len(value))
            observation, mask = (
                board.turned(observation, symmetry),
                np.take_along_axis(mask, board.actions[symmetry], 1),
            )
            candidates = board.inverse_actions[symmetry[:, None], candidates]
        columns = {
            "observation": observation,
            "mask": mask,
            "candidates": candidates,
            "policy": extras["policy"],
        }
        columns |= {"value": value, "outcome": outcome}
        return Minibatch(**self.agent.tensors(columns))

    def loss(self, batch: Minibatch) -> Loss:
        """The cross-entropy from the search's improved policy, plus the value's squared error."""
        agent, critic = self.agent, self.critic
        with self.learning():
            features = agent.actor.torso(batch.observation)
        policy_loss = (
            -(batch.policy * agent.log_probs(features, batch.mask).gather(1, batch.candidates)).sum(1).mean()
        )
        value_loss = (critic.of_features(features) - critic.standardised(batch.value)).square().mean()
        loss = policy_loss + self.config.value_weight * value_loss
        return loss, {"policy_loss": policy_loss, "value_loss": value_loss}

    @classmethod
    def unmet_need(cls, spec: EnvSpec, settings: Mapping[str, Any]) -> str | None:
        if spec.frame_space is not None:
            return "observations that are not stacked"
        if not spec.zero_sum:
            return "a zero-sum game for two, whose returns cancel and are not always 0"
        if spec.has_positions:
            return None
        if isinstance(spec.observation_space, Labelled):
            return "a game with no hidden information"
        return "an AECEnv that is not is_parallelizable, with Discrete actions and seats that are alike"

    @classmethod
    def budget(cls, task: Task) -> int:
        most = min(MOST_STEPS, STEPS_PER_MOVE * task.episode_steps)
        return min(most, round(WORK // (32 * (OVERHEAD + task.multiply_adds)), -4) or 10_000)

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        size = min(256, max(8, 2 ** int(math.log2(max(steps // 200, 1)))))
        algo = {
            "lr": linear_decay(4e-3, steps, 0.05),
            "batch_size": max(size, 64),
            "train_every": max(size, 32) // 4,
            "replay_size": max(min(steps // 4, 80_000), 2000),
            "learning_starts": min(steps // 10, 8 * size),
        }
        network = {"network": "tower"} if board_of(spec) else {}
        return {"env": {"copies": size}, "algo": algo, **network}

    @classmethod
    def defaults_for(cls, task: Task, steps: int) -> Defaults:
        return {"algo": {"random_moves": min(task.episode_steps / 20, 3)}}

    @classmethod
    def traits(cls, config: AlphaZeroConfig) -> Traits:
        return Traits(2 * config.batch_size, config.normalize)  # the search's batches pay for threads too
