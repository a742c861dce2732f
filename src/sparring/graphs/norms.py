"""Layer norm and batch norm, and their gradients, as a CPU graph's instructions. The arguments are ATen's."""

import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from sparring.graphs.operations import Op
from sparring.graphs.program import Expression, Program

ADD, SUB, MUL, DIV, ADD_PRODUCT = Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.ADD_PRODUCT


def layer_norm(
    p: Program, x: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> Expression:
    mean, variance = _moments(p, x, range(-len(shape), 0))
    scale = p.evaluate(_scale(variance, eps))
    return _affine((MUL, (SUB, x, mean), scale), weight, bias), mean, scale


def layer_norm_gradients(
    p: Program,
    g: Tensor,
    x: Tensor,
    shape: Sequence[int],
    mean: Tensor,
    scale: Tensor,
    weight: Any,
    *others: Any,
) -> Expression:
    rows, axes, wanted = range(x.ndim - len(shape)), range(-len(shape), 0), others[1]
    if not rows:
        return None
    standard, weighted = (MUL, (SUB, x, mean), scale), _affine(g, weight, None)
    sums = p.reduce(ADD, weighted, axes), p.reduce(ADD, (MUL, weighted, standard), axes)
    of_weight = wanted[1] and p.reduce(ADD, (MUL, g, standard), rows)
    of_x = _of_inputs(weighted, standard, scale, *sums, math.prod(shape))
    return of_x, of_weight, wanted[2] and p.reduce(ADD, g, rows)


def batch_norm(p: Program, x: Tensor, *given: Any) -> tuple[Tensor, Tensor, Tensor]:
    *by_feature, is_training, momentum, eps = given
    (weight, bias, mean, variance), count = _for_features(x, by_feature), x.numel() // x.shape[1]
    if is_training:
        running, (mean, variance) = (mean, variance), _moments(p, x, _other_axes(x))
        for kept, found in zip(running, (mean, (MUL, variance, count / max(count - 1, 1))), strict=True):
            if kept is not None:
                p.evaluate((Op.LERP, kept, found, momentum), kept)
    scale = p.evaluate(_scale(variance, eps))
    out = p.evaluate(_affine((SUB, x, mean), _affine(scale, weight, None), bias))
    return out, p.evaluate((Op.COPY, mean)).flatten(), scale.flatten()


def batch_norm_gradients(p: Program, g: Tensor, x: Tensor, *given: Any) -> Expression:
    *by_feature, is_training, _, _ = given
    weight, _, _, mean, scale = _for_features(x, by_feature)
    standard, axes = (MUL, (SUB, x, mean), scale), _other_axes(x)
    of_bias, of_weight = p.reduce(ADD, g, axes), p.reduce(ADD, (MUL, g, standard), axes)
    factor, count = _affine(scale, weight, None), x.numel() // x.shape[1]
    of_x = _of_inputs(g, standard, factor, of_bias, of_weight, count) if is_training else (MUL, g, factor)
    return of_x, of_weight, of_bias


def _moments(p: Program, x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor]:
    share = 1 / math.prod(x.shape[axis] for axis in axes)
    mean = p.evaluate((MUL, p.reduce(ADD, x, axes), share))
    return mean, p.evaluate((MUL, p.reduce(ADD, (Op.SQUARED_DIFFERENCE, x, mean), axes), share))


def _scale(variance: Tensor, eps: float) -> Expression:
    return DIV, 1, (Op.SQRT, (ADD, variance, eps))


def _affine(x: Expression, weight: Expression, bias: Expression) -> Expression:
    if weight is None:
        return x if bias is None else (ADD, x, bias)
    return (MUL, x, weight) if bias is None else (ADD_PRODUCT, bias, x, weight)


def _of_inputs(
    g: Expression, standard: Expression, scale: Expression, total: Tensor, along: Tensor, count: int
) -> Expression:
    """scale·(g − mean(g) − x̂·mean(g·x̂)), from those two sums."""
    return MUL, (ADD_PRODUCT, (SUB, g, (DIV, total, count)), standard, (DIV, along, -count)), scale


def _other_axes(x: Tensor) -> list[int]:
    return [0, *range(2, x.ndim)]


def _for_features(x: Tensor, vectors: Sequence[Tensor | None]) -> list[Any]:
    return [None if each is None else each.view(1, -1, *[1] * (x.ndim - 2)) for each in vectors]
