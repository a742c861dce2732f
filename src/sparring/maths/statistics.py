"""Summaries of scores, and how sure they are (Agarwal et al. 2021)."""

from collections.abc import Callable, Sequence

import numpy as np

from sparring.core.nested import Array

RESAMPLES = 2000


def interquartile_mean(values: Array) -> float:
    """The mean without the lowest and highest quarters, each rounded down: under four values, all count."""
    cut = len(values) // 4
    return float(np.sort(values)[cut : len(values) - cut].mean())


def chance_of_improvement(ours: Array, theirs: Array) -> float:
    """That one of ours beats one of theirs. A tie counts half."""
    return float(np.sign(ours[:, None] - theirs).mean() + 1) / 2


def interval(*samples: Sequence[float], of: Callable[..., float] = np.mean) -> tuple[float, float]:
    """A 95% percentile bootstrap interval, with each sample redrawn apart. It is the same each time."""
    arrays, rng = [np.asarray(sample, float) for sample in samples], np.random.default_rng(0)
    found = [
        of(*(each[rng.integers(len(each), size=len(each))] for each in arrays)) for _ in range(RESAMPLES)
    ]
    low, high = np.percentile(found, [2.5, 97.5])
    return float(low), float(high)
