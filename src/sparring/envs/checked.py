"""Copies of a Gymnasium game, with their rewards and masks checked."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box
from gymnasium.wrappers import FrameStackObservation

from sparring.core import limits
from sparring.core.codec import Codec
from sparring.core.commands import Commands
from sparring.core.errors import InputError, NotFinite
from sparring.core.nested import Array, all_finite
from sparring.core.types import MASK, EnvSpec, shows_mask
from sparring.envs.facts import numbers_in
from sparring.envs.ignoring import without
from sparring.envs.wrappers import Env, RewardTap, refuse_normalisers, scored_env, time_limit, wrappers_of


class TimeStep(NamedTuple):
    """What a reset or a step gives."""

    observation: Any
    mask: Array | None
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    first: bool = False
    raw_reward: float = 0.0  # the reward before any wrapper scaled or clipped it

    @property
    def has_ended(self) -> bool:
        return self.terminated or self.truncated


class TimeSteps(NamedTuple):
    """What a step of several copies gives."""

    observations: list[Any]
    masks: list[Array | None]
    reward: Array
    terminated: Array
    truncated: Array
    raw_reward: Array


class CheckedEnv:
    def __init__(self, env: Env, name: str, spec: EnvSpec) -> None:
        self.env, self._name, self._masked = env, name, spec.masked
        self._actions = Codec(spec.action_space)
        self._has_mask_method = env.has_wrapper_attr("action_masks")
        self._shows_mask = spec.masked and shows_mask(spec.observation_space)
        self._stacks_mask = any(isinstance(each, FrameStackObservation) for each in wrappers_of(env))
        self._tap = None if (scored := scored_env(env)) is env else RewardTap(scored)
        self.has_reward_wrappers = self._tap is not None
        self._tells_facts, self._info = env.has_wrapper_attr("episode_facts"), dict[str, Any]()

    def reset(self, seed: int) -> TimeStep:
        observation, info = _reset(self.env, self._name, seed)
        if self._tap:
            self._tap.take()  # a wrapper may have stepped the game
        return TimeStep(observation, self._mask(observation, info, has_ended=False), first=True)

    def step(self, action: list[float]) -> TimeStep:
        """`action` is a flat row."""
        (observation,), (mask,), *numbers = self.step_all([self], np.array([action]))
        reward, terminated, truncated, raw_reward = (each.item() for each in numbers)
        return TimeStep(observation, mask, reward, terminated, truncated, False, raw_reward)

    @staticmethod
    def step_all(copies: Sequence["CheckedEnv"], actions: Array) -> TimeSteps:
        """Of one game, with a flat row for each. Checking each alone would outlast many a game's step."""
        one, results, masks = copies[0], [], []
        for copy, action in zip(copies, one._actions.singles(actions), strict=True):
            results.append(result := copy.env.step(action))
            if len(result) != 5:
                raise InputError(
                    f"{one._name}.step must return observation, reward, terminated, truncated, info."
                )
            copy._info = info = result[4]  # which the next copy may write over
            may_mask = copy._masked or MASK in info
            masks.append(copy._mask(result[0], info, result[2] or result[3]) if may_mask else None)
        observations, paid, *flags, _ = zip(*results, strict=True)
        terminated, truncated = (np.fromiter(map(bool, each), bool, len(each)) for each in flags)
        reward = _checked_rewards(paid, one._name)
        taken = [copy._tap.take() for copy in copies if copy._tap] if one._tap else None
        raw_reward = _checked_rewards(taken, one._name) if taken else reward
        return TimeSteps([*observations], masks, reward, terminated, truncated, raw_reward)

    def facts(self) -> dict[str, float]:
        """Of the episode so far."""
        told = self.env.get_wrapper_attr("episode_facts")() if self._tells_facts else {}
        return numbers_in(self._info) | dict(told)

    def _mask(self, observation: Any, info: dict[str, Any], has_ended: bool) -> Array | None:
        mask = self.env.get_wrapper_attr("action_masks")() if self._has_mask_method else info.get(MASK)
        if mask is None and self._shows_mask and isinstance(observation, dict):
            mask = observation.get(MASK)
            mask = self._actions.newest_mask(mask) if self._stacks_mask else mask
        if mask is None and self._masked and has_ended:
            return np.ones(self._actions.mask_width, bool)
        if (mask is not None) != self._masked:
            raise InputError(f"{self._name} must give its action mask both from reset and from every step.")
        return None if mask is None else naming(self._name, self._actions.flat_mask, mask)


def spec_of(env: Env, name: str, copies: int, ignore: Sequence[str] | None = None) -> EnvSpec:
    """It may reset the game, to see whether that gives a mask."""
    actions, (seen, ignored) = checked_actions(env.action_space, name), without(env.observation_space, ignore)
    overall = env.get_wrapper_attr("overall_facts") if env.has_wrapper_attr("overall_facts") else None
    stacked = isinstance(env, FrameStackObservation) and isinstance(env.observation_space, Box)
    is_shown = shows_mask(env.observation_space) and actions.mask_width > 0
    masked = is_shown or env.has_wrapper_attr("action_masks") or MASK in _reset(env, name, seed=0)[1]
    refuse_normalisers(env, name)  # some make their statistics at the first reset
    return EnvSpec(
        seen,
        env.action_space,
        copies,
        masked=masked,
        frame_stack=getattr(env, "stack_size", 0) if stacked else 0,
        time_limit=time_limit(env),
        fps=env.metadata.get("render_fps") or EnvSpec.fps,
        overall_facts=overall,
        action_keys=env.metadata.get("action_keys", {}),
        ignored=ignored,
    )


def checked_actions(space: Space[Any], name: str) -> Codec:
    actions = Codec(space)
    width = actions.mask_width + actions.n_continuous
    if width > limits.CHOICES and not isinstance(space, Commands):
        raise InputError(
            f"The parts of {name}'s actions have {width:,} values; the limit is {limits.CHOICES:,}."
        )
    return actions


def _checked_rewards(paid: Sequence[Any], name: str) -> Array:
    if {*map(type, paid)} <= {int, float, np.float64} and all_finite(reward := np.array(paid, float)):
        return reward
    return np.array([checked_reward(each, name) for each in paid])


def checked_reward(paid: Any, name: str) -> float:
    if type(paid) in (int, float) and math.isfinite(paid):  # the commonest case, at every step of every copy
        return float(paid)
    rewards = np.asarray(paid, float)
    if rewards.size != 1:
        raise InputError(f"{name} gave the reward {paid}, but a reward is one number.")
    reward: float = rewards.item()
    if not math.isfinite(reward):
        raise NotFinite(f"{name} gave a reward of {reward}. A reward cannot be NaN or infinite.")
    return reward


def check_distinct(envs: list[Any], name: str) -> None:
    if len({id(env.unwrapped) for env in envs}) < len(envs):
        raise InputError(f"{name} returns the same game each time. It must make a new one on each call.")


def naming(name: str, check: Callable[..., Any], *given: Any) -> Any:
    """What `check` gives, with the game's name put before any complaint."""
    try:
        return check(*given)
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None


def _reset(env: Env, name: str, seed: int) -> tuple[Any, dict[str, Any]]:
    result = env.reset(seed=seed)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise InputError(f"{name}.reset must return observation, info.")
    return result
