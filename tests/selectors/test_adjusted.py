import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesRegressor

from outshine import AdjustedImportanceSelector, InputError

X = np.random.default_rng(0).normal(size=(150, 15))
Y = X[:, 3] + X[:, 7]


def fit(estimator=None, **options):
    options = {"calibrate": False, "n_permutations": 4, "random_state": 0} | options
    return AdjustedImportanceSelector(estimator, **options).fit(X, Y)


@pytest.mark.parametrize(
    "options",
    [
        {"calibrate": True},
        {"aggregate": "stack"},
        {"normalize": True},
        {"importance": "permutation"},
        {"importance": "shap", "n_permutations": 1, "max_iter": 1},
        {"estimator": ExtraTreesRegressor(20, max_depth=4)},
        {"estimator": LGBMRegressor(n_estimators=5)},
    ],
)
def test_finds_the_causes(options):
    selector = fit(**options)
    assert set(selector.selection_.order[:2]) == {3, 7}
    assert selector.support_[[3, 7]].all()
    assert selector.support_.sum() <= 5


def test_the_decision_follows_from_the_bootstrap():
    selector = fit(threshold=0.2, n_bootstraps=200)
    means = selector.bootstrap_distribution_
    assert means.shape == (200, 15)
    np.testing.assert_array_equal(selector.negative_rates_, np.mean(means <= 0, axis=0))
    np.testing.assert_array_equal(selector.support_, selector.negative_rates_ <= 0.2)
    np.testing.assert_allclose(selector.importances_, means.mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(selector.deviations_, means.std(axis=0), atol=1e-6)
    assert selector.kept_per_pass_[-2:] == [selector.support_.sum()] * 2
    assert (
        fit(threshold=0.2, n_bootstraps=200, max_iter=1).kept_per_pass_
        == selector.kept_per_pass_[:1]
    )


def test_stacking_counts_every_permutation_as_more_trees():
    average, stack = (fit(aggregate=how, max_iter=1) for how in ("average", "stack"))
    np.testing.assert_allclose(stack.importances_, average.importances_, atol=0.003)
    assert stack.deviations_.mean() < average.deviations_.mean()


def test_is_near_the_published_run_on_digits():
    pixels, digit = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    rows = np.concatenate([rng.choice(np.flatnonzero(digit == d), 5, False) for d in range(10)])
    table = np.hstack([pixels[rows], rng.normal(size=(50, 1000))])
    selector = AdjustedImportanceSelector(n_permutations=20, calibrate=False, random_state=0)
    kept = selector.fit(table, digit[rows]).support_
    assert 30 <= kept.sum() <= 44
    assert kept[64:].sum() <= 8


@pytest.mark.parametrize(
    "options",
    [
        {"aggregate": "median"},
        {"threshold": 2},
        {"max_iter": 0},
        {"n_permutations": 1, "estimator": LGBMRegressor(n_estimators=2)},
    ],
)
def test_refuses_bad_options(options):
    with pytest.raises(InputError, match=next(iter(options))):
        fit(**options)
