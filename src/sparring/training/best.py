"""The agent of a run's best evaluation. The checkpoint holds it too, so that the two always agree."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sparring.agents.agent import Agent
from sparring.networks.weights import restore_weights, weights_of
from sparring.training.metrics import Row
from sparring.training.progress import Progress
from sparring.training.scoring import Scorer
from sparring.training.summary import Best


def merit(evaluation: Row) -> float:
    """In self-play the score soon stops telling agents apart."""
    if "exploitability" in evaluation:
        return -evaluation["exploitability"]
    return evaluation.get("rating", evaluation["eval_score"])


class BestAgent:
    def __init__(self, agent: Agent, progress: Progress, folder: Path) -> None:
        self._agent, self._progress, self._folder = agent, progress, folder
        if progress.best:  # the folder's may be of an evaluation that the checkpoint never saw
            with self._as_it_was():
                agent.save(folder)

    def consider(self, evaluation: Row, step: int) -> None:
        """Of two that are equal, the later is kept."""
        if merit(evaluation) >= self._progress.best.get("merit", -float("inf")):
            weights = copy.deepcopy(weights_of(self._agent.module))
            self._progress.best = {"step": step, "merit": merit(evaluation), "weights": weights}
            self._agent.save(self._folder)

    def retest(self, scorer: Scorer) -> None:
        """Its evaluation was chosen for being high, so it would flatter, unless it was the only one."""
        progress = self._progress
        if not (best := progress.best) or "retest" in best:
            return
        evaluations = [row for row in progress.rows if "eval_score" in row]
        if progress.retest.get("step") == best["step"] or len(evaluations) == 1:
            best["retest"] = progress.retest or evaluations[0]
            return
        with self._as_it_was():
            best["retest"] = scorer.row(self._agent, "best", best["step"], may_be_long=True)

    def result(self, scorer: Scorer) -> Best | None:
        if not (best := self._progress.best):
            return None
        return Best(best["step"], scorer.score_in(best["retest"]) if "retest" in best else None)

    @contextmanager
    def _as_it_was(self) -> Iterator[None]:
        latest = copy.deepcopy(weights_of(module := self._agent.module))
        restore_weights(module, self._progress.best["weights"])
        try:
            yield
        finally:
            restore_weights(module, latest)
