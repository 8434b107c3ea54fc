import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats.contingency import association

from outshine import CorrelationFilter
from outshine.stats import correlations, pruning


def tangled(seed, n_rows=15, n_columns=24):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, n_columns))
    return X + 0.3 * rng.normal(size=X.shape), rng.normal(size=n_rows)


def naive_filter(X, y, threshold, strategy):
    R = np.abs(np.corrcoef(X.T))
    np.fill_diagonal(R, 0)
    if strategy == "redundancy":
        kept = set(range(len(R)))
        while R.max() >= threshold:
            low, high = sorted(np.unravel_index(R.argmax(), R.shape))
            loser = low if R[low].sum() >= R[high].sum() - 1e-12 else high
            R[loser] = R[:, loser] = 0
            kept.remove(loser)
        return sorted(kept)
    by_target = np.argsort(-np.abs(np.corrcoef(X.T, y)[-1, :-1]))
    kept = []
    for j in by_target if strategy == "target" else range(len(R)):
        if np.all(R[j, kept] <= threshold):
            kept.append(j)
    return sorted(kept)


@pytest.mark.parametrize("strategy", ["target", "order", "redundancy"])
@given(st.integers(0, 1000), st.floats(0.3, 0.99), st.sampled_from([15, 40]), st.booleans())
def test_matches_the_naive_rule(strategy, seed, threshold, n_rows, cramped):
    X, y = tangled(seed, n_rows)
    with pytest.MonkeyPatch.context() as patch:
        if cramped:
            patch.setattr(correlations, "TILE", 7)
            patch.setattr(correlations, "ROWS_AT_ONCE", 9)
            patch.setattr(pruning, "TILE", 7)
            patch.setattr(pruning, "MAX_PAIRS", 10)
        kept = CorrelationFilter(threshold, strategy=strategy).fit(X, y).get_support(indices=True)
    assert kept.tolist() == naive_filter(X, y, threshold, strategy)


def test_single_precision_decides_alike(monkeypatch):
    monkeypatch.setattr(correlations, "MAX_DOUBLE_CELLS", 0)
    X, y = tangled(0)
    kept = CorrelationFilter(0.8, strategy="redundancy").fit(X).get_support(indices=True)
    assert kept.tolist() == naive_filter(X, y, 0.8, "redundancy")


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_matrix_matches_pandas(method, container):
    X = tangled(1)[0].round()
    X[:, 2], X[:, 3] = 7, X[:, 3] + 1e6
    matrix = CorrelationFilter(method=method).fit(container(X)).correlation_matrix_
    np.testing.assert_allclose(matrix, pd.DataFrame(X).corr(method), atol=1e-8)


def test_pairs_are_compared_on_the_rows_they_share():
    X = tangled(2, 60, 6)[0]
    X[np.random.default_rng(0).random(X.shape) < 0.15] = np.nan
    matrix = CorrelationFilter().fit(X).correlation_matrix_
    np.testing.assert_allclose(matrix, pd.DataFrame(X).corr())


def test_a_nearly_empty_column_displaces_nothing():
    full = np.arange(30.0)
    X = np.column_stack([np.where(full < 3, full, np.nan), full])
    assert CorrelationFilter().fit(X).support_.all()


def test_categories_get_cramers_v():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice(list("abc"), 90) for name in ("colour", "shape")})
    X["renamed"] = X["colour"].map({"a": "z", "b": "x", "c": "y"})
    fitted = CorrelationFilter().fit(X)
    assert fitted.representatives_ == {"renamed": "colour"}
    expected = association(pd.crosstab(X["colour"], X["shape"]).to_numpy())
    assert fitted.correlation_matrix_[0, 1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("strategy", "threshold", "kept"),
    [("order", 0.9, [0]), ("order", 1, [0, 1]), ("redundancy", 1, [1])],
)
def test_twins(strategy, threshold, kept):
    x = tangled(3)[1]
    fitted = CorrelationFilter(threshold, strategy=strategy).fit(np.column_stack([x, -0.3 * x]))
    assert fitted.get_support(indices=True).tolist() == kept


def test_target_strategy_keeps_the_twin_that_tells_classes_apart():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=300)
    x = rng.normal(size=300)
    X = np.column_stack([x, x + 0.5 * (y == 1)])
    assert CorrelationFilter(0.9, strategy="target").fit(X, y).support_.tolist() == [False, True]
    assert CorrelationFilter(0.9, strategy="target").fit(X).support_.tolist() == [True, False]


@pytest.mark.parametrize("strategy", ["target", "redundancy"])
def test_a_wide_table_needs_no_square_matrix(strategy):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 6000))
    tracemalloc.start()
    CorrelationFilter(strategy=strategy).fit(X, rng.normal(size=20))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 6000**2
