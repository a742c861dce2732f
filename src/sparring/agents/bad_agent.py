"""The agent of the Bayesian Action Decoder (Foerster et al. 2019): https://arxiv.org/abs/1811.01458

Both partners keep the same public belief. From it alone follows a *partial policy*, a move for every
private hand, so whoever sees the move can rule out the hands for which it would have been another.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn, Self

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from sparring.agents.agent import NOT_FINITE, Agent, AgentConfig
from sparring.agents.policy_agent import PolicyAgent
from sparring.agents.private_information import private_information
from sparring.core import limits, nested
from sparring.core.errors import InputError, NotFinite
from sparring.core.nested import Array, Nested
from sparring.core.seeds import derive, scrambled, uniform
from sparring.core.settings import Count, Real, lower_case
from sparring.core.types import EnvSpec, Turn
from sparring.networks.actors import Actor
from sparring.networks.building import make_torso
from sparring.networks.critics import StateCritic
from sparring.networks.recurrent import refuse_recurrent
from sparring.networks.spec.wiring import POLICY, VALUE
from sparring.networks.torso import Features, OwnTorso
from sparring.ops import beliefs
from sparring.ops.distributions import Categorical
from sparring.ops.tensors import to_arrays, to_tensors

if TYPE_CHECKING:
    from sparring.graphs.cpu import RowGraph

Form = Annotated[Literal["policy", "value"], lower_case]
Hands = Annotated[Count, Field(le=limits.HANDS)]
Smoothing = Annotated[Real, Field(ge=0)]
ROWS = 1024  # of one forward pass; more would not fit in the cache
HANDS_SALT, POLICY_SALT = 1, 2  # for two streams of random numbers from one key


class BADAgentConfig(AgentConfig):
    free = AgentConfig.free | {"hands", "smoothing"}

    form: Form = "policy"
    hands: Hands = 48
    smoothing: Smoothing = 20.0


@dataclass(frozen=True)
class PublicState:
    """What both partners know at a turn, one row for each game."""

    observation: Array  # the mover's; only the mover itself reads the private information in it
    key: Array  # all of the turn's randomness follows from this
    likelihood: Array  # of the moves so far, for each slot and card
    belief: Array  # V2
    signal: Array  # the move to be decoded, once it has been made

    def take(self, rows: Array | slice) -> Self:
        return type(self)(**nested.take(vars(self), rows))


class BADAgent(Agent):
    """Partners must share their temperature and their `precision`, or they would misread each other."""

    kind = "bad"
    Config = BADAgentConfig
    config: BADAgentConfig
    precision: Callable[[], AbstractContextManager[object]] = nullcontext  # of the partial policies
    _graph: "RowGraph | None" = None

    def __init__(self, spec: EnvSpec, config: BADAgentConfig, torso: OwnTorso | None = None) -> None:
        super().__init__(spec)
        if (private := private_information(spec)) is None:
            raise InputError(f"A BAD agent cannot play a game with {spec.in_brief}.")
        self.config, self.private = config, private
        self.is_exact = private.hands <= config.hands
        make = partial(make_torso, config.network, spec.observation_space, torso, normalize=config.normalize)
        hand = private.slots * private.feature_width
        self.actor = Actor(make(jobs=[POLICY], actions=2 * hand), self.codec, squashed=False)
        self.critic = StateCritic(make(jobs=[VALUE], actions=3 * hand), shared=False)
        self.module = nn.ModuleDict({"actor": self.actor, "critic": self.critic, "private": private}).eval()
        refuse_recurrent(self.module)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._shared_key = derive(seed or 0, "public")

    def tensors(self, arrays: Nested) -> Nested:
        return to_tensors(arrays, self.actor.torso.device)

    def initial_hidden(self) -> Nested:
        observation = np.zeros((1, *(self.observation_space.shape or ())), self.observation_space.dtype)
        slots = np.ones((1, 2 * self.private.slots, self.private.cards), np.float32)
        key, signal = np.zeros(1, np.uint64), np.zeros(1, np.int64)
        return vars(PublicState(observation, key, slots, slots.copy(), signal))

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        """It decodes its own last move as the partner did, and then the partner's."""
        public, private, now = PublicState(**hidden), self.private, turn.observation
        keys, first = np.full(len(turn), self._shared_key, np.uint64), turn.first | private.is_opening(now)
        between = private.partners_observation(public.observation, public.signal, now, first)
        public = self.advance(public, between, keys)
        public = self.advance(replace(public, signal=private.last_action(now)), now, keys)
        action = self.with_epsilon(self.intended(public, turn.mask)[0], turn.mask, rng)
        return action, None, vars(replace(public, signal=action))

    def with_epsilon(self, action: Array, mask: Array | None, rng: Generator) -> Array:
        explores = rng.random(len(action)) < self.options.epsilon
        return np.where(explores, self.codec.random(len(action), mask, rng), action)

    @torch.no_grad()
    def advance(self, last: PublicState, observation: Array, first_keys: Array) -> PublicState:
        """The public belief update, to the next turn. That may be the opening of a new game."""
        goes_on = ~self.private.is_opening(observation)
        key = np.where(goes_on, scrambled(last.key + last.signal.astype(np.uint64)), first_keys)
        counts, possible = self.private.public_counts(self.tensors(observation))
        likelihood = torch.ones_like(possible)
        if goes_on.any():
            decoded = self._decode(last.take(goes_on), self.tensors(observation[goes_on]))
            likelihood[self.tensors(goes_on)] = decoded
        belief = beliefs.bayesian(beliefs.self_consistent, counts, possible, likelihood)
        return PublicState(observation, key, to_arrays(likelihood), to_arrays(belief), last.signal)

    @torch.no_grad()
    def intended(self, public: PublicState, mask: Array | None) -> tuple[Array, Categorical]:
        """The partial policy's move for the true hand, and the distribution that it was drawn from."""
        observation = self.tensors(public.observation)
        policy = self.policy(self.actor.torso(observation, self.belief_features(public)), self.tensors(mask))
        if not policy.is_finite():
            raise NotFinite(NOT_FINITE)
        hand = self.private.private_hand(observation).argmax(2)[:, None]
        return to_arrays((policy.log_probs + self._gumbel(public, hand)).argmax(2)[:, 0]), policy

    @torch.no_grad()
    def partial_policy(self, public: PublicState, hands: Tensor) -> Tensor:
        """The move for each of `hands`: [batch, hands]."""
        observation, belief, moves = self.tensors(public.observation), self.belief_features(public), []
        for start in range(0, len(hands), games := max(1, ROWS // hands.shape[1])):
            rows = slice(start, start + games)
            logits = self.policy_for_hands(observation[rows], belief[rows], hands[rows]).log_probs
            moves.append((logits + self._gumbel(public.take(rows), hands[rows])).argmax(2))
        return torch.cat(moves)

    def policy(self, features: Features, mask: Tensor | None) -> Categorical:
        policy = self.actor.distribution(features, mask).parts["discrete"]
        assert isinstance(policy, Categorical)
        return policy

    def policy_for_hands(self, observation: Tensor, belief_features: Tensor, hands: Tensor) -> Categorical:
        """With a part for each of `hands`, all in one forward pass."""
        observations = self.private.with_hands(observation, hands)
        more = belief_features.repeat_interleave(hands.shape[1], 0), self.private.legal(observations)
        if self._graph and not torch.is_grad_enabled():
            log_probs = self.tensors(self._graph(self.inputs_of(to_arrays(observations)), *to_arrays(more)))
        else:
            log_probs = self._log_probs(observations, *more)
        return Categorical(log_probs.view(*hands.shape[:2], -1))

    def _log_probs(self, observation: Nested, belief_features: Tensor, mask: Tensor | None) -> Tensor:
        with self.precision():
            features = self.actor.torso(observation, belief_features)
        return self.policy(features, mask).log_probs

    def inputs_of(self, observation: Array) -> Nested:
        """As its networks take it most quickly."""
        return self.actor.torso.precompute(observation) or observation

    def use_graphs(self) -> None:
        """From now on, partial policies replay a CPU graph."""
        from sparring.graphs.cpu import RowGraph  # Numba takes half a second to import

        self._graph = RowGraph(self._log_probs)

    def central_value(self, observation: Tensor, central_features: Tensor) -> Tensor:
        """Standardised. The centralised critic reads the belief's features, and then the hidden hand's."""
        assert self.critic.torso is not None
        return self.critic.of_features(self.critic.torso(observation, central_features))

    def weights_from_ppo(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """A PPO agent's weights as its own. Its further inputs come last, and start with no weight."""
        found = {}
        for name, own in self.module.state_dict().items():
            shared = name.replace("critic.torso", "actor.torso")
            given = weights.get(name, weights.get(shared, own if ".further." in name else own.new_empty(0)))
            is_narrower = given.ndim == own.ndim == 2 and given.shape[1] < own.shape[1]
            found[name] = functional.pad(given, (0, own.shape[1] - given.shape[1])) if is_narrower else given
        return found

    def decide(self, *_: object) -> NoReturn:
        raise InputError("A BAD agent cannot be exported: each move searches through sampled hands.")

    def belief_features(self, public: PublicState) -> Tensor:
        return self.private.belief_features(*self.tensors((public.observation, public.belief))).flatten(1)

    def every_hand(self, games: int) -> Tensor:
        hands = beliefs.every_hand(self.private.slots, self.private.cards)
        return hands.to(self.actor.torso.device).expand(games, -1, -1)

    def cross_entropies(self, public: PublicState) -> dict[str, float]:
        """Of the mover's private hand, under each belief."""
        observation, v2 = self.tensors((public.observation, public.belief))
        counts, truth = self.private.public_counts(observation), self.private.private_hand(observation)
        found = {"v0": beliefs.grounded(*counts), "v1": beliefs.self_consistent(*counts), "v2": v2}
        slots = self.private.slots
        return {name: beliefs.cross_entropy(each[:, slots:], truth).item() for name, each in found.items()}

    def _decode(self, last: PublicState, observation: Tensor) -> Tensor:
        """The likelihood at the turn after `last`. Hands are sampled in the light of the move itself."""
        slots, kinds = self.private.slots, self.private.kinds(self.tensors(last.observation))
        unseen, signalled = self.tensors(last.likelihood).split(slots, 1)
        counts, possible = self.private.public_counts(observation)
        belief = beliefs.bayesian(beliefs.grounded, counts, possible[:, :slots], signalled)
        if self.is_exact:
            hands, smoothing = self.every_hand(len(observation)), 0.0
            weights = belief.gather(2, hands.transpose(1, 2)).prod(1)
        else:
            noise = self.tensors(uniform(last.key, HANDS_SALT, (slots, self.config.hands)))
            hands, smoothing = beliefs.sampled_hands(belief, noise), self.config.smoothing
            weights = belief.new_ones(())
        weights = weights * beliefs.without_replacement(counts, hands)
        agrees = torch.ones_like(hands[:, :, 0], dtype=torch.bool)
        if (telling := self.is_exact | self.private.is_telling(last.observation, last.signal)).any():
            moves = self.partial_policy(last.take(telling), hands[rows := self.tensors(telling)])
            agrees[rows] = moves == self.tensors(last.signal[telling])[:, None]
        of_move = beliefs.likelihood(hands, weights, agrees, kinds, smoothing)
        signalled = beliefs.normalised(signalled * of_move)
        signalled = signalled.where(signalled.any(2, keepdim=True), 1.0)
        return torch.cat([signalled, self.private.after_move(unseen, observation)], 1)

    def _gumbel(self, public: PublicState, hands: Tensor) -> Tensor | float:
        """Noise for the Gumbel-max trick: the best of the logits plus this is a sample of their softmax.

        Hands that can all be listed get their own. Others share theirs, or it would drown them.
        """
        if not self.options.temperature:
            return 0.0
        shape = (self.private.hands if self.is_exact else 1, self.codec.mask_width)
        noise = np.log(-np.log(uniform(public.key, POLICY_SALT, shape)))
        gumbel = self.tensors(-self.options.temperature * noise)
        if not self.is_exact:
            return gumbel
        powers = self.private.cards ** torch.arange(self.private.slots, device=hands.device).flip(0)
        return gumbel.take_along_dim((hands * powers).sum(2, keepdim=True), 1)

    def weights_from(self, source: Agent, name: str) -> dict[str, Tensor]:
        """It can also start from PPO."""
        if isinstance(source, PolicyAgent) and source.config.critic == "state":
            return self.weights_from_ppo(source.module.state_dict())
        return super().weights_from(source, name)
