import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from outshine import InputError, MRMRSelector
from outshine.data.convert import as_table
from outshine.stats.association import BinnedColumns


@pytest.mark.parametrize("n_classes", [None, 2, 3])
def test_takes_one_column_from_each_family_of_near_twins(n_classes):
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(600, 3))
    X = np.hstack([causes.repeat(5, axis=1), rng.normal(size=(600, 30))])
    X += rng.normal(size=X.shape) / 5
    y = causes @ [3, 2, 1] + rng.normal(size=600)
    fitted = MRMRSelector(3).fit(X, pd.qcut(y, n_classes, labels=False) if n_classes else y)
    assert (np.argsort(fitted.ranking_)[:3] // 5).tolist() == [0, 1, 2]
    assert sorted(fitted.ranking_) == [1, 2, 3] + [4] * 42
    assert fitted.selection_.order[:3].tolist() == np.argsort(fitted.ranking_)[:3].tolist()


def test_sees_curves_levels_and_gaps_and_what_repeats_them():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(800, 6)), columns=["dose", "assay", *"abcd"])
    site, failed = rng.integers(6, size=800), rng.random(800) < 0.3
    X = X.assign(
        assay=X["assay"].mask(failed),
        site=np.array(list("uvwxyz"))[site],
        site_number=site,
        size=X["dose"].abs(),
        barcode=[f"n{k}" for k in rng.integers(40, size=800)],
    )
    y = X["dose"] ** 2 + 2 * failed + 2 * (site % 2) + rng.normal(size=800) / 2
    fitted = MRMRSelector(3).fit(X, y)
    assert set(fitted.selection_.selected) == {"size", "assay", "site"}
    assert "% of 'size'" in fitted.to_frame().loc["dose", "reason"]
    assert fitted.to_frame().loc["site_number", "redundancy"] == pytest.approx(1)


def test_a_copy_comes_after_noise():
    X = np.random.default_rng(0).normal(size=(100, 6))
    X[:, 1] = np.exp(X[:, 0])
    assert MRMRSelector(6).fit(X, X[:, 0]).ranking_[:2].tolist() == [1, 6]


@given(st.integers(0, 1000), st.integers(2, 5))
def test_a_trend_explains_what_spearman_says(seed, n_values):
    rng = np.random.default_rng(seed)
    X = rng.integers(n_values, size=(80, 3)).astype(float)
    ranks = pd.Series(X[:, 0] + rng.normal(size=80)).rank().to_numpy()
    columns = BinnedColumns(as_table(X), None)
    expected = []
    for x in X.T:
        means = pd.Series(ranks).groupby(x).transform("mean")
        extra = len(set(x)) - 2
        chance = (extra + 2 * np.sqrt(2 * extra)) / 80
        by_bins = (means.var() / ranks.var(ddof=1) - chance) / (1 - chance)
        expected.append(max(spearmanr(x, ranks).statistic ** 2, by_bins))
    np.testing.assert_allclose(columns.explained(ranks[:, None]), expected, atol=1e-12)
    np.testing.assert_allclose(columns.fitted(2, ranks[:, None])[:, 0], means)


def test_weights_say_which_rows_count():
    X = np.random.default_rng(0).normal(size=(400, 4))
    early = np.arange(400) < 200
    y = np.where(early, X[:, 1], X[:, 2])
    for rows, cause in ((early, 1), (~early, 2)):
        assert MRMRSelector(1).fit(X, y, 1 + 50 * rows).support_[cause]


def test_a_wide_table_needs_no_square_matrix():
    X = np.random.default_rng(0).normal(size=(40, 12_000))
    tracemalloc.start()
    fitted = MRMRSelector().fit(X, X[:, 77])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (fitted.support_.sum(), fitted.ranking_[77]) == (10, 1)
    assert peak < 12_000**2 / 2


@pytest.mark.parametrize("k", [0, 2.5, "all"])
def test_refuses_a_bad_count(k):
    with pytest.raises(InputError, match="k must be"):
        MRMRSelector(k).fit(np.eye(4), np.arange(4.0))
