"""The least-squares form of each target, against scikit-learn, lifelines and dense algebra."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy.linalg import block_diag
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from outshine.data.problem import pose_problem
from outshine.drivers.background import background_shapes, with_background
from outshine.drivers.columns import read_columns
from outshine.drivers.groups import Groups, Intercepts
from outshine.drivers.likelihood import Likelihood
from outshine.drivers.terms import Form, make_terms
from outshine.drivers.working import Working, make_design


def fitted(X, y, chosen=None, **settings):
    """The columns, the lines' design, and the expansion about their fit."""
    problem = pose_problem(X, y, structured=False, **settings)
    columns, likelihood = read_columns(problem, 1), Likelihood(problem)
    terms = make_terms(Form.WHOLE_LINE, range(X.shape[1]) if chosen is None else chosen)
    expansion = likelihood.start
    for _ in range(3):
        design = make_design(columns, terms, expansion.working, whitened=False)
        expansion = likelihood.expand(expansion, design, np.full(len(terms), 1e4))
    return columns, design, expansion


@pytest.mark.parametrize("n_classes", [2, 4])
def test_classes_are_expanded_about_the_logistic_fit(n_classes):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(6000, 3)), rng.uniform(0.5, 2, 6000)
    y = np.argmax(X @ rng.normal(size=(3, n_classes)) / 2 + rng.gumbel(size=(6000, n_classes)), 1)
    expansion = fitted(X, y, sample_weight=weights)[2]
    expected = LogisticRegression(C=1e6).fit(X, y, weights).predict_proba(X)
    np.testing.assert_allclose(
        softmax(expansion.predictor, axis=0).T, expected, atol=0.02 if n_classes == 2 else 0.05
    )


def test_survival_is_expanded_about_the_cox_fit():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["a", "b"])
    death = rng.exponential(size=2000) * np.exp(0.7 * X["a"] - 0.3 * X["b"])
    leaving = rng.exponential(size=2000) * np.exp(X["b"] / 2)
    y = np.rec.fromarrays([death <= leaving, np.minimum(death, leaving)], names="event,time")
    predictor = fitted(X, y)[2].predictor[0]
    cox = CoxPHFitter().fit(X.assign(time=y["time"], event=y["event"]), "time", "event")
    expected = cox.predict_log_partial_hazard(X)
    np.testing.assert_allclose(predictor - predictor.mean(), expected, atol=0.05)


@pytest.mark.parametrize("bend", [lambda y: y, np.exp, lambda y: -np.exp(y)])
def test_a_quantity_gets_the_scale_on_which_effects_add_up(bend):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.exponential(size=800), rng.normal(size=800)])
    additive = X.sum(axis=1) + rng.normal(size=800) / 3
    values = fitted(X, bend(additive))[2].working.values[0]
    assert abs(np.corrcoef(values, additive)[0, 1]) > 0.98


def test_an_outlier_counts_as_no_more_than_three_deviations():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 1))
    y = X[:, 0] + rng.normal(size=300)
    y[7] = -60
    expansion = fitted(X, y)[2]
    assert expansion.squares[7] / expansion.squares.mean() == pytest.approx(9, rel=0.25)
    assert np.mean(expansion.working.scale == 1) > 0.97


def test_whitening_is_generalised_least_squares():
    rng = np.random.default_rng(0)
    sizes = [1, 4, 2, 1, 7, 5]
    labels, scale = np.repeat(np.arange(6), sizes), rng.uniform(0.5, 2, 20)
    nuisance, (a, b) = np.vstack([np.ones(20), rng.normal(size=20)]), rng.normal(size=(2, 1, 20))
    intercepts = Intercepts.fit(Groups.of(labels), scale, scale * (labels + a), 0.999)
    working, rho = Working(a, scale, nuisance, intercepts), intercepts.correlation

    parts = np.split(scale, np.cumsum(sizes)[:-1])
    shared = block_diag(*(len(s) * np.outer(s, s) / (s @ s) for s in parts))
    precision = np.outer(scale, scale) * np.linalg.inv((1 - rho) * np.eye(20) + rho * shared)
    along = precision @ nuisance.T
    precision -= along @ np.linalg.solve(nuisance @ along, along.T)
    assert rho > 0.5
    np.testing.assert_allclose(working.response @ working.whiten(b).T, a @ precision @ b.T)
    np.testing.assert_allclose(working.scores(working.response) @ b.T, a @ precision @ b.T)


@pytest.mark.parametrize("correlation", [0.0, 0.3, 0.9])
def test_the_correlation_within_groups_is_recovered(correlation):
    rng = np.random.default_rng(0)
    labels = rng.integers(1500, size=5000)
    shared, own = rng.normal(size=1500)[labels], rng.normal(size=(1, 5000))
    noise = correlation**0.5 * shared + (1 - correlation) ** 0.5 * own
    found = Intercepts.fit(Groups.of(labels), np.ones(5000), noise, 0.999)
    assert found.correlation == pytest.approx(correlation, abs=0.06)


@pytest.mark.parametrize("diffuse", [False, True])
def test_a_background_is_found_only_where_many_small_effects_are(diffuse):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 80))
    y = 3 * X[:, 0] + diffuse * X @ rng.normal(size=80) / 9 + rng.normal(size=600)
    columns, design, expansion = fitted(X, y, chosen=[0])
    working = with_background(
        expansion.working, background_shapes(columns), design, np.full(1, 1e4)
    )
    assert (working.background is not None) == diffuse
    a, b = rng.normal(size=(2, 1, 600))
    white = working.whiten(a)
    np.testing.assert_allclose(working.scores(white) @ b.T, white @ working.whiten(b).T, rtol=1e-4)
