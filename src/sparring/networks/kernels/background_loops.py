"""The loops of the background convolution: which places have rows, and what is done to each row alone.

Picture 0 is the background, and has the first rows: one for each place. See `background.Table`.
"""

import numpy as np
from numba import uint32

from sparring.core.nested import Array
from sparring.core.simd import LANES, broadcast, if_equal, if_less, kernel, load, store

Pair = tuple[int, int]
NONE = -1


@kernel
def changed_patches(
    rows: Array, changed: Array, pixels: Array, background: Array, offsets: Array, patch: Pair, scale: float
) -> tuple[Array, Array]:
    """Fill a row for each patch that holds one of the `changed` pixels, once those are moved by `offsets`.

    `changed` are indices into the flattened pixels, in order. Gives the rows' places, and the starts.
    """
    count, _, height, width = pixels.shape
    down, across, values, usual = height // patch[0], width // patch[1], pixels.ravel(), background.ravel()
    places, starts = np.arange(len(rows), dtype=np.int32), np.zeros(count + 2, np.int32)
    numbers, filled, done = np.empty(down * across, np.int32), down * across, 0
    for picture in range(count):
        numbers[:], starts[picture + 1], first = NONE, filled, picture * len(usual)
        lower, further = offsets[picture % len(offsets)]
        while done < len(changed) and changed[done] < first + len(usual):
            pixel, done = uint32(changed[done] - first), done + 1
            line = pixel // uint32(width)
            channel = uint32(line) // uint32(height)
            y, x = np.int64(line - channel * height) + lower, np.int64(pixel - line * width) + further
            if not (0 <= y < down * patch[0] and 0 <= x < across * patch[1]):
                continue
            top, left = np.int64(uint32(y) // uint32(patch[0])), np.int64(uint32(x) // uint32(patch[1]))
            place = top * across + left
            if numbers[place] == NONE:
                numbers[place], places[filled], rows[filled] = filled, place, 0
                filled += 1
            column = (np.int64(channel) * patch[0] + y - top * patch[0]) * patch[1] + x - left * patch[1]
            rows[numbers[place], column] = scale * (np.float32(values[first + pixel]) - usual[pixel])
    starts[-1] = filled
    return places[:filled], starts


@kernel
def pair_rows(places: Array, starts: Array, reached: Array, outputs: int, group: int) -> tuple[Array, ...]:
    """The places and starts of a convolution's output, and each pair of rows that one of its taps joins.

    `reached` is [taps, input places]: the place of the output that a tap adds to, or `outputs` for none.
    Pairs are sorted by `group` of pictures and then by tap, and `bounds` lie between those runs.
    """
    pictures, taps = len(starts) - 1, len(reached)
    numbers = np.zeros((pictures, outputs + 1), np.int32)
    new_places, new_starts = np.empty(pictures * outputs + 1, np.int32), np.zeros(pictures + 1, np.int32)
    filled, numbers[0] = 0, 1
    for picture in range(pictures):
        number = numbers[picture]
        for tap in range(taps):
            for row in range(starts[picture], starts[picture + 1]):
                number[uint32(reached[tap, uint32(places[row])])] = 1
        for place in range(outputs):
            is_reached, number[place], new_places[filled] = number[place], filled, place
            filled += is_reached
        new_starts[picture + 1] = filled
    pairs, paired = np.empty((taps * len(places) + 1, 2), np.uint32), 0
    bounds = np.zeros(-(-pictures // group) * taps + 1, np.int64)
    for run in range(len(bounds) - 1):
        first, tap = run // taps * group, run % taps
        for picture in range(first, min(first + group, pictures)):
            for row in range(starts[picture], starts[picture + 1]):
                place = uint32(reached[tap, uint32(places[row])])
                pairs[paired, 0], pairs[paired, 1] = row, numbers[picture, place]
                paired += place != outputs
        bounds[run + 1] = paired
    return new_places[:filled], new_starts, pairs, bounds


@kernel
def relu(rows: Array, places: Array, count: int) -> None:
    """In place. `count` rows are the background's."""
    for row in range(len(rows) - 1, -1, -1):
        for column in range(0, rows.shape[1], LANES):
            usual = load(rows, (places[row], column)) if row >= count else broadcast(0)
            whole = load(rows, (row, column)) + usual
            store(rows, (row, column), if_less((whole, 0, 0, whole)) - if_less((usual, 0, 0, usual)))


@kernel
def relu_gradient(of_output: Array, output: Array, places: Array, count: int) -> Array:
    of_input = np.empty_like(of_output)
    for row in range(len(output)):
        for column in range(0, output.shape[1], LANES):
            here, behind = (row, column), (places[row], column)
            usual, given = load(output, behind), load(of_output, here)
            through_usual = if_less((0, usual, given, 0))
            if row < count:
                store(of_input, here, through_usual)
            else:
                through = if_less((0, usual + load(output, here), given, 0))
                store(of_input, here, through)
                store(of_input, behind, load(of_input, behind) + (through - through_usual))
    return of_input


@kernel
def largest(rows: Array, places: Array, starts: Array) -> tuple[Array, Array]:
    """[pictures, channels] of the largest values over all places, and of the rows that hold them."""
    shape, count = (len(starts) - 2, rows.shape[1]), starts[1]
    values, winners, numbers = np.empty(shape, np.float32), np.empty(shape, np.float32), np.arange(count)
    for picture in range(shape[0]):
        for place in range(count):
            numbers[place] = place
        for row in range(starts[picture + 1], starts[picture + 2]):
            numbers[places[row]] = row
        for column in range(0, shape[1], LANES):
            best, winner = broadcast(-np.inf), broadcast(0)
            for place in range(count):
                row = numbers[place]
                value = load(rows, (place, column)) + np.float32(row >= count) * load(rows, (row, column))
                winner = if_less((best, value, place, winner))
                best = if_less((best, value, value, if_equal((value, value, best, value))))  # NaN stays
            store(values, (picture, column), best), store(winners, (picture, column), winner)
        for column in range(shape[1]):
            winners[picture, column] = numbers[int(winners[picture, column])]
    return values, winners


@kernel
def largest_gradient(of_output: Array, winners: Array, places: Array) -> Array:
    of_input = np.zeros((len(places), of_output.shape[1]), np.float32)
    for picture in range(len(winners)):
        for column in range(winners.shape[1]):
            row, given = uint32(winners[picture, column]), of_output[picture, column]
            total = of_input[uint32(places[row]), column] + given
            of_input[row, column], of_input[uint32(places[row]), column] = given, total
    return of_input


@kernel
def spread(rows: Array, places: Array, starts: Array) -> Array:
    """[pictures, places, channels]"""
    pictures = np.empty((len(starts) - 2, starts[1], rows.shape[1]), np.float32)
    for number, picture in enumerate(pictures):
        for place in range(len(picture)):
            for column in range(0, rows.shape[1], LANES):
                store(picture, (place, column), load(rows, (place, column)))
        for row in range(starts[number + 1], starts[number + 2]):
            for column in range(0, rows.shape[1], LANES):
                at = (places[row], column)
                store(picture, at, load(picture, at) + load(rows, (row, column)))
    return pictures


@kernel
def spread_gradient(of_output: Array, places: Array, starts: Array) -> Array:
    of_input = np.zeros((len(places), of_output.shape[2]), np.float32)
    for number, picture in enumerate(of_output):
        for place in range(len(picture)):
            for column in range(0, picture.shape[1], LANES):
                store(
                    of_input,
                    (place, column),
                    load(of_input, (place, column)) + load(picture, (place, column)),
                )
        for row in range(starts[number + 1], starts[number + 2]):
            for column in range(0, picture.shape[1], LANES):
                store(of_input, (row, column), load(picture, (places[row], column)))
    return of_input
