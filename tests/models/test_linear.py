from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LogisticRegression, Ridge

from outshine.data.convert import as_table
from outshine.data.problem import pose_problem
from outshine.data.target import Survival
from outshine.models.linear import LinearFits, linear_outputs
from outshine.models.minimising import minimise
from outshine.models.predictor import fit_predictor
from outshine.models.ridge import PrincipalAxes
from outshine.models.terms import learn_terms, term_values
from outshine.stats.likelihoods import Cox, Logistic


def noisy(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X[:, 0] - X[:, 1] + rng.normal(size=n_rows), rng.uniform(0.5, 1.5, n_rows)


@pytest.mark.parametrize("n_columns", [3, 60])
@pytest.mark.parametrize("n_units", [40, 15, 4])
def test_left_out_predictions_equal_refitting_without_each_unit(n_columns, n_units):
    X, y, weights = noisy(40, n_columns)
    units = np.arange(40) % n_units
    X, y = X - np.average(X, 0, weights), y - np.average(y, 0, weights)
    penalties = np.array([30.0, 0.5])
    found = PrincipalAxes.of(X, weights).left_out(y[:, None], penalties, units)
    for penalty, predictions in zip(penalties, found, strict=True):
        for unit in range(0, n_units, 3):
            rest = units != unit
            ridge = Ridge(penalty).fit(X[rest], y[rest], weights[rest])
            np.testing.assert_allclose(predictions[~rest, 0], ridge.predict(X[~rest]), atol=1e-6)


@pytest.mark.parametrize("shape", [(80, 5), (30, 70)])
def test_ridge_and_pls_equal_scikit_learns(shape):
    X, y, weights = noisy(*shape)
    table = as_table(X)
    fits = LinearFits.of(pose_problem(X, y, weights, structured=False), 0)
    ridge = Ridge(fits.ridge[0]).fit(fits.X, y, weights / weights.mean())
    found = linear_outputs(fits.fit("linear"), table)[:, 0]
    np.testing.assert_allclose(found, ridge.predict(fits.X), atol=1e-8)
    fits = LinearFits.of(pose_problem(X, y, structured=False), 0)
    pls = PLSRegression(fits.pls[0]).fit(X, y)
    np.testing.assert_allclose(
        linear_outputs(fits.fit("pls"), table)[:, 0], pls.predict(X), atol=1e-6
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_regression_equals_scikit_learns(n_classes):
    X, y, weights = noisy(150, 4)
    labels = pd.qcut(y, n_classes, labels=False)
    indicators = np.eye(n_classes)[labels][:, int(n_classes == 2) :]
    design, penalties = np.column_stack([np.ones(150), X]), np.array([0, 2, 2, 2, 2.0])
    start = np.zeros((5, indicators.shape[1]))
    found = minimise(Logistic(indicators, weights), design, penalties, np.full(5, 30), start)
    expected = LogisticRegression(C=0.5, tol=1e-8).fit(X, labels, weights)
    np.testing.assert_allclose(found[1:].T, expected.coef_, atol=1e-3)


def test_cox_regression_equals_lifelines():
    X, y, weights = noisy(150, 3)
    target = Survival("time", np.exp(-y), events=np.arange(150) % 3 > 0)
    found = minimise(
        Cox(target.values, target.events, weights),
        X,
        np.zeros(3),
        np.full(3, 100),
        np.zeros((3, 1)),
    )
    frame = pd.DataFrame(X).add_prefix("x").assign(t=target.values, e=target.events, w=weights)
    expected = CoxPHFitter().fit(frame, "t", "e", weights_col="w", robust=True).params_
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-3)


@pytest.mark.parametrize("name", ["linear", "pls"])
def test_probabilities_and_risks_are_on_the_true_scale(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    problem = pose_problem(X, X[:, 0] > rng.logistic(size=3000), structured=False)
    shares = fit_predictor(name, problem, 0).predict(problem.table)
    assert np.abs(shares[:, 1] - 1 / (1 + np.exp(-X[:, 0]))).mean() < 0.02
    times = rng.exponential(np.exp(-X[:, 0]))
    target = Survival("time", np.minimum(times, 1), events=times < 1)
    risks = fit_predictor(name, replace(problem, target=target), 0).predict(problem.table)
    assert np.polyfit(X[:, 0], np.log(risks), 1)[0] == pytest.approx(1, abs=0.1)


def test_bits_and_rare_counts_are_centred_but_not_standardised():
    rare = np.arange(200) < 4
    X = np.column_stack([rare, 1000 * rare, rare * np.arange(200), np.arange(200.0)])
    _, values = learn_terms(as_table(X))
    np.testing.assert_allclose(np.ptp(values[:, :3], axis=0), [1, 1, 3])
    assert values[:, 3].std() == pytest.approx(1)
    np.testing.assert_allclose(values.mean(axis=0), 0, atol=1e-12)


def test_terms_repeat_their_training_values_whatever_the_column():
    X, _, _ = noisy(60, 4)
    frame = pd.DataFrame(X * [1, 1e300, 1e-300, 0]).assign(text=list("abc") * 20, empty=np.nan)
    frame.iloc[:5, 0], frame.iloc[7, 0], frame.iloc[:3, 4] = np.nan, np.inf, None
    terms, values = learn_terms(as_table(frame))
    assert terms.column.tolist() == [0, 0, 1, 2, 4, 4, 4, 4]
    assert np.isfinite(values).all()
    np.testing.assert_array_equal(term_values(terms, as_table(frame)), values)


@pytest.mark.parametrize("name", ["linear", "pls"])
def test_a_wild_value_is_held_to_the_training_range(name):
    X, y, _ = noisy(100, 3)
    model = fit_predictor(name, pose_problem(X, y, structured=False), 0)
    new = np.array([[value, 0, 0] for value in (X[:, 0].max(), 4e17, np.inf)])
    assert np.ptp(model.predict(as_table(new))) == 0


def test_a_spectrum_with_a_higher_baseline_keeps_its_shape():
    rng = np.random.default_rng(0)
    channel, amount = np.linspace(-1, 1, 30), rng.uniform(size=(81, 1))
    baseline, tilt = rng.uniform(0, 10, size=(81, 1)), rng.uniform(size=(81, 1))
    baseline[-1], amount[-1] = 11.5, 0.2
    X = baseline + tilt * channel + amount * np.exp(-20 * channel**2)
    X += rng.normal(size=X.shape) / 1000
    model = fit_predictor("linear", pose_problem(X[:-1], amount[:-1, 0], structured=False), 0)
    assert model.predict(as_table(X[-1:]))[0] == pytest.approx(0.2, abs=0.01)
    X[-1, 15] = -1e9
    assert -0.6 < model.predict(as_table(X[-1:]))[0] < 1.6
