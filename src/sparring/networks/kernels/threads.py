"""Sharing a kernel's work among as many threads as PyTorch may use."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Result = TypeVar("Result")
_POOL = ThreadPoolExecutor(thread_name_prefix="kernel")  # it starts a thread only when one is needed


def in_parts(work: Callable[[slice], Result], count: int, least: int) -> list[Result]:
    """Of slices of so many items, with at `least` so many in each. The work must release the GIL."""
    parts = max(1, min(torch.get_num_threads(), count // least))
    first, *others = (slice(count * part // parts, count * (part + 1) // parts) for part in range(parts))
    started = [_POOL.submit(work, each) for each in others]
    return [work(first), *(each.result() for each in started)]
