"""Rows of cells as CSV, Markdown or LaTeX, in which any name stays plain text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

LATEX_WORDS = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}


def as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return re.sub(r"^(?=[-=+@\t\r])", "'", name)


def markdown(cells: list[list[str]]) -> str:
    rows = [
        [re.sub(r"[\\|`*_<>&~$[\]]", r"\\\g<0>", " ".join(cell.split())) for cell in row] for row in cells
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue()


def latex(cells: list[list[str]], alignment: str) -> str:
    def escaped(found: re.Match[str]) -> str:
        sign = found[0]
        return f"\\{LATEX_WORDS[sign]}{{}}" if sign in LATEX_WORDS else f"\\{sign}"

    def line(row: list[str]) -> str:
        texts = (re.sub(r"[\\~^<>|&%$#_{}]", escaped, " ".join(cell.split())) for cell in row)
        # The braces keep a row's first [ or * from becoming an option of the line break before it.
        return "{}" + " & ".join(texts) + r" \\"

    head, *rows = map(line, cells)
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", head, r"\hline", *rows, r"\end{tabular}", ""])
