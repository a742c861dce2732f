"""Chance that is the same on every platform, and with every NumPy."""

from numba import njit

from sparring.games.skirmish.state import Record


@njit(cache=True)
def roll(holder: Record, sides: int) -> int:
    """From 0 to sides − 1, by xorshift (Marsaglia 2003) on the holder's `dice`, which must not be 0."""
    bits = holder.dice
    bits ^= (bits << 13) & 0xFFFFFFFF
    bits ^= bits >> 17
    bits ^= (bits << 5) & 0xFFFFFFFF
    holder.dice = bits
    return (bits * sides) >> 32
