"""Running a CPU graph's stages in turn, with other threads helping on those that come in parts.

Each thread starts with a part of its own, whose numbers it is likely to have in its cache, and then takes any
that no other has begun. The numbers are the same whoever does a part, so timings may decide who helps.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from sparring.core.nested import Array
from sparring.core.simd import inlined, kernel
from sparring.graphs.interpreter import SCRATCH_BYTES, address_of, execute

Stage = Array | Callable[[], object]  # [parts, instructions, 5, 6], or a call of PyTorch
ALIGNMENT = 64
BEGUN, FINISHED, CLAIMED = range(3)  # a stage's counters. Each part has one of the last kind
# Of the running mean of a replay's time, and of that of the other way, which is so tried again in time.
NEWEST_SHARE, FADING = 0.3, 0.995
_HELPERS = ThreadPoolExecutor(thread_name_prefix="graph")  # it starts a thread only when one is needed


class Stages:
    def __init__(self, stages: Sequence[Stage]) -> None:
        tables = [each for each in stages if not callable(each)]
        flat = [each.reshape(-1, 5, 6) for each in tables]
        self._instructions = np.concatenate([np.zeros((0, 5, 6), np.int64), *flat])
        firsts = np.cumsum([0, *map(len, flat)])
        rows = [(first, *each.shape[:2]) for first, each in zip(firsts, tables, strict=False)]
        self._table = np.array(rows, np.int64).reshape(-1, 3)
        self._scratch = [
            aligned(SCRATCH_BYTES) for _ in range(max(map(len, tables), default=1))
        ]  # a thread's
        self._seconds = {True: 0.0, False: 0.0}  # by whether it has had help
        self._steps, done = list[Any](), 0
        for is_call, group in groupby(stages, callable):
            steps = [*group]
            self._steps += steps if is_call else [(done, done := done + len(steps))]

    def run(self) -> None:
        """With helpers, if that has lately been quicker. It is far slower on a busy machine."""
        if len(self._scratch) == 1:
            self._run(threads=1)
            return
        is_helped, began = self._seconds[True] <= self._seconds[False], time.perf_counter()
        self._run(threads=len(self._scratch) if is_helped else 1)
        self._seconds[is_helped] += NEWEST_SHARE * (time.perf_counter() - began - self._seconds[is_helped])
        self._seconds[not is_helped] *= FADING

    def _run(self, threads: int) -> None:
        counters = np.zeros((len(self._table), CLAIMED + len(self._scratch)), np.int64)
        run = partial(_run_stages, self._instructions, self._table, counters)
        try:
            for thread in range(1, threads):
                with suppress(RuntimeError):  # once the main thread has ended, no other may start
                    _HELPERS.submit(run, 0, len(counters), thread, self._scratch[thread])
            for step in self._steps:
                step() if callable(step) else run(step[0], step[1], 0, self._scratch[0])
        except BaseException:  # or the helpers would wait for ever
            counters[:, CLAIMED:] = 1
            counters[:, BEGUN] = 1
            raise


def aligned(size: int) -> Array:
    """So many bytes of zeros, from the start of a line of the cache."""
    block = np.zeros(size + ALIGNMENT, np.uint8)
    return block[-block.ctypes.data % ALIGNMENT :][:size]


@kernel
def _run_stages(
    instructions: Array, table: Array, counters: Array, start: int, stop: int, thread: int, scratch: Array
) -> None:
    address: Any = np.int64(scratch.ctypes.data)
    for stage in range(start, stop):
        first, parts, length = table[stage]
        if thread == 0:
            _count(counters, stage, BEGUN)
        elif parts > 1:
            _wait(counters, stage, BEGUN, 1)
        else:
            continue
        for turn in range(parts):
            part = (thread + turn) % parts
            if _count(counters, stage, CLAIMED + part) == 0:
                execute(address_of(instructions, first + part * length), length, address)
                _count(counters, stage, FINISHED)
        if thread == 0:
            _wait(counters, stage, FINISHED, parts)


@inlined
def _count(counters: Array, stage: int, which: int) -> Any:
    """Adds 1, and gives the number before."""
    return _atomic_increment(counters[stage, which:].ctypes.data)


@inlined
def _wait(counters: Array, stage: int, which: int, least: int) -> None:
    address = counters[stage, which:].ctypes.data
    while _atomic_load(address) < least:
        pass


def _atomic(build: Callable[[Any, Any], Any]) -> Any:
    def define(_: Any, address: Any) -> Any:
        def code(_: Any, builder: Any, __: Any, given: Any) -> Any:
            return build(builder, builder.inttoptr(given[0], given[0].type.as_pointer()))

        return types.int64(address), code

    return intrinsic(define)


_atomic_load = _atomic(lambda builder, place: builder.load_atomic(place, "acquire", 8))
_atomic_increment = _atomic(
    lambda builder, place: builder.atomic_rmw("add", place, place.type.pointee(1), "acq_rel")
)
