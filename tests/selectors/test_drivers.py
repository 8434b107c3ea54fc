"""What `DriverSelector` promises, on tables with known drivers."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import binom

from outshine import DriverSelector
from outshine.core.errors import InputError
from outshine.data.problem import pose_problem
from outshine.drivers.rows import sample_rows
from outshine.drivers.search import account_for, find_drivers


def normal(rng, n_rows, n_columns, correlation=0.0):
    noise = rng.normal(size=(n_rows, n_columns + 30))
    values = lfilter([(1 - correlation**2) ** 0.5], [1, -correlation], noise)
    return pd.DataFrame(values[:, 30:]).add_prefix("x")


def sets_of(X, y, fit=None, **settings):
    selector = DriverSelector(random_state=0, **settings).fit(X, y, **(fit or {}))
    return sorted(map(sorted, selector.drivers_))


def test_the_rate_holds_among_look_alikes_with_curves_and_heavy_tails():
    false_shares, found = [], []
    for rng in np.random.default_rng(0).spawn(30):
        X = normal(rng, 200, 24, 0.9)
        a, b, c = causes = rng.choice(X.columns, 3, replace=False)
        y = 0.8 * X[a] + np.abs(X[b]) + 1.2 * (X[c] > 0.4) + 0.6 * rng.standard_t(3, 200)
        hits = [len(set(names) & set(causes)) for names in sets_of(X, y)]
        false_shares.append(hits.count(0) / max(len(hits), 1))
        found.append(sum(hits) / 3)
    assert np.mean(false_shares) <= 0.1 + 2 * np.std(false_shares) / 30**0.5
    assert np.mean(found) > 0.7


def test_noise_rarely_has_drivers_even_with_rare_bits_and_a_rare_class():
    alarms = 0
    for k, rng in enumerate(np.random.default_rng(0).spawn(30)):
        X = np.column_stack([rng.lognormal(size=(200, 10)), rng.random((200, 30)) < 0.02])
        alarms += bool(sets_of(X, np.arange(200) % 20 == k % 20 if k % 2 else rng.pareto(1, 200)))
    assert alarms <= binom.ppf(0.95, 30, 0.1)


def test_a_look_alike_of_an_interaction_is_no_driver():
    rng = np.random.default_rng(0)
    X = normal(rng, 500, 8).assign(kind=rng.choice(list("abcde"), 500))
    y = (
        X["x0"] * X["x1"]
        + X["kind"].isin(["b", "e"])
        + (X["x2"] > 1) * 2
        + rng.normal(size=500) / 2
    )
    X["made"] = X["x0"] * X["x1"] + rng.normal(size=500) / 3
    X["x2"] = X["x2"].mask(X["x2"] > 1)
    assert sets_of(X, y) == [["kind"], ["x0"], ["x1"], ["x2"]]


def test_the_fewest_columns_win_where_some_are_sums_of_others():
    rng = np.random.default_rng(0)
    X = normal(rng, 300, 10)
    X["total"] = X["x0"] + X["x1"] + X["x2"]
    assert sets_of(X, X["total"] + rng.normal(size=300)) == [["total"]]


def test_an_exact_formula_gives_its_own_columns():
    X = normal(np.random.default_rng(0), 300, 20, 0.9)
    assert sets_of(X, 2 * X["x3"] - X["x12"] ** 2) == [["x12"], ["x3"]]


@pytest.fixture(scope="module")
def twins():
    rng = np.random.default_rng(0)
    X = normal(rng, 400, 6)
    X["copy"], X["echo"] = 1000 * X["x1"] + 5, X["x0"] + rng.normal(size=400)
    return X, X["x0"] + 2 * X["x1"] + rng.normal(size=400)


def test_copies_share_a_set_and_transform_keeps_its_lead_or_all(twins):
    selector = DriverSelector(random_state=0).fit(*twins)
    assert selector.drivers_ == [["x1", "copy"], ["x0"]]
    assert selector.get_feature_names_out().tolist() == ["x0", "x1"]
    assert selector.to_frame()["decision"]["copy"] == "Tentative"
    np.testing.assert_allclose(selector.probabilities_[[0, 1, 6]], [1, 0.5, 0.5], atol=0.1)
    selector.set_params(keep="members").fit(*twins)
    assert selector.get_feature_names_out().tolist() == ["x0", "x1", "copy"]


def test_strength_is_the_share_of_variance_that_a_set_adds(twins):
    X, y = twins
    lefts = [
        np.linalg.lstsq(X[names].assign(one=1), y)[1][0] for names in ([], ["x1"], ["x1", "x0"])
    ]
    sets = find_drivers(pose_problem(X, y), 0.1, 0, 1).sets
    np.testing.assert_allclose([s.strength for s in sets], -np.diff(lefts) / lefts[0], atol=0.02)


def test_a_column_is_accounted_for_by_the_driver_that_it_echoes(twins):
    problem = pose_problem(*twins)
    drivers = find_drivers(problem, 0.1, 0, 1)
    assert account_for(problem, drivers, ["echo", "x4", "copy"]) == {"echo": ("x0",), "x4": ()}


def test_one_seed_gives_one_result_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    X = normal(rng, 300, 60, 0.5)
    problem = pose_problem(X, 4 * X["x0"] + X @ rng.normal(size=60) / 6 + rng.normal(size=300))
    alone, shared, other = (find_drivers(problem, 0.1, *each) for each in [(0, 1), (0, 2), (1, 1)])
    assert alone == shared != other
    assert alone.leads[0] == "x0"


def test_only_the_full_search_claims_a_rate(twins):
    problem = pose_problem(*twins)
    assert find_drivers(problem, 0.2, 0, 1).guarantee.level == 0.2
    assert find_drivers(problem, 0.2, 0, 1, in_fold=True).guarantee.kind == "heuristic"


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    X = normal(rng, 60, 1500)
    assert sets_of(X, X["x700"] - X["x1400"] + rng.normal(size=60) / 2) == [["x1400"], ["x700"]]


def test_each_of_several_classes_brings_its_own_driver():
    rng = np.random.default_rng(0)
    X = normal(rng, 600, 12, 0.6)
    odds = np.column_stack([np.zeros(600), 2 * X["x2"], 1.5 * X["x8"] ** 2 - 2])
    y = np.array(list("abc"))[np.argmax(odds + rng.gumbel(size=(600, 3)), axis=1)]
    assert sets_of(X, y) == [["x2"], ["x8"]]


def test_a_column_that_only_shortens_the_follow_up_is_no_driver():
    rng = np.random.default_rng(0)
    X = normal(rng, 500, 8)
    death = np.ceil(20 * rng.exponential(size=500) * np.exp(-0.8 * X["x0"]))
    leaving = np.ceil(20 * rng.exponential(size=500) * np.exp(-X["x1"]))
    y = np.rec.fromarrays([death <= leaving, np.minimum(death, leaving)], names="event,time")
    assert sets_of(X, y) == [["x0"]]


def test_weights_say_which_rows_count_and_their_scale_says_nothing():
    rng = np.random.default_rng(0)
    X, is_heavy = normal(rng, 600, 6), rng.random(600) < 0.4
    y = np.where(is_heavy, X["x0"], X["x1"]) + rng.normal(size=600) / 2
    weights = np.where(is_heavy, 1, 0.001)
    first, second = (
        DriverSelector(random_state=0).fit(X, y, sample_weight=factor * weights)
        for factor in (1, 2.0**40)
    )
    assert first.drivers_ == [["x0"]]
    np.testing.assert_array_equal(first.probabilities_, second.probabilities_)


def test_groups_keep_shared_noise_from_making_drivers():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(40), 12)
    truth = normal(rng, 40, 15)
    X = truth.iloc[who].reset_index(drop=True) + 0.1 * rng.normal(size=(480, 15))
    y = (2 * truth["x0"] + rng.normal(size=40)).to_numpy()[who]
    assert sets_of(X, y, {"groups": who}) == [["x0"]]


def test_a_covariate_explains_away_its_marker():
    rng = np.random.default_rng(0)
    X = normal(rng, 400, 5).assign(age=rng.uniform(-2, 2, 400))
    X["marker"] = X["age"] ** 2 + rng.normal(size=400) / 3
    y = X["age"] ** 2 + X["x0"] / 2 + rng.normal(size=400)
    assert sets_of(X, y, adjust="age") == [["x0"]]
    assert ["marker"] in sets_of(X.drop(columns="age"), y)


def test_random_walks_are_no_drivers_and_a_late_effect_is():
    n_false = 0
    for rng in np.random.default_rng(0).spawn(6):
        X = normal(rng, 300, 12).cumsum()
        sets = sets_of(X, X["x0"].shift(1).fillna(0) + rng.normal(size=300).cumsum(), time=True)
        assert ["x0"] in sets
        n_false += len(sets) - 1
    assert n_false <= 1


def test_a_family_is_found_and_kept_as_one():
    rng = np.random.default_rng(0)
    X = normal(rng, 400, 24)
    families = {name: list(X.columns[8 * k : 8 * k + 8]) for k, name in enumerate(["on", "off"])}
    y = X[families["on"]].sum(axis=1) / 6 + X["x20"] + rng.normal(size=400)
    selector = DriverSelector(families=families, random_state=0).fit(X, y)
    assert selector.drivers_ == [["x20"], families["on"]]
    assert [driver.family for driver in selector.selection_.drivers.sets] == [None, "on"]
    assert selector.get_feature_names_out().tolist() == [*families["on"], "x20"]


def test_a_driver_in_a_spectrum_is_a_contiguous_band():
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.arange(120) - np.arange(0, 130, 10)[:, None]) / 15) ** 2))
    X = pd.DataFrame(rng.normal(size=(100, 13)) @ peaks).add_suffix(" nm")
    selector = DriverSelector(random_state=0).fit(X, X["47 nm"] + rng.normal(size=100))
    (driver,) = selector.selection_.drivers.sets
    first, last = map(X.columns.get_loc, driver.band)
    assert first <= 47 <= last < first + 12
    assert sorted(driver.columns) == sorted(X.columns[first : last + 1])


def test_a_sample_of_rows_keeps_a_rare_class_and_whole_stretches_of_time():
    rng = np.random.default_rng(0)
    X = np.arange(9000.0)[:, None]
    classes = sample_rows(pose_problem(X, rng.permutation(9000) < 50, structured=False), 1000, rng)
    assert np.bincount(classes.target.codes).tolist() == [950, 50]
    series = sample_rows(pose_problem(X, rng.normal(size=9000), time=True), 1000, rng)
    assert np.sum(np.diff(series.table.column(0)) > 1) < 10
    assert np.ptp(series.table.column(0)) > 3000


@pytest.mark.filterwarnings("ignore:.*selected no")
@pytest.mark.parametrize("n_rows", [2, 3, 7, 60])
@pytest.mark.parametrize("n_classes", [0, 2])
def test_odd_columns_and_tiny_tables_do_no_harm(n_rows, n_classes):
    rng = np.random.default_rng(n_rows)
    x = rng.normal(size=n_rows)
    X = pd.DataFrame({"x": 1e300 * x, "flat": 1.0, "empty": np.nan, "one": np.arange(n_rows) == 0})
    X["few"], X["text"] = np.where(X["one"], 2.0, np.nan), rng.choice([*"abc", None], n_rows)
    y = x > np.median(x) if n_classes else 1e-200 * x
    assert sets_of(X[["flat", "empty"]], y) == []
    assert sets_of(X, y) in ([[["x"]]] if n_rows == 60 else [[], [["x"]]])


@pytest.mark.parametrize("settings", [{"fdr": 0}, {"fdr": 1}, {"keep": "all"}])
def test_bad_settings_are_refused_by_name(twins, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        DriverSelector(**settings).fit(*twins)
