"""The bots' levels and strategies. `bot:hard` draws a strategy for each game; `bot:hard-rush` keeps to one."""

from typing import NamedTuple


class Level(NamedTuple):
    hands: int  # the fewest ticks between two commands
    slips: int  # in a hundred decisions, those at which it lets the time pass instead
    wits: int  # in a hundred chances, those at which it counters, aims, or weighs the armies before it fights
    workers_short: int  # of what its strategy asks for


class Strategy(NamedTuple):
    opening: int  # workers before the first barracks
    workers: int  # in the end
    towers: int
    wave: int  # soldiers with which it attacks
    scouts: int  # 1 if it sends a worker to see what the enemy trains


LEVELS = {
    "easy": Level(hands=10, slips=45, wits=0, workers_short=2),
    "medium": Level(hands=7, slips=30, wits=30, workers_short=1),
    "hard": Level(hands=5, slips=18, wits=60, workers_short=1),
    "very-hard": Level(hands=3, slips=5, wits=90, workers_short=0),
}
STRATEGIES = {
    "rush": Strategy(opening=4, workers=6, towers=0, wave=3, scouts=0),
    "economy": Strategy(opening=7, workers=8, towers=0, wave=7, scouts=0),
    "counter": Strategy(opening=5, workers=7, towers=0, wave=5, scouts=1),
    "fortress": Strategy(opening=5, workers=7, towers=2, wave=7, scouts=0),
}

# Each bot's level, and its strategy if it has only one.
MIXED = {f"bot:{level}": (level, None) for level in LEVELS}
PURE = {f"bot:{level}-{strategy}": (level, strategy) for level in LEVELS for strategy in STRATEGIES}
NAMES: dict[str, tuple[str, str | None]] = {**MIXED, **PURE}
