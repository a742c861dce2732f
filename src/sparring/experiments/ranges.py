"""The settings that a study may try."""

import json
from collections.abc import Mapping
from functools import reduce
from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from sparring.algorithms.catalogue import find_algorithm
from sparring.core.errors import InputError
from sparring.core.settings import Real, Settings
from sparring.training import drafts
from sparring.training.recipe import Recipe
from sparring.training.resolving import OwnCode, resolve, with_choices

if TYPE_CHECKING:
    from optuna import Trial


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
    """A draft, and the values to try for some of its keys: a Range, or a list."""

    def __init__(self, draft: drafts.Draft) -> None:
        self._draft = with_choices(draft, OwnCode())  # made once, so that no trial's settings change them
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
        return resolve(drafts.apply_flags(self._draft, {}, settings), OwnCode())

    def suggest(self, trial: "Trial") -> dict[str, Any]:
        return {key: self._suggest(trial, key, given) for key, given in self._ranges.items()}

    def _suggest(self, trial: "Trial", key: str, given: Range | list[Any]) -> Any:
        if isinstance(given, list):
            return json.loads(trial.suggest_categorical(key, [json.dumps(value) for value in given]))
        if isinstance(_at(self.recipe({key: given.low}), key), int):
            return trial.suggest_int(key, int(given.low), int(given.high), log=given.log)
        return trial.suggest_float(key, given.low, given.high, log=given.log)

    def _usual_ranges(self) -> Mapping[str, Any]:
        """The algorithm's own. A falling rate keeps falling, from wherever it is made to start."""
        ranges = find_algorithm(str(self.base.algo["name"])).ranges
        return {
            f"{key}.start" if isinstance(_at(self.base, key), dict) else key: ranges[key] for key in ranges
        }


def _at(recipe: Recipe, key: str) -> Any:
    def inside(tree: Any, part: str) -> Any:
        if isinstance(tree, list):
            return tree[int(part)]
        return tree.get(part) if isinstance(tree, dict) else tree  # a level schedule has become a number

    return reduce(inside, key.split("."), recipe.document())
