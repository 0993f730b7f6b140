"""The paper's equations 3 to 8."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def feasible(needs: ArrayLike, remaining: ArrayLike) -> NDArray[np.bool_]:
    """Equation 3: t_s < t_r and tau_s < tau_r. `needs` has a row for each shortcut and a column for each resource."""
    return np.asarray(np.all(np.less(needs, remaining), axis=-1))


def similarity(vectors: ArrayLike, other: ArrayLike) -> Floats:
    """The cosine of each vector and `other`. An empty state has the zero vector, and is similar to nothing."""
    return _ratio(np.dot(vectors, other), np.linalg.norm(vectors, axis=-1) * np.linalg.norm(other))


def weights(nodes: ArrayLike, task: ArrayLike, final: ArrayLike, compiles: ArrayLike) -> Floats:
    """Equation 4: w(n_j) = sim(n_j, task) * sim(n_j, s_|N|) * [[s_j]]."""
    return np.asarray(similarity(nodes, task) * similarity(nodes, final) * np.asarray(compiles, dtype=float))


def values(w: Floats, i: ArrayLike, j: ArrayLike) -> Floats:
    """Equation 5: v(n_i, n_j) = w(n_j) - w(n_i)."""
    return np.asarray(w[np.asarray(j)] - w[np.asarray(i)])


def percentiles(samples: ArrayLike, population: ArrayLike) -> Floats:
    """Equation 6: the share of the population that is strictly below each sample."""
    return _ratio(np.searchsorted(np.sort(population), samples, side="left"), np.size(population))


def harmonic_mean(a: ArrayLike, b: ArrayLike) -> Floats:
    """F(a, b) = 2ab / (a + b), and 0 where both are 0."""
    return _ratio(2 * np.multiply(a, b), np.add(a, b))


def costs(seconds: ArrayLike, tokens: ArrayLike, all_seconds: ArrayLike, all_tokens: ArrayLike) -> Floats:
    """Equation 7: C = F(alpha, beta)."""
    return harmonic_mean(percentiles(seconds, all_seconds), percentiles(tokens, all_tokens))


def emergency(time_share: float, token_share: float) -> float:
    """Equation 8: gamma = F(t_u / t, tau_u / tau)."""
    return float(harmonic_mean(time_share, token_share))


def scores(v: ArrayLike, c: ArrayLike, gamma: float) -> Floats:
    """Value counts while the budget is ample, and cost as it runs out."""
    return np.asarray((1 - gamma) * _ratio(v, np.max(v)) + gamma * np.subtract(1, c))


def _ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    numerators, denominators = np.broadcast_arrays(np.asarray(numerator, dtype=float), denominator)
    return np.asarray(np.divide(numerators, denominators, out=np.zeros_like(numerators), where=denominators != 0))
