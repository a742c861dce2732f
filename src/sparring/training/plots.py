"""Drawing learning curves."""

import json
import math
import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from sparring.core import files
from sparring.core.errors import InputError, unknown
from sparring.core.figures import SUFFIXES, save_figure
from sparring.core.settings import Count, Settings, lower_case
from sparring.evaluation.rollouts import ROLE_SCORE
from sparring.training.curves import Band, Curves, mean_and_band, mean_and_interval
from sparring.training.recipe import Recipe

OF_ROLE = f"eval_{ROLE_SCORE}"
X_COLUMNS = {"steps": "step", "seconds": "seconds", "episodes": "episodes"}
EVALUATION_STYLE: dict[str, Any] = {
    "marker": "o",
    "markersize": 5,
    "markerfacecolor": "white",
    "linestyle": "",
}
Groups = dict[tuple[str, str], list[Curves]]  # by a label, and what sets apart any two that have the same


class View(Settings):
    metric: str = "score"
    x: Annotated[Literal["steps", "seconds", "episodes"], lower_case] = "steps"
    smooth: Count = 1


def plot(
    *runs: str | PathLike[str],
    out: str | Path = "scores.png",
    metric: str = "score",
    x: str = "steps",
    labels: Sequence[str] = (),
    smooth: int = 1,
) -> Path:
    """Draw a metric of the runs against their steps, seconds or episodes. Seeds of one recipe become a mean.

    `metric` is a column of metrics.csv, or NAME for both train_NAME and eval_NAME. `labels` has one for each
    run, and then equal ones make a mean, or one for each recipe. A line is a moving mean of `smooth` rows.
    """
    if not runs:
        raise InputError("Name at least one run to plot.")
    view, found = (
        View.read({"metric": metric, "x": x, "smooth": smooth}),
        [Curves.read(Path(run)) for run in runs],
    )
    columns = {name for curves in found for name in curves.columns if curves.has(name)}
    names = {"score", *columns, *(re.sub("^(train|eval)_", "", name) for name in columns)}
    if metric not in names and not (metric := {name.lower(): name for name in names}.get(metric.lower(), "")):
        raise unknown("metric", view.metric, sorted(names))
    return draw(
        found,
        out,
        view.model_copy(update={"metric": metric}),
        [labels] if isinstance(labels, str) else labels,
    )


def draw(runs: list[Curves], out: str | Path, view: View | None = None, labels: Sequence[str] = ()) -> Path:
    """One panel for each game."""
    view, games = view or View(), dict[str, Groups]()
    for curves, key in zip(runs, _keys(runs, labels), strict=True):
        games.setdefault(curves.recipe.title, {}).setdefault(key, []).append(curves)
    path, columns = files.destination(out, SUFFIXES), math.ceil(math.sqrt(len(games)))
    rows = math.ceil(len(games) / columns)
    figure = Figure(figsize=(7 * columns, 4 * rows), dpi=110)
    right, gap = (0.1, 0.3) if any(curves.has("rating") for curves in runs) else (0.03, 0.15)
    figure.subplots_adjust(0.1 / columns, 0.12 / rows, 1 - right / columns, 1 - 0.08 / rows, gap, 0.3)
    for place, (game, groups) in enumerate(games.items(), 1):
        axes = figure.add_subplot(rows, columns, place, xlabel=view.x)
        axes.set_title(game, parse_math=False)
        _draw_game(axes, groups, view)
    save_figure(figure, path)
    return path


def _keys(runs: list[Curves], labels: Sequence[str]) -> list[tuple[str, str]]:
    recipes = [json.dumps(each.recipe.learning_part() | {"seed": None}, sort_keys=True) for each in runs]
    distinct = [*dict.fromkeys(recipes)]
    if not labels:
        return [("", recipe) for recipe in recipes]
    if len(labels) == len(runs):
        return [(label, "") for label in labels]
    if len(labels) != len(distinct):
        raise InputError(
            f"Give a label for each of the {len(runs)} runs, or of their {len(distinct)} recipes."
        )
    return [(labels[distinct.index(recipe)], "") for recipe in recipes]


def _draw_game(axes: Axes, groups: Groups, view: View) -> None:
    runs, metric = [curves for group in groups.values() for curves in group], view.metric
    is_score = metric in ("score", "eval_score")
    axes.set_ylabel(_measure([curves.recipe for curves in runs]) if is_score else metric, parse_math=False)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    is_column = metric != "score" and any(curves.has(metric) for curves in runs)
    line_axes, line, key = axes, metric if is_column else f"train_{metric}", "in training"
    if metric == "score" and all(curves.has("rating") for curves in runs):  # in self-play the returns cancel
        line_axes, line, key = axes.twinx(), "rating", "rating"
        line_axes.set_ylabel("rating (Elo)")
    legend = []
    for place, ((label, _), group) in enumerate(groups.items()):
        colour = f"C{place}"
        if band := _band(group, line, view):
            line_axes.plot(*band[:2], color=colour, marker="." if len(band[0]) == 1 else None)
            line_axes.fill_between(band[0], *band[2:], color=colour, alpha=0.2, linewidth=0)
        if not is_column and (band := _band(group, f"eval_{metric}", view.model_copy(update={"smooth": 1}))):
            axes.vlines(band[0], *band[2:], color=colour, linewidth=1)
            axes.plot(*band[:2], color=colour, **EVALUATION_STYLE)
        if metric == "score":
            _draw_roles(axes, group, view, colour)
        legend.append((Line2D([], [], color=colour), label or _label(group)))
    if not is_column:
        legend += [
            (Line2D([], [], color="grey"), key),
            (Line2D([], [], color="grey", **EVALUATION_STYLE), "in evaluation"),
        ]
    for text in axes.legend(*zip(*legend, strict=True), frameon=False, fontsize="small").get_texts():
        text.set_parse_math(False)


def _band(group: list[Curves], column: str, view: View) -> Band | None:
    """An evaluation's is an interval: over the seeds or, for a single run's score, over its episodes."""
    having, x = [curves for curves in group if curves.has(column)], X_COLUMNS[view.x]
    if not (points := [curves.points(x, column, view.smooth) for curves in having]):
        return None
    if column.startswith("eval_") and len(points) > 1:
        return mean_and_interval(points)
    places, mean, low, high = mean_and_band(points)
    if column == "eval_score" and having[0].has("eval_low"):
        low, high = (
            np.interp(places, *having[0].points(x, end, view.smooth)) for end in ("eval_low", "eval_high")
        )
    return places, mean, low, high


def _draw_roles(axes: Axes, group: list[Curves], view: View, colour: str) -> None:
    for column in sorted(name for name in group[0].columns if name.startswith(OF_ROLE)):
        if band := _band(group, column, view):
            places, mean, *_ = band
            axes.plot(places, mean, color=colour, linestyle="--", marker=".")
            axes.text(
                places[-1], mean[-1], column.removeprefix(OF_ROLE), ha="right", va="bottom", parse_math=False
            )


def _measure(recipes: list[Recipe]) -> str:
    if not recipes[0].env.is_named:
        return "held-out prediction"
    others = sorted({recipe.eval.other for recipe in recipes if recipe.eval.other})
    return f"score (in evaluation, versus {', '.join(others)})" if others else "score"


def _label(group: list[Curves]) -> str:
    names = [curves.folder.resolve().name for curves in group]
    if len(names) == 1:
        return names[0]
    without_seed = re.sub(r"[-_]*(seed)?[-_\d]*$", "", names[0])
    return f"{without_seed or names[0]} ({len(names)} seeds)"
