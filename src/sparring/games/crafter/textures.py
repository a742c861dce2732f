"""Texture packs, which give Crafter other looks and leave its rules as they are."""

from itertools import product
from typing import Any

import numpy as np
from crafter import constants, engine

LEVELS = (50, 105, 160, 215)  # of each channel, so that any two things differ plainly in one of them
GRAIN = 10


def pack(seed: int | None) -> Any:
    """Crafter's own without a seed. Otherwise each thing has a new colour and grain, and keeps its shape."""
    textures = engine.Textures(constants.root / "assets")
    if seed is None:
        return textures
    rng = np.random.default_rng(seed)
    images = {name: image for name, image in sorted(textures._originals.items()) if not name.isdecimal()}
    # A player is one thing, whichever way it faces.
    things = dict.fromkeys(name.partition("-")[0] for name in images)
    colours = dict(zip(things, rng.permutation([*product(LEVELS, repeat=3)]), strict=False))
    twists = {thing: rng.choice([-0.8, 0.8]) * rng.permutation(np.eye(3)) for thing in things}
    for name, image in images.items():
        thing, pixels = name.partition("-")[0], image[..., :3]
        detail = (pixels - pixels[image[..., 3:].all(2)].mean(0)) @ twists[thing]
        pixels[:] = np.clip(colours[thing] + detail + rng.normal(0, GRAIN, (*pixels.shape[:2], 1)), 0, 255)
    return textures
