"""BAD's move for each hand that the partner might hold, where only `CardScores` reads that hand."""

import numpy as np
from numba import njit

from sparring.core.nested import Array
from sparring.games.hanabi import card_features_kernel as kernel
from sparring.games.hanabi.card_features_kernel import Parts, Work
from sparring.games.hanabi.rules import CARD_FEATURES, SLOT_UNIT, Rules


def best_moves(
    rules: Rules, bits: Array, hands: Array, weights: Array, by_slot: Array, others: Array
) -> Array:
    """[batch, hands]: the legal move with the best sum of three scores.

    They are its card's features times `weights`, [batch, kinds, features]; `by_slot`, [batch, kinds, slots];
    and `others`, [batch, hands or 1, actions].
    """
    moves, tokens = np.zeros(hands.shape[:2], np.int64), bits[:, rules.layout["hints"]]
    allowed = np.stack([1 - tokens[:, -1], np.ones(len(bits), np.uint8), tokens[:, 0], tokens[:, 0]], 1)
    by_slot = np.where(allowed[:, :, None], by_slot, -np.inf)
    parts, work = kernel.parts_of(rules, bits), kernel.work_for(rules)
    _choose(parts, work, rules.copies, hands, (weights, by_slot, others), moves)
    return moves


@njit(cache=True, nogil=True, error_model="numpy")
def _choose(
    parts: Parts, work: Work, copies: Array, hands: Array, scores: tuple[Array, ...], moves: Array
) -> None:
    (weights, by_slot, others), own, colours = scores, hands.shape[2], parts.fireworks.shape[1]
    public = np.zeros((2 * own, CARD_FEATURES), np.float32)
    cards = public.copy()
    about = np.zeros(len(work.by_hint), np.float32)
    for row in range(len(hands)):
        public[:] = 0
        kernel.describe_public(parts, row, work, copies, public)
        for hand in range(hands.shape[1]):
            for slot in range(2 * own):
                work.held[slot] = hands[row, hand, slot - own] if slot >= own else -1
                for column in range(CARD_FEATURES):
                    cards[slot, column] = public[slot, column]
            about[:] = 0
            kernel.describe_private(parts, row, work, cards, about)
            best = -np.inf
            for move in range(others.shape[2]):
                hint = move - 2 * own
                if hint < 0:
                    kind, slot = (1, move - own) if move >= own else (0, move)
                elif about[hint]:
                    kind, slot = 2 + (hint >= colours), own + int(about[hint] / SLOT_UNIT) - 1
                else:
                    continue
                score = by_slot[row, kind, slot] + others[row, min(hand, others.shape[1] - 1), move]
                score += _product(weights, row, kind, cards, slot)
                if score > best:
                    best, moves[row, hand] = score, move


@njit(cache=True, fastmath=True, forceinline=True)
def _product(weights: Array, row: int, kind: int, cards: Array, slot: int) -> float:
    total = np.float32(0)
    for column in range(CARD_FEATURES):
        total += weights[row, kind, column] * cards[slot, column]
    return total  # type: ignore[return-value]
