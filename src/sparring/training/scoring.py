"""The episodes that a run plays to score its agent, in copies of their own unless `env.shared`."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property

import torch

from sparring.agents.agent import Agent
from sparring.agents.fitted import fitted
from sparring.agents.spiel_policy import exploitability
from sparring.buffers.collector import Collector
from sparring.core.seeds import derive, seeded
from sparring.core.types import VectorEnv
from sparring.evaluation.episodes import COPIES
from sparring.evaluation.rollouts import Evaluation, play_episodes
from sparring.evaluation.score import Score
from sparring.networks.compute import cores
from sparring.training.games import Games
from sparring.training.metrics import Row
from sparring.training.rating import Rating
from sparring.training.recipe import Recipe


@dataclass
class Scorer:
    recipe: Recipe
    games: Games
    opponent: Agent | None
    check_stop: Callable[[], None]
    cleanup: ExitStack
    collector: Collector | None  # of training
    rating: Rating = field(default_factory=Rating)

    def episodes(self, agent: Agent, count: int, seed: int, may_be_long: bool = False) -> Evaluation:
        if self.recipe.env.shared and self.collector:
            self.collector.lend()
        with torch.random.fork_rng(devices=[]):
            agent = fitted(agent, self._game.spec, self.recipe.title)
            return play_episodes(agent, self._game, count, seed, self.check_stop, self.opponent, may_be_long)

    def row(self, agent: Agent, purpose: str, step: int, may_be_long: bool, rated: bool = False) -> Row:
        """One evaluation, as metrics. No other purpose or step has its episodes."""
        seed = derive(self.recipe.seed, purpose, step)
        found = self.episodes(agent, self.recipe.eval.episodes, seed, may_be_long)
        row = {f"eval_{name}": mean for name, mean in found.facts.items()} | {"eval_score": found.mean}
        if rated and found.zero_sum and self.opponent:
            with torch.random.fork_rng(devices=[]):
                row["rating"] = self.rating.update(agent, found.returns, self._game, seed)
        if purpose == "evaluation":
            with torch.random.fork_rng(devices=[]):
                row |= exploitability(agent, self._game)
        if found.ci95:
            row["eval_low"], row["eval_high"] = found.ci95
        return row | {"eval_cut": found.cut_episodes} if found.cut_episodes else row

    def score_in(self, row: Row) -> Score:
        ci95 = (row["eval_low"], row["eval_high"]) if "eval_low" in row else None
        return Score(row["eval_score"], ci95, int(row.get("eval_cut", 0)), self.recipe.eval.other)

    @cached_property
    def _game(self) -> VectorEnv:
        env, copies = self.recipe.env, min(self.recipe.eval.episodes, COPIES)
        workers = env.workers and max(env.workers, min(cores(), 2))  # the learner waits, so its core is free
        with seeded(derive(self.recipe.seed, "evaluation game")):
            return self.cleanup.enter_context(
                self.games.opened(env, "evaluation", copies=copies, workers=workers)
            )
