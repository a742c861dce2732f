"""Games that each explore at a rate of their own."""

import numpy as np

from sparring.agents.q_agent import QAgent
from sparring.algorithms.descent import Weight
from sparring.algorithms.value.exploration import Explorer, ValueConfig


class SpreadConfig(ValueConfig):
    epsilon_spread: Weight = 7.0

    def explorer(self, agent: QAgent, player: int, players: int, steps: int) -> Explorer:
        """Game i of N explores with ε^(1 + spread·i/(N − 1)). They are dealt out to the players in turn."""
        exploration, spec = self.exploration_at(steps), agent.spec
        powers = 1 + self.epsilon_spread * np.linspace(0, 1, players * spec.copies)[player::players]
        epsilon = exploration.pop("epsilon", 0.0) ** powers.repeat(spec.seats)
        return Explorer(agent, epsilon, notes_values=True, **exploration)
