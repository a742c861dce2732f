"""The loops of Winograd's F(4×4, 3×3). Pictures are [batch, height, width, channels].

A tile of 4×4 outputs reads 6×6 inputs. Between the transforms, it is 36 vectors of channels.
"""

from typing import Any

import numpy as np

from sparring.core.nested import Array
from sparring.core.simd import LANES, broadcast, inlined, kernel, load, multiply, store

BLOCK = 24  # tiles, which fit in the cache with the weights


@inlined
def _of_inputs(d: Any) -> Any:
    """Bᵀ·d."""
    a, b, c, e = d[4] - 4 * d[2], d[3] - 4 * d[1], d[4] - d[2], 2 * (d[3] - d[1])
    return 4 * d[0] - 5 * d[2] + d[4], a + b, a - b, c + e, c - e, 4 * d[1] - 5 * d[3] + d[5]


@inlined
def _to_outputs(m: Any) -> Any:
    """Aᵀ·m."""
    a, b, c, d = m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]
    return m[0] + a + c, b + 2 * d, a + 4 * c, b + 8 * d + m[5]


@inlined
def _of_outputs(y: Any) -> Any:
    """A·y."""
    a, b, c, d = y[0] + y[2], y[1] + y[3], y[0] + 4 * y[2], 2 * y[1] + 8 * y[3]
    return y[0], a + b, a - b, c + d, c - d, y[3]


@inlined
def _six(flat: Array, start: int, step: int) -> Any:
    first = load(flat, (start,)), load(flat, (start + step,)), load(flat, (start + 2 * step,))
    start += 3 * step
    return (*first, load(flat, (start,)), load(flat, (start + step,)), load(flat, (start + 2 * step,)))


@inlined
def _put_four(flat: Array, start: int, step: int, vectors: Any) -> None:
    store(flat, (start,), vectors[0]), store(flat, (start + step,), vectors[1])
    store(flat, (start + 2 * step,), vectors[2]), store(flat, (start + 3 * step,), vectors[3])


@inlined
def _put_six(flat: Array, start: int, step: int, vectors: Any) -> None:
    _put_four(flat, start, step, vectors)
    store(flat, (start + 4 * step,), vectors[4]), store(flat, (start + 5 * step,), vectors[5])


@kernel
def _transform(x: Array, corners: Array, tiles: Array, are_outputs: bool) -> None:
    """Of the inputs around each corner, or else of the outputs' gradients."""
    (_, height, width, step), flat, source = x.shape, tiles.reshape(-1), x.reshape(-1)
    for t in range(len(corners)):
        n, top, left = corners[t, 0], corners[t, 1] - 1, corners[t, 2] - 1
        for c in range(0, step, LANES):
            start = 36 * step * t + c
            for i in range(6):
                row, first = top + i, ((n * height + top + i) * width + left) * step + c
                places = width - left if 0 <= row < height else 0
                d = (
                    _padded(source, first, left >= 0 and places > 0),
                    _padded(source, first + step, places > 1),
                    _padded(source, first + 2 * step, places > 2),
                    _padded(source, first + 3 * step, places > 3),
                    _padded(source, first + 4 * step, places > 4),
                    _padded(source, first + 5 * step, places > 5),
                )
                _put_six(
                    flat, start + 6 * i * step, step, _of_outputs(d[1:]) if are_outputs else _of_inputs(d)
                )
            for j in range(6):
                d = _six(flat, start + j * step, 6 * step)
                _put_six(
                    flat, start + j * step, 6 * step, _of_outputs(d[1:]) if are_outputs else _of_inputs(d)
                )


@inlined
def _padded(flat: Array, place: int, is_inside: bool) -> Any:
    return load(flat, (place,)) if is_inside else broadcast(0)


@kernel
def _transform_back(products: Array, corners: Array, bias: Array, out: Array) -> None:
    (_, height, width, step), flat = out.shape, products.reshape(-1)
    for t in range(len(corners)):
        n, top, left = corners[t, 0], corners[t, 1], corners[t, 2]
        for c in range(0, step, LANES):
            start, shift = 36 * step * t + c, load(bias, (c,))
            for j in range(6):
                _put_four(
                    flat, start + j * step, 6 * step, _to_outputs(_six(flat, start + j * step, 6 * step))
                )
            for i in range(min(4, height - top)):
                found = _to_outputs(_six(flat, start + 6 * i * step, step))
                for j in range(4):
                    if left + j < width:
                        store(out, (n, top + i, left + j, c), found[j] + shift)


@kernel
def convolve(x: Array, corners: Array, weights: Array, bias: Array, out: Array) -> None:
    """Fill the tiles of `out` at those corners. The weights are [36, channels, filters]."""
    tiles, products = (
        np.empty((BLOCK, 36, x.shape[3]), np.float32),
        np.empty((BLOCK, 36, len(bias)), np.float32),
    )
    zeros = np.zeros((BLOCK, len(bias)), np.float32)
    for start in range(0, len(corners), BLOCK):
        block = corners[start : start + BLOCK]
        _transform(x, block, tiles, False)
        for place in range(36):
            multiply(tiles[: len(block), place], weights[place], zeros, products[:, place])
        _transform_back(products, block, bias, out)


@kernel
def weight_gradient(x: Array, corners: Array, of_output: Array) -> Array:
    """Of the transformed weights, from the tiles at those corners."""
    channels, filters = x.shape[3], of_output.shape[3]
    tiles, of_products = (
        np.empty((BLOCK, 36, channels), np.float32),
        np.empty((BLOCK, 36, filters), np.float32),
    )
    total = np.zeros((36, channels, filters), np.float32)
    for start in range(0, len(corners), BLOCK):
        block = corners[start : start + BLOCK]
        _transform(x, block, tiles, False)
        _transform(of_output, block, of_products, True)
        for place in range(36):
            multiply(tiles[:, place].T, of_products[: len(block), place], total[place], total[place])
    return total
