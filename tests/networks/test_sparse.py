"""The dense layer that passes over zeros, against PyTorch's own."""

import pytest
import torch
from torch import nn

from sparring.networks.compute import torch_settings
from sparring.networks.kernels.sparse import SparseLinear


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("rows", "inputs", "outputs", "bias"),
    [(32, 1600, 512, True), (901, 576, 64, False), (3, 3136, 480, True)],
)
def test_outputs_and_gradients_equal_pytorchs(rows, inputs, outputs, bias, threads):
    with torch_settings(threads, 0):
        layer, x = SparseLinear(inputs, outputs, bias), torch.randn(rows, inputs).relu().requires_grad_()
        both = layer(x), nn.Linear.forward(layer, x)
        assert "_Linear" in both[0].grad_fn.name()
        for gradient in (torch.randn(rows, outputs).relu(), torch.ones(()).expand(rows, outputs)):
            found = [[y, *torch.autograd.grad(y, [x, *layer.parameters()], gradient, True)] for y in both]
            for ours, theirs in zip(*found, strict=True):
                torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * theirs.abs().max().item())


def test_a_gradient_penalty_has_its_gradient():
    layer, x = SparseLinear(512, 128), torch.randn(64, 512, requires_grad=True)
    both = layer(x), nn.Linear.forward(layer, x)
    slopes = [torch.autograd.grad(y.sum(), x, create_graph=True)[0] for y in both]
    torch.testing.assert_close(*(torch.autograd.grad(each.square().mean(), layer.weight) for each in slopes))
