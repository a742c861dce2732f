"""The one place where a network's description becomes PyTorch."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

import torch
from gymnasium import Space
from gymnasium.spaces import Tuple
from torch import Tensor, nn

from sparring.core import limits, nested, spaces
from sparring.core.errors import InputError
from sparring.core.imports import find_own
from sparring.core.nested import Nested
from sparring.networks import still
from sparring.networks.description import Conv2d, Dense, Flatten, LayerNorm, Link, Network, Shape
from sparring.networks.inputs import Inputs, input_shape, is_pixels, largest_picture

OwnTorso = nn.Module | Callable[[], nn.Module] | str  # a module, its class, or `module:Class`
Step = Callable[[Tensor], Tensor]

ACTIVATIONS = {"linear": nn.Identity, "relu": nn.ReLU, "elu": nn.ELU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}


class Plan:
    """How a network meets a game's observations.

    Convolutions take the largest picture of a nested observation. Its other parts, and a critic's
    `actions` numbers, join where the picture has become a vector, or else after the last link.
    """

    def __init__(self, network: Network, space: Space[Any], actions: int = 0) -> None:
        self.convolutions = len(list(takewhile(lambda link: isinstance(link, Conv2d), network.links)))
        self._parts = spaces.parts(space)
        self._picture = largest_picture(space) if self.convolutions and self._parts is not space else None
        self.main: Space[Any]
        self.main, others = self.split(self._parts) if self._picture is not None else (space, ())
        self.side = Tuple(others) if others else None
        self.joining = actions + (input_shape(self.side, None)[0] if self.side else 0)
        self.shapes = network.shapes(
            input_shape(self.main, network.crop), 0 if network.module else self.joining
        )
        vectors = (place for place, shape in enumerate(self.shapes[:-1]) if len(shape) == 1)
        self.join = next(vectors, len(network.links))
        self.mixes = any(isinstance(link, Dense) for link in network.links[self.join :])  # what has joined
        links = list(zip(network.links, self.shapes, strict=False))
        self.weights = sum(link.weights(shape) for link, shape in links)
        self.multiply_adds = sum(link.multiply_adds(shape) for link, shape in links)

    def split(self, observation: Nested) -> tuple[Nested, tuple[Nested, ...]]:
        if self._picture is None:
            return observation, ()
        leaves = nested.leaves_like(self._parts, observation)
        return leaves.pop(self._picture), tuple(leaves)


class Torso(nn.Module):
    """Observations in, [batch, features] of float32 out, whatever the precision inside."""

    def __init__(
        self,
        network: Network,
        space: Space[Any],
        own: OwnTorso | None = None,
        *,
        normalize: bool = False,
        actions: int = 0,
        dense: type[nn.Linear] = nn.Linear,
    ) -> None:
        super().__init__()
        plan = self.plan = Plan(network, space, actions)
        check_weights(plan.weights, network)
        self.is_own = bool(network.module)
        self.inputs = Inputs(
            plan.main, network.crop, normalize, convolved=self.is_own or plan.convolutions > 0
        )
        self.side_inputs = Inputs(plan.side, None, normalize) if plan.side else None
        links: list[list[Step]]
        if network.module:
            self.layers = _own_module(network.module, own).eval()
            self.features = _count_features(self.layers, self.inputs.shape, network.module) + plan.joining
            # Users' modules may call .view on a picture, which fails on the channels-last layout.
            links, join = [[Tensor.contiguous, self.layers]], 1
        else:
            layers = [_layer(*pair, dense) for pair in zip(network.links, plan.shapes, strict=False)]
            self.layers, self.features = nn.Sequential(*layers), math.prod(plan.shapes[-1])
            self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
            # A small network spends much of its time in calls, so those that do nothing are left out.
            links = [[each for each in layer if not isinstance(each, nn.Identity)] for layer in layers]
            join = plan.join
        shortcut = plan.convolutions if is_pixels(plan.main) else 0
        self._on_pixels, self._before_join, self._after_join = (
            links[:shortcut],
            links[shortcut:join],
            links[join:],
        )

    @property
    def is_absorbing(self) -> bool:
        return self.inputs.is_absorbing or bool(self.side_inputs and self.side_inputs.is_absorbing)

    def absorb(self, observations: Nested) -> None:
        main, side = self.plan.split(observations)
        self.inputs.absorb(main)
        if self.side_inputs:
            self.side_inputs.absorb(side)

    def forward(self, observation: Nested, action: Tensor | None = None) -> Tensor:
        main, side = self.plan.split(observation)
        x = still.convolve(main, self.inputs, self._on_pixels)
        x = _through(self._before_join, _through(self._on_pixels, self.inputs(main)) if x is None else x)
        joining = [self.side_inputs(side)] if self.side_inputs else []
        if action is not None:
            joining.append(action)
        x = torch.cat([x.flatten(1), *joining], 1) if joining else x
        return _through(self._after_join, x).flatten(1).float()


def torsos(network: nn.Module) -> list[Torso]:
    return [module for module in network.modules() if isinstance(module, Torso)]


class Learning:
    """Dropout and batch statistics apply within `with learning():` alone, not in acting or in targets."""

    def __init__(self, network: nn.Module) -> None:
        self._own = [torso.layers for torso in torsos(network) if torso.is_own]  # no link has either

    @contextmanager
    def __call__(self) -> Iterator[None]:
        for module in self._own:
            module.train()
        yield
        for module in self._own:
            module.eval()


def check_weights(count: int, network: Network) -> None:
    if count > limits.PARAMETERS:
        raise InputError(
            f"The network '{network.name}' would have {count:,} weights for this game; "
            f"the limit is {limits.PARAMETERS:,}."
        )


def _through(links: list[list[Step]], x: Tensor) -> Tensor:
    for link in links:
        for step in link:
            x = step(x)
    return x


class _FlattenPixelwise(nn.Module):
    """Flatten a picture pixel by pixel, the order in which it lies in memory, so nothing is copied."""

    def forward(self, x: Tensor) -> Tensor:
        return x.permute(0, 2, 3, 1).flatten(1)


def _layer(link: Link, shape: Shape, dense: type[nn.Linear]) -> nn.Sequential:
    layer: nn.Module
    match link:
        case Dense():
            layer = dense(shape[0], link.units)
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
