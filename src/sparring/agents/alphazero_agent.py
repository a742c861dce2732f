"""An agent that has learned from its own search."""

import logging
from typing import Any

from sparring.agents.clone_agent import CloneAgent, CloneOptions, Simulations
from sparring.core.settings import Positive
from sparring.core.types import Turn
from sparring.search.policies import RootName

log = logging.getLogger(__name__)


class AlphaZeroOptions(CloneOptions):
    search: Simulations | None = None  # type: ignore[assignment]
    rules: bool = True
    root: RootName = "lcb"
    prior_temperature: Positive = 2.0  # learning from its own search makes a policy too sure of itself


class AlphaZeroAgent(CloneAgent):
    """It has a clone's network and search, so either can start from the other's weights."""

    kind = "alphazero"
    Options = AlphaZeroOptions
    usual_simulations = 50  # wherever it has the position, unless its options name a number

    def simulations(self, turn: Turn) -> int:
        if self.options.search is None:
            return 0 if turn.position is None else self.usual_simulations
        return self.options.search

    def _object(self, complaint: str) -> None:
        log.warning(complaint)  # its user has vouched for the game, by naming the algorithm

    def _architecture(self) -> dict[str, Any]:
        return super()._architecture() | {"kind": CloneAgent.kind}
