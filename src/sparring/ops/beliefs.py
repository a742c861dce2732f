"""Beliefs about hidden cards, one slot of a hand at a time (Foerster et al. 2019).

`counts` is [batch, cards]: the copies that may still be in a hand or the deck. `possible` is
[batch, slots, cards]: 1 where the hints allow that card in that slot, and all 0 for an empty slot.
`hands` is [batch, hands, slots], of the numbers of cards.
"""

from collections.abc import Callable

import numpy as np

from sparring.core.jit import compiled
from sparring.core.nested import Array

DAMPING, ROUNDS = 0.5, 8
ALPHA = 0.01  # the share of a belief that ignores what moves seem to say
BY_CHANCE = 2.0  # the χ² between kinds of card that is put down to sampling
TINY = 1e-30


def normalised(weights: Array) -> Array:
    return np.asarray(weights / np.maximum(np.einsum("...c->...", weights), TINY)[..., None])


def grounded(counts: Array, possible: Array) -> Array:
    """V0: each slot on its own, in proportion to the copies that its hints allow."""
    return normalised(counts[:, None] * possible)


def self_consistent(counts: Array, possible: Array) -> Array:
    """V1: B ∝ (counts − what the other slots are believed to hold) × possible, by damped iteration."""
    belief = np.ascontiguousarray(grounded(counts, possible).T)  # with the batch last, the loops vectorise
    _iterate(belief, np.ascontiguousarray(counts.T), np.ascontiguousarray(possible.T))
    return normalised(np.ascontiguousarray(belief.T))


@compiled
def _iterate(belief: Array, counts: Array, possible: Array) -> None:
    cards, slots, batch = belief.shape
    wanted, total = np.empty_like(counts), np.empty_like(counts[0])
    zero, tiny, damping = np.float32(0), np.float32(TINY), np.float32(DAMPING)
    for _ in range(ROUNDS):
        left = counts.copy()
        for card, slot in np.ndindex(cards, slots):
            for row in range(batch):
                left[card, row] -= belief[card, slot, row]
        for slot in range(slots):
            total[:] = tiny
            for card in range(cards):
                for row in range(batch):
                    copies = max(left[card, row] + belief[card, slot, row], zero)
                    wanted[card, row] = copies * possible[card, slot, row]
                    total[row] += wanted[card, row]
            scale = np.float32(1) / total
            for card in range(cards):
                for row in range(batch):
                    belief[card, slot, row] += damping * (
                        wanted[card, row] * scale[row] - belief[card, slot, row]
                    )


def bayesian(belief: Callable[..., Array], counts: Array, possible: Array, likelihood: Array) -> Array:
    """V2, if `belief` is V1: (1 − α) of it with the likelihood and α without, so that it is never empty."""
    return normalised((1 - ALPHA) * belief(counts, possible * likelihood) + ALPHA * belief(counts, possible))


def every_hand(slots: int, cards: int) -> Array:
    """[hands, slots], the last slot fastest."""
    return np.indices((cards,) * slots).reshape(slots, -1).T


def sampled_hands(belief: Array, uniform: Array) -> Array:
    """`uniform` is [batch, slots, hands]. Only its order counts, so each card gets its share of hands."""
    return _deal(belief.cumsum(2), uniform.argsort(2))


@compiled
def _deal(ends: Array, order: Array) -> Array:
    batch, slots, count = order.shape
    hands, in_order = np.empty((batch, count, slots), np.int64), np.empty(count, np.int64)
    for row, slot in np.ndindex(batch, slots):
        card = 0
        for hand in range(count):
            while ends[row, slot, card] < (hand + 0.5) / count * ends[row, slot, -1]:
                card += 1
            in_order[hand] = card
        for hand in range(count):
            hands[row, hand, slot] = in_order[order[row, slot, hand]]
    return hands


@compiled
def without_replacement(counts: Array, hands: Array) -> Array:
    """How likely each hand is, against slots that were dealt independently: 0 if it holds too many copies."""
    chances = np.ones(hands.shape[:2], np.float32)
    for row, hand, slot in np.ndindex(hands.shape):
        card, earlier = hands[row, hand, slot], 0
        for other in range(slot):
            earlier += hands[row, hand, other] == card
        if earlier:
            chances[row, hand] *= max(1 - earlier / max(float(counts[row, card]), 1), 0)
    return chances


def likelihood(hands: Array, weights: Array, agrees: Array, kinds: Array, smoothing: float) -> Array:
    """P(the move | a slot holds a card): the weighted share of such hands for which the policy `agrees`.

    Each share counts `smoothing` more hands that agree as those with a card of its kind do. If none agrees,
    nothing is learned. `weights` and `agrees` are [batch, hands], and `kinds` numbers each card's kind,
    [batch, cards]. Returns [batch, slots, cards].
    """
    tried, agreed = _tally(hands, weights, agrees, kinds.shape[1])
    overall = ((weights * agrees).sum(1) / np.maximum(weights.sum(1), TINY))[:, None, None]
    alike = (kinds[:, :, None] == kinds[:, None]).astype(np.float32)
    excess = (agreed - overall * tried) @ alike / (tried @ alike + 1)
    # Most moves say nothing of most slots, so a gap that chance explains is dropped (James-Stein).
    chi_square = (tried * excess**2).sum(2, keepdims=True) / np.maximum(overall * (1 - overall), TINY)
    of_kind = overall + excess * (1 - BY_CHANCE / np.maximum(chi_square, BY_CHANCE))
    shares = (agreed + smoothing * of_kind) / np.maximum(tried + smoothing, TINY)
    return np.where(overall > 0, shares, 1)


@compiled
def _tally(hands: Array, weights: Array, agrees: Array, cards: int) -> Array:
    """The weight of the hands with each card in each slot, and then that of those which agree."""
    found = np.zeros((2, len(hands), hands.shape[2], cards), np.float32)
    for row, hand, slot in np.ndindex(hands.shape):
        found[0, row, slot, hands[row, hand, slot]] += weights[row, hand]
        found[1, row, slot, hands[row, hand, slot]] += weights[row, hand] * agrees[row, hand]
    return found


def cross_entropy(belief: Array, truth: Array) -> float:
    """Nats a card. Both are [batch, slots, cards], and `truth` is one-hot or empty."""
    return float(-(truth * np.log(np.maximum(belief, TINY))).sum() / max(truth.sum(), 1))
