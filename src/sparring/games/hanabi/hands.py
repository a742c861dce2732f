"""The hands that the first seat may hold, given that the others follow a known policy.

Hands are dealt by counting cards. One is kept if replaying each round with it gives just what the seat saw.
"""

import numpy as np
import torch
from numpy.random import Generator

from sparring.core.nested import Array
from sparring.games.hanabi import engine
from sparring.games.hanabi.card_counting import CardCounting
from sparring.games.hanabi.simulation import Simulator
from sparring.games.hanabi.view import gone, others_hands, tables_of
from sparring.ops import beliefs

TRIES = 200  # hands that are dealt, at most, for each that is wanted


class HandSampler:
    """`seen` has the seat's observation at each of its turns so far, and `actions` its moves between them."""

    def __init__(self, simulator: Simulator, counting: CardCounting, seen: Array, actions: Array) -> None:
        self._simulator, self._rules, self._seen, self._actions = simulator, simulator.rules, seen, actions
        self._tables, self._gone = tables_of(self._rules, seen), gone(self._rules, seen)
        now = torch.from_numpy(seen[-1:]).float()
        self._belief, self._unseen = counting.own_belief(now).numpy(), counting.unseen(now).numpy()

    def sample(self, count: int, rng: Generator) -> engine.Tables | None:
        """So many tables as they may now stand, each with its deck. None, if no hand agrees.

        Where too few are found, they are repeated with other decks.
        """
        found, kept, dealt = [], 0, 0
        while kept < count and dealt < TRIES * count:
            more = min(int(1.2 * (count - kept) * (dealt + 4) / (kept + 1)), TRIES * count - dealt)
            found.append(self._agreeing(self._deal(more, rng), rng))
            kept, dealt = kept + len(found[-1].table), dealt + more
        if not kept:
            return None
        tables = engine.Tables(*map(np.concatenate, zip(*found, strict=True)))
        tables = tables.take(np.resize(rng.permutation(kept), count))
        self._shuffle_decks(tables, rng)
        return tables

    def _deal(self, count: int, rng: Generator) -> Array:
        hands = beliefs.sampled_hands(self._belief, rng.random((1, self._rules.hand_size, count), np.float32))
        return np.asarray(hands[rng.random((1, count)) < beliefs.without_replacement(self._unseen, hands)])

    def _agreeing(self, hands: Array, rng: Generator) -> engine.Tables:
        """The present table, for each hand that agrees with every round. The latest rule out the most."""
        now = self._tables.take(np.full(len(hands), -1))
        now.hands["card"][:, 0] = hands
        rows, is_hidden = np.arange(len(hands)), np.ones(self._rules.hand_size, bool)
        for turn in reversed(range(len(self._actions))):
            if not (len(rows) and is_hidden.any()):  # earlier rounds say nothing of the cards held now
                break
            before = self._before(turn, hands, rng)
            _, firsts, alike = np.unique(
                self._numbered(np.c_[before, hands[:, -1]]), return_index=True, return_inverse=True
            )
            after, agrees = self._replay(turn, before[firsts], hands[firsts, -1])
            if turn == len(self._actions) - 1:  # this gives what a plain observation hides: the turns left
                now = after.take(alike)
            hands, rows = before[agrees[alike]], rows[agrees[alike]]
            if self._actions[turn] < 2 * len(is_hidden):
                is_hidden = np.insert(is_hidden[:-1], self._actions[turn] % len(is_hidden), False)
        return now.take(rows)

    def _before(self, turn: int, hands: Array, rng: Generator) -> Array:
        """The hands before that turn's move."""
        action, slots = self._actions[turn], self._rules.hand_size
        if action >= 2 * slots or not len(cards := self._given_up(turn)):
            return hands
        return np.insert(hands[:, :-1], action % slots, rng.choice(cards, len(hands)), axis=1)

    def _given_up(self, turn: int) -> Array:
        """The cards that went in that round, less those that left the others' hands.

        That is only the seat's own, unless another drew the very card that it gave up.
        """
        went = self._gone[turn + 1] - self._gone[turn]
        for before, after in zip(*others_hands(self._rules, self._seen[turn : turn + 2]), strict=True):
            went[before[before != after][:1]] -= 1
        return np.flatnonzero(went > 0)

    def _numbered(self, cards: Array) -> Array:
        return np.ravel_multi_index(tuple(cards.T), (self._rules.cards,) * cards.shape[1])

    def _replay(self, turn: int, hands: Array, own_draws: Array) -> tuple[engine.Tables, Array]:
        """The tables a round after that turn, and flags for those that look as the true one did."""
        simulator, after = self._simulator, self._seen[turn + 1]
        tables, goes_on = self._tables.take(np.full(len(hands), turn)), np.ones(len(hands), bool)
        tables.hands["card"][:, 0] = hands
        # Whoever drew in this round still has that card in their last slot.
        for seat, draws in enumerate([own_draws, *others_hands(self._rules, after[None])[0, :, -1]]):
            tables.deck[:] = np.reshape(draws, (-1, 1))
            actions = simulator.choices(tables) if seat else np.full(len(hands), self._actions[turn])
            goes_on &= simulator.move(tables, actions)
        return tables, goes_on & (simulator.seen(tables) == after).all(1)

    def _shuffle_decks(self, tables: engine.Tables, rng: Generator) -> None:
        cards = np.arange(self._rules.cards)
        left = self._unseen.astype(int) - (tables.hands["card"][:, 0, :, None] == cards).sum(1)
        decks = np.tile(cards, len(left)).repeat(left.ravel()).reshape(len(left), -1)
        tables.deck[:, tables.table["drawn"][0] :] = rng.permuted(decks, axis=1)
