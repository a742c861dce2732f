"""An agent that plays by an actor, and may carry the critic that trained it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field
from torch import Tensor, nn

from sparring.agents.agent import NOT_FINITE, Agent, AgentConfig, Atoms
from sparring.agents.decisions import Decision, one_hot, with_epsilon
from sparring.core import limits, nested
from sparring.core.commands import Commands
from sparring.core.errors import InputError, NotFinite
from sparring.core.nested import Array, Nested, all_finite
from sparring.core.settings import Count
from sparring.core.types import EnvSpec, Experience, Policy, Turn
from sparring.networks.actors import Actor, BaseActor
from sparring.networks.boards import CellHead, global_head, has_place_actions
from sparring.networks.building import make_torso
from sparring.networks.commanding import CommandActor, CommandDistribution
from sparring.networks.critics import ActionCritics, StateCritic
from sparring.networks.recurrent import HIDDEN, Hidden, lay_out_hidden
from sparring.networks.spec.description import Network
from sparring.networks.spec.wiring import POLICY, VALUE
from sparring.networks.streams import StreamsTorso
from sparring.networks.torso import Features, OwnTorso
from sparring.ops.distributions import ActionTensors, Categorical, Distribution, Noise
from sparring.ops.tensors import to_arrays, to_tensors

if TYPE_CHECKING:
    from sparring.graphs.cpu import RowGraph

Critics = Annotated[Count, Field(le=limits.HEADS)]


class PolicyAgentConfig(AgentConfig):
    free = AgentConfig.free | {"critic_network"}

    squashed: bool = False
    deterministic: bool = False
    critic_network: Network | None = None
    critic: Literal["state", "action"] | None = None  # what it values
    shared_torso: bool = False  # for a critic of states
    critics: Critics = 1  # of actions
    atoms: Atoms | None = None  # of their distributions
    board: tuple[int, int] | None = None  # its sides. A torso that ends in such planes gets heads for them

    @property
    def for_critic(self) -> Network:
        outputs = self.network.outputs or ()
        if self.critic_network is None and self.network.role == "whole" and VALUE not in outputs:
            raise InputError(
                f"The network '{self.network.name}' is a whole actor, so the critic needs its own. Add an "
                f"output named '{VALUE}'. With a method that does not clone, you can instead give "
                "--critic-network, such as mlp."
            )
        return self.critic_network or self.network


class PolicyAgent(Agent):
    """It plays the actor's likeliest action, or samples if it is given a temperature."""

    kind = "policy"
    Config: ClassVar[type[PolicyAgentConfig]] = PolicyAgentConfig
    config: PolicyAgentConfig

    def __init__(self, spec: EnvSpec, config: PolicyAgentConfig, torso: OwnTorso | None = None) -> None:
        super().__init__(spec)
        self.config = config
        make = partial(make_torso, space=spec.observation_space, own=torso, normalize=config.normalize)
        shared = self._shares_torso = config.critic == "state" and config.shared_torso
        self._exploring: RowGraph | None = None
        self._valuing: RowGraph | None = None
        if shared and config.critic_network:
            raise InputError(
                "A critic with a network of its own shares no torso. Set algo.shared_torso=false."
            )
        body = (
            make(config.for_critic, jobs=[POLICY, VALUE]) if shared else make(config.network, jobs=[POLICY])
        )
        self.actor: BaseActor = (
            CommandActor(body, spec.action_space)
            if isinstance(body, StreamsTorso) and isinstance(spec.action_space, Commands)
            else Actor(body, self.codec, config.squashed, config.deterministic)
        )
        self.critic: StateCritic | ActionCritics | None = None
        if config.critic == "state":
            self.critic = StateCritic(body if shared else make(config.for_critic, jobs=[VALUE]), shared)
        elif config.critic == "action":
            atoms = config.atoms.support() if config.atoms else None
            self.critic = ActionCritics(config.for_critic, make, self.codec, config.critics, atoms)
        if (planes := body.leading_planes) and planes[1:] == config.board:
            if has_place_actions(planes[1:], actions := self.codec.mask_width):
                self.actor.head = CellHead(planes, body.features[POLICY], actions)
            if shared and self.critic:
                self.critic.head = global_head((body.features[VALUE],), 1)
        self.module = nn.ModuleDict({"actor": self.actor, "critic": self.critic}).eval()  # type: ignore[dict-item]
        self.hidden_size = lay_out_hidden(self.module)

    def tensors(self, arrays: Nested) -> Nested:
        return to_tensors(arrays, self.actor.torso.device)

    def initial_hidden(self) -> Array | None:
        return np.zeros((1, self.hidden_size), np.float32) if self.hidden_size else None

    def policy(self, features: Features, mask: Tensor | None) -> Distribution:
        return self.actor.distribution(features, mask)

    def likelihood(
        self, features: Features, mask: Tensor | None, draw: ActionTensors
    ) -> tuple[Tensor, Tensor]:
        """The log-probability of each draw, and the entropy of what it was drawn from."""
        distribution = self.policy(features, mask)
        return distribution.log_prob(draw), distribution.entropy()

    @torch.no_grad()
    def step(self, turn: Turn, state: Array | None = None) -> tuple[Features, Distribution, Array | None]:
        """The features, the distribution over actions, and the new state of any recurrent layers."""
        observation, mask, before = self.tensors((turn.observation, turn.mask, state))
        features = self._features(observation, None if state is None else (before, None))
        distribution = self.policy(features, mask)
        if not all(part.is_finite() for part in distribution.parts.values()):
            raise NotFinite(NOT_FINITE)
        return features, distribution, to_arrays(features.get(HIDDEN))

    def _features(self, observation: Nested, hidden: Hidden | None) -> Features:
        """The actor's. A critic's recurrent torso runs too, so that its state keeps up."""
        features: Features = self.actor.torso(observation, hidden=hidden)
        if hidden and self.critic and self.critic.torso and self.critic.torso.network.is_recurrent:
            states = (features.get(HIDDEN), self.critic.torso(observation, hidden=hidden)[HIDDEN])
            features[HIDDEN] = torch.cat(nested.leaves(states), 1)
        return features

    def explore(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        """As `choose`, but always a sample. The extras are what an on-policy method learns from.

        They hold the draw as it was before any clipping to the bounds, and its log-probability.
        """
        inputs = self._precomputed(turn.observation)
        seen, after = inputs or turn.observation, None
        if self._exploring:
            columns = len(self.codec.sizes) + 2 * self.codec.n_continuous
            action, extras = self._exploring(seen, turn.mask, rng.random((len(turn), columns), np.float32))
            if not all_finite(extras["log_prob"]):
                raise NotFinite(NOT_FINITE)
        else:
            features, distribution, after = self.step(replace(turn, observation=seen), hidden)
            action, extras = to_arrays(self._played(features, distribution, self.draw(distribution, rng)))
        extras |= {"inputs": inputs, "hidden": hidden, "next_hidden": after}
        return self.codec.join(**action), extras, after

    def _precomputed(self, observation: Nested) -> Nested:
        return self.actor.torso.precompute(observation) if self._shares_torso else None

    def use_graphs(self) -> None:
        """From now on, `explore` and `state_values` replay CPU graphs. The network must not be recurrent."""
        from sparring.graphs.cpu import RowGraph  # Numba takes half a second to import

        def explore(observation: Nested, mask: Tensor | None, noise: Tensor) -> Nested:
            distribution = self.policy(features := self.actor.torso(observation), mask)
            return self._played(features, distribution, distribution.sample(Noise(noise)))

        self._exploring, self._valuing = RowGraph(explore), RowGraph(self._state_values)

    @torch.no_grad()
    def _played(self, features: Features, distribution: Distribution, draw: ActionTensors) -> Nested:
        value = self.state_value(features) if self._shares_torso else None
        return self.actor.squash(draw), {
            "draw": draw,
            "log_prob": distribution.log_prob(draw),
            "value": value,
        }

    def observations_in(self, rollout: Experience) -> Nested:
        """As its networks take them most quickly: with whatever `explore` has worked out already."""
        return rollout.extras["inputs"] or rollout.observation

    def state_value(self, features: Features) -> Tensor:
        """From the features of a shared torso, in rewards."""
        assert isinstance(self.critic, StateCritic)
        return self.critic.in_rewards(self.critic.of_features(features))

    def draw(self, distribution: Distribution, rng: Generator, temperature: float = 1.0) -> ActionTensors:
        if not temperature:
            return distribution.mode()
        generator = torch.Generator(self.actor.torso.device).manual_seed(int(rng.integers(2**63)))
        return distribution.sample(generator, temperature)

    def action_of(self, draw: ActionTensors) -> Nested:
        return self.codec.join(**to_arrays(self.actor.squash(draw)))

    def draw_of(self, action: Nested) -> dict[str, Array]:
        """A batch of the game's actions, as the actor's distribution takes them."""
        discrete, continuous = self.codec.split(action)
        return {
            name: part for name, part in (("discrete", discrete), ("continuous", continuous)) if part.shape[1]
        }

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        _, distribution, hidden = self.step(turn, hidden)
        action = self.action_of(self.draw(distribution, rng, self.options.temperature))
        return self.with_epsilon(action, turn, rng), None, hidden

    def action_probs(self, turn: Turn, hidden: Nested) -> Array:
        if not self.options.temperature:
            return super().action_probs(turn, hidden)
        (policy,) = self.step(turn, hidden)[1].parts.values()
        assert isinstance(policy, Categorical)
        probs = (policy.log_probs[0, 0].cpu().double() / self.options.temperature).softmax(0)
        return self.mixed_with_epsilon(probs.numpy(), turn)

    def with_epsilon(self, action: Nested, turn: Turn, rng: Generator) -> Nested:
        if self.options.epsilon:
            rows = np.flatnonzero(rng.random(len(turn)) < self.options.epsilon)
            nested.put(action, rows, self.codec.random(len(rows), nested.take(turn.mask, rows), rng))
        return action

    @torch.no_grad()
    def expected(self, turn: Turn, hidden: Nested) -> float:
        observation, mask, state = self.tensors((turn.observation, turn.mask, hidden))
        hidden = None if state is None else (state, None)
        features = self.actor.torso(observation, hidden=hidden)
        found = self._value(observation, features, self.policy(features, mask), hidden)
        return found["value"].item() if found else super().expected(turn, hidden)

    def state_values(self, observation: Nested, hidden: Hidden | None) -> Tensor:
        """In rewards, and without gradients."""
        if self._valuing:
            seen = to_arrays(observation)
            return torch.from_numpy(self._valuing(self._precomputed(seen) or seen))
        return self._state_values(observation, hidden)

    @torch.no_grad()
    def _state_values(self, observation: Nested, hidden: Hidden | None = None) -> Tensor:
        assert isinstance(self.critic, StateCritic)
        value = self.critic(observation, lambda: self.actor.torso(observation, hidden=hidden), hidden)
        return self.critic.in_rewards(value)

    def decide(
        self, observation: Nested, mask: Tensor | None, hidden: Hidden | None, noise: Noise
    ) -> Decision:
        features = self._features(observation, hidden)
        policy = self.policy(features, mask)
        decision = self.decide_by(policy, mask, noise) | self._value(observation, features, policy, hidden)
        return decision | {HIDDEN: features[HIDDEN]} if hidden else decision

    def decide_by(self, policy: Distribution, mask: Tensor | None, noise: Noise) -> Decision:
        temperature, discrete, sizes = (
            self.options.temperature,
            policy.parts.get("discrete"),
            self.codec.sizes.tolist(),
        )
        if isinstance(discrete, CommandDistribution):  # its later parts depend on the first, the function
            command, discrete = discrete.traced(noise, temperature)
            decision, sizes = {"discrete": command}, sizes[:1]
        else:
            decision = self.actor.squash(policy.sample(noise, temperature) if temperature else policy.mode())
        if isinstance(discrete, Categorical) and temperature:
            probs = discrete.probs(temperature)
            decision["probabilities"] = torch.cat(
                [probs[:, part, :size] for part, size in enumerate(sizes)], 1
            )
        elif discrete:
            decision["probabilities"] = one_hot(decision["discrete"], sizes)
        return with_epsilon(decision, self.options.epsilon, self.codec, mask, noise)

    def _value(
        self, observation: Nested, features: Features, policy: Distribution, hidden: Hidden | None
    ) -> Decision:
        """Of the state, or else of the likeliest action in it. Nothing, without a critic."""
        if isinstance(self.critic, ActionCritics):
            q = self.critic(observation, self.actor.squash(policy.mode()), hidden)
            return {"value": self.critic.values(q).mean(0)}
        if self.critic:
            return {"value": self.critic.in_rewards(self.critic(observation, lambda: features, hidden))}
        return {}


@dataclass(frozen=True)
class Sampler(Policy):
    """It samples from an agent's actor. Unless `on_policy`, its only extras are any hidden states."""

    agent: PolicyAgent
    on_policy: bool = True
    uniform: bool = False  # off-policy, it plays any legal action as often as any other

    def initial_hidden(self) -> Nested:
        return self.agent.initial_hidden()

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        action, extras, following = self.agent.explore(turn, hidden, rng)
        if not self.on_policy:
            extras = None if hidden is None else {"hidden": hidden, "next_hidden": following}
            action = self.agent.codec.random(len(turn), turn.mask, rng) if self.uniform else action
        return action, extras, following
