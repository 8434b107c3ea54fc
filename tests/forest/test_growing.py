"""Every node of a tree, against a search of all splits in plain NumPy."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import r2_score

from outshine.data.problem import pose_problem
from outshine.forest.binning import bin_table
from outshine.forest.draws import draw_bag
from outshine.forest.forest import fit_forest, make_training_set
from outshine.forest.growing import grow_trees
from outshine.forest.trees import LEAF, Settings


def mixed_sample(seed, n_classes, n_rows=80):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 9)).round(1)).mask(rng.random((n_rows, 9)) < 0.1)
    if n_classes <= 2:  # with more classes, ordering the levels is a heuristic
        X["colour"] = rng.choice(np.array([*"abcd", None]), n_rows)
    y = rng.permutation(n_rows) % n_classes if n_classes else rng.standard_t(2, n_rows)
    problem = pose_problem(X, y, rng.uniform(0.1, 3, n_rows), time=False)
    return make_training_set(problem, *bin_table(problem.table))


def naive_gain(outputs, weights, left):
    def impurity(rows):
        if not rows.any():
            return 0.0
        mean = np.average(outputs[rows], axis=0, weights=weights[rows])
        return weights[rows] @ ((outputs[rows] - mean) ** 2).sum(axis=1)

    return impurity(np.ones_like(left)) - impurity(left) - impurity(~left)


def all_splits(codes, categorical):
    present = np.unique(codes)
    if categorical:
        for size in range(1, len(present)):
            yield from (np.isin(codes, subset) for subset in combinations(present, size))
    else:
        for cut in present:
            yield codes <= cut
            yield (codes <= cut) & (codes > 0)


def walk(trees, codes, rows, node=0):
    """Yield each node, the rows that reach it, and which of them go left."""
    if trees.column[node] == LEAF:
        yield node, rows, None
        return
    bits = int(trees.left_bins[node])
    left = np.array([bits >> int(code) & 1 for code in codes[trees.column[node], rows]], bool)
    yield node, rows, left
    yield from walk(trees, codes, rows[left], trees.child[node])
    yield from walk(trees, codes, rows[~left], trees.child[node] + 1)


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.sampled_from([0, 2, 4]))
def test_each_split_is_the_best_of_all(seed, n_classes):
    sample = mixed_sample(seed, n_classes, n_rows=40)
    seeds = np.array([seed], np.uint64)
    trees = grow_trees(sample, Settings(len(sample.codes), n_draws=40, max_depth=2), seeds)
    bag = np.empty(40, np.intp)
    draw_bag(seeds.copy(), 40, bag)
    weights = bag * sample.weights
    outputs = np.eye(n_classes)[sample.y.astype(int)] if n_classes else sample.y[:, None]

    assert trees.column[0] != LEAF
    for node, rows, left in walk(trees, sample.codes, np.flatnonzero(bag)):
        assert trees.weight[node] == pytest.approx(weights[rows].sum())
        mean = np.average(outputs[rows], axis=0, weights=weights[rows])
        np.testing.assert_allclose(trees.value[node], mean, atol=1e-12)
        if left is not None:
            best = max(
                naive_gain(outputs[rows], weights[rows], split)
                for codes, categorical in zip(sample.codes, sample.categorical, strict=True)
                for split in all_splits(codes[rows], categorical)
            )
            assert naive_gain(outputs[rows], weights[rows], left) == pytest.approx(best, rel=1e-4)
            assert trees.gain[node] == pytest.approx(best, rel=1e-4)


@given(st.integers(0, 2**32), st.sampled_from([0, 2, 4]), st.booleans())
def test_a_full_tree_has_pure_leaves_and_no_empty_node(seed, n_classes, random_cuts):
    sample = mixed_sample(seed, n_classes)
    shape = Settings(2, n_draws=0, random_cuts=random_cuts)
    trees = grow_trees(sample, shape, np.array([seed], np.uint64))
    for _, rows, left in walk(trees, sample.codes, np.arange(80)):
        assert np.ptp(sample.y[rows]) == 0 if left is None else 0 < left.sum() < len(rows)


def test_a_tree_depends_on_its_seed_alone():
    sample, seeds = mixed_sample(0, 0), np.arange(5, dtype=np.uint64)
    batch = grow_trees(sample, Settings(3, 80), seeds)
    alone = grow_trees(sample, Settings(3, 80), seeds[4:])
    np.testing.assert_array_equal(batch.gain[batch.roots[4] :], alone.gain)


def test_trees_draw_whole_groups():
    groups = np.repeat(np.arange(30), 4)
    rng = np.random.default_rng(0)
    problem = pose_problem(rng.normal(size=(120, 3)), rng.normal(size=120), groups=groups)
    (trees,) = fit_forest(problem, n_trees=1).batches
    leaves = trees.weight[trees.column == LEAF]  # one row each, so a leaf's weight is its count
    assert np.all(np.bincount(leaves.astype(int)) % 4 == 0)
    assert len(leaves) < 120


@pytest.mark.parametrize("task", ["regression", "two classes", "ten classes"])
def test_predicts_as_well_as_scikit_learn(task):
    X, y = {
        "regression": lambda: make_friedman1(1000, 12, noise=1, random_state=0),
        "two classes": lambda: make_classification(1500, 20, n_informative=8, random_state=0),
        "ten classes": lambda: load_digits(return_X_y=True),
    }[task]()
    test, train = np.split(np.random.default_rng(0).permutation(len(y)), [500])
    problem = pose_problem(X, y)
    predicted = fit_forest(problem.take(train), n_trees=100).predict(problem.table.take(test))
    if task == "regression":
        ours = r2_score(y[test], predicted)
        peer = RandomForestRegressor(max_features=1 / 3, random_state=0)
    else:
        np.testing.assert_allclose(predicted.sum(axis=1), 1)
        ours = np.mean(predicted.argmax(axis=1) == y[test])
        peer = RandomForestClassifier(random_state=0)
    assert ours > peer.fit(X[train], y[train]).score(X[test], y[test]) - 0.025


@pytest.mark.parametrize(("scale", "offset"), [(2.0**1000, 0), (2.0**-1000, 0), (1, 2.0**50)])
def test_any_magnitude_gives_the_same_forest(scale, offset):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 5))
    y = (20 * X[:, 0] + 5 * rng.normal(size=200)).round()
    plain, scaled = pose_problem(X, y), pose_problem(X * scale, y * scale + offset)
    expected, forest = fit_forest(plain, 20), fit_forest(scaled, 20)
    np.testing.assert_allclose(forest.gain_importance(), expected.gain_importance(), atol=1e-3)
    predicted = (forest.predict(scaled.table) - offset) / scale
    np.testing.assert_allclose(predicted, expected.predict(plain.table), atol=2)


def test_threads_do_not_change_the_forest():
    problem = pose_problem(*make_friedman1(2000, 30, random_state=0))
    one, two = (fit_forest(problem, 400, seed=3, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert len(one.batches) > 1
    np.testing.assert_array_equal(one.predict(problem.table), two.predict(problem.table))
    np.testing.assert_array_equal(one.gain_importance(), two.gain_importance())
