"""How the methods that learn action values explore."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from numpy.random import Generator

from sparring.agents.q_agent import QAgent
from sparring.core.nested import Array, Nested
from sparring.core.protocols import Policy
from sparring.core.records import Turn
from sparring.core.settings import Settings, Share, lower_case
from sparring.maths.choosing import action_chances, sample
from sparring.maths.schedules import Schedule, ShareSchedule


@dataclass(frozen=True)
class Explorer(Policy):
    agent: QAgent
    epsilon: float = 0.0
    temperature: float = 0.0

    def chances(self, q: Array) -> Array:
        return action_chances(q, self.epsilon, self.temperature)

    def choose(self, turn: Turn, memory: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        q = self.agent.q_values(turn.observation, turn.mask)
        return self.agent.action_of(sample(self.chances(q), rng)), None, None


class ValueConfig(Settings):
    """The settings that every such method has."""

    gamma: Share = 0.99
    exploration: Annotated[Literal["epsilon-greedy", "softmax", "both"], lower_case] = "epsilon-greedy"
    epsilon: ShareSchedule
    temperature: Schedule
    eval_epsilon: Share = 0.0  # the saved agent's own chance of a random action

    @staticmethod
    def schedules(steps: int, last_epsilon: float) -> dict[str, Any]:
        """Defaults for exploration that fades over `steps`."""
        return {
            "epsilon": {"start": 1, "end": last_epsilon, "steps": max(1, steps)},
            "temperature": {"start": 1, "end": 0.05, "steps": max(1, steps)},
        }

    def exploration_at(self, steps: int) -> dict[str, float]:
        """The arguments of an Explorer, which are also metrics."""
        schedules = {"epsilon": self.epsilon, "temperature": self.temperature}
        unused = {"epsilon-greedy": "temperature", "softmax": "epsilon"}.get(self.exploration)
        return {name: schedule.at(steps) for name, schedule in schedules.items() if name != unused}
