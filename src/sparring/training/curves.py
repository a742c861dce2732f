"""A run's metrics as curves, and the mean of several."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from sparring.core.errors import InputError
from sparring.core.nested import Array
from sparring.ops.statistics import mean_interval
from sparring.training.folder import read_recipe
from sparring.training.metrics import CSV, read_rows
from sparring.training.recipe import Recipe

Band = tuple[Array, Array, Array, Array]  # the places along x, the mean, and its lower and upper edges


@dataclass(frozen=True)
class Curves:
    folder: Path
    recipe: Recipe
    columns: dict[str, Array]  # NaN where a row has no value

    @classmethod
    def of(cls, folder: Path, recipe: Recipe, rows: Sequence[Mapping[str, Any]]) -> Self:
        def column(name: str) -> Array:
            return np.array([np.nan if row.get(name) in (None, "") else row[name] for row in rows], float)

        return cls(
            folder, recipe, {name: column(name) for name in {name: None for row in rows for name in row}}
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        recipe = read_recipe(folder)
        try:
            if (rows := read_rows(folder)) and not all(row["step"] and None not in row for row in rows):
                raise ValueError("a row does not fit the header")
            return cls.of(folder, recipe, rows)
        except (OSError, KeyError, ValueError, csv.Error) as error:
            raise InputError(
                f"{folder / CSV} is damaged: {error!r}. `sparring resume {folder}` writes it again."
            ) from None

    def has(self, column: str) -> bool:
        return bool(np.isfinite(self.columns.get(column, [])).any())

    def points(self, x: str, column: str, smooth: int = 1) -> Array:
        """[2, points]. Each value is the mean of up to `smooth` around it, with as many on either side."""
        known = np.isfinite(self.columns[column])
        values, places = self.columns[column][known], np.arange(known.sum())
        reach = np.minimum(np.minimum(places, places[::-1]), smooth // 2)
        means = [values[place - each : place + each + 1].mean() for place, each in enumerate(reach)]
        return np.array([self.columns[x][known], means])


def mean_and_band(curves: list[Array]) -> Band:
    """The band is their range. A curve that ends early is carried on at its last value."""
    places, values = _aligned(curves, np.unique(np.concatenate([curve[0] for curve in curves])))
    return places, values.mean(0), values.min(0), values.max(0)


def mean_and_interval(curves: list[Array]) -> Band:
    """Of two or more, at the points of the one that goes furthest. The band is a 95% interval of the mean."""
    places, values = _aligned(curves, max(curves, key=lambda curve: curve[0, -1])[0])
    low, high = np.array([mean_interval(each) for each in values.T]).T
    return places, values.mean(0), low, high


def _aligned(curves: list[Array], places: Array) -> tuple[Array, Array]:
    places = places[places >= max(curve[0, 0] for curve in curves)]
    return places, np.array([np.interp(places, *curve) for curve in curves])
