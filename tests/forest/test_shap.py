from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from shap_oracle import as_shap_model
from sklearn.ensemble import RandomForestClassifier

from outshine.data.problem import pose_problem
from outshine.forest.explaining import shap_values, sklearn_shap_values
from outshine.forest.forest import fit_forest, predict_codes
from outshine.forest.presets import default_settings
from outshine.forest.trees import LEAF, Settings


def grown(X, y, n_trees, weights=None, task="auto", settings=default_settings):
    problem = pose_problem(X, y, weights, task=task, time=False)
    forest = fit_forest(problem, n_trees, settings=settings)
    return forest.batches, forest.bins.encode(problem.table)


def expected_value(trees, node, row, known):
    if trees.column[node] == LEAF:
        return trees.value[node]
    left = trees.child[node]
    if trees.column[node] in known:
        goes_left = int(trees.left_bins[node]) >> int(row[trees.column[node]]) & 1
        return expected_value(trees, left + 1 - goes_left, row, known)
    sides = (trees.weight[c] * expected_value(trees, c, row, known) for c in (left, left + 1))
    return sum(sides) / trees.weight[node]


def shapley_by_definition(trees, row):
    n = len(row)
    subsets = [frozenset(s) for size in range(n + 1) for s in combinations(range(n), size)]
    worth = {s: expected_value(trees, 0, row, s) for s in subsets}
    return np.array(
        [
            sum(
                (worth[s | {j}] - worth[s]) / (n * comb(n - 1, len(s))) for s in worth if j not in s
            )
            for j in range(n)
        ]
    )


@given(seed=st.integers(0, 1000), n_classes=st.sampled_from([0, 2, 3]))
def test_equals_the_definition_with_gaps_categories_and_weights(seed, n_classes):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(40, 3))).mask(rng.random((40, 3)) < 0.1)
    X[3] = pd.Categorical(rng.integers(5, size=40))
    y = np.arange(40) % n_classes if n_classes else rng.normal(size=40)
    batches, codes = grown(X, y, 1, rng.uniform(0.1, 3, 40))
    values = shap_values(batches, codes)
    for row in (0, 39):
        truth = shapley_by_definition(batches[0], codes[:, row])
        np.testing.assert_allclose(values[row], truth[:, n_classes == 2 :], atol=1e-13)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_equals_shap(n_classes):
    X = np.random.default_rng(0).normal(size=(150, 12))
    y = X[:, 0] * X[:, 1] + X[:, 2]
    batches, codes = grown(X, pd.qcut(y, n_classes, labels=False) if n_classes else y, 5)
    theirs = shap.TreeExplainer(as_shap_model(batches)).shap_values(codes.T.astype(float))
    ours = shap_values(batches, codes)
    np.testing.assert_allclose(ours, np.atleast_3d(theirs), atol=1e-12)
    np.testing.assert_array_equal(shap_values(batches, codes, n_jobs=2), ours)


def test_scikit_learns_trees_equal_shap():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 6))
    y = pd.qcut(X[:, 0] + X[:, 1], 3, labels=False)
    X[rng.random(X.shape) < 0.1] = np.nan
    model = RandomForestClassifier(5, random_state=0).fit(X, y)
    theirs = shap.TreeExplainer(model).shap_values(X)
    np.testing.assert_allclose(sklearn_shap_values(model.estimators_, X), theirs, atol=1e-12)


@pytest.mark.parametrize("depth", [45, 300])
def test_deep_trees_still_sum_to_the_prediction(depth):
    """Each column is 1 in a single row, so a tree peels off one row per level."""
    y = np.random.default_rng(0).normal(size=depth + 1)
    batches, codes = grown(np.eye(depth + 1, depth), y, 1, settings=Settings(depth, 0))
    assert len(batches[0].column) == 2 * depth + 1
    total = shap_values(batches, codes).sum(axis=1) + batches[0].value[0]
    np.testing.assert_allclose(total, predict_codes(batches, codes), rtol=0, atol=1e-12)


def test_a_tree_without_a_split_explains_nothing():
    assert not shap_values(*grown(np.ones((10, 2)), np.arange(10) / 3, 2)).any()
