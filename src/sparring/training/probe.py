"""A short spell of random play, from which a run finds out what kind of game it has."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from gymnasium import Space

from sparring.agents.bots import RandomAgent
from sparring.buffers.collector import Collector
from sparring.core import nested, spaces
from sparring.core.nested import Array, Nested
from sparring.core.types import EnvSpec, Experience
from sparring.envs.config import EnvConfig
from sparring.networks.compute import torch_settings
from sparring.networks.inputs import Inputs
from sparring.networks.spec.categories import coded, find_categories
from sparring.networks.spec.readings import Reading
from sparring.ops import markov
from sparring.ops.tensors import to_tensors
from sparring.training.games import Games

COPIES, LEAST_STEPS, MOST_STEPS, MOST_SECONDS = 8, 3000, 24_000, 30
FEW_EVENTS, ENOUGH_EVENTS = 40, 200  # steps with an unusual reward
MOST_NUMBERS = 4_000_000  # of all its observations
RARE_STEPS, RARE_EPISODES = 0.002, 0.25  # the shares that are rewarded, in a game whose rewards are sparse


@dataclass(frozen=True)
class Probe:
    """Its seed is always the same, so that all the seeds of a run get the same recipe."""

    spec: EnvSpec
    steps: Experience  # each stream's together, in order
    scores: list[float]
    step_seconds: float  # of the game, with random play

    @classmethod
    def of(cls, env: EnvConfig, games: Games, most_steps: int = MOST_STEPS) -> Self:
        copies = min(env.copies, COPIES) if "copies" in env.model_fields_set else COPIES
        with torch_settings(1, 0), games.opened(env, "training", copies=copies, batched=None) as game:
            spec, collector, policy = game.spec, Collector(game, 0), RandomAgent(game.spec)
            numbers = sum(leaf.size for leaf in nested.leaves(spaces.blank(spec.observation_space, 1)))
            most_steps, deadline = min(most_steps, MOST_NUMBERS // numbers), time.monotonic() + MOST_SECONDS
            ticks, scores, seconds, steps, goal = list[Any](), list[float](), list[float](), 0, LEAST_STEPS
            while not steps or (steps < min(goal, most_steps) and time.monotonic() < deadline):
                began = time.perf_counter()
                collector.send(policy)
                tick = collector.recv()
                seconds.append((time.perf_counter() - began) / tick.steps)
                ticks.append(vars(tick.experience))
                scores, steps = scores + tick.scores, steps + len(tick.reward)
                if steps >= goal and _has_too_few_events(np.concatenate([each["reward"] for each in ticks])):
                    goal *= 2
        played = Experience(**nested.concatenate(ticks))
        return cls(spec, played[np.argsort(played.stream, kind="stable")], scores, float(np.median(seconds)))

    @cached_property
    def age(self) -> Array:
        """Of each step, within its episode."""
        rows = np.arange(len(self.steps))
        return np.asarray(rows - np.maximum.accumulate(rows * self.steps.first))

    @cached_property
    def is_rewarded(self) -> Array:
        """For each step, whether it paid more than usual. A cost of the action's size is no reward."""
        reward, effort = self.steps.reward, self._features(self.spec.action_space, self.steps.action) ** 2
        terms = np.column_stack([np.ones(len(reward)), effort])
        usual = abs(reward - np.median(reward)) <= np.quantile(abs(reward - np.median(reward)), 0.9)
        rest = reward - terms @ np.linalg.lstsq(terms[usual], reward[usual])[0]
        return np.asarray(rest > 1e-4 * abs(reward).max())

    @property
    def rewarded_episodes(self) -> float:
        """Their share, with those that had not ended."""
        return float(np.logical_or.reduceat(self.is_rewarded, np.flatnonzero(self.age == 0)).mean())

    @property
    def is_sparse(self) -> bool:
        if self.spec.zero_sum or self.spec.roles or len(self.steps) < LEAST_STEPS:
            return False
        is_rare = self.is_rewarded.mean() < RARE_STEPS and self.rewarded_episodes < RARE_EPISODES
        pays_to_last = np.median(self.steps.reward) > 0
        return bool(is_rare and not pays_to_last)

    @cached_property
    def need_for_memory(self) -> str | None:
        """The evidence, in words."""
        if self.spec.seats > 1:  # the other seats' choices are in the past, but random ones tell nothing
            return None
        steps, age = self.steps, self.age
        seen = self._features(self.spec.observation_space, steps.observation)
        done = self._features(self.spec.action_space, steps.action)
        if markov.past_predicts(seen, done, steps.reward, age):
            return "the past helps to predict rewards"
        if markov.hides_velocity(seen, done, age):
            return "it does not show how fast things move"
        if self.is_sparse and markov.is_aliased(seen, done, age):
            return "different states look the same"
        return None

    @staticmethod
    def _features(space: Space[Any], values: Nested) -> Array:
        """As a network reads them, but for those that never vary."""
        inputs = Inputs(Reading.of(coded(space, find_categories(space, values))))
        features = inputs(to_tensors(values, torch.device("cpu"))).flatten(1).numpy()
        return np.asarray(features[:, np.ptp(features, axis=0) > 0])


def _has_too_few_events(reward: Array) -> bool:
    """To predict them, though playing on would bring enough."""
    events = np.count_nonzero(reward != np.median(reward))
    return bool(events < ENOUGH_EVENTS and events / len(reward) * MOST_STEPS >= FEW_EVENTS)
