"""Dense layers that pass over the zeros that ReLUs leave, in their inputs and in their gradients."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from sparring.networks.kernels.plain import is_plain
from sparring.networks.kernels.threads import in_parts

UNIT = 32  # the kernel takes multiples of so many columns
LEAST_MULTIPLY_ADDS, THREAD_MULTIPLY_ADDS = 4_000_000, 8_000_000  # below them, setting up costs more


class SparseLinear(nn.Linear):
    """For a network that is never recorded as a graph, which would not see the kernel."""

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """It is PyTorch's own, wherever that is as fast."""
    if is_plain(x) and x.shape[1:] == weight.shape[1:]:
        fits = all(side % UNIT == 0 for side in weight.shape) and len(weight) > UNIT
        if fits and len(x) * weight.numel() >= LEAST_MULTIPLY_ADDS:
            return _Linear.apply(x, weight, bias)
    return functional.linear(x, weight, bias)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(x, weight)
        return _product(x, weight.T, bias)

    @staticmethod
    def backward(context: Any, of_output: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), needs = context.saved_tensors, context.needs_input_grad
        product = torch.mm if torch.is_grad_enabled() else _product  # a gradient penalty differentiates this
        of_x = product(of_output, weight) if needs[0] else None
        return of_x, product(of_output.T, x) if needs[1] else None, of_output.sum(0) if needs[2] else None


def _product(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    from sparring.graphs import products  # Numba takes half a second to import

    (rows, inner), columns = a.shape, b.shape[1]
    out, start = torch.empty(rows, columns), torch.zeros(columns) if bias is None else bias.contiguous()
    # Threads share out the longer side, so that each reads a part of the larger matrix.
    height, width = (1, columns) if rows > columns else (rows, products.WIDE)

    def work(part: slice) -> None:
        top, left = (part.start, 0) if rows > columns else (0, part.start * width)
        sides = (part.stop, columns) if rows > columns else (rows, min(part.stop * width, columns))
        scratch = torch.empty(products.SCRATCH_BYTES, dtype=torch.uint8)
        given = (
            _from(out, top, left),
            _from(a, top, 0),
            _from(b, 0, left),
            (start.data_ptr() + 4 * left, 0, 4),
        )
        products.product(*given, (sides[0] - top, sides[1] - left, inner), scratch.data_ptr())

    count = rows if rows > columns else -(-columns // width)
    in_parts(work, count, -(-THREAD_MULTIPLY_ADDS // (height * width * inner)))
    return out


def _from(matrix: Tensor, row: int, column: int) -> tuple[int, int, int]:
    down, across = matrix.stride()
    return matrix.data_ptr() + 4 * (row * down + column * across), 4 * down, 4 * across
