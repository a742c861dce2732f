"""The whole programme of AlphaStar Unplugged: from files of games to six agents and their league."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sparring.algorithms.descent import falling
from sparring.core import files
from sparring.core.errors import InputError
from sparring.datasets.dataset import DATA, METADATA, Dataset
from sparring.datasets.filtering import Filter, filtered
from sparring.datasets.importing import import_games
from sparring.experiments.league import league
from sparring.experiments.standings import Standings
from sparring.training import folder
from sparring.training.runs import resume, train
from sparring.training.summary import Run

log = logging.getLogger(__name__)

AGENTS = "agents"
BEST = Filter(top=0.25, wins_only=True)
FINE_RATE = 2e-4


def stages(data: Dataset, best: Dataset, clone: str | Path, steps: int) -> dict[str, dict[str, Any]]:
    """The arguments of `train` for each agent that starts from a clone of so many steps."""
    tenth, common = max(1, steps // 10), {"data": data, "init": clone}
    # Every game of the best set was won, so its returns say nothing.
    fine = {"algo.lr": falling(FINE_RATE, tenth), "algo.value_weight": 0}
    return {
        "ft-bc": common | {"algo": "bc", "steps": tenth, "overrides": fine, "data": best},
        "oac": common | {"algo": "oac", "steps": 2 * tenth, "overrides": {}},
        "eoac": common | {"algo": "eoac", "steps": 2 * tenth, "overrides": {}},
        "mzs": common | {"algo": "mzs", "steps": 4 * tenth, "overrides": {}},
    }


def unplugged(
    sources: Sequence[Path],
    out: Path,
    *,
    steps: float | None = None,
    games: int = 400,
    search: int = 50,
    overrides: Mapping[str, Any] | None = None,
) -> Standings:
    """`sources` are files, folders, or one data set. Whatever is finished in `out` is not done again."""
    folder.check_ours(out, AGENTS)
    is_dataset = len(sources) == 1 and (sources[0] / DATA / METADATA).exists()
    if not is_dataset and not (out / "data").exists():
        _, skipped = import_games(sources, out / "data")
        log.info(
            "\n".join(f"Skipped {each.source}: {each.reason}." for each in skipped) or "No game was skipped."
        )
    files.make_folder(out / AGENTS)
    data = Dataset(sources[0] if is_dataset else out / "data")
    if not (data.subject.zero_sum and data.subject.game):
        raise InputError(
            "These are not games that one of two sides wins. Train with `sparring train --data`."
        )
    best = Dataset(out / "best") if (out / "best").exists() else filtered(data, out / "best", BEST)

    def trained(name: str, given: dict[str, Any]) -> Run:
        if (run := out / AGENTS / name).joinpath(folder.RECIPE).exists():
            return resume(run)
        settings = {"eval.episodes": 10, **given.pop("overrides", {}), **(overrides or {})}
        return train(**given, out=run, overrides=settings)

    clone = trained("bc", {"data": data, "steps": steps})
    runs = [
        clone.path,
        *(trained(*stage).path for stage in stages(data, best, clone.path, clone.steps).items()),
    ]
    return league(*runs, f"{runs[-1]}@search={search}", games=games, out=out / "league")
