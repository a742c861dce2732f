"""The compiled loops that run the instructions of a CPU graph.

An instruction is a table of 5×6 integers. The first row is the operation and four lengths to loop over, of
which a product sums over the last. The others are the output and three operands: an address, a type, and
a stride in bytes for each loop. Arithmetic is in float32, whatever the types.
"""

from typing import Any

import numpy as np
from numba import carray  # type: ignore[attr-defined]

from sparring.core import simd
from sparring.core.nested import Array
from sparring.core.simd import (
    LANES,
    floats,
    if_at_most,
    if_equal,
    if_less,
    inlined,
    load,
    pasted,
    pointer,
    store,
)
from sparring.graphs import products
from sparring.graphs.operations import REGISTERS, Op, Type

CHUNK = 1024  # numbers at a time: a piece of a long row, or several short ones
# Of floats: an address, and strides in bytes. That within a row is 4, or 0 if one vector stands for the row.
Rows = tuple[int, int, int]
SCRATCH_BYTES = max(4 * (REGISTERS + 4) * CHUNK, products.SCRATCH_BYTES)


@pasted
def execute(first: int, count: int, scratch: int) -> None:
    """One product, or so many elementwise instructions with the same loops. The others are addresses."""
    instructions = carray(pointer(first, np.int64), (count, 5, 6))
    if instructions[0, 0, 0] == Op.PRODUCT:
        _product(instructions[0], scratch)
        return
    (batch, rows, length), out = instructions[0, 0, 1:4], instructions[-1, 1]
    most_rows = max(1, CHUNK // _padded(length))
    if out[3] == 0 and out[4] != 0 and not _is_direct(out, length):  # each row must see the sums before it
        most_rows = 1
    for i in range(batch):
        for j in range(0, rows, most_rows):
            for k in range(0, length, CHUNK):
                sides = min(most_rows, rows - j), min(CHUNK, length - k)
                for number in range(count):
                    _elementwise(instructions[number], (i, j, k), sides, scratch)


@inlined
def address_of(instructions: Array, number: int) -> Any:
    """Unlike a slice, it costs no counting of references."""
    return np.int64(instructions.ctypes.data) + number * instructions.strides[0]


@pasted
def _product(each: Array, scratch: int) -> None:
    for n in range(each[0, 1]):
        out, a = _matrix(each[1], n, 3, 4), _matrix(each[2], n, 3, 5)
        b, start = _matrix(each[3], n, 5, 4), _matrix(each[4], n, 3, 4)
        products.product(out, a, b, start, (each[0, 2], each[0, 3], each[0, 4]), scratch)


@inlined
def _matrix(operand: Array, number: int, rows: int, columns: int) -> products.Matrix:
    """That one of a batch. `rows` and `columns` say where in the operand their strides are."""
    return operand[0] + number * operand[2], operand[rows], operand[columns]


@inlined
def _elementwise(each: Array, at: tuple[int, int, int], sides: tuple[int, int], scratch: int) -> None:
    """Of one chunk. Operands that are not whole vectors of floats in a row go through spare registers."""
    (rows, count), op, out, spare = sides, each[0, 0], each[1], scratch + 4 * CHUNK * REGISTERS
    place = _place(out, at, count, scratch)
    b = _read(each[3], _place(each[3], at, count, scratch), sides, spare + 4 * CHUNK)
    if out[1] == Type.FLOAT and out[4] == 0 and each[0, 3] > 1:
        for row in range(rows):
            _reduce(op, _row(b, row), count, floats(_row(place, row)[0], 1))
        return
    a = _read(each[2], _place(each[2], at, count, scratch), sides, spare + 8 * CHUNK)
    c = _read(each[4], _place(each[4], at, count, scratch), sides, spare + 12 * CHUNK)
    found = place if _is_direct(out, count) else (spare, 4 * _padded(count), 4)
    _apply(op, a, b, c, found, sides)
    for row in range(0 if _is_direct(out, count) else rows):
        _write(floats(_row(found, row)[0], count), _row(place, row)[0], out[1], out[4])


@inlined
def _padded(count: int) -> int:
    return (count + LANES - 1) & -LANES


@inlined
def _place(operand: Array, at: tuple[int, int, int], count: int, scratch: int) -> Rows:
    if operand[1] == Type.REGISTER:
        return scratch + 4 * CHUNK * operand[0], 4 * _padded(count), 4
    return operand[0] + at[0] * operand[2] + at[1] * operand[3] + at[2] * operand[4], operand[3], operand[4]


@inlined
def _row(rows: Rows, row: int) -> tuple[int, int]:
    return rows[0] + row * rows[1], rows[2]


@inlined
def _is_direct(operand: Array, count: int) -> Any:
    return operand[1] == Type.REGISTER or (
        operand[1] == Type.FLOAT and operand[4] == 4 and count % LANES == 0
    )


@inlined
def _read(operand: Array, place: Rows, sides: tuple[int, int], spare: int) -> Rows:
    (rows, count), kind, stride = sides, operand[1], place[2]
    if _is_direct(operand, count):
        return place
    if kind == Type.UNUSED:
        return spare, 0, 0
    width = 4 * (_padded(count) if stride else LANES)
    for row in range(rows if place[1] else 1):
        address, found = _row(place, row)[0], floats(spare + row * width, count)
        if stride == 0:
            store(found, (0,), simd.broadcast(_number(address, kind)))
        elif kind == Type.FLOAT and stride == 4 and count > LANES:
            _copy(floats(address, count), found)
        else:
            for k in range(count):
                found[k] = _number(address + k * stride, kind)
    return spare, width if place[1] else 0, 4 if stride else 0


@inlined
def _number(address: int, kind: int) -> Any:
    if kind == Type.FLOAT:
        return pointer(address, np.float32)[0]
    if kind == Type.BYTE:
        return np.float32(pointer(address, np.uint8)[0])
    return np.float32(pointer(address, np.int64)[0])


@inlined
def _copy(source: Array, target: Array) -> None:
    """The last vector overlaps the one before."""
    for k in range(0, len(source), LANES):
        at = (min(k, len(source) - LANES),)
        store(target, at, load(source, at))


@inlined
def _write(values: Array, address: int, kind: int, stride: int) -> None:
    if kind == Type.FLOAT and stride == 4 and len(values) > LANES:
        _copy(values, floats(address, len(values)))
    elif kind == Type.FLOAT:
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
    found, values = total[0], floats(b[0], count if b[1] else 1)
    if op == Op.ADD:
        for k in range(len(values)):
            found += values[k] if b[1] else values[k] * np.float32(count)
    else:
        for k in range(len(values)):
            found = max(found, values[k]) if op == Op.MAX else min(found, values[k])
    total[0] = found


@inlined
def _apply(op: int, *operands: Any) -> None:
    """The commonest operations get loops of their own, which is twice as fast as choosing within one."""
    match op:
        case Op.ADD:
            _loop(Op.ADD, *operands)
        case Op.SUB:
            _loop(Op.SUB, *operands)
        case Op.MUL:
            _loop(Op.MUL, *operands)
        case Op.MAX:
            _loop(Op.MAX, *operands)
        case Op.ADD_PRODUCT:
            _loop(Op.ADD_PRODUCT, *operands)
        case Op.RELU_GRADIENT:
            _loop(Op.RELU_GRADIENT, *operands)
        case Op.TANH_GRADIENT:
            _loop(Op.TANH_GRADIENT, *operands)
        case Op.TANH:
            _loop(Op.TANH, *operands)
        case _:
            _loop(op, *operands)


@inlined
def _loop(op: int, a: Rows, b: Rows, c: Rows, out: Rows, sides: tuple[int, int]) -> None:
    for row in range(sides[0]):
        x, y, z, found = _row(a, row), _row(b, row), _row(c, row), floats(_row(out, row)[0], sides[1])
        if op >= Op.LOG:
            for k in range(len(found)):
                found[k] = _of_number(op, floats(x[0] + k * x[1], 1)[0])
        else:
            for k in range(0, len(found), LANES):
                store(found, (k,), _of_vectors(op, _vector(x, k), _vector(y, k), _vector(z, k)))


@inlined
def _vector(operand: tuple[int, int], k: int) -> Any:
    return load(floats(operand[0] + k * operand[1], LANES), (0,))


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
