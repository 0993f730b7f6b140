"""The expected values were worked out from the paper's equations, without this code."""

import pytest

from cosaving.budget.limits import Spend
from cosaving.events import Candidate
from cosaving.shortcuts import scoring
from cosaving.shortcuts.ranking import rank

approx = pytest.approx


def spends(seconds, tokens):
    return [Spend(seconds=s, tokens=t) for s, t in zip(seconds, tokens, strict=True)]


def test_feasibility_is_strict_in_both_resources():
    left = Spend(seconds=5, tokens=100, usd=1)
    assert [scoring.feasible(need, left) for need in spends([1, 5, 1], [10, 10, 100])] == [True, False, False]
    assert not scoring.feasible(Spend(usd=1), left)


def test_weights_and_values():
    nodes = [(0, 0), (0, 2), (3, 4), (4, 3)]
    w = scoring.weights(nodes, task=(1, 0), final=nodes[-1], compiles=[0, 1, 1, 1])
    assert w.tolist() == approx([0, 0, 0.6 * 0.96, 0.8])
    assert [scoring.values(w, 0, 2), scoring.values(w, 2, 3)] == approx([0.576, 0.224])
    assert scoring.weights(nodes, (1, 0), nodes[-1], [0, 1, 0, 1])[2] == 0


def test_cost_is_the_harmonic_mean_of_strict_percentiles():
    seconds, tokens = [1, 2, 2, 4], [40, 10, 30, 20]
    assert scoring.percentiles(seconds, seconds) == [0, 0.25, 0.25, 0.75]
    assert scoring.costs(spends(seconds, tokens), spends(seconds, tokens)) == approx([0, 0, 1 / 3, 0.375])


def test_zero_over_zero_is_zero():
    assert scoring.costs(spends([1], [1]), spends([1], [1])) == [0]
    assert scoring.percentiles([1], []) == [0]
    assert scoring.emergency(0, 0) == 0


def test_the_emergency_factor():
    assert scoring.emergency(0.2, 0.8) == approx(0.32)


@pytest.mark.parametrize(("gamma", "scores", "taken"), [(0.2, [0.6, 0.9], "rich"), (0.8, [0.9, 0.6], "cheap")])
def test_cost_counts_more_as_the_budget_runs_out(gamma, scores, taken):
    cheap = Candidate(move="cheap", value=0.2, expected=Spend(tokens=10, seconds=1))
    rich = Candidate(move="rich", value=0.4, expected=Spend(tokens=90, seconds=9))
    ranked = rank([cheap, rich], Spend(tokens=100, seconds=10), gamma)
    assert [candidate.score for candidate in ranked] == approx(scores)
    assert [candidate.move for candidate in ranked if not candidate.dropped] == [taken]
