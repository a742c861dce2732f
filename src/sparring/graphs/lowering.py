"""PyTorch's operators as a CPU graph's instructions, by their names in ATen.

Each rule takes the program and the operator's arguments, and gives an expression or a list of them. It gives
None for a case that it leaves to PyTorch.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from sparring.graphs import norms
from sparring.graphs.operations import Op
from sparring.graphs.program import Expression, Program, shape_of

SHORT = 64  # a row, for a product to be the quickest way to its running sums
ADD, SUB, MUL, DIV, MAX, MIN = Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.MAX, Op.MIN
ADD_PRODUCT, WHERE, LESS, EQUAL, EXP, SQRT = Op.ADD_PRODUCT, Op.WHERE, Op.LESS, Op.EQUAL, Op.EXP, Op.SQRT


def _times(x: Expression, factor: float) -> Expression:
    return x if factor == 1 else (MUL, x, factor)


def _clamp(_: Program, x: Expression, min: Expression = None, max: Expression = None) -> Expression:
    x = x if min is None else (MAX, x, min)
    return x if max is None else (MIN, x, max)


def _reduction(op: Op) -> Callable[..., Tensor]:
    return lambda p, x, dim=None, keepdim=False, dtype=None: p.reduce(op, x, dim)


def _mean(p: Program, x: Expression, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Expression:
    total = p.reduce(ADD, x, dim)
    return MUL, total, total.numel() / math.prod(shape_of(x))


def _norm(p: Program, x: Tensor, order: float = 2, dim: Any = None, keepdim: bool = False) -> Expression:
    return (SQRT, p.reduce(ADD, (MUL, x, x), dim)) if order == 2 else None


def _cumsum(p: Program, x: Tensor, dim: int) -> Tensor | None:
    if dim % x.ndim < x.ndim - 1 or (length := x.shape[-1]) > SHORT or not x.is_contiguous():
        return None
    return p.product(x.view(-1, length), torch.ones(length, length).triu()).view(x.shape)


def _product(p: Program, start: Tensor, a: Tensor, b: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    return p.product(p.evaluate(_times(a, alpha)), b, _times(start, beta))


def _softmax(p: Program, x: Tensor, dim: int, _: bool) -> Expression:
    powers = p.evaluate((EXP, (SUB, x, p.reduce(MAX, x, dim))))
    return DIV, powers, p.reduce(ADD, powers, dim)


def _log_softmax(p: Program, x: Tensor, dim: int, _: bool) -> Expression:
    lowered = p.evaluate((SUB, x, p.reduce(MAX, x, dim)))
    return SUB, lowered, (Op.LOG, p.reduce(ADD, (EXP, lowered), dim))


def _at(x: Tensor, dim: int, index: Tensor, values: Tensor) -> Expression:
    """In the shape of x: the values at the index, and 0 elsewhere. None, unless it picks one of each row."""
    places = torch.arange(x.shape[dim], dtype=torch.float32).view(-1, *[1] * (x.ndim - 1 - dim % x.ndim))
    return (WHERE, (EQUAL, index, places), values, 0) if index.shape == x.narrow(dim, 0, 1).shape else None


def _gather(p: Program, x: Tensor, dim: int, index: Tensor, sparse_grad: bool = False) -> Expression:
    return (picked := _at(x, dim, index, x)) and p.reduce(ADD, picked, dim)


def _cat(p: Program, parts: Sequence[Tensor], dim: int = 0) -> Tensor:
    out = p.empty(torch.cat([*parts], dim).shape)
    for part, place in zip(parts, out.split([each.shape[dim] for each in parts], dim), strict=True):
        p.evaluate(part, place)
    return out


def _gradient_of_view(view: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def rule(p: Program, gradient: Tensor, shape: Sequence[int], *where: Any) -> Tensor:
        p.evaluate(gradient, view(out := p.evaluate(0, p.empty(shape)), *where))
        return out

    return rule


def _adam(
    p: Program, *lists: Sequence[Tensor], lr: Tensor, beta1: float, beta2: float, eps: float, **_: Any
) -> Any:
    """Without weight decay or AMSGrad, as `Optimiser` calls it."""
    # These are −(1 − βᵗ), and the minus turns the step against the gradient.
    steps = _cat(p, [each[None] for each in lists[5]])
    bias1, bias2 = ((Op.EXPM1, (MUL, steps, math.log(beta or 1e-30))) for beta in (beta1, beta2))
    rates, scales = p.evaluate((DIV, lr, bias1)), p.evaluate((SQRT, (DIV, -1, bias2)))
    for weights, gradient, first, second, rate, scale in zip(*lists[:4], rates, scales, strict=True):
        p.evaluate((Op.LERP, first, gradient, 1 - beta1), first)
        p.evaluate((Op.LERP, second, (MUL, gradient, gradient), 1 - beta2), second)
        size = ADD_PRODUCT, eps, (SQRT, second), scale
        p.evaluate((ADD_PRODUCT, weights, (DIV, first, size), rate), weights)


def _plain(op: Op) -> Callable[..., Expression]:
    return lambda _, *operands: (op, *operands)


def _constant(value: float) -> Callable[..., float]:
    return lambda *_, **__: value


RULES: dict[str, Callable[..., Any]] = {
    **{
        op.name.lower(): _plain(op)
        for op in (MUL, EXP, SQRT, Op.TANH, Op.LOG, Op.LOG1P, Op.EXPM1, Op.COS, Op.LERP, WHERE)
    },
    **dict.fromkeys(("zero", "zeros", "zeros_like", "new_zeros"), _constant(0)),
    **dict.fromkeys(("ones", "ones_like", "new_ones"), _constant(1)),
    **dict.fromkeys(("clone", "_to_copy"), lambda _, x, **__: (Op.COPY, x)),
    **dict.fromkeys(("copy", "fill"), lambda _, x, values, *__: (Op.COPY, values)),
    "scalar_tensor": lambda _, value, **__: value,
    "add": lambda _, a, b, alpha=1: (ADD, a, b) if alpha == 1 else (ADD_PRODUCT, a, b, alpha),
    "sub": lambda _, a, b, alpha=1: (SUB, a, _times(b, alpha)),
    "rsub": lambda _, a, b, alpha=1: (SUB, b, _times(a, alpha)),
    "div": lambda _, a, b, rounding_mode=None: None if rounding_mode else (DIV, a, b),
    "addcmul": lambda _, a, b, c, value=1: (ADD_PRODUCT, a, b, _times(c, value)),
    "neg": lambda _, x: (MUL, x, -1),
    "reciprocal": lambda _, x: (DIV, 1, x),
    "abs": lambda _, x: (MAX, x, (MUL, x, -1)),
    "pow": lambda _, x, power: (
        None if isinstance(power, Tensor) else {1: (Op.COPY, x), 2: (MUL, x, x)}.get(power)
    ),
    "maximum": _plain(MAX),
    "minimum": _plain(MIN),
    "clamp": _clamp,
    "relu": lambda _, x: (MAX, x, 0),
    "threshold_backward": _plain(Op.RELU_GRADIENT),
    "tanh_backward": _plain(Op.TANH_GRADIENT),
    "lt": _plain(LESS),
    "le": _plain(Op.AT_MOST),
    "eq": _plain(EQUAL),
    "gt": lambda _, a, b: (LESS, b, a),
    "ge": lambda _, a, b: (Op.AT_MOST, b, a),
    **dict.fromkeys(("logical_and", "bitwise_and"), lambda _, a, b: (WHERE, a, b, 0)),
    **dict.fromkeys(("logical_not", "bitwise_not"), lambda _, x: (EQUAL, x, 0)),
    "masked_fill": lambda _, x, mask, value: (WHERE, mask, value, x),
    "sum": _reduction(ADD),
    "amax": _reduction(MAX),
    "amin": _reduction(MIN),
    "max": lambda p, x, *others: None if others else p.reduce(MAX, x),
    "mean": _mean,
    "cumsum": _cumsum,
    "linalg_vector_norm": _norm,
    "_foreach_norm": lambda p, tensors, order=2: [_norm(p, each, order) for each in tensors],
    **dict.fromkeys(("mm", "bmm"), Program.product),
    **dict.fromkeys(("addmm", "baddbmm"), _product),
    "native_layer_norm": norms.layer_norm,
    "native_layer_norm_backward": norms.layer_norm_gradients,
    "native_batch_norm_backward": norms.batch_norm_gradients,
    "_softmax": _softmax,
    "_log_softmax": _log_softmax,
    "_softmax_backward_data": lambda p, g, y, dim, _: (MUL, y, (SUB, g, p.reduce(ADD, (MUL, g, y), dim))),
    "_log_softmax_backward_data": lambda p, g, y, dim, _: (SUB, g, (MUL, (EXP, y), p.reduce(ADD, g, dim))),
    "gather": _gather,
    "scatter_add": lambda _, x, dim, index, values: (
        (spread := _at(x, dim, index, values)) and (ADD, x, spread)
    ),
    "cat": _cat,
    "stack": lambda p, parts, dim=0: _cat(p, [each.unsqueeze(dim) for each in parts], dim),
    "slice_backward": _gradient_of_view(torch.ops.aten.slice),
    "select_backward": _gradient_of_view(torch.select),
}
# These change some of their arguments, and make their own results.
FUSED: dict[str, Callable[..., Any]] = {"_fused_adam_": _adam, "native_batch_norm": norms.batch_norm}
