"""From files of replays, known by their content, to episodes. This alone works without the extra."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sparring.core import limits
from sparring.core.imports import check_extra
from sparring.datasets.importers.skipping import Unusable, damaged
from sparring.datasets.matches import Match

ARCHIVE, TITLE = b"MPQ\x1b", b"StarCraft II replay"
OPENING = 64  # bytes, within which a replay has both

Reader = Callable[[bytes], Match]


def is_replay(path: Path) -> bool:
    """One that is only named so counts too, to be told that it is none."""
    try:
        with path.open("rb") as file:
            return _opens_as_one(file.read(OPENING)) or path.suffix.lower() == ".sc2replay"
    except OSError:
        return False


@contextmanager
def reader(link: Mapping[str, Any] | None) -> Iterator[Reader]:
    """Through the game that `link` names, or else without one."""
    if link is None:
        yield _build_orders
        return
    check_extra("sc2", "starcraft")
    from sparring.datasets.importers.starcraft.extraction import Extractor

    with closing(Extractor(link)) as extractor:
        yield extractor.read


def replayed(path: Path, read: Reader) -> Match:
    try:
        with path.open("rb") as file:
            data = file.read(limits.REPLAY_BYTES + 1)
    except OSError as error:
        raise damaged(error) from None
    if not _opens_as_one(data):
        raise Unusable("it does not begin as a replay of StarCraft II does")
    if len(data) > limits.REPLAY_BYTES:
        raise Unusable(f"it is larger than the limit of {limits.REPLAY_BYTES:,} bytes")
    match = read(data)
    if not match.episodes:
        raise Unusable("it has no commands")
    return match


def rating(stated: float | None) -> float:
    """Where the game knows none, it writes 0, −36400 or nothing."""
    return float(stated) if stated is not None and 0 < stated < math.inf else math.nan


def check_duel(players: int) -> None:
    if players != 2:
        raise Unusable(f"only games of two players are supported, and it has {players}")


def _opens_as_one(data: bytes) -> bool:
    return data.startswith(ARCHIVE) and TITLE in data[:OPENING]


def _build_orders(data: bytes) -> Match:
    check_extra("sc2reader", "starcraft")
    from sparring.datasets.importers.starcraft import build_orders, replays

    return build_orders.match_of(replays.read(data))
