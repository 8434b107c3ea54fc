import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.linear_model import ElasticNetCV, LogisticRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale

from outshine import ElasticNetSelector, InputError, LassoSelector


def linear(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X[:, :3] @ [3, -2, 2] + rng.normal(size=n_rows)


@pytest.mark.parametrize("shape", [(100, 20), (40, 90)])
@pytest.mark.parametrize(("kind", "l1_ratio"), [(LassoSelector, 1), (ElasticNetSelector, 0.5)])
def test_matches_scikit_learn_in_any_units(shape, kind, l1_ratio):
    X, y = linear(*shape)
    theirs = ElasticNetCV(l1_ratio=l1_ratio, cv=KFold(3), max_iter=10_000).fit(scale(X), scale(y))
    ours = kind(cv=KFold(3)).fit(X * np.geomspace(1e-9, 1e9, shape[1]), y * 1e-12)
    assert ours.alpha_ == pytest.approx(theirs.alpha_)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=5e-3)


@pytest.mark.parametrize("cuts", [[0], [-2, 2]])
def test_classes_match_weighted_logistic_regression(cuts):
    X, y = linear(120, 8)
    y = np.digitize(y + np.random.default_rng(1).normal(0, 3, 120), cuts)
    weights = np.tile([0.5, 1.5], 60)
    ours = ElasticNetSelector(cv=3, random_state=0).fit(X, y, sample_weight=weights)
    X -= np.average(X, axis=0, weights=weights)
    X /= np.sqrt(np.average(X**2, axis=0, weights=weights))
    theirs = LogisticRegression(
        C=1 / (120 * ours.alpha_), l1_ratio=0.5, solver="saga", tol=1e-8, max_iter=10_000
    ).fit(X, y, sample_weight=weights)
    expected = np.abs(theirs.coef_).max(axis=0)
    np.testing.assert_allclose(ours.selection_.evidence["magnitude"], expected, atol=5e-3)
    assert ours.support_[:3].all()


@pytest.mark.parametrize(
    ("high", "low", "sign"), [(1, 0, 1), ("yes", "no", 1), ("cancer", "healthy", 1), (0, 1, -1)]
)
def test_signs_refer_to_the_positive_class(high, low, sign):
    X, y = linear(100, 4)
    fitted = LassoSelector(cv=2, n_alphas=4, random_state=0).fit(X, np.where(y > 2, high, low))
    assert np.sign(fitted.coef_[:2]).tolist() == [sign, -sign]


def test_threshold_applies_to_standardised_coefficients():
    kept = (
        LassoSelector(threshold=0.2, random_state=0).fit(*linear(100, 20)).get_support(indices=True)
    )
    assert kept.tolist() == [0, 1, 2]


def test_near_equal_columns_raise_no_warning_on_any_thread():
    X, y = linear(30, 40)
    X = 50 * X[:, :1] + X.cumsum(axis=1)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        before = list(warnings.filters)
        LassoSelector(cv=2, random_state=0).fit(X, y)
        assert warnings.filters == before
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda seed: LassoSelector(cv=2, random_state=seed).fit(X, y), [0, 1]))
    assert not caught


def test_refuses_pure_ridge():
    with pytest.raises(InputError, match="l1_ratio"):
        ElasticNetSelector(l1_ratio=0).fit(*linear(20, 3))
