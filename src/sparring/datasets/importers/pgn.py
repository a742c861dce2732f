"""Portable Game Notation, as chess and Othello write it: tags, then moves."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sparring.core import limits
from sparring.datasets.importers.replaying import Unusable

TAG = re.compile(r'\[\s*(\w+)\s+"((?:[^"\\]|\\.)*)"\s*\]')
_TOKEN = re.compile(r"\{[^}]*\}?|;[^\n]*|[()]|\$\d+|\d+\.+|[^\s{;()$]+")
RESULTS = {"1-0": 1.0, "0-1": -1.0, "1/2-1/2": 0.0, "½-½": 0.0}  # for the side that is named first
_ENDING = re.compile(r"\*|1/2-1/2|½-½|(?!0-0)\d+-\d+")


@dataclass
class Written:
    line: int
    tags: dict[str, str] = field(default_factory=dict)  # by their names in lower case
    text: str = ""

    def moves(self) -> tuple[list[str], str | None]:
        """Without comments and variations; and the result that closes them, if one does."""
        if len(self.text) > limits.GAME_CHARACTERS:
            raise Unusable(f"it is longer than the limit of {limits.GAME_CHARACTERS:,} characters")
        moves, depth = list[str](), 0
        for token in _TOKEN.findall(self.text):
            depth += (token == "(") - (token == ")")
            if depth or token[0] in "{;)$" or token.strip(".!?").isdecimal() or not token.strip(".!?"):
                continue
            if _ENDING.fullmatch(token):
                return moves, token
            moves.append(token.rstrip("!?"))
        return moves, None

    def player(self, side: str) -> dict[str, Any]:
        name, rating = " ".join(self.tags.get(side, "").split()), self.tags.get(f"{side}elo", "")
        known = {"rating": float(rating)} if rating.isdecimal() and int(rating[:9]) else {}
        return {"player": "" if name == "?" else name, **known}


def games(lines: Iterable[str]) -> Iterator[Written]:
    game, is_commenting = None, False
    for number, line in enumerate(lines, 1):
        line = line.strip().lstrip("\ufeff")  # which files that were joined keep in the middle
        tag = TAG.match(line)
        if tag and not (is_commenting and tag[1].lower() != "event"):
            if game and (game.text or tag[1].lower() in game.tags):
                yield game
                game = None
            game, is_commenting = game or Written(number), False
            game.tags |= {
                name.lower(): re.sub(r"\\([\\\"])", r"\1", value) for name, value in TAG.findall(line)
            }
        elif line and not line.startswith("%") and game and len(game.text) <= limits.GAME_CHARACTERS:
            game.text += line + "\n"
            if "{" in line or "}" in line:
                is_commenting = line.rfind("{") > line.rfind("}")
    if game:
        yield game
