"""Which weights are matrices, and Muon's step for them (Jordan et al. 2024).

PyTorch's own Muon takes no convolutions, and works in bfloat16 even where a CPU has to emulate it.
"""

import torch
from torch import Tensor, nn

LEAST_SIDE = 16
WIDE = 2  # columns for each row, from which it is quicker to take Newton-Schulz steps together


def stacked(members: list[Tensor]) -> Tensor:
    """One parameter for those of an ensemble's members. A member that is a single row counts as a bias."""
    parameter = nn.Parameter(torch.stack(members).detach())
    vars(parameter)["is_stacked"] = True
    return parameter


def leave_to_adam(layer: nn.Module) -> None:
    for weights in layer.parameters():
        vars(weights)["follows_adam"] = True


def is_matrix(weights: Tensor) -> bool:
    return weights.shape[1] > 1 if "is_stacked" in vars(weights) else weights.ndim > 1


def suits_muon(weights: Tensor) -> bool:
    """Biases and narrow layers are left to Adam."""
    one = weights[0] if "is_stacked" in vars(weights) else weights
    is_wide = is_matrix(weights) and min(len(one), one[0].numel()) >= LEAST_SIDE
    return is_wide and "follows_adam" not in vars(weights)


def muon(weights: Tensor, gradient: Tensor, velocity: Tensor, momentum: float, bfloat16: bool) -> Tensor:
    """The step against a gradient, scaled to Adam's (Liu et al. 2025) so that one rate serves both."""
    nesterov = gradient + momentum * velocity.mul_(momentum).add_(gradient)
    matrices = nesterov if "is_stacked" in vars(weights) else nesterov.flatten(1)[None]
    scale = 0.2 * max(matrices.shape[1:]) ** 0.5
    steps = torch.stack([*map(_orthogonal, matrices.bfloat16() if bfloat16 else matrices)])
    return scale * steps.to(gradient.dtype).view(gradient.shape)


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    # Steps that are taken together magnify rounding, of which bfloat16 and a GPU's TF32 have too much.
    is_exact = matrix.is_cpu and matrix.dtype != torch.bfloat16
    for steps in [5] if is_exact and matrix.shape[1] >= WIDE * len(matrix) else [1] * 5:
        matrix = _newton_schulz(matrix @ matrix.T, steps) @ matrix
    return matrix


def _newton_schulz(gram: Tensor, steps: int) -> Tensor:
    """What so many steps multiply X by. Each is a polynomial of XXᵀ, which is small if X is wide."""
    factor = gram.addmm(gram, gram, beta=-4.775, alpha=2.0315)
    factor.diagonal().add_(3.4445)
    return factor if steps == 1 else _newton_schulz(factor @ gram @ factor, steps - 1) @ factor
