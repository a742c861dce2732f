"""For two players: what the partner knew at its turn, worked out from one's own turns before and after it."""

import numpy as np

from sparring.core.nested import Array
from sparring.games.hanabi import engine
from sparring.games.hanabi.rules import Rules
from sparring.games.hanabi.view import gone, tables_of


def last_action(rules: Rules, bits: Array) -> Array:
    """The action that led to each observation."""
    kind, colour, rank, slot = (
        rules.last_move(bits, name).argmax(1) for name in ("kind", "colour", "rank", "slot")
    )
    hints = 2 * rules.hand_size
    return np.choose(kind, [rules.hand_size + slot, slot, hints + colour, hints + rules.colors + rank])


def partners_observation(rules: Rules, before: Array, action: Array, after: Array, first: Array) -> Array:
    """Its observation, with any cards in place of one's own. At one's `first` turn, the game's opening."""
    sizes, rows = engine.sizes_of(rules), np.flatnonzero(~first)
    opening, later = engine.blank_tables(rules, len(first)), tables_of(rules, before[rows])
    engine.deal(opening, sizes, np.arange(len(first)), opening.deck.copy())
    # If one gave up a card, it is the one that has gone since and that the partner didn't.
    own = gone(rules, after[rows]) - gone(rules, before[rows]) - rules.last_move(after[rows], "card")
    later.hands["card"][:, 0] = own.argmax(1)[:, None]
    engine.move(later, sizes, action[rows])
    bits = engine.observe(opening, rules, np.arange(len(first)), np.zeros(len(first), int))
    bits[rows] = engine.observe(later, rules, np.arange(len(rows)), np.ones(len(rows), int))
    return bits[:, : after.shape[1]]
