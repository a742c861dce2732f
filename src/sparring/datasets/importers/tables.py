"""The columns of a CSV file or of an .npz, by name."""

import csv
import re
import zipfile
from collections.abc import Container, Iterable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from sparring.core.errors import InputError, unknown
from sparring.core.nested import Array
from sparring.datasets.importers.games import DAMAGE, lines_of, open_text
from sparring.datasets.importers.replaying import Unusable

SEPARATORS = ",;\t|"
THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
KEY, GAPS = re.compile(r"\d|[^\W\d_]+"), ("nan", "na", "null", "inf")
TRUTHS = {"true": "1", "false": "0"}


def read_columns(
    path: Path, names: Sequence[str], numeric: Iterable[str], labels: Container[str]
) -> dict[str, Array]:
    """Numbers where a column holds nothing else, and otherwise words. `labels` stay as they are written."""
    try:
        if zipfile.is_zipfile(path):
            return _arrays(path, names)
        with open_text(path) as file:
            return _cells(path, lines_of(file), names, set(numeric), labels)
    except (*DAMAGE, Unusable, csv.Error, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read: {error}.") from None


def _find(path: Path, name: str, headings: Sequence[str]) -> int:
    for same in (str.strip, lambda text: text.strip().casefold()):
        places = [place for place, heading in enumerate(headings) if same(heading) == same(name)]
        if len(places) > 1:
            raise InputError(f"{path} has {len(places)} columns named '{name}'. Rename all but one.")
        if places:
            return places[0]
    raise InputError(f"{path}: {unknown('column', name, map(str.strip, headings))}")


def _arrays(path: Path, names: Sequence[str]) -> dict[str, Array]:
    with np.load(path, allow_pickle=False) as archive:
        if "[Content_Types].xml" in archive.files:
            raise InputError(f"{path} is a workbook. Save it as CSV.")
        return {name: np.asarray(archive[archive.files[_find(path, name, archive.files)]]) for name in names}


def _cells(
    path: Path, lines: Iterable[str], names: Sequence[str], numeric: set[str], labels: Container[str]
) -> dict[str, Array]:
    numbered = enumerate(lines, 1)
    is_blank = re.compile(rf'[\s"{SEPARATORS}]*$|sep=.$').match
    first, header = next(((number, line) for number, line in numbered if not is_blank(line)), (0, ""))
    if not header:
        raise InputError(f"{path} is empty.")
    wanted = {name.strip().casefold() for name in names}

    def found(separator: str) -> tuple[int, int]:
        headings = next(csv.reader([header], delimiter=separator, skipinitialspace=True))
        return len(wanted & {heading.strip().casefold() for heading in headings}), len(headings)

    separator = max(SEPARATORS, key=found)
    reader = csv.reader(
        chain([header], (line for _, line in numbered)), delimiter=separator, skipinitialspace=True
    )
    headings = next(reader)
    places = {name: _find(path, name, headings) for name in names}
    rows, cells = [], {name: list[str]() for name in names}
    for row in reader:
        if not any(map(str.strip, row)):
            continue
        rows.append(first - 1 + reader.line_num)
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
