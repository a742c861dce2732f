"""The same features for every card in every hand, and a head that scores each move by its card's.

They come from the mover's information state alone, and name no colour. A plain observation counts as one
that remembers nothing. Saved weights depend on every number and on their order, so a change needs a new name.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sparring.core.nested import Array
from sparring.core.spaces import Labelled
from sparring.games.hanabi.card_counting import PLAYABLE, USELESS, CardCounting, grounded
from sparring.games.hanabi.card_scores import CardScores
from sparring.games.hanabi.rules import CARD_FEATURES, PACES, SLOT_UNIT, Note, Rules

SURE = 0.999


class CardFeatures(nn.Module):
    """For each slot a row of features, then those of the table, and then the slot that each hint is about."""

    below: Tensor
    kinds: Tensor
    places: Tensor
    paces: Tensor
    plain: Tensor

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.rules, self.counting = rules, CardCounting(rules)
        colour, rank = np.divmod(np.arange(rules.cards), rules.ranks)
        constants = {
            "below": (colour[:, None] == colour) & (rank[:, None] < rank),  # [a card, one that needs it]
            "kinds": np.eye(2).repeat([rules.colors, rules.ranks], 0),  # [hint, of a colour or of a rank]
            "places": SLOT_UNIT * np.tile(np.arange(1, rules.hand_size + 1), rules.players - 1)[:, None],
            "paces": np.arange(PACES),
        }
        for name, values in constants.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)
        self.register_buffer("plain", torch.tensor(rules.plain_bits), persistent=False)

    def action_scores(self, features: int, further: int, dense: type[nn.Linear]) -> CardScores:
        return CardScores(self.rules, features, further, dense)

    def forward(self, observation: Tensor) -> Tensor:
        if observation.dtype != torch.uint8 or not observation.is_cpu:  # an exported agent takes floats
            with torch.autocast(observation.device.type, enabled=False):
                return self.in_torch(observation.float())
        return torch.from_numpy(self.compiled(observation.numpy()))

    def compiled(self, observation: Array) -> Array:
        from sparring.games.hanabi.card_features_kernel import features  # Numba is slow to import

        return features(self.rules, observation)

    def in_torch(self, bits: Tensor) -> Tensor:
        rules, counting, own = self.rules, self.counting, self.rules.hand_size
        bits = functional.pad(bits, (0, rules.remembered_bits - int(bits.shape[1])))
        fates, seen = counting.fates(bits), counting.seen(bits)
        possible, told = counting.knowledge(bits)
        public, told = grounded(counting.counts(bits), possible), told @ self.kinds
        common, is_touched = public @ fates, told.amax(2, keepdim=True)
        notes = bits[:, rules.layout["notes"]].reshape(-1, rules.slots, len(Note))
        was_focus = notes[:, :, Note.COLOUR_FOCUS, None] + notes[:, :, Note.RANK_FOCUS, None]
        chop = self._oldest(possible.amax(2, keepdim=True) * (1 - is_touched))
        known = torch.cat([common, told, chop, self._remembered(bits, notes, was_focus, common)], 2)

        hinted = (seen * is_touched[:, own:]).sum(1)  # the copies of each card that hints have touched
        traits = self._traits(fates, hinted)
        mine, theirs = counting.own_belief(bits) @ traits, seen @ traits
        sure = [mine[:, :, :2] > SURE, mine[:, :, :1] > 0]
        mine = torch.cat([mine, *(each.float() for each in sure)], 2)
        is_needless = theirs[:, :, 5:6] * (seen @ hinted[:, :, None] > is_touched[:, own:])
        has_twin = (seen @ seen.sum(1)[:, :, None] > 1).float()
        # What each hint would do: the cards that it touches, and how likely each would then seem to fit.
        touched, hopes = seen @ counting.traits, counting.hopes(public[:, own:], fates)
        focus = counting.newest(touched * (hopes > 0) * (1 - was_focus[:, own:]))
        about = focus + counting.newest(touched) * (1 - self._in_hand(focus))
        fits, is_useless = theirs[:, :, PLAYABLE, None], theirs[:, :, USELESS, None]
        effects = (
            focus * (2 * fits - 1),
            about * self._in_hand(touched * fits * (hopes - common[:, own:, PLAYABLE, None])),
            about * self._in_hand(touched * (1 - is_touched[:, own:]) * (0.5 - is_useless)),
        )
        by_kind = [each @ self.kinds for each in effects]
        theirs = torch.cat([theirs[:, :, :5], is_needless, theirs[:, :, 6:], has_twin, *by_kind], 2)
        mine = functional.pad(mine, (0, int(theirs.shape[2]) - int(mine.shape[2])))
        cards = torch.cat([known, torch.cat([mine, theirs], 1)], 2).reshape(-1, rules.slots * CARD_FEATURES)
        parts = cards, self._table(bits, fates), bits[:, self.plain], counting.over_hints(about * self.places)
        return torch.cat(parts, 1)

    def _remembered(self, bits: Tensor, notes: Tensor, was_focus: Tensor, common: Tensor) -> Tensor:
        """The notes. The last move adds nothing to them, unless the observation has none."""
        rules, hopeful = self.rules, common[:, :, PLAYABLE, None] > 0
        touched = rules.last_move(bits, "target")[:, :, None] * rules.last_move(bits, "touched")[:, None]
        touched = touched.reshape(-1, rules.slots, 1)
        fresh = notes[:, :, : Note.FRESH_FOCUS].maximum(touched * rules.last_move(bits, "kind")[:, None, 2:])
        passes = notes[:, :, Note.PASSED :].mean(2, keepdim=True)
        is_called = (was_focus * hopeful).maximum(self.counting.newest(touched * hopeful))
        return torch.cat([fresh, notes[:, :, Note.FRESH_FOCUS : Note.PASSED], passes, is_called], 2)

    def _traits(self, fates: Tensor, hinted: Tensor) -> Tensor:
        """Of each card: its fates; being next but one, or due after hinted cards, or hinted; and its rank."""
        playable, wanted = fates[:, :, PLAYABLE], 1 - fates[:, :, USELESS]
        is_due = (wanted - playable) * ((wanted * (hinted == 0)) @ self.below == 0)
        more = [wanted * (playable @ self.counting.to_needed), is_due, wanted * (hinted > 0)]
        ranks = functional.pad(self.counting.traits[:, self.rules.colors :], (0, 5 - self.rules.ranks))
        return torch.cat([fates, torch.stack(more, 2), ranks + 0 * fates[:, :, :1]], 2)

    def _table(self, bits: Tensor, fates: Tensor) -> Tensor:
        """The *pace* is how many more discards the team can afford, and still play every card it needs."""
        rules, counting = self.rules, self.counting
        deck, turns_gone = (
            bits[:, rules.layout[name]].sum(1, keepdim=True) for name in ("deck", "last_round")
        )
        played, wanted = counting.played(bits), (1 - fates[:, :, USELESS]).sum(1, keepdim=True)
        score, pace = played.sum(1, keepdim=True), deck + rules.players - turns_gone - wanted
        unseen = counting.unseen(bits)
        return torch.cat(
            [
                deck / rules.cards - 1,
                2 * score / rules.cards - 1,
                (score + wanted - rules.cards) / 3,
                pace / 8,
                (pace > self.paces).float(),
                (unseen[:, None] @ fates)[:, 0] / unseen.sum(1, keepdim=True).clamp(min=1),
                played @ counting.traits[:, rules.colors :] / 4,
            ],
            1,
        )

    def _in_hand(self, values: Tensor) -> Tensor:
        """For each slot, the sum over its hand."""
        hands = values.reshape(-1, self.rules.hand_size, values.shape[2])
        return (hands.sum(1, keepdim=True) + 0 * hands).reshape(-1, *values.shape[1:])

    def _oldest(self, flags: Tensor) -> Tensor:
        hands = flags.reshape(-1, self.rules.hand_size, 1)
        return (hands - self.counting.later_slots.T @ hands).clamp(min=0).reshape(-1, *flags.shape[1:])


def of_space(space: Labelled) -> CardFeatures:
    return CardFeatures(Rules.read(space.rules))
