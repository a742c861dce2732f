"""The columns of a CSV file or of an .npz, by name."""

import csv
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice, product
from pathlib import Path

import numpy as np

from sparring.core.errors import InputError, unknown
from sparring.core.nested import Array
from sparring.datasets.importers.archives import is_archive, open_archive
from sparring.datasets.importers.skipping import Unusable
from sparring.datasets.importers.text import lines_of

HEADER_LINES = 30  # within which the headings must stand
SEPARATORS = ",;\t|"
THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
KEY, GAPS = re.compile(r"\d|[^\W\d_]+"), ("nan", "na", "null", "inf")
TRUTHS = {"true": "1", "false": "0"}


def read_columns(
    path: Path, names: Sequence[str], numeric: Iterable[str], labels: Container[str]
) -> dict[str, Array]:
    """Numbers where a column holds nothing else, and otherwise words. `labels` stay as they are written."""
    try:
        if is_archive(path):
            return _arrays(path, names)
        with closing(lines_of(path)) as lines:
            return _cells(path, lines, names, set(numeric), labels)
    except (Unusable, csv.Error) as error:
        raise InputError(f"{path}: {error}.") from None


def _find(path: Path, name: str, headings: Sequence[str]) -> int:
    for same in (str.strip, lambda text: text.strip().casefold()):
        places = [place for place, heading in enumerate(headings) if same(heading) == same(name)]
        if len(places) > 1:
            raise InputError(f"{path} has {len(places)} columns named '{name}'. Rename all but one.")
        if places:
            return places[0]
    raise InputError(f"{path}: {unknown('column', name, map(str.strip, headings))}")


def _arrays(path: Path, names: Sequence[str]) -> dict[str, Array]:
    with open_archive(path) as archive:
        if archive.is_workbook:
            raise InputError(f"{path} is a workbook. Save it as CSV.")
        return {name: archive[archive.names[_find(path, name, archive.names)]] for name in names}


def _header(opening: list[str], names: Sequence[str]) -> tuple[int, str]:
    """The line and the separator that show the most of those names. A title may stand above them."""
    wanted = {name.strip().casefold() for name in names}

    def shown(place: tuple[int, str]) -> tuple[int, int]:
        cells = next(csv.reader([opening[place[0]]], delimiter=place[1], skipinitialspace=True), [])
        return len(wanted & {cell.strip().casefold() for cell in cells}), sum(map(bool, cells))

    return max(product(range(len(opening)), SEPARATORS), key=shown)


def _cells(
    path: Path, lines: Iterator[str], names: Sequence[str], numeric: set[str], labels: Container[str]
) -> dict[str, Array]:
    if not "".join(opening := list(islice(lines, HEADER_LINES))).strip():
        raise InputError(f"{path} is empty.")
    above, separator = _header(opening, names)
    reader = csv.reader(chain(opening[above:], lines), delimiter=separator, skipinitialspace=True)
    headings = next(reader)
    places = {name: _find(path, name, headings) for name in names}
    rows, cells = [], {name: list[str]() for name in names}
    for row in reader:
        if not any(map(str.strip, row)):
            continue
        rows.append(above + reader.line_num)
        if any(map(str.strip, row[len(headings) :])):
            raise InputError(
                f"{path}, row {rows[-1]}, has {len(row)} cells under {len(headings)} headings. "
                "If numbers have decimal commas, separate the cells with semicolons."
            )
        for name, place in places.items():
            if not (cell := row[place].strip() if place < len(row) else ""):
                raise InputError(f"{path}, row {rows[-1]}: the cell of '{name}' is empty.")
            cells[name].append(cell)
    if not rows:
        raise InputError(f"{path} has headings, but no rows.")
    if separator != ";":
        for name in filter(lambda name: name not in labels and _may_mark_thousands(cells[name]), names):
            raise InputError(
                f"{path}: the commas in '{name}' could be decimal, or mark thousands. Remove them."
            )
    return {
        name: np.array(cells[name])
        if name in labels
        else _column(path, name, cells[name], rows, name in numeric)
        for name in places
    }


def _may_mark_thousands(cells: list[str]) -> bool:
    with_commas = [cell for cell in cells if "," in cell]
    return bool(with_commas) and all(map(THOUSANDS.fullmatch, with_commas))


def _column(path: Path, name: str, cells: list[str], rows: list[int], is_numeric: bool) -> Array:
    has_points = any("." in cell for cell in cells)
    numbers = np.array([_number(cell if has_points else cell.replace(",", ".")) for cell in cells])
    if not len(faulty := np.flatnonzero(~np.isfinite(numbers))):
        return numbers
    # Keys such as 1, 2 and space are words, but a gap or a slip among numbers is a fault.
    are_keys = all(KEY.fullmatch(cell) and cell.lower() not in GAPS for cell in {*cells})
    if is_numeric or (len(faulty) < len(cells) / 2 and not are_keys):
        row, cell = rows[faulty[0]], cells[faulty[0]]
        raise InputError(f"{path}, row {row}: '{name}' is '{cell:.40}', but should be a finite number.")
    return np.array(cells)


def _number(cell: str) -> float:
    try:
        return float(TRUTHS.get(cell.lower(), cell).replace("−", "-"))
    except ValueError:
        return np.nan
