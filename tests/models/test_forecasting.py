from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lifelines.utils import concordance_index
from sklearn import metrics as sk
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LogisticRegression, Ridge

from outshine.core.errors import InputError
from outshine.data.dependence import RowDependence
from outshine.data.problem import pose_problem
from outshine.data.target import Survival
from outshine.models import choosing
from outshine.models.forecasting import forecast, nested_forecasts
from outshine.models.measures import measures
from outshine.models.metrics import METRICS, Forecast, c_index
from outshine.models.predictor import check_model, choose_model
from outshine.models.sklearn_scorers import make_metric
from outshine.models.trees import GrownForest

KINDS = ("quantity", "two", "three", "survival")


def problem_of(kind, shape="line", n_rows=400, n_columns=12):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    signal = {"line": X[:, :12].sum(axis=1), "bend": 4 * np.abs(X[:, 0]), "first": 3 * X[:, 0]}
    y = signal[shape] + rng.normal(size=n_rows) / 2
    if kind in ("two", "three"):
        y = pd.qcut(y, 2 if kind == "two" else 3, labels=False)
    problem = pose_problem(X, y, structured=False)
    if kind == "survival":
        return replace(problem, target=Survival("t", np.exp(-y), events=rng.random(n_rows) < 0.8))
    return problem


def halves(problem):
    is_test = np.arange(problem.table.n_rows) % 4 == 0
    return problem.take(~is_test), problem.take(is_test)


def score(made, problem):
    return METRICS[problem.target.default_metric].score(made)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("shape", "winner"), [("line", "linear"), ("bend", "forest")])
def test_auto_takes_the_model_that_suits_the_shape(kind, shape, winner):
    train, test = halves(problem_of(kind, shape))
    made = forecast("auto", train, test, 0)
    assert made.model == choose_model("auto", train, 0) == winner
    np.testing.assert_array_equal(made.predicted, forecast(winner, train, test, 0).predicted)
    assert score(made, test) > 0.75


def test_auto_is_not_fooled_by_a_forest_that_recognises_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 10)
    X = rng.normal(size=(60, 8))
    y = X.sum(axis=1) + rng.normal(size=60)
    problem = pose_problem(X[groups], y[groups], structured=False)
    assert choose_model("auto", problem, 0) == "forest"
    assert choose_model("auto", replace(problem, dependence=RowDependence(groups)), 0) == "linear"


def test_out_of_bag_predictions_have_not_seen_their_rows_group():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 3)
    X, y = rng.normal(size=(200, 5))[groups], rng.normal(size=200)[groups]
    problem = replace(pose_problem(X, y, structured=False), dependence=RowDependence(groups))
    sums, counts = GrownForest.of(problem, 0, 1).out_of_bag(np.arange(600))
    assert abs(np.corrcoef(sums.sum(axis=0)[:, 0] / counts.sum(axis=0), y)[0, 1]) < 0.25


@pytest.mark.parametrize(("shape", "winner"), [("line", "linear"), ("bend", "forest")])
@pytest.mark.parametrize("kind", KINDS)
def test_the_shortcuts_for_large_tables_keep_the_winner(kind, shape, winner, monkeypatch):
    monkeypatch.setattr(choosing, "COSTLY_SIDE", 5)
    monkeypatch.setattr(choosing, "CONTEST_ROWS", 300)
    assert choose_model("auto", problem_of(kind, shape, n_rows=500), 0) == winner


@pytest.mark.parametrize("model", ["auto", "linear", "pls", "forest"])
def test_covariates_and_weights_reach_the_model(model):
    whole = problem_of("quantity", "first")
    covariate, others = (whole.table.take(columns=np.array(j)) for j in ([0], [1, 2]))
    train, test = halves(replace(whole, table=others, covariates=covariate))
    assert score(forecast(model, train, test, 0), test) > 0.8
    none = np.arange(0)
    assert score(forecast(model, train.take(None, none), test.take(None, none), 0), test) > 0.8
    flipped = np.arange(300) % 2 == 0
    target = replace(train.target, values=train.target.values * np.where(flipped, -1, 1))
    misled = replace(train, target=target, weights=np.where(flipped, 1e-6, 1))
    assert score(forecast(model, misled, test, 0), test) > 0.3
    assert score(forecast(model, replace(misled, weights=None), test, 0), test) < 0.2


@pytest.mark.parametrize("model", ["linear", "pls", "forest", LogisticRegression()])
def test_a_class_that_the_training_rows_lack_gets_no_share(model):
    problem = problem_of("three")
    made = forecast(model, problem.take(problem.target.values != 1), problem, 0)
    assert not made.shares[:, 1].any()
    np.testing.assert_allclose(made.shares.sum(axis=1), 1)
    assert np.mean(made.predicted[made.truth == 2] == 2) > 0.9


@pytest.mark.filterwarnings("error")
@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    st.sampled_from(KINDS),
    st.sampled_from(["auto", "linear", "pls"]),
    st.integers(2, 14),
    st.sampled_from([1, 3, 20]),
    st.sampled_from(["rows", "groups", "time"]),
    st.integers(0, 99),
)
def test_tiny_awkward_tables_give_finite_forecasts(kind, model, n_rows, n_columns, tie, seed):
    rng = np.random.default_rng(seed)
    cells = rng.choice([0, 0, 1, 2.5, np.nan, 1e200, -np.inf], size=(30, n_columns))
    problem = problem_of(kind, n_rows=30)
    labels = np.arange(30) // rng.integers(1, 9)
    problem = replace(
        problem,
        table=pose_problem(cells, np.arange(30.0), structured=False).table,
        weights=10.0 ** rng.integers(-9, 9, 30) if seed % 2 else None,
        dependence=RowDependence(**({} if tie == "rows" else {tie: labels})),
    )
    made = forecast(model, problem.take(np.arange(n_rows)), problem, seed)
    assert np.isfinite(made.predicted).all()
    assert made.shares is None or np.allclose(made.shares.sum(axis=1), 1)


@pytest.mark.parametrize("model", ["linear", "pls", Ridge()])
def test_nested_forecasts_equal_separate_ones(model):
    whole = problem_of("quantity")
    table, covariate = whole.table.take(columns=np.arange(1, 12)), whole.table.take(columns=[0])
    train, test = halves(replace(whole, table=table, covariates=covariate))
    order, sizes = np.array([5, 2, 9, 0, 7]), [4, 2, 0]
    for size, made in zip(
        sizes, nested_forecasts(model, train, test, order, sizes, 0), strict=True
    ):
        alone = forecast(model, train.take(None, order[:size]), test.take(None, order[:size]), 0)
        np.testing.assert_allclose(made.predicted, alone.predicted, atol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
def test_nested_forests_follow_the_order(kind):
    train, test = halves(problem_of(kind, "bend"))
    three, two, none = nested_forecasts("auto", train, test, np.array([3, 4, 0]), [3, 2, 0], 0)
    assert (three.model, none.model) == ("forest", "mean")
    assert score(three, test) > 0.75 > 0.65 > score(two, test)


def test_nested_forecasts_end_where_an_estimator_has_too_few_columns():
    rows = halves(problem_of("quantity"))
    assert len(nested_forecasts(PLSRegression(3), *rows, np.arange(5), [5, 3, 2, 1], 0)) == 2


def test_what_ignores_censoring_is_refused():
    problem = problem_of("survival")
    for model in ("boosting", Ridge()):
        with pytest.raises(InputError, match=r"censored|survival"):
            check_model(model, problem)
    with pytest.raises(InputError, match="ignore censoring"):
        make_metric("r2", problem)
    with pytest.raises(InputError, match="Name the event"):
        make_metric("c_index", problem_of("quantity"))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(2, 40), st.sampled_from([2, 5, 1000]))
def test_the_c_index_is_lifelines_with_ties_and_weights_as_repeats(seed, n_rows, n_values):
    rng = np.random.default_rng(seed)
    times, risks = rng.integers(n_values, size=(2, n_rows)).astype(float)
    events, repeats = rng.random(n_rows) < 0.6, rng.integers(1, 4, n_rows)
    try:
        expected = concordance_index(*(np.repeat(a, repeats) for a in (times, -risks, events)))
    except ZeroDivisionError:
        expected = np.nan
    found = c_index(Forecast(times, 1.0 * repeats, risks, events=events))
    assert found == pytest.approx(expected, nan_ok=True)


def test_measures_of_a_quantity_are_scikit_learns():
    train, test = halves(replace(problem_of("quantity"), weights=np.linspace(1, 3, 400)))
    made = forecast("forest", train, test, 0)
    scorers = {"r2": sk.r2_score, "rmse": sk.root_mean_squared_error, "mae": sk.mean_absolute_error}
    expected = {
        name: scorer(made.truth, made.predicted, sample_weight=made.weights)
        for name, scorer in scorers.items()
    }
    assert measures(made, test.target) == pytest.approx(expected)


@pytest.mark.parametrize(("kind", "positive"), [("two", -1), ("two", 0), ("three", 1)])
def test_measures_of_classes_refer_to_the_positive_one(kind, positive):
    train, test = halves(problem_of(kind))
    made = forecast("forest", train, test, 0)
    found = measures(made, replace(test.target, positive=positive))
    code, share = positive % made.shares.shape[1], made.shares[:, positive]
    truth, called = made.truth == code, made.predicted == code
    slope = LogisticRegression(C=np.inf, tol=1e-8).fit(np.log(share / (1 - share))[:, None], truth)
    bins = pd.Series(truth - share).groupby(np.floor(share * 10))
    expected = {
        "accuracy": sk.accuracy_score(made.truth, made.predicted),
        "roc_auc": sk.roc_auc_score(truth, share),
        "sensitivity": sk.recall_score(truth, called),
        "specificity": sk.recall_score(~truth, ~called),
        "brier": sk.brier_score_loss(truth, share),
        "calibration_slope": slope.coef_.item(),
        "calibration_error": bins.sum().abs().sum() / len(truth),
    }
    assert found == pytest.approx(expected, abs=2e-3)


def test_a_forests_probabilities_are_not_overconfident():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    problem = pose_problem(X, X[:, 0] > rng.logistic(size=3000), structured=False)
    train, test = problem.take(np.arange(600)), problem.take(np.arange(600, 3000))
    made = forecast("forest", train, test, 0)
    assert 0.75 < measures(made, test.target)["calibration_slope"] < 1.3
