"""A list of instructions on tensors that stay where they are. Each is run as it is added."""

import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sparring.core.nested import Array
from sparring.core.simd import LANES
from sparring.graphs.interpreter import run
from sparring.graphs.operations import Op, Type

TYPES = {torch.float32: Type.FLOAT, torch.bool: Type.BYTE, torch.uint8: Type.BYTE, torch.int64: Type.LONG}
NEUTRAL = {Op.ADD: 0.0, Op.MAX: -np.inf, Op.MIN: np.inf}
ALIGNMENT, LOOPS = 64, 3
# In numbers. Past them PyTorch's product is quicker, or calling it is quicker than transposing a matrix.
SMALL_MATRIX, QUICK_COPY = 128 * 128, 64 * 128
Expression = Any  # a tensor, a number, or a tuple of an Op and expressions


class Program:
    def __init__(self) -> None:
        self._steps: list[Array | Callable[[], object]] = []
        self._free = defaultdict[int, list[Array]](list)
        self._own: dict[int, Array] = {}  # the memory of intermediate results, by its address
        self._others: dict[int, Any] = {}  # the storage of every other tensor, which must not be freed

    def steps(self) -> list[Callable[[], object]]:
        """To call in turn, for as long as this is kept."""
        found: list[Any] = []
        for is_call, group in groupby(self._steps, callable):
            steps = [*group]
            found += steps if is_call else [partial(run, np.array(steps))]
        return found

    def empty(self, shape: Sequence[int], dtype: torch.dtype = torch.float32) -> Tensor:
        """Once nothing refers to it, its memory is used again, and so stays in the cache."""
        if not (size := int(np.prod(shape)) * dtype.itemsize):
            return torch.empty(tuple(shape), dtype=dtype)
        if not (free := self._free[size]):
            block = np.zeros(size + ALIGNMENT, np.uint8)
            free.append(block[-block.ctypes.data % ALIGNMENT :][:size])
            self._own[free[0].ctypes.data] = free[0]
        weakref.finalize(lent := free[-1].view(), free.append, free.pop())
        return torch.from_numpy(lent).view(dtype).view(tuple(shape))

    def call(self, function: Callable[[], object]) -> None:
        """For what has no instruction. The caller has done it once."""
        self._steps.append(function)

    def evaluate(self, expression: Expression, out: Tensor | None = None) -> Tensor:
        if out is None and not isinstance(expression, tuple):
            return expression if isinstance(expression, Tensor) else torch.full((), float(expression))
        op, *given = expression if isinstance(expression, tuple) else (Op.COPY, expression)
        operands = torch.broadcast_tensors(*map(self.evaluate, given), *([] if out is None else [out]))
        out = self.empty(operands[0].shape) if out is None else out
        self._loop(op, out, *operands[: len(given)])
        return out

    def reduce(self, op: Op, expression: Expression, axes: Sequence[int] | int | None = None) -> Tensor:
        """Over those axes or else all, which are kept with the length 1."""
        x, axes = self.evaluate(expression), [axes] if isinstance(axes, int) else axes
        reduced = {axis % max(x.ndim, 1) for axis in axes} if axes else {*range(x.ndim)}
        shape = [1 if axis in reduced else side for axis, side in enumerate(x.shape)]
        if shape == [*x.shape]:
            return x
        if op == Op.ADD and reduced == {x.ndim - 2} and x.ndim <= 3 and x.shape[-1] % LANES == 0:
            return self.product(torch.ones(*shape[:-1], x.shape[-2]), x)  # as of a bias's gradient
        total = self.evaluate(NEUTRAL[op], self.empty(shape))
        self._loop(op, total.expand_as(x), total.expand_as(x), x)
        return total

    def product(self, a: Tensor, b: Tensor, start: Expression = 0) -> Tensor:
        """start + a·b, of matrices or of batches of them."""
        (rows, inner), columns = a.shape[-2:], b.shape[-1]
        a, b = (each if each.dtype == torch.float32 else self.evaluate((Op.COPY, each)) for each in (a, b))
        is_transposed = b.stride(-1) > 1 and inner * columns > QUICK_COPY
        if is_transposed or min(rows, inner) * columns > SMALL_MATRIX:
            return self._product_by_pytorch(a.detach(), b.detach(), start)
        start = self.evaluate(start)
        b, start = self._in_vectors(b), self._in_vectors(start.expand(*start.shape[:-1], columns))
        out = self.empty((*a.shape[:-1], b.shape[-1]))
        operands = [each if each.ndim == 3 else each[None] for each in (out, a, b, start.expand_as(out))]
        strides = [[4 * stride for stride in each.stride()] for each in operands]
        self._add([Op.PRODUCT, *operands[0].shape, inner], operands, strides)
        return out[..., :columns]

    def _product_by_pytorch(self, a: Tensor, b: Tensor, start: Expression) -> Tensor:
        out = self.empty((*a.shape[:-1], b.shape[-1]))
        if isinstance(start, int) and start == 0:
            call = partial(torch.matmul, a, b, out=out.detach())
        else:
            add = torch.addmm if a.ndim == 2 else torch.baddbmm
            call = partial(add, self.evaluate(start).detach(), a, b, out=out.detach())
        call()
        self.call(call)
        return out

    def _in_vectors(self, x: Tensor) -> Tensor:
        """With contiguous rows, which zeros fill up to whole vectors."""
        if x.stride(-1) == 1 and x.shape[-1] % LANES == 0:
            return x
        padding = -x.shape[-1] % LANES
        padded = functional.pad(torch.zeros(x.shape), (0, padding)) if padding else self.empty(x.shape)
        self.evaluate(x, padded[..., : x.shape[-1]])
        return padded

    def _loop(self, op: Op, *operands: Tensor) -> None:
        """Axes are merged where they can be. The innermost is a long contiguous one, or else the longest."""
        if not operands[0].numel():
            return
        axes: list[tuple[int, list[int]]] = []
        for axis, length in ((axis, length) for axis, length in enumerate(operands[0].shape) if length > 1):
            strides = [each.stride(axis) * each.itemsize for each in operands]
            if axes and axes[-1][1] == [length * stride for stride in strides]:
                length *= axes.pop()[0]
            axes.append((length, strides))
        if len(axes) > LOOPS:
            for parts in zip(*operands, strict=True):
                self._loop(op, *parts)
            return
        if axes and axes[-1][0] < LANES:
            axes.sort(key=lambda axis: axis[0])
        lengths, by_axis = zip(*[(1, [0] * len(operands))] * (LOOPS - len(axes)), *axes, strict=True)
        self._add([op, *lengths, 0], operands, [*zip(*by_axis, strict=True)])

    def _add(self, head: list[int], operands: Sequence[Tensor], strides: Sequence[Sequence[int]]) -> None:
        rows = [
            [each.data_ptr(), TYPES[each.dtype], *its] for each, its in zip(operands, strides, strict=True)
        ]
        unused = [[0, Type.UNUSED, 0, 0, 0]] * (4 - len(rows))
        for storage in (each.untyped_storage() for each in operands):
            if storage.data_ptr() not in self._own:
                self._others[storage.data_ptr()] = storage
        self._steps.append(instruction := np.array([head, *rows, *unused], np.int64))
        run(instruction[None])
