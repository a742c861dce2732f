"""The quickest way across the cells in view. A pose is a cell and the way that the player faces."""

from heapq import heappop, heappush

import numpy as np
from numba import njit

from sparring.core.nested import Array

STEPS = ((-1, 0), (1, 0), (0, -1), (0, 1))  # left, right, up, down


@njit(cache=True)
def facing(cells: Array) -> Array:
    """[x, y, way]: the poses with one of `cells` straight ahead."""
    poses = np.zeros((*cells.shape, 4), np.bool_)
    poses[1:, :, 0], poses[:-1, :, 1] = cells[:-1], cells[1:]
    poses[:, 1:, 2], poses[:, :-1, 3] = cells[:, :-1], cells[:, 1:]
    return poses


@njit(cache=True)
def first_way(goals: Array, effort: Array, deadly: Array, way_now: int, within: int) -> int:
    """How to set out from the middle for the nearest of the poses `goals`; -1 if none is `within` steps.

    `effort` is the steps that entering a cell takes. With more than 1 the cell must be faced and cleared
    first. Turning to a `deadly` cell would be walking into it. Ties go to `way_now`, then to the first way.
    """
    width, height = effort.shape
    reached = np.zeros_like(goals)
    frontier = [(0, False, -1, width // 2, height // 2, way_now)]
    while frontier:
        steps, turned, first, x, y, faced = heappop(frontier)
        if steps > within or reached[x, y, faced]:
            continue
        if goals[x, y, faced]:
            return first
        reached[x, y, faced] = True
        for way, (right, down) in enumerate(STEPS):
            next_x, next_y = x + right, y + down
            if not (0 <= next_x < width and 0 <= next_y < height):
                continue
            start = (turned, first) if steps else (way != way_now, way)
            if way == faced or effort[next_x, next_y] == 1:
                heappush(frontier, (steps + effort[next_x, next_y], *start, next_x, next_y, way))
            elif not deadly[next_x, next_y]:
                heappush(frontier, (steps + 1, *start, x, y, way))
    return -1
