import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit, softmax

from outshine.core.errors import InputError
from outshine.data.convert import as_table
from outshine.data.dependence import RowDependence
from outshine.data.problem import pose_problem
from outshine.data.target import Survival
from outshine.io.codec import decode, encode
from outshine.models import trees
from outshine.models.domain import doubts, learn_domain
from outshine.models.loading import load_predictor
from outshine.models.metrics import Forecast
from outshine.models.predictor import fit_predictor
from outshine.models.storing import conformal_half_width, store_model
from outshine.results.model import StoredModel

KINDS = ("quantity", "two", "three", "survival")


def mixed(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.normal(5e3, 1e3, 300), "age": rng.normal(50, 9, 300)})
    X["site"], X["sex"] = rng.choice(["a", "b", "c", None], 300), rng.choice(["f", "m"], 300)
    y = X.dose / 1e3 - X.age / 9 + (X.site == "b") + rng.normal(size=300)
    X.loc[::7, "age"] = np.nan
    if kind in ("two", "three"):
        y = pd.qcut(y, 2 if kind == "two" else 3, labels=False)
    problem = pose_problem(X, y, structured=False)
    if kind == "survival":
        target = Survival("t", np.exp(-y.to_numpy()), events=rng.random(300) < 0.8)
        problem = replace(problem, target=target)
    return X, problem


def reloaded(stored, problem):
    again = decode(json.loads(json.dumps(encode(stored))), StoredModel)
    return load_predictor(again, problem.target.task, len(problem.target.classes))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["forest", "linear", "pls"])
def test_a_stored_model_predicts_as_the_one_that_was_scored(name, kind):
    _, problem = mixed(kind)
    stored, _ = store_model(name, problem, [], 0, 1)
    expected = fit_predictor(name, problem, 0).predict(problem.table)
    np.testing.assert_array_equal(reloaded(stored, problem).predict(problem.table), expected)


@pytest.mark.parametrize(("kind", "positive"), [*((kind, -1) for kind in KINDS), ("two", 0)])
def test_the_equation_by_hand_gives_the_prediction(kind, positive):
    X, problem = mixed(kind)
    if kind == "two":
        problem = replace(problem, target=replace(problem.target, positive=positive))
    stored, live = store_model("linear", problem, [], 0, 1)
    terms = {"dose": X.dose, "age": X.age.fillna(0), "sex = m": X.sex == "m"}
    terms |= {f"{name} is missing": X[name].isna() for name in ("age", "site")}
    terms |= {f"site = {level}": X.site == level for level in "abc"}
    by_hand = np.column_stack(
        [
            each.intercept + sum(each.coefficients[name] * terms[name] for name in terms)
            for each in stored.equations
        ]
    )
    predicted = live.predict(problem.table)
    if kind == "three":
        np.testing.assert_allclose(softmax(by_hand, axis=1), predicted)
    elif kind == "two":
        np.testing.assert_allclose(by_hand[:, 0], logit(predicted[:, positive]), atol=1e-9)
        assert str(stored.equation).startswith(f"log odds of {positive % 2} = ")
    else:
        np.testing.assert_allclose(
            np.exp(by_hand[:, 0]) if kind == "survival" else by_hand[:, 0], predicted
        )


def test_a_forest_too_large_to_store_loses_only_its_smallest_splits(monkeypatch):
    _, problem = mixed("quantity")
    whole = fit_predictor("forest", problem, 0)
    monkeypatch.setattr(trees, "MAX_STORED_BYTES", 12 * len(whole.fitted.column))
    stored, _ = store_model("forest", problem, [], 0, 1)
    assert len(stored.forest.column) < 0.55 * len(whole.fitted.column)
    cut = reloaded(stored, problem).predict(problem.table)
    assert np.corrcoef(cut, whole.predict(problem.table))[0, 1] > 0.98


@pytest.mark.parametrize(
    ("field", "damage"),
    [
        ("column", lambda a: np.where(a == 0, 4, a)),
        ("column", lambda a: np.where(a == 0, -2, a)),
        ("child", lambda a: a * 0),
        ("child", lambda a: a + np.int32(len(a))),
        ("child", lambda a: a.astype(float)),
        ("roots", lambda a: a - 1),
        ("roots", lambda a: a[:1]),
        ("value", lambda a: a[:-1]),
        ("edges", lambda a: a[:, :5]),
        ("level_bins", lambda a: a[:1]),
    ],
)
def test_a_damaged_forest_is_refused_before_a_kernel_reads_it(field, damage):
    stored, _ = store_model("forest", mixed("quantity")[1].take(np.arange(40)), [], 0, 1)
    forest = replace(stored.forest, **{field: damage(getattr(stored.forest, field))})
    with pytest.raises(InputError, match="damaged"):
        load_predictor(replace(stored, forest=forest), "regression", 0)


def test_a_linear_model_of_other_columns_is_refused():
    stored, _ = store_model("linear", mixed("quantity")[1], [], 0, 1)
    with pytest.raises(InputError, match="damaged"):
        load_predictor(replace(stored, columns=stored.columns[:2]), "regression", 0)


def half_width(errors, **dependence):
    n_rows = len(errors)
    problem = pose_problem(np.ones((n_rows, 1)), np.arange(n_rows) / 2, structured=False)
    made = Forecast(errors, np.ones(n_rows), np.zeros(n_rows))
    problem = replace(problem, dependence=RowDependence(**dependence))
    return conformal_half_width(problem, [(np.arange(n_rows), made)])


def test_the_interval_is_the_conformal_order_statistic():
    errors = np.random.default_rng(0).permutation(np.arange(1.0, 100))
    assert half_width(errors) == (95, "95% conformal interval, from the errors on 99 unseen rows")
    assert "approximate" in half_width(errors, time=np.arange(99))[1]
    width, note = half_width(errors[:18])
    assert (width, "too few" in note) == (errors[:18].max(), True)


def test_a_large_group_counts_once_in_the_interval():
    errors = np.append(np.arange(2.0, 100), np.ones(5000))
    assert half_width(errors, groups=np.minimum(np.arange(5098), 98))[0] == 95


@pytest.mark.parametrize(("n_rows", "n_columns"), [(500, 1), (500, 10), (80, 200)])
def test_rows_like_the_training_rows_are_in_the_domain(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows + 1000, 1)) + rng.normal(size=(n_rows + 1000, n_columns)) / 20
    domain = learn_domain(pose_problem(X[:n_rows], X[:n_rows, 0], structured=False))
    assert np.mean(doubts(domain, as_table(X[n_rows:])) == "") > 0.92
    odd = np.zeros((3, n_columns))
    odd[0, 0], odd[1, 0], odd[2, 0] = 50, np.nan, 1.5
    reasons = doubts(domain, as_table(odd))
    assert reasons[0] == "'x0' is above the training range."
    assert "missing" in reasons[1]
    assert ("unusual combination" in reasons[2]) == (n_columns > 1)
