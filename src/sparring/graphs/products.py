"""The compiled matrix product. It passes over the zeros of its first matrix, if that has enough.

After a ReLU most numbers are 0, and so are their gradients. The sums are made in the same order either way.
"""

from typing import Any

import numpy as np
from numba import carray  # type: ignore[attr-defined]
from numpy.lib.stride_tricks import as_strided

from sparring.core import simd
from sparring.core.nested import Array
from sparring.core.simd import LANES, floats, inlined, kernel, load, pasted, pointer, store

Matrix = tuple[int, int, int]  # its address, and the strides in bytes from row to row and column to column
ROWS, DEPTH = 258, 256  # of a block of the first matrix, which fits the second-level cache
FLAGS, WIDE = 64, 4 * LANES  # the rows and columns of a panel of the second, where zeros are passed over
SAMPLES, MOST_NONZERO = 64, 42  # with more among them, passing over zeros saves nothing
FEW = 4  # rows or columns, for which copying the other matrix costs more than it saves
PANEL_BYTES = 4 * FLAGS * WIDE
SCRATCH_BYTES = PANEL_BYTES + 8 * ROWS


@kernel
def product(
    out: Matrix, a: Matrix, b: Matrix, start: Matrix, sides: tuple[int, int, int], scratch: int
) -> None:
    """out = start + a·b. The rows of out and start are contiguous, and padded to whole vectors.

    b is copied a panel at a time, which then stays in the first-level cache.
    """
    rows, columns, inner = sides
    if min(rows, columns) <= FEW and inner >= 2 * LANES and a[2] == b[1] == 4:
        _dots(out, a, b, start, sides)
        return
    for top in range(0, rows, ROWS):
        height, out_rows, a_rows = min(ROWS, rows - top), _from(out, top, 0), _from(a, top, 0)
        is_sparse = columns >= WIDE and (height <= FEW or _has_many_zeros(a_rows, height, inner))
        wide, start_rows = columns - columns % WIDE if is_sparse else 0, _from(start, top, 0)
        for first in range(0, inner if wide else 0, FLAGS):
            block, begun = _from(a_rows, 0, first), out_rows if first else start_rows
            depth = min(FLAGS, inner - first)
            _sparse(out_rows, block, _from(b, first, 0), begun, (height, wide, depth), scratch)
        for first in range(0, inner, DEPTH):
            depth, begun = min(DEPTH, inner - first), out_rows if first else start_rows
            block, panel = _array(_from(a_rows, 0, first), height, depth), _panel(scratch, depth, LANES)
            for left in range(wide, columns, LANES):
                _pack(_from(b, first, left), panel, min(LANES, columns - left))
                sums = _array(_from(out_rows, 0, left), height, LANES)
                simd.multiply(block, panel, _array(_from(begun, 0, left), height, LANES), sums)


@pasted
def _sparse(
    out: Matrix, a: Matrix, b: Matrix, start: Matrix, sides: tuple[int, int, int], scratch: int
) -> None:
    """Of at most `FLAGS` terms a sum."""
    rows, columns, depth = sides
    panel, flags = _panel(scratch, depth, WIDE), carray(pointer(scratch + PANEL_BYTES, np.int64), rows)
    _flag_nonzero(a, depth, flags)
    for left in range(0, columns, WIDE):
        source = _from(b, 0, left)
        if rows > FEW or b[2] != 4:
            _pack(source, panel, WIDE)
            source = scratch, 4 * WIDE, 4
        following = _from(b, 0, left + WIDE) if left + WIDE < columns else _from(b, FLAGS, 0)
        for i in range(rows):
            if FEW < rows <= FLAGS or depth < FLAGS:  # there is little work for each line of memory
                _fetch(following, i, rows)
                _fetch_line(_from(out, i + 4, left)[0], WIDE)
            sums, row, bits = floats(_from(start, i, left)[0], WIDE), _from(a, i, 0), flags[i]
            c, d = load(sums, (0,)), load(sums, (LANES,))
            e, f = load(sums, (2 * LANES,)), load(sums, (3 * LANES,))
            while bits:
                k, bits = simd.lowest_bit(bits), bits & (bits - 1)
                x, terms = _number(row, 0, k), floats(_from(source, k, 0)[0], WIDE)
                c, d = c + x * load(terms, (0,)), d + x * load(terms, (LANES,))
                e, f = e + x * load(terms, (2 * LANES,)), f + x * load(terms, (3 * LANES,))
            sums = floats(_from(out, i, left)[0], WIDE)
            store(sums, (0,), c), store(sums, (LANES,), d)
            store(sums, (2 * LANES,), e), store(sums, (3 * LANES,), f)


@pasted
def _dots(out: Matrix, a: Matrix, b: Matrix, start: Matrix, sides: tuple[int, int, int]) -> None:
    """The larger matrix is read once."""
    rows, columns, inner = sides
    for many in range(max(rows, columns)):
        for few in range(min(rows, columns)):
            i, j = (many, few) if rows > columns else (few, many)
            row, column = floats(_from(a, i, 0)[0], inner), floats(_from(b, 0, j)[0], inner)
            total = np.float32(0)
            for k in range(inner):
                total += row[k] * column[k]
            floats(out[0] + i * out[1], columns)[j] = floats(start[0] + i * start[1], columns)[j] + total


@inlined
def _fetch(b: Matrix, part: int, parts: int) -> None:
    """A part of a panel, into the cache. Its lines are too far apart for the processor to foresee."""
    lines, stride = (FLAGS, b[1]) if b[2] == 4 else (WIDE, b[2])
    for line in range(part * lines // parts, (part + 1) * lines // parts):
        _fetch_line(b[0] + line * stride, FLAGS * WIDE // lines)


@inlined
def _fetch_line(address: int, count: int) -> None:
    for offset in range(0, 4 * count, 64):
        simd.prefetch(address + offset)


@inlined
def _has_many_zeros(a: Matrix, rows: int, columns: int) -> bool:
    if rows * columns < 8 * SAMPLES:
        return False
    nonzero = 0
    for k in range(SAMPLES):
        nonzero += _number(a, k * rows // SAMPLES, 37 * k % SAMPLES * columns // SAMPLES) != 0
    return nonzero <= MOST_NONZERO


@inlined
def _flag_nonzero(a: Matrix, columns: int, flags: Array) -> None:
    """Bit k of a row's flags is for its column k."""
    flags[:], whole = 0, columns - columns % LANES if a[2] == 4 else 0
    for i in range(len(flags) if whole else 0):
        for k in range(0, whole, LANES):
            flags[i] |= simd.nonzero_bits(load(floats(_from(a, i, k)[0], LANES), (0,))) << k
    for k in range(whole, columns):
        column = floats(_from(a, 0, k)[0], len(flags))
        for i in range(len(flags)):
            flags[i] |= np.int64((column[i] if a[1] == 4 else _number(a, i, k)) != 0) << k


@kernel
def _pack(b: Matrix, panel: Array, columns: int) -> None:
    """Any other columns of the panel become 0."""
    (depth, width), done = panel.shape, 0
    if columns == width and b[2] == 4:
        for k in range(depth):
            for j in range(0, width, LANES):
                store(panel, (k, j), load(floats(_from(b, k, j)[0], LANES), (0,)))
        return
    if columns == width and b[1] == 4:
        done = depth - depth % 4
        for j in range(0, width, 8):
            for k in range(0, done, 4):
                simd.transpose(
                    _from(b, k, j)[0], b[2], np.int64(panel.ctypes.data) + 4 * (k * width + j), 4 * width
                )
    for k in range(done, depth):
        store(panel, (k, 0), simd.broadcast(0))
        for j in range(columns):
            panel[k, j] = _number(b, k, j)


@inlined
def _from(matrix: Matrix, row: int, column: int) -> Matrix:
    return matrix[0] + row * matrix[1] + column * matrix[2], matrix[1], matrix[2]


@inlined
def _number(matrix: Matrix, row: int, column: int) -> Any:
    return pointer(_from(matrix, row, column)[0], np.float32)[0]


@inlined
def _array(matrix: Matrix, rows: int, columns: int) -> Any:
    return as_strided(floats(matrix[0], 1), (rows, columns), matrix[1:])


@inlined
def _panel(address: int, rows: int, columns: int) -> Any:
    return carray(pointer(address, np.float32), (rows, columns))
