"""Figures with their 95% confidence intervals."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from cosaving.data import Data

_Z, _RESAMPLES = 1.959964, 2000


class Estimate(Data):
    value: float
    low: float | None = None
    high: float | None = None
    """None where the sample sets no bound."""


def share(outcomes: Sequence[bool]) -> Estimate | None:
    """Wilson's interval, which holds for few tasks and at 0% and 100% too."""
    if not (n := len(outcomes)):
        return None
    seen, pull = sum(outcomes) / n, _Z**2 / n
    middle, half = (seen + pull / 2) / (1 + pull), math.sqrt(pull * seen * (1 - seen) + pull**2 / 4) / (1 + pull)
    return Estimate(value=seen, low=max(0.0, middle - half), high=min(1.0, middle + half))


def mean(values: Sequence[float]) -> Estimate | None:
    return _bootstrap([values], lambda means: means[0])


def ratio(above: Sequence[float], below: Sequence[float]) -> Estimate | None:
    """Of two sums over the same tasks."""
    return _bootstrap([above, below], lambda means: means[0] / means[1] if means[1] else math.inf)


def product_of_means(columns: Sequence[Sequence[float]]) -> Estimate | None:
    return _bootstrap(columns, np.prod)


def _bootstrap(columns: Sequence[Sequence[float]], of_means: Callable[[NDArray[np.float64]], float]) -> Estimate | None:
    """Percentiles over resamples of the tasks. It is seeded, so the same results give the same report."""
    table = np.array(columns, dtype=float)
    if not table.size or not math.isfinite(value := float(of_means(table.mean(axis=1)))):
        return None
    if (n := table.shape[1]) == 1:
        return Estimate(value=value)
    random = np.random.default_rng(0)
    resampled = sorted(of_means(table[:, random.integers(n, size=n)].mean(axis=1)) for _ in range(_RESAMPLES))
    low, high = resampled[_RESAMPLES // 40], resampled[-_RESAMPLES // 40 - 1]
    return Estimate(value=value, low=float(low), high=float(high) if math.isfinite(high) else None)
