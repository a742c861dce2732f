"""A score for each move, from the features of the card that it is about."""

import torch
from torch import Tensor, nn

from sparring.core.nested import Array
from sparring.games.hanabi.rules import CARD_FEATURES, SLOT_UNIT, Rules
from sparring.networks.heads import make_head
from sparring.ops.tensors import to_arrays
from sparring.optim.matrices import leave_to_adam

KINDS = 4  # of move: a discard, a play, a hint of a colour, and a hint of a rank


class CardScores(nn.Module):
    """For each kind of move, the torso says how much each feature of a card counts.

    Those weights serve every slot, so what is learned of one card holds for all. `further` numbers about the
    slots, such as BAD's beliefs, start with no weight.
    """

    first_slots: Tensor

    def __init__(self, rules: Rules, features: int, further: int, dense: type[nn.Linear]) -> None:
        super().__init__()
        self.rules, self.actions = rules, rules.actions
        self.weights = make_head(features, KINDS * CARD_FEATURES, 0.05, dense)
        self.by_place = make_head(features, 2 * (rules.slots - rules.hand_size), 0.1, dense)
        self.further = make_head(features, KINDS * further // rules.slots, 0) if further else None
        # For each hint, where the scores of its kind begin for that player's hand.
        hands = torch.arange(2 * (rules.players - 1)).view(2, -1)
        hints = torch.cat([hands[0].repeat_interleave(rules.colors), hands[1].repeat_interleave(rules.ranks)])
        self.register_buffer("first_slots", hints.float() * rules.hand_size, persistent=False)
        leave_to_adam(self)

    def forward(self, features: Tensor, inputs: Tensor, further: Tensor | None) -> Tensor:
        """[batch, actions], from the torso's `features` and the `inputs` that it read."""
        rules, own = self.rules, self.rules.hand_size
        scores = self._by_slot(self.weights(features), inputs[:, : rules.slots * CARD_FEATURES])
        if self.further and further is not None:
            scores = scores + self._by_slot(self.further(features), further)
        hints = scores[:, 2:, own:].flatten(1) + self.by_place(features)
        slots = (inputs[:, -rules.hints :] / SLOT_UNIT - 1).clamp(0, own - 1) + self.first_slots
        return torch.cat([scores[:, :2, :own].flatten(1), hints.gather(1, slots.long())], 1)

    def best_moves(
        self, features: Tensor, further: Tensor, others: Tensor, observation: Array, hands: Array
    ) -> Array:
        """With each of `hands` as the partner's: the legal move whose score, plus `others`, is the best."""
        from sparring.games.hanabi.partial_policy import best_moves  # Numba is slow to import

        assert self.further
        own, by_slot = self.rules.hand_size, self._by_slot(self.further(features), further)
        by_slot[:, 2:, own:] += self.by_place(features).view(-1, 2, own)
        weights = self.weights(features).view(-1, KINDS, CARD_FEATURES)
        return best_moves(self.rules, observation, hands, *to_arrays((weights, by_slot, others)))

    def _by_slot(self, weights: Tensor, cards: Tensor) -> Tensor:
        """[batch, kinds, slots]."""
        width = int(cards.shape[1]) // self.rules.slots
        return weights.reshape(-1, KINDS, width) @ cards.reshape(-1, self.rules.slots, width).transpose(1, 2)
