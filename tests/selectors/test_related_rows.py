"""The shadow test and the F-test under groups, time, covariates and censoring."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, Ridge

from outshine import InputError, ShadowSelector, UnivariateFDRSelector

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
import error_rate

QUICK = ShadowSelector(n_trees=5, n_rounds=12)


def outcomes(selector, name, n_tables):
    """The power, and the share of irrelevant columns with a p-value under 0.05."""
    found, small = [], []
    for seed in range(n_tables):
        fitted, relevant, irrelevant = error_rate.fit(selector, error_rate.SCENARIOS[name], seed)
        columns = fitted.to_frame()
        found += list(columns["decision"][relevant] == "Confirmed")
        small += list(columns["pvalue"][irrelevant] < 0.05)
        assert fitted.selection_.guarantee.kind == "fdr"
    return np.mean(found), np.mean(small)


@pytest.mark.parametrize(
    "name",
    [
        *("visits", "nested", "walks", "seasons", "odd_cycles", "lagged", "states", "panel"),
        *("trial", "orders", "batches", "ageing", "adjusted_visits", "dropouts"),
    ],
)
def test_finds_the_causes_and_gives_noise_even_pvalues(name):
    """Shuffling single rows gives a third or more of the noise small p-values on most of these."""
    power, small = outcomes(QUICK, name, 3)
    assert power >= 0.65
    assert small <= 0.15


@pytest.mark.parametrize("name", ["walks", "panel", "ageing", "grades", "adjusted_survival"])
def test_the_f_test_takes_out_the_same(name):
    power, small = outcomes(UnivariateFDRSelector(0.1), name, 3)
    assert power >= 0.65
    assert small <= 0.15


@pytest.mark.parametrize(
    ("estimator", "name"), [(Ridge(), "ageing"), (LogisticRegression(), "grades")]
)
def test_an_estimator_sees_what_the_covariates_leave(estimator, name):
    power, small = outcomes(ShadowSelector(estimator=estimator, n_rounds=12), name, 2)
    assert power >= 0.5
    assert small <= 0.15


def year_of_days():
    rng, dates = np.random.default_rng(0), pd.date_range("2020-01-01", periods=730)
    temp = 10 * np.cos(2 * np.pi * np.arange(730) / 365) + rng.normal(size=730)
    X = pd.DataFrame({"date": dates, "year": dates.year, "month": dates.month, "temp": temp})
    X = X.assign(weekday=dates.day_of_week, total=rng.exponential(size=730).cumsum())
    return X, temp + 8 * (dates.year > 2020) + 1.5 * rng.normal(size=730)


@pytest.mark.parametrize(
    "selector", [ShadowSelector(fwer=0.05, n_trees=5), UnivariateFDRSelector()]
)
def test_a_function_of_time_is_never_rejected(selector):
    X, y = year_of_days()
    selector.set_params(time="date", random_state=0).fit(X, y)
    assert dict(zip(X, selector.decision_, strict=True)) == {
        "date": "Unproven",
        "year": "Unproven",
        "month": "Unproven",
        "temp": "Confirmed",
        "weekday": "Tentative",
        "total": "Rejected",
    }
    assert list(selector.get_feature_names_out()) == ["date", "year", "month", "temp"]


def test_a_trait_of_a_handful_of_groups_is_never_rejected():
    rng, site = np.random.default_rng(0), np.arange(200) % 4
    X = pd.DataFrame({"treated": site % 2, "coastal": site // 2, "noise": rng.normal(size=200)})
    selector = ShadowSelector(fwer=0.05, random_state=0)
    selector.fit(X, 2 * X.treated + rng.normal(size=200), groups=site)
    assert list(selector.decision_) == ["Unproven", "Tentative", "Rejected"]


def test_a_covariate_with_a_level_for_each_row_is_refused():
    X = pd.DataFrame({"x": np.arange(40.0) % 7, "who": [f"p{k}" for k in range(40)]})
    with pytest.raises(InputError, match="'who'"):
        ShadowSelector(adjust="who").fit(X, np.sin(np.arange(40)))


def test_weights_are_relative_and_threads_change_nothing():
    X, y = year_of_days()
    weights = np.random.default_rng(0).uniform(1, 3, len(y))
    selector = ShadowSelector(n_trees=5, n_rounds=10, time="date", adjust="total", random_state=0)
    first = selector.fit(X, y, weights).pvalues_
    again = selector.set_params(n_jobs=2).fit(X, y, 1024 * weights).pvalues_
    np.testing.assert_array_equal(first, again)


@settings(max_examples=15, deadline=None, derandomize=True)
@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.integers(0, 2**32))
def test_any_mixture_of_structures_gives_pvalues(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([8, 25, 60, 200]))

    def sometimes(value):
        return value if rng.random() < 0.5 else None

    X = pd.DataFrame({"x": rng.normal(size=n), "same": 1.0, "huge": 1e300 * rng.random(n)})
    X["gappy"], X["bit"] = X.x.where(rng.random(n) < rng.random()), np.arange(n) == 3
    X["text"], X["empty"] = rng.choice(["a", "b", "c", None], n), np.nan
    X["wild"] = rng.standard_cauchy(n)
    X["age"], X["site"] = X.x.round().where(np.arange(n) != 2), rng.choice(["p", "q"], n)
    moments = rng.permutation(n) % max(2, n // rng.choice([1, 1, 2, 5]))
    X["when"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(moments * rng.choice([1, 30]), "D")
    groups = sometimes(np.arange(n) % max(2, n // rng.choice([1.2, 3, 15, 50])))
    number = np.arange(n) if groups is None or rng.random() < 0.7 else groups
    follow_up = np.rec.fromarrays([np.arange(n) % 4 < 1, 1.0 + number % 9])
    y = [np.sin(number), number % 2, number % 3, number == 1, follow_up, 1.5 * moments][
        rng.integers(6)
    ]
    options = {"time": sometimes("when") or False, "adjust": sometimes(["age", "site"])}
    weights = sometimes(rng.lognormal(0, 3, n))
    for selector, arguments in (
        (ShadowSelector(n_trees=2, n_rounds=10, random_state=0), {"sample_weight": weights}),
        (UnivariateFDRSelector(random_state=0), {}),
    ):
        selector.set_params(**options).fit(X, y, groups=groups, **arguments)
        assert selector.to_frame().query("decision != 'Covariate'")["pvalue"].between(0, 1).all()
        assert not {"same", "empty"} & set(selector.get_feature_names_out())
