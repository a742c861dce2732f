"""The heads for the parts of a command. Each reads the vector, and adds its choice to it for the next."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from sparring.core.commands import Commands
from sparring.networks.blocks import dense_blocks, plane_blocks
from sparring.networks.heads import make_head
from sparring.networks.streams import MAP, PRESENT, SELECTABLE, UNITS, StreamsTorso
from sparring.ops.distributions import Categorical

Choose = Callable[[Categorical], Tensor]
Lookup = Callable[[str], Tensor]  # the torso's features by name, of the rows that use this head


class Decision(NamedTuple):
    values: Tensor  # [batch, picks]
    policy: Categorical  # that they were drawn from
    valid: Tensor | None  # [batch, picks], if some picks are mere padding
    vector: Tensor


def _decided(logits: Tensor, legal: Tensor | None, answer: Tensor | Choose) -> tuple[Tensor, Categorical]:
    policy = Categorical.of(logits[:, None], None if legal is None else legal[:, None])
    return answer if isinstance(answer, Tensor) else answer(policy), policy


def _keys_of(picks: Tensor, keys: Tensor) -> Tensor:
    return keys.gather(1, picks[:, :, None].expand(-1, -1, keys.shape[2]))


class CategoricalHead(nn.Module):
    """One of a few values: a function, a delay, queued or repeat."""

    def __init__(self, width: int, values: int, blocks: int, legal: str | None = None) -> None:
        super().__init__()
        self.blocks = dense_blocks(width, blocks)
        self.chosen = nn.Embedding(values, width)
        self._legal = legal
        self.logits = nn.Sequential(nn.LayerNorm(width), nn.ReLU(), make_head(width, values, 0.3))

    def forward(self, vector: Tensor, lookup: Lookup, answer: Tensor | Choose) -> Decision:
        vector = self.blocks(vector)
        values, policy = _decided(self.logits(vector), lookup(self._legal) if self._legal else None, answer)
        return Decision(values, policy, None, vector + self.chosen(values[:, 0]))


class Pointer(nn.Module):
    """A pointer network: its logits are the products of a query with the keys of the units."""

    def __init__(self, width: int, unit_width: int, key: int) -> None:
        super().__init__()
        self.key, self.embed = nn.Linear(unit_width, key), nn.Linear(key, width)
        self.hidden = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * key))
        self.query = nn.Sequential(nn.ReLU(), make_head(2 * key, key, 1 / math.sqrt(key)))


class TargetHead(Pointer):
    def forward(self, vector: Tensor, lookup: Lookup, answer: Tensor | Choose) -> Decision:
        keys = self.key(lookup(UNITS))
        logits = (keys @ self.query(self.hidden(vector))[:, :, None])[:, :, 0]
        values, policy = _decided(logits, lookup(PRESENT), answer)
        return Decision(values, policy, None, vector + self.embed(_keys_of(values, keys)[:, 0]))


class SelectionHead(Pointer):
    """It points again and again, at units that may be selected and are not yet, until it points at `stop`."""

    def __init__(self, width: int, unit_width: int, key: int, picks: int) -> None:
        super().__init__(width, unit_width, key)
        self.stop = nn.Parameter(torch.randn(key))
        self.picked = nn.Linear(key, 2 * key)
        self._picks = picks

    def forward(self, vector: Tensor, lookup: Lookup, answer: Tensor | Choose) -> Decision:
        keys = torch.cat([self.key(lookup(UNITS)), self.stop.expand(vector.shape[0], 1, -1)], 1)
        stop = keys.shape[1] - 1
        hidden = self.hidden(vector)[:, None]
        selectable = lookup(SELECTABLE)
        picks = answer if isinstance(answer, Tensor) else self._pick(hidden, keys, selectable, answer)
        is_unit = (picks == stop).long().cumsum(1) == 0
        picks = picks.where(is_unit, stop)
        mean = (_keys_of(picks, keys) * is_unit[:, :, None]).sum(1) / is_unit.sum(1)[:, None].clamp(min=1)
        needed = int(is_unit.sum(1).max()) + 1  # what follows the first stop says nothing
        valid = functional.pad(is_unit, (1, -1), value=True)[:, :needed]
        policy = self._policy(hidden, keys, selectable, picks[:, :needed])
        return Decision(picks, policy, valid, vector + self.embed(mean))

    def _pick(self, hidden: Tensor, keys: Tensor, selectable: Tensor, choose: Choose) -> Tensor:
        stop, places = keys.shape[1] - 1, torch.arange(keys.shape[1], device=keys.device)
        legal, picked, picks = (
            functional.pad(selectable.float(), (0, 1)) > 0,
            torch.zeros_like(keys[:, :1]),
            [],
        )
        for _ in range(self._picks):
            logits = self.query(hidden + self.picked(picked) / 2) @ keys.transpose(1, 2)
            picks.append(pick := choose(Categorical.of(logits, legal[:, None])))
            if not torch.onnx.is_in_onnx_export() and (pick == stop).all():
                break
            legal = (legal & (places != pick) & (pick != stop)) | (places == stop)
            picked = picked + _keys_of(pick, keys)
        return torch.cat(picks + picks[-1:] * (self._picks - len(picks)), 1)

    def _policy(self, hidden: Tensor, keys: Tensor, selectable: Tensor, picks: Tensor) -> Categorical:
        """Of each pick, given those before it."""
        own = _keys_of(picks, keys)
        logits = self.query(hidden + self.picked(own.cumsum(1) - own) / 2) @ keys.mT
        taken = functional.one_hot(picks, keys.shape[1])
        legal = functional.pad(selectable, (0, 1))[:, None] & (taken.cumsum(1) == taken)
        legal[:, 1:, -1] = True
        return Categorical.of(logits, legal)


class PlaceHead(nn.Module):
    """The vector is reshaped onto the coarsest map, which is upsampled with skips from the finer ones."""

    def __init__(self, torso: StreamsTorso, commands: Commands) -> None:
        super().__init__()
        sizes, self._grid, sides = torso.sizes, commands.grid, torso.map_sides
        channels = sizes.channels
        self._zoom = max(-(-a // b) for a, b in zip(commands.grid, sides[0], strict=True))
        self.mlp = nn.Sequential(dense_blocks(sizes.vector, 1), nn.LayerNorm(sizes.vector), nn.ReLU())
        shape = (*sides[-1], 8)
        self.to_planes = nn.Sequential(nn.Linear(sizes.vector, math.prod(shape)), nn.Unflatten(1, shape))
        self.shifts = nn.ModuleList(nn.Linear(sizes.vector, 2 * each) for each in channels)
        self.ups = nn.ModuleList(
            nn.Linear(coarse, fine) for fine, coarse in zip(channels, [*channels[1:], 8], strict=True)
        )
        self.blocks = plane_blocks(channels[-1], sizes.plane_blocks)
        self.logits = make_head(channels[0], self._zoom**2, 0.3)

    def forward(self, vector: Tensor, lookup: Lookup, answer: Tensor | Choose) -> Decision:
        hidden = self.mlp(vector)
        cells = self.to_planes(hidden)
        for level in reversed(range(len(self.ups))):
            skip = lookup(MAP.format(level))
            gain, shift = self.shifts[level](hidden)[:, :, None, None].chunk(2, 1)
            planes = functional.interpolate(self.ups[level](cells).permute(0, 3, 1, 2), skip.shape[2:])
            planes = torch.addcmul(planes + shift, skip, 1 + gain)
            cells = (self.blocks(planes) if level == len(self.ups) - 1 else planes).relu().permute(0, 2, 3, 1)
        logits = functional.pixel_shuffle(self.logits(cells).permute(0, 3, 1, 2), self._zoom)
        values, policy = _decided(functional.interpolate(logits, self._grid).flatten(1), None, answer)
        return Decision(values, policy, None, vector)
