"""The agent of the Bayesian Action Decoder (Foerster et al. 2019): https://arxiv.org/abs/1811.01458

Both partners keep the same public belief. From it alone follows a *partial policy*, a move for every
private hand, so whoever sees the move can rule out the hands for which it would have been another.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal, NamedTuple, NoReturn, Self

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
from sparring.networks.torso import INPUTS, Features, OwnTorso
from sparring.ops import beliefs
from sparring.ops.distributions import Categorical
from sparring.ops.tensors import to_arrays, to_tensors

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
    public_torso: bool = False  # the private hand is left to the action scores of the game's features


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


class View(NamedTuple):
    """What the mover's networks read, as they take it most quickly."""

    private: Nested  # its observation
    public: Nested  # the same without the private hand, for a public torso
    belief: Tensor  # the features of V2


class BADAgent(Agent):
    """Partners must share their temperature and their `precision`, or they would misread each other."""

    kind = "bad"
    Config = BADAgentConfig
    config: BADAgentConfig
    precision: Callable[[], AbstractContextManager[object]] = nullcontext  # of the partial policies

    def __init__(self, spec: EnvSpec, config: BADAgentConfig, torso: OwnTorso | None = None) -> None:
        super().__init__(spec)
        if (private := private_information(spec)) is None:
            raise InputError(f"A BAD agent cannot play a game with {spec.in_brief}.")
        self.config, self.private = config, private
        self.is_exact = private.hands <= config.hands
        make = partial(make_torso, config.network, spec.observation_space, torso, normalize=config.normalize)
        hand = private.slots * private.feature_width
        belief = 2 * hand * (1 + config.public_torso)
        self.actor = Actor(make(jobs=[POLICY], actions=belief), self.codec, squashed=False)
        self.critic = StateCritic(make(jobs=[VALUE], actions=belief + hand), shared=False)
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
        view = self.view(now, self.belief_features(public))
        action = self.with_epsilon(self.intended(public, view, turn.mask)[0], turn.mask, rng)
        return action, None, vars(replace(public, signal=action))

    def with_epsilon(self, action: Array, mask: Array | None, rng: Generator) -> Array:
        explores = rng.random(len(action)) < self.options.epsilon
        return np.where(explores, self.codec.random(len(action), mask, rng), action)

    @torch.no_grad()
    def advance(self, last: PublicState, observation: Array, first_keys: Array) -> PublicState:
        """The public belief update, to the next turn. That may be the opening of a new game."""
        goes_on = ~self.private.is_opening(observation)
        key = np.where(goes_on, scrambled(last.key + last.signal.astype(np.uint64)), first_keys)
        counts, possible = self._public_counts(observation)
        likelihood = np.ones_like(possible)
        if goes_on.any():
            before = last.take(goes_on)
            signalled = self._decode(before, counts[goes_on], possible[goes_on])
            unseen = self.private.after_move(before.likelihood[:, : self.private.slots], observation[goes_on])
            likelihood[goes_on] = np.concatenate([signalled, unseen], 1)
        belief = beliefs.bayesian(beliefs.self_consistent, counts, possible, likelihood)
        return PublicState(observation, key, likelihood, belief, last.signal)

    @torch.no_grad()
    def intended(self, public: PublicState, view: View, mask: Array | None) -> tuple[Array, Categorical]:
        """The partial policy's move for the true hand, and the distribution that it was drawn from."""
        policy = self.policy(self.features(view), self.tensors(mask))
        if not policy.is_finite():
            raise NotFinite(NOT_FINITE)
        hand = self.private.private_hand(torch.from_numpy(public.observation)).argmax(2)[:, None].numpy()
        return to_arrays((policy.log_probs + self._gumbel(public, hand)).argmax(2)[:, 0]), policy

    @torch.no_grad()
    def partial_policy(self, public: PublicState, hands: Array) -> Array:
        """The move for each of `hands`: [batch, hands]."""
        observation, belief, moves = public.observation, self.belief_features(public), []
        if self.config.public_torso:  # one pass serves every hand
            with self.precision():
                own = self.actor.torso(self._inputs(self.private.without_hand(observation)), belief)[POLICY]
            others = self.actor.head(own)[:, None] + self._gumbel(public, hands)
            return self.actor.scores.best_moves(own, belief, others, observation, hands)  # type: ignore[union-attr,operator]
        for start in range(0, len(hands), games := max(1, ROWS // hands.shape[1])):
            rows = slice(start, start + games)
            logits = self.policy_for_hands(observation[rows], belief[rows], hands[rows]).log_probs
            moves.append((logits + self._gumbel(public.take(rows), hands[rows])).argmax(2))
        return to_arrays(torch.cat(moves))

    def features(self, view: View) -> Features:
        """The actor's."""
        with self.precision():
            if view.public is None:
                return self.actor.torso(view.private, view.belief)
            features: Features = self.actor.torso(view.public, view.belief)
        return features | {INPUTS: self.actor.torso.scored_inputs(view.private)}

    def policy(self, features: Features, mask: Tensor | None) -> Categorical:
        policy = self.actor.distribution(features, mask).parts["discrete"]
        assert isinstance(policy, Categorical)
        return policy

    def policy_for_hands(self, observation: Array, belief_features: Tensor, hands: Array) -> Categorical:
        """With a part for each of `hands`, all in one forward pass."""
        observations = self.private.with_hands(observation, hands)
        view = self.view(observations, belief_features.repeat_interleave(hands.shape[1], 0))
        policy = self.policy(self.features(view), self.private.legal(self.tensors(observations)))
        return Categorical(policy.log_probs.view(*hands.shape[:2], -1))

    def view(self, observation: Array, belief_features: Tensor) -> View:
        public = self._inputs(self.private.without_hand(observation)) if self.config.public_torso else None
        return View(self._inputs(observation), public, belief_features)

    def _inputs(self, observation: Array) -> Nested:
        return self.tensors(self.actor.torso.precompute(observation) or observation)

    def _public_counts(self, observation: Array) -> tuple[Array, Array]:
        return to_arrays(self.private.public_counts(self.tensors(observation)))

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
        found = self.private.belief_features(*self.tensors((public.observation, public.belief)))
        if self.config.public_torso:  # action scores are linear, and many a move needs near certainty
            found = torch.cat([found, functional.threshold(found, 0.5, 0) ** 8], 2)
        return found.flatten(1)

    def every_hand(self, games: int) -> Array:
        return np.tile(beliefs.every_hand(self.private.slots, self.private.cards), (games, 1, 1))

    def cross_entropies(self, public: PublicState) -> dict[str, float]:
        """Of the mover's private hand, under each belief."""
        counts, slots = self._public_counts(public.observation), self.private.slots
        truth = to_arrays(self.private.private_hand(self.tensors(public.observation)))
        found = {"v0": beliefs.grounded(*counts), "v1": beliefs.self_consistent(*counts), "v2": public.belief}
        return {name: beliefs.cross_entropy(each[:, slots:], truth) for name, each in found.items()}

    def _decode(self, last: PublicState, counts: Array, possible: Array) -> Array:
        """The likelihood of the hand that was seen at `last`, given the counts after that turn's move."""
        signalled = last.likelihood[:, self.private.slots :].copy()
        if (told := self.is_exact | self.private.is_telling(last.observation, last.signal)).any():
            signalled[told] *= self._likelihood_of_move(last.take(told), counts[told], possible[told])
        signalled = beliefs.normalised(signalled)
        return np.where(signalled.any(2, keepdims=True), signalled, 1)

    def _likelihood_of_move(self, last: PublicState, counts: Array, possible: Array) -> Array:
        """Hands are sampled in the light of the move itself."""
        slots, kinds = self.private.slots, to_arrays(self.private.kinds(self.tensors(last.observation)))
        belief = beliefs.bayesian(beliefs.grounded, counts, possible[:, :slots], last.likelihood[:, slots:])
        if self.is_exact:
            hands, smoothing = self.every_hand(len(counts)), 0.0
            weights = np.take_along_axis(belief, hands.swapaxes(1, 2), 2).prod(1)
        else:
            noise = uniform(last.key, HANDS_SALT, (slots, self.config.hands))
            hands, smoothing, weights = beliefs.sampled_hands(belief, noise), self.config.smoothing, 1
        weights = weights * beliefs.without_replacement(counts, hands)
        agrees = self.partial_policy(last, hands) == last.signal[:, None]
        return beliefs.likelihood(hands, weights, agrees, kinds, smoothing)

    def _gumbel(self, public: PublicState, hands: Array) -> Tensor | float:
        """Noise for the Gumbel-max trick: the best of the logits plus this is a sample of their softmax.

        Hands that can all be listed get their own. Others share theirs, or it would drown them.
        """
        if not self.options.temperature:
            return 0.0
        shape = (self.private.hands if self.is_exact else 1, self.codec.mask_width)
        noise = -self.options.temperature * np.log(-np.log(uniform(public.key, POLICY_SALT, shape)))
        if self.is_exact:
            numbers = hands @ self.private.cards ** np.arange(self.private.slots)[::-1]
            noise = np.take_along_axis(noise, numbers[:, :, None], 1)
        return self.tensors(noise.astype(np.float32))

    def weights_from(self, source: Agent, name: str) -> dict[str, Tensor]:
        """It can also start from PPO."""
        if isinstance(source, PolicyAgent) and source.config.critic == "state":
            return self.weights_from_ppo(source.module.state_dict())
        return super().weights_from(source, name)
