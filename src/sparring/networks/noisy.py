"""Exploring by noise on the weights, whose size is learned (Fortunato et al. 2018)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

FIRST_DEVIATION = 0.5  # over the root of the inputs


class NoisyLinear(nn.Linear):
    """While `shaken`, each pass has its own weights: μ + σ·f(ε_out)·f(ε_in), with f(x) = sign(x)·√|x|."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__(inputs, outputs, bias)
        self.shaken = False
        first = FIRST_DEVIATION / inputs**0.5
        self.weight_deviation = nn.Parameter(torch.full_like(self.weight, first))
        self.bias_deviation = nn.Parameter(torch.full_like(self.bias, first)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        usual = super().forward(x)
        if not self.shaken:
            return usual
        noise = torch.randn(self.in_features + self.out_features, device=x.device)
        before, after = noise.abs().sqrt().copysign(noise).split([self.in_features, self.out_features])
        return usual + functional.linear(x * before, self.weight_deviation, self.bias_deviation) * after
