"""Choosing the device, the precision and the threads, and running under them."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

import psutil
import torch

from sparring.core.errors import InputError
from sparring.core.memory import available_memory
from sparring.core.seeds import seed_globals, seeded
from sparring.networks.spec.description import Network

# Multiply-adds of one forward pass. Below SMALL, PyTorch's own overhead outweighs the arithmetic,
# so threads and bfloat16 only add to it. From LARGE up, the game's share of the time is minor.
SMALL, LARGE = 300_000, 3_000_000
SHARED = 50_000  # from here, threads pay in a CPU graph
BATCH = 256  # the largest that those are meant for; twice the batch counts as twice the work


@dataclass(frozen=True)
class Compute:
    device: torch.device
    bfloat16: bool = False
    graphs: bool = False  # updates are replayed: see sparring.graphs

    def can_replay(self, *networks: Network | None) -> bool:
        """As a graph. On a CPU, convolutions have kernels of their own, which a recording would not see."""
        if self.device.type == "cuda":
            return self.graphs and all(each.all_chains and not each.is_recurrent for each in networks if each)
        return self.graphs and all(each.is_dense for each in networks if each)

    def learning_precision(self) -> AbstractContextManager[object]:
        """For the forward passes of an update. An agent always acts in float32, as it does once saved."""
        if not self.bfloat16:
            return nullcontext()
        # A CUDA graph cannot capture the cache of cast weights.
        return torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False)


def cores() -> int:
    """Physical cores that this process may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, psutil.cpu_count(logical=False) or allowed or 1)


def choose_device(wanted: str) -> str:
    present = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if wanted == "auto":
        return "cuda" if present["cuda"] else "cpu"
    if not present[wanted]:
        raise InputError(f"PyTorch finds no '{wanted}' device on this machine. Use the device 'cpu'.")
    return wanted


def has_bfloat16(device: str) -> bool:
    """Natively, that is. Emulated, it is several times slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return device == "cpu" and any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def choose_precision(device: str, work: int, suits_graphs: bool) -> str:
    """A CPU graph needs float32, and saves more than bfloat16 would unless the network is large."""
    return "bfloat16" if work >= (LARGE if suits_graphs else SMALL) and has_bfloat16(device) else "float32"


def choose_threads(device: str, work: int, in_graphs: bool) -> int:
    if in_graphs and SHARED <= work < LARGE:
        return min(cores(), 4)
    if device != "cpu" or work < SMALL:
        return 1
    return min(cores(), 8) if work >= LARGE else max(1, min(cores() // 2, 4))


def free_memory(device: torch.device | None = None) -> int:
    on_gpu = device is not None and device.type == "cuda"
    return torch.cuda.mem_get_info(device)[0] if on_gpu else available_memory()


def init_worker(seed: int) -> None:
    """For a worker process, which has one core."""
    _keep_freed_memory()
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    seed_globals(seed)


def _keep_freed_memory() -> None:
    # Once glibc has freed so large a block, it keeps freed memory instead of faulting it in at every update.
    torch.empty(31_000_000, dtype=torch.uint8)


@contextmanager
def torch_settings(threads: int, seed: int) -> Iterator[None]:
    """Set PyTorch's threads and every global generator, and leave them afterwards as they were found."""
    _keep_freed_memory()
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with seeded(seed), torch.random.fork_rng(devices=_gpus_in_use()):
            torch.manual_seed(seed)  # of every device
            yield
    finally:
        torch.set_num_threads(before)


def _gpus_in_use() -> range:
    """Asking for the generator of any other would start CUDA for a run on the CPU."""
    return range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
