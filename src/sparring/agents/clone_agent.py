"""An agent that has learned from recorded play. It can imitate a rating, and search before it moves."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field
from torch import Tensor, nn

from sparring.agents.agent import NOT_FINITE, Agent, PlayOptions
from sparring.agents.decisions import Decision
from sparring.agents.policy_agent import PolicyAgent, PolicyAgentConfig
from sparring.core import limits, nested
from sparring.core.commands import PARTS
from sparring.core.errors import InputError, NotFinite
from sparring.core.nested import Array, Nested
from sparring.core.settings import Count, Positive, Real, Share, Whole
from sparring.core.types import EnvSpec, Turn
from sparring.networks.commanding import CommandActor
from sparring.networks.critics import StateCritic
from sparring.networks.dynamics import BoardDynamics, Dynamics, make_dynamics
from sparring.networks.recurrent import Hidden
from sparring.networks.spec.wiring import POLICY, VALUE
from sparring.networks.torso import Features, OwnTorso
from sparring.ops.distributions import Categorical, Distribution, Noise
from sparring.ops.tensors import to_arrays
from sparring.search.policies import ROOT_POLICIES, RootName, SearchResult
from sparring.search.rules import check_copying, true_rules
from sparring.search.tree import Nodes

SEES_THROUGH = "seems to have chance or secrets, and a search in copies of it sees through both."
Simulations = Annotated[Whole, Field(le=limits.SIMULATIONS)]  # for each move


class CloneOptions(PlayOptions):
    rating: Real | None = None  # by default, that of the data's best tenth
    search: Simulations = 0
    draws: Annotated[Count, Field(le=limits.DRAWS)] = 20  # samples at each node, of actions of several parts
    rules: bool = False  # search by the game's own rules, and not by the learned model
    root: RootName = "puct"
    prior_temperature: Positive = 1.0  # above 1, a search also tries moves that the policy thinks little of

    def __repr_args__(self) -> Iterable[tuple[str | None, Any]]:
        """A league keeps its results by this, so it leaves out later options that change no move."""
        unused = {
            "root": self.search == 0,
            "prior_temperature": self.search == 0 or self.prior_temperature == 1,
        }
        return [(name, value) for name, value in self if not unused.get(name)]


class CloneAgentConfig(PolicyAgentConfig):
    free = PolicyAgentConfig.free | {"model", "critic", "gamma"}

    model: bool = False
    gamma: Share = 1.0


class RatingFiLM(nn.Module):
    """A rating scales and shifts the features that the policy reads. An unknown one, NaN, is average."""

    statistics: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.gain, self.shift = nn.Parameter(torch.zeros(features)), nn.Parameter(torch.zeros(features))
        self.register_buffer("statistics", torch.tensor([0.0, 1.0, 0.0]))  # mean, std and default rating

    def fit(self, ratings: Array) -> None:
        if len(known := ratings[np.isfinite(ratings)]):
            self.statistics.copy_(torch.tensor([known.mean(), known.std() or 1, np.quantile(known, 0.9)]))

    def forward(self, features: Tensor, rating: Tensor | float | None) -> Tensor:
        mean, std, default = self.statistics.unbind()
        standard = ((default if rating is None else rating) - mean) / std
        if isinstance(rating, Tensor):
            standard = standard.nan_to_num()[:, None]
        return torch.addcmul(standard * self.shift, features, 1 + standard * self.gain)


class CloneAgent(PolicyAgent):
    kind = "clone"
    Config: ClassVar[type[CloneAgentConfig]] = CloneAgentConfig
    Options = CloneOptions
    config: CloneAgentConfig
    options: CloneOptions
    module: nn.ModuleDict
    optional_parts = ("model", "critic")
    critic: StateCritic | None

    def __init__(self, spec: EnvSpec, config: CloneAgentConfig, torso: OwnTorso | None = None) -> None:
        super().__init__(spec, config, torso)
        body = self.actor.torso
        self.film = self.module["film"] = RatingFiLM(body.features[POLICY])
        self.model: Dynamics | None = None
        if config.model:
            self.model = self.module["model"] = make_dynamics(body, spec, has_cell_actions=bool(config.board))
        self.module.eval()

    @property
    def samples(self) -> bool:
        return super().samples or bool(self.options.search)

    @property
    def return_std(self) -> Tensor:
        """Of the data. Advantages and predicted rewards are in this unit."""
        assert self.critic
        return self.critic.returns.std

    def policy(self, features: Features, mask: Tensor | None, rating: Tensor | None = None) -> Distribution:
        """For players of those ratings, or else for the one that it imitates."""
        conditioned = self.film(features[POLICY], self.options.rating if rating is None else rating)
        return self.actor.distribution(features | {POLICY: conditioned}, mask)

    def log_probs(self, features: Features, mask: Tensor | None) -> Tensor:
        """[batch, actions], where an action has one part."""
        policy = self.policy(features, mask).parts["discrete"]
        assert isinstance(policy, Categorical)
        return policy.log_probs[:, 0]

    @torch.no_grad()
    def values_of(self, observations: Nested) -> Array:
        """V(s), from arrays to an array."""
        return to_arrays(self.state_values(self.tensors(observations), None))

    def features_of(self, state: Tensor) -> Features:
        """Of a latent state of its model."""
        if isinstance(self.model, BoardDynamics):
            return self.actor.torso(state)
        return dict.fromkeys((POLICY, VALUE), state)

    def simulations(self, turn: Turn) -> int:
        return self.options.search

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        if not (simulations := self.simulations(turn)):
            return super().choose(turn, hidden, rng)
        found = self.search(turn, self.options.model_copy(update={"search": simulations}), rng)
        action = self.codec.join(found.actions[np.arange(len(turn)), found.chosen])
        return self.with_epsilon(action, turn, rng), None, None

    def action_probs(self, turn: Turn, hidden: Nested) -> Array:
        return (Agent if self.options.search else PolicyAgent).action_probs(self, turn, hidden)

    @torch.no_grad()
    def search(self, turn: Turn, options: CloneOptions, rng: Generator) -> SearchResult:
        self._check_search(turn, options)
        observation, mask = self.tensors((turn.observation, turn.mask))
        features, nodes = self.actor.torso(observation), partial(self._nodes, options, rng)

        def evaluate(states: list[Any], observation: Nested, mask: Array | None) -> Nodes:
            return nodes(states, self.actor.torso(self.tensors(observation)), self.tensors(mask))

        def learned_model(states: list[Tensor], actions: Array) -> tuple[Array, Array, Nodes]:
            assert self.model is not None
            following = self.model(torch.stack(states), self.tensors(actions))
            features = self.features_of(following)
            reward, discount, mover = self.model.outcome(features[POLICY])
            same, other, _ = mover.softmax(1).T
            paid, signed = to_arrays((reward * self.return_std, discount.clamp(0, 1) * (same - other)))
            return paid, signed, nodes(following, features, self.model.legal(following))

        latent = observation if isinstance(self.model, BoardDynamics) else features[POLICY]
        root = nodes(turn.position if options.rules else latent, features, mask)
        model = true_rules(self.spec, self.config.gamma, evaluate, rng) if options.rules else learned_model
        return ROOT_POLICIES[options.root](root, model, options.search, options.temperature, rng)

    def act(self, observation: Any, mask: Any = None, *, state: Any = None, seat: int | None = None) -> Any:
        """A search uses the true rules if it is given the `state`."""
        usual = self.options
        self.options = usual if state is None else usual.model_copy(update={"rules": True})
        try:
            return super().act(observation, mask, state=state, seat=seat)
        finally:
            self.options = usual

    def decide(
        self, observation: Nested, mask: Tensor | None, hidden: Hidden | None, noise: Noise
    ) -> Decision:
        if self.options.search:
            raise InputError("A search cannot be exported. Leave search= out of the agent's name.")
        return super().decide(observation, mask, hidden, noise)

    def check_fits(self, spec: EnvSpec, name: str) -> None:
        super().check_fits(spec, name)
        if self.options.search != 0 and self.options.rules and spec.hidden_information and spec.has_positions:
            self._object(f"{name} {SEES_THROUGH}")

    def _object(self, complaint: str) -> None:
        raise InputError(f"{complaint} Leave out rules=true.")

    def _check_search(self, turn: Turn, options: CloneOptions) -> None:
        if self.critic is None or self.codec.n_continuous:
            raise InputError("Search needs discrete actions, and an agent whose data had rewards.")
        if self.hidden_size:
            raise InputError("A recurrent agent cannot search.")
        if not options.rules and self.model is None:
            raise InputError(
                "This agent has no learned model to search. Train mzs, or add rules=true to its options."
            )
        if options.rules and (turn.position is None or self.spec.frame_space is not None):
            raise InputError(
                "Search by the true rules needs a game of perfect information, with no frame stack or "
                "reduced actions. In Python, pass OpenSpiel's state or the PettingZoo game as state=."
            )
        if options.rules:
            check_copying(self.spec, turn)

    def _nodes(
        self, options: CloneOptions, rng: Generator, state: Any, features: Features, mask: Nested
    ) -> Nodes:
        if not np.isfinite(value := to_arrays(self.state_value(features))).all():
            raise NotFinite(NOT_FINITE)
        if len(self.codec.sizes) == 1:
            nodes = Nodes.listed(state, value, to_arrays(self.log_probs(features, mask)))
        else:
            nodes = Nodes.sampled(state, value, self._drawn(options.draws, rng, features, mask))
        return replace(nodes, logits=nodes.logits / options.prior_temperature)

    def _drawn(self, draws: int, rng: Generator, features: Features, mask: Nested) -> Array:
        """[batch, draws, parts]."""
        repeated = nested.apply(lambda each: each.repeat_interleave(draws, 0), (features, mask))
        actions = to_arrays(self.draw(self.policy(*repeated), rng)["discrete"])
        if isinstance(self.actor, CommandActor):  # the same units make the same command, in any order
            actions[:, self.codec.spans[PARTS.index("units")]].sort(1)
        return np.asarray(actions.reshape(-1, draws, actions.shape[1]))
