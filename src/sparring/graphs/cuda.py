"""CUDA graphs: a small update is hundreds of tiny kernels, and launching them is most of its cost."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from sparring.core import nested
from sparring.core.nested import Nested
from sparring.graphs.operators import Watcher, can_replay, is_by_flags, tensors_in

WARM_UP_CALLS = 3  # libraries choose their kernels and take their memory outside the graph


class CudaGraph:
    """Calls a function of a batch of tensors. Its result holds until the next call.

    The function must do the same whatever the data. It is simply called if it needs the CPU's help, and for
    any batch whose shapes differ from the first's.
    """

    def __init__(self, function: Callable[[Any], Nested]) -> None:
        self._function, self.is_refused = function, False
        self._calls, self._graph = 0, torch.cuda.CUDAGraph()

    def __call__(self, batch: Any) -> Nested:
        fields = batch if isinstance(batch, dict) else vars(batch)
        shapes = nested.apply(lambda each: str((each.shape, each.dtype)), fields)
        if not self._calls:
            self._shapes = shapes
        if self.is_refused or shapes != self._shapes:
            return self._detached(batch)
        self._calls += 1
        if self._calls <= WARM_UP_CALLS:
            return self._warm_up(batch)
        if self._calls == WARM_UP_CALLS + 1:
            self._inputs = nested.apply(torch.clone, fields)
            with torch.cuda.graph(self._graph, stream=_side_stream()):  # records the work without doing it
                self._outputs = self._detached(type(batch)(**self._inputs))
        nested.apply(Tensor.copy_, self._inputs, fields)
        self._graph.replay()
        return self._outputs

    def _warm_up(self, batch: Any) -> Nested:
        stream = _side_stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream), _Inspector() as inspector:
            outputs = self._detached(batch)
        torch.cuda.current_stream().wait_stream(stream)
        self.is_refused = bool(inspector.obstacles)
        return outputs

    def _detached(self, batch: Any) -> Nested:
        """Autograd's own graph would tie the weights to the stream that it was made on."""
        return nested.apply(Tensor.detach, self._function(batch))


class _Inspector(Watcher):
    def __init__(self) -> None:
        super().__init__()
        self.obstacles = set[str]()

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = operator(*args, **kwargs or {})
        is_transfer = len({each.device for each in tensors_in([args, result]) if each.numel()}) > 1
        waits_for_a_count = "index_put" in str(operator) and is_by_flags(args)
        if is_transfer or waits_for_a_count or not can_replay(operator, args):
            self.obstacles.add(str(operator))
        return result


@cache
def _side_stream() -> torch.cuda.Stream:
    """The default stream cannot be recorded."""
    return torch.cuda.Stream()
