"""Writing a Minari data set, which appears whole or not at all.

Episodes go into Minari's HDF5 layout directly. Its own writer takes several times the time and the space.
"""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike, fspath
from pathlib import Path

import numpy as np

from sparring.core import files, spaces
from sparring.core.errors import InputError
from sparring.core.nested import Array
from sparring.datasets import hdf5
from sparring.datasets.dataset import CACHE, DATA, FORMAT, METADATA, OURS, minari_root, stamp_of
from sparring.datasets.episodes import Episode, Subject
from sparring.datasets.flat import FlatWriter

EPISODES = "main_data.hdf5"
MINARI_VERSION = "0.5.0"  # of the layout
MINARI_ID = re.compile(r"([-\w]{2,}/)*[-\w]+-v\d+")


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
        self._file = cleanup.enter_context(hdf5.creating(folder / DATA / EPISODES))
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
        hdf5.store(group, columns)
        group.attrs.update(hdf5.unnested({**episode.about, "id": self.episodes, "total_steps": len(episode)}))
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
    prefix = f".{path.name}.partial-"
    with files.making(path.parent), tempfile.TemporaryDirectory(prefix=prefix, dir=path.parent) as scratch:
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
