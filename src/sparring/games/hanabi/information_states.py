"""The information states that OpenSpiel's Hanabi lacks, found by replaying its games in the engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit

from sparring.core.nested import Array
from sparring.core.spaces import Labelled
from sparring.games.hanabi import engine
from sparring.games.hanabi.rules import Rules


def of_states(space: Labelled, states: Sequence[Any], seats: Sequence[int]) -> Array:
    """Each of those seats' observation, and then what it remembers of the moves so far."""
    rules = Rules.read(space.rules)
    tables, sizes = engine.blank_tables(rules, len(states)), engine.sizes_of(rules)
    histories = [state.history() for state in states]
    _replay(tables, sizes, np.concatenate(histories), np.cumsum([*map(len, histories)]))
    return engine.observe(tables, rules, np.arange(len(states)), np.array(seats))


@njit(cache=True)
def _replay(tables: engine.Tables, sizes: engine.Sizes, histories: Array, ends: Array) -> None:
    """In a history, the hands come first, and a card that is drawn follows the move that made room."""
    at = 0
    for game, end in enumerate(ends):
        table, deck, dealt = tables.table[game], tables.deck[game], sizes.players * sizes.slots
        deck[:dealt] = histories[at : at + dealt]
        engine.begin(tables, sizes, game)
        at += dealt
        while at < end:
            if table.drawn < len(deck) and at + 1 < end:
                deck[table.drawn] = histories[at + 1]
            before = table.drawn
            engine.move_at(tables, sizes, game, histories[at])
            at += 1 + table.drawn - before
        at = end
