"""The true rules of an OpenSpiel or a PettingZoo game, as a model for the search."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from sparring.core import nested, spaces
from sparring.core.codec import Codec
from sparring.core.errors import InputError
from sparring.core.nested import Array, Nested
from sparring.core.types import EnvSpec, Turn, VectorEnv
from sparring.envs import spiel, zoo_copies
from sparring.search.tree import Model, Nodes

CHECKED_MOVES = 6
Evaluate = Callable[[list[Any], Nested, Array | None], Nodes]  # of positions, observations and masks


def true_rules(spec: EnvSpec, gamma: float, evaluate: Evaluate, rng: Generator) -> Model:
    """Chance is rolled once for each node. `gamma` is for a round of all seats, as in a seat's transition."""

    def step(positions: list[Any], actions: Array) -> tuple[Array, Array, Nodes]:
        first, chosen = positions[0], actions[:, 0].tolist()
        if spiel.is_state(first):
            seats, moves = first.num_players(), spiel.play_on(spec, positions, chosen, rng)
        else:
            seats, moves = len(first.possible_agents), zoo_copies.play_on(spec, positions, chosen)
        leaves = evaluate(moves.position, moves.observation, moves.mask)
        return moves.reward, moves.sign * gamma ** (1 / seats), leaves

    return step


def check_copying(spec: EnvSpec, turn: Turn) -> None:
    """Refuse a PettingZoo game if a copy of that turn's first is unlike it, or a move there reaches back."""
    assert turn.position is not None
    if spiel.is_state(env := turn.position[0]):
        return
    before, advice = _view(spec, env), "Give it a __deepcopy__ method, or do without search, as ppo does."
    try:
        is_alike = _view(spec, twin := zoo_copies.copy_of(env)) == before
        zoo_copies.play_on(spec, [twin], [0 if turn.mask is None else int(turn.mask[0].argmax())])
    except InputError as error:
        raise InputError(f"A search needs copies of the game, but {error} {advice}") from None
    if not (is_alike and _view(spec, env) == before):
        raise InputError(f"A search needs copies of the game, but they lose its state or share it. {advice}")


def check_rules(game: VectorEnv) -> None:
    """The same, over some random moves."""
    turn, codec, rng = game.start(0), Codec(game.spec.action_space), np.random.default_rng(0)
    for _ in range(CHECKED_MOVES):
        check_copying(game.spec, turn)
        game.send(codec.random(len(turn), turn.mask, rng))
        turn = game.recv()[0]


def _view(spec: EnvSpec, env: Any) -> list[bytes]:
    seen = spaces.Batcher(spec.observation_space)([env.last()[0]])
    return [str(env.agent_selection).encode(), *(leaf.tobytes() for leaf in nested.leaves(seen))]
