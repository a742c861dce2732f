"""A list of instructions on tensors that stay where they are. Each is run as it is added."""

import math
import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.core.nested import Array
from sparring.core.simd import LANES
from sparring.graphs import products
from sparring.graphs.operations import REGISTERS, Op, Type
from sparring.graphs.stages import Stage, Stages, aligned

TYPES = {torch.float32: Type.FLOAT, torch.bool: Type.BYTE, torch.uint8: Type.BYTE, torch.int64: Type.LONG}
NEUTRAL = {Op.ADD: 0.0, Op.MAX: -np.inf, Op.MIN: np.inf}
LOOPS = 3
LEAST_NUMBERS, LEAST_MULTIPLY_ADDS = 32_768, 1_200_000  # that are worth a thread
Expression = Any  # a tensor, a number, or a tuple of an Op and expressions
Instruction = tuple[Any, ...]  # an Op, the output and the operands. Each is a tensor, or a register's number


class Program:
    def __init__(self) -> None:
        self.stages: list[Stage] = []  # they may be run for as long as this is kept
        self._free = defaultdict[int, list[Array]](list)
        self._own: dict[int, Array] = {}  # the memory of intermediate results, by its address
        self._others: dict[int, Any] = {}  # the storage of every other tensor, which must not be freed

    def empty(self, shape: Sequence[int], dtype: torch.dtype = torch.float32) -> Tensor:
        """Once nothing refers to it, its memory is used again, and so stays in the cache."""
        if not (size := int(np.prod(shape)) * dtype.itemsize):
            return torch.empty(tuple(shape), dtype=dtype)
        if not (free := self._free[size]):
            free.append(aligned(size))
            self._own[free[0].ctypes.data] = free[0]
        weakref.finalize(lent := free[-1].view(), free.append, free.pop())
        return torch.from_numpy(lent).view(dtype).view(tuple(shape))

    def owns(self, tensor: Tensor) -> bool:
        return tensor.untyped_storage().data_ptr() in self._own

    def call(self, function: Callable[[], object]) -> None:
        """For what has no instruction. The caller has done it once."""
        self.stages.append(function)

    def evaluate(self, expression: Expression, out: Tensor | None = None) -> Tensor:
        """In one pass over the memory, however many operations it has."""
        if out is None and not isinstance(expression, tuple):
            return expression if isinstance(expression, Tensor) else torch.full((), float(expression))
        out = self.empty(shape_of(expression)) if out is None else out
        expression = expression if isinstance(expression, tuple) else (Op.COPY, expression)
        shape = shape_of((*expression, out))
        self._loop(self._fused(expression, out.expand(shape), shape))
        return out

    def reduce(self, op: Op, expression: Expression, axes: Sequence[int] | int | None = None) -> Tensor:
        """Over those axes or else all, which are kept with the length 1."""
        sides, axes = shape_of(expression), [axes] if isinstance(axes, int) else axes
        reduced = {axis % max(len(sides), 1) for axis in axes} if axes else {*range(len(sides))}
        shape = tuple(1 if axis in reduced else side for axis, side in enumerate(sides))
        if shape == sides:
            return self.evaluate(expression)
        is_of_rows = isinstance(expression, Tensor) and reduced == {len(sides) - 2} and len(sides) <= 3
        if op == Op.ADD and is_of_rows and sides[-1] % LANES == 0:  # as a bias's gradient is
            return self.product(torch.ones(*shape[:-1], sides[-2]), expression)
        total = self.evaluate(NEUTRAL[op], self.empty(shape))
        self.evaluate((op, total, expression), total)
        return total

    def product(self, a: Tensor, b: Tensor, start: Expression = 0) -> Tensor:
        """start + a·b, of matrices or of batches of them."""
        (rows, inner), columns = a.shape[-2:], b.shape[-1]
        a, b = (each if each.dtype == torch.float32 else self.evaluate((Op.COPY, each)) for each in (a, b))
        is_plain = isinstance(start, int) and start == 0
        if is_plain and a.stride(-2) == 1 and _is_quicker_transposed(a, b):
            return self.product(b.mT, a.mT).mT
        width = -(-columns // LANES) * LANES
        start = torch.zeros(width) if is_plain else self.evaluate(start)
        if start.shape[-1:] != (width,) or start.stride(-1) != 1:
            start = self._padded(start, columns, width)
        out = self.empty((*a.shape[:-1], width))
        four = [each if each.ndim == 3 else each[None] for each in (out, a, b, start.expand_as(out))]
        # Each has three of the loops over the batch, the rows, the columns and the sum.
        operands = four[0][..., None], four[1][:, :, None], four[2].mT[:, None], four[3][..., None]
        strides = [
            [4 * stride * (side > 1) for side, stride in zip(each.shape, each.stride(), strict=True)]
            for each in operands
        ]
        lengths = [len(four[0]), rows, columns, inner]
        table = self._table(Op.PRODUCT, lengths, operands, strides)
        self._add(table[None], len(four[0]) * rows * width * inner // LEAST_MULTIPLY_ADDS)
        return out[..., :columns]

    def _padded(self, x: Tensor, columns: int, width: int) -> Tensor:
        padded = torch.zeros(*x.shape[:-1], width)
        self.evaluate(x, padded[..., :columns])
        return padded

    def _fused(
        self, expression: Expression, out: Any, shape: Sequence[int], free: int = 0
    ) -> list[Instruction]:
        """Parts of the whole shape stay in the registers from `free` on. Smaller ones are done first."""
        (op, *given), earlier, operands = expression, list[Instruction](), list[Any]()
        for each in given:
            if isinstance(each, tuple) and free < REGISTERS and math.prod(shape_of(each)) == math.prod(shape):
                earlier += self._fused(each, free, shape, free)
                operands.append(free)
                free += 1
            else:
                operands.append(self.evaluate(each).expand(shape))
        return [*earlier, (op, out, *operands)]

    def _loop(self, instructions: list[Instruction]) -> None:
        """Axes are merged where they can be. The innermost is a long contiguous one, or else the longest."""
        tensors = [each for instruction in instructions for each in instruction if isinstance(each, Tensor)]
        if not tensors[0].numel():
            return
        axes: list[tuple[int, list[int]]] = []
        for axis, length in ((axis, length) for axis, length in enumerate(tensors[0].shape) if length > 1):
            strides = [each.stride(axis) * each.itemsize for each in tensors]
            if axes and axes[-1][1] == [length * stride for stride in strides]:
                length *= axes.pop()[0]
            axes.append((length, strides))
        if len(axes) > LOOPS:
            for row in range(len(tensors[0])):
                self._loop(
                    [(*(x[row] if isinstance(x, Tensor) else x for x in each),) for each in instructions]
                )
            return
        if axes and axes[-1][0] < LANES:
            axes.sort(key=lambda axis: axis[0])
        blank = (1, [0] * len(tensors))
        lengths, by_axis = zip(*[blank] * (LOOPS - len(axes)), *axes, blank, strict=True)
        by_tensor = zip(*by_axis, strict=True)
        tables = [self._table(op, lengths, operands, by_tensor) for op, *operands in instructions]
        self._add(np.array(tables), len(tables) * tensors[0].numel() // LEAST_NUMBERS)

    def _table(self, op: Op, lengths: Sequence[int], operands: Sequence[Any], strides: Any) -> Array:
        """As the interpreter reads an instruction. It takes strides for the operands that are tensors."""
        table, strides = np.zeros((5, 6), np.int64), iter(strides)
        table[0, :5], table[1:, 1] = (op, *lengths), Type.UNUSED
        for row, each in zip(table[1:], operands, strict=False):
            if not isinstance(each, Tensor):
                row[:2] = each, Type.REGISTER
                continue
            row[:] = each.data_ptr(), TYPES[each.dtype], *next(strides)
            if not self.owns(each):
                self._others[each.untyped_storage().data_ptr()] = each.untyped_storage()
        return table

    def _add(self, tables: Array, most_parts: int) -> None:
        self.stages.append(_in_parts(tables, min(most_parts, torch.get_num_threads())))
        Stages([tables[None]]).run()


def shape_of(expression: Expression) -> tuple[int, ...]:
    if isinstance(expression, tuple):
        return np.broadcast_shapes(*map(shape_of, expression[1:]))
    return tuple(expression.shape) if isinstance(expression, Tensor) else ()


def _is_quicker_transposed(a: Tensor, b: Tensor) -> bool:
    """If most lanes would be idle, or only b has many zeros. Those change no number, so they may decide."""
    rows, columns = a.shape[-2], b.shape[-1]
    if min(rows, columns) < products.WIDE:
        return 2 * columns <= LANES <= rows
    first, second = (products.SAMPLES * each.count_nonzero() / each.numel() for each in (a, b))
    return bool(second <= products.MOST_NONZERO < first)


def _in_parts(tables: Array, count: int) -> Array:
    """Cut along the outermost loop that is long enough, and that nothing is summed over."""
    for loop in range(LOOPS if count > 1 else 0):
        length, unit = tables[0, 0, 1 + loop], LANES if loop == LOOPS - 1 else 1
        if tables[-1, 1, 2 + loop] and (length % (count * unit) == 0 or length >= 8 * count * unit):
            parts = np.array([tables] * count)
            cuts = [*(length * part // count // unit * unit for part in range(count)), length]
            for part, (start, stop) in zip(parts, pairwise(cuts), strict=True):
                part[:, 0, 1 + loop] = stop - start
                part[:, 1:, 0] += start * part[:, 1:, 2 + loop]
            return parts
    return tables[None]
