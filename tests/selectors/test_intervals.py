import numpy as np
import pandas as pd
import pytest
from mixtures import mixtures
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import scale

from outshine.core.errors import InputError
from outshine.selectors.intervals import IntervalSelector


def fitted(X, y, **settings):
    return IntervalSelector(**{"random_state": 0, "cv": 3, **settings}).fit(X, y)


@pytest.mark.parametrize("seed", range(4))
def test_a_band_planted_among_overlapping_peaks_is_found(seed):
    X, y, centre = mixtures(seed)
    selector = fitted(X, y)
    assert selector.support_[centre - 6 : centre + 7].any()  # within a deviation of the peak
    assert selector.support_.mean() <= 0.25
    in_bands = [name for first, last in selector.intervals_ for name in X.loc[:, first:last]]
    assert in_bands == list(selector.get_feature_names_out())
    assert selector.selection_.guarantee.kind == "heuristic"


def test_each_intervals_score_is_that_of_scikit_learns_pls():
    X, y, _ = mixtures(n_channels=40, width=3)
    folds = KFold(3)
    ours = fitted(X, y, n_intervals=4, max_components=3, cv=folds).selection_.evidence["r2_alone"]
    naive = np.concatenate([y[test] - y[train].mean() for train, test in folds.split(y)])
    for start in range(0, 40, 10):
        band = scale(X.iloc[:, start : start + 10])
        models = (PLSRegression(k, scale=False) for k in (1, 2, 3))
        least = min(np.sum((y - cross_val_predict(m, band, y, cv=folds)) ** 2) for m in models)
        assert ours[start] == pytest.approx(1 - least / np.sum(naive**2))


def test_a_fine_resolution_finds_the_same_band():
    X, y, centre = mixtures(n_channels=1200, width=60)
    assert fitted(X, y, n_intervals=12).support_[centre - 60 : centre + 60].mean() >= 0.5


def test_noise_keeps_little():
    X = mixtures()[0]
    targets = np.random.default_rng(0).normal(size=(10, len(X)))
    kept = [fitted(X, y, n_intervals=6).support_.sum() for y in targets]
    assert np.median(kept) == 0


def test_the_share_is_a_limit():
    X = mixtures()[0]
    y = X.iloc[:, 20] - X.iloc[:, 60] + X.iloc[:, 100]
    assert fitted(X, y, n_intervals=12).support_.sum() >= 30
    assert fitted(X, y, n_intervals=12, max_share=0.2).support_.sum() == 20


def test_classes_and_a_column_outside_the_spectrum():
    X, amount, centre = mixtures(n_rows=150)
    rng = np.random.default_rng(0)
    others = pd.DataFrame({"heat": rng.normal(20, 1, 150), "age": rng.normal(50, 9, 150)})
    y = np.where(scale(amount) + scale(others["heat"]) > 0, "ripe", "raw")
    selector = fitted(X.join(others), y, n_intervals=12)
    assert selector.intervals_[-1] == ("heat", "heat")
    assert selector.support_[centre - 6 : centre + 7].any()


def test_a_band_that_only_reflects_a_covariate_is_passed_over():
    X, amount, centre = mixtures(n_rows=200)
    heat = X.iloc[:, (centre + 50) % 100 + 10]
    echo = X.columns.get_loc(heat.name)
    y = scale(amount) + 2 * scale(heat)
    assert fitted(X, y).support_[echo - 6 : echo + 7].any()
    support = fitted(X.assign(heat=heat), y, adjust=["heat"]).support_
    assert support[centre - 6 : centre + 7].any()
    assert not support[echo - 6 : echo + 7].any()


def test_a_table_without_a_spectrum_is_named_as_such():
    X = np.random.default_rng(0).normal(size=(60, 8))
    selector = fitted(X, X[:, 2])
    assert selector.intervals_ == [("x2", "x2")]
    assert [finding.kind for finding in selector.selection_.findings] == ["no-spectrum"]


@pytest.mark.parametrize("bad", [{"n_intervals": 0}, {"max_share": 0}, {"max_components": 1.5}])
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        fitted(*mixtures()[:2], **bad)
