"""Moving weights, buffers included, between networks and checkpoints."""

import torch
from torch import nn

from sparring.core import nested
from sparring.core.state import State
from sparring.experience.tensors import to_arrays


def weights_of(module: nn.Module) -> State:
    weights: State = to_arrays(dict(module.state_dict()))
    return weights


def restore_weights(module: nn.Module, weights: State) -> None:
    module.load_state_dict(nested.apply(torch.tensor, weights))


class Follower:
    """Keeps one network at, or trailing behind, another of the same shape."""

    def __init__(self, follower: nn.Module, leader: nn.Module) -> None:
        self._parameters = list(zip(follower.parameters(), leader.parameters(), strict=True))
        self._buffers = list(zip(follower.buffers(), leader.buffers(), strict=True))

    @torch.no_grad()
    def follow(self, share: float = 1.0) -> None:
        """Close `share` of the gap. Buffers, such as running statistics, are always copied."""
        for mine, theirs in self._parameters:
            mine.lerp_(theirs, share)  # exact at 1
        for buffer, source in self._buffers:
            buffer.copy_(source)
