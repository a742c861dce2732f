"""How a game of two partners splits into what both know, and the mover's private information.

BAD signals the latter. It is a *hand* of `slots` cards, each one of `cards`: in Hanabi, the partner's hand.
Tensors over all slots have first the partner's private information, and then the mover's.
"""

from abc import ABC, abstractmethod

import numpy as np
from torch import Tensor, nn

from sparring.core.nested import Array
from sparring.core.plugins import plugin_of_space
from sparring.core.types import EnvSpec


class PrivateInformation(nn.Module, ABC):
    slots: int
    cards: int
    place: slice  # of the hand in an observation, one-hot
    feature_width: int

    @property
    def hands(self) -> int:
        return int(self.cards**self.slots)

    def private_hand(self, observation: Tensor) -> Tensor:
        return observation[:, self.place].view(-1, self.slots, self.cards).float()

    def with_hands(self, observation: Array, hands: Array) -> Array:
        """The observation with each of `hands` in that place: [batch × hands, bits]."""
        repeated = observation.repeat(hands.shape[1], 0)
        repeated[:, self.place] = np.eye(self.cards, dtype=np.uint8)[hands].reshape(len(repeated), -1)
        return repeated

    def without_hand(self, observation: Array) -> Array:
        public = observation.copy()
        public[:, self.place] = 0
        return public

    @abstractmethod
    def public_counts(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """The public `counts` and `possible` of ops.beliefs."""

    @abstractmethod
    def belief_features(self, observation: Tensor, belief: Tensor) -> Tensor:
        """What the networks read of a belief: [batch, slots, feature_width]."""

    @abstractmethod
    def legal(self, observation: Tensor) -> Tensor | None: ...

    @abstractmethod
    def is_opening(self, observation: Array) -> Array: ...

    @abstractmethod
    def last_action(self, observation: Array) -> Array: ...

    @abstractmethod
    def partners_observation(self, before: Array, action: Array, after: Array, first: Array) -> Array:
        """The public part of its observation between two of one's own, or before one's `first`."""

    def kinds(self, observation: Tensor) -> Tensor:
        """A number for each card, shared by those that a policy may well treat alike: [batch, cards]."""
        return observation.new_zeros(len(observation), self.cards)

    def is_telling(self, observation: Array, action: Array) -> Array:
        """Whether each move is worth decoding, where hands must be sampled."""
        return np.ones(len(action), bool)

    def after_move(self, likelihood: Array, observation: Array) -> Array:
        """The likelihood of what the last mover could not see, once its move has taken effect."""
        return likelihood


def private_information(spec: EnvSpec) -> PrivateInformation | None:
    plugin = plugin_of_space(spec.observation_space)
    return plugin.call(plugin.private_information, spec)
