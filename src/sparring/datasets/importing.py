"""Making a data set of files: what `sparring data import` does."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sparring.core import spaces
from sparring.core.errors import InputError
from sparring.core.nested import Array, Nested
from sparring.datasets.arrays import dataset
from sparring.datasets.dataset import Dataset
from sparring.datasets.episodes import Subject, known_source
from sparring.datasets.importers import minerl
from sparring.datasets.importers.archives import is_archive
from sparring.datasets.importers.games import matches
from sparring.datasets.importers.recordings import recorded, without_byproducts
from sparring.datasets.importers.skipping import Found, Skipped, attempt
from sparring.datasets.importers.starcraft import files as starcraft
from sparring.datasets.importers.tables import read_columns
from sparring.datasets.matches import Match, writing_matches
from sparring.datasets.writing import destination
from sparring.games.catalogue import describe_game
from sparring.games.settings import GameSettings

log = logging.getLogger(__name__)

Place = str | PathLike[str]


def import_games(
    sources: Sequence[Place],
    out: Place,
    env: str | None = None,
    source: str | None = None,
    sc2: Mapping[str, Any] | None = None,
) -> tuple[Dataset, list[Skipped]]:
    """A data set is of one game: `env`, or else the first that is found.

    `sc2` has the address of a running StarCraft II to play replays in, and any sizes or timeout.
    """
    if env and sc2 is not None:
        raise InputError("With --sc2, the game is StarCraft II. Leave out --env.")
    paths, path = without_byproducts([*_files(sources)]), destination(out)
    wanted = _subject_of(env) if env and not minerl.is_game(env) else None  # MineRL need not be installed
    about = {} if source is None else {"source": known_source(source)}
    skipped: list[Skipped] = []

    def found_in(file: Path) -> Iterable[Found]:
        if sc2 is not None or starcraft.is_replay(file):
            return [attempt(str(file), partial(starcraft.replayed, file, read_replay))]
        if is_archive(file):
            game = env or (wanted.game.name if wanted and wanted.game else None)
            return [attempt(str(file), partial(recorded, file, game))]
        return matches(file)

    with starcraft.reader(sc2) as read_replay, writing_matches(path) as writer:
        for found in chain.from_iterable(map(found_in, paths)):
            if isinstance(found, Skipped):
                skipped.append(found)
                continue
            place, match = found
            wanted = wanted or match.subject
            if _layouts(match.subject) == _layouts(wanted):
                writer.add(_saying(about, match))
            else:
                game = match.subject.game.name if match.subject.game else "another game"
                reason = f"it is of {game}, and the data set is not. --env chooses which"
                skipped.append(Skipped(place, reason))
        if not writer.games:
            reasons = "".join(f"\n  {each.source}: {each.reason}." for each in skipped[:10])
            raise InputError(f"There is no game to import.{reasons}")
    if any("\\x" in name for name in writer.players):
        log.warning("Some names are not in UTF-8, so their accents are kept as codes, such as \\xe9.")
    return Dataset(path), skipped


def _saying(about: dict[str, str], match: Match) -> Match:
    return replace(match, episodes=[replace(each, about=each.about | about) for each in match.episodes])


def _subject_of(env: str) -> Subject:
    game = GameSettings.of(env)
    return Subject.of(describe_game(game, None), game)


def _layouts(subject: Subject) -> tuple[Nested, Nested]:
    return spaces.layout(subject.observation_space), spaces.layout(subject.action_space)


def import_tables(
    sources: Sequence[Place],
    out: Place,
    observation: Sequence[str],
    action: Sequence[str],
    episode: str | None = None,
    reward: str | None = None,
    env: str | None = None,
    source: str | None = None,
    words: Sequence[str] | None = None,
) -> Dataset:
    """By the names of columns, or of arrays. No episode spans two files."""
    destination(out)
    numeric = [*observation, *filter(None, [reward])]
    names = list(dict.fromkeys([*numeric, *action, *filter(None, [episode])]))
    labels_only = {*filter(None, [episode])} - {*numeric, *action}
    tables = {
        path: read_columns(path, names, numeric, labels_only)
        for path in _files(sources, (".csv", ".tsv", ".npz", ".gz"))
    }
    labels = []
    for number, (path, table) in enumerate(tables.items()):
        if len(lengths := {len(column) for column in table.values()}) > 1:
            shapes = ", ".join(f"'{name}' {column.shape}" for name, column in table.items())
            raise InputError(f"{path}: each step needs one row of each array, but the shapes are {shapes}.")
        own = table[episode].ravel().astype(str) if episode else np.full(lengths.pop(), "")
        labels.append(np.strings.add(f"{number} ", own))
    columns = {
        name: _joined(name, [table[name] for table in tables.values()])
        for name in names
        if name not in labels_only
    }
    return dataset(
        _side_by_side({name: columns[name] for name in observation}, alike=lambda _: True),
        _side_by_side({name: columns[name] for name in action}, alike=_is_whole),
        None if reward is None else columns[reward],
        episodes=np.concatenate(labels),
        out=out,
        env=env,
        source=source,
        names=observation,
        words=words,
    )


def _files(sources: Sequence[Place], suffixes: tuple[str, ...] = ("",)) -> Iterator[Path]:
    """Each once, with those of a folder in order of their names."""
    seen = set()
    for source in map(Path, sources):
        if not source.exists():
            raise InputError(f"There is no file or folder at {source}.")
        within = [
            path
            for path in sorted(source.rglob("*"))
            if path.is_file() and path.name.lower().endswith(suffixes)
            if not any(part.startswith(".") for part in path.relative_to(source).parts)
        ]
        if source.is_dir() and not within:
            raise InputError(f"The folder {source} has no file to import.")
        for path in within or [source]:
            if path.resolve() not in seen:
                seen.add(path.resolve())
                yield path


def _joined(name: str, columns: list[Array]) -> Array:
    if len({(column.shape[1:], column.dtype.kind in "US") for column in columns}) > 1:
        raise InputError(f"'{name}' differs between the files: in its shape, or in being words or numbers.")
    return np.concatenate(columns)


def _is_whole(column: Array) -> bool:
    return column.dtype.kind != "f" or bool((column == column.round()).all())


def _side_by_side(columns: dict[str, Array], alike: Callable[[Array], bool]) -> Nested:
    """One array if all are plain numbers of one kind, and otherwise each under its name."""
    if len(columns) == 1:
        return next(iter(columns.values()))
    are_plain = all(column.ndim <= 2 and column.dtype.kind not in "US" for column in columns.values())
    if are_plain and len({*map(alike, columns.values())}) == 1:
        return np.column_stack([*columns.values()])
    return columns
