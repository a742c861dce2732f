"""A data set's steps end to end, in files that are mapped into memory. It can always be made again.

There is a row for each observation, so an episode's last row holds no step.
"""

import json
import math
import tempfile
from collections import Counter
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sparring.core import nested, spaces
from sparring.core.codec import Codec
from sparring.core.errors import InputError
from sparring.core.nested import Array, Nested
from sparring.datasets import pace
from sparring.datasets.episodes import DURATION, PLY, UNKNOWN, Episode, Subject

FORMAT, INDEX, TABLE = 1, "index.json", "episodes.npy"
EPISODE = np.dtype(
    [
        *((name, np.int64) for name in ("start", "steps", "game", "seat")),
        *((name, np.float64) for name in ("rating", "result", "return")),
        ("terminated", bool),
    ]
)


def _mask_width(subject: Subject) -> int:
    """The observations of a game in real time say what is allowed, in far less room."""
    return 0 if pace.is_real_time(subject.action_space) else Codec(subject.action_space).mask_width


def _blank_row(subject: Subject) -> dict[str, Nested]:
    flags = _mask_width(subject)
    return {
        "observation": spaces.blank(subject.observation_space, 1),
        "action": spaces.blank(subject.action_space, 1),
        "mask": np.zeros((1, -(-flags // 8)), np.uint8),  # eight flags to a byte
        "reward": np.zeros(1, np.float32),
        DURATION: np.zeros(1, np.int32),
        PLY: np.zeros(1, np.int32),
    }


def scratch(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros, in a mapped file that goes when they do."""
    if not math.prod(shape):
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


class FlatWriter:
    def __init__(self, folder: Path, subject: Subject, cleanup: ExitStack) -> None:
        folder.mkdir()
        self._folder = folder
        self._blank = _blank_row(subject)
        self._flags = _mask_width(subject)
        count = len(nested.leaves(self._blank))
        self._files = [cleanup.enter_context((folder / f"{n}.bin").open("wb")) for n in range(count)]
        self._table = bytearray()
        self._rows, self._masked, self._rewarded = 0, False, False
        self._sources, self._players = Counter[str](), set[str]()

    def add(self, episode: Episode) -> None:
        steps, infos, flags = len(episode), episode.infos, self._flags
        given = episode.flat_mask
        mask = np.ones((steps + 1, flags), bool) if given is None else _flags(given != 0, steps, flags)
        columns = {
            "observation": episode.observations,
            "action": nested.apply(lambda leaf: np.concatenate([leaf, leaf[-1:]]), episode.actions),
            "mask": np.packbits(mask, 1),
            "reward": np.append(episode.rewards, 0),
            DURATION: _counts(infos.get(DURATION), np.ones(steps + 1)),
            PLY: _counts(infos.get(PLY), np.arange(steps + 1)),
        }
        for file, like, leaf in zip(
            self._files, nested.leaves(self._blank), nested.leaves_like(self._blank, columns), strict=True
        ):
            leaf = np.ascontiguousarray(leaf, like.dtype)
            if leaf.size != (steps + 1) * like.size or not np.isfinite(leaf).all():
                number = len(self._table) // EPISODE.itemsize
                raise InputError(f"Episode {number} holds NaN or infinity, or does not fit its spaces.")
            file.write(leaf.data)
        total = float(episode.rewards.sum())
        facts = {
            "start": self._rows,
            "steps": steps,
            "game": episode.number("game", -1 - len(self._table)),  # unless it is given, one of its own
            "seat": episode.number("seat", 0),
            "rating": episode.number("rating"),
            "result": episode.number("result", total),
            "return": total,
            "terminated": episode.terminated,
        }
        self._table += np.array(tuple(facts.values()), EPISODE).tobytes()
        self._rows += steps + 1
        self._masked |= episode.mask is not None
        self._rewarded |= bool(episode.rewards.any())
        self._sources[str(episode.about.get("source", UNKNOWN))] += 1
        self._players.add(str(episode.about.get("player", "")))

    def finish(self, stamp: str, ratings: Array | None = None) -> None:
        for file in self._files:
            file.close()
        table = np.frombuffer(self._table, EPISODE)
        if ratings is not None:
            table["rating"] = ratings
        np.save(self._folder / TABLE, table)
        index = {"format": FORMAT, "stamp": stamp, "rows": self._rows, "sources": self._sources}
        index |= {"masked": self._masked, "rewarded": self._rewarded, "players": len(self._players - {""})}
        (self._folder / INDEX).write_text(json.dumps(index))


def _flags(mask: Array, steps: int, flags: int) -> Array:
    """Some programs give no mask for the last observation."""
    if mask.shape not in ((steps, flags), (steps + 1, flags)):
        raise InputError(f"An episode's masks have the shape {mask.shape}, not {(steps + 1, flags)}.")
    return np.concatenate([mask, mask[-1:]])[: steps + 1]


def _counts(given: Any, usual: Array) -> Array:
    is_ours = isinstance(given, np.ndarray) and given.shape == usual.shape and given.dtype.kind in "iu"
    return given if is_ours else usual


class Flat:
    def __init__(self, folder: Path, subject: Subject, stamp: str) -> None:
        """An OSError or a ValueError says that it must be made again."""
        index = json.loads((folder / INDEX).read_bytes())
        if (index.get("format"), index.get("stamp")) != (FORMAT, stamp):
            raise ValueError("it is of other data")
        self.rows, self.masked, self.rewarded = index["rows"], index["masked"], index["rewarded"]
        self.sources, self.players = index["sources"], index["players"]
        self.episodes: Array = np.load(folder / TABLE)
        self.flags, blank = _mask_width(subject), _blank_row(subject)
        mapped = [
            np.asarray(np.memmap(folder / f"{n}.bin", like.dtype, "r", shape=(self.rows, *like.shape[1:])))
            if math.prod(like.shape)
            else np.zeros((self.rows, 0), like.dtype)
            for n, like in enumerate(nested.leaves(blank))
        ]
        self.columns: dict[str, Nested] = nested.with_leaves(blank, mapped)

    @property
    def steps(self) -> int:
        return int(self.rows - len(self.episodes))

    def masks(self, rows: Array) -> Array | None:
        return np.unpackbits(self.columns["mask"][rows], 1, self.flags).view(bool) if self.masked else None

    def episode_of(self, rows: Array) -> Array:
        return np.asarray(self.starts.searchsorted(rows, "right") - 1)

    @cached_property
    def starts(self) -> Array:
        return np.ascontiguousarray(self.episodes["start"])
