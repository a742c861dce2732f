"""One part of Ape-X's replay buffer."""

import copy
import time
from dataclasses import dataclass, replace

import numpy as np

from sparring.algorithms.distributed.config import ApexConfig
from sparring.buffers.chunks import ChunkSender, ChunkStore, TransitionChunk
from sparring.core import nested
from sparring.core.nested import Array, Nested
from sparring.core.types import EnvSpec, Journal, State
from sparring.networks.compute import init_worker
from sparring.ops.tensors import to_arrays


@dataclass(frozen=True)
class ShardStatus:
    """How a shard is doing."""

    total_priority: float
    size: int
    seconds: float = 0.0  # that the call took


@dataclass(frozen=True)
class ShardReply:
    """Several batches, end to end. Both arrays are None while the shard is empty."""

    numbers: Array | None
    columns: dict[str, Nested] | None  # of a Batch, whose weights undo the priorities in full
    status: ShardStatus


class Shard:
    def __init__(self, config: ApexConfig, spec: EnvSpec, seed: int) -> None:
        init_worker(seed)
        capacity = config.replay_size // config.shards
        self._store = ChunkStore(spec, capacity, alpha=config.priority_alpha, seed=seed)
        self._store.expect(config.actors, ChunkSender.capacity_for(spec, config.send_every))

    def add(self, actor: int, chunk: TransitionChunk) -> ShardStatus:
        began = time.perf_counter()
        self._store.unpack(actor, replace(chunk, frames=nested.apply(np.array, chunk.frames)))
        return self._status(began)

    def serve(self, rows: int, horizon: tuple[float, int], errors: list[tuple[Array, Array]]) -> ShardReply:
        """First take the errors of transitions that were served before. The `horizon` is γ and n."""
        began, store, numbers, columns = time.perf_counter(), self._store, None, None
        for each in errors:
            store.reprioritise(*each)
        if (slots := store.draw(rows)) is not None:
            batch = store.gather(slots, *horizon, store.weights(slots, beta=1))
            numbers, columns = store.numbers(slots), to_arrays(vars(batch))
        return ShardReply(numbers, columns, self._status(began))

    def state(self) -> State:
        """The frames are left out. They are fetched, and put back, piece by piece."""
        state = self._store.state()
        self._journal: Journal = state["frames"]
        return state | {"frames": (self._journal.start, self._journal.stop)}

    def piece(self, since: int) -> list[Array]:
        return next(self._journal.pieces(since))[1]

    def take_piece(self, first: int, columns: list[Array]) -> None:
        self._store.frames.put_back(first, [np.array(column) for column in columns])

    def restore(self, state: State) -> None:
        self._store.restore(copy.deepcopy(state) | {"frames": Journal(0, 0, lambda _: iter([]))})

    def _status(self, began: float) -> ShardStatus:
        return ShardStatus(self._store.total_priority, self._store.size, time.perf_counter() - began)
