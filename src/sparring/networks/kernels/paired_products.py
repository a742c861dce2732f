"""A convolution as products of rows and matrices, which pass over the zeros of the rows.

Each tap of the kernel has a matrix, and joins `pairs` of rows. Those between two `bounds` share a tap, and
the taps take turns. `side` says which of a pair is the row with the zeros. Rows are whole vectors long.
"""

import numpy as np

from sparring.core.nested import Array
from sparring.core.simd import LANES, at, kernel, load, lowest_bit, nonzero_bits, store

FLAGS, WIDE = 64, 4 * LANES  # of a word, and of the sums that stay in registers


@kernel
def flag_nonzero(rows: Array) -> Array:
    """[words, rows], with a bit for each column."""
    flags = np.zeros((-(-rows.shape[1] // FLAGS), len(rows)), np.int64)
    for row in range(len(rows)):
        for column in range(0, rows.shape[1], LANES):
            flags[column >> 6, row] |= nonzero_bits(load(rows, (row, column))) << (column & 63)
    return flags


@kernel
def add_products(
    sums: Array, matrices: Array, rows: Array, flags: Array, pairs: Array, side: int, bounds: Array
) -> None:
    """sums[other] += rows[one] · matrices[tap]"""
    for run in range(len(bounds) - 1):
        tap = run % len(matrices)
        for left in range(0, sums.shape[1], WIDE):
            # Past the last vector, that one is done again.
            j, k = min(left + LANES, sums.shape[1] - LANES), min(left + 2 * LANES, sums.shape[1] - LANES)
            m, is_wide = min(left + 3 * LANES, sums.shape[1] - LANES), left + 2 * LANES < sums.shape[1]
            for word in range(len(flags)):
                matrix = matrices[tap, word * FLAGS :]
                for pair in range(bounds[run], bounds[run + 1]):
                    one, other = pairs[pair, side], pairs[pair, 1 - side]
                    bits = flags[word, one]
                    if not bits:
                        continue
                    c, d = load(sums, (other, left)), load(sums, (other, j))
                    if is_wide:
                        e, f = load(sums, (other, k)), load(sums, (other, m))
                        while bits:
                            inner, bits = lowest_bit(bits), bits & (bits - 1)
                            x = at(rows, (one, word * FLAGS + inner))
                            c, d = c + x * load(matrix, (inner, left)), d + x * load(matrix, (inner, j))
                            e, f = e + x * load(matrix, (inner, k)), f + x * load(matrix, (inner, m))
                        store(sums, (other, k), e), store(sums, (other, m), f)
                    while bits:
                        inner, bits = lowest_bit(bits), bits & (bits - 1)
                        x = at(rows, (one, word * FLAGS + inner))
                        c, d = c + x * load(matrix, (inner, left)), d + x * load(matrix, (inner, j))
                    store(sums, (other, left), c), store(sums, (other, j), d)


@kernel
def add_outer_products(
    matrices: Array, others: Array, rows: Array, flags: Array, pairs: Array, side: int, bounds: Array
) -> None:
    """matrices[tap] += rows[one] ⊗ others[other]"""
    for run in range(len(bounds) - 1):
        tap = run % len(matrices)
        for left in range(0, others.shape[1], WIDE):
            vectors = min(4, (others.shape[1] - left) // LANES)
            j, k = left + LANES * min(1, vectors - 1), left + LANES * min(2, vectors - 1)
            m = left + LANES * (vectors - 1)
            for word in range(len(flags)):
                matrix = matrices[tap, word * FLAGS :]
                for pair in range(bounds[run], bounds[run + 1]):
                    one, other = pairs[pair, side], pairs[pair, 1 - side]
                    bits = flags[word, one]
                    if not bits:
                        continue
                    c, d = load(others, (other, left)), load(others, (other, j))
                    e, f = load(others, (other, k)), load(others, (other, m))
                    while bits:
                        inner, bits = lowest_bit(bits), bits & (bits - 1)
                        x = at(rows, (one, word * FLAGS + inner))
                        store(matrix, (inner, left), load(matrix, (inner, left)) + x * c)
                        if vectors > 1:
                            store(matrix, (inner, j), load(matrix, (inner, j)) + x * d)
                        if vectors > 2:
                            store(matrix, (inner, k), load(matrix, (inner, k)) + x * e)
                        if vectors > 3:
                            store(matrix, (inner, m), load(matrix, (inner, m)) + x * f)
