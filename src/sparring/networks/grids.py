"""Layers that let a network treat the places of a grid alike, or tell them apart."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sparring.core.jit import compiled
from sparring.core.nested import Array
from sparring.networks.spec import links
from sparring.networks.spec.links import Shape

OUTSIDE = 2.0  # as large as a common category is once it has been standardised


class Centre(nn.Module):
    """Egocentric views. Shifting the rows, and then the columns, is one batched product each."""

    groups: Tensor
    rows: Tensor
    columns: Tensor

    def __init__(self, link: links.Centre, shape: Shape) -> None:
        super().__init__()
        self._shape, self._side = shape, 2 * link.radius + 3
        groups = [[channel in group for channel in range(shape[0])] for group in link.groups(shape)]
        self.register_buffer("groups", torch.tensor(groups).float(), persistent=False)
        self.register_buffer("rows", _shifts(shape[1], link.radius), persistent=False)
        self.register_buffer("columns", _shifts(shape[2], link.radius), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        (channels, height, width), side, views = self._shape, self._side, len(self.groups)
        if x.is_cpu and not (x.requires_grad or torch.jit.is_tracing()):  # type: ignore[attr-defined]
            found = np.zeros((len(x), views, channels + 1, side, side), np.float32)
            found[:, :, channels], shifts = OUTSIDE, (self.rows.numpy(), self.columns.numpy())
            grids = x.float().permute(0, 2, 3, 1).contiguous().numpy()
            _add_views(found, grids, self.groups.numpy(), *shifts, *(each.argmax(1) for each in shifts))
            return torch.from_numpy(found).flatten(1, 2)
        cell = (self.groups[:, :, None] * x.flatten(2)[:, None]).sum(2).argmax(2).flatten()
        rows, columns = self.rows.index_select(0, cell // width), self.columns.index_select(0, cell % width)
        x = (rows.view(-1, views * side, height) @ x.transpose(1, 2).flatten(2)).view(
            -1, side * channels, width
        )
        x = (x @ columns.transpose(1, 2)).view(-1, side, channels, side).transpose(1, 2)
        is_outside = rows.sum(2)[:, None, :, None] * columns.sum(2)[:, None, None] == 0
        return torch.cat([x, OUTSIDE * is_outside], 1).reshape(-1, views * (channels + 1), side, side)


def _shifts(length: int, radius: int) -> Tensor:
    """[centre, place in the view, place in the grid]. A sum of n places is divided by n^¼."""
    places = torch.arange(length)
    in_view = (places - places[:, None]).clamp(-radius - 1, radius + 1) + radius + 1
    shifts = functional.one_hot(in_view, 2 * radius + 3).transpose(1, 2).float()
    return (shifts / shifts.sum(2, keepdim=True).clamp(min=1) ** 0.25).contiguous()


@compiled
def _add_views(
    views: Array, grids: Array, groups: Array, rows: Array, columns: Array, row_of: Array, column_of: Array
) -> None:
    """As `Centre.forward` does, of grids whose channels are last. `row_of` is each row's place in a view."""
    count, height, width, channels = grids.shape
    for number in range(count):
        for view in range(len(groups)):
            grid, seen, largest, top, left = grids[number], views[number, view], -np.inf, 0, 0
            for y in range(height):
                for x in range(width):
                    total = 0.0
                    for channel in range(channels):
                        total += groups[view, channel] * grid[y, x, channel]
                    if total > largest:
                        largest, top, left = total, y, x
            for y in range(height):
                for x in range(width):
                    row, column = row_of[top, y], column_of[left, x]
                    weight = rows[top, row, y] * columns[left, column, x]
                    for channel in range(channels):
                        seen[channel, row, column] += weight * grid[y, x, channel]
                    seen[channels, row, column] = 0


class Coordinates(nn.Module):
    """Rows and columns go from −1 to 1 (Liu et al. 2018)."""

    planes: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        axes = torch.meshgrid(*(torch.linspace(-1, 1, side) for side in shape[1:]), indexing="ij")
        self.register_buffer("planes", torch.stack([torch.ones(shape[1:]), *axes], 2)[None], persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        planes = self.planes.expand(x.shape[0], -1, -1, -1)
        return torch.cat([x.permute(0, 2, 3, 1), planes], 3).permute(0, 3, 1, 2)  # it stays channels-last


class Egocentric(nn.Module):
    """A piece is any number above 0, as the ones of a plane still are once it has been standardised."""

    swap: Tensor

    def __init__(self, players: tuple[int, ...], channels: int) -> None:
        super().__init__()
        self._players, swap = players, torch.eye(channels)
        swap[[*players]] = swap[[*players[::-1]]]
        self.register_buffer("swap", swap, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        x = x.permute(0, 2, 3, 1)  # it stays channels-last
        first, second = ((x[..., [each]] > 0).float().sum((1, 2), keepdim=True) for each in self._players)
        is_second = (first > second).float()
        seen = x + is_second * (x @ self.swap - x)
        return torch.cat([seen, (is_second - 0.5).expand_as(x[..., :1])], 3).permute(0, 3, 1, 2)


class PositionEmbedding(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self._shape = shape
        self.bias = nn.Parameter(torch.zeros(shape).flatten())  # flat, so that no optimiser sees a matrix

    def forward(self, x: Tensor) -> Tensor:
        bias = self.bias.to(x.dtype)
        if len(self._shape) == 2:
            return x + bias.view(self._shape)
        return x + bias.view(*self._shape[1:], -1).permute(2, 0, 1)  # it stays channels-last
