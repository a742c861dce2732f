"""What a careful player works out from an observation of Hanabi, and from nothing else.

Saved weights depend on every number here and on their order, so a change needs a new name to be read by.
A card's *fates* are being playable, useless (played, or above a card that is lost), or a last copy.
"""

import numpy as np
import torch
from torch import Tensor, nn

from sparring.core.nested import Array
from sparring.core.spaces import Labelled
from sparring.games.hanabi.rules import LAST_CARDS, Rules
from sparring.ops.beliefs import TINY
from sparring.ops.tensors import to_arrays

PLAYABLE, USELESS, LAST_COPY = range(3)


def grounded(counts: Tensor, possible: Tensor) -> Tensor:
    """That of ops.beliefs, as part of a network."""
    weights = counts[:, None] * possible
    return weights / weights.sum(-1, keepdim=True).clamp(min=TINY)


class CardCounting(nn.Module):
    """`bits` are observations as floats, [batch, bits]. Slots are the observer's own, then the others'."""

    copies: Tensor
    to_discarded: Tensor
    to_played: Tensor
    to_needed: Tensor
    is_lowest: Tensor
    traits: Tensor
    later_slots: Tensor
    hint_order: Tensor
    plain: Tensor

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.rules = rules
        cards = np.arange(rules.cards)
        bits = np.arange(rules.bits)
        colour, rank = np.divmod(cards, rules.ranks)
        constants = {
            "copies": rules.copies,
            "to_discarded": cards.repeat(rules.copies)[:, None] == cards,
            "to_played": (colour[:, None] == colour) & (rank[:, None] >= rank),  # [top of a firework, card]
            "to_needed": (cards[:, None] + 1 == cards) & (rank > 0),  # [card, the one after it]
            "is_lowest": rank == 0,
            "traits": np.hstack([np.eye(rules.colors)[colour], np.eye(rules.ranks)[rank]]),  # [card, hint]
            "later_slots": 1 - np.tri(rules.hand_size),
        }
        for name, values in constants.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)
        hints = np.arange(rules.hints).reshape(rules.players - 1, -1)
        order = np.concatenate(np.split(hints, [rules.colors], axis=1), axis=None)
        plain = [bits[rules.layout[name]] for name in ("short", "fireworks", "hints", "lives", "last_move")]
        plain.append(bits[rules.layout["deck"]][:LAST_CARDS])
        self.register_buffer("hint_order", torch.tensor(order), persistent=False)
        self.register_buffer("plain", torch.tensor(np.concatenate(plain)), persistent=False)

    def counts(self, bits: Tensor) -> Tensor:
        """The copies of each card that are neither played nor discarded: [batch, cards]."""
        discarded = bits[:, self.rules.layout["discards"]] @ self.to_discarded
        return (self.copies - discarded - self.played(bits)).clamp(min=0)

    def knowledge(self, bits: Tensor) -> tuple[Tensor, Tensor]:
        """For each slot: the cards that hints allow, and the hints that have touched it."""
        rules = self.rules
        slots = bits[:, rules.layout["knowledge"]].reshape(
            -1, rules.slots, rules.cards + self.traits.shape[1]
        )
        return slots[:, :, : rules.cards], slots[:, :, rules.cards :]

    def seen(self, bits: Tensor) -> Tensor:
        """The others' cards, one-hot: [batch, their slots, cards]."""
        rules = self.rules
        return bits[:, rules.layout["hands"]].reshape(-1, rules.slots - rules.hand_size, rules.cards)

    def unseen(self, bits: Tensor) -> Tensor:
        """The copies of each card that are in the observer's own hand or in the deck."""
        return (self.counts(bits) - self.seen(bits).sum(1)).clamp(min=0)  # BAD supposes any hand

    def own_belief(self, bits: Tensor) -> Tensor:
        """V0 for the observer's own slots, less the cards that it sees in the others' hands."""
        return grounded(self.unseen(bits), self.knowledge(bits)[0][:, : self.rules.hand_size])

    def fates(self, bits: Tensor) -> Tensor:
        """[batch, cards, fates]."""
        played, counts = self.played(bits), self.counts(bits)
        wanted = (1 - played) * (((counts == 0) * (1 - played)) @ self.to_played.T == 0)
        playable = (played @ self.to_needed + self.is_lowest) * wanted
        return torch.stack([playable, 1 - wanted, (counts == 1) * wanted], 2)

    def belief_features(self, belief: Tensor, fates: Tensor) -> Tensor:
        """For each slot, the probability of each fate and of each rank."""
        return torch.cat([belief @ fates, belief @ self.traits[:, self.rules.colors :]], 2)

    def hopes(self, belief: Tensor, fates: Tensor) -> Tensor:
        """The probability that each slot is playable, once it is told each trait: [batch, slots, traits]."""
        playable = (belief * fates[:, None, :, PLAYABLE]) @ self.traits
        return playable / (belief @ self.traits).clamp(min=TINY)

    def over_hints(self, touched: Tensor) -> Tensor:
        """From [batch, the others' slots, traits] to a sum for each hint, in the order of the actions."""
        by_player = touched.reshape(-1, self.rules.players - 1, self.rules.hand_size, self.traits.shape[1])
        return by_player.sum(2).flatten(1)[:, self.hint_order]

    def forward(self, observation: Tensor) -> Tensor:
        with torch.autocast(observation.device.type, enabled=False):
            return self._features(observation.float())

    def compiled(self, observation: Array) -> Array:
        """With this, a rollout keeps the features in place of working them out again."""
        return to_arrays(self(torch.as_tensor(observation, device=self.copies.device)))

    def _features(self, bits: Tensor) -> Tensor:
        rules, own, colours = self.rules, self.rules.hand_size, self.rules.colors
        counts = self.counts(bits)
        fates = self.fates(bits)
        seen = self.seen(bits)
        possible, told = self.knowledge(bits)
        public, private = grounded(counts, possible), self.own_belief(bits)
        common, theirs = public @ fates, seen @ fates
        # What each hint would do: the cards that it touches, and how likely each would then seem to fit.
        touched, hopes = seen @ self.traits, self.hopes(public[:, own:], fates)
        useful = touched * theirs[:, :, PLAYABLE, None]
        hinted = rules.last_move(bits, "touched") * rules.last_move(bits, "target")[:, :1]
        parts = (
            (private @ fates).transpose(1, 2),
            private @ self.traits[:, colours:],
            self.newest((hinted * (common[:, :own, PLAYABLE] > 0))[:, :, None]),
            theirs.transpose(1, 2),
            touched[:, :, colours:],
            common.transpose(1, 2),
            told[:, :, :colours].sum(2),
            told[:, :, colours:].sum(2),
            useful,
            touched - useful,
            self.over_hints(useful * (hopes - common[:, own:, PLAYABLE, None])),
            self.over_hints(self.newest(touched * (hopes > 0)) * (2 * useful - 1)),
            self.over_hints(touched * theirs[:, :, LAST_COPY, None]),
            # The cards still to be had, without which a critic could not tell what a discard has cost.
            (fates.sum(1) - rules.cards / 2) / rules.ranks,
            counts.sum(1, keepdim=True) / self.copies.sum(),
            bits[:, self.plain],
        )
        return torch.cat([part.flatten(1) for part in parts], 1)

    def newest(self, flags: Tensor) -> Tensor:
        """In each hand, the last slot that is flagged. `flags` is [batch, slots, any]."""
        hands = flags.reshape(-1, self.rules.hand_size, flags.shape[2])
        return (hands - self.later_slots @ hands).clamp(min=0).reshape(-1, *flags.shape[1:])

    def played(self, bits: Tensor) -> Tensor:
        return bits[:, self.rules.layout["fireworks"]] @ self.to_played


def of_space(space: Labelled) -> CardCounting:
    return CardCounting(Rules.read(space.rules))
