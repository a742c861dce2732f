"""What the one training loop asks of an algorithm."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from sparring.agents.agent import Agent
from sparring.core.clock import Clock, Phase
from sparring.core.protocols import Policy
from sparring.core.records import Experience, Spec
from sparring.core.settings import Settings
from sparring.core.state import State
from sparring.networks.compute import Compute
from sparring.networks.description import Network
from sparring.networks.torso import OwnTorso

Metrics = dict[str, float]


@dataclass(frozen=True)
class Setup:
    """All that an algorithm is given besides its own settings."""

    spec: Spec
    network: Network
    compute: Compute
    seed: int
    torso: OwnTorso | None = None


class Algorithm(ABC):
    """Each tick, the loop asks for `behaviour`, calls `learn` while the game runs, then `observe`."""

    Config: ClassVar[type[Settings]]  # the `algo` part of a recipe
    agent: Agent
    phases: tuple[Phase, ...] = (Phase("play"),)

    @abstractmethod
    def __init__(self, config: Any, setup: Setup) -> None: ...

    @classmethod
    def defaults(cls, spec: Spec, steps: int) -> dict[str, Any]:
        """The parts of a recipe that suit this kind of game and budget, used where the recipe is silent."""
        return {}

    @abstractmethod
    def behaviour(self, clock: Clock) -> Policy:
        """The policy that gathers the next experience."""

    @abstractmethod
    def observe(self, experience: Experience, clock: Clock) -> None: ...

    @abstractmethod
    def learn(self, clock: Clock) -> Metrics:
        """Learn from earlier ticks. The metrics are averaged over each row of metrics.csv."""

    @abstractmethod
    def state(self) -> State:
        """All but the agent's weights, which the loop saves itself."""

    @abstractmethod
    def restore(self, state: State) -> None: ...
