"""A game or a file that cannot be used is skipped with a reason, and the import goes on."""

from collections.abc import Callable
from dataclasses import dataclass

from sparring.datasets.matches import Match


class Unusable(Exception):
    """Why a game, or a whole file, is skipped."""


@dataclass(frozen=True)
class Skipped:
    source: str
    reason: str


Found = tuple[str, Match] | Skipped  # a game with its place, or why it cannot be used


def attempt(place: str, read: Callable[[], Match]) -> Found:
    try:
        return place, read()
    except Unusable as reason:
        return Skipped(place, str(reason))


def damaged(error: Exception) -> Unusable:
    return Unusable(f"it is cut off, or cannot be read: {error}")
