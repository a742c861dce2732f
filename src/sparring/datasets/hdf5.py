"""Nested arrays in an HDF5 file, written so that a full disk is an OSError and is never passed over."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from sparring.core.errors import InputError
from sparring.core.nested import Array

PACKED_BYTES = 4000  # below this, compression costs more space than it saves
_UNDATED = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
_UNDATED.set_obj_track_times(False)


@contextmanager
def creating(path: Path) -> Iterator[h5py.File]:
    access, creation = h5py.h5p.create(h5py.h5p.FILE_ACCESS), h5py.h5p.create(h5py.h5p.FILE_CREATE)
    creation.set_obj_track_times(False)
    access.set_libver_bounds(h5py.h5f.LIBVER_V110, h5py.h5f.LIBVER_LATEST)
    # With these buffers, an array is written only as it is collected, where h5py must ignore any error.
    access.set_sieve_buf_size(0)
    access.set_cache(0, 0, 0, 0)
    try:
        file = h5py.File(h5py.h5f.create(os.fsencode(path), fcpl=creation, fapl=access))
        try:
            yield file
        except BaseException:
            with suppress(OSError, RuntimeError):  # the first error is the one to tell
                file.close()
            raise
        file.close()
    except (OSError, RuntimeError, ValueError, KeyError) as error:
        if found := re.search(r"errno = (\d+), error message", str(error)):  # HDF5 gives it only in words
            raise OSError(int(found[1]), os.strerror(int(found[1])), str(path)) from None
        raise


def store(group: Any, columns: Mapping[str, Any]) -> None:
    for name, column in columns.items():
        if not isinstance(name, str) or "/" in name or name in ("", "."):
            raise InputError(f"A data set cannot have a part named {name!r}. Use text without a '/'.")
        if isinstance(column, tuple):
            column = {f"_index_{place}": part for place, part in enumerate(column)}
        if isinstance(column, dict):
            store(group.create_group(name), column)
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


def unnested(about: Mapping[str, Any], within: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in about.items():
        flat |= unnested(value, f"{within}{key}/") if isinstance(value, dict) else {within + key: value}
    return flat
