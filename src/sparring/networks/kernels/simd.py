"""SIMD vectors of float32 for Numba's kernels, and a matrix product that is written with them.

Numba's own vectoriser cannot keep a tile of a product in registers. LLVM maps these vectors to whatever
registers the processor has. Nothing here checks an index.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

from sparring.core.nested import Array

# Six vectors of this width fill most of the registers.
LANES = 32 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 16
FLOATS = ir.VectorType(ir.FloatType(), LANES)
kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
inlined = njit(forceinline=True, error_model="numpy")


class Vector(types.Type):
    pass


VECTOR = Vector("Vector")
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, element: Any = FLOATS) -> Any:
    kind, index = signature.args[0], cgutils.unpack_tuple(builder, arguments[1])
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


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """From there along the last axis, which must be contiguous."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return VECTOR(array, index), code


@intrinsic
def at(_: Any, array: Any, index: Any) -> Any:
    """array[index], without the test for a negative index."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, FLOATS.element))

    return types.float32(array, index), code


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, index, vector), code


@intrinsic
def broadcast(_: Any, number: Any) -> Any:
    return VECTOR(number), lambda context, builder, _, given: _as_vector(context, builder, given[0], number)


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, one: Any, other: Any) -> Any:
        def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            vectors = (_as_vector(context, builder, *pair) for pair in pairs)
            return getattr(builder, instruction)(*vectors, flags=["contract"])

        return VECTOR(one, other), code

    @overload(operation, jit_options={"forceinline": True})
    def _(one: Any, other: Any) -> Any:
        def implementation(one: Any, other: Any) -> Any:
            return apply(one, other)

        return implementation if VECTOR in (one, other) else None


for _pair in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _define(*_pair)


@kernel
def multiply(a: Array, b: Array, out: Array, adds: bool) -> None:
    """out = a·b, or += if it `adds`. The rows of b and out are contiguous, and whole vectors long."""
    last, zero = len(a) - 1, broadcast(0)
    for column in range(0, b.shape[1], LANES):
        for i in range(0, len(a), 6):
            # Past the last row, that row is done again.
            j, k, m, n, p = (
                min(i + 1, last),
                min(i + 2, last),
                min(i + 3, last),
                min(i + 4, last),
                min(i + 5, last),
            )
            ci = cj = ck = cm = cn = cp = zero
            if adds:
                ci, cj, ck = load(out, (i, column)), load(out, (j, column)), load(out, (k, column))
                cm, cn, cp = load(out, (m, column)), load(out, (n, column)), load(out, (p, column))
            for inner in range(len(b)):
                row = load(b, (inner, column))
                ci, cj, ck = (
                    ci + at(a, (i, inner)) * row,
                    cj + at(a, (j, inner)) * row,
                    ck + at(a, (k, inner)) * row,
                )
                cm, cn, cp = (
                    cm + at(a, (m, inner)) * row,
                    cn + at(a, (n, inner)) * row,
                    cp + at(a, (p, inner)) * row,
                )
            store(out, (i, column), ci), store(out, (j, column), cj), store(out, (k, column), ck)
            store(out, (m, column), cm), store(out, (n, column), cn), store(out, (p, column), cp)
