"""The maps, and the way between any two of their cells. A cell is row × SIDE + column.

Each map is one quarter, mirrored twice, so it looks the same from all four corners.
"""

import numpy as np

from sparring.core.nested import Array
from sparring.games.skirmish.rules import SIGHT

SIDE = 16
CELLS = SIDE * SIDE
# A cell ^ one of these is that cell as seen from the corner, and back again.
CORNERS = np.array([0, SIDE - 1, CELLS - SIDE, CELLS - 1])
HOME = 2 * SIDE + 2  # a side's base, as that side sees it
FAR = 255

# "#" is rock, "$" a mine, and "B" a place to start.
QUARTERS = {
    "meadow": """
        .......#
        $......#
        ..B....#
        .......#
        ........
        ...$....
        ........
        ####....""",
    "crossroads": """
        .$....##
        ......##
        ..B....#
        .......#
        .....$.#
        ........
        ##......
        #####...""",
    "lake": """
        ......##
        .......#
        $.B....#
        ........
        ........
        ..$.....
        #.....##
        ###...##""",
    "canyons": """
        ..$....#
        .......#
        ..B..#..
        .....#..
        ......$.
        ..##....
        ........
        ##..##..""",
}


def _whole(quarter: str) -> Array:
    return np.pad([list(line) for line in quarter.split()], (0, SIDE // 2), "symmetric").ravel()


def _steps(rock: Array, beside: Array) -> Array:
    """[from, to]. A way may end on rock, which is how rock is seen, but does not cross it."""
    steps, front = np.full((CELLS, CELLS), FAR, np.uint8), np.eye(CELLS, dtype=bool)
    for count in range(FAR):
        steps[front] = count
        front = (front & ~rock)[:, beside].any(2) & (steps == FAR)
        if not front.any():
            break
    return steps


_DRAWN, _PLACES = np.array([*map(_whole, QUARTERS.values())]), np.indices((SIDE, SIDE)).reshape(2, -1).T
_AROUND = np.clip(_PLACES[:, None] + [(-1, 0), (1, 0), (0, -1), (0, 1)], 0, SIDE - 1)
_STRAIGHT = ((_PLACES[:, None] - _PLACES) ** 2).sum(2)

BESIDE = _AROUND @ [SIDE, 1]  # [cells, 4]; beyond the edge lies the cell itself
ROCK = _DRAWN == "#"  # [maps, cells]
MINES = np.array([np.flatnonzero(drawn == "$") for drawn in _DRAWN])  # [maps, mines]
STEPS = np.array([_steps(rock, BESIDE) for rock in ROCK])  # [maps, from, to]
NEAREST_OPEN = np.array([np.where(rock, np.inf, _STRAIGHT).argmin(1) for rock in ROCK])  # [maps, cells]
# [maps, from, rows]: a bit for each column that is in sight.
VIEW = ((STEPS <= SIGHT).reshape(-1, CELLS, SIDE, SIDE) @ (1 << np.arange(SIDE))).astype(np.uint16)
