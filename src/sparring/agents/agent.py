"""What every kind of agent offers to the person who plays with it."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field
from torch import Tensor, nn

from sparring.core import spaces
from sparring.core.codec import Codec
from sparring.core.errors import InputError
from sparring.core.nested import Nested
from sparring.core.protocols import Policy
from sparring.core.records import MASK, Spec, Turn
from sparring.core.settings import Real, Settings, Share
from sparring.experience.player import Player
from sparring.games.settings import GameSettings
from sparring.games.spiel import is_open, positions
from sparring.games.stacks import push
from sparring.networks.description import Network

NOT_FINITE = "The network's outputs are NaN or infinite. Try a lower algo.lr, or smaller rewards."


class PlayOptions(Settings):
    """What may follow `@` in an agent's name."""

    epsilon: Share = 0.0
    temperature: Annotated[Real, Field(ge=0)] = 0.0


class Blueprint(Settings):
    """With the game's spaces, all that an agent is built again from."""

    free: ClassVar[set[str]] = {"network"}  # what may differ between two agents whose weights fit each other

    network: Network
    normalize: bool = False

    def shaping(self) -> dict[str, Any]:
        """What gives the weights their meaning."""
        return self.model_dump(mode="json", exclude=self.free)


class Agent(Policy, ABC):
    """All that playing needs. It knows nothing of training.

    `act` takes observations as the game gives them. `choose` takes them as `spec` does, stacked if need be.
    """

    kind: ClassVar[str]
    Options: ClassVar[type[PlayOptions]] = PlayOptions
    blueprint: Blueprint

    def __init__(self, spec: Spec) -> None:
        self.spec, self.action_space = spec, spec.action_space
        self.observation_space = spec.shown_space
        self.options = self.Options()
        self.game: GameSettings | None = None  # the one it was trained on
        self.module = nn.Module()  # holds every weight
        self.codec = Codec(spec.action_space)
        self._batch = spaces.Batcher(self.observation_space)
        self.reset()

    @property
    def samples(self) -> bool:
        """Whether `act` can answer the same observations in different ways."""
        return bool(self.options.epsilon or self.options.temperature)

    def reset(self, seed: int | None = None) -> None:
        """Clear the memory between episodes. A seed makes the sampled actions repeat."""
        self._player, self._seen = Player(1, seed), None

    def act(self, observation: Any, mask: Any = None, *, state: Any = None) -> Any:
        """The action, ready for `env.step`, for one observation as the game gives it.

        `state` is OpenSpiel's, for a search by the true rules.
        """
        if state is not None and not (hasattr(state, "get_game") and is_open(state.get_game())):
            raise InputError(
                "state= is for OpenSpiel's games of perfect information. Others' would give away secrets."
            )
        if mask is None and self.spec.masked and isinstance(observation, dict):
            mask = observation.get(MASK)
        if mask is None and self.spec.masked:
            warnings.warn(
                "This agent learned with action masks. Pass mask=, or it may play illegally.", stacklevel=2
            )
        turn = self._lone_turn(observation, mask)
        turn = turn if state is None else replace(turn, position=positions([state]))
        self._seen = turn.observation
        return self.codec.single(self.codec.flat(self._player.act(self, turn)[0])[0])

    def observe(self, observation: Any) -> None:
        """Show it its view at another seat's turn. An agent that acts on its own turns only checks it."""
        self._batch([observation])

    def value(self, observation: Any, mask: Any = None) -> float:
        """The discounted return that the agent expects, in the units of the rewards it trained on."""
        turn = self._lone_turn(observation, mask)
        return self.expected(turn, self._player.recall(self, turn))

    @abstractmethod
    def choose(self, turn: Turn, memory: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]: ...

    def expected(self, turn: Turn, memory: Nested) -> float:
        raise InputError(f"This {self.kind} agent has no value head.")

    def decide(self, observation: Nested, mask: Tensor | None) -> dict[str, Tensor]:
        """The "digits" and "reals" of the best action, in PyTorch alone, so that it can be exported."""
        raise InputError(f"A {self.kind} agent has no network to export.")

    def check_fits(self, spec: Spec, name: str) -> None:
        for what, mine, its in (
            ("observations", self.observation_space, spec.shown_space),
            ("stacks of observations", self.spec.observation_space, spec.observation_space),
            ("actions", self.action_space, spec.action_space),
        ):
            if spaces.layout(mine) != spaces.layout(its):
                raise InputError(f"The agent's {what} are {mine}, but those of {name} are {its}.")

    def _lone_turn(self, observation: Any, mask: Any) -> Turn:
        if mask is not None:
            mask = self.codec.flat_mask(mask)[None]
            self.codec.check_playable(mask)
        batch, first = self._batch([observation]), np.array([self._seen is None])
        if self.spec.frame_space is not None:
            batch = push(spaces.blank(self.spec.observation_space, 1) if first else self._seen, batch, first)
        return Turn(np.zeros(1, int), first, batch, mask)
