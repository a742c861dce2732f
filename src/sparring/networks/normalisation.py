"""Statistics that a network keeps about its data. They are buffers, so they travel with the weights."""

import numpy as np
import torch
from torch import Tensor, nn

from sparring.core.types import Experience, State

HORIZON = 100  # steps: no return is expected to sum more rewards than this
HEADROOM = 1.3
UNITS = 10  # in the largest return that is expected


class RunningMeanStd(nn.Module):
    """The mean and variance of all that it has been shown, kept for each element of `shape`."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.tensor(0))
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("variance", torch.ones(shape))

    def update(self, values: Tensor) -> None:
        """values is [batch, *shape]."""
        mean = values.mean(0)
        variance = (values - mean).square_().mean(0)  # a few times as quick as torch.var
        self.count += len(values)
        share = len(values) / self.count
        self.variance.lerp_(variance, share).add_(share * (1 - share) * (mean - self.mean).square())
        self.mean.lerp_(mean, share)

    @property
    def std(self) -> Tensor:
        """1 where nothing has varied beyond rounding."""
        std = self.variance.sqrt()
        return std.where(std > 1e-6 * self.mean.abs() + 1e-12, 1.0)

    def standardised(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.std

    def unstandardised(self, standard: Tensor) -> Tensor:
        return standard * self.std + self.mean


class ValueScale(nn.Module):
    """Action values are learned in this `unit`, so that the same hyperparameters suit rewards of any size."""

    unit: Tensor
    largest_return: Tensor  # that is expected; 0 before any reward

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("unit", torch.tensor(1.0))
        self.register_buffer("largest_return", torch.tensor(0.0))

    def fit(self, reward: Tensor, discount: Tensor, largest: float = 0.0) -> None:
        """To a batch and the `largest` reward besides. Since weights depend on it, only when outgrown."""
        largest = max(largest, reward.abs().max().item())
        if largest > self.largest_return:
            if_repeated = reward / (1 - discount).clamp(min=1 / HORIZON)
            self.largest_return.copy_(if_repeated.square().mean().sqrt().clamp(min=2 * largest))
            self.unit.copy_(self.largest_return / UNITS)

    def cover(self, largest_return: float) -> None:
        """For a distribution, whose atoms must reach somewhat beyond every return that has been seen."""
        if HEADROOM * largest_return > self.largest_return:
            self.largest_return.fill_(HEADROOM * largest_return)
            self.unit.copy_(self.largest_return / UNITS)


class LargestReturn:
    """The largest size that a running discounted sum of rewards has had (after Lee et al. 2025)."""

    def __init__(self, streams: int, gamma: float) -> None:
        self._sums, self._gamma, self.size = np.zeros(streams), gamma, 0.0

    def observe(self, experience: Experience) -> None:
        sums = self._gamma * self._sums[experience.stream] + experience.reward
        self._sums[experience.stream] = sums * ~experience.terminated  # values look past a time limit
        self.size = float(abs(sums).max(initial=self.size))

    def state(self) -> State:
        return {"sums": self._sums, "size": self.size}

    def restore(self, state: State) -> None:
        self._sums, self.size = state["sums"], state["size"]
