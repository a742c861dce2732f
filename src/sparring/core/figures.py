"""Writing a figure of Matplotlib's."""

from pathlib import Path
from typing import Any

from sparring.core import files

SUFFIXES = (".png", ".pdf", ".svg")


def save_figure(figure: Any, path: Path) -> None:
    import matplotlib

    # Publishers refuse the Type 3 fonts that a PDF would otherwise have.
    with files.replacing(path) as partial, matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(partial, format=path.suffix[1:].lower())
