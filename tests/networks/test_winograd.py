"""Winograd's convolution against PyTorch's own."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from torch import nn

from sparring.core import simd
from sparring.networks.building import make_torso
from sparring.networks.compute import torch_settings
from sparring.networks.kernels.winograd import Conv3x3
from sparring.networks.spec.description import Network


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("shape", "filters", "bias"),
    [((80, 32, 8, 8), 32, True), ((31, 64, 6, 7), 32, False), ((9, 32, 13, 10), 96, True)],
)
def test_outputs_and_gradients_equal_pytorchs(shape, filters, bias, threads):
    with torch_settings(threads, 0):
        layer, x = Conv3x3(shape[1], filters, 3, padding=1, bias=bias), torch.randn(shape, requires_grad=True)
        outputs = layer(x), nn.Conv2d.forward(layer, x)
        assert "Winograd" in outputs[0].grad_fn.name()
        found = [[y, *torch.autograd.grad(y.sin().sum(), [x, *layer.parameters()])] for y in outputs]
    for ours, theirs in zip(*found, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * theirs.abs().max().item())


def test_a_gradient_penalty_has_its_gradient():
    layer, x = Conv3x3(32, 32, 3, padding=1), torch.randn(16, 32, 8, 8, requires_grad=True)
    outputs = layer(x), nn.Conv2d.forward(layer, x)
    slopes = [torch.autograd.grad(y.sum(), x, create_graph=True)[0] for y in outputs]
    torch.testing.assert_close(*(torch.autograd.grad(each.square().mean(), layer.weight) for each in slopes))


@pytest.mark.parametrize(
    ("shape", "link", "is_used"),
    [
        ((32, 8, 8), {}, True),
        ((32, 5, 5), {}, False),
        ((24, 8, 8), {}, False),
        ((32, 8, 8), {"stride": 2}, False),
        ((32, 8, 8), {"padding": "valid"}, False),
    ],
)
def test_it_is_used_only_where_it_fits_and_saves(shape, link, is_used):
    links = [{"type": "conv2d", "filters": 32, "kernel": 3, "padding": "same"} | link]
    torso = make_torso(Network.named({"links": links, "channels_last": False}), Box(-1, 1, shape))
    assert isinstance(torso.layers[0].core, Conv3x3) == is_used


@pytest.mark.parametrize("rows", [1, 6, 13])
def test_a_product_writes_its_own_rows_alone(rows):
    a, b, out = (np.random.default_rng(0).random(each, np.float32) for each in ((5, rows), (5, 64), (20, 64)))
    expected = out + np.pad(a.T @ b, ((0, 20 - rows), (0, 0)))
    simd.multiply(a.T, b, out, out)
    np.testing.assert_allclose(out, expected, rtol=1e-5)
