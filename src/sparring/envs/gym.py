"""Copies of any Gymnasium game, stepped in turn."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from sparring.core.codec import Codec
from sparring.core.errors import InputError, failing_on_exit
from sparring.core.nested import Array, Nested
from sparring.core.spaces import Batcher
from sparring.core.types import Outcome, State, Turn
from sparring.envs.checked import CheckedEnv, TimeStep, check_distinct, naming, spec_of
from sparring.envs.history import History, fingerprints, report_restarts
from sparring.envs.wrappers import Env, RewardTap, own_wrappers, scored_env

log = logging.getLogger(__name__)


class GymVectorEnv:
    """It resets each copy itself, with a fresh seed, so no autoreset mode is ever involved."""

    def __init__(
        self,
        make: Callable[[], Env],
        name: str,
        numbers: range,
        filming: bool = False,
        ignore: Sequence[str] | None = None,
    ) -> None:
        """`numbers` are those of these copies among all, which their seeds and streams go by."""
        self._name, self._filming, self._first = name, filming, numbers.start
        self._last_picture: Array | None = None  # of an episode that has just ended
        envs = [_one_env(make(), name) for _ in numbers]
        check_distinct(envs, name)
        self.spec = spec_of(envs[0], name, len(envs), ignore)
        self._batch, self._actions = Batcher(self.spec.observation_space), Codec(self.spec.action_space)
        self._copies = [CheckedEnv(env, name, self.spec) for env in envs]
        is_in_doubt = self._first == 0 and own_wrappers(scored_env(envs[0]))
        self._unwrapped = RewardTap(envs[0].unwrapped) if is_in_doubt else None

    @failing_on_exit()
    def start(self, seed: int) -> Turn:
        self._history = History(seed, self.spec.copies, self._first)
        self._returns = np.zeros(self.spec.copies)
        return self._show([self._reset(copy) for copy in range(self.spec.copies)])

    def send(self, action: Nested) -> None:
        self._history.record(self._actions.flat(action))

    @failing_on_exit()
    def recv(self) -> tuple[Turn, Outcome]:
        steps = CheckedEnv.step_all(self._copies, self._history.steps[-1])
        observations, masks, reward, terminated, truncated, raw_reward = steps
        self._returns += raw_reward
        ended = (first := terminated | truncated).nonzero()[0].tolist()
        final = None
        if ended:  # batching copies the last observations before a reset can change them in place
            last, legal = ([column[copy] for copy in ended] for column in (observations, masks))
            final = self._turn(np.array(ended), np.zeros(len(ended), bool), last, legal, must_choose=False)
        self._last_picture = self._draw() if self._filming and 0 in ended else None
        facts = tuple(self._copies[copy].facts() for copy in ended)
        if self._unwrapped and 0 in ended:
            self._compare_returns(self._returns[0], self._unwrapped.take())
        for copy in ended:
            self._history.reseed(copy)
            observations[copy], masks[copy], *_ = self._reset(copy)
        self._shown = self._turn(np.arange(len(first)), first, observations, masks)
        unscaled = raw_reward if self._copies[0].has_reward_wrappers else None
        return self._shown, Outcome(reward, terminated, truncated, final, facts=facts, unscaled=unscaled)

    def state(self) -> State:
        return {
            "history": self._history.state(),
            "seen": fingerprints(self._shown),
            "earned": self._returns.tolist(),
        }

    @failing_on_exit()
    def restore(self, state: State) -> Turn:
        self._history = History.from_state(state["history"], self._first)
        self._returns = np.zeros(self.spec.copies)
        steps, restarts = [], 0
        for copy, taken in enumerate(state["history"]["actions"]):
            step = self._replay(copy, taken)
            arrived = step and (*fingerprints(self._turn_of([copy], [step])), self._returns[copy])
            if step is None or arrived != (state["seen"][copy], state["earned"][copy]):
                restarts += len(taken) > 0
                self._history.reseed(copy)
                step = self._reset(copy)
            steps.append(step)
        report_restarts(restarts, self.spec.copies)
        return self._show(steps)

    @failing_on_exit()
    def picture(self) -> Array:
        return self._draw() if self._last_picture is None else self._last_picture

    def close(self) -> None:
        for copy in self._copies:
            with suppress(SystemExit):  # its work is done, so this is no failure
                copy.env.close()

    def _compare_returns(self, wrapped: float, unwrapped: float) -> None:
        if not math.isclose(wrapped, unwrapped, rel_tol=1e-4, abs_tol=1e-4):
            self._unwrapped = None
            log.warning(
                f"{self._name} returned {wrapped:.5g}, but {unwrapped:.5g} beneath your wrappers. "
                "Scores count the first, since a wrapper may define the task. If it only scales or shapes "
                "rewards, put gymnasium.wrappers.RecordEpisodeStatistics beneath it."
            )

    def _draw(self) -> Array:
        env = self._copies[0].env
        if env.render_mode != "rgb_array":
            raise InputError(f"{self._name} draws no pictures. Make it with render_mode='rgb_array'.")
        return picture_of(env.render())

    def _replay(self, copy: int, actions: Array) -> TimeStep | None:
        """Play a copy's history again; None if it goes astray."""
        step = self._reset(copy)
        for action in actions.tolist():
            if step.mask is not None and not self._actions.allows(step.mask, action):
                return None
            step = self._copies[copy].step(action)
            self._returns[copy] += step.raw_reward
            if step.has_ended:
                return None
        return step

    def _reset(self, copy: int) -> TimeStep:
        self._returns[copy] = 0.0
        step = self._copies[copy].reset(self._history.seed(copy))
        if self._unwrapped and copy == 0:
            self._unwrapped.take()
        return step

    def _show(self, steps: list[TimeStep]) -> Turn:
        self._shown = self._turn_of(range(len(steps)), steps)
        return self._shown

    def _turn_of(self, copies: Sequence[int], steps: Sequence[TimeStep]) -> Turn:
        """Of copies that are all to move."""
        observations, masks, _, _, _, first, _ = zip(*steps, strict=True)
        return self._turn(np.array(copies), np.array(first), observations, masks)

    def _turn(
        self, copies: Array, first: Array, observations: Sequence[Any], masks: Any, must_choose: bool = True
    ) -> Turn:
        observation, mask = naming(self._name, self._batch, observations), None
        if self.spec.masked:
            mask = naming(
                self._name, partial(self._actions.playable, must_choose=must_choose), np.array(masks)
            )
        return Turn(self._first + copies, first, observation, mask)


def _one_env(made: object, name: str) -> Env:
    if not isinstance(made, gymnasium.Env):
        raise InputError(f"{name} made a {type(made).__name__}, but it must make one gymnasium.Env.")
    return made


def picture_of(rendered: Any) -> Array:
    """Some games draw in floats from 0 to 1."""
    picture = np.array(rendered)
    return (
        (255 * picture).round().astype(np.uint8)
        if picture.dtype.kind == "f" and picture.max() <= 1
        else picture
    )
