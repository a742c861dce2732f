"""Watching the operators that a function calls, and which of them no graph can replay."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

WITH_PYTHON = ("lift_fresh", "_local_scalar_dense")  # they bring numbers from or to Python, unlike a replay
DYNAMIC = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Watcher(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or it would be imported, which takes longer than many a run


def can_replay(operator: Any, args: Any) -> bool:
    name = operator.overloadpacket.__name__
    if name == "index":
        return not is_by_flags(args)
    return not (name in WITH_PYTHON or DYNAMIC & {*operator.tags})


def is_by_flags(args: Any) -> bool:
    """Such indexing picks a number of places that depends on the data."""
    return any(each.dtype != torch.int64 for each in tensors_in(args[1]))


def tensors_in(given: Any) -> list[Tensor]:
    if isinstance(given, list | tuple):
        return [tensor for each in given for tensor in tensors_in(each)]
    return [given] if isinstance(given, Tensor) else []
