"""From archives of one episode each, known by the names of their arrays, to episodes."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from sparring.datasets.importers import crafter, minerl
from sparring.datasets.importers.archives import DAMAGE, Archive, is_archive
from sparring.datasets.importers.games import Skipped
from sparring.datasets.importers.replaying import Match, Unusable

BYPRODUCTS = (".mp4", minerl.METADATA, "stats.jsonl")  # of the recorders, beside their archives


def without_byproducts(paths: Sequence[Path]) -> list[Path]:
    """A stream that has lost its archive is listed by that name all the same, so that it is reported."""
    folders = {path.parent for path in paths if is_archive(path)}
    lost = [each.parent for each in paths if each.name == minerl.VIDEO and each.parent not in folders]
    folders.update(lost)
    return [
        path
        for path in (*paths, *(folder / minerl.ARCHIVE for folder in lost))
        if not (path.parent in folders and path.name.endswith(BYPRODUCTS))
        if not (folders and path.name == "VERSION")
    ]


def recorded(path: Path, game: str | None) -> Iterator[tuple[str, Match] | Skipped]:
    """The episode with its place, or why it cannot be used. `game` is the data set's, if that is known."""
    try:
        with zipfile.ZipFile(path) as file:
            match = _read(Archive(file), path, game)
    except Unusable as reason:
        yield Skipped(str(path), str(reason))
    except DAMAGE as error:
        yield Skipped(str(path), f"it is cut off, or cannot be read: {error}")
    else:
        yield str(path), match


def _read(archive: Archive, path: Path, game: str | None) -> Match:
    if minerl.recognises(archive):
        return minerl.read(archive, path.parent, game)
    if crafter.recognises(archive):
        if minerl.is_game(game):
            raise Unusable("it is of Crafter, and the data set is not. --env chooses which")
        return crafter.read(archive, game)
    if not archive.names:
        raise Unusable("it is a zip file with no arrays in it. Unpack it first")
    raise Unusable("it is a recording of neither Crafter nor MineRL. For a table, give --obs and --action")
