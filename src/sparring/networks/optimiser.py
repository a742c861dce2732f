"""Gradient steps with PyTorch's fused optimisers, and their state."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from sparring.core import nested
from sparring.core.state import State
from sparring.experience.tensors import to_arrays

OptimiserName = Literal["adam", "sgd"]


class Optimiser:
    def __init__(
        self, module: nn.Module, name: OptimiserName, adam_epsilon: float, max_norm: float | None
    ) -> None:
        self._parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
        self._max_norm = max_norm
        self._device = self._parameters[0].device
        self._graphed = self._device.type == "cuda"
        # A CUDA graph would freeze a plain number, but reads a tensor afresh.
        lr: Any = torch.zeros((), device=self._device) if self._graphed else 0.0
        self._optimiser: torch.optim.Optimizer
        if name == "adam":
            self._optimiser = torch.optim.Adam(
                self._parameters, lr, eps=adam_epsilon, fused=True, capturable=self._graphed
            )
        else:
            self._optimiser = torch.optim.SGD(self._parameters, lr, fused=True)

    def set_rate(self, lr: float) -> None:
        group = self._optimiser.param_groups[0]
        group["lr"] = group["lr"].fill_(lr) if self._graphed else lr

    def step(self, loss: Tensor) -> Tensor:
        """Descend the loss, and give the gradient's norm before clipping."""
        for parameter in self._parameters:
            parameter.grad = None
        loss.backward()
        gradients = [parameter.grad for parameter in self._parameters if parameter.grad is not None]
        norm = nn.utils.get_total_norm(gradients, foreach=self._device.type != "mps")
        # On a CPU, looking is free and usually saves a pass over the gradients.
        if self._max_norm is not None and (self._device.type != "cpu" or norm > self._max_norm):
            nn.utils.clip_grads_with_norm_(self._parameters, self._max_norm, norm)
        self._optimiser.step()
        return norm

    def state(self) -> State:
        return {
            "moments": [to_arrays(self._optimiser.state.get(parameter, {})) for parameter in self._parameters]
        }

    def restore(self, state: State) -> None:
        for parameter, saved in zip(self._parameters, state["moments"], strict=True):
            self._optimiser.state[parameter] = {
                # Fused Adam silently misreads a moment that is not laid out like its parameter.
                name: value.to(self._device) if name == "step" else torch.empty_like(parameter).copy_(value)
                for name, value in nested.apply(torch.tensor, saved).items()
            }
