"""Which weights are matrices, and Muon's step for them (Jordan et al. 2024).

PyTorch's own Muon takes no convolutions, and works in bfloat16 on any CPU.
"""

import torch
from torch import Tensor, nn

LEAST_SIDE = 16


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


def muon(weights: Tensor, gradient: Tensor, velocity: Tensor, momentum: float) -> Tensor:
    """The step against a gradient, scaled to Adam's (Liu et al. 2025) so that one rate serves both."""
    nesterov = gradient + momentum * velocity.mul_(momentum).add_(gradient)
    matrices = nesterov if "is_stacked" in vars(weights) else nesterov.flatten(1)[None]
    scale = 0.2 * max(matrices.shape[1:]) ** 0.5
    return scale * torch.stack([*map(_orthogonal, matrices)]).view(gradient.shape)


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
