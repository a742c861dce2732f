"""The Crafter package, with quicker book-keeping and drawing. Its own code still applies every rule."""

from typing import Any

import crafter
import numpy as np
from crafter import constants, objects
from crafter.engine import World

from sparring.core.nested import Array
from sparring.games.crafter import terrain
from sparring.games.crafter.painter import SPRITES, painter
from sparring.games.crafter.rules import AREA, COLUMNS, ROWS, SIDE

CHUNK = 12  # the side of the squares in which creatures come and go
ACTIVE = 2 * COLUMNS  # creatures this far from the player stand still
FILM_SIDE = 576


class Engine(crafter.Env):  # type: ignore[misc]
    """A step gives what Crafter's does, but for the map of the world in its info."""

    def __init__(self, pack_seed: int | None = None) -> None:
        # Crafter's own would load every texture again for each copy.
        self._world = QuickWorld()
        self._view = (COLUMNS, COLUMNS)
        self._painter = painter(SIDE, pack_seed)
        self._pack_seed = pack_seed
        self._reward, self._length, self._sem_view = True, None, lambda: None

    @property
    def player(self) -> Any:
        return self._player

    def begin(self, seed: int, episode: int) -> Array:
        """The world of `crafter.Env(seed=seed)` at that reset, counting from 1."""
        self._world.reset(hash((seed, episode)) % (2**31 - 1))
        self._player = QuickPlayer(self._world, (AREA // 2, AREA // 2))
        self._step = 0
        self._last_health = self._player.health
        self._unlocked = set[str]()
        self._update_time()
        self._world.add(self._player)
        terrain.generate(self._world, self._player)
        return self._obs()

    def film(self) -> Array:
        """A large picture. The night's static has its own generator, so the episode is left as it was."""
        static = np.random.default_rng(self._step)
        return painter(FILM_SIDE, self._pack_seed).paint(self._world, self._player, static)

    def _obs(self) -> Array:
        return self._painter.paint(self._world, self._player, self._world.random)


class QuickPlayer(objects.Player):  # type: ignore[misc]
    def distance(self, target: Any) -> int:
        (x, y), (there_x, there_y) = self.pos.tolist(), getattr(target, "pos", target).tolist()
        return abs(there_x - x) + abs(there_y - y)


class QuickWorld(World):  # type: ignore[misc]
    """Crafter's arithmetic on pairs of NumPy's numbers is far slower than on Python's."""

    def __init__(self) -> None:
        super().__init__((AREA, AREA), constants.materials, (CHUNK, CHUNK))

    @property
    def objects(self) -> list[Any]:
        """Those that the next step can reach, oldest first. The player is the oldest."""
        x, y = self._objects[1].pos.tolist()
        near = self._obj_map[max(0, x - ACTIVE) : x + ACTIVE + 1, max(0, y - ACTIVE) : y + ACTIVE + 1]
        return [self._objects[number] for number in sorted(near[near > 0].tolist())]

    @property
    def chunks(self) -> dict[Any, list[Any]]:
        """Crafter picks a creature from a set, whose order differs from run to run."""
        return {key: sorted(each, key=lambda one: one.pos.tolist()) for key, each in self._chunks.items()}

    def __getitem__(self, pos: Any) -> tuple[str | None, Any]:
        x, y = pos.tolist() if isinstance(pos, np.ndarray) else pos
        if not (0 <= x < AREA and 0 <= y < AREA):
            return None, None
        return terrain.MATERIALS[self._mat_map.item(x, y)], self._objects[self._obj_map.item(x, y)]

    def chunk_key(self, pos: Array) -> Any:
        return super().chunk_key(pos.tolist())

    def view(self, centre: Array) -> tuple[Array, Array]:
        """The numbers of the material and of the sprite in each cell of the picture."""
        x, y = centre.tolist()
        left, top = x - COLUMNS // 2, y - ROWS // 2
        seen = np.s_[max(0, left) : left + COLUMNS, max(0, top) : top + ROWS]
        land, sprites = np.zeros((2, COLUMNS, ROWS), np.uint8)
        inside, numbers = self._mat_map[seen], self._obj_map[seen]
        land[max(0, -left) :, max(0, -top) :][: inside.shape[0], : inside.shape[1]] = inside
        for number in numbers[numbers > 0].tolist():
            x, y = self._objects[number].pos.tolist()
            sprites[x - left, y - top] = SPRITES.index(self._objects[number].texture)
        return land, sprites
