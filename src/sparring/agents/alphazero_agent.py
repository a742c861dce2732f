"""An agent that has learned from its own search."""

import logging
from typing import Any

from sparring.agents.clone_agent import CloneAgent, CloneOptions

log = logging.getLogger(__name__)


class AlphaZeroOptions(CloneOptions):
    rules: bool = True


class AlphaZeroAgent(CloneAgent):
    """It has a clone's network and search, so either can start from the other's weights."""

    kind = "alphazero"
    Options = AlphaZeroOptions

    def _object(self, complaint: str) -> None:
        log.warning(complaint)  # its user has vouched for the game, by naming the algorithm

    def _architecture(self) -> dict[str, Any]:
        return super()._architecture() | {"kind": CloneAgent.kind}
