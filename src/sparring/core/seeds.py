"""One seed, split into independent ones."""

from zlib import crc32

from numpy.random import SeedSequence


def derive(seed: int, *path: str | int) -> int:
    """A seed for the purpose that `path` names. It fits the signed 32 bits that emulators take."""
    key = [crc32(part.encode()) if isinstance(part, str) else int(part) for part in path]
    return int(SeedSequence(seed, spawn_key=key).generate_state(1)[0] >> 1)
