"""What every kind of agent offers to the person who plays with it."""

from abc import ABC, abstractmethod
from typing import Annotated, Any, ClassVar

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box
from numpy.random import Generator
from pydantic import Field
from torch import nn

from sparring.core import nested
from sparring.core.choices import Choices
from sparring.core.errors import InputError
from sparring.core.nested import Nested
from sparring.core.protocols import Policy
from sparring.core.records import Spec, Turn
from sparring.core.settings import Real, Settings, Share
from sparring.core.spaces import Batcher, parts
from sparring.experience.player import Player
from sparring.games.settings import GameSettings
from sparring.maths.choosing import action_chances, sample


class PlayOptions(Settings):
    """What may follow `@` in an agent's name."""

    epsilon: Share = 0.0
    temperature: Annotated[Real, Field(ge=0)] = 0.0


class Agent(Policy, ABC):
    """All that playing needs. It knows nothing of training."""

    kind: ClassVar[str]

    def __init__(self, observation_space: Space[Any], action_space: Space[Any]) -> None:
        self.observation_space, self.action_space = observation_space, action_space
        self.options = PlayOptions()
        self.game: GameSettings | None = None  # the one it was trained on
        self.module = nn.Module()  # holds every weight
        self.choices = Choices(action_space)
        self._batch = Batcher(observation_space)
        self.reset()

    @property
    def samples(self) -> bool:
        """Whether `act` can answer the same observation in different ways."""
        return bool(self.options.epsilon or self.options.temperature)

    def reset(self, seed: int | None = None) -> None:
        """Clear the memory between episodes. A seed makes the sampled actions repeat."""
        self._player = Player(1, seed)

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The action, ready for `env.step`, for one observation as the game gives it."""
        action, _ = self._player.act(self, self._lone_turn(observation, mask))
        return self.choices.single(self.choices.index(action)[0])

    def value(self, observation: Any, mask: Any = None) -> float:
        """The discounted return that the agent expects, in the units of the rewards it trained on."""
        raise InputError(f"A '{self.kind}' agent has no value head.")

    @abstractmethod
    def choose(self, turn: Turn, memory: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]: ...

    def blueprint(self) -> dict[str, Any]:
        """The JSON from which this kind of agent is built again."""
        return {}

    def check_fits(self, spec: Spec, name: str) -> None:
        for what, mine, its in (
            ("observations", self.observation_space, spec.observation_space),
            ("actions", self.action_space, spec.action_space),
        ):
            if _layout(mine) != _layout(its):
                raise InputError(f"The agent's {what} are {mine}, but those of {name} are {its}.")

    def _lone_turn(self, observation: Any, mask: Any) -> Turn:
        if mask is not None:
            mask = self.choices.flat_mask(mask)[None]
            self.choices.check_playable(mask)
        return Turn(np.zeros(1, int), np.zeros(1, bool), self._batch([observation]), mask)


class RandomAgent(Agent):
    """Every legal action is equally likely."""

    kind = "random"

    @property
    def samples(self) -> bool:
        return True

    def choose(self, turn: Turn, memory: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        liking = np.zeros((len(turn), self.choices.count))
        if turn.mask is not None:
            liking[~self.choices.legal(turn.mask)] = -np.inf
        return self.choices.value(sample(action_chances(liking, 1, 0), rng)), None, None


def _layout(space: Space[Any]) -> Nested:
    """What must match for an agent to play a game. The bounds of a Box may differ."""
    return nested.apply(lambda part: part.shape if isinstance(part, Box) else part, parts(space))
