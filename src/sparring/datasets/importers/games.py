"""From files of written games, known by their content, to episodes."""

import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from sparring.core import limits
from sparring.datasets.importers import chess, hanab_live, othello, pgn
from sparring.datasets.importers.replaying import Match, Unusable

GZIP = b"\x1f\x8b"
OPENING_LINES = 200  # within which a file must show what it is
DAMAGE = (OSError, EOFError, zlib.error)


@dataclass(frozen=True)
class Skipped:
    source: str
    reason: str


def open_text(path: Path) -> TextIO:
    """Plain or gzipped. A byte that is not UTF-8 stays visible, as in \\xe9."""
    with path.open("rb") as file:
        opener = gzip.open if file.read(2) == GZIP else io.open
    text: TextIO = opener(path, "rt", encoding="utf-8-sig", errors="backslashreplace")
    return text


def lines_of(file: TextIO) -> Iterator[str]:
    while line := file.readline(limits.JSON_CHARACTERS + 1):
        if "\0" in line:
            raise Unusable("it is not UTF-8 text. If it is UTF-16, save it as UTF-8")
        yield line


def matches(path: Path) -> Iterator[tuple[str, Match] | Skipped]:
    """Each game with its place, or why it cannot be used."""
    try:
        with open_text(path) as file:
            for place, replay in _games(lines_of(file)):
                try:
                    yield f"{path}, {place}", replay()
                except Unusable as reason:
                    yield Skipped(f"{path}, {place}", str(reason))
    except Unusable as reason:
        yield Skipped(str(path), str(reason))
    except DAMAGE as error:
        yield Skipped(str(path), f"it is cut off, or cannot be read: {error}")


def _games(lines: Iterator[str]) -> Iterator[tuple[str, Callable[[], Match]]]:
    opening = list(islice(lines, OPENING_LINES))
    lines, start = chain(opening, lines), "".join("".join(opening).split())[:2]
    if any(pgn.TAG.match(line.strip()) for line in opening):
        for number, game in enumerate(pgn.games(lines), 1):
            yield f"game {number} (line {game.line})", partial(_replay_pgn, game)
    elif start[:1] == "{" or start == "[{":
        for number, document in enumerate(_documents(lines), 1):
            yield f"game {number}", partial(_replay_json, document)
    else:
        raise Unusable("it is neither PGN nor hanab.live JSON. For a table, give --obs and --action")


def _replay_pgn(game: pgn.Written) -> Match:
    return othello.replay(game) if othello.recognises(game) else chess.replay(game)


def _replay_json(document: object) -> Match:
    if not isinstance(document, dict) or not hanab_live.recognises(document):
        raise Unusable("it is JSON, but no game of hanab.live")
    return hanab_live.replay(document)


def _documents(lines: Iterator[str]) -> Iterator[object]:
    """One game, a list of them, or one after another."""
    text = io.StringIO()
    for line in lines:
        if text.write(line) and text.tell() > limits.JSON_CHARACTERS:
            raise Unusable(f"it is longer than the limit of {limits.JSON_CHARACTERS:,} characters. Split it")
    whole, place = text.getvalue().strip(), 0
    while place < len(whole):
        try:
            document, place = json.JSONDecoder().raw_decode(whole, place)
        except (ValueError, RecursionError) as error:
            raise Unusable(f"it is cut off, or is not valid JSON: {error}") from None
        yield from document if isinstance(document, list) else [document]
        while whole[place : place + 1].isspace():
            place += 1
