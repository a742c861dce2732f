"""Every state of a small OpenSpiel game, as arrays."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from sparring.core import limits
from sparring.core.imports import import_extra
from sparring.core.nested import Array
from sparring.core.spaces import Labelled
from sparring.core.types import EnvSpec
from sparring.envs.spiel import observe

CHANCE = -1
SAMPLED_GAMES = 100


@dataclass(frozen=True)
class GameTree:
    """A state comes after its parent. The root is its own, by a certain move of chance."""

    # For each state, and the move that led to it:
    parent: Array
    mover: Array  # a seat, or CHANCE
    choice: Array  # a seat's move, as a place in the flattened `mask`
    chance: Array  # the probability of a move of chance, and otherwise 1
    returns: Array  # [states, seats], where the game is over
    # For each information state:
    observation: Array
    mask: Array


def tree_of(spec: EnvSpec) -> GameTree | None:
    """Of a game whose observations are its information states. None if it is past the limits."""
    space = spec.observation_space
    assert isinstance(space, Labelled)
    name = str(import_extra("pyspiel", "openspiel").load_game(space.game, space.rules))
    if (walked := _walk(name)) is None:
        return None
    columns, examples = walked
    columns = [*columns, *observe(spec, examples, [state.current_player() for state in examples])]
    return GameTree(*columns)


@lru_cache(maxsize=1)
def _walk(name: str) -> tuple[list[Array], list[Any]] | None:
    """With one state of each information state."""
    game = import_extra("pyspiel", "openspiel").load_game(name)
    if _estimated_states(game) > 2 * limits.TREE_STATES:
        return None
    actions, most = game.num_distinct_actions(), limits.TREE_NUMBERS // game.information_state_tensor_size()
    rows, numbers, examples = list[Any](), dict[Any, int](), list[Any]()
    waiting = [(game.new_initial_state(), (0, CHANCE, 0, 1.0))]
    while waiting:
        if len(rows) == limits.TREE_STATES or len(numbers) > most:
            return None
        (state, move), here = waiting.pop(), len(rows)
        rows.append((*move, state.returns() if state.is_terminal() else [0.0, 0.0]))
        if state.is_chance_node():
            waiting += [
                (state.child(each), (here, CHANCE, 0, odds)) for each, odds in state.chance_outcomes()
            ]
        elif not state.is_terminal():
            seat, legal = state.current_player(), state.legal_actions()
            known = (seat, *legal, np.float32(state.information_state_tensor()).tobytes())
            if (number := numbers.setdefault(known, len(numbers))) == len(examples):
                examples.append(state)
            waiting += [(state.child(each), (here, seat, number * actions + each, 1.0)) for each in legal]
    return [np.array(column) for column in zip(*rows, strict=True)], examples


def _estimated_states(game: Any) -> float:
    """Knuth's estimate: along a random game, the sum of the products of the numbers of moves."""
    rng, total = np.random.default_rng(0), 0.0
    for _ in range(SAMPLED_GAMES):
        state, width = game.new_initial_state(), 1.0
        while legal := state.legal_actions():
            state.apply_action(legal[rng.integers(len(legal))])
            width *= len(legal)
            if (total := total + width / SAMPLED_GAMES) > 2 * limits.TREE_STATES:
                return total
    return total
