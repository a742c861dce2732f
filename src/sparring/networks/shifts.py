"""Random shifts of pictures (Kostrikov et al. 2021), which keep a network from learning them by heart."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import nn

from sparring.networks.inputs import Inputs


class RandomShifts:
    """Within `with shifts():` the networks see each picture moved, by up to `most` pixels each way.

    Each network has its own draws. They repeat after `rows`, so that the pictures of a sequence move alike.
    """

    def __init__(self, networks: Iterable[nn.Module], most: int, rows: int) -> None:
        modules = [module for network in networks for module in network.modules()] if most else []
        self._most = most
        # They are drawn in place, where a CUDA graph finds them again.
        self._offsets = {
            inputs: torch.zeros(rows, 2, dtype=torch.long, device=inputs.shift.device)
            for inputs in modules
            if isinstance(inputs, Inputs) and inputs.reading.is_picture
        }

    @contextmanager
    def __call__(self) -> Iterator[None]:
        for inputs, offsets in self._offsets.items():
            inputs.offsets = offsets.random_(-self._most, self._most + 1)
        try:
            yield
        finally:
            for inputs in self._offsets:
                inputs.offsets = None
