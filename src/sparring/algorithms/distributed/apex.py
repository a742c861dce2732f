"""Ape-X (Horgan et al. 2018): DQN whose actors and replay buffer are in other processes.

https://arxiv.org/abs/1803.00933
"""

from contextlib import ExitStack
from functools import partial

from sparring.agents.q_agent import QAgent
from sparring.algorithms.algorithm import Defaults, Setup, Traits, Wrapper
from sparring.algorithms.config import check_memory
from sparring.algorithms.distributed.actor_pool import ActorPool
from sparring.algorithms.distributed.cluster import Cluster
from sparring.algorithms.distributed.config import ApexConfig
from sparring.algorithms.distributed.profiler import Profiler
from sparring.algorithms.distributed.sharded import ShardedBuffer
from sparring.algorithms.value.dqn import DQN
from sparring.buffers.chunks import ChunkSender
from sparring.buffers.replay import ReplayBuffer
from sparring.core.errors import InputError
from sparring.core.types import EnvSpec, Phase, State
from sparring.networks.compute import cores, free_memory
from sparring.networks.recurrent import refuse_recurrent


class Apex(Wrapper):
    """DQN with many actors and a sharded, prioritised replay buffer, on Ray."""

    Config, Inner = ApexConfig, DQN
    defining_settings = ("priority",)
    has_processes = runs_on_cluster = True

    @classmethod
    def traits(cls, config: ApexConfig) -> Traits:
        return super().traits(config)._replace(processes=config.actors)

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        defaults, actors = super().defaults(spec, steps), max(1, min(cores() - 1, 4))
        defaults["algo"] |= {
            "epsilon": defaults["algo"]["epsilon"] | {"end": 0.4},
            "epsilon_spread": 1 if spec.zero_sum else 7,
            "priority_beta": 0.4,
            "actors": actors,
            "send_every": max(8, min(steps // 200, 256)),
            "publish_every": max(8, min(steps // 200, 400)),
        }
        return defaults

    def __init__(self, config: ApexConfig, setup: Setup) -> None:
        with ExitStack() as self._cleanup:
            super().__init__(self.Inner(config, setup, partial(self._start_cluster, config, setup)))
            self._cleanup = self._cleanup.pop_all()
        self.phases = (Phase("play", source=self._actors),)

    def _start_cluster(self, config: ApexConfig, setup: Setup, agent: QAgent) -> ShardedBuffer:
        refuse_recurrent(agent.module)
        spec = setup.spec
        least = config.shards * ChunkSender.capacity_for(spec, config.send_every)
        if config.replay_size < least:
            raise InputError(
                f"algo.replay_size is {config.replay_size}, but these shards, copies and algo.send_every "
                f"need {least} or more."
            )
        if not setup.cluster.address:
            check_memory(config.replay_size, ReplayBuffer.bytes_per_step(spec), free_memory())
        cpus = config.actors * setup.cluster.actor_cpus
        cluster = Cluster(setup.cluster.address, config.actors + config.shards, cpus, self._cleanup)
        profiler = Profiler(config)
        buffer = ShardedBuffer(config, setup, cluster, profiler)
        self._actors = ActorPool(config, setup, cluster, buffer, profiler)
        cluster.await_processes()
        self._actors.open()
        return buffer

    def state(self) -> State:
        self._actors.drain()
        return super().state()

    def close(self) -> None:
        self._cleanup.close()
