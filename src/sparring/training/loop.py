"""The one training loop. It logs, evaluates, saves and stops for every algorithm."""

import logging
import time
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean
from threading import Event as Flag
from typing import Any

import numpy as np

from sparring import migrations
from sparring.agents import saving
from sparring.agents.reduced import within
from sparring.algorithms.algorithm import Metrics
from sparring.core import limits
from sparring.core.errors import GameFailed, InputError, Interrupted, NotFinite, StateLost, WorkerDied
from sparring.core.types import State, Tick
from sparring.evaluation import episodes
from sparring.evaluation.score import Score, held_out_measure
from sparring.networks.weights import weights_of
from sparring.training import resuming
from sparring.training.best import BestAgent
from sparring.training.checkpoints import Checkpoints
from sparring.training.curves import Curves
from sparring.training.events import Callback, Event, Kind, progress_display
from sparring.training.final_checks import FinalChecks
from sparring.training.folder import AGENT, BEST, CHECKPOINT, SCORES, SUMMARY
from sparring.training.inputs import RunInputs
from sparring.training.metrics import MetricsFiles, Row, RunningMetrics
from sparring.training.plots import draw
from sparring.training.progress import Progress, Timer
from sparring.training.recipe import Recipe
from sparring.training.scoring import Scorer
from sparring.training.summary import Cloning, Run, write_summary
from sparring.training.trainer import Trainer
from sparring.training.verdict import Verdict, has_levelled_off

log = logging.getLogger(__name__)

RECENT_EPISODES = 10
PLOT_SECONDS = 10


class Loop:
    def __init__(self, recipe: Recipe, inputs: RunInputs, cleanup: ExitStack) -> None:
        """Open the game and make the algorithm. Nothing is written yet, so a refusal leaves no folder."""
        self.recipe, self._inputs = recipe, inputs
        self._trainer = trainer = Trainer(recipe, inputs, cleanup)
        self.algorithm, self.clock, self._game = trainer.algorithm, trainer.clock, trainer.game
        other = inputs.player(recipe.eval.other) if recipe.eval.other else None
        opponent = episodes.partner(other, trainer.full_game, inputs.torso) if trainer.full_game else None
        self._scorer = Scorer(recipe, inputs.games, opponent, self._check_stop, cleanup, trainer.collector)
        self.progress, self._metrics = Progress(), RunningMetrics()
        self._checkpoints: Checkpoints | None = None
        self._saving = Timer(recipe.checkpoint_seconds, share=0.03)
        self._plotting = Timer(PLOT_SECONDS, share=0.01)
        self._reporting = Timer(0.2, share=1)
        self._is_planned = False
        self._saved_at: int | None = None  # the step of the weights in the run folder

    def run(self, folder: Path, stop: Flag, callback: Callback | None, progress: bool) -> Run:
        """Train until the recipe says to stop."""
        self._folder, self._stop = folder, stop
        self._began = time.monotonic() - self.progress.seconds
        # A run that has already had its minutes is being resumed in order to do its steps.
        minutes, steps = self.recipe.minutes, self.recipe.steps
        limit = 60 * minutes if minutes else np.inf
        self._deadline = np.inf if steps and self.progress.seconds >= limit else limit
        with progress_display(progress) as display:
            self._callbacks = [display, callback] if callback else [display]
            self._emit("start")
            if not self._checkpoints:
                self._save()
            self._files = MetricsFiles(folder, self.progress.rows)
            self._best = BestAgent(self._trainer.agent, self.progress, folder / BEST)
            checks = FinalChecks(
                self.recipe, self._trainer, self._scorer, self.progress, partial(self._emit, "evaluating")
            )
            try:
                # A goal that is reached says more than random play does.
                if (
                    self.recipe.until is None
                    and self.algorithm.plays
                    and self._game
                    and self.recipe.eval.random
                ):
                    checks.score_random_play()
                while not self._between_ticks():
                    self._trainer.advance(self._count, self._steps_until_due())
                verdict = self._conclude(checks)
            except GameFailed as error:
                self._save()
                raise GameFailed(
                    f"{error} Saved at step {self.clock.total:,}. Go on with: sparring resume {folder}"
                ) from None
            except (InputError, WorkerDied) as error:
                raise type(error)(
                    f"Stopped at step {self.clock.total:,}. {error} The last good checkpoint is kept."
                ) from None
            except Interrupted:
                self._save()
                self._plot()
                raise Interrupted(
                    f"Saved at step {self.clock.total:,}. Go on with: sparring resume {folder}"
                ) from None
            self._save()
            self._plot()
            self._emit("end")
        if verdict:
            log.log(logging.INFO if verdict.better_than_random else logging.WARNING, verdict.advice)
        return self._summarise(verdict)

    def keep_to_plan(self, spent: float) -> None:
        """Its steps were planned from its minutes, of which that took so many seconds."""
        self._is_planned, self.progress.seconds = True, spent

    def take_initial_weights(self) -> None:
        if name := self.recipe.init:
            agent, source = self.algorithm.agent, within(saving.load(name, torso=self._inputs.torso))
            saving.set_weights(agent, agent.weights_from(source, name), f"The weights of {name}")

    def extend(self) -> None:
        """Prepare for the recipe's new `steps`. A goal that has been reached no longer stops the run."""
        if self.clock.steps - self.algorithm.agent.spec.streams >= (self.recipe.steps or 0):
            raise InputError(
                f"This run has made {self.clock.steps:,} steps already. --steps is the number in all."
            )
        if not self._trainer.phase_sources[-1]:
            raise InputError("This run has no game. Start another from its agent, with --init and --env.")
        until = None if self.reached_goal else self.recipe.until
        self.recipe = self.recipe.model_copy(update={"until": until, "stop_early": False})

    def _count(self, tick: Tick, metrics: Metrics) -> None:
        self._metrics.add(tick, metrics)
        if tick.scores:
            self.progress.episodes += len(tick.scores)
            self.progress.recent_scores = (self.progress.recent_scores + tick.scores)[-RECENT_EPISODES:]

    def _steps_until_due(self) -> float:
        """Until the next row, the next evaluation or the end."""
        recipe, total = self.recipe, self.clock.total
        ends = np.inf if recipe.steps is None else recipe.steps - self.clock.steps
        return min([ends, *(each - total % each for each in (recipe.log_every, recipe.eval.every) if each)])

    def _between_ticks(self) -> bool:
        """Do what is due, and say whether the run is over. Cut short, it can simply be done again."""
        recipe = self.recipe
        has_stepped = (
            self._trainer.in_last_phase and recipe.steps is not None and self.clock.steps >= recipe.steps
        )
        spent = has_stepped or self.seconds >= self._deadline
        row_due = self._has_passed(recipe.log_every)
        is_due = (self._has_passed(recipe.eval.every) and not self._is_behind_plan) or (
            row_due and self._may_have_reached_goal()
        )
        if is_due or (spent and self._last_evaluation is None):
            self._add_row(self._evaluate(is_last=spent))
        elif row_due:
            self._add_row({})
        if self._has_levelled_off and self._last_evaluation is None:
            self._add_row(self._evaluate(is_last=True))
        if spent or self.reached_goal or self._has_levelled_off:
            return True
        self._check_stop()
        if self._saving.is_due():
            self._save()
        if self._plotting.is_due():
            self._plot()
        if self._reporting.is_due():
            self._reporting.restart()
            self._emit("progress")
        return False

    @cached_property
    def _learning_part(self) -> dict[str, Any]:
        return resuming.learning_part(self.recipe, self._inputs, self._game.spec.copies if self._game else 0)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def score(self) -> Score | None:
        """Of the agent as it is now, if it has been evaluated."""
        row = self.progress.retest if self._is_retested else self._last_evaluation
        if row is None:
            return None
        if not self._game:
            return Score(row["eval_score"], measure=held_out_measure(self._trainer.agent.codec))
        return self._scorer.score_in(row)

    @property
    def _last_evaluation(self) -> Row | None:
        last = self.progress.rows[-1] if self.progress.rows else {}
        return last if last.get("step") == self.clock.total and "eval_score" in last else None

    @property
    def _is_retested(self) -> bool:
        return self.progress.retest.get("step") == self.clock.total

    @property
    def reached_goal(self) -> bool:
        until, row = self.recipe.until, self._last_evaluation
        # Rewards such as 0.1 add up with rounding, and --until 4.1 must take 4.0999999999999996.
        return until is not None and row is not None and row["eval_score"] >= until - 1e-9

    @property
    def _has_levelled_off(self) -> bool:
        """As of the newest row. Self-play's scores say nothing, and a novelty bonus may yet find more."""
        rows, random = self.progress.rows, self.progress.random
        if not (self.recipe.stop_early and random and rows and rows[-1]["step"] == self.clock.total):
            return False
        may_stop = not (self.recipe.eval.other or self._trainer.seeks_novelty)
        return may_stop and has_levelled_off(rows, random["eval_score"])

    @property
    def _is_behind_plan(self) -> bool:
        """Evaluations then give way, so that the schedules still end within the minutes."""
        steps = self.recipe.steps
        return bool(
            self._is_planned
            and steps
            and self.seconds / self._deadline > 0.1 + 0.8 * self.clock.steps / steps
        )

    def _has_passed(self, period: int) -> bool:
        """Whether a multiple of `period` lies between the last row and now."""
        return period > 0 and self.clock.total // period > (self.clock.total - self._metrics.steps) // period

    def _may_have_reached_goal(self) -> bool:
        balance = self._metrics.means().get("reward_balance", -np.inf)
        return balance >= self.recipe.eval.balance_at_goal(self.recipe.until)

    def _evaluate(self, is_last: bool) -> Row:
        if self._saved_at != self.clock.total:  # so that a callback finds the evaluated agent in the folder
            self._save()
        self._emit("evaluating")
        found = self.algorithm.assess()
        if not self._game:
            return {"eval_score": found["held_out_score"], **found}
        # An early agent is often stuck for good, and waiting for it each time would outlast the training.
        are_long = 0 < self.progress.episodes <= 2 * self.clock.steps / limits.ENDLESS_EPISODE_STEPS
        step, rated = self.clock.total, self.algorithm.plays
        return self._scorer.row(self._trainer.agent, "evaluation", step, is_last or are_long, rated) | found

    def _conclude(self, checks: FinalChecks) -> Verdict | None:
        if not self._game:
            return None
        if self.reached_goal and not self._is_retested:
            checks.retest()
        self._best.retest(self._scorer)
        if not self._is_retested:
            checks.fall_back_on_baseline(self._folder)
        if self.reached_goal or not (self.recipe.eval.random and self.score):
            return None
        return checks.verdict(self.score, self._game.spec.time_limit)

    def _add_row(self, evaluation: Row) -> None:
        rows = self.progress.rows
        if evaluation:
            self._best.consider(evaluation, self.clock.total)
        if rows and rows[-1]["step"] == self.clock.total:  # time ran out just after this row
            self._files.amend(rows, evaluation)
        else:
            when = {
                "step": self.clock.total,
                "seconds": round(self.seconds, 2),
                "episodes": self.progress.episodes,
            }
            rows.append(when | evaluation | self._metrics.means() | self._trainer.readings())
            self._metrics = RunningMetrics(self._metrics.logged)
            self._files.show_last(rows)
        self._emit("metrics")

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise Interrupted

    def _save(self) -> None:
        began = time.monotonic()
        self.progress.seconds = self.seconds
        if not all(np.isfinite(each).all() for each in weights_of(self.algorithm.agent.module).values()):
            raise NotFinite("The weights are NaN or infinite. Try a lower algo.lr, or smaller rewards.")
        self._checkpoints = self._checkpoints or Checkpoints(self._folder / CHECKPOINT)
        while True:
            with suppress(StateLost):  # each try replaces one process that has died
                self._checkpoints.save(self._state())
                break
        (self._folder / SUMMARY).unlink(missing_ok=True)  # it speaks of the weights that are about to go
        self._trainer.agent.save(self._folder / AGENT)
        self._saved_at = self.clock.total
        cost = time.monotonic() - began
        self.progress.checkpoint_seconds += cost
        self._saving.restart(cost)
        self._emit("checkpoint")

    def _plot(self) -> None:
        began = time.monotonic()
        with suppress(PermissionError):  # on Windows, a viewer can lock the picture
            draw([Curves.of(self._folder, self.recipe, self.progress.rows)], self._folder / SCORES)
        self._plotting.restart(time.monotonic() - began)

    def _emit(self, kind: Kind) -> None:
        rows, recent = self.progress.rows, self.progress.recent_scores
        phase = self.algorithm.phases[self.clock.phase]
        event = Event(
            kind=kind,
            run=self._folder,
            recipe=self.recipe,
            agent=self._trainer.agent,
            phase=phase.name,
            planned=phase.steps or self.recipe.steps,
            steps=self.clock.steps,
            seconds=self.seconds,
            recent_score=fmean(recent) if recent else None,
            metrics=dict(rows[-1]) if rows else {},
            score=self.score,
            _logged=self._metrics.logged,
        )
        for callback in self._callbacks:
            try:
                callback(event)
            except KeyboardInterrupt:  # a callback's way to stop the run
                self._stop.set()
        if kind in ("metrics", "end") and self._metrics.logged:
            self._files.add_logged(rows, self._metrics.logged)
            self._metrics.logged = {}

    def _summarise(self, verdict: Verdict | None) -> Run:
        assert self.score is not None
        inputs, progress = self._inputs, self.progress
        extras: dict[str, Any] = {"verdict": verdict, "best": self._best.result(self._scorer)}
        if inputs.data and self.algorithm.learns_from_data:
            extras["cloning"] = Cloning.of(inputs.data, progress.rows[-1], self._trainer.agent.codec)
        if inputs.reduction:
            extras |= {"reduced_actions": len(inputs.reduction), "steps_kept": inputs.steps_kept}
        run = Run(self._folder, self.clock.steps, progress.seconds, self.score, inputs.torso, **extras)
        details = {
            "reached_until": None if self.recipe.until is None else self.reached_goal,
            "episodes": progress.episodes,
            "checkpoint_seconds": round(progress.checkpoint_seconds, 2),
            **self._trainer.summary(),
            **{name: value for name, value in progress.rows[-1].items() if name.startswith("held_out")},
        }
        write_summary(run, details)
        return run

    def _state(self) -> State:
        return {
            "format": migrations.CHECKPOINT_FORMAT,
            "recipe": self._learning_part,
            "progress": vars(self.progress),
            "window": vars(self._metrics),
            "rating": self._scorer.rating.state(),
            **self._trainer.state(),
        }

    def restore_checkpoint(self, folder: Path) -> None:
        if not (checkpoints := Checkpoints(folder / CHECKPOINT)).exists():
            resuming.check_nothing_to_lose(folder)
            self.take_initial_weights()
            return
        self._checkpoints = checkpoints
        state = migrations.checkpoint(checkpoints.load(), self.algorithm.agent)
        resuming.check_unchanged(state["recipe"], self._learning_part, folder)
        self.progress = Progress(**state["progress"])
        vars(self._metrics).update(state["window"])
        if "rating" in state:
            self._scorer.rating.restore(state["rating"])
        self._trainer.restore(state)
