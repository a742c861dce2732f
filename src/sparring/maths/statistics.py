"""How sure a mean is."""

from collections.abc import Sequence

import numpy as np

RESAMPLES = 2000


def interval(values: Sequence[float]) -> tuple[float, float]:
    """A 95% percentile bootstrap interval for the mean. The same values give the same interval."""
    sample, rng = np.asarray(values, float), np.random.default_rng(0)
    means = [sample[rng.integers(len(sample), size=len(sample))].mean() for _ in range(RESAMPLES)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)
