"""The one place where a network's description becomes PyTorch."""

import copy
import math
from collections.abc import Callable
from itertools import takewhile
from typing import Any

import torch
from gymnasium import Space
from torch import Tensor, nn

from sparring.core import limits
from sparring.core.errors import InputError
from sparring.core.imports import find_own
from sparring.core.nested import Nested
from sparring.networks import still
from sparring.networks.description import Conv2d, Dense, Flatten, LayerNorm, Link, Network, Shape
from sparring.networks.inputs import Inputs, input_shape, is_pixels

OwnTorso = nn.Module | Callable[[], nn.Module] | str  # a module, its class, or `module:Class`

ACTIVATIONS = {"linear": nn.Identity, "relu": nn.ReLU, "elu": nn.ELU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}


class Torso(nn.Module):
    """Observations in, [batch, features] of float32 out, whatever the precision inside."""

    def __init__(self, network: Network, space: Space[Any], own: OwnTorso | None = None) -> None:
        super().__init__()
        shapes = network.shapes(input_shape(space, network.crop))
        check_weights(
            sum(link.weights(shape) for link, shape in zip(network.links, shapes, strict=False)), network
        )
        self.inputs = Inputs(space, network.crop)
        if network.module:
            self.layers = _own_module(network.module, own)
            self.features = _count_features(self.layers.eval(), self.inputs.shape, network.module)
        else:
            self.layers = nn.Sequential(*map(_layer, network.links, shapes))
            self.features = math.prod(shapes[-1])
        # Users' own modules may call .view on a picture, which fails on the channels-last layout.
        self._is_own = bool(network.module)
        (self.inputs if self._is_own else self).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        convolutions = takewhile(lambda link: isinstance(link, Conv2d), network.links)
        self._on_pixels = (
            len(list(convolutions)) if is_pixels(space) else 0
        )  # layers that may take a shortcut

    def set_learning(self, learning: bool) -> None:
        if self._is_own:  # no link behaves differently in training
            self.layers.train(learning)

    def forward(self, observation: Nested) -> Tensor:
        if self._is_own:
            return self.layers(self.inputs(observation).contiguous()).flatten(1).float()
        layers: list[Any] = list(self.layers.children())
        x = still.convolve(observation, self.inputs, layers[: self._on_pixels]) if self._on_pixels else None
        x, layers = (self.inputs(observation), layers) if x is None else (x, layers[self._on_pixels :])
        for layer in layers:
            x = layer(x)
        return x.flatten(1).float()


def multiply_adds(network: Network, space: Space[Any]) -> int:
    """The work of one forward pass through the links."""
    shapes = network.shapes(input_shape(space, network.crop)) if network.links else []
    return sum(link.multiply_adds(shape) for link, shape in zip(network.links, shapes, strict=False))


def check_weights(count: int, network: Network) -> None:
    if count > limits.PARAMETERS:
        raise InputError(
            f"The network '{network.name}' would have {count:,} weights for this game; "
            f"the limit is {limits.PARAMETERS:,}."
        )


class _FlattenPixelwise(nn.Module):
    """Flatten a picture pixel by pixel, the order in which it lies in memory, so nothing is copied."""

    def forward(self, x: Tensor) -> Tensor:
        return x.permute(0, 2, 3, 1).flatten(1)


def _layer(link: Link, shape: Shape) -> nn.Module:
    layer: nn.Module
    match link:
        case Dense():
            layer = nn.Linear(shape[0], link.units)
        case Conv2d():
            layer = nn.Conv2d(shape[0], link.filters, link.kernel, link.stride)
        case Flatten():
            layer = _FlattenPixelwise() if len(shape) == 3 else nn.Identity()
        case LayerNorm():
            layer = nn.LayerNorm(list(shape))
    activation = ACTIVATIONS[link.activation]()
    if isinstance(activation, nn.ReLU):
        activation.inplace = not isinstance(link, Flatten)  # a flattened tensor is another layer's output
    return nn.Sequential(layer, activation)


@torch.no_grad()
def _count_features(module: nn.Module, shape: Shape, label: str) -> int:
    try:
        return int(module(torch.zeros(2, *shape))[0].numel())
    except RuntimeError as error:
        raise InputError(
            f"The torso {label} cannot take a batch of inputs of the shape {shape}: {error}"
        ) from None


def _own_module(label: str, own: OwnTorso | None) -> nn.Module:
    if own is None:
        raise InputError(
            f"The torso is your own code ({label}), which is never imported on a file's say-so. "
            "Pass it again, as torso= in Python or --network module:Class."
        )
    found = find_own(own) if isinstance(own, str) else own
    module = copy.deepcopy(found) if isinstance(found, nn.Module) else found()
    if not isinstance(module, nn.Module):
        raise InputError(f"The torso {label} is a {type(module).__name__}, but must be a torch.nn.Module.")
    return module
