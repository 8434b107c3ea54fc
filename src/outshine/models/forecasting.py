"""Fits a model on some rows and forecasts others: the built-in forest, or the user's."""

from typing import Any

import numpy as np

from outshine.core.arrays import Floats
from outshine.data.problem import Problem
from outshine.data.target import Classes
from outshine.forest.forest import fit_forest
from outshine.forest.presets import scoring_settings, scoring_tree_count
from outshine.models.adapter import check_estimator, fit_estimator
from outshine.models.metrics import Forecast, average
from outshine.models.named import resolve_model


def check_model(model: Any, problem: Problem) -> None:
    if (estimator := resolve_model(model, problem.target.task)) is not None:
        check_estimator(estimator, problem, needs=("fit", "predict", "get_params"))


def forecast(
    model: Any, train: Problem, test: Problem, seed: int, n_jobs: int | None = 1
) -> Forecast:
    """Fit on `train` and predict `test`. With nothing to learn from, this is `naive_forecast`."""
    if not train.table.n_columns or not train.target.varies:
        return naive_forecast(train, test)
    if (model := resolve_model(model, train.target.task)) is None:
        n_trees = scoring_tree_count(train.table.n_rows)
        forest = fit_forest(train, n_trees, seed, n_jobs, scoring_settings)
        return as_forecast(forest.predict(test.table), train, test)
    fitted = fit_estimator(model, train, seed)
    predicted, shares_seen = fitted.predict(test.table)
    if shares_seen is None:
        return as_forecast(predicted, train, test)
    shares = np.zeros((len(predicted), len(train.target.classes)))
    shares[:, fitted.classes] = shares_seen
    # A model may decide by a threshold of its own, so its labels are not the largest shares.
    return Forecast(test.target.values, _weights(test), predicted, shares, shares - _prior(train))


def naive_forecast(train: Problem, test: Problem) -> Forecast:
    """Predict the training rows' mean, or their class shares."""
    n_rows = test.table.n_rows
    if isinstance(train.target, Classes):
        return as_forecast(np.tile(_prior(train), (n_rows, 1)), train, test)
    mean = average(train.target.values, _weights(train))
    return as_forecast(np.full(n_rows, mean), train, test)


def as_forecast(predicted: Floats, train: Problem, test: Problem) -> Forecast:
    """Pair predicted values, or class shares, with the truth."""
    truth, weights = test.target.values, _weights(test)
    if predicted.ndim == 1:
        return Forecast(truth, weights, predicted)
    labels = predicted.argmax(axis=1).astype(np.float64)
    return Forecast(truth, weights, labels, predicted, predicted - _prior(train))


def _prior(train: Problem) -> Floats:
    totals = np.bincount(train.target.codes, train.weights, len(train.target.classes))
    return totals / totals.sum()


def _weights(problem: Problem) -> Floats:
    return np.ones(problem.table.n_rows) if problem.weights is None else problem.weights
