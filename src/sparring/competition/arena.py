"""The game of a round, as entries meet it: with its textures and its shuffle, and without its secrets."""

import math
from contextlib import closing
from typing import Any

import numpy as np

from sparring.competition.rules import Rules
from sparring.competition.shuffle import Shuffle
from sparring.competition.wire import Fault, Sight, Sights
from sparring.core import limits, spaces
from sparring.core.codec import Codec
from sparring.core.errors import InputError, NotFinite
from sparring.core.nested import Array
from sparring.core.records import MASK
from sparring.core.seeds import derive
from sparring.games.catalogue import is_atari, open_env
from sparring.games.crafter import rules as crafter
from sparring.games.gym import GymGame
from sparring.games.settings import GameSettings


class Arena:
    def __init__(self, rules: Rules) -> None:
        assert rules.seed is not None
        self._seed, self._textures = rules.seed, rules.textures
        self.settings, self.step_frames = self.dressed(rules.env), 1
        with closing(GymGame(lambda: open_env(self.settings), rules.env.name, range(1))) as game:
            game.start(0)  # checks an observation
            self.spec = game.spec
        if is_atari(self.settings):
            with open_env(self.settings) as env:
                skip: Any = env.spec and env.spec.kwargs["frameskip"]
                self.step_frames = skip if isinstance(skip, int) else skip[1] - 1
        space = self.spec.action_space
        self.shuffle = Shuffle(space, derive(rules.seed, "shuffle")) if rules.shuffle_actions else None
        self.action_space = self.shuffle.space if self.shuffle else space
        self.flags = Codec(space).mask_width if self.spec.masked else 0
        self.patience = self.spec.time_limit or limits.ENDLESS_EPISODE_STEPS
        # These are odd and those of training even, so that no entry can train on them.
        self.held_out_seeds = [derive(rules.seed, "scoring", each) | 1 for each in range(rules.episodes)]

    def training_seed(self, *path: int) -> int:
        return derive(self._seed, "training", *path) & ~1

    def dressed(self, settings: GameSettings) -> GameSettings:
        if self._textures == "original":
            return settings
        if settings.id not in crafter.GAMES:
            raise InputError(f"textures are for {' and '.join(crafter.GAMES)}, not for {settings.name}.")
        pack = derive(self._seed, "textures") if self._textures == "held-out" else self._textures
        return settings.model_copy(update={"kwargs": settings.kwargs | {"textures": pack}})

    def outline(self) -> dict[str, Any]:
        """All that an entry is told of the game."""
        both = {"observations": self.spec.observation_space, "actions": self.action_space}
        return {name: spaces.to_json(space) for name, space in both.items()} | {"flags": self.flags}


class Copy:
    """One environment. It takes an entry's action as it came, and trusts nothing about it."""

    def __init__(self, arena: Arena) -> None:
        self._arena, self._env = arena, open_env(arena.settings)
        self._real, self._shown = Codec(arena.spec.action_space), Codec(arena.action_space)
        self._sight: Sight | None = None
        self.pack = Sights(arena.spec.observation_space, arena.flags).packed

    def reset(self, seed: int) -> Sight:
        return self._seen(*self._env.reset(seed=seed))._replace(first=True)

    def step(self, given: Any) -> Sight:
        if self._sight is None or self._sight.terminated or self._sight.truncated:
            raise Fault("It stepped a game whose episode had ended, or not begun. Call reset first.")
        if not self._shown.holds(given):
            raise Fault(f"Its action {given!r:.80} is not within {self._arena.action_space}.")
        if self._sight.mask is not None and not self._shown.allows(self._sight.mask, given):
            raise Fault(f"Its action {given!r:.80} is one that the mask forbids.")
        action = self._arena.shuffle.meant(np.array(given)).tolist() if self._arena.shuffle else given
        observation, paid, terminated, truncated, info = self._env.step(self._real.single(action))
        if not math.isfinite(reward := np.asarray(paid, float).item()):
            raise NotFinite(f"{self._arena.settings.name} gave a reward of {reward}.")
        return self._seen(observation, info, reward, bool(terminated), bool(truncated))

    def furthest_item(self) -> int | None:
        has_facts = self._env.has_wrapper_attr("episode_facts")
        return self._env.get_wrapper_attr("episode_facts")().get("furthest_item") if has_facts else None

    def close(self) -> None:
        self._env.close()

    def _seen(self, observation: Any, info: dict[str, Any], *outcome: Any) -> Sight:
        mask = self._mask(info) if self._arena.flags else None
        if shuffle := self._arena.shuffle:
            observation, mask = shuffle.observation(observation), None if mask is None else shuffle.mask(mask)
        self._sight = Sight(observation, mask, *outcome)
        return self._sight

    def _mask(self, info: dict[str, Any]) -> Array:
        """A game may give none at an episode's end."""
        has_method = self._env.has_wrapper_attr("action_masks")
        mask = self._env.get_wrapper_attr("action_masks")() if has_method else info.get(MASK)
        return np.ones(self._arena.flags, bool) if mask is None else self._real.flat_mask(mask)
