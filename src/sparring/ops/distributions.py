"""Distributions over actions. Policy losses see nothing else, so they work on any structure of action."""

import math
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import torch
from torch import Generator, Tensor
from torch.nn import functional

from sparring.core.nested import Array

ILLEGAL = -1e9  # a logit of probability 0. Being finite, it keeps 0 × log 0 and its gradient at 0
_LOG_ROOT_TAU = math.log(2 * math.pi) / 2

ActionTensors = dict[str, Tensor]  # "discrete" and "continuous", where the action has them


class Noise:
    """Given numbers from 0 to 1, [batch, count], in a generator's place. Each column is used once."""

    def __init__(self, numbers: Tensor) -> None:
        self._numbers, self.used = numbers.clamp(0, 1 - 2**-24), 0

    def uniform(self, count: int) -> Tensor:
        self.used += count
        return self._numbers[:, self.used - count : self.used]

    def normal(self, count: int) -> Tensor:
        """By the Box–Muller transform."""
        return (-2 * (1 - self.uniform(count)).log()).sqrt() * (2 * math.pi * self.uniform(count)).cos()


Randomness = Generator | Noise | None


class Part(Protocol):
    """Of an action: the discrete, or the continuous."""

    def sample(self, generator: Randomness, temperature: float = 1.0) -> Tensor: ...

    def mode(self) -> Tensor: ...

    def log_prob(self, values: Tensor, /) -> Tensor: ...

    def entropy(self) -> Tensor: ...

    def is_finite(self) -> bool: ...


@dataclass(frozen=True)
class Categorical:
    log_probs: Tensor  # [batch, parts, values]

    @classmethod
    def of(cls, logits: Tensor, legal: Tensor | None) -> Self:
        return cls((logits if legal is None else logits.masked_fill(~legal, ILLEGAL)).log_softmax(2))

    def sample(self, generator: Randomness, temperature: float = 1.0) -> Tensor:
        """One draw a part, where `multinomial` makes one a value."""
        probs = self.probs(temperature)
        if isinstance(generator, Noise):
            return inverse_cdf(probs, generator.uniform(int(probs.shape[1]))[:, :, None])
        return inverse_cdf(probs, torch.empty_like(probs[:, :, -1:]).uniform_(generator=generator))

    def probs(self, temperature: float) -> Tensor:
        return (self.log_probs / temperature).softmax(2)

    def mode(self) -> Tensor:
        return self.log_probs.argmax(2)

    def log_prob(self, discrete: Tensor) -> Tensor:
        return self.log_probs.gather(2, discrete[:, :, None]).sum((1, 2))

    def entropy(self) -> Tensor:
        return -(self.log_probs.exp() * self.log_probs).sum((1, 2))

    def is_finite(self) -> bool:
        return bool(self.log_probs.isfinite().all())

    def joint(self, sizes: list[int]) -> Tensor:
        """The probability of every combination of the parts, the last one fastest: [batch, ∏ sizes]."""
        joint = self.log_probs[:, 0, : sizes[0]]
        for part, size in enumerate(sizes[1:], 1):
            joint = (joint[:, :, None] + self.log_probs[:, None, part, :size]).flatten(1)
        return joint.exp()


@dataclass(frozen=True)
class Gaussian:
    mean: Tensor  # [batch, numbers]
    log_std: Tensor

    def sample(self, generator: Randomness, temperature: float = 1.0) -> Tensor:
        """Gradients flow through the sample."""
        if isinstance(generator, Noise):
            noise = temperature * generator.normal(int(self.mean.shape[1]))
        else:
            noise = torch.empty_like(self.mean).normal_(0, temperature, generator=generator)
        return torch.addcmul(self.mean, noise, self.log_std.exp())

    def mode(self) -> Tensor:
        return self.mean

    def log_prob(self, continuous: Tensor) -> Tensor:
        distance = (continuous - self.mean) / self.log_std.exp()
        return -(distance.square() / 2 + self.log_std + _LOG_ROOT_TAU).sum(1)

    def entropy(self) -> Tensor:
        return (self.log_std + _LOG_ROOT_TAU + 0.5).sum(1)

    def is_finite(self) -> bool:
        return bool(self.mean.isfinite().all() and self.log_std.isfinite().all())

    def squashed_log_prob(self, continuous: Tensor) -> Tensor:
        """Of its tanh. ln(1 − tanh² x) is taken as 2·(ln 2 − x − softplus(−2x)), which stays finite."""
        log_slope = 2 * (math.log(2) - continuous - functional.softplus(-2 * continuous))
        return self.log_prob(continuous) - log_slope.sum(1)


@dataclass(frozen=True)
class Distribution:
    """Independent parts. A log-probability or an entropy is [batch]."""

    parts: dict[str, Part]

    def sample(self, generator: Randomness = None, temperature: float = 1.0) -> ActionTensors:
        return {name: part.sample(generator, temperature) for name, part in self.parts.items()}

    def mode(self) -> ActionTensors:
        return {name: part.mode() for name, part in self.parts.items()}

    def log_prob(self, draw: ActionTensors) -> Tensor:
        first, *others = (part.log_prob(draw[name]) for name, part in self.parts.items())
        return sum(others, first)

    def entropy(self) -> Tensor:
        first, *others = (part.entropy() for part in self.parts.values())
        return sum(others, first)


def inverse_cdf(probs: Tensor, uniform: Tensor) -> Tensor:
    """A sample along the last axis, on which `uniform` has the size 1. Never one of the probability 0."""
    ends = probs.cumsum(-1)
    return (ends < (1 - uniform) * ends[..., -1:]).sum(-1)


def sample(probs: Array, rng: np.random.Generator) -> Array:
    """One index a row, never one whose probability is 0. A row need not add up to 1."""
    cumulative = probs.cumsum(1)
    return (cumulative <= rng.random((len(probs), 1)) * cumulative[:, -1:]).sum(1)
