"""Gradient steps with PyTorch's fused kernels.

The kernels are called as functions: making a torch.optim.Optimizer imports the compiler, which takes
longer than many a small run.
"""

from collections.abc import Iterable
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from sparring.core.state import State
from sparring.experience.tensors import to_arrays

OptimiserName = Literal["adam", "sgd"]
_PLAIN_ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "weight_decay": 0,
    "amsgrad": False,
    "maximize": False,
    "fused": True,
}


class Optimiser:
    def __init__(
        self,
        parameters: Iterable[Tensor],
        adam_epsilon: float,
        max_norm: float | None,
        name: OptimiserName = "adam",
    ) -> None:
        self._parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self._name, self._epsilon, self._max_norm = name, adam_epsilon, max_norm
        self._device = self._parameters[0].device
        self._lr = torch.zeros((), device=self._device)  # a CUDA graph would freeze a plain number
        # For each parameter: Adam's two moments, and its count of steps.
        self._moments = [
            (torch.zeros_like(parameter), torch.zeros_like(parameter), torch.zeros((), device=self._device))
            if name == "adam"
            else ()
            for parameter in self._parameters
        ]

    def set_rate(self, lr: float) -> None:
        self._lr.fill_(lr)

    def step(self, loss: Tensor) -> Tensor:
        """Descend the loss, and give the gradient's norm before clipping."""
        for parameter in self._parameters:
            parameter.grad = None
        loss.backward(inputs=self._parameters)  # an actor's loss passes through a critic, which needs none
        with torch.no_grad():
            used = [
                (parameter, parameter.grad, *moments)
                for parameter, moments in zip(self._parameters, self._moments, strict=True)
                if parameter.grad is not None
            ]
            parameters, gradients, *moments = map(list, zip(*used, strict=True))
            norm = torch.stack([torch.linalg.vector_norm(gradient) for gradient in gradients]).norm()
            # On a CPU, looking is free and usually saves a pass over the gradients.
            if self._max_norm is not None and (self._device.type != "cpu" or norm > self._max_norm):
                nn.utils.clip_grads_with_norm_(parameters, self._max_norm, norm)
            if self._name == "sgd":
                for parameter, gradient in zip(parameters, gradients, strict=True):
                    parameter.addcmul_(gradient, self._lr, value=-1)
            else:
                means, squares, counts = moments
                lr = self._lr if self._device.type == "cuda" else self._lr.item()
                adam(
                    parameters, gradients, means, squares, [], counts, lr=lr, eps=self._epsilon, **_PLAIN_ADAM
                )
        return norm

    def state(self) -> State:
        return {"moments": [to_arrays(moments) for moments in self._moments]}

    def restore(self, state: State) -> None:
        # Copying keeps each moment laid out like its parameter; fused Adam silently misreads any other.
        for moments, saved in zip(self._moments, state["moments"], strict=True):
            for moment, value in zip(moments, saved, strict=True):
                moment.copy_(torch.tensor(value))
