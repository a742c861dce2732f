"""PettingZoo doesn't say who is against whom, or what is secret, so some random games are played to see."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from sparring.core.codec import Codec
from sparring.core.nested import Array, Nested
from sparring.core.types import EnvSpec, Turn, VectorEnv
from sparring.envs.history import fingerprints

PROBED_MOVES, PROBED_GAMES = 500, 30  # whichever comes first
PROBED_OPENINGS, PROBED_REPLIES = 10, 4  # each opening is a move longer than the last


def with_sides(spec: EnvSpec, game: VectorEnv, cast: dict[str, int], takes_turns: bool) -> EnvSpec:
    """The spec with what one copy of its game shows. `cast` has each seat's name and role."""
    teams = _teams([*cast], [*cast.values()])
    returns = _random_returns(game) if teams or spec.seats == 2 else np.zeros((0, 1))
    is_duel = spec.seats == 2 and bool(returns.any()) and np.allclose(returns.sum(1), 0)
    is_cooperative = returns.any() and not np.ptp(returns, axis=1).any()
    found: dict[str, Any] = {
        "zero_sum": is_duel,
        "hidden_information": is_duel and (spec.simultaneous or _may_have_secrets(game)),
        "teams": {} if is_cooperative else teams,
    }
    return replace(
        spec,
        has_positions=is_duel and takes_turns and isinstance(spec.action_space, Discrete),
        roles=tuple(replace(role, **found) for role in spec.roles),
        **found,
    )


def _teams(seats: list[str], roles: list[int]) -> dict[str, list[int]]:
    """Seats are a team if they have the same spaces or, failing that, the same name but for its number."""
    stems = [re.sub(r"\d+$", "", seat) for seat in seats] if len(seats) > 2 else []
    sides: list[Any] = roles if len({*roles}) == 2 else stems
    teams = {seats[sides.index(side)]: [n for n, each in enumerate(sides) if each == side] for side in sides}
    return teams if len(teams) == 2 else {}


def _random_returns(game: VectorEnv) -> Array:
    """[games, seats]."""
    turn, codec, rng = game.start(0), Codec(game.spec.action_space), np.random.default_rng(0)
    returns = np.zeros((PROBED_GAMES, game.spec.seats))
    finished = moves = 0
    while finished < PROBED_GAMES and moves < PROBED_MOVES:
        game.send(codec.random(1, turn.mask, rng))
        turn, outcome = game.recv()
        returns[finished] += outcome.reward
        finished, moves = finished + outcome.finished(game.spec.seats)[0], moves + 1
    return returns[:finished]


def _may_have_secrets(game: VectorEnv) -> bool:
    """Whether the same moves can show a seat different things, or different moves the same.

    The first is chance, which may well be dealt in secret. The second is a move that the other can't see.
    """
    codec, rng = Codec(game.spec.action_space), np.random.default_rng(0)
    for trial in range(PROBED_OPENINGS):
        turn, moves = game.start(trial), list[Nested]()
        while len(moves) < trial and (later := _after(game, turn, move := codec.random(1, turn.mask, rng))):
            turn, moves = later, [*moves, move]
        seed = PROBED_OPENINGS + trial
        if _seen_after(game, seed, moves) != fingerprints(turn)[0]:
            return True
        replies = (codec.random(1, turn.mask, rng) for _ in range(PROBED_REPLIES))
        tried = {codec.flat(reply).tobytes(): reply for reply in replies}.values()
        seen = [each for reply in tried if (each := _seen_after(game, seed, [*moves, reply])) is not None]
        if len(seen) > 1 and len({*seen}) == 1:
            return True
    return False


def _seen_after(game: VectorEnv, seed: int, moves: list[Nested]) -> int | None:
    turn: Turn | None = game.start(seed)
    for move in moves:
        turn = turn and _after(game, turn, move)
    return fingerprints(turn)[0] if turn else None


def _after(game: VectorEnv, turn: Turn, move: Nested) -> Turn | None:
    """None if the move is illegal, or ends the game."""
    codec = Codec(game.spec.action_space)
    if turn.mask is not None and not codec.allows(turn.mask[0], codec.flat(move)[0].tolist()):
        return None
    game.send(move)
    turn, outcome = game.recv()
    return None if outcome.finished(game.spec.seats)[0] else turn
