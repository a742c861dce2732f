"""`CardFeatures.in_torch`, compiled for the CPU. Tests hold the two to the same numbers."""

from typing import NamedTuple

import numpy as np
from numba import njit

from sparring.core.nested import Array
from sparring.games.hanabi.rules import CARD_FEATURES, PACES, SLOT_UNIT, Note, Rules

# A *counter* counts copies in its bytes: those with each trait, then any. So one sum adds up all of them.
PLAYABLE, USELESS, LAST_COPY, NEXT_BUT_ONE, DUE, HINTED, ANY = range(7)
SINGLE, PUBLIC, PRIVATE = range(3)  # one copy; those not played or discarded; those not seen either
# The columns of a card's row. One's own cards and the others' differ in the last few.
COMMON, TOLD, CHOP, NOTES, PASSES, CALLED, TRAITS, RANKS = 0, 3, 5, 6, 12, 13, 14, 20
SURE, HOPEFUL = 25, 27
TWIN, FOCUS, SURER, NEWLY_TOUCHED = 25, 26, 28, 30


class Parts(NamedTuple):
    """The parts of a batch of information states."""

    seen: Array  # [batch, the others' slots, cards]
    known: Array  # [batch, slots, cards and then what was told]
    notes: Array  # [batch, slots, notes]
    fireworks: Array  # [batch, colours, ranks]
    discards: Array
    deck: Array
    last_round: Array
    kind: Array  # of the last move
    target: Array
    touched: Array


class Work(NamedTuple):
    """What is worked out on the way, for one game."""

    held: Array  # each slot's card, or -1
    tallies: Array  # of each card's copies: those seen, and those hinted
    counters: Array  # [view, card]
    by_hint: Array  # a counter for each colour and rank of one slot
    hopes: Array  # [slot, colour or rank]: how likely it would seem to be playable, once told that


def features(rules: Rules, bits: Array) -> Array:
    found, plain = np.zeros((len(bits), rules.card_features), np.float32), rules.plain_bits
    bits = _remembering(rules, bits)
    _fill(parts_of(rules, bits), work_for(rules), rules.copies, found)
    found[:, -len(plain) - rules.hints : -rules.hints] = bits.take(plain, 1)
    return found


def parts_of(rules: Rules, bits: Array) -> Parts:
    bits = _remembering(rules, bits)
    batch, of = len(bits), {name: bits[:, place] for name, place in rules.layout.items()}
    return Parts(
        of["hands"].reshape(batch, -1, rules.cards),
        of["knowledge"].reshape(batch, rules.slots, -1),
        of["notes"].reshape(batch, rules.slots, -1),
        of["fireworks"].reshape(batch, rules.colors, rules.ranks),
        of["discards"],
        of["deck"],
        of["last_round"],
        *(rules.last_move(bits, part) for part in ("kind", "target", "touched")),
    )


def work_for(rules: Rules) -> Work:
    hints = rules.colors + rules.ranks
    shapes = rules.slots, (2, rules.cards), (3, rules.cards), hints
    held, tallies, counters, by_hint = (np.zeros(shape, np.int64) for shape in shapes)
    return Work(held, tallies, counters, by_hint, np.zeros((rules.slots, hints), np.float32))


def _remembering(rules: Rules, bits: Array) -> Array:
    missing = rules.remembered_bits - bits.shape[1]
    return np.pad(bits, ((0, 0), (0, missing))) if missing else bits


@njit(cache=True, nogil=True, error_model="numpy")
def _fill(parts: Parts, work: Work, copies: Array, out: Array) -> None:
    slots, own, kinds = len(work.held), parts.touched.shape[1], len(work.by_hint)
    for row in range(len(out)):
        cards = out[row, : slots * CARD_FEATURES].reshape(slots, CARD_FEATURES)
        for slot in range(slots):
            card = 0
            for each in range(len(copies) if slot >= own else 0):
                card = each + 1 if parts.seen[row, slot - own, each] else card
            work.held[slot] = card - 1
        describe_public(parts, row, work, copies, cards)
        describe_private(parts, row, work, cards, out[row, out.shape[1] - (slots // own - 1) * kinds :])
        _describe_table(parts, row, work.counters, out[row, cards.size :])


@njit(cache=True, inline="always")
def describe_public(parts: Parts, row: int, work: Work, copies: Array, cards: Array) -> None:
    """The columns before TRAITS, which all players know."""
    (_, colours, ranks), own = parts.fireworks.shape, parts.touched.shape[1]
    _count_cards(parts, row, copies, work.counters)
    for slot in range(len(cards)):
        of_colour = of_rank = 0
        for colour in range(colours):
            of_colour += parts.known[row, slot, colours * ranks + colour]
        for rank in range(ranks):
            of_rank += parts.known[row, slot, colours * ranks + colours + rank]
        cards[slot, TOLD], cards[slot, TOLD + 1] = of_colour, of_rank
        common = _count_slot(parts, row, slot, work.counters, PUBLIC, work.by_hint)
        for fate in range(3):
            cards[slot, COMMON + fate] = _probability(common, fate)
        for hint in range(colours + ranks if slot >= own else 0):
            work.hopes[slot, hint] = _probability(work.by_hint[hint], PLAYABLE)
    for hand in range(len(cards) // own):
        _remember(parts, row, hand, cards)


@njit(cache=True, inline="always")
def describe_private(parts: Parts, row: int, work: Work, cards: Array, about: Array) -> None:
    """The other columns, and the slot that each hint is `about`, if the others hold `work.held`."""
    (_, colours, ranks), own = parts.fireworks.shape, parts.touched.shape[1]
    held, tallies, others = work.held, work.tallies, len(cards) // own - 1
    tallies[:] = 0
    for slot in range(own, len(cards)):
        if held[slot] >= 0:
            tallies[0, held[slot]] += 1
            tallies[1, held[slot]] += _is_touched(cards, slot) > 0
    _count_unseen(colours, ranks, tallies, work.counters)
    for slot in range(len(cards)):
        if slot < own:
            known = _count_slot(parts, row, slot, work.counters, PRIVATE, work.by_hint)
            _describe_own(cards, slot, known, work.by_hint, colours)
        elif held[slot] >= 0:
            card = held[slot]
            for trait in range(ANY):
                cards[slot, TRAITS + trait] = _copies(work.counters[SINGLE, card], trait)
            cards[slot, TRAITS + HINTED] *= tallies[1, card] > _is_touched(cards, slot)
            cards[slot, RANKS + _told(card, 1, ranks)], cards[slot, TWIN] = 1, tallies[0, card] > 1
    for hand in range(others):
        start, rank_hints = own * (hand + 1), others * colours + hand * ranks
        _describe_hints(cards, work, start, own, 0, ranks, about, hand * colours)
        _describe_hints(cards, work, start, own, 1, ranks, about, rank_hints)


@njit(cache=True, inline="always")
def _count_cards(parts: Parts, row: int, copies: Array, counters: Array) -> None:
    """The PUBLIC view, without the traits that depend on the cards that are held."""
    (_, colours, ranks), bit = parts.fireworks.shape, 0
    for colour in range(colours):
        height, is_cut = 0, False
        for rank in range(ranks):
            height += parts.fireworks[row, colour, rank] * (rank + 1)
        for rank in range(ranks):
            card = colour * ranks + rank
            left = copies[card] - (rank < height)
            for _ in range(copies[card]):
                left, bit = left - parts.discards[row, bit], bit + 1
            is_cut |= (left <= 0) & (rank >= height)
            traits = 1 << 8 * USELESS
            if rank >= height and not is_cut:
                traits = (rank == height) | (left == 1) << 8 * LAST_COPY
                traits |= (rank == height + 1) << 8 * NEXT_BUT_ONE
            counters[SINGLE, card] = single = traits | 1 << 8 * ANY
            counters[PUBLIC, card] = max(left, 0) * single


@njit(cache=True, inline="always")
def _count_unseen(colours: int, ranks: int, tallies: Array, counters: Array) -> None:
    """The PRIVATE view, and the other traits."""
    for colour in range(colours):
        is_led_to = 1
        for card in range(colour * ranks, (colour + 1) * ranks):
            single, is_hinted = (
                counters[SINGLE, card] & ~(1 << 8 * DUE | 1 << 8 * HINTED),
                tallies[1, card] > 0,
            )
            is_wanted = 1 - _copies(single, USELESS)
            is_due = (is_wanted - _copies(single, PLAYABLE)) & is_led_to
            counters[SINGLE, card] = single = (
                single | is_due << 8 * DUE | (is_wanted & is_hinted) << 8 * HINTED
            )
            is_led_to &= is_hinted | 1 - is_wanted
            # BAD supposes any hand, so more copies may be seen than exist.
            counters[PRIVATE, card] = max(_copies(counters[PUBLIC, card], ANY) - tallies[0, card], 0) * single


@njit(cache=True, inline="always")
def _describe_table(parts: Parts, row: int, counters: Array, out: Array) -> None:
    (_, colours, ranks), cards = parts.fireworks.shape, counters.shape[1]
    deck, turns, score, single, unseen = 0, parts.last_round.shape[1], 0, 0, 0
    for bit in range(parts.deck.shape[1]):
        deck += parts.deck[row, bit]
    for bit in range(parts.last_round.shape[1]):
        turns -= parts.last_round[row, bit]
    for card in range(cards):
        single, unseen = single + counters[SINGLE, card], unseen + counters[PRIVATE, card]
    for colour in range(colours):
        is_played = 0
        for rank in range(ranks - 1, -1, -1):
            is_played += parts.fireworks[row, colour, rank]
            score += is_played
            out[7 + PACES + rank] += is_played / 4
    wanted = cards - _copies(single, USELESS)
    pace = deck + turns - wanted
    out[0], out[1] = deck / cards - 1, 2 * score / cards - 1
    out[2], out[3] = (score + wanted - cards) / 3, pace / 8
    for least in range(PACES):
        out[4 + least] = pace > least
    for fate in range(3):
        out[4 + PACES + fate] = _probability(unseen, fate)


@njit(cache=True, inline="always")
def _count_slot(parts: Parts, row: int, slot: int, counters: Array, view: int, by_hint: Array) -> int:
    """The copies that the hints allow, in one `view`. `by_hint` gets those of each colour and rank."""
    (_, colours, ranks), total = parts.fireworks.shape, 0
    by_hint[:] = 0
    for colour in range(colours):
        of_colour = 0
        for rank in range(ranks):
            allowed = parts.known[row, slot, colour * ranks + rank] * counters[view, colour * ranks + rank]
            of_colour += allowed
            by_hint[colours + rank] += allowed
        by_hint[colour], total = of_colour, total + of_colour
    return total


@njit(cache=True, inline="always")
def _describe_own(cards: Array, slot: int, known: int, by_hint: Array, colours: int) -> None:
    total = max(_copies(known, ANY), 1)
    for trait in range(ANY):
        cards[slot, TRAITS + trait] = _probability(known, trait)
    for rank in range(len(by_hint) - colours):
        cards[slot, RANKS + rank] = _copies(by_hint[colours + rank], ANY) / total
    for fate in (PLAYABLE, USELESS):
        cards[slot, SURE + fate] = _copies(known, fate) == total
    cards[slot, HOPEFUL] = _copies(known, PLAYABLE) > 0


@njit(cache=True, inline="always")
def _remember(parts: Parts, row: int, hand: int, cards: Array) -> None:
    own, newest, has_chop = parts.touched.shape[1], -1, False
    for place in range(own):
        slot, touched = hand * own + place, parts.target[row, hand] & parts.touched[row, place]
        for note in range(Note.PASSED.value):
            cards[slot, NOTES + note] = parts.notes[row, slot, note]
        for kind in range(2 if touched else 0):
            cards[slot, NOTES + kind] = parts.notes[row, slot, kind] | parts.kind[row, 2 + kind]
        passes = parts.notes[row, slot, Note.PASSED.value] + parts.notes[row, slot, Note.PASSED_TWICE.value]
        cards[slot, PASSES] = passes / 2
        if cards[slot, COMMON + PLAYABLE] > 0:
            cards[slot, CALLED], newest = _was_focus(cards, slot), slot if touched else newest
        if not (has_chop or _is_touched(cards, slot)):
            cards[slot, CHOP] = has_chop = parts.known[row, slot].any()
    if newest >= 0:
        cards[newest, CALLED] = 1


@njit(cache=True, inline="always")
def _describe_hints(
    cards: Array, work: Work, start: int, own: int, kind: int, ranks: int, about: Array, at: int
) -> None:
    """Those of one kind, to the hand whose slots begin at `start`. In `about`, the first is `at` that."""
    held, first_hint = work.held, kind * (len(work.by_hint) - ranks)
    for newest in range(start + own - 1, start - 1, -1):
        value = _told(held[newest], kind, ranks)
        if held[newest] < 0 or about[at + value]:
            continue
        focus, surer, newly_touched = -1, 0.0, 0.0
        for slot in range(start, newest + 1):
            if _told(held[slot], kind, ranks) == value:
                hope = work.hopes[slot, first_hint + value]
                focus = slot if hope > 0 and not _was_focus(cards, slot) else focus
                surer += cards[slot, TRAITS + PLAYABLE] * (hope - cards[slot, COMMON + PLAYABLE])
                newly_touched += (1 - _is_touched(cards, slot)) * (0.5 - cards[slot, TRAITS + USELESS])
        slot = newest if focus < 0 else focus
        cards[slot, FOCUS + kind] = (focus >= 0) * (2 * cards[slot, TRAITS + PLAYABLE] - 1)
        cards[slot, SURER + kind], cards[slot, NEWLY_TOUCHED + kind] = surer, newly_touched
        about[at + value] = SLOT_UNIT * (slot - start + 1)


@njit(cache=True, inline="always")
def _told(card: int, kind: int, ranks: int) -> int:
    """Its colour or its rank. Bytes divide several times as quickly as long numbers."""
    colour = np.uint8(card) // np.uint8(ranks)
    return card - np.int64(colour) * ranks if kind else np.int64(colour)  # type: ignore[return-value]


@njit(cache=True, inline="always")
def _is_touched(cards: Array, slot: int) -> float:
    return max(cards[slot, TOLD], cards[slot, TOLD + 1])


@njit(cache=True, inline="always")
def _was_focus(cards: Array, slot: int) -> float:
    return cards[slot, NOTES + Note.COLOUR_FOCUS.value] + cards[slot, NOTES + Note.RANK_FOCUS.value]


@njit(cache=True, inline="always")
def _copies(counter: int, trait: int) -> int:
    return counter >> 8 * trait & 255


@njit(cache=True, inline="always", error_model="numpy")
def _probability(counter: int, trait: int) -> float:
    return np.float32(_copies(counter, trait)) / np.float32(max(_copies(counter, ANY), 1))  # type: ignore[return-value]
