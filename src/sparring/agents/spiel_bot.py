"""An agent at a table of OpenSpiel's own."""

import copy
from typing import Any

from sparring.agents.agent import Agent
from sparring.core.imports import import_extra


def spiel_bot(agent: Agent) -> Any:
    """A `pyspiel.Bot` for any one seat. It sees only the mover's observation and legal actions."""
    pyspiel = import_extra("pyspiel", "openspiel")
    seated = copy.copy(agent)  # the same weights, with a memory of its own
    seated.reset()

    class Bot(pyspiel.Bot):  # type: ignore[name-defined,misc]
        def __init__(self) -> None:
            pyspiel.Bot.__init__(self)

        def restart(self) -> None:
            seated.reset()

        def restart_at(self, state: Any) -> None:
            seated.reset()

        def step(self, state: Any) -> int:
            return seated.act(state.observation_tensor(), state.legal_actions_mask())

    return Bot()
