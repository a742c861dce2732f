"""The torso of a strategy game (Mathieu et al. 2023): scalars, units and planes, each by its own layers.

https://arxiv.org/abs/2308.03526
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from sparring.core.codec import WIDEST
from sparring.core.nested import Nested
from sparring.networks.blocks import TransformerLayer, dense_blocks, plane_blocks
from sparring.networks.normalisation import RunningMeanStd
from sparring.networks.recurrent import HIDDEN, LSTM, Hidden
from sparring.networks.spec.description import Network
from sparring.networks.torso import Features, Torso

# What it gives besides the vector, for heads that point at units and places.
UNITS, PRESENT, SELECTABLE, FUNCTIONS, MAP = "units", "present", "selectable", "functions", "map {}"
CLIP = 5.0  # of a standardised scalar


class Scaled(nn.Module):
    """From its bounds to between 0 and 1. A number without two bounds gets symlog instead."""

    low: Tensor
    span: Tensor
    bounded: Tensor

    def __init__(self, space: Box, shared_axes: tuple[int, ...] = ()) -> None:
        super().__init__()
        low, high = space.low.min(shared_axes, keepdims=True), space.high.max(shared_axes, keepdims=True)
        low, high = low.astype(np.float32), high.astype(np.float32)
        bounded = (low > -WIDEST) & (high < WIDEST)
        low, high = np.where(bounded, low, 0), np.where(bounded, high, 1)
        span = np.where(high > low, high - low, 1)
        for name, array in {"low": low, "span": span, "bounded": bounded}.items():
            self.register_buffer(name, torch.tensor(array))
        self._is_bounded = bool(bounded.all())

    def forward(self, values: Tensor) -> Tensor:
        scaled = (values.float() - self.low) / self.span
        if self._is_bounded:
            return scaled
        return scaled.where(self.bounded, scaled.sign() * scaled.abs().log1p())


class PositionEmbedding(nn.Module):
    """A learned vector for each cell of a grid: the sum of its row's and its column's."""

    def __init__(self, grid: Sequence[int], width: int) -> None:
        super().__init__()
        # They begin as sinusoids, so that neighbours are alike before anything is learned.
        angles = (torch.linspace(0, 6, n)[:, None] * torch.randn(width) + 6 * torch.rand(width) for n in grid)
        self.rows, self.columns = (nn.Parameter(each.sin() / 4) for each in angles)

    def forward(self, row: Tensor, column: Tensor) -> Tensor:
        return torch.embedding(self.rows, row) + torch.embedding(self.columns, column)

    def planes(self) -> Tensor:
        return (self.rows[:, None] + self.columns).permute(2, 0, 1)


class StreamsTorso(Torso):
    def __init__(self, network: Network, space: Any, jobs: Sequence[str], normalize: bool) -> None:
        super().__init__(network)
        assert network.streams
        self.sizes = sizes = network.streams
        self.inputs, self.features = nn.ModuleList(), dict.fromkeys(jobs, sizes.vector)
        vector, width, (depth, *sides) = sizes.vector, sizes.units, space["planes"].shape
        shared_axes = {"scalars": (), UNITS: (0,), "planes": (1, 2)}
        self.scaled = nn.ModuleDict({name: Scaled(space[name], axes) for name, axes in shared_axes.items()})

        count = space["scalars"].low.size
        self.moments, self._normalizes = RunningMeanStd(count), normalize
        self.scalars = nn.Sequential(
            nn.Linear(count + space[FUNCTIONS].n, vector), dense_blocks(vector, sizes.scalar_blocks)
        )

        self.unit = nn.Linear(space[UNITS].shape[1], width)
        self.kind = nn.Embedding(int(space["kinds"].high.max()) + 1, width)
        nn.init.normal_(self.unit.weight, std=0.5)  # few of a unit's numbers are far from 0
        nn.init.normal_(self.kind.weight, std=0.5)
        self.place, self.scalar_token = PositionEmbedding(sides, width), nn.Linear(vector, width)
        self.before, self.after = (dense_blocks(width, sizes.unit_blocks) for _ in range(2))
        self.layers = nn.ModuleList(TransformerLayer(width, sizes.heads) for _ in range(sizes.layers))
        self.unit_norm = nn.LayerNorm(width)

        stride, channels = sizes.stride, sizes.channels
        self.map_sides = [[-(-side // (stride << level)) for side in sides] for level in range(len(channels))]
        self.stem = nn.Conv2d(depth, channels[0], 2 * stride - 1, stride, stride - 1)
        self.cell = PositionEmbedding(self.map_sides[0], channels[0])
        self.scatter = nn.Linear(width, channels[0])
        self.downs = nn.ModuleList(nn.Conv2d(*pair, 3, 2, 1) for pair in pairwise(channels))
        self.plane_blocks = plane_blocks(channels[-1], sizes.plane_blocks)

        self.from_units = nn.Linear(2 * width, vector)
        self.from_planes = nn.Linear(int(np.prod(self.map_sides[-1])) * channels[-1], vector)
        self.merged = dense_blocks(vector, sizes.blocks)
        self.lstm: Any = (
            nn.Sequential(LSTM(vector, sizes.lstm), nn.Linear(sizes.lstm, vector)) if sizes.lstm else None
        )
        self.norm = nn.LayerNorm(vector)

    @property
    def device(self) -> torch.device:
        return self.moments.mean.device

    @property
    def is_normalising(self) -> bool:
        return self._normalizes

    def update_statistics(self, observations: Nested) -> None:
        if self._normalizes:
            self.moments.update(self.scaled["scalars"](observations["scalars"]).flatten(1))

    def forward(
        self, observation: Nested, action: Tensor | None = None, hidden: Hidden | None = None
    ) -> Features:
        scalars = self.scaled["scalars"](observation["scalars"]).flatten(1)
        scalars = ((scalars - self.moments.mean) / self.moments.std).clamp(-CLIP, CLIP)
        vector = self.scalars(torch.cat([scalars, observation[FUNCTIONS]], 1))
        present = observation["kinds"] > 0
        places = observation["places"].long() * present[:, :, None]
        token, units = self._units(observation, vector, present, places)
        maps = self._maps(observation["planes"], units, present, places)
        mean = units.relu().sum(1) / present.sum(1, keepdim=True).clamp(min=1)
        vector = vector + self.from_units(torch.cat([token, mean], 1))
        vector = self.merged(vector + self.from_planes(maps[-1].permute(0, 2, 3, 1).flatten(1)))
        state = {}
        if self.lstm:
            output, state[HIDDEN] = self.lstm[0].unroll(vector, hidden)
            vector = vector + self.lstm[1](output)
        return {
            **state,
            **dict.fromkeys(self.features, self.norm(vector).float()),
            **{MAP.format(level): planes for level, planes in enumerate(maps)},
            UNITS: units,
            PRESENT: present,
            SELECTABLE: present & (observation[SELECTABLE] > 0),
            FUNCTIONS: observation[FUNCTIONS] > 0,
        }

    def _units(
        self, observation: Nested, vector: Tensor, present: Tensor, places: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The scalars take part as one more token, so that there is always one to attend to."""
        units = self.unit(self.scaled[UNITS](observation[UNITS])) + self.kind(observation["kinds"].long())
        units = self.before(units + self.place(*places.unbind(2)))
        rows = torch.cat([self.scalar_token(vector)[:, None], units], 1)
        mask = nn.functional.pad(present, (1, 0), value=True)
        for layer in self.layers:
            rows = layer(rows, mask)
        rows = self.unit_norm(self.after(rows)) * mask[:, :, None]
        return rows[:, 0], rows[:, 1:]

    def _maps(self, planes: Tensor, units: Tensor, present: Tensor, places: Tensor) -> list[Tensor]:
        """From the finest to the coarsest. Each unit is added to the cell that it stands in."""
        stem = self.stem(self.scaled["planes"](planes).contiguous(memory_format=torch.channels_last))
        row, column = (places // self.sizes.stride).unbind(2)
        cells = (stem + self.cell.planes()).permute(0, 2, 3, 1)
        scattered = (self.scatter(units) * present[:, :, None]).to(cells.dtype)
        where, flat = row * cells.shape[2] + column, cells.flatten(1, 2)
        if torch.onnx.is_in_onnx_export():  # below opset 16, ONNX would keep only one of the units in a cell
            flat = flat + (where[:, None] == torch.arange(flat.shape[1])[:, None]).float() @ scattered
        else:
            flat = flat.scatter_add(1, where[:, :, None].expand_as(scattered), scattered)
        cells = flat.view(cells.shape)
        maps = [cells.permute(0, 3, 1, 2).relu()]
        for down in self.downs:
            maps.append(down(maps[-1]).relu())
        return [*maps[:-1], self.plane_blocks(maps[-1])]
