"""Learning curves."""

import csv
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from sparring.core import files
from sparring.core.errors import InputError
from sparring.core.nested import Array
from sparring.evaluation.rollouts import ROLE_SCORE
from sparring.training.folder import read_recipe
from sparring.training.metrics import CSV, read_rows
from sparring.training.recipe import Recipe

OF_ROLE = f"eval_{ROLE_SCORE}"
EVALUATION_STYLE: dict[str, Any] = {
    "marker": "o",
    "markersize": 5,
    "markerfacecolor": "white",
    "linestyle": "",
}


@dataclass(frozen=True)
class Curves:
    folder: Path
    recipe: Recipe
    scores: dict[str, Array]  # for each column, its steps and its values: [2, points]

    @classmethod
    def of(cls, folder: Path, recipe: Recipe, rows: Sequence[Mapping[str, Any]]) -> Self:
        def points(column: str) -> Array:
            pairs = [(row["step"], row[column]) for row in rows if row.get(column) not in (None, "")]
            return np.array(pairs, float).reshape(-1, 2).T

        of_roles = sorted({column for row in rows for column in row if str(column).startswith(OF_ROLE)})
        names = ("train_score", "eval_score", "rating", *of_roles)
        return cls(folder, recipe, {name: points(name) for name in names})


def plot(*runs: str | PathLike[str], out: str | Path = "scores.png") -> Path:
    """Draw the runs' scores against steps. Seeds of one recipe become a mean, in a band of their range."""
    if not runs:
        raise InputError("Name at least one run to plot.")
    return draw([_read(Path(run)) for run in runs], out)


def draw(runs: list[Curves], out: str | Path) -> Path:
    """One panel for each game."""
    path, games = files.destination(out, (".png", ".pdf", ".svg")), dict[str, list[Curves]]()
    for curves in runs:
        games.setdefault(curves.recipe.title, []).append(curves)
    columns = math.ceil(math.sqrt(len(games)))
    rows = math.ceil(len(games) / columns)
    figure = Figure(figsize=(7 * columns, 4 * rows), dpi=110)
    right, gap = (0.1, 0.3) if any(curves.scores["rating"].size for curves in runs) else (0.03, 0.15)
    figure.subplots_adjust(0.1 / columns, 0.12 / rows, 1 - right / columns, 1 - 0.08 / rows, gap, 0.3)
    for place, (game, its_runs) in enumerate(games.items(), 1):
        axes = figure.add_subplot(rows, columns, place, xlabel="steps")
        axes.set_ylabel(_measure([curves.recipe for curves in its_runs]), parse_math=False)
        _draw_game(axes, game, its_runs)
    with files.replacing(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower())
    return path


def _measure(recipes: list[Recipe]) -> str:
    if not recipes[0].env.is_named:
        return "held-out prediction"
    others = sorted({recipe.eval.other for recipe in recipes if recipe.eval.other})
    return f"score (in evaluation, versus {', '.join(others)})" if others else "score"


def _draw_game(axes: Axes, game: str, runs: list[Curves]) -> None:
    groups: dict[str, list[Curves]] = {}
    for curves in runs:
        key = json.dumps(curves.recipe.learning_part() | {"seed": None}, sort_keys=True)
        groups.setdefault(key, []).append(curves)
    axes.set_title(game, parse_math=False)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    # In self-play the returns cancel, so the rating takes their place.
    are_rated = all(curves.scores["rating"].size for curves in runs)
    line = (axes.twinx(), "rating") if are_rated else (axes, "train_score")
    if are_rated:
        line[0].set_ylabel("rating (Elo)")
    lines = [_draw_group(axes, group, f"C{place}", *line) for place, group in enumerate(groups.values())]
    key_lines = [Line2D([], [], color="grey"), Line2D([], [], color="grey", **EVALUATION_STYLE)]
    labels = [*map(_label, groups.values()), "rating" if are_rated else "in training", "in evaluation"]
    for text in axes.legend([*lines, *key_lines], labels, frameon=False, fontsize="small").get_texts():
        text.set_parse_math(False)


def mean_and_band(curves: list[Array]) -> tuple[Array, Array, Array, Array]:
    """Steps, mean, lowest and highest. A curve that ends early is carried on at its last value."""
    steps = np.unique(np.concatenate([curve[0] for curve in curves]))
    steps = steps[steps >= max(curve[0, 0] for curve in curves)]
    values = np.array([np.interp(steps, *curve) for curve in curves])
    return steps, values.mean(0), values.min(0), values.max(0)


def _draw_group(axes: Axes, group: list[Curves], colour: str, line_axes: Axes, line: str) -> Line2D:
    if training := [curves.scores[line] for curves in group if curves.scores[line].size]:
        steps, mean, low, high = mean_and_band(training)
        line_axes.plot(steps, mean, color=colour)
        line_axes.fill_between(steps, low, high, color=colour, alpha=0.2, linewidth=0)
    for curves in group:
        axes.plot(*curves.scores["eval_score"], color=colour, **EVALUATION_STYLE)
    for column in (column for column in group[0].scores if column.startswith(OF_ROLE)):
        steps, mean, *_ = mean_and_band(
            [curves.scores[column] for curves in group if column in curves.scores]
        )
        axes.plot(steps, mean, color=colour, linestyle="--", marker=".")
        axes.text(
            steps[-1], mean[-1], column.removeprefix(OF_ROLE), ha="right", va="bottom", parse_math=False
        )
    return Line2D([], [], color=colour)


def _label(group: list[Curves]) -> str:
    names = [curves.folder.resolve().name for curves in group]
    if len(names) == 1:
        return names[0]
    without_seed = re.sub(r"[-_]*(seed)?[-_\d]*$", "", names[0])
    return f"{without_seed or names[0]} ({len(names)} seeds)"


def _read(folder: Path) -> Curves:
    recipe = read_recipe(folder)
    try:
        return Curves.of(folder, recipe, read_rows(folder))
    except (OSError, KeyError, ValueError, csv.Error) as error:
        raise InputError(
            f"{folder / CSV} is damaged: {error!r}. `sparring resume {folder}` writes it again."
        ) from None
