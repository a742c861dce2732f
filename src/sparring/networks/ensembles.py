"""Several stacks of dense layers, run as one batched product for each layer."""

from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from sparring.networks.heads import in_float32, make_head
from sparring.networks.layers import ACTIVATIONS
from sparring.networks.spec.description import Network
from sparring.networks.spec.links import BatchNorm, Dense, Flatten, LayerNorm, Link
from sparring.networks.torso import check_weights
from sparring.optim.matrices import stacked

ALL = slice(None)


def is_dense_stack(network: Network) -> bool:
    first, *others = network.links or [None]
    kinds = (
        isinstance(link, LayerNorm | BatchNorm) or (isinstance(link, Dense) and link.bias) for link in others
    )
    are_plain = all(kinds) and all(getattr(link, "activation", "") != "softmax" for link in others)
    are_plain &= not others or isinstance(others[0], Dense)  # which is where an action joins
    is_chain = network.role == "torso" and network.inputs is None and not network.outputs
    return is_chain and isinstance(first, Flatten) and are_plain


class Ensemble(nn.Module):
    """From [batch, features] to [members, batch, outputs]. Its links are dense layers and norms."""

    def __init__(
        self, members: int, features: int, links: list[Link], outputs: int, network: Network
    ) -> None:
        super().__init__()
        self.members, self.layers = members, nn.ModuleList()
        self.has_train_mode = any(isinstance(link, BatchNorm) for link in links)
        for link in links:
            assert isinstance(link, Dense | LayerNorm | BatchNorm)
            units = link.units if isinstance(link, Dense) else features
            check_weights(features * units, network)
            make = partial(nn.Linear, features) if isinstance(link, Dense) else nn.LayerNorm
            kind = _BatchNormed if isinstance(link, BatchNorm) else _Stacked
            self.layers.append(kind([make(units) for _ in range(members)], link.activation))
            features = units
        check_weights(features * outputs, network)
        self.layers.append(_Stacked([make_head(features, outputs, 0.1) for _ in range(members)], "linear"))

    def forward(self, x: Tensor, count: int | None = None, rows: slice = ALL) -> Tensor:
        """Of the first `count` members."""
        x, (*layers, head) = x.expand(count or self.members, *x.shape), self.layers
        for layer in layers:
            x = layer.forward(x)
        return in_float32(head.forward, x if rows is ALL else x[:, rows])

    @torch.no_grad()
    def project_weights(self) -> None:
        """Give each unit's weights the length 1, where a norm follows and so only their direction counts."""
        layers: Any = [*self.layers]
        for layer, following in pairwise(layers):
            if layer.is_dense and not (layer.activation or following.is_dense):
                layer.weight /= layer.weight.square().sum(1, keepdim=True).sqrt()


class _Stacked(nn.Module):
    """One layer of every member. A matrix is [members, inputs, outputs], a vector [members, 1, outputs]."""

    def __init__(self, layers: list[Any], activation: str) -> None:
        super().__init__()
        self.weight = stacked([torch.atleast_2d(each.weight.t()) for each in layers])
        self.bias = stacked([each.bias[None] for each in layers])
        self.is_dense = isinstance(layers[0], nn.Linear)
        self.activation = (ACTIVATIONS | {"relu": torch.relu_}).get(activation)

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.weight, self.bias
        if (count := x.shape[0]) < weight.shape[0]:
            weight, bias = weight[:count], bias[:count]
        if self.is_dense:
            x = torch.baddbmm(bias, x, weight)
        else:
            x = torch.addcmul(bias, torch.layer_norm(x, [int(x.shape[2])]), weight)
        return self.activation(x) if self.activation else x


class _BatchNormed(_Stacked):
    """The members' features are laid side by side, for one kernel."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, layers: list[Any], activation: str) -> None:
        super().__init__(layers, activation)
        self.register_buffer("running_mean", torch.zeros(self.weight.numel()))
        self.register_buffer("running_var", torch.ones(self.weight.numel()))

    def forward(self, x: Tensor) -> Tensor:
        members, batch, features = x.shape
        kept = (self.running_mean, self.running_var, self.weight.flatten(), self.bias.flatten())
        mean, variance, weight, bias = (each[: members * features] for each in kept)
        x = x.transpose(0, 1).flatten(1)
        x = functional.batch_norm(x, mean, variance, weight, bias, self.training and batch > 1)
        return (self.activation(x) if self.activation else x).view(batch, members, features).transpose(0, 1)
