"""Gradient steps.

The rules are torch.optim's functions. Its classes import the compiler, which takes longer than many a
small run, and they add to the cost of every step: see benchmarks/parts.py.
"""

import math
from collections.abc import Callable, Iterable
from functools import partial
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adadelta import adadelta
from torch.optim.adagrad import adagrad
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop
from torch.optim.sgd import sgd

from sparring.core.errors import InputError, NotFinite
from sparring.core.types import State
from sparring.graphs.cuda import CudaGraph
from sparring.ops.tensors import to_arrays
from sparring.optim.config import CONSTANTS, OptimiserConfig
from sparring.optim.matrices import is_matrix, muon, suits_muon

Measures = dict[str, Tensor]  # the scalars among them become metrics
Loss = tuple[Tensor, Measures]

# Kept for each weight. The others are Adam and its kin, with two moments and a count of steps.
MOMENTS = {"sgd": 0, "momentum": 1, "nesterov": 1, "adagrad": 1, "rmsprop": 1, "adadelta": 2}


class Optimiser:
    """Adam unless `config` names another. The gradient's norm is clipped to `max_norm`.

    With `bfloat16`, Muon works out the direction of its steps in that.
    """

    def __init__(
        self,
        parameters: Iterable[Tensor],
        config: OptimiserConfig | None = None,
        max_norm: float | None = None,
        bfloat16: bool = False,
    ) -> None:
        self.parameters = [parameter for parameter in parameters if parameter.requires_grad]
        if not self.parameters:
            raise InputError(
                "The network has no weights to learn. Add a dense link, or give it the role 'torso'."
            )
        self._config, self._max_norm, self._bfloat16 = config or OptimiserConfig(), max_norm, bfloat16
        self._constants, self.is_adam = self._config.constants(), self._config.type not in MOMENTS
        self._lr = torch.zeros((), device=self.parameters[0].device)  # a graph would freeze a number
        self._rate = 0.0
        self._moments = [
            (
                *(torch.zeros_like(parameter) for _ in range(MOMENTS.get(self._config.type, 2))),
                *([self._lr.clone()] if self.is_adam else []),
            )
            for parameter in self.parameters
        ]

    @property
    def moments(self) -> list[Tensor]:
        return [moment for moments in self._moments for moment in moments]

    def set_rate(self, lr: float) -> None:
        """The learning rate of the steps to come. It starts at 0."""
        if lr != self._rate:
            self._rate = lr
            self._lr.fill_(lr)

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self, in_graph: bool = False) -> Tensor:
        """Follow the gradients that `backward` has left, and give their norm before clipping."""
        pairs = zip(self.parameters, self._moments, strict=True)
        rows = [(weights, weights.grad, *moments) for weights, moments in pairs if weights.grad is not None]
        parameters, gradients, *_ = zip(*rows, strict=True)
        norm = torch.stack(torch._foreach_norm(gradients)).norm()
        # On a CPU, looking is free and usually saves a pass over the gradients.
        if self._max_norm is not None and (in_graph or not norm.is_cpu or norm > self._max_norm):
            nn.utils.clip_grads_with_norm_(parameters, self._max_norm, norm)
        if decay := self._config.weight_decay:
            torch._foreach_mul_([*filter(is_matrix, parameters)], 1 - self._lr * decay)
        if self._config.type == "muon":
            for weights, gradient, velocity, *_ in (row for row in rows if suits_muon(row[0])):
                step = muon(weights, gradient, velocity, self._constants["momentum"], self._bfloat16)
                weights.sub_(self._lr * step)
            rows = [row for row in rows if not suits_muon(row[0])]
        if rows:
            self._apply_rule(in_graph, *map(list, zip(*rows, strict=True)))
        return norm

    def _apply_rule(
        self, in_graph: bool, weights: list[Tensor], gradients: list[Tensor], *moments: Any
    ) -> None:
        kind, lr = self._config.type, self._lr if in_graph else self._lr.item()
        beta1, beta2, eps = (self._constants.get(key, 0) for key in CONSTANTS)
        plain: dict[str, Any] = {"lr": lr, "weight_decay": 0, "maximize": False}
        first, second, steps = (*moments, *[list[Any]()] * 3)[:3]
        steps = steps or [torch.zeros(()) for _ in weights]  # the other rules count them, but need no count
        if self.is_adam:
            plain |= {"beta1": beta1, "beta2": beta2, "amsgrad": False}
            adam(weights, gradients, first, second, [], steps, fused=True, eps=eps, **plain)
        elif kind == "adagrad":
            adagrad(weights, gradients, first, steps, lr_decay=0, eps=eps, **plain)
        elif kind == "rmsprop":
            plain |= {"alpha": beta2, "momentum": 0, "centered": False}
            rmsprop(weights, gradients, first, [], [], steps, eps=eps, **plain)
        elif kind == "adadelta":
            adadelta(weights, gradients, first, second, steps, rho=beta2, eps=eps, **plain)
        else:
            sgd(weights, gradients, first, momentum=beta1, dampening=0, nesterov=kind == "nesterov", **plain)

    def state(self) -> State:
        return {"moments": [to_arrays(moments) for moments in self._moments]}

    def restore(self, state: State) -> None:
        # Copying keeps each moment laid out like its parameter; fused Adam silently misreads any other.
        for moments, saved in zip(self._moments, state["moments"], strict=True):
            for moment, value in zip(moments, saved, strict=True):
                moment.copy_(torch.tensor(value))


class Update:
    """Called with a batch and a learning rate, it takes one gradient step on `loss(batch)`.

    With `graph` it is recorded once and then replayed, so the loss must run the same kernels whatever the
    data. The batch must then be a dict, a namespace or a dataclass of tensors. `prefix` goes before "loss"
    and "grad_norm".
    """

    def __init__(
        self, loss: Callable[[Any], Loss], optimiser: Optimiser, *, graph: bool = False, prefix: str = ""
    ) -> None:
        self.optimiser, self.graph, self._loss, self._prefix = optimiser, graph, loss, prefix
        self.state, self.restore = optimiser.state, optimiser.restore
        self._run: Callable[[Any], tuple[Measures, Tensor]] = partial(self._step, False)
        if graph and optimiser.is_adam and optimiser.parameters[0].is_cuda:
            self._run = CudaGraph(partial(self._step, True))
        elif graph and optimiser.is_adam:
            from sparring.graphs.cpu import CpuGraph  # Numba takes half a second to import

            self._run = CpuGraph(partial(self._step, True), otherwise=self._run)
        self._seen: dict[str, list[float]] = {}

    def __call__(self, batch: Any, lr: float) -> Measures:
        self.optimiser.set_rate(lr)
        measures, scalars = self._run(batch)
        names = [name for name, value in measures.items() if not value.ndim]
        for name, value in zip(names, scalars.tolist(), strict=True):
            if not math.isfinite(value):
                raise NotFinite(
                    "The loss or its gradient is NaN or infinite. Try a lower algo.lr, or smaller rewards."
                )
            self._seen.setdefault(name, []).append(value)
        return measures

    def _step(self, in_graph: bool, batch: Any) -> tuple[Measures, Tensor]:
        loss, measures = self._loss(batch)
        self.optimiser.zero_grad()
        loss.backward(inputs=self.optimiser.parameters)  # an actor's loss passes through a critic's weights
        norm = self.optimiser.step(in_graph)
        measures = {f"{self._prefix}loss": loss, f"{self._prefix}grad_norm": norm, **measures}
        return measures, torch.stack([value.detach() for value in measures.values() if not value.ndim])

    def metrics(self) -> dict[str, float]:
        """The mean of each scalar measure, since they were last asked for."""
        seen, self._seen = self._seen, {}
        return {name: fmean(values) for name, values in seen.items()}
