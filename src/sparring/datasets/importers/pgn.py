"""Portable Game Notation, as chess and Othello write it: tags, then moves."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sparring.core import limits
from sparring.datasets.importers.skipping import Unusable

TAG = re.compile(r'\[\s*(\w+)\s*"((?:[^\\]|\\.)*?)"\s*\]\s*')  # many programs leave inner quotes bare
RESULTS = {"1-0": 1.0, "0-1": -1.0, "1/2-1/2": 0.0, "½-½": 0.0}  # for the side that is named first
_FIRST_TAG = re.compile(r'(?=\[Event\s*")', re.IGNORECASE)
_TOKEN = re.compile(r"\{[^}]*\}?|;[^\n]*|[()]|\$\d+|\d+\.+|[^\s{;()$]+")
_ENDING = re.compile(r"\*|1/2-1/2|½-½|(?!0-0)\d+-\d+")
_RATING = re.compile(r"[1-9]\d{0,4}(\.\d+)?")


@dataclass(frozen=True)
class Game:
    tags: dict[str, str]  # by their names in lower case
    moves: list[str]  # without comments and variations
    ending: str | None  # the result that closes them, if one does
    last_words: str  # the comment that closes the record, if one does

    def player(self, side: str) -> dict[str, Any]:
        name, rating = self.tags.get(side, ""), self.tags.get(f"{side}elo", "")
        known = {"rating": float(rating)} if _RATING.fullmatch(rating) else {}
        return {"player": "" if name == "?" else name, **known}


@dataclass
class Record:
    """One game's part of a file."""

    line: int
    tags: dict[str, str] = field(default_factory=dict)
    move_lines: list[str] = field(default_factory=list)
    characters: int = 0

    @property
    def is_too_long(self) -> bool:
        return self.characters > limits.GAME_CHARACTERS

    def read(self) -> Game:
        if self.is_too_long:
            raise Unusable(f"it is longer than the limit of {limits.GAME_CHARACTERS:,} characters")
        tokens = _TOKEN.findall("\n".join(self.move_lines))
        last_words = tokens[-1] if tokens and tokens[-1].startswith("{") else ""
        moves = list[str]()
        for word in _main_line(tokens):
            if _ENDING.fullmatch(word):
                return Game(self.tags, moves, word, last_words)
            moves.append(word.rstrip("!?"))
        return Game(self.tags, moves, None, last_words)


def records(lines: Iterable[str]) -> Iterator[Record]:
    """A record begins at a tag that follows moves, or that the last record has already."""
    record, is_commenting = None, False
    for number, line in _numbered(lines):
        place = 0
        while tag := TAG.match(line, place):
            name = tag[1].lower()
            if is_commenting and name != "event":  # a comment that is never closed spoils only its own game
                break
            if record is None or record.move_lines or name in record.tags:
                if record:
                    yield record
                record = Record(number)
            record.characters += len(tag[0])
            if not record.is_too_long:
                record.tags[name] = " ".join(re.sub(r'\\([\\"])', r"\1", tag[2]).split())
            place, is_commenting = tag.end(), False
        rest = line[place:]
        is_remark = rest.startswith("%") or (rest.startswith(";") and not is_commenting)
        if record and rest and not is_remark and not record.is_too_long:
            record.move_lines.append(rest)
            record.characters += len(rest) + 1
            if "{" in rest or "}" in rest:
                is_commenting = rest.rfind("{") > rest.rfind("}")
    if record:
        yield record


def _numbered(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Where files were joined, a game may begin in the middle of a line, after a byte-order mark."""
    for number, line in enumerate(lines, 1):
        for part in _FIRST_TAG.split(line.replace("\ufeff", "")):
            yield number, part[: limits.GAME_CHARACTERS + 1].strip()


def _main_line(tokens: Iterable[str]) -> Iterator[str]:
    """Without comments, variations, annotations and move numbers."""
    depth = 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        bare = token.strip(".…!?")
        if not depth and token[0] not in "{;)$" and bare and not bare.isdecimal():
            yield token
