"""From what one player sees back to a table of the engine, at which that player has the first seat."""

import math

import numpy as np

from sparring.core.nested import Array
from sparring.games.hanabi import engine
from sparring.games.hanabi.rules import Rules


def tables_of(rules: Rules, bits: Array) -> engine.Tables:
    """For each information state of a mover. Its own cards, the deck and the last move are left blank.

    From a plain observation, nothing has been noted, and the last round has not begun.
    """
    bits = np.pad(bits, ((0, 0), (0, rules.remembered_bits - bits.shape[1])))
    tables, layout = engine.blank_tables(rules, len(bits)), rules.layout
    table, hands = tables.table, tables.hands
    table["hints"], table["lives"] = (bits[:, layout[name]].sum(1) for name in ("hints", "lives"))
    table["drawn"] = tables.deck.shape[1] - bits[:, layout["deck"]].sum(1)
    table["turns_left"] = rules.players - bits[:, layout["last_round"]].sum(1)
    tables.last["kind"] = engine.NONE
    for column, name in ((tables.notes, "notes"), (tables.latest, "latest_moves")):
        width = (layout[name].stop - layout[name].start) // math.prod(column.shape[1:])
        column[:] = bits[:, layout[name]].reshape(*column.shape, width) @ (1 << np.arange(width))
    tables.fireworks[:], tables.discards[:] = rules.fireworks(bits), _discarded(rules, bits)
    table["score"] = tables.fireworks.sum(1)
    hands["card"][:, 1:] = others_hands(rules, bits)
    knowledge = bits[:, layout["knowledge"]].reshape(*hands.shape, rules.cards + rules.colors + rules.ranks)
    possible, colour, rank = np.split(knowledge, [rules.cards, rules.cards + rules.colors], axis=3)
    possible = possible.reshape(*hands.shape, rules.colors, rules.ranks)
    hands["colours"] = possible.any(4) @ (1 << np.arange(rules.colors))
    hands["ranks"] = possible.any(3) @ (1 << np.arange(rules.ranks))
    hands["told_colour"], hands["told_rank"] = _hot(colour), _hot(rank)
    return tables


def others_hands(rules: Rules, bits: Array) -> Array:
    """The numbers of their cards: [batch, other players, slots]."""
    return _hot(bits[:, rules.layout["hands"]].reshape(-1, rules.players - 1, rules.hand_size, rules.cards))


def gone(rules: Rules, bits: Array) -> Array:
    """The copies of each card that have been played or discarded: [batch, cards]."""
    played = rules.fireworks(bits)[:, :, None] > np.arange(rules.ranks)
    return _discarded(rules, bits) + played.reshape(-1, rules.cards)


def _discarded(rules: Rules, bits: Array) -> Array:
    return np.add.reduceat(
        bits[:, rules.layout["discards"]].astype(int), rules.copies.cumsum() - rules.copies, 1
    )


def _hot(bits: Array) -> Array:
    return np.where(bits.any(-1), bits.argmax(-1), engine.NONE)
