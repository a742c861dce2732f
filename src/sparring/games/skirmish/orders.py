"""From a seat's command to its units' orders. One that is impossible does nothing, and is counted."""

from numba import njit

from sparring.core.nested import Array
from sparring.games.skirmish import rules
from sparring.games.skirmish.maps import NEAREST_OPEN
from sparring.games.skirmish.rules import (
    ATTACK,
    ATTACK_MOVE,
    BARRACKS,
    BASE,
    BUILD_BARRACKS,
    GATHER,
    MAKES,
    MOVE,
    NOOP,
    RIDER,
    SPEAR,
    TOWER,
    TRAIN_SPEAR,
    WORKER,
)
from sparring.games.skirmish.spaces import ROWS
from sparring.games.skirmish.state import FIRST_MINE, NONE, OWN_SLOTS, Record, World


@njit(cache=True, nogil=True)
def give(world: World, streams: Array, commands: Array) -> None:
    for row in range(len(streams)):
        copy, command = streams[row] // 2, commands[row]
        match, side, units = world.matches[copy], world.sides[copy, streams[row] % 2], world.units[copy]
        side.due, side.decisions = match.clock + command.delay, side.decisions + 1
        if command.function >= TRAIN_SPEAR:
            side.impossible += not _train(side, units, command)
        elif command.function != NOOP:
            side.impossible += not _direct(match, side, units, command)


@njit(cache=True)
def take_stock(side: Record, units: Array) -> None:
    """Work out what a side has and has ordered. Ore for a building is set aside until its worker arrives."""
    side.spare_ore = side.ore
    for kind in range(len(side.owned)):
        side.owned[kind], side.coming[kind] = 0, side.waiting[kind]
    for slot in range(side.seat * OWN_SLOTS, (side.seat + 1) * OWN_SLOTS):
        unit = units[slot]
        if unit.unbuilt:
            side.coming[unit.kind] += 1
        elif unit.kind:
            side.owned[unit.kind] += 1
        for order in (unit.order, unit.next_order):
            if order >= BUILD_BARRACKS:
                side.coming[order - MAKES] += 1
                side.spare_ore -= side.cost[order - MAKES] if order < TRAIN_SPEAR else 0
    side.supply = 0
    for kind in range(SPEAR, WORKER + 1):
        side.supply += side.owned[kind] + side.coming[kind]
    side.supply_limit = min(
        rules.BASE_SUPPLY + rules.BARRACKS_SUPPLY * side.owned[BARRACKS], rules.MOST_SUPPLY
    )


@njit(cache=True)
def can_make(side: Record, kind: int) -> bool:
    """As of the last stock-taking."""
    if side.spare_ore < side.cost[kind]:
        return False
    if kind >= SPEAR:
        return side.supply < side.supply_limit and (kind == WORKER or side.owned[BARRACKS] > 0)
    buildings = 0
    for each in range(BASE, TOWER + 1):
        buildings += side.owned[each] + side.coming[each]
    return side.owned[WORKER] > 0 and buildings < rules.MOST_BUILDINGS


@njit(cache=True)
def suits(kind: int, function: int) -> bool:
    if function in (MOVE, ATTACK):
        return SPEAR <= kind <= WORKER
    return SPEAR <= kind <= RIDER if function == ATTACK_MOVE else kind == WORKER


@njit(cache=True)
def _train(side: Record, units: Array, command: Record) -> bool:
    kind = command.function - MAKES
    for _ in range(1 + command.repeat):
        take_stock(side, units)
        if not can_make(side, kind):
            return False
        side.ore -= side.cost[kind]
        side.waiting[kind] += 1
    return True


@njit(cache=True)
def _direct(match: Record, side: Record, units: Array, command: Record) -> bool:
    function, target = command.function, side.shown[command.target_unit]
    if function == ATTACK:
        is_possible = target != NONE and target // OWN_SLOTS == 1 - side.seat
    elif function == GATHER:
        is_possible = target >= FIRST_MINE
    else:
        take_stock(side, units)
        target = NEAREST_OPEN[match.map, command.target_place] ^ side.corner
        is_possible = function < BUILD_BARRACKS or can_make(side, function - MAKES)
    if not is_possible:
        return False
    is_obeyed = False
    for row in command.units:
        if row == ROWS:
            break
        slot = side.shown[row]
        if slot == NONE or slot // OWN_SLOTS != side.seat or not suits(units[slot].kind, function):
            continue
        unit, is_obeyed = units[slot], True
        if command.queued and unit.order != NOOP and unit.order != GATHER:  # gathering has no end to wait for
            unit.next_order, unit.next_target = function, target
        else:
            unit.order, unit.target, unit.next_order = function, target, NOOP
        if function >= BUILD_BARRACKS:
            break
    return is_obeyed
