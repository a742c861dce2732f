"""The world that Crafter generates, worked out a layer at a time instead of a cell at a time."""

from copy import deepcopy
from typing import Any

import numpy as np
from crafter import constants, objects
from numba import njit
from numpy.random import RandomState
from opensimplex.internals import _init, _noise3

from sparring.core.nested import Array

MATERIALS = (None, *constants.materials)  # as the world numbers them; None lies beyond its edge


def generate(world: Any, player: Any) -> None:
    """It leaves the world's generator just where Crafter's own would."""
    x, y = np.indices(world.area, float)
    distance = np.sqrt((x - player.pos[0]) ** 2 + (y - player.pos[1]) ** 2)
    land, tunnel = _land(world.random, x, y, distance)
    world._mat_map[:] = land
    walkable = np.isin(land, [MATERIALS.index(name) for name in constants.walkable])
    cows, zombies, skeletons = _lottery(
        world.random,
        ((land == MATERIALS.index("grass")) & (distance > 3), 0.985),
        (walkable & (distance > 10), 0.993),
        (tunnel, 0.95),
    )
    for cell in map(tuple, np.argwhere(cows | zombies | skeletons)):
        if cows[cell]:
            world.add(objects.Cow(world, cell))
        else:
            world.add((objects.Zombie if zombies[cell] else objects.Skeleton)(world, cell, player))


def _land(random: RandomState, x: Array, y: Array, distance: Array) -> tuple[Array, Array]:
    """Each cell's material, and whether it is part of a tunnel."""
    tables, everywhere = _init(random.randint(0, 2**31 - 1)), np.ones(x.shape, bool)

    def noise(layer: int, size: int, within: Array = everywhere, x: Array = x, y: Array = y) -> Array:
        """NaN outside `within`, which therefore passes no threshold."""
        return _simplex(x / size, y / size, layer, within, *tables)

    clearing = 1 / (1 + np.exp(-(4 - distance + 2 * noise(8, 3))))
    wet = noise(3, 15) + 0.15 * noise(3, 5) + 0.1 - 2 * clearing
    height = (noise(0, 15) + 0.3 * noise(0, 5)) / 1.3 - (4 * clearing + 0.3 * wet)
    mountain, lowland = (clearing <= 0.5) & (height > 0.15), (clearing <= 0.5) & (height <= 0.15)
    cave = noise(6, 7, mountain & (height > 0.3)) > 0.15
    solid = mountain & ~cave
    tunnel = (noise(7, 3, solid, 2 * x, y / 5) > 0.4) | (noise(7, 3, solid, x / 5, 2 * y) > 0.4)
    rock = solid & ~tunnel
    sand = noise(4, 9, lowland & (wet > 0.25) & (wet <= 0.35)) > -0.2
    water = lowland & ~sand & (wet > 0.3)
    coal, iron, diamond, tree = _lottery(
        random,
        (noise(1, 8, rock) > 0, 0.85),
        (noise(2, 6, rock) > 0.4, 0.75),
        (rock & (height > 0.18), 0.994),
        (noise(5, 7, lowland & ~sand & ~water) > 0, 0.8),
    )
    lava = noise(6, 5, rock & (height > 0.3)) > 0.35
    layers = {"coal": coal, "iron": iron, "diamond": diamond, "lava": lava, "stone": rock}  # topmost first
    layers |= {"path": mountain, "sand": sand, "water": water, "tree": tree, "grass": everywhere}
    return np.select(list(layers.values()), [MATERIALS.index(name) for name in layers]), tunnel


def _lottery(random: RandomState, *prizes: tuple[Array, float]) -> Array:
    """For each prize, the cells that win it. A prize is the cells that may, and the roll that they must beat.

    Each cell in turn rolls for its prizes in order, until it wins one.
    """
    entered, bars = map(np.array, zip(*prizes, strict=True))
    won, used = _roll(entered, bars, deepcopy(random).uniform(size=entered.sum()))
    random.uniform(size=used)
    return won


@njit(cache=True)
def _roll(entered: Array, bars: Array, rolls: Array) -> tuple[Array, int]:
    won, used = np.zeros_like(entered), 0
    for x, y in np.ndindex(entered.shape[1:]):
        for prize, bar in enumerate(bars):
            if entered[prize, x, y]:
                used += 1
                if rolls[used - 1] > bar:
                    won[prize, x, y] = True
                    break
    return won, used


@njit(cache=True)
def _simplex(x: Array, y: Array, layer: int, within: Array, order: Array, gradients: Array) -> Array:
    values = np.full(x.shape, np.nan)
    for cell in np.ndindex(x.shape):
        if within[cell]:
            values[cell] = _noise3(x[cell], y[cell], layer, order, gradients)
    return values
