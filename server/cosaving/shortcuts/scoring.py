"""The paper's equations 3 to 8. Only those on embeddings load numpy, so that a plain build starts without it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from cosaving.budget.limits import Spend

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = "NDArray[np.float64]"


def feasible(need: Spend, left: Spend) -> bool:
    """Equation 3: t_s < t_r and tau_s < tau_r, and likewise for money."""
    is_affordable = left.usd is None or (need.usd or 0) < left.usd
    return need.seconds < left.seconds and need.tokens < left.tokens and is_affordable


def similarity(vectors: ArrayLike, other: ArrayLike) -> Floats:
    """The cosine of each vector and `other`. An empty state has the zero vector, and is similar to nothing."""
    import numpy as np

    lengths = np.linalg.norm(vectors, axis=-1) * np.linalg.norm(other)
    return np.asarray(np.dot(vectors, other) / np.where(lengths, lengths, 1))


def weights(nodes: ArrayLike, task: ArrayLike, final: ArrayLike, compiles: Sequence[bool]) -> Floats:
    """Equation 4: w(n_j) = sim(n_j, task) * sim(n_j, s_|N|) * [[s_j]]."""
    return similarity(nodes, task) * similarity(nodes, final) * compiles


def values(w: Floats, i: int, j: int) -> float:
    """Equation 5: v(n_i, n_j) = w(n_j) - w(n_i)."""
    return float(w[j] - w[i])


def percentiles(samples: Iterable[float], population: Iterable[float]) -> list[float]:
    """Equation 6: the share of the population that is strictly below each sample."""
    ordered = sorted(population)
    return [bisect_left(ordered, sample) / (len(ordered) or 1) for sample in samples]


def harmonic_mean(a: float, b: float) -> float:
    """F(a, b) = 2ab / (a + b), and 0 where both are 0."""
    return 2 * a * b / (a + b or 1)


def costs(needs: Sequence[Spend], population: Sequence[Spend]) -> list[float]:
    """Equation 7: C = F(alpha, beta)."""
    alphas = percentiles((need.seconds for need in needs), (each.seconds for each in population))
    betas = percentiles((need.tokens for need in needs), (each.tokens for each in population))
    return list(map(harmonic_mean, alphas, betas))


def emergency(time_share: float, token_share: float) -> float:
    """Equation 8: gamma = F(t_u / t, tau_u / tau)."""
    return harmonic_mean(time_share, token_share)


def scores(v: Sequence[float], c: Sequence[float], gamma: float) -> list[float]:
    """Value counts while the budget is ample, and cost as it runs out. The values are above 0."""
    best = max(v)
    return [(1 - gamma) * (value / best) + gamma * (1 - cost) for value, cost in zip(v, c, strict=True)]
