"""Ape-X's replay buffer, as its learner sees it: batches that arrive ahead of time from shards elsewhere."""

import logging
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sparring.algorithms.algorithm import Setup
from sparring.algorithms.distributed.cluster import ApexShard, Cluster, ProcessLost, Remote, answer
from sparring.algorithms.distributed.config import ApexConfig
from sparring.algorithms.distributed.profiler import Profiler
from sparring.algorithms.distributed.shard import Shard, ShardReply, ShardStatus
from sparring.buffers.replay import Batch, ReplayBuffer
from sparring.core import nested
from sparring.core.errors import StateLost, WorkerDied
from sparring.core.nested import Array, Nested
from sparring.core.seeds import derive
from sparring.core.types import Journal, State
from sparring.core.workers import packed
from sparring.ops.tensors import to_tensors

log = logging.getLogger(__name__)

PREFETCHED = 2  # replies
MOST_BATCHES, REPLY_BYTES = 8, 4_000_000  # a call costs about a millisecond, so batches share one


@dataclass(eq=False)
class ShardHandle:
    """One shard, until it dies."""

    restarts: int
    remote: Remote
    opening: Any  # a reference, until it has opened
    total_priority: float = 0.0  # as last heard
    size: int = 0
    errors: list[tuple[Array, Array]] = field(default_factory=list)  # that go with the next request


@dataclass(frozen=True)
class ShardBatch:
    shard: ShardHandle
    numbers: Array
    columns: dict[str, Nested]


class ShardedBuffer:
    """Each reply comes from one shard, chosen in proportion to its total priority. Nothing here waits."""

    def __init__(self, config: ApexConfig, setup: Setup, cluster: Cluster, profiler: Profiler) -> None:
        self._config, self._cluster, self._profiler = config, cluster, profiler
        spec, self._seed, self._device = setup.spec, derive(setup.seed, "replay"), setup.compute.device
        self._make = packed(partial(Shard, config, spec))
        row_bytes = 2 * max(spec.frame_stack, 1) * ReplayBuffer.bytes_per_step(spec)
        self._rows = config.batch_size * min(
            max(REPLY_BYTES // row_bytes // config.batch_size, 1), MOST_BATCHES
        )
        self._rng, self.largest_reward = np.random.default_rng(self._seed), 0.0
        self.shards = [self._new_shard(number, 0) for number in range(config.shards)]
        self._horizon = config.horizon(0)
        self._failures = 0  # shards in a row that died empty
        self._requests: dict[Any, ShardHandle] = {}
        self._batches: deque[ShardBatch] = deque()

    @property
    def is_empty(self) -> bool:
        return not any(shard.total_priority for shard in self.shards)

    @property
    def has_batch(self) -> bool:
        return bool(self._batches)

    def awaited(self) -> list[Any]:
        """The references whose answers `poll` would take now."""
        openings = [shard.opening for shard in self.shards if shard.opening]
        return openings if self._batches else [*openings, *self._requests]

    def poll(self, ready: list[Any]) -> None:
        """Take one reply at most, so that the learner looks after its actors between replies."""
        for shard in (shard for shard in self.shards if shard.opening in ready):
            self.open(shard)
        if not self._batches and (arrived := next((each for each in self._requests if each in ready), None)):
            shard = self._requests.pop(arrived)
            try:
                self._take(shard, answer(arrived))
            except ProcessLost:
                self.replace(shard)

    def open(self, shard: ShardHandle) -> None:
        try:
            answer(shard.opening)
        except ProcessLost:
            self.replace(shard)
        shard.opening = None

    def request(self) -> None:
        """Keep the queue full. Errors travel with the requests."""
        while len(self._requests) < PREFETCHED and not self.is_empty:
            totals = np.array([shard.total_priority for shard in self.shards])
            shard = self.shards[self._rng.choice(len(totals), p=totals / totals.sum())]
            request = shard.remote.ask("serve", self._rows, self._horizon, shard.errors)
            self._requests[request], shard.errors = shard, []

    def note_status(self, shard: ShardHandle, status: ShardStatus) -> None:
        shard.total_priority, shard.size = status.total_priority, status.size
        self._profiler.note(shards_working=status.seconds)

    def replace(self, shard: ShardHandle) -> None:
        if shard in self.shards:
            number = self.shards.index(shard)
            self._failures = 0 if shard.size else self._failures + 1
            if self._failures > 3 * len(self.shards):
                raise WorkerDied("Replay shards keep dying before they hold anything.")
            log.warning(
                f"Replay shard {number} has died with {shard.size:,} steps. An empty one takes its place."
            )
            self._profiler.note(shards_lost=1, steps_lost=shard.size)
            self.shards[number] = self._new_shard(number, shard.restarts + 1)

    def sample(self, size: int, gamma: float, n_step: int, *, beta: float, length: int) -> Batch | None:
        """It has been fetched already, so γ and n apply to the batches that are asked for next."""
        self._horizon = gamma, n_step
        if not self._batches:
            return None
        self._profiler.note(updates=1)
        self._last = self._batches.popleft()
        weight = self._last.columns["weight"]
        columns = self._last.columns | {"weight": (weight / weight.max()) ** beta}
        return Batch(**to_tensors(columns, self._device))

    def peek(self, size: int, *_: Any) -> Batch:
        """From the batches at hand, which stay there."""
        batches = [self._last, *self._batches][: -(-size // self._config.batch_size)]
        return Batch(**to_tensors(nested.concatenate([batch.columns for batch in batches]), self._device))

    def prioritise(self, slots: Any, errors: Array) -> None:
        """Of the last batch."""
        self._last.shard.errors.append((self._last.numbers, errors))

    def state(self) -> State:
        """Actors must be at rest. A shard that has restarted has a new key: its frames count from 0."""
        shards = []
        for shard in self.shards:
            saved = self._call(shard, "state")
            start, stop = saved["frames"]
            saved["frames"] = Journal(start, stop, partial(self._pieces, shard, stop))
            shards.append({shard.restarts: saved})
        return {"shards": shards, "largest_reward": self.largest_reward}

    def restore(self, state: State) -> None:
        self.largest_reward = state["largest_reward"]
        for shard, stored in zip(self.shards, state["shards"], strict=True):
            [(shard.restarts, saved)] = stored.items()
            frames = saved["frames"]
            for piece in frames.pieces(frames.start):
                self._call(shard, "take_piece", *piece)
            self._call(shard, "restore", saved | {"frames": None})
            self.note_status(shard, ShardStatus(float(saved["priorities"].sum()), frames.stop - frames.start))

    def _new_shard(self, number: int, restarts: int) -> ShardHandle:
        remote = self._cluster.spawn(ApexShard, cpus=0)  # so that it starts even when a machine has been lost
        seed = derive(self._seed, number, restarts)
        return ShardHandle(restarts, remote, remote.ask("open", self._make, seed))

    def _take(self, shard: ShardHandle, reply: ShardReply) -> None:
        self.note_status(shard, reply.status)
        if reply.numbers is not None:
            size = self._config.batch_size
            for rows in (slice(start, start + size) for start in range(0, self._rows, size)):
                # Ray's arrays are read-only, which PyTorch's cannot be.
                numbers, columns = nested.apply(np.array, nested.take((reply.numbers, reply.columns), rows))
                self._batches.append(ShardBatch(shard, numbers, columns))

    def _pieces(self, shard: ShardHandle, stop: int, since: int) -> Iterator[tuple[int, list[Array]]]:
        while since < stop:
            columns = self._call(shard, "piece", since)
            yield since, columns
            since += len(columns[0])

    def _call(self, shard: ShardHandle, *call: Any) -> Any:
        try:
            return shard.remote.call(*call)
        except ProcessLost:
            self.replace(shard)
            raise StateLost("A replay shard died while its state was being copied.") from None
