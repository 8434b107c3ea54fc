import numpy as np
import pytest
from scipy.stats import norm, rankdata

from outshine.data.problem import pose_problem
from outshine.forest.bin_sums import sums_by_bin
from outshine.forest.binning import bin_table
from outshine.forest.forest import make_training_set
from outshine.forest.trend_terms import bin_scores
from outshine.forest.trends import Trends


def trends_of(X, y, weights=None):
    problem = pose_problem(X, y, weights)
    sample = make_training_set(problem, *bin_table(problem.table))
    counts = sums_by_bin(sample.codes, np.ones(len(y)))
    return Trends(sample, bin_scores(counts, sample.categorical)), sample.codes


def strengths(X, y, weights=None):
    shuffle = np.random.default_rng(9).permutation(len(y))
    return trends_of(X, y, weights)[0].beside_shuffle(shuffle)[: X.shape[1]]


def test_without_a_strong_column_it_is_the_weighted_correlation():
    rng = np.random.default_rng(2)
    X, y, weights = rng.integers(0, 9, (200, 8)), rng.normal(size=200), rng.uniform(1, 3, 200)
    normal_scores = norm.ppf(rankdata(X, axis=0) / 201)
    covariance = np.cov(np.column_stack([y, normal_scores]).T, aweights=weights)
    correlation = covariance[0, 1:] / np.sqrt(covariance[0, 0] * np.diag(covariance)[1:])
    centred = y - np.average(y, weights=weights)
    n_rows = weights.sum() * (weights @ centred**2) / np.sum((weights * centred) ** 2)
    expected = np.abs(correlation) * np.sqrt(n_rows)
    assert expected.max() ** 2 < 2 * np.log(17)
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


@pytest.mark.parametrize("weighted", [False, True])
def test_columns_and_shadows_are_treated_alike_however_they_are_given(weighted):
    """More terms are fitted than one pass holds, and the shadows' turn out to be among them."""
    rng = np.random.default_rng(0)
    X, order = rng.normal(size=(5000, 21)), rng.permutation(5000)
    y = X[:, :12].sum(axis=1) + 2 * X[order, 15] + X[order, 16] ** 2 + rng.normal(size=5000)
    weights = rng.uniform(1, 3, 5000) if weighted else None
    trends, codes = trends_of(X, y, weights)
    found = trends.beside(codes.take(order, axis=1))
    swapped = trends_of(X[order], y, weights)[0].beside(codes)

    assert list(np.flatnonzero(found > 6)) == [*range(12), 21 + 15, 21 + 16]
    np.testing.assert_allclose(trends.beside_shuffle(order), found, atol=1e-3)
    np.testing.assert_allclose(np.roll(swapped, 21), found, atol=1e-3)
