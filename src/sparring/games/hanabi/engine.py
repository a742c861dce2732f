"""Many tables of Hanabi, compiled. Tests hold it to OpenSpiel bit for bit."""

from typing import NamedTuple

import numpy as np
from numba import njit, uint64

from sparring.core.nested import Array
from sparring.games.hanabi import history
from sparring.games.hanabi.rules import Rules

NONE = -1
PLAY, DISCARD, HINT_COLOUR, HINT_RANK = range(4)  # as an observation orders them; actions begin with discards

SLOT = np.dtype([(name, np.int8) for name in ("card", "colours", "ranks", "told_colour", "told_rank")])
MOVE = np.dtype(
    [
        (name, np.int8)
        for name in ("kind", "mover", "target", "value", "touched", "slot", "card", "scored", "token")
    ]
)
TABLE = np.dtype([(name, np.int8) for name in ("drawn", "hints", "lives", "score", "mover", "turns_left")])


class Sizes(NamedTuple):
    players: int
    colours: int
    ranks: int
    slots: int
    hints: int
    lives: int


class Tables(NamedTuple):
    """One row for each game. In a slot, `colours` and `ranks` have a bit for each that hints still allow."""

    table: Array  # of TABLE
    last: Array  # of MOVE
    hands: Array  # [games, players, slots] of SLOT
    deck: Array  # [games, cards in all], in the order of dealing
    fireworks: Array  # [games, colours]
    discards: Array  # [games, cards]
    notes: Array  # [games, players, slots], as bits: see history.py
    latest: Array  # [games, players]: each one's latest move, as bits

    def take(self, games: Array) -> "Tables":
        """Copies of those games, by their numbers."""
        return Tables(*(column.take(games, 0) for column in self))


def sizes_of(rules: Rules) -> Sizes:
    tokens = rules.max_information_tokens, rules.max_life_tokens
    return Sizes(rules.players, rules.colors, rules.ranks, rules.hand_size, *tokens)


def blank_tables(rules: Rules, games: int) -> Tables:
    slots = games, rules.players, rules.hand_size
    return Tables(
        table=np.zeros(games, TABLE),
        last=np.zeros(games, MOVE),
        hands=np.zeros(slots, SLOT),
        deck=np.zeros((games, rules.copies.sum()), np.int8),
        fireworks=np.zeros((games, rules.colors), np.int8),
        discards=np.zeros((games, rules.cards), np.int8),
        notes=np.zeros(slots, np.uint8),
        latest=np.zeros((games, rules.players), np.int16),
    )


@njit(cache=True, nogil=True)
def deal(tables: Tables, sizes: Sizes, games: Array, decks: Array) -> None:
    for row, game in enumerate(games):
        tables.deck[game] = decks[row]
        begin(tables, sizes, game)


@njit(cache=True)
def begin(tables: Tables, sizes: Sizes, game: int) -> None:
    """A new game, from the deck that is there."""
    table = tables.table[game]
    table.drawn, table.score, table.mover, table.turns_left = 0, 0, 0, sizes.players
    table.hints, table.lives = sizes.hints, sizes.lives
    tables.last[game].kind = NONE
    tables.fireworks[game], tables.discards[game], tables.notes[game], tables.latest[game] = 0, 0, 0, 0
    for player in range(sizes.players):
        for slot in range(sizes.slots):
            _draw(tables, sizes, game, tables.hands[game, player, slot], True)


@njit(cache=True, nogil=True)
def move(tables: Tables, sizes: Sizes, actions: Array) -> tuple[Array, Array]:
    """One legal action at each table. Gives the change of the strict score, and which games are over."""
    reward, over = np.zeros(len(actions)), np.zeros(len(actions), np.bool_)
    for game, action in enumerate(actions):
        table = tables.table[game]
        before = table.score
        move_at(tables, sizes, game, action)
        reward[game], over[game] = (table.score if table.lives else 0) - before, _is_over(table, sizes)
    return reward, over


@njit(cache=True, inline="always")
def move_at(tables: Tables, sizes: Sizes, game: int, action: int) -> None:
    table, last = tables.table[game], tables.last[game]
    last.mover = mover = table.mover
    table.turns_left -= table.drawn == tables.deck.shape[1]
    for place in range(sizes.slots):
        tables.notes[game, mover, place] &= ~history.FRESH
    if action < sizes.slots and table.hints:
        history.note_pass(tables.notes[game], mover)
    if action < 2 * sizes.slots:
        _give_up(tables, sizes, game, action % sizes.slots, action >= sizes.slots)
        outcome = (last.kind == PLAY and not last.scored) << history.MISPLAY
    else:
        _hint(tables, sizes, game, action - 2 * sizes.slots)
        outcome = 1 << history.TARGET + (last.target - mover - 1) % sizes.players
    tables.latest[game, mover], table.mover = 1 << last.kind | outcome, (mover + 1) % sizes.players


@njit(cache=True, inline="always")
def _is_over(table: np.void, sizes: Sizes) -> bool:
    return table["lives"] == 0 or table["turns_left"] == 0 or table["score"] == sizes.colours * sizes.ranks


@njit(cache=True)
def _draw(tables: Tables, sizes: Sizes, game: int, slot: np.void, goes_on: bool) -> None:
    table = tables.table[game]
    has_card = goes_on and table.drawn < tables.deck.shape[1]
    slot["card"] = tables.deck[game, table.drawn] if has_card else NONE
    slot["colours"], slot["ranks"] = (1 << sizes.colours) - 1, (1 << sizes.ranks) - 1
    slot["told_colour"] = slot["told_rank"] = NONE
    table.drawn += has_card


@njit(cache=True)
def _give_up(tables: Tables, sizes: Sizes, game: int, slot: int, plays: bool) -> None:
    table, last = tables.table[game], tables.last[game]
    hand, notes = tables.hands[game, table.mover], tables.notes[game, table.mover]
    card = hand[slot].card
    colour, rank = divmod(card, sizes.ranks)
    scores = plays and tables.fireworks[game, colour] == rank
    refunds = (rank == sizes.ranks - 1 if scores else not plays) and table.hints < sizes.hints
    last.kind, last.slot, last.card = PLAY if plays else DISCARD, slot, card
    last.scored, last.token = scores, plays and refunds
    tables.fireworks[game, colour] += scores
    tables.discards[game, card] += not scores
    table.score += scores
    table.hints += refunds
    table.lives -= plays and not scores
    for later in range(slot + 1, sizes.slots):
        hand[later - 1], notes[later - 1] = hand[later], notes[later]
    notes[-1] = 0
    _draw(tables, sizes, game, hand[-1], not _is_over(table, sizes))


@njit(cache=True)
def _hint(tables: Tables, sizes: Sizes, game: int, hint: int) -> None:
    table, last = tables.table[game], tables.last[game]
    colour_hints = (sizes.players - 1) * sizes.colours
    of_colour = hint < colour_hints
    offset, value = divmod(hint, sizes.colours) if of_colour else divmod(hint - colour_hints, sizes.ranks)
    last.kind, last.value, last.touched = HINT_COLOUR if of_colour else HINT_RANK, value, 0
    last.target = (table.mover + 1 + offset) % sizes.players
    table.hints -= 1
    chop, hopeful = history.chop_of(tables.hands[game, last.target]), 0
    for place in range(sizes.slots):
        slot = tables.hands[game, last.target, place]
        touched = slot.card != NONE and value == (
            slot.card // sizes.ranks if of_colour else slot.card % sizes.ranks
        )
        allowed = 1 << value if touched else ~(1 << value)
        last.touched |= touched << place
        if of_colour:
            slot.colours, slot.told_colour = slot.colours & allowed, value if touched else slot.told_colour
        else:
            slot.ranks, slot.told_rank = slot.ranks & allowed, value if touched else slot.told_rank
        if touched:
            hopeful |= _may_fit(tables, sizes, game, slot) << place
    history.note_hint(tables.notes[game, last.target], int(not of_colour), last.touched, hopeful, chop)


@njit(cache=True, inline="always")
def _may_fit(tables: Tables, sizes: Sizes, game: int, slot: np.void) -> bool:
    """Whether its hints allow a playable card that has a copy left."""
    found = False
    for colour in range(sizes.colours):
        rank = tables.fireworks[game, colour]
        if slot["colours"] >> colour & slot["ranks"] >> rank & 1:
            copies = 3 if rank == 0 else 1 if rank == sizes.ranks - 1 else 2
            found |= tables.discards[game, colour * sizes.ranks + rank] < copies
    return found


def legal(tables: Tables, rules: Rules) -> Array:
    """The mask of each mover."""
    blank = np.zeros((len(tables.table), rules.actions), bool)
    _legal(tables, sizes_of(rules), blank)
    return blank


@njit(cache=True, nogil=True)
def _legal(tables: Tables, sizes: Sizes, mask: Array) -> None:
    colour_hints = 2 * sizes.slots
    rank_hints = colour_hints + (sizes.players - 1) * sizes.colours
    for game in range(len(mask)):
        table = tables.table[game]
        for slot in range(sizes.slots):
            if tables.hands[game, table.mover, slot].card != NONE:
                mask[game, slot], mask[game, sizes.slots + slot] = table.hints < sizes.hints, True
            for offset in range(sizes.players - 1):
                card = tables.hands[game, (table.mover + 1 + offset) % sizes.players, slot].card
                if table.hints > 0 and card != NONE:
                    mask[game, colour_hints + offset * sizes.colours + card // sizes.ranks] = True
                    mask[game, rank_hints + offset * sizes.ranks + card % sizes.ranks] = True


def observe(tables: Tables, rules: Rules, games: Array, seats: Array) -> Array:
    """The information state of each of `seats` in its game. That begins with the observation."""
    blank = np.zeros((len(games), rules.remembered_bits), np.uint8)
    _observe(tables, sizes_of(rules), rules.copies, games, seats, blank)
    return blank


@njit(cache=True, nogil=True)
def _observe(tables: Tables, sizes: Sizes, copies: Array, games: Array, seats: Array, out: Array) -> None:
    for row, game in enumerate(games):
        bits = _show_hands(out[row], tables.hands[game], sizes, seats[row])
        table, undealt = tables.table[game], tables.deck.shape[1] - sizes.players * sizes.slots
        bits = _level(bits, tables.deck.shape[1] - table.drawn, undealt)
        for height in tables.fireworks[game]:
            bits = _one_hot(bits, height - 1, sizes.ranks)
        bits = _level(_level(bits, table.hints, sizes.hints), table.lives, sizes.lives)
        for card, discarded in enumerate(tables.discards[game]):
            bits = _level(bits, discarded, copies[card])
        bits = _show_move(bits, tables.last[game], sizes, seats[row])
        bits = _show_knowledge(bits, tables.hands[game], sizes, seats[row])
        notes, latest = tables.notes[game], tables.latest[game]
        history.show(bits, tables.hands[game], notes, latest, table.turns_left, seats[row])


# Each of these writes at the start of `bits`, and gives what is left.


@njit(cache=True, inline="always")
def _one_hot(bits: Array, value: int, width: int) -> Array:
    if value != NONE:
        bits[value] = 1
    return bits[width:]


@njit(cache=True, inline="always")
def _level(bits: Array, count: int, width: int) -> Array:
    for bit in range(count):  # a slice takes longer to make than to fill
        bits[bit] = 1
    return bits[width:]


@njit(cache=True)
def _show_hands(bits: Array, hands: Array, sizes: Sizes, seat: int) -> Array:
    for offset in range(1, sizes.players):
        for slot in hands[(seat + offset) % sizes.players]:
            bits = _one_hot(bits, slot.card, sizes.colours * sizes.ranks)
    for offset in range(sizes.players):
        bits[offset] = hands[(seat + offset) % sizes.players, -1].card == NONE
    return bits[sizes.players :]


@njit(cache=True)
def _show_move(bits: Array, last: np.void, sizes: Sizes, seat: int) -> Array:
    kind = last["kind"]
    is_hint, is_card = kind >= HINT_COLOUR, kind in (PLAY, DISCARD)
    bits = _one_hot(bits, NONE if kind == NONE else (last["mover"] - seat) % sizes.players, sizes.players)
    bits = _one_hot(bits, kind, 4)
    bits = _one_hot(bits, (last["target"] - seat) % sizes.players if is_hint else NONE, sizes.players)
    bits = _one_hot(bits, last["value"] if kind == HINT_COLOUR else NONE, sizes.colours)
    bits = _one_hot(bits, last["value"] if kind == HINT_RANK else NONE, sizes.ranks)
    for slot in range(sizes.slots if is_hint else 0):
        bits[slot] = last["touched"] >> slot & 1
    bits = _one_hot(bits[sizes.slots :], last["slot"] if is_card else NONE, sizes.slots)
    bits = _one_hot(bits, last["card"] if is_card else NONE, sizes.colours * sizes.ranks)
    if is_card:
        bits[0], bits[1] = last["scored"], last["token"]
    return bits[2:]


@njit(cache=True)
def _show_knowledge(bits: Array, hands: Array, sizes: Sizes, seat: int) -> Array:
    cards, at = sizes.colours * sizes.ranks, 0
    for offset in range(sizes.players):
        for slot in hands[(seat + offset) % sizes.players]:
            if slot.card != NONE:
                for colour in range(sizes.colours):
                    ranks = slot.ranks * (slot.colours >> colour & 1)
                    for rank in range(sizes.ranks):
                        bits[uint64(at + colour * sizes.ranks + rank)], ranks = ranks & 1, ranks >> 1
                told = _one_hot(bits[at + cards :], slot.told_colour, sizes.colours)
                _one_hot(told, slot.told_rank, sizes.ranks)
            at += cards + sizes.colours + sizes.ranks
    return bits[at:]
