"""What `sparring check` finds out about a game before any training."""

from contextlib import closing
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from sparring.agents.bots import RandomAgent
from sparring.buffers.collector import PolicyRunner
from sparring.core import nested, spaces
from sparring.core.seeds import seeded
from sparring.envs.catalogue import Maker
from sparring.envs.config import EnvConfig
from sparring.envs.history import fingerprints
from sparring.networks.spec.categories import name_of
from sparring.training.games import Games
from sparring.training.inputs import RunInputs
from sparring.training.probe import Probe
from sparring.training.reading import reading_in_words
from sparring.training.resolving import resolve
from sparring.training.written import WrittenRecipe

REPEATED_STEPS = 300


@dataclass(frozen=True)
class Report:
    """All but the plan is of random play."""

    game: str
    observations: str
    actions: str
    masked: bool
    ignored: list[str]
    reading: str  # what the default network assumes
    algorithm: str
    network: str
    planned_steps: int | None
    steps: int
    steps_per_second: float
    episodes: int  # that ended
    random_score: float | None
    rewarded_steps: float  # the share with a reward above 0
    rewarded_episodes: float
    sparse: bool
    outside_space: list[str]  # in words, for each part
    constant: list[str]  # the parts that never changed
    seed_repeats: bool

    def __str__(self) -> str:
        score = "no episode ended" if self.random_score is None else f"mean return {self.random_score:.4g}"
        ignored = f", without {', '.join(self.ignored)}" if self.ignored else ""
        length = f" for up to {self.planned_steps:,} steps" if self.planned_steps else ""
        lines = {
            "Game": self.game,
            "Observations": f"{self.observations}{ignored}. {self.reading or 'Read as they are.'}",
            "Actions": self.actions + ", with masks" * self.masked,
            "Speed": f"{self.steps_per_second:,.0f} steps a second, in {self.steps:,} steps of random play",
            "Random play": f"{self.episodes:,} episodes, {score}",
            "Rewards": f"above 0 in {self.rewarded_steps:.2%} of steps and {self.rewarded_episodes:.0%} of "
            "episodes" + ". They are sparse, so training will seek what is new" * self.sparse,
            "Outside their space": "; ".join(self.outside_space) or "no value",
            "Never changed": ", ".join(self.constant) or "no part",
            "A seed": "repeats its episodes"
            if self.seed_repeats
            else "does not repeat its episodes. Call super().reset(seed=seed), and draw from self.np_random",
            "Training": f"{self.algorithm} ({self.network}){length}",
        }
        return "\n".join(f"{name + ':':21}{text}" for name, text in lines.items())


def check(env: str | Maker, *, overrides: dict[str, Any] | None = None) -> Report:
    """Play a game at random for a few seconds, and report how a run with no flags would take it."""
    written = WrittenRecipe.of(None, overrides, env=EnvConfig.of(env).model_dump(exclude_unset=True))
    with closing(RunInputs(written, env if callable(env) else None)) as inputs:
        inputs.say = lambda message: None  # the report says it
        recipe = resolve(written, inputs)
        probe = inputs.probe(recipe) or Probe.of(recipe.env, inputs.games)
        repeats = _trace(recipe.env, inputs.games, 1) == _trace(recipe.env, inputs.games, 2)
    spec, steps = probe.spec, probe.steps
    parts, seen = nested.by_path(spaces.parts(spec.observation_space)), nested.by_path(steps.observation)
    seen = {
        path: np.concatenate([seen[path], last])
        for path, last in nested.by_path(steps.next_observation).items()
    }
    need = probe.need_for_memory if recipe.network.is_recurrent else None
    is_paid = steps.reward > 0
    return Report(
        recipe.title,
        spaces.brief(spec.observation_space),
        spaces.brief(spec.action_space),
        spec.masked,
        [*spec.ignored],
        reading_in_words(recipe.network, spec.each_role[0].observation_space, need),
        recipe.algo_name,
        recipe.network.name,
        recipe.steps,
        len(steps),
        round(1 / probe.step_seconds),
        len(probe.scores),
        fmean(probe.scores) if probe.scores else None,
        float(is_paid.mean()),
        float(np.logical_or.reduceat(is_paid, np.flatnonzero(probe.age == 0)).mean()),
        probe.is_sparse,
        [
            f"{name_of(path)} held {values[wrong][0]:g}, at {np.argwhere(wrong)[0, 1:].tolist()}, in "
            f"{wrong.reshape(len(wrong), -1).any(1).mean():.1%} of steps"
            for path, values in seen.items()
            if isinstance(box := parts[path], Box) and not spec.roles
            if (wrong := (values < box.low) | (values > box.high)).any()
        ],
        [name_of(path) for path, values in seen.items() if (values == values[0]).all()],
        repeats,
    )


def _trace(env: EnvConfig, games: Games, global_seed: int) -> list[Any]:
    """The global generators differ from call to call, so that a game which draws from them shows up."""
    with seeded(global_seed), games.opened(env, "evaluation", copies=1, workers=0) as game:
        turn, runner, policy = game.start(0), PolicyRunner(game.spec.streams, 0), RandomAgent(game.spec)
        trace: list[Any] = []
        for _ in range(REPEATED_STEPS):
            game.send(runner.act(policy, turn)[0])
            trace.append(fingerprints(turn))
            turn, outcome = game.recv()
            trace.append(outcome.reward.tolist())
    return trace
