"""The compiled loop that runs the instructions of a CPU graph.

An instruction is a table of 5×5 integers. The first row is the operation, three lengths to loop over, and a
product's inner length. The others are the output and three operands: an address, a type, and three strides
in bytes. Arithmetic is in float32, whatever the types.
"""

from typing import Any

import numpy as np
from numba import carray  # type: ignore[attr-defined]
from numpy.lib.stride_tricks import as_strided

from sparring.core import simd
from sparring.core.nested import Array
from sparring.core.simd import LANES, if_at_most, if_equal, if_less, inlined, kernel, load, pointer, store
from sparring.graphs.operations import Op, Type

CHUNK = 1024  # numbers at a time


@kernel
def run(instructions: Array) -> None:
    scratch = np.zeros((4, CHUNK), np.float32)
    for each in instructions:
        if each[0, 0] == Op.PRODUCT:
            _product(each)
        else:
            _elementwise(each, scratch)


@kernel
def _product(each: Array) -> None:
    batch, rows, columns, inner = each[0, 1], each[0, 2], each[0, 3], each[0, 4]
    for n in range(batch):
        a, b = _matrix(each[2], n, rows, inner), _matrix(each[3], n, inner, columns)
        simd.multiply(a, b, _matrix(each[4], n, rows, columns), _matrix(each[1], n, rows, columns))


@inlined
def _floats(address: int, count: int) -> Any:
    return carray(pointer(address, np.float32), count)


@inlined
def _matrix(operand: Array, number: int, rows: int, columns: int) -> Any:
    return as_strided(_floats(operand[0] + number * operand[2], 1), (rows, columns), (operand[3], operand[4]))


@kernel
def _elementwise(each: Array, memory: Array) -> None:
    """Operands that are not whole vectors of floats in a row go through the scratch memory."""
    op, length, size = each[0, 0], each[0, 3], 4 * CHUNK
    scratch: Any = np.int64(memory.ctypes.data)
    for i in range(each[0, 1]):
        for j in range(each[0, 2]):
            for k in range(0, length, CHUNK):
                count, place = min(CHUNK, length - k), _address(each, 1, i, j, k)
                b = _read(each, 3, _address(each, 3, i, j, k), count, scratch + size)
                if each[1, 4] == 0 and length > 1:
                    _reduce(op, _floats(b, count), _floats(place, 1))
                    continue
                a = _read(each, 2, _address(each, 2, i, j, k), count, scratch + 2 * size)
                c = _read(each, 4, _address(each, 4, i, j, k), count, scratch + 3 * size)
                out = place if _is_direct(each, 1, count) else scratch
                _apply(op, _floats(a, count), _floats(b, count), _floats(c, count), _floats(out, count))
                if out != place:
                    _write(_floats(out, count), place, each[1, 1], each[1, 4])


@inlined
def _address(each: Array, row: int, i: int, j: int, k: int) -> Any:
    return each[row, 0] + i * each[row, 2] + j * each[row, 3] + k * each[row, 4]


@inlined
def _is_direct(each: Array, row: int, count: int) -> Any:
    return each[row, 1] == Type.FLOAT and each[row, 4] == 4 and count % LANES == 0


@inlined
def _read(each: Array, row: int, address: int, count: int, scratch: int) -> int:
    """The address of those numbers as a row of floats."""
    kind, stride, found = each[row, 1], each[row, 4], _floats(scratch, count)
    if _is_direct(each, row, count):
        return address
    if kind == Type.FLOAT and stride == 0:
        for k in range(0, count, LANES):
            store(found, (k,), simd.broadcast(pointer(address, np.float32)[0]))
    elif kind == Type.FLOAT:
        for k in range(count):
            found[k] = pointer(address + k * stride, np.float32)[0]
    elif kind == Type.BYTE:
        for k in range(count):
            found[k] = pointer(address + k * stride, np.uint8)[0]
    elif kind == Type.LONG:
        for k in range(count):
            found[k] = pointer(address + k * stride, np.int64)[0]
    return scratch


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
def _reduce(op: int, values: Array, total: Array) -> None:
    found = total[0]
    if op == Op.ADD:
        for k in range(len(values)):
            found += values[k]
    else:
        for k in range(len(values)):
            found = max(found, values[k]) if op == Op.MAX else min(found, values[k])
    total[0] = found


@inlined
def _apply(op: int, a: Array, b: Array, c: Array, out: Array) -> None:
    if op >= Op.LOG:
        for k in range(len(out)):
            out[k] = _of_number(op, a[k])
    else:
        for k in range(0, len(out), LANES):
            store(out, (k,), _of_vectors(op, load(a, (k,)), load(b, (k,)), load(c, (k,))))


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
            return 1 - 2 / (simd.exp(a + a) + 1)
    return a
