"""What follows from the order of a data set's steps. Each has a value for every row, in a mapped file."""

import numpy as np

from sparring.core.nested import Array
from sparring.datasets.episodes import DURATION, PLY
from sparring.datasets.flat import Flat, scratch

END, UNKNOWN = -1, -2  # in place of a following row


def returns_to_go(flat: Flat, gamma: float) -> tuple[Array, Array]:
    """A seat's discounted rewards from each row on, and the discount of any value beyond a time limit."""
    from sparring.datasets.timeline_kernel import sum_backwards  # Numba takes half a second to import

    returns, reach = scratch((flat.rows,), np.float32), scratch((flat.rows,), np.float32)
    sum_backwards(flat.episodes, flat.columns["reward"], flat.columns[DURATION], gamma, returns, reach)
    return returns, reach


def interleaved(flat: Flat, seats: int) -> Array:
    """The row of the game's next ply, whichever seat makes it. It is UNKNOWN where that seat's is missing."""
    following = scratch((flat.rows,), np.int64)
    episodes = flat.episodes
    ply = flat.columns[PLY]
    games = episodes["game"] if seats > 1 else np.arange(len(episodes))
    order = np.argsort(games, kind="stable")
    for numbers in np.split(order, np.flatnonzero(np.diff(games[order])) + 1):
        game = episodes[numbers]
        rows = np.concatenate(
            [start + np.arange(steps) for start, steps in game[["start", "steps"]].tolist()]
        )
        rows = rows[np.argsort(ply[rows], kind="stable")]
        is_whole = len(game) >= seats
        following[rows[:-1]] = np.where(is_whole | (np.diff(ply[rows]) == 1), rows[1:], UNKNOWN)
        is_last = is_whole or ply[rows[-1] + 1] == ply[rows[-1]] + 1
        following[rows[-1]] = END if is_last and game["terminated"].all() else UNKNOWN
    return following
