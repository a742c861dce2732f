"""An Optuna study in a folder: the hyperparameters that it may try, and a run for each trial."""

import json
import logging
from collections.abc import Mapping
from contextlib import closing
from functools import partial, reduce
from pathlib import Path
from typing import Any, Self

import optuna
from optuna.trial import FrozenTrial, TrialState
from pydantic import model_validator
from sqlalchemy import URL
from sqlalchemy.exc import DatabaseError

from sparring.algorithms.catalogue import find_algorithm
from sparring.core.errors import InputError, full_disk
from sparring.core.seeds import derive
from sparring.core.settings import Real, Settings
from sparring.training import folder
from sparring.training.events import Event
from sparring.training.inputs import RunInputs, stamps_of
from sparring.training.recipe import Recipe, differences
from sparring.training.resolving import resolve, with_game_and_algorithm
from sparring.training.runs import resume
from sparring.training.written import WrittenRecipe

log = logging.getLogger(__name__)

DATABASE = "sparring-study.db"
UNPRUNED_TRIALS = 4
UNPRUNED_SHARE = 0.3  # of a run, since its first evaluations say little


class Range(Settings):
    low: Real
    high: Real
    log: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("should have low at most high and, with log, above 0")
        return self


class Search:
    """A recipe, and the values to try for some of its keys: a Range, or a list."""

    def __init__(self, written: WrittenRecipe) -> None:
        # These are chosen once, so that no trial's hyperparameters change them.
        with closing(RunInputs(written)) as inputs:
            self._written = with_game_and_algorithm(written, inputs)
        self.base = self.recipe({})
        self.wanted = self._usual_ranges() if self.base.tune is None else self.base.tune
        if not self.wanted:
            raise InputError(
                "Give the recipe ranges, as in tune: {algo.lr: {low: 1e-4, high: 1e-2, log: true}}."
            )
        self._ranges = {
            key: given if isinstance(given, list) and given else Range.read(given, f"tune.{key}")
            for key, given in self.wanted.items()
        }
        for key, given in self._ranges.items():  # a fault should not wait for the trial that meets it
            for value in given if isinstance(given, list) else (given.low, given.high):
                self.recipe({key: value})

    def recipe(self, settings: dict[str, Any]) -> Recipe:
        return resolve(WrittenRecipe.of(self._written.given, settings))

    def suggest(self, trial: optuna.Trial) -> dict[str, Any]:
        return {key: self._suggest(trial, key, given) for key, given in self._ranges.items()}

    def _suggest(self, trial: optuna.Trial, key: str, given: Range | list[Any]) -> Any:
        if isinstance(given, list):
            return json.loads(trial.suggest_categorical(key, [json.dumps(value) for value in given]))
        if isinstance(_at(self.recipe({key: given.low}), key), int):
            return trial.suggest_int(key, int(given.low), int(given.high), log=given.log)
        return trial.suggest_float(key, given.low, given.high, log=given.log)

    def _usual_ranges(self) -> Mapping[str, Any]:
        """The algorithm's own. A decaying rate keeps decaying, from wherever it is made to start."""
        ranges = find_algorithm(self.base.algo_name).ranges
        return {
            f"{key}.start" if isinstance(_at(self.base, key), dict) else key: ranges[key] for key in ranges
        }


def _at(recipe: Recipe, key: str) -> Any:
    def inside(tree: Any, part: str) -> Any:
        if isinstance(tree, list):
            return tree[int(part)]
        return tree.get(part) if isinstance(tree, dict) else tree  # a constant schedule has become a number

    return reduce(inside, key.split("."), recipe.document())


class Study:
    """Hold the folder's lock for as long as this is open."""

    def __init__(self, path: Path, search: Search) -> None:
        self._path, self._search = path, search
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            address = URL.create("sqlite", database=str(path / DATABASE))
            self._storage = optuna.storages.RDBStorage(address.render_as_string())
        except DatabaseError as error:
            raise InputError(f"{path / DATABASE} is damaged: {error.orig}. Choose another --out.") from None
        warm_up = int(UNPRUNED_SHARE * (search.base.steps or 0))
        self._study = optuna.create_study(
            storage=self._storage,
            pruner=optuna.pruners.MedianPruner(UNPRUNED_TRIALS, warm_up),
            study_name="sparring",
            direction="maximize",
            load_if_exists=True,
        )

    def resume(self) -> None:
        """See that it is this search's study, and queue again the trial that was cut short."""
        plan = self._search.base.plan() | {"tune": json.dumps(self._search.wanted, sort_keys=True)}
        if changed := differences(self._study.user_attrs.get("plan", plan), plan):
            raise InputError(f"{self._path} holds another study: {'; '.join(changed)}. Choose another --out.")
        folder.check_inputs(self._path, stamps_of(self._search.base))
        self._study.set_user_attr("plan", plan)
        for trial in self._study.get_trials(states=[TrialState.RUNNING]):
            self._study.enqueue_trial(trial.params)
            self._study.tell(trial.number, state=TrialState.FAIL)

    def completed(self) -> list[FrozenTrial]:
        return self._study.get_trials(states=[TrialState.COMPLETE])

    def tried(self) -> int:
        return len(self._study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED]))

    def try_next(self, progress: bool) -> None:
        """The first trial is the recipe as it stands, so the best is never behind that."""
        number, search = self.tried(), self._search
        # Seeded by the count, a resumed study doesn't try its first settings again.
        self._study.sampler = optuna.samplers.TPESampler(seed=derive(search.base.seed, "tune", number))
        trial, run = self._study.ask(), self._path / f"trial-{number}"
        settings = search.suggest(trial) if number else {}
        trial.set_user_attr("settings", settings)
        try:
            folder.prepare(run, search.recipe(settings | {"until": None}))
            score = resume(run, callback=partial(_report, trial), progress=progress).result
        except (optuna.TrialPruned, InputError) as reason:  # settings may clash, or diverge
            if full_disk(reason):
                raise
            self._study.tell(trial, state=TrialState.PRUNED)
            log.warning(f"{run.name} was stopped, with {settings}. {reason}")
        else:
            trial.set_user_attr("report", score.report())
            self._study.tell(trial, score.mean)
            log.info(f"{run.name}: {score}, with {settings}.")

    def close(self) -> None:
        self._storage.engine.dispose()


def _report(trial: optuna.Trial, event: Event) -> None:
    if event.kind == "metrics" and "eval_score" in event.metrics:
        trial.report(event.metrics["eval_score"], event.steps)
        if event.steps < (event.recipe.steps or 0) and trial.should_prune():
            raise optuna.TrialPruned("It was behind the median.")
