"""3×3 convolutions with a quarter of the multiplications (Lavin and Gray 2016).

https://arxiv.org/abs/1509.09308
"""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sparring.core.nested import Array
from sparring.networks.kernels.plain import is_plain
from sparring.networks.kernels.threads import in_parts

CHANNELS = 32  # the kernels take multiples of this
LEAST_PLACES, LEAST_TILES = 1024, 96  # of a batch, and for a thread: below them, setting up costs more
_G = torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
G = torch.kron(_G, _G)  # [36, 9]


class Conv3x3(nn.Conv2d):
    """With a stride of 1 and a padding of 1. It is PyTorch's own, wherever that is as fast."""

    def forward(self, x: Tensor) -> Tensor:
        if is_plain(x) and x[:, 0].numel() >= LEAST_PLACES:
            return _Winograd.apply(x, self.weight, self.bias)
        return super().forward(x)


def suits(channels: int, filters: int, height: int, width: int) -> bool:
    """Tiles that jut far over the edge would waste the saving."""
    tiles = -(-height // 4) * -(-width // 4)
    return channels % CHANNELS == filters % CHANNELS == 0 and 9 * height * width >= 2 * 36 * tiles


class _Winograd(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(x, weight)
        return _convolve(x, weight, bias)

    @staticmethod
    def backward(context: Any, of_output: Tensor) -> tuple[Tensor | None, ...]:
        from sparring.networks.kernels.winograd_loops import weight_gradient

        (x, weight), needs = context.saved_tensors, context.needs_input_grad
        if torch.is_grad_enabled():  # a gradient penalty differentiates this in turn
            settings = [len(weight)], [1, 1], [1, 1], [1, 1], False, [0, 0], 1, needs
            return tuple(torch.ops.aten.convolution_backward(of_output, x, weight, *settings))
        of_output, of_weight = of_output.contiguous(memory_format=torch.channels_last), None
        if needs[1]:
            pictures, gradients, corners = _pictures(x), _pictures(of_output), _corners(len(x), *x.shape[2:])
            parts = in_parts(
                lambda part: weight_gradient(pictures, corners[part], gradients), len(corners), LEAST_TILES
            )
            total = G.T @ torch.from_numpy(sum(parts[1:], parts[0])).flatten(1)
            of_weight = total.view(3, 3, x.shape[1], -1).permute(3, 2, 0, 1)
        of_x = _convolve(of_output, weight.transpose(0, 1).flip(2, 3), None) if needs[0] else None
        return of_x, of_weight, of_output.sum((0, 2, 3)) if needs[2] else None


def _convolve(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    from sparring.networks.kernels.winograd_loops import convolve  # Numba takes half a second to import

    filters, corners = len(weight), _corners(len(x), *x.shape[2:])
    weights = (G @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(36, -1, filters).numpy()
    shift = np.zeros(filters, np.float32) if bias is None else bias.detach().numpy()
    out = torch.empty(len(x), filters, *x.shape[2:], memory_format=torch.channels_last)
    pictures, filled = _pictures(x), _pictures(out)
    in_parts(
        lambda part: convolve(pictures, corners[part], weights, shift, filled), len(corners), LEAST_TILES
    )
    return out


def _pictures(x: Tensor) -> Array:
    return x.detach().permute(0, 2, 3, 1).contiguous().numpy()


@lru_cache(16)
def _corners(batch: int, height: int, width: int) -> Array:
    """The picture, the top row and the left column of each tile."""
    return np.ascontiguousarray(np.mgrid[:batch, :height:4, :width:4].reshape(3, -1).T)
