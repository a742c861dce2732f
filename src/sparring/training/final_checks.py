"""The episodes that a run plays beside its evaluations, to retest its agent and compare it with others."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sparring.agents.bots import RandomAgent
from sparring.core.seeds import derive
from sparring.evaluation.score import Score
from sparring.networks.weights import restore_weights, weights_of
from sparring.training.folder import PLAYED, SUMMARY
from sparring.training.progress import Progress
from sparring.training.recipe import Recipe
from sparring.training.scoring import Scorer
from sparring.training.trainer import Trainer
from sparring.training.verdict import Verdict, advice, beats, is_no_worse

log = logging.getLogger(__name__)


@dataclass
class FinalChecks:
    """Of a run that has a game."""

    recipe: Recipe
    trainer: Trainer
    scorer: Scorer
    progress: Progress
    announce: Callable[[], None]  # that episodes are about to be played

    def retest(self) -> None:
        """The evaluation that reached the goal was chosen for being high, so it would flatter."""
        self.announce()
        step = self.trainer.clock.total
        row = self.scorer.row(self.trainer.agent, "retest", step, may_be_long=True)
        self.progress.retest = {"step": step, **row}

    def fall_back_on_baseline(self, folder: Path) -> None:
        """A run that has a summary was finished before, and keeps its agent."""
        agent, baseline, step = self.trainer.agent, self.trainer.baseline, self.trainer.clock.total
        if not baseline or (folder / SUMMARY).exists():
            return
        self.announce()
        play = partial(
            self.scorer.episodes, seed=derive(self.recipe.seed, "baseline", step), may_be_long=True
        )
        if is_no_worse(agent, baseline, self._episodes(self.progress.episodes), play):
            return
        row, played = self.scorer.row(baseline, "retest", step, may_be_long=True), folder / PLAYED
        agent.save(played)
        restore_weights(agent.module, weights_of(baseline.module))
        self.progress.retest = {"step": step, **row}
        log.warning(
            f"Play did not clearly improve on the clone, so that is the agent. Play's is in {played}."
        )

    def score_random_play(self) -> None:
        if not self.progress.random:
            self.progress.random = self.scorer.row(RandomAgent(self.trainer.agent.spec), "random", 0, False)

    def verdict(self, score: Score, time_limit: int | None) -> Verdict:
        self.score_random_play()
        random, played = self.scorer.score_in(self.progress.random), self.progress.episodes
        if time_limit and not self.trainer.algorithm.plays:  # as many as its steps would have made
            played = self.trainer.clock.total // time_limit
        play = partial(self.scorer.episodes, seed=derive(self.recipe.seed, "verdict"))
        is_better = beats(self.trainer.agent, score, random, self._episodes(played), play)
        said = advice(self.recipe, self.progress.rows, random.mean, is_better)
        return Verdict(random.mean, is_better, said)

    def _episodes(self, played: int) -> int:
        """That a comparison may take: a fifth of the run's play."""
        return max(self.recipe.eval.episodes, played // 5)
