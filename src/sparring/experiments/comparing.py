"""A grid of recipes, games and seeds, trained for equal steps and scored on the same episodes."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import count, product
from pathlib import Path
from typing import Any

from sparring.agents.players import names_of
from sparring.agents.saving import stamp_of_agent
from sparring.core import files, limits
from sparring.core.errors import InputError, Interrupted
from sparring.core.seeds import derive
from sparring.core.settings import checked, up_to
from sparring.envs.catalogue import Maker
from sparring.envs.config import EnvConfig
from sparring.evaluation.episodes import Episodes, evaluate
from sparring.evaluation.score import HELD_OUT, RETURN, Score
from sparring.experiments.comparison import Comparison, Scores
from sparring.experiments.jobs import finish_all, is_over
from sparring.networks.compute import cores
from sparring.training import folder
from sparring.training.inputs import RunInputs, stamps_of
from sparring.training.plots import plot
from sparring.training.recipe import Recipe
from sparring.training.resolving import resolve
from sparring.training.written import RecipeLike, WrittenRecipe

log = logging.getLogger(__name__)

RUNS, SCORE = "contenders", "score.json"
EPISODES_SEED = derive(0, "comparison")


@dataclass(frozen=True)
class Entry:
    """One contender on one game."""

    name: str
    recipe: Recipe
    runs: dict[int, Path]  # by seed
    maker: Maker | None  # of a game that has no id


def compare(
    *recipes: RecipeLike,
    out: str | Path,
    envs: Sequence[str | Maker] | str | Maker = (),
    algos: Sequence[str] = (),
    seeds: int = 3,
    steps: float | None = None,
    episodes: int = 100,
    jobs: int = 1,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Comparison:
    """Train each recipe with each algorithm on each game, and write tables and curves into `out`.

    Calling it again finishes what is missing, so seeds and, at the same steps, contenders can be added.
    A game is an id or, as for `train`, a callable, which goes by its name.
    """
    seeds, jobs = checked("seeds", seeds, up_to(limits.RUNS)), checked("jobs", jobs, up_to(limits.WORKERS))
    episodes, path = checked("episodes", episodes, Episodes), Path(out)
    cells = list(product(_games(envs), _each(recipes), _each(algos)))
    if len(cells) * seeds > limits.RUNS:
        raise InputError(f"That makes {len(cells) * seeds:,} runs; the limit is {limits.RUNS:,}.")
    folder.check_ours(path, RUNS)
    entries = list(_entries(cells, steps, overrides or {}, seeds, jobs, path / RUNS))
    files.make_folder(path / RUNS)
    with folder.locked(path):
        planned = {
            run: entry.recipe.model_copy(update={"seed": seed})
            for entry in entries
            for seed, run in entry.runs.items()
        }
        folder.check_inputs(path, stamps_of(*(entry.recipe for entry in entries)))
        for run in sorted(planned, key=lambda run: not run.exists()):  # refuse before writing anything
            folder.prepare(run, planned[run])
        makers = {run: entry.maker for entry in entries for run in entry.runs.values()}
        unfinished = {run: makers[run] for run in planned if not is_over(run)}
        try:
            with closing(finish_all(unfinished, jobs, progress)) as finished:
                for done, run in enumerate(finished, 1 + len(planned) - len(unfinished)):
                    score = _score(run, episodes, makers[run])
                    log.info(f"{done} of {len(planned)}: {run}: {score or 'met a NaN'}.")
        except Interrupted:
            raise Interrupted("The same command goes on from here.") from None
        comparison = Comparison(path, [_scores(entry, episodes) for entry in entries])
        comparison.write_tables()
        for suffix in (".png", ".pdf"):
            plot(*planned, out=path / f"curves{suffix}")
    return comparison


def _games(envs: Sequence[str | Maker] | str | Maker) -> list[tuple[dict[str, Any] | None, Maker | None]]:
    """Each one's part of a recipe, and its callable. Callables of one name, as lambdas are, are numbered."""
    games, found = _each(envs), list[Any]()
    for game, label in zip(games, names_of(games), strict=True):
        written = None if game is None else EnvConfig.of(game).model_dump(exclude_unset=True)
        found.append(({"made_by": label}, game) if callable(game) else (written, None))
    return found


def _each(given: Any) -> list[Any]:
    if isinstance(given, str) or callable(given):
        return [given]
    return [item for place, item in enumerate(given) if item not in given[:place]] or [None]


def _entries(
    cells: list[Any], steps: float | None, overrides: Mapping[str, Any], seeds: int, jobs: int, runs: Path
) -> Iterator[Entry]:
    def resolved(game: Any, recipe: RecipeLike, algo: str | None, steps: float | None) -> Recipe:
        (env, maker), changes = game, {**overrides, "until": None, "minutes": None}
        written = WrittenRecipe.of(recipe, changes, env=env, algo=algo, steps=steps)
        with closing(RunInputs(written, maker)) as inputs:
            return resolve(written, inputs)

    unequal = [resolved(env, recipe, algo, steps) for env, recipe, algo in cells]
    taken: set[str] = set()
    for (env, recipe, algo), first in zip(cells, unequal, strict=True):
        longest = max(other.steps or 0 for other in unequal if other.title == first.title)
        final = first if first.steps == longest else resolved(env, recipe, algo, longest)
        final = final.model_copy(update={"threads": min(final.threads, max(1, cores() // jobs))})
        words = [Path(recipe).stem if isinstance(recipe, str | Path) else None, algo]
        label = "-".join(filter(None, words)) or final.algo_name
        game = files.safe_name(final.env.name if final.env.is_named else final.title)
        for attempt in count(1):
            name = label if attempt == 1 else f"{label} ({attempt})"
            stem = runs / game / files.safe_name(name)
            if str(stem).lower() not in taken:  # some file systems take no notice of case
                break
        taken.add(str(stem).lower())
        numbers = range(final.seed, final.seed + seeds)
        yield Entry(
            name, final, {seed: stem.with_name(f"{stem.name}-seed{seed}") for seed in numbers}, env[1]
        )


def _score(run: Path, episodes: int, maker: Maker | None) -> Score | None:
    """A run that met a NaN has none. The score is kept until the agent changes."""
    if not (run / folder.SUMMARY).exists():
        return None
    recipe = folder.read_recipe(run)
    if not recipe.env.is_named:
        return Score(files.read_json(run / folder.SUMMARY)["score"], measure=HELD_OUT)
    source = {"episodes": episodes, "weights": stamp_of_agent(run)}
    kept = files.read_cache(run / SCORE) or {}
    if kept.get("of") != source:
        found = evaluate(
            run,
            env=maker or recipe.env.id,
            episodes=episodes,
            seed=EPISODES_SEED,
            torso=recipe.network.module,
            with_=recipe.eval.other,
            overrides={f"env.{key}": getattr(recipe.env, key) for key in ("command", "timeout")},
        )
        kept = {"of": source, "mean": found.mean, **found.score.report(), "returns": found.returns}
        files.write_cache(run / SCORE, kept)
    return Score.reported(kept["mean"], kept)


def _scores(entry: Entry, episodes: int) -> Scores:
    finished = {run: score for run in entry.runs.values() if (score := _score(run, episodes, entry.maker))}
    return Scores(
        entry.name,
        entry.recipe.title,
        entry.recipe.steps or 0,
        [score.mean for score in finished.values()],
        [files.read_json(run / folder.SUMMARY)["seconds"] for run in finished],
        diverged=len(entry.runs) - len(finished),
        cut_episodes=sum(score.cut_episodes for score in finished.values()),
        opponent=entry.recipe.eval.other,
        measure=RETURN if entry.recipe.env.is_named else HELD_OUT,
    )
