"""An agent that chooses among reduced actions, and answers in the game's own."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from sparring.agents.agent import Agent
from sparring.agents.decisions import Decision, one_hot
from sparring.core.nested import Nested
from sparring.core.reduction import Reduction
from sparring.core.types import Turn
from sparring.networks.recurrent import Hidden
from sparring.ops.distributions import Noise


class ReducedAgent(Agent):
    kind = "reduced"

    def __init__(self, chooser: Agent, reduction: Reduction) -> None:
        super().__init__(replace(chooser.spec, action_space=reduction.space), chooser.config)
        self.chooser, self.reduction = chooser, reduction
        self.module, self.hidden_size = chooser.module, chooser.hidden_size
        self.options, self.game = chooser.options, chooser.game

    @property
    def samples(self) -> bool:
        return self._chooser.samples

    @property
    def _chooser(self) -> Agent:
        """With whatever options this one has been given since."""
        self.chooser.options = self.options
        return self.chooser

    def initial_hidden(self) -> Nested:
        return self.chooser.initial_hidden()

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        numbers, extras, hidden = self._chooser.choose(self.reduction.turn(turn), hidden, rng)
        return self.reduction.expanded(numbers, turn.mask), extras, hidden

    def expected(self, turn: Turn, hidden: Nested) -> float:
        return self._chooser.expected(self.reduction.turn(turn), hidden)

    def to_json(self) -> dict[str, Any]:
        return self._chooser.to_json() | {"reduction": self.reduction.to_json()}

    @property
    def memory_size(self) -> int:
        return self.chooser.memory_size

    def decide(
        self, observation: Nested, mask: Tensor | None, hidden: Hidden | None, noise: Noise
    ) -> Decision:
        """What Reduction.offered and Reduction.expanded do."""
        reduction, offered = self.reduction, None
        flags = torch.tensor(reduction.flags)
        if mask is not None:
            legal = mask.float()[:, flags].amin(2)
            offered = legal + torch.eye(1, len(reduction)) * (1 - legal.amax(1, keepdim=True)) > 0
        decision = self._chooser.decide(observation, offered, hidden, noise)
        numbers = decision["discrete"][:, 0]
        table, sizes = torch.tensor(reduction.discrete), self.codec.sizes.tolist()
        discrete, probs = table[numbers], decision.pop("probabilities")
        if sizes:
            decision["probabilities"] = probs @ one_hot(table, sizes)
        if mask is not None:
            parts = mask.float().split(sizes, 1)
            lowest = torch.stack([part.argmax(1) for part in parts], 1)
            discrete = torch.where(mask.float().gather(1, flags[numbers]) > 0, discrete, lowest)
            has_choice = legal.amax(1, keepdim=True) > 0
            decision["probabilities"] = decision["probabilities"].where(has_choice, one_hot(discrete, sizes))
        continuous = torch.tensor(reduction.continuous.astype(np.float32))[numbers]
        return decision | {"discrete": discrete, "continuous": continuous}


def in_full(agent: Agent, reduction: Reduction | None) -> Agent:
    return agent if reduction is None else ReducedAgent(agent, reduction)


def within(agent: Agent) -> Agent:
    """The one that an algorithm trains."""
    return agent.chooser if isinstance(agent, ReducedAgent) else agent
