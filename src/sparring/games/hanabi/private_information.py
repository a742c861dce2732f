"""What BAD signals: the partner's hand in Hanabi, and one's own card in tiny_hanabi."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sparring.agents.private_information import PrivateInformation
from sparring.core.codec import Codec
from sparring.core.nested import Array
from sparring.core.types import EnvSpec
from sparring.games.hanabi import hindsight
from sparring.games.hanabi.card_counting import CardCounting
from sparring.games.hanabi.rules import Rules


class HanabiInformation(PrivateInformation):
    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self._rules, self._counting = rules, CardCounting(rules)
        self.slots, self.cards, self.place = rules.hand_size, rules.cards, rules.layout["hands"]
        self.feature_width = 3 + rules.ranks

    def public_counts(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        return self._counting.counts(observation.float()), self._counting.knowledge(observation)[0].float()

    def belief_features(self, observation: Tensor, belief: Tensor) -> Tensor:
        return self._counting.belief_features(belief, self._counting.fates(observation.float()))

    def kinds(self, observation: Tensor) -> Tensor:
        """By their first fate, or by having none."""
        return functional.pad(self._counting.fates(observation.float()), (0, 1), value=0.5).argmax(2)

    def legal(self, observation: Tensor) -> Tensor:
        tokens, counting = observation[:, self._rules.layout["hints"]] > 0, self._counting
        touches = counting.over_hints(self.private_hand(observation) @ counting.traits) > 0
        discards = ~tokens[:, -1:].expand(-1, self.slots)
        return torch.cat([discards, torch.ones_like(discards), touches & tokens[:, :1]], 1)

    def is_opening(self, observation: Array) -> Array:
        return np.asarray(~self._rules.last_move(observation, "kind").any(1))

    def last_action(self, observation: Array) -> Array:
        return hindsight.last_action(self._rules, observation)

    def partners_observation(self, before: Array, action: Array, after: Array, first: Array) -> Array:
        return hindsight.partners_observation(self._rules, before, action, after, first)

    def is_telling(self, observation: Array, action: Array) -> Array:
        """A play, or a move made with no hint to give, seldom depends on the partner's hand."""
        return np.asarray(
            (action // self.slots != 1) & (observation[:, self._rules.layout["hints"].start] > 0)
        )

    def after_move(self, likelihood: Array, observation: Array) -> Array:
        moves_down = self._rules.last_move(observation, "slot").cumsum(1)[:, :, None] > 0
        return np.where(
            moves_down, np.append(likelihood[:, 1:], np.ones_like(likelihood[:, :1]), 1), likelihood
        )


class MatrixGameInformation(PrivateInformation):
    """OpenSpiel's tiny_hanabi. An observation is one's own card, and then each player's action."""

    PLENTY = 1e4  # each card is dealt from a deck of its own

    def __init__(self, cards: int, actions: int) -> None:
        super().__init__()
        self.slots = 1
        self.cards = cards
        self.place = slice(cards)
        self.feature_width = cards
        self._first_action = slice(cards, cards + actions)

    def public_counts(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        possible = torch.ones(len(observation), 2, self.cards, device=observation.device)
        return self.PLENTY * possible[:, 0], possible

    def belief_features(self, observation: Tensor, belief: Tensor) -> Tensor:
        return belief

    def legal(self, observation: Tensor) -> None:
        return None

    def is_opening(self, observation: Array) -> Array:
        return np.asarray(~observation[:, self._first_action].any(1))

    def last_action(self, observation: Array) -> Array:
        return np.asarray(observation[:, self._first_action].argmax(1))

    def partners_observation(self, before: Array, action: Array, after: Array, first: Array) -> Array:
        return np.zeros_like(after)


def of_hanabi(spec: EnvSpec) -> PrivateInformation | None:
    rules = Rules.of(spec.observation_space)
    return HanabiInformation(rules) if rules and rules.players == 2 else None


def of_tiny_hanabi(spec: EnvSpec) -> PrivateInformation | None:
    (width,), actions = spec.observation_space.shape or (0,), Codec(spec.action_space).mask_width
    return MatrixGameInformation(width - 2 * actions, actions) if spec.seats <= 2 else None
