"""Copies of any Gymnasium game, stepped in turn."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.wrappers import FrameStackObservation

from sparring.core.codec import Codec
from sparring.core.commands import Commands
from sparring.core.errors import InputError, NotFinite
from sparring.core.limits import CHOICES
from sparring.core.nested import Array, Nested
from sparring.core.records import MASK, Outcome, Spec, Turn
from sparring.core.spaces import Batcher
from sparring.core.state import State
from sparring.games.history import History, fingerprints, report_restarts

Env = gymnasium.Env[Any, Any]


class Sight(NamedTuple):
    observation: Any
    mask: Array | None
    first: bool


class GymGame:
    """It resets each copy itself, with a fresh seed, so no autoreset mode is ever involved."""

    def __init__(self, make: Callable[[], Env], name: str, numbers: range, pictures: bool = False) -> None:
        """`numbers` are those of these copies among all, which their seeds and streams go by."""
        self._name, self._pictures, self._first, copies = name, pictures, numbers.start, len(numbers)
        self._last_picture: Array | None = None  # of an episode that has just ended
        self._envs = [_checked(make(), name) for _ in range(copies)]
        if len({id(env.unwrapped) for env in self._envs}) < copies:
            raise InputError(f"{name} returns the same game each time. It must make a new one on each call.")
        env = self._envs[0]
        self._actions = Codec(env.action_space)
        width = self._actions.mask_width + self._actions.reals
        if width > CHOICES and not isinstance(env.action_space, Commands):
            raise InputError(
                f"The parts of {name}'s actions have {width:,} values; the limit is {CHOICES:,}."
            )
        self._batch = Batcher(env.observation_space)
        self._mask_method = env.has_wrapper_attr("action_masks")
        self._tells_facts = env.has_wrapper_attr("episode_facts")
        overall = env.get_wrapper_attr("overall_facts") if env.has_wrapper_attr("overall_facts") else None
        stacked = isinstance(env, FrameStackObservation) and isinstance(env.observation_space, Box)
        self.spec = Spec(
            env.observation_space,
            env.action_space,
            copies,
            masked=self._mask_method or MASK in self._seeded_reset(0, seed=0)[1],
            frame_stack=getattr(env, "stack_size", 0) if stacked else 0,
            time_limit=env.spec.max_episode_steps if env.spec else None,
            fps=env.metadata.get("render_fps") or Spec.fps,
            overall_facts=overall,
            action_keys=env.metadata.get("action_keys", {}),
        )

    def start(self, seed: int) -> Turn:
        self._history = History(seed, self.spec.copies, self._first)
        self._earned = [0.0] * self.spec.copies
        return self._show([self._reset(copy) for copy in range(self.spec.copies)])

    def send(self, action: Nested) -> None:
        self._history.record(self._actions.flat(action))

    def recv(self) -> tuple[Turn, Outcome]:
        steps = [self._step(copy, taken[-1]) for copy, taken in enumerate(self._history.actions)]
        sights = [step[0] for step in steps]
        reward, terminated, truncated = (np.array([step[column] for step in steps]) for column in (1, 2, 3))
        ended = np.flatnonzero(terminated | truncated)
        # Batching copies the last observations before a reset can change them in place.
        final = self._turn(ended, [sights[copy] for copy in ended]) if len(ended) else None
        if final is not None and final.mask is not None and not terminated[ended].all():
            self._about_the_game(self._actions.check_playable, final.mask[~terminated[ended]])
        self._last_picture = self._draw() if self._pictures and 0 in ended else None
        facts = tuple(self._facts(copy) for copy in ended.tolist() if self._tells_facts)
        for copy in ended.tolist():
            self._history.reseed(copy)
            sights[copy] = self._reset(copy)
        return self._show(sights), Outcome(reward, terminated, truncated, final, facts=facts)

    def state(self) -> State:
        return {"history": self._history.state(), "seen": fingerprints(self._shown), "earned": self._earned}

    def restore(self, state: State) -> Turn:
        self._history = History.from_state(state["history"], self._first)
        self._earned = [0.0] * self.spec.copies
        sights, restarts = [], 0
        for copy, taken in enumerate(self._history.actions):
            sight = self._replay(copy)
            arrived = sight and (*fingerprints(self._turn(np.array([copy]), [sight])), self._earned[copy])
            if sight is None or arrived != (state["seen"][copy], state["earned"][copy]):
                restarts += bool(taken)
                self._history.reseed(copy)
                sight = self._reset(copy)
            sights.append(sight)
        report_restarts(restarts, self.spec.copies)
        return self._show(sights)

    def picture(self) -> Array:
        return self._draw() if self._last_picture is None else self._last_picture

    def _draw(self) -> Array:
        env = self._envs[0]
        if env.render_mode != "rgb_array":
            raise InputError(f"{self._name} draws no pictures. Make it with render_mode='rgb_array'.")
        return np.array(env.render())

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _replay(self, copy: int) -> Sight | None:
        """Play a copy's history again; None if it goes astray."""
        sight = self._reset(copy)
        for action in self._history.actions[copy]:
            if sight.mask is not None and not self._actions.allows(sight.mask, action):
                return None
            sight, _, terminated, truncated = self._step(copy, action)
            if terminated or truncated:
                return None
        return sight

    def _seeded_reset(self, copy: int, seed: int) -> tuple[Any, dict[str, Any]]:
        result = self._envs[copy].reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise InputError(f"{self._name}.reset must return observation, info.")
        return result

    def _reset(self, copy: int) -> Sight:
        observation, info = self._seeded_reset(copy, self._history.seed(copy))
        self._earned[copy] = 0.0
        return Sight(observation, self._mask(copy, info), first=True)

    def _step(self, copy: int, action: list[float]) -> tuple[Sight, float, bool, bool]:
        result = self._envs[copy].step(self._actions.single(action))
        if len(result) != 5:
            raise InputError(
                f"{self._name}.step must return observation, reward, terminated, truncated, info."
            )
        observation, paid, terminated, truncated, info = result
        rewards = np.asarray(paid, float)
        if rewards.size != 1:
            raise InputError(f"{self._name} gave the reward {paid}, but a reward is one number.")
        reward = rewards.item()
        if not math.isfinite(reward):
            raise NotFinite(f"{self._name} gave a reward of {reward}. A reward cannot be NaN or infinite.")
        self._earned[copy] += reward
        mask = self._mask(copy, info, ended=terminated or truncated)
        return Sight(observation, mask, first=False), reward, bool(terminated), bool(truncated)

    def _facts(self, copy: int) -> dict[str, float]:
        return dict(self._envs[copy].get_wrapper_attr("episode_facts")())

    def _mask(self, copy: int, info: dict[str, Any], ended: bool = False) -> Array | None:
        mask = self._envs[copy].get_wrapper_attr("action_masks")() if self._mask_method else info.get(MASK)
        if mask is None and self.spec.masked and ended:
            return np.ones(self._actions.mask_width, bool)
        if (mask is not None) != self.spec.masked:
            raise InputError(f"{self._name} must give its action mask both from reset and from every step.")
        return None if mask is None else self._about_the_game(self._actions.flat_mask, mask)

    def _show(self, sights: list[Sight]) -> Turn:
        self._shown = self._turn(np.arange(len(sights)), sights)
        if self._shown.mask is not None:
            self._about_the_game(self._actions.check_playable, self._shown.mask)
        return self._shown

    def _turn(self, copies: Array, sights: Sequence[Sight]) -> Turn:
        observations, masks, firsts = zip(*sights, strict=True)
        mask = np.array(masks) if self.spec.masked else None
        return Turn(
            self._first + copies, np.array(firsts), self._about_the_game(self._batch, observations), mask
        )

    def _about_the_game(self, check: Callable[[Any], Any], given: Any) -> Any:
        try:
            return check(given)
        except InputError as error:
            raise type(error)(f"{self._name}: {error}") from None


def _checked(env: object, name: str) -> Env:
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"{name} made a {type(env).__name__}, but it must make one gymnasium.Env.")
    return env
