"""A match between two agents, at a game of two sides."""

import numpy as np

from sparring.core import limits, nested
from sparring.core.codec import Codec
from sparring.core.errors import InputError
from sparring.core.nested import Array
from sparring.core.seeds import derive, seeded
from sparring.core.types import EnvSpec, Policy, VectorEnv
from sparring.datasets import timing
from sparring.evaluation.rollouts import Seating


def usual_opening(spec: EnvSpec) -> int:
    if timing.is_real_time(spec.action_space):
        return 0  # such a game varies by its own chance, and random commands would squander its start
    longest = spec.time_limit or 40
    return min(max(longest // 20, 2), longest // 4, 6)


def play_match(
    one: Policy, other: Policy, game: VectorEnv, games: int, opening: int, seed: int, strict: bool = True
) -> tuple[Array, int]:
    """For each game, how far the first agent's return is above the other's; and how many were cut.

    Each gets to play every random opening from both sides. Teams need not be evenly matched, so their game
    has two legs, which are added up. If `strict`, most games must outlast their opening.
    """
    spec, results = game.spec, []
    first = np.isin(np.arange(spec.seats), next(iter(spec.teams.values()), 0))
    for side, due in enumerate((games - games // 2, games // 2) if spec.zero_sum else (games, games)):
        for done in range(0, due, spec.copies):
            seating = Seating(spec, (one, other), derive(seed, side, done))
            with seeded(start := derive(seed, "openings", done)):
                results.append(_play(seating, game, first != side, due - done, opening, start, strict))
    leads, cut = zip(*results, strict=True)
    return np.concatenate(leads).reshape(-1, games).sum(0), sum(cut)


def _play(
    seating: Seating, game: VectorEnv, own: Array, count: int, opening: int, seed: int, strict: bool
) -> tuple[Array, int]:
    """One game in each copy. A copy that is not needed, or no longer, moves at random."""
    spec, codec = game.spec, Codec(game.spec.action_space)
    turn, rng = game.start(seed), np.random.default_rng(seed)
    returns, ply, is_playing = np.zeros((spec.copies, spec.seats)), 0, np.arange(spec.copies) < count
    while is_playing.any() and ply < (spec.time_limit or limits.LONGEST_EPISODE_STEPS):
        action = codec.random(len(turn), turn.mask, rng)
        if (rows := (is_playing & (ply >= opening))[turn.stream // spec.seats]).any():
            nested.put(action, rows, seating.act(turn[rows], np.tile(~own, spec.copies)))
        game.send(action)
        turn, outcome = game.recv()
        returns[is_playing] += outcome.raw_reward.reshape(returns.shape)[is_playing]
        ply += 1
        is_playing &= ~outcome.finished(spec.seats)
        if strict and ply <= opening and is_playing.sum() < min(count, spec.copies) / 2:
            raise InputError(f"Most games end within their {opening} random moves. Lower --opening.")
    return returns[:count, own].sum(1) - returns[:count, ~own].sum(1), int(is_playing.sum())
