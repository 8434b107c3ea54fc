import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

from outshine import BorutaSelector, InputError, ShadowSelector
from outshine.selectors import calibration


def one_cause(n_columns=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, n_columns))
    return X, 5 * X[:, 0] + rng.normal(size=200) / 10


def noise(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(80, 30)), rng.integers(2, size=80)


@pytest.mark.parametrize("importance", ["gain", "permutation", "shap"])
def test_confirms_the_one_cause_in_twenty_rounds(importance):
    selector = BorutaSelector(n_iterations=20, importance=importance, random_state=0)
    selector.fit(*one_cause())
    assert selector.support_.tolist() == [True, False, False]
    assert selector.hits_[0] == selector.n_iter_
    assert "also passes the shadow test" in selector.selection_.reasons[0]


def test_the_record_follows_from_the_history():
    selector = BorutaSelector(calibrate=False, random_state=0).fit(*one_cause(12))
    history, details = selector.importance_history_, selector.selection_.details
    hits = np.sum(history > details["shadow_max"][:, None], axis=0)
    np.testing.assert_array_equal(selector.hits_, hits)
    # 2 / 2**9 is the first two-sided p-value under 0.05 / 12.
    assert set(np.sum(~np.isnan(history), axis=0)[hits == 0]) == {9}
    assert sorted(selector.ranking_) == list(range(1, 13))
    assert selector.n_iter_ < 100
    assert selector.selection_.guarantee.kind == "heuristic"


def test_calibration_turns_confirmed_noise_tentative():
    n_published = n_calibrated = 0
    for seed in range(4):
        options = {"n_iterations": 20, "percentile": 50, "n_estimators": 20, "random_state": seed}
        published = BorutaSelector(calibrate=False, **options).fit(*noise(seed))
        strict = BorutaSelector(**options).fit(*noise(seed))
        np.testing.assert_array_equal(strict.hits_, published.hits_)
        for j in np.flatnonzero(published.support_ != strict.support_):
            assert strict.decision_[j] == "Tentative"
            assert "fails the shadow test" in strict.selection_.reasons[j]
        n_published += published.support_.any()
        n_calibrated += strict.support_.any()
    assert n_calibrated <= 1 < n_published


@pytest.mark.parametrize(("estimator", "expected"), [(None, "gain"), (Ridge(), "permutation")])
def test_calibration_uses_the_importance_only_with_an_estimator(estimator, expected, monkeypatch):
    calls = []

    def recording(**options):
        calls.append(options)
        return ShadowSelector(**options)

    monkeypatch.setattr(calibration, "ShadowSelector", recording)
    BorutaSelector(estimator, alpha=0.2, importance="permutation", random_state=0).fit(*one_cause())
    assert [(c["fdr"], c["estimator"], c["importance"]) for c in calls] == [
        (0.2, estimator, expected)
    ]


@pytest.mark.parametrize(
    ("options", "decisions", "support"),
    [
        ({}, ["Tentative"] * 3, [0, 0, 0]),
        ({"include_tentative": True}, ["Tentative"] * 3, [1, 1, 1]),
        ({"rough_fix": True}, ["Confirmed", "Rejected", "Rejected"], [1, 0, 0]),
    ],
)
def test_too_few_rounds_settle_nothing_unless_asked(options, decisions, support):
    with pytest.warns(UserWarning, match="n_iterations to at least 7"):
        selector = BorutaSelector(n_iterations=5, random_state=0, **options).fit(*one_cause())
    assert selector.decision_.tolist() == decisions
    assert selector.support_.tolist() == support
    assert selector.selection_.guarantee.kind == ("heuristic" if options else "fdr")


def test_a_lower_percentile_gives_more_hits():
    def hits(percentile):
        options = {"n_iterations": 11, "calibrate": False, "random_state": 0}
        return BorutaSelector(percentile=percentile, **options).fit(*noise(0)).hits_.sum()

    assert hits(50) > 3 * hits(100)


@pytest.mark.parametrize(
    "options",
    [
        {"n_iterations": 0},
        {"alpha": 1},
        {"percentile": 101},
        {"n_estimators": "many"},
        {"calibrate": "no"},
        {"estimator": KNeighborsRegressor()},
    ],
)
def test_refuses_bad_options(options):
    with pytest.raises(InputError, match=f"{next(iter(options))}|feature_importances_"):
        BorutaSelector(**options).fit(*one_cause())


def test_matches_the_paper_on_ozone_and_solves_srx(public_data):
    selector = BorutaSelector(importance="permutation", calibrate=False, random_state=0)
    ozone = pd.read_csv(public_data / "ozone.csv").dropna()
    ozone = ozone.astype(dict.fromkeys(["V1", "V2", "V3"], "category"))
    selector.fit(ozone.drop(columns="V4"), ozone["V4"])
    assert set(selector.selection_.selected) == {f"V{i}" for i in (1, 5, *range(7, 14))}
    srx = pd.read_csv(public_data / "srx.csv")
    selector.fit(srx.drop(columns="Y"), srx["Y"])
    assert set(selector.selection_.selected) == {"A", "B", "AoB", "AnB", "nA"}


def test_threads_that_draw_rounds_ahead_change_nothing():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(80, 12))
    y = table @ np.geomspace(0.05, 1, 12)
    one, *others = (
        BorutaSelector(n_estimators=8, calibrate=False, random_state=0, n_jobs=n).fit(table, y)
        for n in (1, 2, 3)
    )
    assert len(set(one.selection_.evidence["rounds"])) > 3  # columns leave at several times
    for other in others:
        np.testing.assert_array_equal(other.importance_history_, one.importance_history_)
