"""An agent as a policy of OpenSpiel's, for its measures."""

import copy
from os import PathLike
from typing import Any

from sparring.agents.agent import Agent
from sparring.agents.saving import load
from sparring.agents.spiel_bot import view_of
from sparring.core.errors import InputError
from sparring.core.imports import import_extra
from sparring.core.spaces import Labelled
from sparring.core.types import VectorEnv
from sparring.envs.spiel import spiel_within

MOST_STATES = 20_000  # in a game tree whose exploitability `eval` works out


def spiel_policy(agent: Agent | str | PathLike[str]) -> Any:
    """An `open_spiel.python.policy.Policy`, with the probabilities by which the agent plays."""
    pyspiel, policy = (import_extra(name, "openspiel") for name in ("pyspiel", "open_spiel.python.policy"))
    own = copy.copy(agent) if isinstance(agent, Agent) else load(agent)
    if not isinstance(space := own.observation_space, Labelled):
        raise InputError("This agent was not trained on a game of OpenSpiel's.")
    game = pyspiel.load_game(space.game, space.rules)
    remembers = own.initial_hidden() is not None or own.spec.frame_space is not None

    class Policy(policy.Policy):  # type: ignore[name-defined,misc]
        def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
            seat = state.current_player()
            own.reset()
            for past in _own_turns(state) if remembers else ():
                own.act(*view_of(own, past), seat=seat)
            found = own.probabilities(*view_of(own, state), seat=seat)
            return {action: float(found[action]) for action in state.legal_actions()}

    return Policy(game, [*range(game.num_players())])


def exploitability(agent: Agent, at: VectorEnv) -> dict[str, float]:
    """As a fact, where it can be had: what a best response wins beyond the game's value, over both seats."""
    if not (at.spec.zero_sum and at.spec.hidden_information and (spiel := spiel_within(at))):
        return {}
    if not ((game := spiel.game).get_type().provides_information_state_string and _is_small(game)):
        return {}
    measures = import_extra("open_spiel.python.algorithms.exploitability", "openspiel")
    tables = import_extra("open_spiel.python.policy", "openspiel")
    try:
        table = tables.tabular_policy_from_callable(game, spiel_policy(agent).action_probabilities)
    except InputError:  # it searches, say
        return {}
    return {"exploitability": float(measures.exploitability(game, table))}


def _own_turns(state: Any) -> list[Any]:
    """The earlier states in which the same seat moved."""
    past, turns = state.get_game().new_initial_state(), []
    for action in state.history():
        if past.current_player() == state.current_player():
            turns.append(past)
        past = past.child(action)
    return turns


def _is_small(game: Any) -> bool:
    waiting, count = [game.new_initial_state()], 0
    while waiting and (count := count + len(actions := waiting[-1].legal_actions())) <= MOST_STATES:
        state = waiting.pop()
        waiting += [state.child(action) for action in actions]
    return not waiting
