"""Heads for a torso that ends in planes of a board. Any other features of the torso follow those."""

import math

from torch import Tensor, nn
from torch.nn import functional

from sparring.networks.heads import make_head
from sparring.networks.spec.links import Shape

GLOBAL_UNITS = 64


def global_head(shape: Shape, outputs: int) -> nn.Module:
    # Without the norm, one step on so many positive inputs can switch a unit off for good.
    hidden = nn.Linear(math.prod(shape), GLOBAL_UNITS), nn.LayerNorm(GLOBAL_UNITS), nn.ReLU()
    return nn.Sequential(*hidden, make_head(GLOBAL_UNITS, outputs, 0.1))


def has_place_actions(sides: Shape, actions: int) -> bool:
    """Whether there is an action for each column, or for each cell and at most a pass besides."""
    return actions in (sides[1], math.prod(sides), math.prod(sides) + 1)


class CellHead(nn.Module):
    """Every cell's logit comes from its own features by the same weights, and from the whole board.

    If the actions are columns, each has the sum of its cells'.
    """

    def __init__(self, planes: Shape, features: int, actions: int) -> None:
        super().__init__()
        self._planes, self._others = planes, actions - math.prod(planes[1:])
        self.cell, self.board = make_head(planes[0], 1, 0.5), global_head((features,), actions)

    def forward(self, features: Tensor) -> Tensor:
        planes = features[:, : math.prod(self._planes)].unflatten(1, (self._planes[0], -1))
        cells = (self.cell.weight @ planes)[:, 0]
        if self._others < 0:
            return cells.unflatten(1, self._planes[1:]).sum(1) + self.board(features)
        return functional.pad(cells, (0, self._others)) + self.board(features)
