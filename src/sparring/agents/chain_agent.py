"""An agent that works through a chain of subtasks, with action values for each."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from sparring.agents.agent import Agent
from sparring.agents.decisions import Decision, held_counts, one_hot
from sparring.agents.q_agent import QAgent, QAgentConfig
from sparring.core import inventory
from sparring.core.nested import Array, Nested
from sparring.core.settings import Whole
from sparring.core.types import EnvSpec, Turn
from sparring.networks.q_networks import QNetwork
from sparring.networks.recurrent import HIDDEN, Hidden, refuse_recurrent
from sparring.networks.torso import OwnTorso
from sparring.ops.distributions import Noise


class ChainAgentConfig(QAgentConfig):
    items: tuple[str, ...]  # each has a head, and one more head finishes the game
    chain: tuple[tuple[str, Whole], ...]  # an item, and the count of it to hold


class ChainAgent(QAgent):
    """Its hidden state is its place in the chain."""

    kind = "chain"
    Config = ChainAgentConfig
    config: ChainAgentConfig

    def __init__(self, spec: EnvSpec, config: ChainAgentConfig, torso: OwnTorso | None = None) -> None:
        super().__init__(spec, config, torso)
        refuse_recurrent(self.module)
        items = config.items
        self.head_at = np.array([*(items.index(item) for item, _ in config.chain), len(items)])
        self._wanted = np.array([*(count for _, count in config.chain), np.inf])

    def initial_hidden(self) -> Array:
        return np.zeros(1, np.int64)

    def held(self, observation: Nested, place: Array) -> Array:
        """How much it has of the item that it is after at that place."""
        counts = np.pad(inventory.counts(observation, self.config.items), ((0, 0), (0, 1)))
        return np.asarray(counts[np.arange(len(place)), self.head_at[place]])

    def moved_on(self, observation: Nested, place: Array) -> Array:
        while (is_done := self.held(observation, place) >= self._wanted[place]).any():
            place = place + is_done
        return place

    def explore(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Array, Nested, Nested]:
        """Its extras are its place."""
        place = self.moved_on(turn.observation, hidden)
        return self.q_values(turn.observation, turn.mask, self.head_at[place]), place, place

    def action_probs(self, turn: Turn, hidden: Nested) -> Array:
        return Agent.action_probs(self, turn, hidden)

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        q, _, place = self.explore(turn, hidden, rng)
        return self.action_of(self.pick(q, rng)), None, place

    def expected(self, turn: Turn, hidden: Nested) -> float:
        head = self.head_at[self.moved_on(turn.observation, hidden)]
        return float(self.q_values(turn.observation, turn.mask, head).max())

    @property
    def memory_size(self) -> int:
        return 1

    def decide(
        self, observation: Nested, mask: Tensor | None, hidden: Hidden | None, noise: Noise
    ) -> Decision:
        assert hidden and isinstance(self.module, QNetwork)
        heads, wanted = torch.tensor(self.head_at), torch.tensor(self._wanted).float()
        counts = functional.pad(held_counts(observation, self.config.items), (0, 1))[:, heads]
        is_open = (counts < wanted) & (torch.arange(len(self.head_at)) >= hidden[0])
        place = is_open.float().argmax(1, keepdim=True)
        chosen = one_hot(heads[place], [self.config.heads]).T[:, :, None]
        q = (self.module.values(self.module(observation)) * chosen).sum(0)
        return self.decide_by(q, mask, noise) | {HIDDEN: place.float()}
