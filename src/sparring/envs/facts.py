"""The numbers that a game reports in its `info` at the end of an episode."""

import re
import sys
from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np

from sparring.core import limits
from sparring.core.nested import Array

NAME = re.compile(rf"\w[\w ./-]{{0,{limits.NAME - 1}}}")  # of a metric. None is a formula to a spreadsheet
TAKEN = re.compile(r"score(_.*)?|low|high|cut")  # by the scores' own columns


def is_number(value: object) -> bool:
    """A finite one, or a flag."""
    value = value.item() if isinstance(value, np.generic) else value
    return isinstance(value, int | float) and abs(value) <= sys.float_info.max


def numbers_in(info: Mapping[Any, Any]) -> dict[str, float]:
    named = (key for key in info if isinstance(key, str) and is_number(info[key]) and NAME.fullmatch(key))
    return {
        f"info_{key}" if TAKEN.fullmatch(key) else key: float(info[key])
        for key in islice(named, limits.FACTS)
    }


def numbers_in_batch(infos: Any, ended: Array) -> tuple[dict[str, float], ...]:
    """Of a Gymnasium `VectorEnv`, whose flags under `_name` say which copies have that name."""
    columns = isinstance(infos, Mapping) and {
        key: (values, infos.get(f"_{key}", ended))
        for key, values in infos.items()
        if isinstance(values, np.ndarray) and values.shape == ended.shape and not str(key).startswith("_")
    }
    if not columns:
        return ()
    return tuple(
        numbers_in({key: each[row] for key, (each, has) in columns.items() if has[row]})
        for row in np.flatnonzero(ended)
    )
