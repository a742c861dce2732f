"""The one place where a network's description becomes PyTorch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from sparring.networks.blocks import SelfAttention
from sparring.networks.grids import Centre, Coordinates, Egocentric, PositionEmbedding
from sparring.networks.kernels import winograd
from sparring.networks.recurrent import GRU, LSTM, RunningMax
from sparring.networks.spec import links
from sparring.networks.spec.links import Shape, feature_axis, sides_of
from sparring.networks.spec.plan import Stage

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "elu": functional.elu,
    "selu": torch.selu,
    "gelu": functional.gelu,
    "silu": functional.silu,
    "leaky_relu": functional.leaky_relu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "hard_sigmoid": functional.hardsigmoid,
    "softplus": functional.softplus,
    "softsign": functional.softsign,
}
CONVOLUTIONS: dict[int, Any] = {1: nn.Conv1d, 2: nn.Conv2d, 3: nn.Conv3d}
POOLS: dict[str, dict[int, Any]] = {
    "max": {1: nn.MaxPool1d, 2: nn.MaxPool2d, 3: nn.MaxPool3d},
    "average": {1: nn.AvgPool1d, 2: nn.AvgPool2d, 3: nn.AvgPool3d},
}
Step = Callable[..., Tensor]


class Layer(nn.Module):
    """One link, as steps to take in turn. Its weights, if any, are those of `core`."""

    def __init__(self, stage: Stage, dense: type[nn.Linear] = nn.Linear) -> None:
        super().__init__()
        self.link = link = stage.link
        self.steps = _steps(stage, dense)
        self.core = next((step for step in self.steps if isinstance(step, nn.Module)), None)
        # Going round the machinery for hooks saves a tenth of a small network's time.
        self.steps = [step.forward if step is self.core else step for step in self.steps]
        if isinstance(link, links.Activated) and link.activation != "linear":
            self.steps.append(_activation(link.activation, stage.gives, in_place=self.core is not None))

    def forward(self, x: Any) -> Tensor:
        """A merge takes a list."""
        for step in self.steps:
            x = step(x)
        return x


def _activation(name: str, shape: Shape, in_place: bool) -> Step:
    if name == "softmax":
        return partial(torch.softmax, dim=1 + feature_axis(shape))
    return torch.relu_ if name == "relu" and in_place else ACTIVATIONS[name]


def _steps(stage: Stage, dense: type[nn.Linear]) -> list[Step]:
    link, shape = stage.link, stage.takes[0]
    match link:
        case links.Dense():
            return [dense(shape[-1], link.units, link.bias)]
        case links.Convolution():
            full = link.with_channels(shape)
            return [
                *([] if full == shape else [_reshape(full)]),
                *_channels_first(full, _convolution(link, full)),
            ]
        case links.Pool():
            return _channels_first(shape, [_pool(link, shape)])
        case links.Centre():
            return [Centre(link, shape)]
        case links.Coordinates():
            return [Coordinates(shape)]
        case links.Egocentric() if link.players:
            return [Egocentric(link.players, shape[0])]
        case links.PositionEmbedding():
            return [PositionEmbedding(shape)]
        case links.Flatten() | links.Reshape():
            return [] if shape == stage.gives else [_reshape(stage.gives)]
        case links.Dropout():
            return [nn.Dropout(link.rate)]
        case links.BatchNorm():
            return _channels_first(shape, [_BatchNorm(shape[feature_axis(shape)])])
        case links.LayerNorm():
            return [nn.LayerNorm(list(shape[feature_axis(shape) :]))]
        case links.Scale():
            return [partial(_scale, link.scale, link.offset)]
        case links.Embedding():
            return [Tensor.long, nn.Embedding(link.categories or 0, link.size), _reshape(stage.gives)]
        case links.Attention():
            return [SelfAttention(shape[1], link.heads)]
        case links.GRU():
            return [GRU(shape[0], link.units)]
        case links.RunningMax():
            return [RunningMax(shape[0])]
        case links.LSTM():
            return [LSTM(shape[0], link.units)]
        case links.Merge() if len(stage.takes) > 1:
            return [_add if link.mode == "add" else partial(torch.cat, dim=1 + link.axis_of(shape))]
    return []


def _convolution(link: links.Convolution, shape: Shape) -> list[Step]:
    kernel, stride = link.window(sides_of(shape))
    same = link.padding == "same"
    even = same and not all(size % 2 for size in kernel)
    padding = tuple(size // 2 if same and not even else 0 for size in kernel)
    kind, channels = CONVOLUTIONS[link.sides], shape[feature_axis(shape)]
    if (kernel, stride, same) == ((3, 3), (1, 1), True) and winograd.suits(
        channels, link.filters, *shape[1:]
    ):
        kind = winograd.Conv3x3
    layer = kind(channels, link.filters, kernel, stride, padding, bias=link.bias)
    if link.near_identity:  # as in DiracNets (Zagoruyko and Komodakis 2017)
        layer.weight.data.mul_(0.5).add_(nn.init.dirac_(torch.empty_like(layer.weight)))
    if link.sides == 2:
        layer.to(memory_format=torch.channels_last)
    # An even kernel has one more place of padding after than before, as in PyTorch's own "same".
    edges = [edge for size in reversed(kernel) for edge in ((size - 1) // 2, size // 2)]
    return [partial(functional.pad, pad=edges), layer] if even else [layer]


def _pool(link: links.Pool, shape: Shape) -> nn.Module:
    kernel, stride = link.window(sides_of(shape))
    padding = tuple(size // 2 if link.padding == "same" else 0 for size in kernel)
    options = {"count_include_pad": False} if link.mode == "average" else {}
    return POOLS[link.mode][len(kernel)](kernel, stride, padding, **options)


def _channels_first(shape: Shape, steps: list[Step]) -> list[Step]:
    """PyTorch wants a sequence as (features, length)."""
    swap = partial(torch.transpose, dim0=1, dim1=2)
    return [swap, *steps, swap] if len(shape) == 2 else steps


def _reshape(shape: Shape) -> Step:
    return partial(torch.reshape, shape=(-1, *shape))


def _scale(scale: float, offset: float, x: Tensor) -> Tensor:
    return x * scale + offset


def _add(terms: list[Tensor]) -> Tensor:
    return sum(terms[1:], terms[0])


class _BatchNorm(nn.BatchNorm1d):
    """For any number of axes."""

    def forward(self, x: Tensor) -> Tensor:
        training = self.training and x.numel() > self.num_features  # one value has no variance
        statistics = (self.running_mean, self.running_var)
        return functional.batch_norm(x, *statistics, self.weight, self.bias, training, 0.1, self.eps)
