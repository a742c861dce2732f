"""A learned model of a game: from the features of a position and an action, to those of the next."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from sparring.core.codec import Codec
from sparring.networks.heads import quiet_head
from sparring.networks.links import Shape

UNITS = 256
SAME_SIDE, OTHER_SIDE, OVER = range(3)  # who moves next


class Dynamics(nn.Module):
    """Features are flat. Given a `board`, they are planes of that shape, and actions are its cells."""

    starts: Tensor

    def __init__(self, features: int, codec: Codec, board: Shape | None) -> None:
        super().__init__()
        self.step = _OnPlanes(board, codec.mask_width) if board else _OnVectors(features, codec.mask_width)
        self.outcome = nn.Sequential(nn.Linear(features, 32), nn.ReLU(), quiet_head(32, 5, 0.1))
        self.register_buffer("starts", torch.tensor(codec.mask_starts), persistent=False)
        self._flags = codec.mask_width

    def forward(self, features: Tensor, digits: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The next features; the mover's reward; the discount; and the logits of who moves next."""
        action = features.new_zeros(len(features), self._flags).scatter(1, digits + self.starts, 1)
        following = self.step(features, action).float()
        outcome = self.outcome(following).float()
        return following, outcome[:, 0], 1 + outcome[:, 1], outcome[:, 2:]


class _OnVectors(nn.Module):
    def __init__(self, features: int, flags: int) -> None:
        super().__init__()
        self.action, self.skip = nn.Linear(flags, UNITS), nn.Linear(features, features)
        self.first = nn.Linear(features, UNITS)
        self.rest = nn.Sequential(
            nn.LayerNorm(UNITS), nn.ReLU(), nn.Linear(UNITS, UNITS), nn.ReLU(), nn.Linear(UNITS, features)
        )
        nn.init.normal_(self.action.weight, std=0.5)  # or the action would be lost among the features

    def forward(self, features: Tensor, action: Tensor) -> Tensor:
        return self.skip(features) + self.rest(self.first(features) + self.action(action))


class _OnPlanes(nn.Module):
    """Three convolutions, which are told of the move."""

    def __init__(self, shape: Shape, actions: int) -> None:
        super().__init__()
        channels, reach = shape[0], 2 * max(shape[1:]) - 1
        self._shape, self._cells = shape, math.prod(shape[1:])
        # What each cell learns of the move depends on where it lies from it.
        self.around = nn.Parameter(torch.randn(channels, reach * reach + 1) * 0.3)
        rows, columns = (
            each.flatten() for each in torch.meshgrid(*map(torch.arange, shape[1:]), indexing="ij")
        )
        offsets = (rows - rows[:, None] + reach // 2) * reach + columns - columns[:, None] + reach // 2
        offsets = functional.pad(offsets, (0, 0, 0, actions - self._cells), value=reach * reach)
        self.register_buffer("offsets", offsets, persistent=False)
        self.skip = nn.Conv2d(channels, channels, 1)
        self.convolutions = nn.ModuleList(nn.Conv2d(channels, channels, 3, padding=1) for _ in range(3))

    def forward(self, features: Tensor, action: Tensor) -> Tensor:
        planes = features.view(-1, *self._shape).contiguous(memory_format=torch.channels_last)
        offsets = self.get_buffer("offsets")[action.argmax(1)]
        move = functional.embedding(offsets, self.around.T).mT.unflatten(2, self._shape[1:])
        first, second, third = self.convolutions
        x = (first(planes) + move).relu()
        return (self.skip(planes) + third((x + second(x)).relu())).relu().flatten(1)
