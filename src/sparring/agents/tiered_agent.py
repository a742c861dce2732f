"""A hierarchical agent: a master policy chooses an option, which then chooses the actions for a while."""

from typing import Annotated

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field
from torch import Tensor, nn

from sparring.agents.agent import NOT_FINITE, Agent
from sparring.agents.clone_agent import CloneAgent, CloneAgentConfig
from sparring.agents.decisions import Decision, held_counts
from sparring.core import inventory, limits
from sparring.core.errors import InputError, NotFinite
from sparring.core.nested import Array, Nested
from sparring.core.settings import Count
from sparring.core.types import EnvSpec, Turn
from sparring.networks.heads import make_head
from sparring.networks.recurrent import HIDDEN, Hidden
from sparring.networks.spec.wiring import POLICY
from sparring.networks.torso import Features, OwnTorso
from sparring.ops.distributions import ActionTensors, Categorical, Distribution, Noise
from sparring.ops.tensors import to_arrays

UNITS = 256
OptionCount = Annotated[Count, Field(le=limits.HEADS)]


class TieredAgentConfig(CloneAgentConfig):
    option_count: OptionCount
    period: Count  # the most steps that an option lasts
    items: tuple[str, ...] = ()  # a gain of any ends the option


class Conditioning(nn.Module):
    """The layer in which the torso's features meet the option."""

    def __init__(self, features: int, options: int) -> None:
        super().__init__()
        self.features, self.option = nn.Linear(features, UNITS), nn.Embedding(options, UNITS)
        nn.init.normal_(self.option.weight, std=0.5)

    def forward(self, features: Tensor, option: Tensor) -> Tensor:
        return (self.features(features) + self.option(option)).relu()


class TieredAgent(CloneAgent):
    """Its hidden state is the option, the steps that it may still last, and the counts last seen."""

    kind = "tiered"
    Config = TieredAgentConfig
    config: TieredAgentConfig

    def __init__(self, spec: EnvSpec, config: TieredAgentConfig, torso: OwnTorso | None = None) -> None:
        super().__init__(spec, config, torso)
        body = self.actor.torso
        if body.network.role == "whole":
            raise InputError(
                f"Options need a network with the role 'torso', which '{body.network.name}' lacks."
            )
        self.master = make_head(body.features[POLICY], config.option_count, 0.1)
        self.conditioning = Conditioning(body.features[POLICY], config.option_count)
        self.module.update({"master": self.master, "conditioning": self.conditioning})
        self.actor.head = make_head(UNITS, self.codec.mask_width + self.codec.n_continuous, 0.5)

    def master_policy(self, features: Features) -> Categorical:
        return Categorical.of(self.master(features[POLICY])[:, None], None)

    def option_policy(self, features: Features, mask: Tensor | None, option: Tensor) -> Distribution:
        return self.actor.distribution({POLICY: self.conditioning(features[POLICY], option)}, mask)

    def policy(self, features: Features, mask: Tensor | None, rating: Tensor | None = None) -> Distribution:
        """Of the option that the master finds likeliest."""
        return self.option_policy(features, mask, self.master_policy(features).mode()[:, 0])

    def likelihood(
        self, features: Features, mask: Tensor | None, draw: ActionTensors
    ) -> tuple[Tensor, Tensor]:
        """Both are [batch, 2]: of the action, and of the option where the master `chooses` one, else 0."""
        option, chooses = draw["option"], draw["chooses"]
        low, high = self.option_policy(features, mask, option), self.master_policy(features)
        log_probs = low.log_prob(draw), high.log_prob(option[:, None]) * chooses
        return torch.stack(log_probs, 1), torch.stack([low.entropy(), high.entropy() * chooses], 1)

    def initial_hidden(self) -> Array:
        return np.zeros((1, 2 + len(self.config.items)), np.int64)

    @torch.no_grad()
    def _sample(
        self, turn: Turn, hidden: Array, rng: Generator, temperature: float
    ) -> tuple[Features, ActionTensors, Array]:
        """The features, the option and the action that it draws, and its new hidden state."""
        items, (observation, mask) = self.config.items, self.tensors((turn.observation, turn.mask))
        features = self.actor.torso(observation)
        (option, left), before = hidden.T[:2], hidden[:, 2:]
        if not features[POLICY].isfinite().all():
            raise NotFinite(NOT_FINITE)
        held = inventory.counts(turn.observation, items) if items else before
        chooses = (left == 0) | (held > before).any(1)
        chosen = self.draw(Distribution({"discrete": self.master_policy(features)}), rng, temperature)
        option = np.where(chooses, to_arrays(chosen["discrete"][:, 0]), option)
        high = self.tensors({"option": option, "chooses": chooses})
        draw = self.draw(self.option_policy(features, mask, high["option"]), rng, temperature)
        left = np.where(chooses, self.config.period, left) - 1
        return features, draw | high, np.column_stack([option, left, held])

    @torch.no_grad()
    def explore(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        features, draw, hidden = self._sample(turn, hidden, rng, temperature=1)
        log_prob, _ = self.likelihood(features, self.tensors(turn.mask), draw)
        extras = to_arrays({"draw": draw, "log_prob": log_prob, "value": self.state_value(features)})
        return self.action_of(draw), extras | dict.fromkeys(("inputs", "hidden", "next_hidden")), hidden

    def action_of(self, draw: ActionTensors) -> Nested:
        return super().action_of({part: draw[part] for part in ("discrete", "continuous") if part in draw})

    def action_probs(self, turn: Turn, hidden: Nested) -> Array:
        return Agent.action_probs(self, turn, hidden)

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        self._refuse_search()
        _, draw, hidden = self._sample(turn, hidden, rng, self.options.temperature)
        return self.with_epsilon(self.action_of(draw), turn, rng), None, hidden

    def expected(self, turn: Turn, hidden: Nested) -> float:
        return super().expected(turn, None)

    @property
    def memory_size(self) -> int:
        return 2 + len(self.config.items)

    def decide(
        self, observation: Nested, mask: Tensor | None, hidden: Hidden | None, noise: Noise
    ) -> Decision:
        """What `_sample` does."""
        assert hidden
        self._refuse_search()
        features, temperature = self.actor.torso(observation), self.options.temperature
        option, left, held = hidden[0][:, :1], hidden[0][:, 1:2], hidden[0][:, 2:]
        chooses, master = left < 0.5, self.master_policy(features)
        if items := self.config.items:
            before, held = held, held_counts(observation, items)
            chooses = chooses | ((held - before).amax(1, keepdim=True) > 0)
        chosen = master.sample(noise, temperature) if temperature else master.mode()
        option = torch.where(chooses, chosen.float(), option)
        left = left.masked_fill(chooses, self.config.period) - 1
        policy = self.option_policy(features, mask, option[:, 0].long())
        decision = self.decide_by(policy, mask, noise) | self._value(observation, features, policy, None)
        return decision | {HIDDEN: torch.cat([option, left, held], 1)}

    def _refuse_search(self) -> None:
        if self.options.search:
            raise InputError("An agent of options does not search. Leave search= out of its name.")
