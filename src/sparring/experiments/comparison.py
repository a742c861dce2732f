"""The results of a comparison, with their statistics."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from sparring.core import files
from sparring.experiments import tables
from sparring.maths.statistics import chance_of_improvement, interquartile_mean, interval

HEADINGS = ["Game", "Name", "Steps", "Seeds", "Mean", "Interquartile mean", "Chance to beat the first"]
ESTIMATES = {"mean": "ci95", "iqm": "iqm_ci95", "improvement": "improvement_ci95"}


@dataclass(frozen=True)
class Scores:
    name: str
    env: str
    steps: int
    scores: list[float]  # one a seed
    seconds: list[float]  # of the runs that finished
    diverged: int = 0  # runs that met a NaN, and are scored by their last good agent


@dataclass(frozen=True)
class Comparison:
    path: Path
    _entries: list[Scores]

    @cached_property
    def results(self) -> list[dict[str, Any]]:
        """`improvement` is the chance that a seed beats a seed of the first contender on the same game."""
        results = []
        for entry in self._entries:
            first = next(other for other in self._entries if other.env == entry.env)
            scores = np.array(entry.scores)
            estimates = {
                "mean": fmean(entry.scores),
                "ci95": interval(entry.scores),
                "iqm": interquartile_mean(scores),
                "iqm_ci95": interval(entry.scores, of=interquartile_mean),
                "improvement": None,
                "improvement_ci95": None,
            }
            if entry is not first:
                estimates["improvement"] = chance_of_improvement(scores, np.array(first.scores))
                estimates["improvement_ci95"] = interval(entry.scores, first.scores, of=chance_of_improvement)
            results.append(asdict(entry) | estimates)
        return results

    def write_tables(self) -> None:
        files.write(self.path / "table.csv", tables.as_csv(self._numbers()))
        files.write(self.path / "table.md", str(self))
        files.write(self.path / "table.tex", tables.latex(self._cells(), "llrrrrr"))

    def __str__(self) -> str:
        return tables.markdown(self._cells())

    def _numbers(self) -> list[list[Any]]:
        columns = [f"{name}{end}" for name in ESTIMATES for end in ("", "_low", "_high")]
        rows: list[list[Any]] = [["env", "name", "steps", "seeds", *columns, "diverged"]]
        for result in self.results:
            row = [result["env"], result["name"], result["steps"], len(result["scores"])]
            for key, ends in ESTIMATES.items():
                row += [result[key], *(result[ends] or (None, None))]
            rows.append([*row, result["diverged"]])
        return rows

    def _cells(self) -> list[list[str]]:
        def estimate(value: float | None, ends: tuple[float, float]) -> str:
            return "" if value is None else f"{value:.4g} ({ends[0]:.4g} to {ends[1]:.4g})"

        rows = [HEADINGS]
        for result in self.results:
            seeds = str(len(result["scores"]))
            if result["diverged"]:
                seeds += f" ({result['diverged']} met NaN)"
            estimates = [estimate(result[key], result[ends]) for key, ends in ESTIMATES.items()]
            rows.append([result["env"], result["name"], f"{result['steps']:,}", seeds, *estimates])
        return rows
