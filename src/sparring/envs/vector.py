"""A Gymnasium `VectorEnv`, in any autoreset mode, played as the batch that it is."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorRewardWrapper, VectorWrapper
from gymnasium.wrappers.vector import NormalizeObservation, NormalizeReward

from sparring.core import nested
from sparring.core.errors import InputError, NotFinite, failing_on_exit
from sparring.core.nested import Array, Nested
from sparring.core.seeds import derive
from sparring.core.spaces import Batcher
from sparring.core.types import MASK, EnvSpec, Outcome, State, Turn, shows_mask
from sparring.envs.checked import checked_actions, naming, spec_of
from sparring.envs.facts import numbers_in_batch
from sparring.envs.gym import picture_of
from sparring.envs.history import fingerprints, report_restarts
from sparring.envs.ignoring import without
from sparring.envs.wrappers import REWARD_WRAPPERS, wrappers_of

HISTORY_BYTES = 16_000_000  # of actions, which a resumed run plays again. Past that, its episodes restart


class GymBatch:
    """A copy that spends a step on resetting has no turn in that step, so nothing is learned from it."""

    def __init__(self, env: Any, name: str, ignore: Sequence[str] | None = None) -> None:
        self._env, self._name, self._actions = env, name, checked_actions(env.single_action_space, name)
        if type(env) is SyncVectorEnv:  # its own same-step reset overwrites a last observation that is reused
            env.autoreset_mode = AutoresetMode.DISABLED
        mode = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
        self._mode, self._scored = AutoresetMode(mode or AutoresetMode.NEXT_STEP), _scored(env, name)
        if self._scored is not env:
            self._step, self._scored.step = self._scored.step, self._noting_rewards
        self._resting: Array | None = None  # the copies that will spend the next step on resetting
        self._streams, self._nobody = np.arange(env.num_envs), np.zeros(env.num_envs, bool)
        self._everyone = ~self._nobody
        seen, ignored = without(env.single_observation_space, ignore)
        self._batch, self._ask_masks = Batcher(seen), _mask_method(env)
        masked = self._actions.mask_width > 0 and self._masks(*env.reset(seed=0)) is not None
        self.spec = EnvSpec(
            seen,
            env.single_action_space,
            env.num_envs,
            masked=masked,
            time_limit=_time_limit(env.unwrapped, name),
            fps=env.metadata.get("render_fps") or EnvSpec.fps,
            ignored=ignored,
            batched=True,
        )
        # The smallest type that holds every action exactly.
        lowest, highest = (
            self._actions.starts.min(initial=0),
            (self._actions.starts + self._actions.sizes).max(initial=0),
        )
        boxes = [part.dtype for part in nested.leaves(self._actions.parts) if isinstance(part, Box)]
        self._dtype = np.result_type(*map(np.min_scalar_type, (lowest, highest)), *boxes)

    @failing_on_exit()
    def start(self, seed: int) -> Turn:
        self._seed, self._history = seed, bytearray()
        self._resting = None
        self._shown = self._turn(self._everyone, self._everyone, *self._env.reset(seed=seed))
        self._action = self._actions.random(self.spec.copies, None, np.random.default_rng(0))
        return self._shown

    def send(self, action: Nested) -> None:
        self._action, streams = nested.copy(self._action), self._shown.stream  # the game may keep the last
        nested.put(self._action, ... if len(streams) == len(self._streams) else streams, action)
        if len(self._history) < HISTORY_BYTES:
            self._history += self._actions.flat(action).astype(self._dtype).tobytes()

    @failing_on_exit()
    def recv(self) -> tuple[Turn, Outcome]:
        observations, paid, *flags, infos = self._env.step(self._action)
        reward = self._checked(paid)
        unscaled = None if self._scored is self._env else self._checked(self._unscaled)
        terminated, truncated = (
            self._nobody | np.asarray(flags[0], bool),
            self._nobody | np.asarray(flags[1], bool),
        )
        rows, first = self._everyone, self._nobody
        if self._resting is not None:
            first, self._resting = self._resting, None
            nested.put((reward, unscaled, terminated, truncated), first, (0, 0, False, False))
        final, facts = None, tuple[dict[str, float], ...]()
        if endings := np.count_nonzero(ended := terminated | truncated):
            final = self._final(ended, observations, infos)
            facts = numbers_in_batch(infos.get("final_info", infos), ended)
            if self._mode is not AutoresetMode.NEXT_STEP:
                first = ended
                if self._mode is AutoresetMode.DISABLED:
                    observations, infos = self._reset(ended, infos)
            elif endings == len(ended):  # or there would be no turn at all
                first, (observations, *_, infos) = ended, self._env.step(self._action)
            else:
                rows, self._resting = ~ended, ended
        self._shown = self._turn(rows, first, observations, infos)
        return self._shown, Outcome(reward, terminated, truncated, final, facts=facts, unscaled=unscaled)

    def state(self) -> State:
        is_whole = len(self._history) < HISTORY_BYTES
        history = np.frombuffer(bytes(self._history) if is_whole else b"", np.uint8)
        seen = {"streams": self._shown.stream, "seen": fingerprints(self._shown)}
        return {"seed": self._seed, "actions": history, **seen}

    def restore(self, state: State) -> Turn:
        turn, done = self.start(state["seed"]), 0
        actions = state["actions"].view(self._dtype).reshape(-1, len(self._actions.is_continuous))
        while len(rows := actions[done : done + len(turn)]) == len(turn):
            if turn.mask is not None and not all(map(self._actions.allows, turn.mask, rows.tolist())):
                break
            self.send(self._actions.batch(rows))
            turn, done = self.recv()[0], done + len(rows)
        if np.array_equal(turn.stream, state["streams"]) and fingerprints(turn) == state["seen"]:
            return turn
        report_restarts(self.spec.copies, self.spec.copies)
        return self.start(derive(state["seed"], *state["seen"][:1]))

    @failing_on_exit()
    def picture(self) -> Array:
        if self._env.render_mode != "rgb_array":
            raise InputError(f"{self._name} draws no pictures. Make it with render_mode='rgb_array'.")
        return picture_of(self._env.render()[0])

    def close(self) -> None:
        with suppress(SystemExit):  # its work is done, so this is no failure
            self._env.close()

    def _noting_rewards(self, action: Nested) -> Any:
        result = self._step(action)
        self._unscaled = np.array(result[1])
        return result

    def _checked(self, paid: Any) -> Array:
        if (reward := np.array(paid, float)).shape != (self.spec.copies,):
            raise InputError(f"{self._name} gave rewards of the shape {reward.shape}, not one for each copy.")
        if not nested.all_finite(reward):
            raise NotFinite(f"{self._name} gave a reward that is NaN or infinite.")
        return reward

    def _masks(self, observations: Nested, infos: dict[str, Any]) -> Any:
        if self._ask_masks:
            return self._ask_masks()
        return infos.get(MASK, observations[MASK] if shows_mask(self._batch.space) else None)

    def _reset(self, ended: Array, infos: dict[str, Any]) -> tuple[Nested, dict[str, Any]]:
        """A reset's infos are of the copies that it reset alone."""
        before = nested.apply(np.array, infos.get(MASK))
        observations, infos = self._env.reset(options={"reset_mask": ended.copy()})
        if before is not None and MASK in infos:
            nested.put(before, ended, nested.take(infos[MASK], ended))
        return observations, infos if before is None else {MASK: before}

    def _turn(self, rows: Array, first: Array, observations: Nested, infos: dict[str, Any]) -> Turn:
        seen = naming(self._name, self._batch.whole, observations, rows)
        mask = self._flat(self._masks(observations, infos), rows, True) if self.spec.masked else None
        return Turn(self._streams[rows], first[rows], seen, mask)

    def _final(self, ended: Array, observations: Nested, infos: dict[str, Any]) -> Turn:
        streams = self._streams[ended]
        if self._mode is not AutoresetMode.SAME_STEP:
            last, masks = observations, self._masks(observations, infos) if self.spec.masked else None
        elif "final_obs" in infos:
            last, masks = infos["final_obs"], infos.get("final_info", {}).get(MASK)
        else:
            raise InputError(f"{self._name} resets in the same step, so its infos must have 'final_obs'.")
        if last is observations or (isinstance(last, np.ndarray) and last.dtype != object):
            seen = naming(self._name, self._batch.whole, last, ended)
        else:  # Gymnasium's own batches give them one by one
            seen = naming(self._name, self._batch, [nested.take(last, row) for row in streams])
        mask = np.ones((len(streams), self._actions.mask_width), bool) if self.spec.masked else None
        if self.spec.masked and masks is not None:
            mask = self._flat(masks, ended, False)
        elif self.spec.masked and shows_mask(self._batch.space):
            mask = self._flat(seen[MASK], np.ones(len(streams), bool), False)
        return Turn(streams, self._nobody[streams], seen, mask)

    def _flat(self, masks: Any, rows: Array, must_choose: bool) -> Array:
        if masks is None:
            raise InputError(f"{self._name} must give its action mask both from reset and from every step.")

        def playable(given: Any) -> Array:
            return self._actions.playable(self._actions.flat_mask(given, rows.shape)[rows], must_choose)

        return np.asarray(naming(self._name, playable, masks))


def _scored(env: Any, name: str) -> Any:
    """The part whose rewards are the score: beneath every wrapper that says it transforms them."""
    scored = env
    while isinstance(env, VectorWrapper):
        if isinstance(env, NormalizeObservation):
            raise InputError(
                f"{name} is wrapped in NormalizeObservation, whose statistics could not be saved with the "
                "agent. Remove it: algo.normalize, which is on by default, standardises observations."
            )
        scored, env = env.env if isinstance(env, VectorRewardWrapper | NormalizeReward) else scored, env.env
    return scored


def _mask_method(env: Any) -> Callable[[], Any] | None:
    if hasattr(batch := env.unwrapped, "action_masks"):
        return batch.action_masks
    if hasattr(batch, "env_fns") and batch.call("has_wrapper_attr", "action_masks")[0]:
        return lambda: nested.apply(lambda *masks: np.array(masks), *batch.call("action_masks"))
    return None


def _time_limit(batch: Any, name: str) -> int | None:
    """A batch that Gymnasium has made of single games is also checked by one more of them."""
    if not hasattr(batch, "env_fns"):
        return getattr(batch, "max_episode_steps", None) or getattr(batch.spec, "max_episode_steps", None)
    with closing(batch.env_fns[0]()) as one:
        if any(isinstance(each, REWARD_WRAPPERS) for each in wrappers_of(one)):
            raise InputError(
                f"Each copy of {name} transforms its rewards, so its score is hidden. Wrap the whole batch "
                "instead, with gymnasium.wrappers.vector, or pass a function that makes one game."
            )
        return spec_of(one, name, 1).time_limit
