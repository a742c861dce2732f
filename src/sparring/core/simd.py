"""SIMD vectors of float32 for Numba's kernels, and a matrix product that is written with them.

Numba's own vectoriser cannot keep a tile of a product in registers. LLVM maps these vectors to whatever
registers the processor has. Nothing here checks an index.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, njit, types  # type: ignore[attr-defined]
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

from sparring.core.jit import Loop
from sparring.core.nested import Array

# Six vectors of this width fill most of the registers.
LANES = 32 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 16
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
# A wrapper, for Python or C to call, would be compiled as one more copy of the function.
INLINE: Any = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
inlined: Callable[[Loop], Loop] = njit(error_model="numpy", **INLINE)
# For one that calls much other code, which each function that is compiled by itself optimises anew.
pasted: Callable[[Loop], Loop] = njit(inline="always")  # type: ignore[assignment]


class Vector(types.Type):
    pass


VECTOR = Vector("Vector")
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def _native(function: Callable[..., Any]) -> Any:
    """It takes types, and gives a signature with what writes the LLVM code. Kernels call it on values."""
    return intrinsic(function)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, element: Any = FLOATS) -> Any:
    kind, given = (
        signature.args[0],
        zip(cgutils.unpack_tuple(builder, arguments[1]), signature.args[1], strict=True),
    )
    index = [context.cast(builder, *each, types.intp) for each in given]
    array = context.make_array(kind)(context, builder, arguments[0])
    return builder.bitcast(
        cgutils.get_item_pointer(context, builder, kind, array, index), element.as_pointer()
    )


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == VECTOR:
        return value
    first, blank = ir.IntType(32)(0), FLOATS(ir.Undefined)
    one = builder.insert_element(blank, context.cast(builder, value, kind, types.float32), first)
    return builder.shuffle_vector(one, blank, ir.VectorType(first.type, LANES)(None))


@_native
def load(_: Any, array: Any, index: Any) -> Any:
    """From there along the last axis, which must be contiguous."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return VECTOR(array, index), code


@_native
def at(_: Any, array: Any, index: Any) -> Any:
    """array[index], without the test for a negative index."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, FLOATS.element))

    return types.float32(array, index), code


@_native
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, index, vector), code


@_native
def broadcast(_: Any, number: Any) -> Any:
    return VECTOR(number), lambda context, builder, _, given: _as_vector(context, builder, given[0], number)


def _elementwise(build: Callable[..., Any]) -> Any:
    """A function of a tuple of vectors or numbers, from one that writes its LLVM code."""

    @_native
    def apply(_: Any, operands: Any) -> Any:
        def code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            pairs = zip(cgutils.unpack_tuple(builder, arguments[0]), operands, strict=True)
            return build(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

        return VECTOR(operands), code

    return apply


def _overload(operation: Any, instruction: str) -> None:
    apply = _elementwise(lambda builder, *two: getattr(builder, instruction)(*two, flags=["contract"]))

    @overload(operation, jit_options=INLINE)
    def _(one: Any, other: Any) -> Any:
        def implementation(one: Any, other: Any) -> Any:
            return apply((one, other))

        return implementation if VECTOR in (one, other) else None


_overload(operator.add, "fadd")
_overload(operator.sub, "fsub")
_overload(operator.mul, "fmul")
_overload(operator.truediv, "fdiv")


def _choice(comparison: str) -> Any:
    """Of (a, b, yes, no). A comparison with NaN is false."""
    return _elementwise(
        lambda builder, a, b, *two: builder.select(builder.fcmp_ordered(comparison, a, b), *two)
    )


def _call(name: str) -> Any:
    def build(builder: Any, x: Any) -> Any:
        kind = ir.FunctionType(FLOATS, [FLOATS])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), [x]
        )

    return _elementwise(build)


if_less, if_at_most, if_equal = map(_choice, ("<", "<=", "=="))
sqrt, _rint = map(_call, ("sqrt", "rint"))


@_elementwise
def _low_bits_as_exponent(builder: Any, x: Any) -> Any:
    return builder.bitcast(builder.shl(builder.bitcast(x, INTEGERS), INTEGERS([23] * LANES)), FLOATS)


@inlined
def exp(x: Any) -> Any:
    """2ⁿ times a Taylor series of the rest. It is 0 from −88 down, and infinite from 88.4 up."""
    x = if_less((x, -88, -88, if_less((89, x, 89, x))))
    n = _rint((x * 1.4426950408889634,))
    r = x - n * 0.693359375 + n * 2.1219444005e-4  # ln 2 in two parts, of which the first multiplies exactly
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _low_bits_as_exponent((n + (2**23 + 127),))


@inlined
def tanh(x: Any) -> Any:
    """A ratio of polynomials, fitted for the least relative error up to 8.7, where tanh rounds to 1."""
    x = _within(x, 8.7)
    s = x * x
    above = 1 + s * (0.134032153 + s * (0.00352193884 + s * (2.10437633e-5 + s * 1.39620838e-8)))
    below = 1 + s * (0.467365398 + s * (0.025977226 + s * (3.32875713e-4 + s * 8.0238955e-7)))
    return _within(x * above / below, 1)


@inlined
def _within(x: Any, bound: float) -> Any:
    x = if_less((x, -bound, -bound, x))
    return if_less((bound, x, bound, x))


@_native
def pointer(_: Any, address: Any, element: Any) -> Any:
    """To numbers of that NumPy type."""
    kind = types.CPointer(element.instance_type)

    def code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(kind))

    return kind(address, element), code


@inlined
def floats(address: int, count: int) -> Any:
    return carray(pointer(address, np.float32), count)


@_native
def nonzero_bits(_: Any, vector: Any) -> Any:
    """An integer with a bit for each lane."""

    def code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        flags = builder.fcmp_unordered("!=", arguments[0], FLOATS(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(vector), code


@_native
def lowest_bit(_: Any, bits: Any) -> Any:
    """Its place. At least one must be set."""
    return bits(bits), lambda _, builder, __, given: builder.cttz(given[0], ir.IntType(1)(1))


@_native
def prefetch(_: Any, address: Any) -> Any:
    """Its line, into the second-level cache. Any address will do."""

    def code(_: Any, builder: Any, __: Any, given: Any) -> None:
        place, number = builder.inttoptr(given[0], cgutils.voidptr_t), INTEGERS.element
        kind = ir.FunctionType(ir.VoidType(), [place.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [place, number(0), number(2), number(1)])  # to read, level 2, data

    return types.void(address), code


@_native
def transpose(_: Any, source: Any, source_stride: Any, target: Any, target_stride: Any) -> Any:
    """From 8 rows of 4 floats to 4 rows of 8, by their addresses and their strides in bytes."""

    def code(_: Any, builder: Any, __: Any, given: Any) -> None:
        def row(address: Any, stride: Any, number: int, width: int) -> Any:
            place = builder.add(address, builder.mul(stride, stride.type(number)))
            return builder.inttoptr(place, ir.VectorType(FLOATS.element, width).as_pointer())

        def mixed(one: Any, other: Any, lanes: Any) -> Any:
            return builder.shuffle_vector(one, other, ir.VectorType(INTEGERS.element, 8)([*lanes]))

        rows = [builder.load(row(given[0], given[1], number, 4), align=4) for number in range(8)]
        rows = [mixed(rows[number], rows[number + 4], range(8)) for number in range(4)]
        for _round in range(2):  # interleaving twice transposes each half
            halves = (0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)
            rows = [mixed(rows[number], rows[number + 2], lanes) for number in range(2) for lanes in halves]
        for number, each in enumerate(rows):
            builder.store(each, row(given[2], given[3], number, 8), align=4)

    return types.void(source, source_stride, target, target_stride), code


@kernel
def multiply(a: Array, b: Array, start: Array, out: Array) -> None:
    """out = start + a·b. But for a's, the rows are contiguous and whole vectors long."""
    last = len(a) - 1
    for column in range(0, b.shape[1], LANES):
        for i in range(0, len(a), 6):
            # Past the last row, that row is done again.
            j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            n, p = min(i + 4, last), min(i + 5, last)
            ci, cj, ck = load(start, (i, column)), load(start, (j, column)), load(start, (k, column))
            cm, cn, cp = load(start, (m, column)), load(start, (n, column)), load(start, (p, column))
            for inner in range(len(b)):
                row = load(b, (inner, column))
                ci, cj = ci + at(a, (i, inner)) * row, cj + at(a, (j, inner)) * row
                ck, cm = ck + at(a, (k, inner)) * row, cm + at(a, (m, inner)) * row
                cn, cp = cn + at(a, (n, inner)) * row, cp + at(a, (p, inner)) * row
            store(out, (i, column), ci), store(out, (j, column), cj), store(out, (k, column), ck)
            store(out, (m, column), cm), store(out, (n, column), cn), store(out, (p, column), cp)
