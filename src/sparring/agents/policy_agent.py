"""An agent that plays by an actor, and may carry the critic that trained it."""

from functools import partial
from typing import Annotated, Literal

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field
from torch import Tensor, nn

from sparring.agents.agent import NOT_FINITE, Agent, Blueprint
from sparring.core import limits, nested
from sparring.core.errors import NotFinite
from sparring.core.nested import Nested
from sparring.core.records import Spec, Turn
from sparring.core.settings import Count
from sparring.experience.tensors import to_arrays, to_tensors
from sparring.maths.policies import Distribution, Draw
from sparring.networks.actors import Actor
from sparring.networks.critics import ActionCritics, StateCritic
from sparring.networks.torso import OwnTorso, Torso, check_weights

Critics = Annotated[Count, Field(le=limits.HEADS)]


class PolicyBlueprint(Blueprint):
    squashed: bool = False
    critic: Literal["state", "action"] | None = None  # what it values
    shared_torso: bool = False  # for a critic of states
    critics: Critics = 1  # of actions


class PolicyAgent(Agent):
    """It plays the actor's likeliest action, or samples if it is given a temperature."""

    kind = "policy"

    def __init__(self, spec: Spec, blueprint: PolicyBlueprint, torso: OwnTorso | None = None) -> None:
        super().__init__(spec)
        self.blueprint = blueprint
        make = partial(Torso, blueprint.network, spec.observation_space, torso, normalize=blueprint.normalize)
        body = make()
        check_weights(body.features * (self.codec.mask_width + self.codec.reals), blueprint.network)
        self.actor = Actor(body, self.codec, blueprint.squashed)
        self.critic: StateCritic | ActionCritics | None = None
        if blueprint.critic == "state":
            self.critic = StateCritic(None if blueprint.shared_torso else make(), body.features)
        elif blueprint.critic == "action":
            bodies = [make(actions=self.codec.reals) for _ in range(blueprint.critics)]
            self.critic = ActionCritics(bodies, self.codec)
        self.module = nn.ModuleDict({"actor": self.actor, "critic": self.critic}).eval()  # type: ignore[dict-item]

    def tensors(self, arrays: Nested) -> Nested:
        return to_tensors(arrays, self.actor.head.weight.device)

    def distribution(self, turn: Turn) -> Distribution:
        with torch.no_grad():
            distribution = self.actor(*self.tensors((turn.observation, turn.mask)))
        if not all(
            tensor.isfinite().all() for part in distribution.parts.values() for tensor in vars(part).values()
        ):
            raise NotFinite(NOT_FINITE)
        return distribution

    def draw(self, distribution: Distribution, rng: Generator, temperature: float = 1.0) -> Draw:
        if not temperature:
            return distribution.mode()
        generator = torch.Generator(self.actor.head.weight.device).manual_seed(int(rng.integers(2**63)))
        return distribution.sample(generator, temperature)

    def action_of(self, draw: Draw) -> Nested:
        return self.codec.join(**to_arrays(self.actor.played(draw)))

    def choose(self, turn: Turn, memory: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        action = self.action_of(self.draw(self.distribution(turn), rng, self.options.temperature))
        if self.options.epsilon:
            rows = np.flatnonzero(rng.random(len(turn)) < self.options.epsilon)
            nested.put(action, rows, self.codec.random(len(rows), nested.take(turn.mask, rows), rng))
        return action, None, None

    @torch.no_grad()
    def expected(self, turn: Turn) -> float:
        observation, mask = self.tensors((turn.observation, turn.mask))
        if isinstance(self.critic, StateCritic):
            return self.critic.in_rewards(
                self.critic(observation, lambda: self.actor.torso(observation))
            ).item()
        if isinstance(self.critic, ActionCritics):
            return (
                self.critic(observation, self.decide(observation, mask)).mean() * self.critic.unit.size
            ).item()
        return super().expected(turn)

    def decide(self, observation: Nested, mask: Tensor | None) -> Draw:
        return self.actor.played(self.actor(observation, mask).mode())
