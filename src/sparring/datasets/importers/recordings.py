"""From archives of one episode each, known by the names of their arrays, to episodes."""

from collections.abc import Sequence
from pathlib import Path

from sparring.datasets.importers import crafter, minerl
from sparring.datasets.importers.archives import check_size, is_archive, open_archive
from sparring.datasets.importers.skipping import Unusable
from sparring.datasets.matches import Match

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


def recorded(path: Path, game: str | None) -> Match:
    """`game` is the data set's, if that is known."""
    with open_archive(path) as archive:
        if not archive.names:
            raise Unusable("it is a zip file with no arrays in it. Unpack it first")
        check_size(archive.unpacked_size)
        if minerl.recognises(archive):
            return minerl.read(archive, path.parent, game)
        if crafter.recognises(archive):
            if minerl.is_game(game):
                raise Unusable("it is of Crafter, and the data set is not. --env chooses which")
            return crafter.read(archive, game)
    raise Unusable("it is a recording of neither Crafter nor MineRL. For a table, give --obs and --action")
