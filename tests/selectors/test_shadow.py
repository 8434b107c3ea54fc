import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import binom, ks_2samp
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge

from outshine import InputError, ShadowSelector
from outshine.data.problem import pose_problem
from outshine.forest.forest import take_columns
from outshine.importance import gain_and_trend as evidence
from outshine.importance.gain_and_trend import GainAndTrendSource


def independent(rng):
    X = rng.normal(size=(100, 20)) + rng.normal(size=(100, 1))
    X[:, 1::3] = X[:, 1::3] > 1.5
    X[:, 0] = rng.normal(size=100)
    return X, rng.standard_t(3, 100), None, None


def grouped(rng):
    groups = np.repeat(np.arange(60), rng.integers(1, 6, 60))
    X = rng.normal(size=(60, 20))[groups]
    X[:, 10:] += rng.normal(size=(len(groups), 10)) / 2
    return X, rng.normal(size=60)[groups], groups, None


def copied(rng):
    rows = np.r_[:60, :40]
    return rng.normal(size=(60, 20))[rows], rng.normal(size=60)[rows], None, None


def serial(rng):
    X = lfilter([0.44], [1, -0.9], rng.normal(size=(200, 21)), axis=0)
    return X[:, :-1], X[:, -1], None, True


@pytest.mark.parametrize("scenario", [independent, grouped, copied, serial])
def test_rarely_keeps_noise_and_finds_a_strong_signal(scenario):
    n_tables, alarms, found = 60, 0, 0
    for k, rng in enumerate(np.random.default_rng(0).spawn(n_tables)):
        X, y, groups, time = scenario(rng)
        selector = ShadowSelector(n_trees=10, time=time, random_state=rng)
        alarms += selector.fit(X, y, groups=groups).support_.any()
        if k < 10:
            found += selector.fit(X, y + 3 * X[:, 0], groups=groups).support_[0]
    assert alarms <= binom.ppf(0.995, n_tables, 0.1)
    assert found >= 9


@pytest.mark.parametrize("level", [{"fdr": 0.2}, {"fwer": 0.2}])
def test_the_level_holds_beside_real_signal(level):
    errors = []
    for rng in np.random.default_rng(1).spawn(60):
        X = rng.normal(size=(150, 25))
        y = X[:, :4].sum(axis=1) + rng.normal(size=150)
        kept = ShadowSelector(**level, n_trees=10, random_state=rng).fit(X, y).support_
        assert kept[:4].all()
        errors.append(kept[4:].any() if "fwer" in level else kept[4:].sum() / kept.sum())
    assert np.mean(errors) <= 0.2 + 2.5 * np.std(errors) / len(errors) ** 0.5


def test_swapping_columns_and_shadows_changes_nothing():
    """Ties are where a bias by position would show, so here every column is its own shadow."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, size=(60, 12))
    source = GainAndTrendSource.of(pose_problem(X, X[:, 0] + rng.normal(size=60)), 20, 1)
    sample = take_columns(source.main.sample, np.tile(np.arange(12), 2))
    rounds = [
        (source.gains(sample, seed), evidence._trend_statistic(source.main, sample))
        for seed in range(0, 400, 2)
    ]
    trees, trends = np.transpose(rounds, (1, 0, 2))

    np.testing.assert_allclose(trends[:, :12], trends[:, 12:])
    assert ks_2samp(trees[:, :12].sum(axis=1), trees[:, 12:].sum(axis=1)).pvalue > 0.01


def test_finds_what_no_correlation_shows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(800, 10)), columns=list("abcdefghij"))
    X["shop"] = rng.choice(list("pqrstuvw"), 800)
    X["gaps"] = X.pop("j").where(rng.random(800) < 0.5)
    X["many"] = rng.integers(0, 400, 800).astype(str)
    X["many"] = "level " + X["many"]
    y = 2 * np.sign(X.a * X.b) + X.c**2 + 2 * X.shop.isin(["q", "t", "v"]) + 2 * X.gaps.isna()
    selector = ShadowSelector(fwer=0.05, random_state=0).fit(X, y)
    assert list(selector.get_feature_names_out()) == ["a", "b", "c", "shop", "gaps"]


@pytest.mark.parametrize("classes", [False, True])
def test_a_tall_table_is_sampled_anew_in_each_round(classes, monkeypatch):
    monkeypatch.setattr(evidence.presets, "MAX_ROWS_PER_TREE", 400)
    monkeypatch.setattr(evidence, "ROUND_CELLS", 8000)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 8))
    y = X[:, 0] + 2 * X[:, 1] * X[:, 2] + rng.normal(size=5000)
    selector = ShadowSelector(fwer=0.05, random_state=0).fit(X, y > 3 if classes else y)
    assert list(selector.get_support(indices=True)) == [0, 1, 2]


def test_weights_decide_which_rows_count():
    rng = np.random.default_rng(0)
    X, first = rng.normal(size=(400, 10)), rng.random(400) < 0.5
    y = np.where(first, X[:, 0], X[:, 1])
    selector = ShadowSelector(fwer=0.05, random_state=0)
    assert list(selector.fit(X, y, np.where(first, 1, 1e-6)).support_[:2]) == [True, False]
    assert list(selector.fit(X, y).support_[:2]) == [True, True]


@pytest.mark.parametrize(
    "options",
    [
        {"importance": "permutation"},
        {"importance": "shap"},
        {"estimator": Ridge()},
        {"estimator": ExtraTreesRegressor(5)},
    ],
)
def test_other_sources_find_the_signal(options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 8))
    y = X[:, 5] + rng.normal(size=150) / 2
    selector = ShadowSelector(fwer=0.05, n_rounds=20, random_state=0, **options).fit(X, y)
    assert list(selector.get_support(indices=True)) == [5]


def test_an_estimator_decides_the_task():
    X = np.random.default_rng(0).normal(size=(40, 3))
    y = (X[:, 0] > 0).astype(int)
    assert ShadowSelector().fit(X, y).task_ == "classification"
    assert ShadowSelector(estimator=Ridge()).fit(X, y).task_ == "regression"


def test_a_level_out_of_reach_gives_the_rounds_needed():
    X = np.random.default_rng(0).normal(size=(200, 4))
    y = X[:, 0] * X[:, 1] > 0
    with pytest.warns(UserWarning, match="at least 100"):
        assert not ShadowSelector(fwer=0.01, n_rounds=10).fit(X, y).support_.any()
    assert ShadowSelector(fwer=0.01, n_trees=20, random_state=0).fit(X, y).support_[0]


def test_unexplained_serial_rows_void_the_claim():
    X, y, *_ = serial(np.random.default_rng(0))
    assert ShadowSelector(n_trees=10).fit(X, y).selection_.guarantee.kind == "heuristic"
    assert ShadowSelector(n_trees=10, time=True).fit(X, y).selection_.guarantee.kind == "fdr"


@pytest.mark.parametrize("bad", [{"fdr": 1}, {"fwer": 0}, {"n_trees": 0}, {"importance": "x"}])
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        ShadowSelector(**bad).fit(np.eye(4), [0, 1, 0, 1])


def test_madelon(public_data):
    X = pd.read_csv(public_data / "madelon.csv.gz")
    relevant = set(pd.read_csv(public_data / "madelon_relevant.csv")["column"])
    y = X.pop("decision")
    found = set(ShadowSelector(random_state=0).fit(X, y).get_feature_names_out())
    assert len(found & relevant) >= 19
    assert len(found - relevant) <= 4
