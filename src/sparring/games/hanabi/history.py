"""What an information state keeps of the moves so far, of which an observation shows only the last.

Every player sees every move, so all of it is common knowledge. Each card has notes, as bits of one byte.
A hand's *chop* is its oldest card that no hint has touched. A hint's *focus* is the newest card that it
touches, that may then be playable, and that was not a focus before.
"""

import numpy as np
from numba import njit

from sparring.core.nested import Array
from sparring.games.hanabi.rules import Note

FRESH = 1 << Note.FRESH_COLOUR | 1 << Note.FRESH_RANK | 1 << Note.FRESH_FOCUS
FOCUS = 1 << Note.COLOUR_FOCUS | 1 << Note.RANK_FOCUS
MISPLAY, TARGET = 4, 5  # bits of a player's latest move, after one for each kind


@njit(cache=True, inline="always")
def chop_of(hand: Array) -> int:
    for place in range(len(hand)):
        if hand[place].told_colour < 0 and hand[place].told_rank < 0:
            return place
    return -1


@njit(cache=True, inline="always")
def note_hint(notes: Array, of_rank: int, touched: int, hopeful: int, chop: int) -> None:
    """`touched` has a bit for each slot that it touched, and `hopeful` for each that may be playable."""
    has_focus = False
    for place in range(len(notes) - 1, -1, -1):
        if touched >> place & 1:
            notes[place] |= 1 << Note.FRESH_COLOUR + of_rank | (place == chop) << Note.WAS_CHOP
            if hopeful >> place & 1 and not (has_focus or notes[place] & FOCUS):
                notes[place] |= 1 << Note.FRESH_FOCUS | 1 << Note.COLOUR_FOCUS + of_rank
                has_focus = True


@njit(cache=True, inline="always")
def note_pass(notes: Array, mover: int) -> None:
    """The mover discards, although it could have hinted at any of the others' cards."""
    for player in range(len(notes)):
        for place in range(notes.shape[1] if player != mover else 0):
            notes[player, place] |= (notes[player, place] & 1 << Note.PASSED) << 1 | 1 << Note.PASSED


@njit(cache=True, inline="always")
def show(bits: Array, hands: Array, notes: Array, latest: Array, turns_left: int, seat: int) -> None:
    players, slots = notes.shape
    at, move_bits = 0, TARGET + players - 1
    for offset in range(players):
        player = (seat + offset) % players
        for place in range(slots):
            noted = notes[player, place] * (hands[player, place].card >= 0)
            for bit in range(8):
                bits[np.uint64(at + bit)] = noted >> bit & 1
            at += 8
    for offset in range(players):
        for bit in range(move_bits):
            bits[np.uint64(at + bit)] = latest[(seat + offset) % players] >> bit & 1
        at += move_bits
    for turn in range(players - turns_left):
        bits[at + turn] = 1
