"""CUDA graphs: a small update is hundreds of tiny kernels, and launching them is most of its cost."""

from collections.abc import Callable

import torch

from sparring.core import nested
from sparring.core.nested import Nested

WARM_UP_CALLS = 3  # libraries choose kernels, and the optimiser makes its state, outside the graph


class CudaGraph:
    """Calls a function of a batch of tensors with fixed shapes. Its result holds until the next call."""

    def __init__(self, function: Callable[[Nested], Nested]) -> None:
        self._function = function
        self._calls = 0
        self._graph = torch.cuda.CUDAGraph()
        self._stream = torch.cuda.Stream()

    def __call__(self, batch: Nested) -> Nested:
        inputs = batch if isinstance(batch, dict) else vars(batch)
        self._calls += 1
        if self._calls <= WARM_UP_CALLS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                outputs = self._function(batch)
            torch.cuda.current_stream().wait_stream(self._stream)
            return outputs
        if self._calls == WARM_UP_CALLS + 1:
            self._inputs = nested.apply(torch.clone, inputs)
            with torch.cuda.graph(self._graph, stream=self._stream):  # records the work without doing it
                self._outputs = self._function(type(batch)(**self._inputs))
        nested.apply(torch.Tensor.copy_, self._inputs, inputs)
        self._graph.replay()
        return self._outputs
