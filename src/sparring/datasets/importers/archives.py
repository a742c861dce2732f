"""The arrays of an .npz that holds one recorded episode."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sparring.core import limits
from sparring.core.nested import Array
from sparring.datasets.importers.replaying import Unusable

DAMAGE = (OSError, EOFError, ValueError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error)


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".npz" or zipfile.is_zipfile(path)


class Archive:
    """An array is unpacked only when it is asked for, and never from a pickle."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self.names = [name.removesuffix(".npy") for name in file.namelist() if name.endswith(".npy")]
        check_size(sum(each.file_size for each in file.infolist()) if self.names else 0)

    def __getitem__(self, name: str) -> Array:
        if name not in self.names:
            raise Unusable(f"it has no array '{name}'")
        with self._file.open(f"{name}.npy") as file:
            array: Array = np.lib.format.read_array(file, allow_pickle=False)
        if not array.ndim:
            raise Unusable(f"its '{name}' has no rows")
        return array

    def numbers(self, name: str, row: tuple[int, ...] = ()) -> Array:
        array = self[name]
        if array.shape[1:] != row:
            raise Unusable(f"the rows of its '{name}' have the shape {array.shape[1:]}, not {row}")
        if array.dtype.kind not in "biuf" or (array.dtype.kind == "f" and not np.isfinite(array).all()):
            raise Unusable(f"its '{name}' holds something other than finite numbers")
        return array

    def choices(self, name: str, count: int) -> Array:
        array = self.numbers(name)
        if len(wrong := array[~np.isin(array, np.arange(count))]):
            raise Unusable(f"its '{name}' holds {wrong[0]}, but should hold 0 to {count - 1}")
        return array.astype(np.int64)


def check_size(size: int) -> None:
    if size > limits.EPISODE_BYTES:
        raise Unusable(f"it unpacks to {size:,} bytes, and the limit is {limits.EPISODE_BYTES:,}")


def check_lengths(arrays: Mapping[str, Array], rows: int) -> None:
    for name, array in arrays.items():
        if len(array) != rows:
            raise Unusable(f"its arrays are of unequal length: '{name}' has {len(array)} rows, not {rows}")
