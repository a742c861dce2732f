"""A Minari data set, opened without running any code that it names."""

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any
from zlib import crc32

import gymnasium
from filelock import FileLock

from sparring.core import spaces
from sparring.core.errors import InputError, check_format
from sparring.datasets.episodes import Episode, Subject
from sparring.datasets.flat import Flat, FlatWriter
from sparring.games.settings import GameSettings

log = logging.getLogger(__name__)

FORMAT = 1
DATA, METADATA, CACHE = "data", "metadata.json", "cache"
OURS = "sparring"  # the key of the metadata under which we keep what Minari has no place for
_DAMAGE = (OSError, ValueError, KeyError, TypeError, AssertionError, AttributeError, NotImplementedError)
_STAMPED_BYTES = 1_000_000


def minari_root() -> Path:
    return Path(os.environ.get("MINARI_DATASETS_PATH") or Path.home() / ".minari" / "datasets")


def locate(name: str | PathLike[str]) -> Path | None:
    path = Path(name)
    places = (path, path.parent if path.name == DATA else path, minari_root() / path)
    return next((each for each in places if (each / DATA / METADATA).is_file()), None)


class Dataset:
    """By its folder, or by its id under the local Minari root."""

    def __init__(self, name: str | PathLike[str]) -> None:
        from minari.dataset.minari_storage import MinariStorage

        if (found := locate(name)) is None:
            raise InputError(
                f"There is no data set at {os.fspath(name)}, nor of that id in {minari_root()}. "
                "`sparring data import` and `sparring record` make one."
            )
        self.path = found.resolve()
        try:
            self.metadata = json.loads((self.path / DATA / METADATA).read_bytes())
            if not {"observation_space", "action_space"} <= self.metadata.keys():
                raise InputError(  # Minari would find them by importing whatever env_spec names
                    f"The data set {found} does not state its spaces. Save it again with a newer Minari."
                )
            self._storage = MinariStorage.read(self.path / DATA)
            self.subject = self._subject(self.metadata.get(OURS))
            self.episodes = int(self.metadata["total_episodes"])
            self.steps = int(self.metadata["total_steps"])
        except ImportError as error:
            raise InputError(f"The data set {found} needs another package: {error}") from None
        except _DAMAGE as error:
            raise InputError(f"The data set {found} is damaged: {error!r}.") from None
        if not self.steps:
            raise InputError(f"The data set {found} is empty.")

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Dataset({str(self.path)!r})"

    def read(self, numbers: Iterable[int]) -> Iterator[Episode]:
        """Whole episodes, with all that was stored about them."""
        numbers = list(numbers)
        try:
            stored = zip(
                self._storage.get_episodes(numbers), self._storage.get_episode_metadata(numbers), strict=True
            )
            for steps, about in stored:
                if len(steps["rewards"]):
                    yield Episode(
                        steps["observations"],
                        steps["actions"],
                        steps["rewards"],
                        bool(steps["terminations"][-1]),
                        steps["infos"] or {},
                        {"game": steps["id"], **about},
                    )
        except _DAMAGE as error:
            raise InputError(f"The data set {self.path} is damaged: {error!r}.") from None

    @cached_property
    def flat(self) -> Flat:
        """Kept beside the data or, where that cannot be written to, among the temporary files."""
        stamp = stamp_of(self.path)
        spare = Path(tempfile.gettempdir(), f"sparring-{crc32(bytes(Path.home())):08x}-{stamp}")
        home = self.path if os.access(self.path, os.W_OK) else spare
        for folder in (self.path, home):
            if flat := self._cached(folder, stamp):
                return flat
        home.mkdir(exist_ok=True, mode=0o700)
        with FileLock(home / f".{CACHE}.lock"):
            return self._cached(home, stamp) or self._flatten(home / CACHE, stamp)

    def _cached(self, folder: Path, stamp: str) -> Flat | None:
        try:
            return Flat(folder / CACHE, self.subject, stamp)
        except (OSError, ValueError, KeyError, EOFError):
            return None

    def _flatten(self, folder: Path, stamp: str) -> Flat:
        log.info(
            f"Preparing the {self.episodes:,} episodes of {self.path.name} for training. This is done once."
        )
        shutil.rmtree(folder, ignore_errors=True)
        with ExitStack() as cleanup:
            writer = FlatWriter(folder, self.subject, cleanup)
            for episode in self.read(range(self.episodes)):
                writer.add(episode)
            writer.finish(stamp)
        return Flat(folder, self.subject, stamp)

    def _subject(self, ours: dict[str, Any] | None) -> Subject:
        if ours is None:
            seen, done = self._storage.observation_space, self._storage.action_space
            spaces.parts(seen), spaces.parts(done)  # refuses what cannot be learned from
            return Subject(seen, done, _registered_game(self.metadata.get("env_spec")))
        check_format(ours["format"], FORMAT, self.path)
        return Subject(
            spaces.from_json(ours["observation_space"]),
            spaces.from_json(ours["action_space"]),
            game=ours["game"] and GameSettings.model_validate(ours["game"]),
            **{key: ours[key] for key in ("seats", "zero_sum", "observation_names", "action_words")},
        )


def stamp_of(folder: Path) -> str:
    """It changes when episodes are added or replaced, but not when the folder is copied."""
    running = 0
    for path in sorted(path for path in (folder / DATA).iterdir() if path.is_file()):
        with path.open("rb") as file:
            running = crc32(f"{path.stat().st_size}".encode() + file.read(_STAMPED_BYTES), running)
            file.seek(max(0, path.stat().st_size - _STAMPED_BYTES))
            running = crc32(file.read(), running)
    return f"{running:08x}"


def _registered_game(env_spec: str | None) -> GameSettings | None:
    """Only one that is known already, and was played as it is registered."""
    given = json.loads(env_spec or "{}")
    known = gymnasium.registry.get(given.get("id", ""))
    is_plain = (
        known and not given.get("additional_wrappers") and given.get("entry_point") == known.entry_point
    )
    kwargs = {key: value for key, value in given.get("kwargs", {}).items() if key != "render_mode"}
    return GameSettings(id=given["id"]) if known and is_plain and kwargs == known.kwargs else None
