"""Copies of a PettingZoo game in mid-play, for a search to play on in."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Discrete
from gymnasium.utils import EzPickle

from sparring.core import spaces
from sparring.core.errors import InputError
from sparring.core.translation import from_origins
from sparring.core.types import MASK, EnvSpec, Moves


def is_zoo(env: object) -> bool:
    return any(kind.__module__.startswith("pettingzoo.") for kind in type(env).__mro__)


def mask_in(observation: Any, info: dict[str, Any]) -> Any:
    return (observation if isinstance(observation, dict) else {}).get(MASK, info.get(MASK))


def copy_of(env: Any) -> Any:
    """A deep copy that shares the spaces, which are slow to copy and never change."""
    game, memo = env.unwrapped, dict[int, Any]()
    for value in vars(game).values():
        parts = value.values() if isinstance(value, dict) else [value]
        memo |= {id(part): part for part in parts if isinstance(part, Space)}
    try:
        if isinstance(game, EzPickle) and not hasattr(game, "__deepcopy__"):  # which would give a new game
            twin = memo[id(game)] = object.__new__(type(game))
            vars(twin).update(copy.deepcopy(vars(game), memo))
        return copy.deepcopy(env, memo)
    except Exception as error:  # whatever a part of the user's game raises
        raise InputError(f"copy.deepcopy fails on the game: {error!r}.") from None


def play_on(spec: EnvSpec, envs: Sequence[Any], actions: Sequence[int]) -> Moves:
    """Each of those actions, in a copy of its game. A time limit counts as an end."""
    assert isinstance(spec.action_space, Discrete)
    children, seen, masks, reward, sign = [], [], [], [], []
    for env, action in zip(envs, actions, strict=True):
        mover, child = env.agent_selection, copy_of(env)
        child.step(int(spec.action_space.start) + action)
        seat = child.agent_selection
        is_over = not child.agents or child.terminations[seat] or child.truncations[seat]
        reward.append(child.rewards.get(mover, 0.0))
        sign.append(0 if is_over else 1 if seat == mover else -1)
        children.append(env if is_over else child)
        observation, *_, info = children[-1].last()
        seen.append(observation)
        masks.append(mask_in(observation, info))
    anything = np.ones(spec.action_space.n)
    mask = np.array([anything if each is None else each for each in masks], bool) if spec.masked else None
    observation = from_origins(spaces.Batcher(spec.observation_space)(seen), spec.origins)
    return Moves(children, np.array(reward, float), np.array(sign), observation, mask)
