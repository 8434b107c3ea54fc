import numpy as np
import pytest
from scipy.stats import norm, rankdata

from outshine.data.problem import pose_problem
from outshine.forest.binning import bin_table
from outshine.forest.forest import make_training_set
from outshine.forest.trends import bin_scores, trend_strengths


def strengths(X, y, weights=None):
    problem = pose_problem(X, y, weights)
    sample = make_training_set(problem, *bin_table(problem.table))
    return trend_strengths(sample, bin_scores(sample.codes, sample.n_bins, sample.categorical))


def test_without_a_strong_column_it_is_the_weighted_correlation():
    rng = np.random.default_rng(2)
    X, y, weights = rng.integers(0, 9, (200, 8)), rng.normal(size=200), rng.uniform(1, 3, 200)
    normal_scores = norm.ppf(rankdata(X, axis=0) / 201)
    covariance = np.cov(np.column_stack([y, normal_scores]).T, aweights=weights)
    correlation = covariance[0, 1:] / np.sqrt(covariance[0, 0] * np.diag(covariance)[1:])
    centred = y - np.average(y, weights=weights)
    n_rows = weights.sum() * (weights @ centred**2) / np.sum((weights * centred) ** 2)
    expected = np.abs(correlation) * np.sqrt(n_rows)
    assert expected.max() ** 2 < 2 * np.log(9)
    np.testing.assert_allclose(strengths(X, y, weights), expected, rtol=1e-4)


def test_a_strong_cause_hides_neither_a_weak_one_nor_its_own_twin():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 50))
    X[:, 1] = X[:, 0]
    y = 10 * X[:, 0] + X[:, 2] + X[:, 3] ** 2 + rng.normal(size=400)
    found = strengths(X, y)
    assert found[1] == pytest.approx(found[0])
    assert found[:4].min() > 6
    assert found[4:].max() < 4
