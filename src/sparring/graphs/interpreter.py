"""The compiled loops that run the instructions of a CPU graph.

An instruction is a table of 5×6 integers. The first row is the operation and four lengths to loop over, of
which a product sums over the last. The others are the output and three operands: an address, a type, and
a stride in bytes for each loop. Arithmetic is in float32, whatever the types.
"""

from typing import Any

import numpy as np
from numba import carray  # type: ignore[attr-defined]
from numpy.lib.stride_tricks import as_strided

from sparring.core import simd
from sparring.core.nested import Array
from sparring.core.simd import LANES, if_at_most, if_equal, if_less, inlined, kernel, load, pointer, store
from sparring.graphs.operations import REGISTERS, Op, Type

CHUNK = 512  # numbers at a time
ROWS, DEPTH = 258, 256  # of a block of a product's first matrix, which fits the second-level cache
SCRATCH_BYTES = 4 * max((REGISTERS + 4) * CHUNK, DEPTH * LANES)


@kernel
def execute(instructions: Array, scratch: int) -> None:
    """One product, or elementwise instructions with the same loops. `scratch` is an address."""
    if instructions[0, 0, 0] == Op.PRODUCT:
        _product(instructions[0], scratch)
        return
    rows, columns, length = instructions[0, 0, 1:4]
    for i in range(rows):
        for j in range(columns):
            k = 0
            while k < length:
                count = min(CHUNK, length - k)
                count -= count % LANES if count > LANES else 0
                for number in range(len(instructions)):
                    _elementwise(instructions, number, (i, j, k), count, scratch)
                k += count


@kernel
def _product(each: Array, scratch: int) -> None:
    """The second matrix is copied a panel at a time, which then stays in the first-level cache."""
    batch, rows, columns, inner = each[0, 1:5]
    panel = carray(pointer(scratch, np.float32), (DEPTH, LANES))
    for n in range(batch):
        for top in range(0, rows, ROWS):
            height = min(ROWS, rows - top)
            for first in range(0, inner, DEPTH):
                depth = min(DEPTH, inner - first)
                a = _matrix(_address(each[2], (n, top, 0, first)), (height, depth), (each[2, 3], each[2, 5]))
                for left in range(0, columns, LANES):
                    at, start = (n, top, left, first), each[1 if first else 4]
                    _pack(_address(each[3], at), each[3], panel[:depth], min(LANES, columns - left))
                    out = _matrix(_address(each[1], at), (height, LANES), (each[1, 3], 4))
                    simd.multiply(
                        a, panel[:depth], _matrix(_address(start, at), out.shape, (start[3], 4)), out
                    )


@inlined
def _pack(address: int, operand: Array, panel: Array, width: int) -> None:
    across, down = operand[4], operand[5]
    if width == LANES and across == 4:
        for k in range(len(panel)):
            store(panel, (k, 0), load(_floats(address + k * down, LANES), (0,)))
    elif width == LANES:
        for left in range(0, LANES, 4):  # many more rows at once could evict each other from the cache
            for k in range(len(panel)):
                for j in range(left, left + 4):
                    panel[k, j] = pointer(address + k * down + j * across, np.float32)[0]
    else:
        for k in range(len(panel)):
            store(panel, (k, 0), simd.broadcast(0))
            for j in range(width):
                panel[k, j] = pointer(address + k * down + j * across, np.float32)[0]


@inlined
def _floats(address: int, count: int) -> Any:
    return carray(pointer(address, np.float32), count)


@inlined
def _matrix(address: int, shape: tuple[int, int], strides: tuple[int, int]) -> Any:
    return as_strided(_floats(address, 1), shape, strides)


@inlined
def _address(operand: Array, at: tuple[int, int, int, int]) -> Any:
    return operand[0] + at[0] * operand[2] + at[1] * operand[3] + at[2] * operand[4] + at[3] * operand[5]


@inlined
def _elementwise(
    instructions: Array, number: int, at: tuple[int, int, int], count: int, scratch: int
) -> None:
    """Of one chunk. Operands that are not whole vectors of floats in a row go through spare registers."""
    each = carray(pointer(np.int64(instructions.ctypes.data) + 240 * number, np.int64), (5, 6))
    op, kind, stride, spare = each[0, 0], each[1, 1], each[1, 4], scratch + 4 * CHUNK * REGISTERS
    place = _place(each[1], at, scratch)
    b = _read(each[3], _place(each[3], at, scratch), count, spare + 4 * CHUNK)
    if kind == Type.FLOAT and stride == 0 and each[0, 3] > 1:
        _reduce(op, b, count, _floats(place, 1))
        return
    a = _read(each[2], _place(each[2], at, scratch), count, spare + 8 * CHUNK)
    c = _read(each[4], _place(each[4], at, scratch), count, spare + 12 * CHUNK)
    out = place if _is_direct(each[1], count) else spare
    _apply(op, a, b, c, _floats(out, count))
    if out != place:
        _write(_floats(out, count), place, kind, stride)


@inlined
def _place(operand: Array, at: tuple[int, int, int], scratch: int) -> Any:
    return scratch + 4 * CHUNK * operand[0] if operand[1] == Type.REGISTER else _address(operand, (*at, 0))


@inlined
def _is_direct(operand: Array, count: int) -> Any:
    return operand[1] == Type.REGISTER or (
        operand[1] == Type.FLOAT and operand[4] == 4 and count % LANES == 0
    )


@inlined
def _read(operand: Array, address: int, count: int, spare: int) -> tuple[int, int]:
    """The address of those numbers as floats, and their stride: 4, or 0 if one vector stands for them all."""
    kind, stride, found = operand[1], operand[4], _floats(spare, count)
    if _is_direct(operand, count):
        return address, 4
    if kind == Type.FLOAT and stride == 0:
        store(found, (0,), simd.broadcast(pointer(address, np.float32)[0]))
    elif kind == Type.FLOAT:
        for k in range(count):
            found[k] = pointer(address + k * stride, np.float32)[0]
    elif kind == Type.BYTE:
        for k in range(count):
            found[k] = pointer(address + k * stride, np.uint8)[0]
    elif kind == Type.LONG:
        for k in range(count):
            found[k] = pointer(address + k * stride, np.int64)[0]
    return spare, 0 if kind == Type.UNUSED or (kind == Type.FLOAT and stride == 0) else 4


@inlined
def _write(values: Array, address: int, kind: int, stride: int) -> None:
    if kind == Type.FLOAT:
        for k in range(len(values)):
            pointer(address + k * stride, np.float32)[0] = values[k]
    elif kind == Type.BYTE:
        for k in range(len(values)):
            pointer(address + k * stride, np.uint8)[0] = values[k] != 0
    else:
        for k in range(len(values)):
            pointer(address + k * stride, np.int64)[0] = np.int64(values[k])


@inlined
def _reduce(op: int, b: tuple[int, int], count: int, total: Array) -> None:
    found, values = total[0], _floats(b[0], count if b[1] else 1)
    if op == Op.ADD:
        for k in range(len(values)):
            found += values[k] if b[1] else values[k] * np.float32(count)
    else:
        for k in range(len(values)):
            found = max(found, values[k]) if op == Op.MAX else min(found, values[k])
    total[0] = found


@inlined
def _apply(op: int, a: tuple[int, int], b: tuple[int, int], c: tuple[int, int], out: Array) -> None:
    if op >= Op.LOG:
        for k in range(len(out)):
            out[k] = _of_number(op, _floats(a[0] + k * a[1], 1)[0])
    else:
        for k in range(0, len(out), LANES):
            store(out, (k,), _of_vectors(op, _vector(a, k), _vector(b, k), _vector(c, k)))


@inlined
def _vector(operand: tuple[int, int], k: int) -> Any:
    return load(_floats(operand[0] + k * operand[1], LANES), (0,))


@inlined
def _of_number(op: int, a: float) -> Any:
    match op:
        case Op.LOG:
            return np.log(a)
        case Op.LOG1P:
            return np.log1p(a)
        case Op.EXPM1:
            return np.expm1(a)
    return np.cos(a)


@inlined
def _of_vectors(op: int, a: Any, b: Any, c: Any) -> Any:
    match op:
        case Op.ADD:
            return a + b
        case Op.SUB:
            return a - b
        case Op.MUL:
            return a * b
        case Op.DIV:
            return a / b
        case Op.MAX:
            return if_less((a, b, b, a))
        case Op.MIN:
            return if_less((b, a, b, a))
        case Op.ADD_PRODUCT:
            return a + b * c
        case Op.LERP:
            return a + c * (b - a)
        case Op.SQUARED_DIFFERENCE:
            return (a - b) * (a - b)
        case Op.LESS:
            return if_less((a, b, 1, 0))
        case Op.AT_MOST:
            return if_at_most((a, b, 1, 0))
        case Op.EQUAL:
            return if_equal((a, b, 1, 0))
        case Op.WHERE:
            return if_equal((a, 0, c, b))
        case Op.RELU_GRADIENT:
            return if_at_most((b, c, 0, a))
        case Op.TANH_GRADIENT:
            return a * (1 - b * b)
        case Op.SQRT:
            return simd.sqrt((a,))
        case Op.EXP:
            return simd.exp(a)
        case Op.TANH:
            return simd.tanh(a)
    return a
