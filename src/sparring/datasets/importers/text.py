"""The lines of a text file, plain or gzipped."""

import gzip
import io
import zlib
from collections.abc import Generator
from pathlib import Path

from sparring.core import limits
from sparring.datasets.importers.skipping import Unusable, damaged

GZIP = b"\x1f\x8b"


def lines_of(path: Path) -> Generator[str]:
    """A byte that is not UTF-8 stays visible, as in \\xe9."""
    try:
        with path.open("rb") as file:
            opener = gzip.open if file.read(2) == GZIP else io.open
        with opener(path, "rt", encoding="utf-8-sig", errors="backslashreplace") as text:
            while line := text.readline(limits.JSON_CHARACTERS + 1):
                if "\0" in line:
                    raise Unusable("it is not UTF-8 text. If it is UTF-16, save it as UTF-8")
                if len(line) > limits.JSON_CHARACTERS:
                    raise Unusable(f"a line is past the limit of {limits.JSON_CHARACTERS:,} characters")
                yield line
    except (OSError, EOFError, zlib.error) as error:
        raise damaged(error) from None
