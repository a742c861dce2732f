"""The game's abilities and kinds of unit, by the game's own numbers.

Agents and data sets know these by their places in the two tables, so no row is ever added, moved or removed.
A row may gain further numbers and names.
"""

import csv
from importlib.resources import files
from typing import NamedTuple

NONE, PLACE, UNIT, AUTOCAST = "none", "place", "unit", "autocast"  # what an ability can be aimed at
NO_OP = "no_op"
RACES = ("terran", "zerg", "protoss", "random")  # the API numbers them from 1
LAST_LOOP = 2**19  # where the game stops by itself

_SUFFIXES = {NONE: "", PLACE: "_at", UNIT: "_on", AUTOCAST: "_autocast"}
_ARGUMENTS = {
    NONE: ("queued", "repeat", "units"),
    PLACE: ("queued", "units", "target_place"),
    UNIT: ("queued", "units", "target_unit"),
    AUTOCAST: ("units",),
}


class Ability(NamedTuple):
    name: str
    numbers: tuple[int, ...]  # the general one, which suits any unit, and then those of particular units
    targets: tuple[str, ...]
    in_replays: tuple[str, ...]  # what sc2reader calls it


class Function(NamedTuple):
    """An ability, aimed in one way."""

    ability: int
    target: str


def _table(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((files(__package__) / name).read_text("utf-8").splitlines()))


def _numbers(row: dict[str, str]) -> tuple[int, ...]:
    return tuple(map(int, row["numbers"].split()))


ABILITIES = [
    Ability(row["name"], _numbers(row), tuple(row["targets"].split()), tuple(row["in_replays"].split()))
    for row in _table("abilities.csv")
]
ABILITY_OF = {number: place for place, each in enumerate(ABILITIES, 1) for number in each.numbers}

_AIMED = [(ability, target) for ability in ABILITIES for target in ability.targets]
FUNCTIONS = [Function(0, NONE), *(Function(ability.numbers[0], target) for ability, target in _AIMED)]
ARGUMENTS_OF = {NO_OP: ()} | {each.name + _SUFFIXES[target]: _ARGUMENTS[target] for each, target in _AIMED}
FUNCTION_OF = {
    Function(number, target): place
    for place, (ability, target) in enumerate(_AIMED, 1)
    for number in ability.numbers
}

_UNITS = _table("units.csv")
KINDS = [*(row["name"] for row in _UNITS), "other"]  # numbered from 1, since 0 is an empty row
KIND_OF = {number: kind for kind, row in enumerate(_UNITS, 1) for number in _numbers(row)}
OTHER_KIND = len(KINDS)
