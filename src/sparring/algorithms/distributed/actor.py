"""Ape-X's actor: it plays, works out first priorities, and hands the transitions to its shard."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sparring.algorithms.algorithm import Setup
from sparring.algorithms.distributed.config import ApexConfig
from sparring.algorithms.distributed.shard import ShardStatus
from sparring.algorithms.value.dqn import PRIORITY_FLOOR
from sparring.buffers.chunks import ChunkSender, TransitionChunk
from sparring.buffers.collector import Collector
from sparring.core.nested import Array
from sparring.core.seeds import derive
from sparring.core.types import State, Tick
from sparring.networks.compute import init_worker
from sparring.networks.q_networks import QNetwork
from sparring.networks.weights import restore_weights

Deliver = Callable[[int, TransitionChunk], ShardStatus | None]  # None if the actor's shard has gone


@dataclass(frozen=True)
class PlayResult:
    """The outcome of one request."""

    tick: Tick
    seconds: float  # of work, without waiting for the shard
    largest_reward: float  # as it is learned
    status: ShardStatus | None


class Actor:
    def __init__(self, config: ApexConfig, setup: Setup, number: int, restarts: int) -> None:
        """`restarts` counts those that have had this number before."""
        self._config, self._number = config, number
        self._seed = derive(setup.seed, "actor", number, restarts)
        init_worker(self._seed)
        assert setup.make_vector_env
        self._game, self._agent = setup.make_vector_env(), setup.q_agent(config)
        self._collector: Collector | None = None
        capacity = ChunkSender.capacity_for(setup.spec, config.send_every)
        self._sender = ChunkSender(setup.spec, capacity)
        # For each slot: which observation was last acted on there, and its values.
        self._valued, self._taken, self._best = np.full(capacity, -1), *np.zeros((2, capacity))

    def link(self, deliver: Deliver) -> None:
        self._deliver = deliver

    def play(self, steps: int, weights: State | None) -> PlayResult:
        """One chunk's worth. `steps` are the run's so far, and weights come only if they are new."""
        began = time.perf_counter()
        config, agent, ticks = self._config, self._agent, Tick()
        if weights:
            restore_weights(agent.module, weights)
        self._collector = self._collector or Collector(self._game, derive(self._seed, steps))
        explorer = config.explorer(agent, self._number, config.actors, steps)
        while ticks.steps < config.send_every:
            self._collector.send(explorer)
            ticks += (tick := self._collector.recv())
            assert tick.experience is not None
            experience = agent.in_columns(config.shaped(tick.experience, steps))
            numbers = self._sender.add(replace(experience, extras=None))
            slots = numbers % len(self._valued)
            self._valued[slots] = numbers
            self._taken[slots], self._best[slots] = tick.experience.extras
        chunk = self._with_errors(self._sender.pack(), steps)
        seconds = time.perf_counter() - began
        return PlayResult(ticks, seconds, self._sender.largest_reward, self._deliver(self._number, chunk))

    def close(self) -> None:
        self._game.close()

    def _with_errors(self, chunk: TransitionChunk, steps: int) -> TransitionChunk:
        """|r + γⁿ·max Q(s′) − Q(s, a)|, from the values that play has worked out already."""
        assert isinstance(self._agent.module, QNetwork)
        complete = chunk.errors > 0
        config, numbers = self._config, chunk.numbers[complete]
        reward, discount, following = self._sender.n_step(numbers, *config.horizon(steps))
        reward = reward.astype(float)
        reward[discount > 0] += discount[discount > 0] * self._best_values(following[discount > 0])
        error = reward - self._taken[chunk.numbers[complete] % len(self._taken)]
        chunk.errors[complete] = abs(error) / self._agent.module.value_scale.unit.item() + PRIORITY_FLOOR
        return chunk

    def _best_values(self, numbers: Array) -> Array:
        slots = numbers % len(self._best)
        best = self._best[slots]
        if (unseen := self._valued[slots] != numbers).any():  # the newest, and those at a time limit
            observation, legal = self._sender.observations(numbers[unseen])
            q = self._agent.q_values(observation, None)
            best[unseen] = q.max(1) if legal is None else q.max(1, where=legal, initial=q.min())
        return best
