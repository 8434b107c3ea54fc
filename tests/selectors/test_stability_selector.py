import null_tables
import numpy as np
import pytest
from scipy.stats import poisson
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso

from outshine import InputError, MutualInformationSelector, StabilitySelector, VarianceFilter
from outshine.stats.subsampling import false_columns_bound


def linear():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 30))
    return X, 2 * X[:, :3].sum(axis=1) + rng.normal(size=200)


@pytest.mark.parametrize(
    "inner", [None, MutualInformationSelector(k=4), SelectKBest(f_regression, k=4)]
)
def test_finds_the_causes_with_a_useful_bound(inner):
    fitted = StabilitySelector(inner, n_pairs=15, random_state=0).fit(*linear())
    assert fitted.get_support(indices=True).tolist() == [0, 1, 2]
    assert fitted.selection_.guarantee.kind == "pfer"
    assert fitted.selection_.guarantee.level <= 1


def test_plainly_real_columns_pass_the_quota():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 10))
    fitted = StabilitySelector(n_pairs=5, random_state=0).fit(
        X, X[:, :6].sum(axis=1) + rng.normal(size=400)
    )
    assert fitted.get_support(indices=True).tolist() == list(range(6))


@pytest.mark.parametrize(
    ("chosen", "threshold", "factor"),
    [(10, 0.6, 1 / 0.38), (10, 0.9, 0.44 / 1.02), (70, 0.9, 1.25)],
)
def test_bound_follows_the_published_formulas(chosen, threshold, factor):
    bound = false_columns_bound(chosen, 100, threshold, 50)
    assert bound == pytest.approx(factor * chosen**2 / 100)


@pytest.mark.parametrize("name", ["plain", "heavy_tails", "rare_bits", "copied_rows"])
def test_bound_holds_on_noise(name):
    kept = allowed = 0
    for rng in np.random.default_rng(0).spawn(10):
        X, y, _ = getattr(null_tables, name)(rng)
        selection = StabilitySelector(n_pairs=4, random_state=0).fit(X, y).selection_
        kept, allowed = kept + selection.support.sum(), allowed + selection.guarantee.level
    assert kept <= poisson.ppf(0.99, allowed)


def test_halves_are_complementary_and_keep_groups_whole():
    seen = []

    class Spy(BaseEstimator):
        def fit(self, X, y):
            seen.append(set(X[:, 0]))
            return self

        def get_support(self):
            return np.array([True, False])

    groups = np.arange(60) // 3
    X = np.column_stack([groups, np.random.default_rng(0).normal(size=60)])
    fitted = StabilitySelector(Spy(), n_pairs=4, random_state=0).fit(X, X[:, 1], groups=groups)
    assert len({frozenset(half) for half in seen}) == 8
    for first, second in zip(seen[::2], seen[1::2], strict=True):
        assert second == set(groups) - first
    assert "groups" in fitted.selection_.guarantee.note


@pytest.mark.parametrize("settings", [{"time": True}, {"selector": VarianceFilter()}])
def test_claims_nothing_where_the_assumption_fails(settings):
    guarantee = StabilitySelector(n_pairs=2, **settings).fit(*linear()).selection_.guarantee
    assert guarantee.kind == "heuristic"
    assert guarantee.note


def test_threads_change_nothing():
    one, two = (
        StabilitySelector(n_pairs=4, n_jobs=n, random_state=0).fit(*linear()) for n in (1, 2)
    )
    assert one.frequencies_.tolist() == two.frequencies_.tolist()


def test_refusals():
    X, y = linear()
    with pytest.raises(InputError, match="SelectFromModel"):
        StabilitySelector(Lasso()).fit(X, y)
    with pytest.raises(InputError, match="threshold"):
        StabilitySelector(threshold=0.5).fit(X, y)
    with pytest.raises(InputError, match="takes no sample weights"):
        StabilitySelector(SelectKBest()).fit(X, y, sample_weight=np.ones(200))
