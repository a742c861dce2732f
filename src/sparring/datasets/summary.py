"""What a data set holds, in words and in a picture."""

from pathlib import Path
from typing import Any

import numpy as np

from sparring.core import files, spaces
from sparring.core.figures import SUFFIXES, save_figure
from sparring.datasets.dataset import Dataset

LISTED = 40  # names, in words. JSON has them all


def facts(data: Dataset) -> dict[str, Any]:
    schema, episodes = data.schema, data.flat.episodes
    return {
        "dataset": str(data.path),
        "episodes": data.episodes,
        "steps": data.steps,
        "games": len(np.unique(episodes["game"])),
        "env": schema.game and schema.game.name,
        "observations": spaces.brief(schema.observation_space),
        "observation_names": schema.observation_names,
        "actions": str(schema.action_space),
        "action_words": schema.action_words,
        "sources": data.flat.sources,
        "players": data.flat.players,
        **{f"{name}s": _spread(episodes[name]) for name in ("rating", "return")},
    }


def in_words(found: dict[str, Any]) -> str:
    def told(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key} {told(each)}" for key, each in value.items())
        if isinstance(value, list) and len(value) > LISTED:
            return f"{told(value[:LISTED])} and {len(value) - LISTED} more"
        if isinstance(value, list):
            return ", ".join(
                f"({told(each)})" if isinstance(each, list) else told(each) for each in value if each
            )
        if isinstance(value, float):
            return f"{value:.5g}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    return "\n".join(
        f"{key.replace('_', ' ').capitalize()}: {told(value)}" for key, value in found.items() if value
    )


def draw(data: Dataset, out: str | Path) -> Path:
    from matplotlib.figure import Figure  # which takes most of a second

    path = files.destination(out, SUFFIXES)
    figure = Figure((9, 3.2), 110, layout="constrained")
    for axes, name in zip(figure.subplots(1, 2), ("rating", "return"), strict=True):
        values = data.flat.episodes[name]
        axes.set(xlabel=name if np.isfinite(values).any() else f"no {name}s", ylabel="episodes")
        axes.hist(values[np.isfinite(values)], 40)
        axes.spines[["top", "right"]].set_visible(False)
    save_figure(figure, path)
    return path


def _spread(values: Any) -> dict[str, float] | None:
    if not len(known := values[np.isfinite(values)]):
        return None
    return {"lowest": float(known.min()), "mean": float(known.mean()), "highest": float(known.max())}
