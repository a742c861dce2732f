"""What there is in Skirmish, what it costs and how it fights. Lengths are in steps, and times in ticks."""

from typing import NamedTuple

import numpy as np

from sparring.core.nested import Array

KINDS = ("nothing", "base", "barracks", "tower", "spear", "archer", "rider", "worker", "mine")
NOTHING, BASE, BARRACKS, TOWER, SPEAR, ARCHER, RIDER, WORKER, MINE = range(len(KINDS))

FUNCTIONS = {
    "noop": (),
    "move": ("queued", "units", "target_place"),
    "attack_move": ("queued", "units", "target_place"),
    "attack": ("queued", "units", "target_unit"),
    "gather": ("queued", "units", "target_unit"),
    "build_barracks": ("queued", "units", "target_place"),
    "build_tower": ("queued", "units", "target_place"),
    "train_spear": ("repeat",),
    "train_archer": ("repeat",),
    "train_rider": ("repeat",),
    "train_worker": ("repeat",),
}
# A unit's order is the function that gave it, so one that is idle has the order NOOP.
NOOP, MOVE, ATTACK_MOVE, ATTACK, GATHER, BUILD_BARRACKS, BUILD_TOWER, TRAIN_SPEAR = range(8)
MAKES = BUILD_BARRACKS - BARRACKS  # a kind + MAKES is the function that makes it

TICKS = 720  # after which what each side owns decides
FIRST_ORE, FIRST_WORKERS = 30, 3
BASE_SUPPLY, BARRACKS_SUPPLY, MOST_SUPPLY, MOST_BUILDINGS = 8, 4, 16, 5
MINE_ORE, DIGGERS, DIGGING = 600, 5, 3  # a mine has room for so many of a side, who take so long for 1 ore
SIGHT, ALERT = 5, 4  # a soldier goes for the enemies within ALERT by itself
RELOAD, FIGHT_LASTS = 3, 6
HEALING_REACH, HEALING = 3, 2  # near its base, a unit that is not fighting regains 1 health in so many ticks
NEAR_HOME = 8


class Stats(NamedTuple):
    cost: int = 0
    time: int = 0  # to build or to train
    health: int = 0
    damage: int = 0  # give or take 1, and doubled against its prey
    reach: int = 0
    pace: int = 0  # ticks a step


_SHARED = {
    BASE: Stats(cost=100, health=150, damage=2, reach=2),
    BARRACKS: Stats(cost=40, time=24, health=100),
    TOWER: Stats(cost=30, time=24, health=64, damage=5, reach=4),
    WORKER: Stats(cost=28, time=14, health=24, damage=2, reach=1, pace=2),
    MINE: Stats(health=MINE_ORE),
}
FACTIONS = {
    "guild": {
        SPEAR: Stats(cost=20, time=13, health=40, damage=5, reach=1, pace=2),
        ARCHER: Stats(cost=20, time=13, health=29, damage=5, reach=3, pace=2),
        RIDER: Stats(cost=22, time=13, health=32, damage=6, reach=1, pace=1),
    },
    "horde": {
        SPEAR: Stats(cost=17, time=11, health=32, damage=5, reach=1, pace=2),
        ARCHER: Stats(cost=17, time=11, health=23, damage=5, reach=3, pace=2),
        RIDER: Stats(cost=19, time=11, health=25, damage=6, reach=1, pace=1),
    },
    "legion": {
        SPEAR: Stats(cost=24, time=16, health=46, damage=6, reach=1, pace=2),
        ARCHER: Stats(cost=24, time=16, health=34, damage=6, reach=3, pace=2),
        RIDER: Stats(cost=26, time=16, health=37, damage=7, reach=1, pace=1),
    },
}
# Each of the Stats, as [factions, kinds].
STATS: dict[str, Array] = {
    name: np.array(
        [
            [getattr((_SHARED | own).get(kind, Stats()), name) for kind in range(len(KINDS))]
            for own in FACTIONS.values()
        ]
    )
    for name in Stats._fields
}

PREY, HUNTER = np.zeros((2, len(KINDS)), np.int64)
PREY[[SPEAR, RIDER, ARCHER]] = RIDER, ARCHER, SPEAR
HUNTER[[RIDER, ARCHER, SPEAR]] = SPEAR, RIDER, ARCHER
