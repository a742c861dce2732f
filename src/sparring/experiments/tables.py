"""The results of a comparison, and their tables."""

import csv
import io
import re
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from sparring.core import files
from sparring.maths.statistics import chance_of_improvement, interquartile_mean, interval

HEADINGS = ["Game", "Name", "Steps", "Seeds", "Mean", "Interquartile mean", "Chance to beat the first"]
ESTIMATES = {"mean": "ci95", "iqm": "iqm_ci95", "improvement": "improvement_ci95"}
LATEX_WORDS = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}


def as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return re.sub(r"^(?=[-=+@\t\r])", "'", name)


def markdown(cells: list[list[str]]) -> str:
    rows = [
        [re.sub(r"[\\|`*_<>&~$[\]]", r"\\\g<0>", " ".join(cell.split())) for cell in row] for row in cells
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)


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
            pair = (np.array(entry.scores), np.array(first.scores))
            estimates = {
                "mean": fmean(entry.scores),
                "ci95": interval(entry.scores),
                "iqm": interquartile_mean(pair[0]),
                "iqm_ci95": interval(entry.scores, of=interquartile_mean),
                "improvement": None if entry is first else chance_of_improvement(*pair),
                "improvement_ci95": None
                if entry is first
                else interval(entry.scores, first.scores, of=chance_of_improvement),
            }
            results.append(asdict(entry) | estimates)
        return results

    def write_tables(self) -> None:
        for name, text in (("table.csv", self._csv()), ("table.md", str(self)), ("table.tex", self._latex())):
            files.write(self.path / name, text)

    def __str__(self) -> str:
        return markdown(self._cells())

    def _latex(self) -> str:
        def escaped(found: re.Match[str]) -> str:
            sign = found[0]
            return f"\\{LATEX_WORDS[sign]}{{}}" if sign in LATEX_WORDS else f"\\{sign}"

        # The braces keep a row's first [ or * from becoming an option of the line break before it.
        head, *rows = (
            "{}" + " & ".join(re.sub(r"[\\~^<>|&%$#_{}]", escaped, cell) for cell in row) + r" \\"
            for row in self._cells()
        )
        return "\n".join([r"\begin{tabular}{llrrrrr}", head, r"\hline", *rows, r"\end{tabular}", ""])

    def _csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        columns = [f"{name}{end}" for name in ESTIMATES for end in ("", "_low", "_high")]
        writer.writerow(["env", "name", "steps", "seeds", *columns, "diverged"])
        for result in self.results:
            names = [as_text(result[key]) for key in ("env", "name")]
            numbers = [
                n for key, ends in ESTIMATES.items() for n in (result[key], *(result[ends] or [None] * 2))
            ]
            writer.writerow([*names, result["steps"], len(result["scores"]), *numbers, result["diverged"]])
        return text.getvalue()

    def _cells(self) -> list[list[str]]:
        def estimate(value: float | None, ends: tuple[float, float]) -> str:
            return "" if value is None else f"{value:.4g} ({ends[0]:.4g} to {ends[1]:.4g})"

        rows = [
            [
                *(" ".join(result[key].split()) for key in ("env", "name")),
                f"{result['steps']:,}",
                str(len(result["scores"]))
                + (f" ({result['diverged']} met NaN)" if result["diverged"] else ""),
                *(estimate(result[key], result[ends]) for key, ends in ESTIMATES.items()),
            ]
            for result in self.results
        ]
        return [HEADINGS, *rows]
