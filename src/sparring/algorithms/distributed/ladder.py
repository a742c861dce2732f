"""Games that each explore at a rate of their own."""

from dataclasses import dataclass, field

import numpy as np

from sparring.agents.q_agent import QAgent
from sparring.algorithms.descent import Weight
from sparring.algorithms.value.exploration import Explorer, ValueConfig
from sparring.core.nested import Array
from sparring.core.records import Tick

TICK_SECONDS = 0.2  # the longest wait before the loop has its turn


class LadderConfig(ValueConfig):
    epsilon_spread: Weight = 7.0

    def explorer(self, agent: QAgent, player: int, players: int, steps: int) -> Explorer:
        """Game i of N explores with ε^(1 + spread·i/(N − 1)). They are dealt out to the players in turn."""
        exploration, spec = self.exploration_at(steps), agent.spec
        powers = 1 + self.epsilon_spread * np.linspace(0, 1, players * spec.copies)[player::players]
        epsilon = exploration.pop("epsilon", 0.0) ** powers.repeat(spec.seats)
        return Explorer(agent, epsilon, notes_values=True, **exploration)


@dataclass
class Report:
    """What a stretch of play in another process came to."""

    steps: int = 0
    scores: list[float] = field(default_factory=list)
    rewards: list[Array] = field(default_factory=list)

    def add(self, tick: Tick) -> None:
        self.steps += tick.steps
        self.scores += tick.scores
        self.rewards.append(tick.reward[tick.reward != 0])

    def tick(self) -> Tick:
        return Tick(None, self.steps, self.scores, np.concatenate([[], *self.rewards]))
