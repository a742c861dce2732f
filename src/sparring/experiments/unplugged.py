"""The whole programme of AlphaStar Unplugged: from files of games to six agents and their league."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sparring.agents.players import known_agent
from sparring.algorithms.config import linear_decay
from sparring.core import files
from sparring.core.errors import InputError
from sparring.core.imports import check_extra
from sparring.core.settings import plain
from sparring.datasets import timing
from sparring.datasets.checksums import checksum
from sparring.datasets.dataset import Dataset, fingerprint_of, locate
from sparring.datasets.filtering import Filter, filtered
from sparring.datasets.importers.files import files_in
from sparring.datasets.importing import import_games
from sparring.experiments.league import Standings, league
from sparring.training import folder
from sparring.training.runs import resume, train
from sparring.training.summary import Run

log = logging.getLogger(__name__)

AGENTS, REQUEST = "agents", "request.json"
BEST = Filter(top=0.25, wins_only=True)
COMMANDING = Filter(top=0.5, drop_noops=True)  # what is learned from, in a strategy game
FINE_RATE, ACTOR_RATE, COMMANDER_RATE = 2e-4, 3e-5, 2e-4


def stages(data: Dataset, best: Dataset, clone: str | Path, steps: int) -> dict[str, dict[str, Any]]:
    """The arguments of `train` for each agent that starts from a clone of so many steps."""
    tenth, common = max(1, steps // 10), {"data": data, "init": clone}
    # Every game of the best set was won, so its returns say nothing.
    fine = {"algo.lr": linear_decay(FINE_RATE, tenth), "algo.value_weight": 0}
    # On a board, advantages are mostly noise, which larger steps would follow. Commands have plainer effects.
    rate, acting = ACTOR_RATE, 2 * tenth
    if timing.is_real_time(data.schema.action_space):
        rate, acting = COMMANDER_RATE, 4 * tenth
    actor = {"steps": acting, "overrides": {"algo.lr": linear_decay(rate, acting)}}
    return {
        "ft-bc": common | {"algo": "bc", "steps": tenth, "overrides": fine, "data": best},
        "oac": common | actor | {"algo": "oac"},
        "eoac": common | actor | {"algo": "eoac"},
        "mzs": common | {"algo": "mzs", "steps": 4 * tenth, "overrides": {}},
    }


def unplugged(
    sources: Sequence[Path],
    out: Path,
    *,
    steps: float | None = None,
    games: int = 400,
    search: int = 50,
    anchor: str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Standings:
    """`sources` are files, folders, or one data set. Whatever is finished in `out` is not done again.

    `anchor` is one more agent for the league, such as a bot, which is rated 1000.
    """
    folder.check_ours(out, AGENTS)
    is_dataset = len(sources) == 1 and locate(sources[0]) is not None
    if not is_dataset:
        check_extra("pyspiel", "openspiel")
    files.make_folder(out / AGENTS)
    places = [str(each.resolve()) for each in sources]
    _check_same(out, plain({"sources": places, "steps": steps, "settings": overrides or {}}))
    if not is_dataset and not (out / "data").exists():
        for each in import_games(sources, out / "data")[1]:
            log.warning(f"Skipped {each.source}: {each.reason}.")
    data = Dataset(sources[0] if is_dataset else out / "data")
    folder.check_inputs(out, _fingerprints(sources, out))
    if not (data.schema.zero_sum and data.schema.game):
        raise InputError(
            "These are not games that one of two sides wins. Train with `sparring train --data`."
        )
    if anchor:
        known_agent(anchor, None)  # a misspelt one is refused before the training
    if timing.is_real_time(data.schema.action_space):
        data = filtered_once(data, out / "kept", COMMANDING)
    best = filtered_once(data, out / "best", BEST)

    def trained(name: str, given: dict[str, Any]) -> Run:
        run = out / AGENTS / name
        if (run / folder.RECIPE).exists():
            return resume(run)
        settings = {"eval.episodes": 10, **given.pop("overrides", {}), **(overrides or {})}
        return train(**given, out=run, overrides=settings)

    clone = trained("bc", {"data": data, "algo": "bc", "steps": steps})
    runs = [clone.path]
    for name, given in stages(data, best, clone.path, clone.steps).items():
        runs.append(trained(name, given).path)
    agents = [*filter(None, [anchor]), *map(str, runs), f"{runs[-1]}@search={search}"]
    return league(*agents, games=games, out=out / "league")


def filtered_once(data: Dataset, path: Path, wanted: Filter) -> Dataset:
    return Dataset(path) if path.exists() else filtered(data, path, wanted)


def _fingerprints(sources: Sequence[Path], out: Path) -> dict[str, str]:
    """Of the sources that are still there. A folder of games may well hold `out` itself."""
    found = {}
    for number, source in enumerate(sources):
        if data := locate(source):
            found[str(data.resolve())] = fingerprint_of(data)
        elif source.exists():
            paths = [path for path in files_in([source]) if not path.resolve().is_relative_to(out.resolve())]
            found[str(source.resolve())] = checksum(paths, out / f".checksum-{number}.json")
    return found


def _check_same(out: Path, request: dict[str, Any]) -> None:
    """Until something has been made, the request may still change."""
    path, has_begun = out / REQUEST, any((out / name).exists() for name in ("data", "kept", "best"))
    if has_begun and path.exists():
        before = files.read_json(path)
        has_trained = any((out / AGENTS).iterdir())
        for key in request if has_trained else ["sources"]:
            if before.get(key) != request[key]:
                raise InputError(
                    f"{out} was begun with other {key}: {before.get(key)}. Choose another --out."
                )
    files.write(path, json.dumps(request))
