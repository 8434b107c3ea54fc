import null_tables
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
from outshine.selectors import shadow


def serial(rng):
    X = lfilter([0.44], [1, -0.9], rng.normal(size=(200, 21)), axis=0)
    return X[:, :-1], X[:, -1], None, True


def test_the_defaults_hold_the_rate_and_a_doubled_rate_would_show():
    """Twenty causes keep the false share steady, so that thirty tables tell 0.1 from 0.2."""
    shares = {0.1: [], 0.2: []}
    for rng in np.random.default_rng(0).spawn(30):
        y = rng.normal(size=60)
        X = rng.normal(size=(60, 200)) + np.outer(y, np.arange(200) < 20)
        selector = ShadowSelector(random_state=rng).fit(X, y)
        assert selector.support_[:20].mean() > 0.8
        shares[0.1].append(selector.support_[20:].sum() / selector.support_.sum())
        doubled = selector.qvalues_ <= 0.2
        shares[0.2].append(doubled[20:].sum() / doubled.sum())
    assert np.mean(shares[0.1]) <= 0.1 < np.mean(shares[0.2])


@pytest.mark.parametrize("name", ["heavy_tails", "rare_bits", "copied_rows", "grouped_rows"])
def test_noise_is_rarely_kept_and_gets_no_small_qvalue(name):
    least = []
    for rng in np.random.default_rng(0).spawn(20):
        X, y, arguments = getattr(null_tables, name)(rng)
        selector = ShadowSelector(n_trees=5, random_state=rng).fit(X, y, **arguments)
        least.append(selector.qvalues_.min())
    assert np.sum(np.array(least) <= 0.1) <= binom.ppf(0.99, 20, 0.1)
    assert min(least) > 0.01


@pytest.mark.parametrize("level", [{"fdr": 0.2}, {"fwer": 0.2}])
def test_the_level_holds_beside_real_signal(level):
    errors = []
    for rng in np.random.default_rng(1).spawn(30):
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
    view = source.main.view
    sample = take_columns(view.sample, np.tile(np.arange(12), 2))
    trees = np.array([source.gains(sample, seed) for seed in range(0, 400, 2)])
    trends = source.main.trends.beside(view.sample.codes)

    np.testing.assert_allclose(trends[:12], trends[12:])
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


def test_strong_evidence_gets_a_small_qvalue_and_an_interaction_the_floor():
    X = np.random.default_rng(0).normal(size=(400, 30))
    y = X[:, 0] + 3 * np.sign(X[:, 1] * X[:, 2])
    selection = ShadowSelector(random_state=0).fit(X, y).selection_
    qvalues, floor = selection.evidence["qvalue"], selection.details["qvalue_floor"]
    assert qvalues[0] < 1e-4
    assert qvalues[1] == qvalues[2] == floor == 1 / 21
    assert "q ≤ 0.048" in selection.reasons[1]


def test_a_reason_tells_a_value_from_the_level():
    assert [shadow.apart_from(q, 0.1) for q in (0.10004, 0.0476, 0.1)] == [
        "0.10004",
        "0.048",
        "0.1",
    ]


@pytest.mark.parametrize("estimator", [None, Ridge()])
def test_a_family_is_judged_as_one(estimator):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 12)), columns=list("abcdefghijkl"))
    families = {"pathway": list("abc"), "idle": list("def")}
    selector = ShadowSelector(fwer=0.05, estimator=estimator, families=families, random_state=0)
    selector.fit(X, X.a + X.g + rng.normal(size=200))
    assert list(selector.get_feature_names_out()) == list("abcg")
    assert len(set(selector.pvalues_[:3])) == 1
    assert "'pathway'" in selector.selection_.reasons[1]


def test_a_large_table_stops_early_only_if_every_decision_is_clear(monkeypatch):
    monkeypatch.setattr(shadow, "LARGE_TABLE", 0)
    X = np.random.default_rng(1).normal(size=(300, 41))
    clear = ShadowSelector(n_trees=10, random_state=0).fit(X[:, 1:], X[:, 0] + X[:, 1])
    assert (clear.n_rounds_, list(clear.get_support(indices=True))) == (10, [0])
    faint = X[:, 0] + X[:, 1:] @ np.linspace(0, 0.25, 40)
    assert ShadowSelector(n_trees=10, random_state=0).fit(X[:, 1:], faint).n_rounds_ == 20


def test_skipping_the_importances_changes_no_decision():
    X = np.random.default_rng(0).normal(size=(60, 5))
    usual = ShadowSelector(n_trees=10, random_state=0).fit(X, X[:, 0])
    with shadow.decisions_only():
        quick = ShadowSelector(n_trees=10, random_state=0).fit(X, X[:, 0])
    np.testing.assert_array_equal(quick.qvalues_, usual.qvalues_)
    assert usual.importances_.argmax() == 0 == quick.importances_.sum()


def test_madelon(public_data):
    X = pd.read_csv(public_data / "madelon.csv.gz")
    relevant = set(pd.read_csv(public_data / "madelon_relevant.csv")["column"])
    y = X.pop("decision")
    found = set(ShadowSelector(random_state=0).fit(X, y).get_feature_names_out())
    assert len(found & relevant) >= 19
    assert len(found - relevant) <= 4
