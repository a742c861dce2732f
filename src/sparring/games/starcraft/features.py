"""A player's facts and units as numbers. Amounts enter by their square roots, to keep small ones apart."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from s2clientprotocol import raw_pb2 as raw
from s2clientprotocol import sc2api_pb2 as api

from sparring.core.nested import Array
from sparring.games.starcraft.vocabulary import (
    ABILITIES,
    ABILITY_OF,
    FUNCTIONS,
    KIND_OF,
    KINDS,
    OTHER_KIND,
    RACES,
)

HOUR = 80_640  # game loops
MOST_OF_A_KIND, MOST_BUFFS, MOST_ORDERS = 100, 4, 8  # more is shown as this many
UPGRADES = 512  # a flag for each of the game's numbers
WAITED = 512  # loops since the last command

# The API's fields, each with the amount that counts as 1.
PLAYER = {
    **dict.fromkeys(("minerals", "vespene"), 10_000),
    **dict.fromkeys(("food_cap", "food_used", "food_army", "food_workers", "army_count"), 200),
    **dict.fromkeys(("idle_worker_count", "warp_gate_count", "larva_count"), 50),
}
AMOUNTS = {
    **{"health": 2500, "shield": 1000, "energy": 200, "radius": 8, "weapon_cooldown": 64},
    **{"mineral_contents": 1800, "vespene_contents": 2500, "cargo_space_taken": 8, "cargo_space_max": 8},
    **dict.fromkeys(("assigned_harvesters", "ideal_harvesters"), 32),
    **dict.fromkeys(("attack_upgrade_level", "armor_upgrade_level", "shield_upgrade_level"), 3),
}
FLAGS = ("is_flying", "is_burrowed", "is_powered", "is_active", "is_hallucination", "add_on_tag")
SIDES = (raw.Self, raw.Enemy, raw.Ally, raw.Neutral)  # in the order of the rows
ORDER_BITS = len(ABILITIES).bit_length()

# What only a unit's owner knows, and all that anyone knows of a building under the fog.
PRIVATE = (
    *("orders", "passengers", "cargo_space_taken", "cargo_space_max", "add_on_tag"),
    *("assigned_harvesters", "ideal_harvesters", "weapon_cooldown"),
)
REMEMBERED = ("display_type", "alliance", "tag", "unit_type", "pos", "radius", "build_progress")

UNIT_FEATURES = (
    *("own", "enemy", "allied", "neutral", "remembered", "cloaked", *FLAGS),
    *("in_cargo", "last_selected", "last_targeted", "x", "y"),
    *("health_share", "shield_share", "build_progress", *AMOUNTS, "buffs", "orders", "order_progress"),
    *(f"order_bit_{bit}" for bit in range(ORDER_BITS)),
)
SCALARS = {
    "clock": 1,
    "waited": 1,
    "player": len(PLAYER),
    "race": len(RACES),
    "opponent": len(RACES),
    "own_units": len(KINDS),
    "upgrades": UPGRADES,
    "last_function": len(FUNCTIONS),
}


def root(amounts: Any, most: Any) -> Array:
    return np.sqrt(np.clip(np.divide(amounts, most), 0, 1), dtype=np.float32)


def kinds_of(units: Sequence[raw.Unit]) -> Array:
    return np.array([KIND_OF.get(unit.unit_type, OTHER_KIND) for unit in units], np.int16)


def known_units(seen: api.Observation) -> list[raw.Unit]:
    """All that the player knows of, passengers included. Those that matter least come last."""
    units = [each for unit in seen.raw_data.units for each in _as_known(unit)]
    return sorted(units, key=lambda unit: (SIDES.index(unit.alliance), unit.display_type, unit.tag))


def _as_known(unit: raw.Unit) -> Iterator[raw.Unit]:
    """Whatever the game was told to show. Undetected units, blips and planned buildings are left out."""
    if unit.display_type == raw.Snapshot:
        yield raw.Unit(**{name: getattr(unit, name) for name in REMEMBERED})
    elif unit.display_type != raw.Visible or unit.is_blip:
        return
    elif unit.alliance == raw.Self:
        yield unit
        for rider in unit.passengers:
            stated = {field.name: value for field, value in rider.ListFields()}
            yield raw.Unit(
                display_type=raw.Visible, alliance=raw.Self, pos=unit.pos, build_progress=1, **stated
            )
    else:
        yield raw.Unit(
            **{field.name: value for field, value in unit.ListFields() if field.name not in PRIVATE}
        )


def unit_features(
    units: Sequence[raw.Unit],
    side: float,
    cargo: Collection[int],
    selected: Collection[int],
    target: int | None,
) -> Array:
    """[units, UNIT_FEATURES], as bytes. `side` is the map's, and the rest are tags."""

    def row(unit: raw.Unit) -> list[float]:
        order = unit.orders[0] if unit.orders else raw.UnitOrder()
        ability = ABILITY_OF.get(order.ability_id, 0)
        return [
            *(unit.alliance == each for each in SIDES),
            unit.display_type == raw.Snapshot,
            unit.cloak in (raw.Cloaked, raw.CloakedDetected, raw.CloakedAllied),
            *(bool(getattr(unit, name)) for name in FLAGS),
            unit.tag in cargo,
            unit.tag in selected,
            unit.tag == target,
            unit.pos.x / side,
            unit.pos.y / side,
            unit.health / (unit.health_max or 1),
            unit.shield / (unit.shield_max or 1),
            unit.build_progress,
            *((max(getattr(unit, name), 0) / most) ** 0.5 for name, most in AMOUNTS.items()),
            len(unit.buff_ids) / MOST_BUFFS,
            len(unit.orders) / MOST_ORDERS,
            order.progress,
            *(ability >> bit & 1 for bit in range(ORDER_BITS)),
        ]

    shares = np.reshape([row(unit) for unit in units], (len(units), len(UNIT_FEATURES)))
    return (shares.clip(0, 1) * 255).round().astype(np.uint8)


def scalars(
    seen: api.Observation, own: Sequence[raw.Unit], races: tuple[int, int], last_function: int, last_loop: int
) -> Array:
    """The SCALARS end to end, each from 0 to 1."""
    parts = (
        root([seen.game_loop], HOUR),
        root([seen.game_loop - last_loop], WAITED),
        root([getattr(seen.player_common, name) for name in PLAYER], list(PLAYER.values())),
        *(np.arange(1, len(RACES) + 1) == race for race in races),
        root(np.bincount(kinds_of(own), minlength=len(KINDS) + 1)[1:], MOST_OF_A_KIND),
        np.isin(np.arange(UPGRADES), seen.raw_data.player.upgrade_ids),
        np.arange(len(FUNCTIONS)) == last_function,
    )
    return np.concatenate(parts, dtype=np.float32)
