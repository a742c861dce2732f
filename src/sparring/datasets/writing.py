"""Writing a Minari data set, which appears whole or not at all.

Episodes go into Minari's HDF5 layout directly. Its own writer takes several times the time and the space.
"""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from sparring.core import files, spaces
from sparring.core.errors import InputError
from sparring.core.nested import Array
from sparring.datasets.dataset import CACHE, DATA, FORMAT, METADATA, OURS, minari_root, stamp_of
from sparring.datasets.episodes import Episode, Subject
from sparring.datasets.flat import FlatWriter

EPISODES = "main_data.hdf5"
MINARI_VERSION = "0.5.0"  # of the layout
MINARI_ID = re.compile(r"([-\w]{2,}/)*[-\w]+-v\d+")
PACKED_BYTES = 4000  # below this, compression costs more space than it saves
_UNDATED = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
_UNDATED.set_obj_track_times(False)


def destination(out: str | PathLike[str]) -> Path:
    """A name such as `mine/maze-v0` is an id under the Minari root, unless it starts in a folder here."""
    name, path = fspath(out), Path(out)
    is_id = isinstance(out, str) and MINARI_ID.fullmatch(name) and not Path(path.parts[0]).exists()
    path = minari_root() / path if is_id else path
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} exists and is not an empty folder. Choose another --out.")
    return path


class Writer:
    """The subject may be left open until the first episode is there."""

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        (folder / DATA).mkdir(parents=True)
        self._folder, self._cleanup = folder, cleanup
        self._file = cleanup.enter_context(h5py.File(folder / DATA / EPISODES, "w", libver="v110"))
        self.subject: Subject | None = None
        self.episodes = self.steps = 0
        self._ratings: Array | None = None

    def begin(self, subject: Subject) -> None:
        self.subject, self._flat = subject, FlatWriter(self._folder / CACHE, subject, self._cleanup)

    def add(self, episode: Episode) -> None:
        self._flat.add(episode)
        group = self._file.create_group(f"episode_{self.episodes}")
        is_last = np.arange(len(episode)) == len(episode) - 1
        columns = {
            "observations": episode.observations,
            "actions": episode.actions,
            "rewards": episode.rewards,
            "terminations": is_last & episode.terminated,
            "truncations": is_last & (not episode.terminated),
            "infos": episode.infos,
        }
        _store(group, columns)
        group.attrs.update(_unnested({**episode.about, "id": self.episodes, "total_steps": len(episode)}))
        self.episodes, self.steps = self.episodes + 1, self.steps + len(episode)

    def rate(self, ratings: Array) -> None:
        """Give every episode its rating, once all are there."""
        self._ratings = ratings
        for number, rating in enumerate(ratings):
            self._file[f"episode_{number}"].attrs["rating"] = rating

    def finish(self, identity: str) -> None:
        from minari.serialization import serialize_space

        assert self.subject
        self._file.close()
        both = {key: getattr(self.subject, key) for key in ("observation_space", "action_space")}
        ours = vars(self.subject) | {key: spaces.to_json(space) for key, space in both.items()}
        ours["game"] = self.subject.game and self.subject.game.model_dump(exclude_defaults=True)
        metadata = {
            "dataset_id": identity,
            "total_episodes": self.episodes,
            "total_steps": self.steps,
            "data_format": "hdf5",
            "jpeg_encoding": False,
            "minari_version": MINARI_VERSION,
            "dataset_size": round((self._folder / DATA / EPISODES).stat().st_size / 1e6, 1),
            **{key: serialize_space(space) for key, space in both.items()},
            OURS: {"format": FORMAT, **ours},
        }
        files.write(self._folder / DATA / METADATA, json.dumps(metadata))
        self._flat.finish(stamp_of(self._folder), self._ratings)


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    files.make_folder(path.parent)
    prefix = f".{path.name}.partial-"
    with tempfile.TemporaryDirectory(prefix=prefix, dir=path.parent) as scratch:
        with ExitStack() as cleanup:
            yield (writer := Writer(Path(scratch, DATA), cleanup))
            writer.finish(_identity(path))
        if destination(path).exists():  # another process may have taken it meanwhile
            path.rmdir()
        shutil.move(Path(scratch, DATA), path)


def _identity(path: Path) -> str:
    path, root = path.resolve(), minari_root().resolve()
    name = path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
    return name if MINARI_ID.fullmatch(name) else re.sub(r"[^-\w]", "-", path.name) + "-v0"


def _store(group: Any, columns: Mapping[str, Any]) -> None:
    for name, column in columns.items():
        if not isinstance(name, str) or "/" in name or name in ("", "."):
            raise InputError(f"A data set cannot have a part named {name!r}. Use text without a '/'.")
        if isinstance(column, tuple):
            column = {f"_index_{place}": part for place, part in enumerate(column)}
        if isinstance(column, dict):
            _store(group.create_group(name), column)
        elif (column := np.asarray(column)).nbytes > PACKED_BYTES:
            chunk = (min(len(column), max(1, 1_000_000 // column[0].nbytes)), *column.shape[1:])
            group.create_dataset(name, data=column, chunks=chunk, compression="gzip", compression_opts=1)
        elif column.dtype.kind in "biuf" and column.ndim and column.size:
            _store_numbers(group, name, column)
        else:
            group[name] = column


def _store_numbers(group: Any, name: str, column: Array) -> None:
    """As `group[name] = column`, in half the time. An episode can have dozens of small columns."""
    kind, shape = h5py.h5t.py_create(column.dtype, logical=True), h5py.h5s.create_simple(column.shape)
    stored = h5py.h5d.create(group.id, name.encode(), kind, shape, _UNDATED)
    stored.write(h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(column))


def _unnested(about: Mapping[str, Any], within: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in about.items():
        flat |= _unnested(value, f"{within}{key}/") if isinstance(value, dict) else {within + key: value}
    return flat
