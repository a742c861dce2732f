"""When a kernel of ours may stand in for PyTorch's."""

import torch
from torch import Tensor


def is_plain(x: Tensor) -> bool:
    """It is float32 on a CPU, and neither autocast nor an export needs to see what is done to it."""
    is_watched = torch.is_autocast_enabled("cpu") or torch.jit.is_tracing()  # type: ignore[attr-defined]
    return x.is_cpu and x.dtype == torch.float32 and not is_watched
