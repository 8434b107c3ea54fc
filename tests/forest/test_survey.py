"""The survey's gains, against sums of squares in plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outshine.data.problem import pose_problem
from outshine.forest import bundles
from outshine.forest.binning import bin_table
from outshine.forest.forest import make_training_set
from outshine.forest.survey import Shape, Survey, root_gains


def binned(X, y, weights=None):
    problem = pose_problem(X, y, weights, time=False)
    return make_training_set(problem, *bin_table(problem.table))


def surveyed(sample, shape, n_trees, seed=0):
    survey = Survey(sample, np.random.default_rng(seed))
    survey.add_trees(shape, n_trees)
    return survey.gains


def chi_squared(left, Y, weights):
    def squares(rows):
        return np.sum(weights[rows] @ (Y[rows] - np.average(Y[rows], 0, weights[rows])) ** 2)

    return len(Y) * (1 - (squares(left) + squares(~left)) / squares(left | ~left))


@given(st.integers(0, 99), st.sampled_from([0, 2, 5]), st.sampled_from([90, 400]))
def test_a_gain_is_the_mean_chi_squared_over_cuts(seed, n_classes, n_rows):
    rng = np.random.default_rng(seed)
    X, weights = rng.integers(0, 2 + np.arange(11) % 5, (n_rows, 11)), rng.uniform(0.2, 3, n_rows)
    y = (X[:, 0] + rng.permutation(n_rows)) % n_classes if n_classes else rng.standard_t(3, n_rows)
    Y = np.eye(n_classes)[y] if n_classes else y[:, None]
    expected = [np.mean([chi_squared(x <= cut, Y, weights) for cut in range(x.max())]) for x in X.T]
    np.testing.assert_allclose(root_gains(binned(X, y, weights)), expected, rtol=2e-3, atol=2e-3)


def test_levels_are_cut_in_the_order_of_their_means():
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 4, 300)
    place = np.array([2, 0, 3, 1])[levels]
    y = place + rng.normal(size=300)
    frame = pd.DataFrame({"shop": np.array([*"abcd"])[levels], "place": place})
    shop, ordered = root_gains(binned(frame, y)) * (binned(frame, y).n_bins - 2)
    assert shop == pytest.approx(ordered, rel=1e-4)


@pytest.mark.parametrize("n_rows", [120, 600])
def test_a_tree_averages_fourth_powers_over_its_nodes(n_rows):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, 2)) < [0.2, 0.6]
    Y, ones = (X[:, :1] ^ X[:, 1:]) + rng.normal(size=(n_rows, 1)), np.ones(n_rows)

    def if_split_on(j):
        nodes = ones > 0, X[:, j], ~X[:, j]
        other = [chi_squared(X[rows, 1 - j], Y[rows], ones[rows]) for rows in nodes]
        powers = [chi_squared(X[:, j], Y, ones) ** 4 / 3, np.mean(np.power(other, 4))]
        return np.roll(powers, j) ** 0.25

    sample, options = binned(X, Y[:, 0]), [if_split_on(0), if_split_on(1)]
    found = [surveyed(sample, Shape(2, n_levels=2, min_rows=2), 1, seed) for seed in range(30)]
    matches = np.array([[np.allclose(a, b, rtol=1e-3) for b in options] for a in found])
    assert matches.any(axis=1).all()
    assert matches.any(axis=0).all()


def test_subtracting_from_the_roots_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(500, 29)).round()).mask(rng.random((500, 29)) < 0.1)
    sample = binned(X.assign(shop=rng.choice([*"abcde"], 500)), rng.normal(size=500))
    shape = Shape(16, n_levels=6, min_rows=10, n_rivals=2, n_favourites=12)
    subtracted = surveyed(sample, shape, 20)
    monkeypatch.setattr(bundles, "ROWS_FOR_ROOTS", 10**9)
    np.testing.assert_array_equal(surveyed(sample, shape, 20), subtracted)


def test_a_tree_finds_the_few_columns_that_vary():
    rng = np.random.default_rng(0)
    X = np.zeros((400, 200))
    X[:, :2] = rng.random((400, 2)) < 0.5
    gains = surveyed(binned(X, X[:, 0] != X[:, 1]), Shape(8, n_levels=3, min_rows=10), 10)
    assert gains[:2].min() > 50
    assert not gains[2:].any()


@pytest.mark.parametrize("heavy", [1.7, 1e5])
def test_rounding_gives_nothing_to_the_column_that_sets_the_weights(heavy):
    """Where all rows have one class, only the rounding of their packed values differs."""
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 2)) < [0.002, 0.5]
    sample = binned(X, X[:, 0], np.where(X[:, 1], heavy, 1))
    assert surveyed(sample, Shape(2, n_levels=3, min_rows=10), 10)[1] < 10


def test_many_classes_are_surveyed_on_millions_of_rows():
    y = np.arange(1_500_000) % 3
    gains = root_gains(binned(np.column_stack([y == 0, np.arange(len(y)) % 2]), y))
    np.testing.assert_allclose(gains, [len(y) / 2, 0], rtol=1e-3, atol=1)
