"""What every kind of agent offers to the person who plays with it."""

import copy
import math
from abc import ABC, abstractmethod
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field, model_validator
from torch import Tensor, nn

from sparring.agents.decisions import Decision
from sparring.agents.storage import spec_to_json, write_agent
from sparring.buffers.collector import PolicyRunner
from sparring.core import limits, spaces
from sparring.core.codec import Codec
from sparring.core.errors import InputError
from sparring.core.matching import check_match, check_stacks
from sparring.core.nested import Array, Nested
from sparring.core.settings import Real, Settings, Share, Whole
from sparring.core.translation import from_origins
from sparring.core.types import MASK, EnvSpec, Policy, Turn, shows_mask
from sparring.envs.config import EnvConfig
from sparring.envs.frame_stack import push
from sparring.envs.spiel import is_open, is_state, positions
from sparring.envs.zoo_copies import is_zoo
from sparring.networks.normalisation import UNITS
from sparring.networks.recurrent import Hidden
from sparring.networks.spec.description import Network
from sparring.networks.torso import OwnTorso
from sparring.ops.distributions import Noise

NOT_FINITE = "The network's outputs are NaN or infinite. Try a lower algo.lr, or smaller rewards."


class PlayOptions(Settings):
    """What may follow `@` in an agent's name."""

    epsilon: Share = 0.0
    temperature: Annotated[Real, Field(ge=0)] = 0.0


class Atoms(Settings):
    """The returns that a distribution can take, evenly spaced. Without bounds, they suit the rewards seen."""

    low: Real | None = None
    high: Real | None = None
    count: Annotated[Whole, Field(ge=2, le=limits.ATOMS)] = 51

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if (self.low is None) != (self.high is None) or (self.support()[0] >= self.support()[-1]):
            raise ValueError("should have low below high, or neither")
        return self

    def support(self) -> Tensor:
        low, high = (-UNITS, UNITS) if self.low is None or self.high is None else (self.low, self.high)
        return torch.linspace(low, high, self.count)


class AgentConfig(Settings):
    """With the game's spaces, all that an agent is built again from. It is saved in agent.json."""

    free: ClassVar[set[str]] = {"network"}  # what may differ between two agents whose weights fit each other

    network: Network
    normalize: bool = False


class Agent(Policy, ABC):
    """All that playing needs. It knows nothing of training.

    `act` takes observations as the game gives them. `choose` takes them as `spec` does, stacked if need be.

    A class of your own needs a `kind`, an `__init__` that calls this one and sets `module`, and `choose`.
    Any settings of its own go in a `Config`. Your algorithm makes it with `setup.agent`.
    """

    kind: ClassVar[str]  # its name in agent.json
    Config: ClassVar[type[AgentConfig]] = AgentConfig
    Options: ClassVar[type[PlayOptions]] = PlayOptions
    optional_parts: ClassVar[tuple[str, ...]] = ()  # of `module`: --init takes them only if both have them
    seats: Array | None = None  # flags for those that it can take, if not all
    hidden_size = 0  # the numbers in the state of its recurrent layers

    def __init__(self, spec: EnvSpec, config: Any = None, torso: OwnTorso | None = None) -> None:
        """`torso` is the user's own, if there is one, for a subclass to build its network on."""
        self.config: AgentConfig = config
        self.spec, self.action_space = spec, spec.action_space
        self.observation_space = spec.shown_space
        self.options = self.Options()
        self.game: EnvConfig | None = None  # the one it was trained on
        self.module = nn.Module()  # holds every weight
        self.codec = Codec(spec.action_space)
        self._batch = spaces.Batcher(self.observation_space)
        self.reset()

    @property
    def samples(self) -> bool:
        """Whether `act` can answer the same observations in different ways."""
        return bool(self.options.epsilon or self.options.temperature)

    def reset(self, seed: int | None = None) -> None:
        """Clear the hidden state between episodes. A seed makes the sampled actions repeat."""
        self._runner, self._seen = PolicyRunner(1, seed), None

    def act(self, observation: Any, mask: Any = None, *, state: Any = None, seat: int | None = None) -> Any:
        """The action, ready for `env.step`, for one observation as the game gives it.

        `state` is for a search by the true rules: OpenSpiel's state, or the PettingZoo game itself. The first
        also says whose turn it is, as `seat` does.
        """
        if not (state is None or is_zoo(state) or (is_state(state) and is_open(state.get_game()))):
            raise InputError(
                "state= is for games of perfect information, of OpenSpiel or PettingZoo. Others' holds "
                "private information."
            )
        seen, turn = self._lone_turn(observation, mask, state.current_player() if is_state(state) else seat)
        turn = self._playable(turn)
        turn = turn if state is None else replace(turn, position=positions([state]))
        self._seen = seen
        return self.codec.single(self.codec.flat(self._runner.act(self, turn)[0])[0])

    def probabilities(self, observation: Any, mask: Any = None, *, seat: int | None = None) -> Array:
        """For each value of a single choice, as `act` would draw it. It changes no hidden state."""
        if self.codec.is_continuous.tolist() != [False]:
            raise InputError(f"Only a single choice has probabilities, unlike {self.action_space}.")
        turn = self._playable(self._lone_turn(observation, mask, seat)[1])
        return self.action_probs(turn, self._runner.hidden(self, turn))

    def action_probs(self, turn: Turn, hidden: Nested) -> Array:
        """For one row. An agent that samples by more than its ε defines this."""
        greedy = copy.copy(self)
        greedy.options = self.options.model_copy(update={"epsilon": 0.0})
        if greedy.samples:
            raise InputError(f"A {self.kind} agent that samples or searches cannot give its probabilities.")
        action = greedy.choose(turn, hidden, np.random.default_rng(0))[0]
        return self.mixed_with_epsilon(
            np.arange(self.codec.mask_width) == self.codec.split(action)[0][0], turn
        )

    def mixed_with_epsilon(self, probs: Array, turn: Turn) -> Array:
        legal, epsilon = np.ones(len(probs)) if turn.mask is None else turn.mask[0], self.options.epsilon
        return np.asarray((1 - epsilon) * probs + epsilon * legal / legal.sum())

    def observe(self, observation: Any) -> None:
        """Show it its view at another seat's turn. An agent that acts on its own turns only checks it."""
        self._batch([self._seated(observation, 0)])

    def value(self, observation: Any, mask: Any = None, *, seat: int | None = None) -> float:
        """The discounted return that the agent expects, in the units of the rewards it trained on.

        Without a mask, every action counts as legal, even for an agent that learned with masks.
        """
        _, turn = self._lone_turn(observation, mask, seat)
        if turn.mask is not None:
            turn = replace(turn, mask=self.codec.playable(turn.mask, must_choose=False))
        return self.expected(turn, self._runner.hidden(self, turn))

    @abstractmethod
    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        """For a batch of `turn.observation` and `turn.mask`: the actions, any extras, the hidden state."""

    def expected(self, turn: Turn, hidden: Nested) -> float:
        raise InputError(f"This {self.kind} agent has no value head.")

    @property
    def memory_size(self) -> int:
        """The numbers that `decide` carries from step to step. They begin an episode as zeros."""
        return self.hidden_size

    def decide(
        self, observation: Nested, mask: Tensor | None, hidden: Hidden | None, noise: Noise
    ) -> Decision:
        """As `choose`, but in PyTorch alone, so that it can be exported."""
        raise InputError(f"A {self.kind} agent cannot be exported.")

    def save(self, path: str | PathLike[str]) -> Path:
        """Write it, with its play options, as a folder for `sparring.load`. It replaces only an agent."""
        if self.config is None and not self.spec.roles:
            raise InputError(f"A {self.kind} agent has no weights to save.")
        game = self.game and self.game.stored().model_dump(exclude_none=True)
        write_agent(Path(path), self.to_json() | {"game": game}, self.module)
        return Path(path)

    def to_json(self) -> dict[str, Any]:
        """All that it is built again from, but for its weights."""
        return {
            "kind": self.kind,
            "samples": self.samples,
            "options": self.options.model_dump(),
            **spec_to_json(self.spec),
            "config": self.config.model_dump(mode="json"),
        }

    def weights_from(self, source: "Agent", name: str) -> dict[str, Tensor]:
        """Those that it starts with, when `source` is the run's --init. By default the two must be alike."""
        theirs, ours = source._architecture(), self._architecture()
        for key in (key for key in theirs | ours if theirs.get(key) != ours.get(key)):
            raise InputError(
                f"The agent {name} has {key}: {theirs.get(key)}, but this run's has "
                f"{ours.get(key)}. Give this run the same algorithm and settings as that one."
            )
        weights = source.module.state_dict()
        for part in (f"{part}." for part in self.optional_parts):
            own = {key: value for key, value in self.module.state_dict().items() if key.startswith(part)}
            weights = own | {key: value for key, value in weights.items() if own or not key.startswith(part)}
        return weights

    def check_fits(self, spec: EnvSpec, name: str) -> None:
        check_match(self.spec, spec, "The agent's", name)
        check_stacks(self.spec, spec, name)

    def _architecture(self) -> dict[str, Any]:
        """What gives the weights their meaning."""
        settings = self.config.model_dump(mode="json", exclude=self.config.free) if self.config else {}
        return {"kind": self.kind, **settings}

    def _playable(self, turn: Turn) -> Turn:
        if turn.mask is not None:
            return replace(turn, mask=self.codec.playable(turn.mask, must_choose=not self.spec.simultaneous))
        if self.spec.masked:
            raise InputError("This agent learned with action masks. Pass the legal actions, as mask=.")
        return turn

    def _lone_turn(self, observation: Any, mask: Any, seat: int | None) -> tuple[Nested, Turn]:
        """The observation as a batch, stacked if need be, and the turn that `choose` takes."""
        batch, first = self._batch([self._seated(observation, seat)]), np.array([self._seen is None])
        if mask is None and shows_mask(self.observation_space) and self.codec.mask_width:
            mask = self.codec.newest_mask(observation[MASK])
        if self.spec.frame_space is not None:
            batch = push(spaces.blank(self.spec.observation_space, 1) if first else self._seen, batch, first)
        flags = None if mask is None else self.codec.flat_mask(mask)[None]
        return batch, Turn(np.zeros(1, int), first, from_origins(batch, self.spec.origins), flags)

    def _seated(self, observation: Any, seat: int | None) -> Any:
        """OpenSpiel's own tensor, with the flags for the seat that it lacks."""
        if not isinstance(space := self.observation_space, spaces.Labelled):
            return observation
        if space.is_information_state and np.size(observation) not in (*space.shape, *space.tensor_shape):
            raise InputError(
                f"This agent remembers its game of {space.game}. Let sparring.spiel_bot seat it, or pass it "
                "state.information_state_tensor() if the game has one."
            )
        if not space.seat_flags:
            return observation
        if np.size(observation) != math.prod(space.tensor_shape):
            return observation
        if seat is None or not 0 <= seat <= space.seat_flags:
            raise InputError(
                f"The tensor of {space.game} does not say whose turn it is. Pass seat=state.current_player()."
            )
        return space.with_seats(np.reshape(observation, (1, *space.tensor_shape)), seat)[0]
