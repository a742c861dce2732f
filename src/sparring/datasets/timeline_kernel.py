"""The compiled loop of `timeline.returns_to_go`."""

from numba import njit

from sparring.core.nested import Array


@njit(cache=True)
def sum_backwards(
    episodes: Array, reward: Array, duration: Array, gamma: float, returns: Array, reach: Array
) -> None:
    for episode in episodes:
        last = episode["start"] + episode["steps"]
        returns[last], reach[last] = 0, not episode["terminated"]
        for row in range(last - 1, episode["start"] - 1, -1):
            discount = gamma ** duration[row]
            returns[row], reach[row] = reward[row] + discount * returns[row + 1], discount * reach[row + 1]
