"""An agent at a table of OpenSpiel's own."""

import copy
from os import PathLike
from typing import Any

from sparring.agents.agent import Agent
from sparring.agents.saving import load
from sparring.core.imports import import_extra
from sparring.core.nested import Array
from sparring.core.spaces import is_information_state
from sparring.envs.frame_stack import stacked_spec
from sparring.envs.spiel import spec_of, tensors_of


def view_of(agent: Agent, state: Any) -> tuple[Array | list[float], list[int]]:
    """The mover's tensor, of the kind that the agent reads, and its mask."""
    space, mask = agent.observation_space, state.legal_actions_mask()
    if is_information_state(space):
        return tensors_of(space, [state], [state.current_player()])[0], mask
    return state.observation_tensor(), mask


def spiel_bot(agent: Agent | str | PathLike[str]) -> Any:
    """A `pyspiel.Bot` for any one seat. It sees only the mover's observation and legal actions."""
    pyspiel = import_extra("pyspiel", "openspiel")
    # The same weights, with a hidden state of its own.
    seated = copy.copy(agent) if isinstance(agent, Agent) else load(agent)
    seated.reset()

    class Bot(pyspiel.Bot):  # type: ignore[name-defined,misc]
        def __init__(self) -> None:
            pyspiel.Bot.__init__(self)
            self._checked_game: str | None = None

        def restart(self) -> None:
            seated.reset()

        def restart_at(self, state: Any) -> None:
            seated.reset()

        def step(self, state: Any) -> int:
            if (name := str(state.get_game())) != self._checked_game:
                spec, frames = spec_of(state.get_game(), 1), seated.spec.frame_stack
                seated.check_fits(stacked_spec(spec, frames) if seated.spec.frame_space else spec, name)
                self._checked_game = name
            shown = state if getattr(seated.options, "rules", False) else None
            return seated.act(*view_of(seated, state), state=shown, seat=state.current_player())

    return Bot()
