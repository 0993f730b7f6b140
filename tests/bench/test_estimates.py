import numpy as np
from pytest import approx

from cosaving.bench.estimates import mean, product_of_means, ratio, share


def test_wilsons_interval():
    assert tuple(share([True] * 8 + [False] * 2).model_dump().values()) == approx((0.8, 0.4902, 0.9433), abs=1e-4)
    assert share([True] * 10).low == approx(0.7225, abs=1e-4)


def test_the_bootstrap_agrees_with_the_normal_interval():
    values = np.random.default_rng(1).normal(100, 10, 400)
    half, estimate = 1.96 * values.std() / 20, mean(values)
    assert (estimate.low, estimate.high) == approx((values.mean() - half, values.mean() + half), abs=0.1)


def test_few_passes_set_no_upper_bound_and_none_set_no_cost():
    estimate = ratio([10, 10, 10], [True, False, False])
    assert (estimate.value, estimate.high) == (30, None)
    assert ratio([10, 10], [False, False]) is None


def test_quality_is_the_product_of_the_means():
    assert product_of_means([[1, 0], [0, 1]]).value == 0.25
