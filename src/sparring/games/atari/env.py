"""Atari on ale-py's native vector environment, which runs in its own threads while we learn."""

from typing import Annotated, Any

import numpy as np
from ale_py import ALEInterface, LoggerMode
from ale_py.vector_env import AtariVectorEnv
from gymnasium.vector import AutoresetMode
from pydantic import Field, StrictBool

from sparring.core.nested import Array
from sparring.core.settings import Count, Settings, Share
from sparring.core.types import EnvSpec, Outcome, State, Turn
from sparring.envs.config import EnvConfig, Preprocessing, Purpose
from sparring.envs.history import History, fingerprints, report_restarts
from sparring.envs.making import registration_of
from sparring.games.atari import PREPROCESSING

KEYS = {"UP": "w", "LEFT": "a", "DOWN": "s", "RIGHT": "d", "FIRE": "space"}
SCREEN_HEIGHT, SCREEN_WIDTH, SCREEN_FPS = 210, 160, 60
# Seeding reloads the ROM, which costs as much as 300 steps. In training a copy is therefore seeded
# only at the first episode's end after this many steps, which also bounds the replay in `restore`.
RESEED_AFTER = 5000


class Rules(Settings):
    repeat_action_probability: Share
    full_action_space: StrictBool
    max_num_frames_per_episode: Annotated[Count, Field(lt=2**31)]


class Atari:
    """Rewards are never clipped and an episode is a whole game, so that scores are true scores."""

    def __init__(self, settings: EnvConfig, purpose: Purpose, threads: int) -> None:
        view = PREPROCESSING | (settings.preprocessing or Preprocessing()).given()
        rules = _rules(settings)
        ALEInterface.setLoggerMode(LoggerMode.Error)
        shared = {
            **rules,
            "num_envs": settings.copies,
            "num_threads": min(threads, settings.copies),
            "frameskip": view["frame_skip"],
            "noop_max": view["noop_max"],
            "reward_clipping": False,
            "autoreset_mode": AutoresetMode.SAME_STEP,
        }
        self._lives = np.zeros(settings.copies, int)
        self._env = AtariVectorEnv(
            **shared,
            img_height=view["height"],
            img_width=view["width"],
            stack_num=view["frame_stack"],
            maxpool=view["frame_skip"] > 1,
        )
        # The vector environment cannot draw, so a twin in full colour is given the same seeds and actions.
        colour: dict[str, Any] = {
            "img_height": SCREEN_HEIGHT,
            "img_width": SCREEN_WIDTH,
            "grayscale": False,
            "maxpool": False,
        }
        self._twin = AtariVectorEnv(**shared, **colour, stack_num=1) if purpose == "video" else None
        self._reseed_after = RESEED_AFTER if purpose == "training" else 0
        self._copies = np.arange(settings.copies)
        self._running = False
        self.spec = EnvSpec(
            self._env.single_observation_space,
            self._env.single_action_space,
            settings.copies,
            frame_stack=view["frame_stack"],
            time_limit=-(-rules["max_num_frames_per_episode"] // view["frame_skip"]),
            fps=SCREEN_FPS / view["frame_skip"],
            action_keys={
                action.name.lower(): " ".join(key for word, key in KEYS.items() if word in action.name)
                for action in self._env.ale.get_action_set()
            },
        )

    def start(self, seed: int) -> Turn:
        self._history = History(seed, self.spec.copies)
        everyone = np.ones(self.spec.copies, bool)
        self._screen: Array = np.zeros((SCREEN_HEIGHT, SCREEN_WIDTH, 3), np.uint8)  # until the first step
        return self._show(everyone, self._reset(everyone))

    def send(self, action: Array) -> None:
        self._history.record(action)
        self._env.send(action)
        self._running = True
        if self._twin:
            screens, _, terminated, truncated, info = self._twin.step(action)
            self._screen = (info["final_obs"] if terminated[0] or truncated[0] else screens)[0, 0].copy()

    def recv(self) -> tuple[Turn, Outcome]:
        observation, reward, terminated, truncated, info = self._env.recv()
        self._running = False
        ended, final = terminated | truncated, None
        lost_life, self._lives = (info["lives"] < self._lives) & ~ended, info["lives"]
        if ended.any():
            final = Turn(self._copies, np.zeros_like(ended), info["final_obs"])[ended]
            due = ended & (self._history.lengths >= self._reseed_after)
            if due.any():
                observation = self._reseed(due)
        outcome = Outcome(reward.astype(float), terminated, truncated, final, lost_life)
        return self._show(ended, observation), outcome

    def state(self) -> State:
        return {
            "history": self._history.state(),
            "first": self._shown.first,
            "seen": fingerprints(self._shown),
        }

    def restore(self, state: State) -> Turn:
        """The copies can only step together, so each is seeded just in time for all to finish at once."""
        self._history = History.from_state(state["history"])
        lengths, actions = self._history.lengths, self._history.steps
        observation = self._reset(np.ones(self.spec.copies, bool))
        for left, action in zip(range(lengths.max() - 1, -1, -1), actions, strict=True):
            observation, *_, info = self._env.step(action)
            self._lives = info["lives"]
            if (lengths == left).any():
                observation = self._reset(lengths == left)
        astray = np.not_equal(fingerprints(self._show(state["first"], observation)), state["seen"])
        report_restarts(int(astray.sum()), self.spec.copies)
        return self._show(state["first"] | astray, self._reseed(astray)) if astray.any() else self._shown

    def picture(self) -> Array:
        return self._screen.repeat(2, 0).repeat(2, 1)

    def close(self) -> None:
        if self._running:
            self.recv()
        self._env.close()

    def _reseed(self, which: Array) -> Array:
        for copy in self._copies[which]:
            self._history.reseed(copy)
        return self._reset(which)

    def _reset(self, which: Array) -> Array:
        seeds = np.array([self._history.seed(copy) for copy in self._copies[which]])
        if self._twin:
            self._twin.reset(seed=seeds, options={"reset_mask": which})
        observation, info = self._env.reset(seed=seeds, options={"reset_mask": which})
        self._lives = info["lives"]
        return observation

    def _show(self, first: Array, observation: Array) -> Turn:
        self._shown = Turn(self._copies, first, observation)
        return self._shown


def _rules(settings: EnvConfig) -> dict[str, Any]:
    """The id's own rules, which the vector environment's defaults would otherwise replace."""
    registered = registration_of(settings.name).kwargs
    rules = Rules.read({key: registered[key] for key in Rules.model_fields} | settings.kwargs, "env.kwargs")
    return rules.model_dump() | {"game": registered["game"]}
