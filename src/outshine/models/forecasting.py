"""Fits a model on some rows and forecasts others: the built-in forest, or the user's."""

import math
from typing import Any

import numpy as np

from outshine.core.arrays import Floats
from outshine.data.encoding import Encoding
from outshine.data.problem import Problem
from outshine.data.target import Classes, Target
from outshine.forest.binning import bin_table
from outshine.forest.forest import (
    Forest,
    default_settings,
    grow_forest,
    make_training_set,
    target_scale,
)
from outshine.forest.trees import Settings, TrainingSet
from outshine.models.adapter import check_estimator, fit_estimator, seeded, task_of  # noqa: F401
from outshine.models.metrics import Forecast, average
from outshine.models.named import resolve_model

# For a quantity, the usual stopping rule: as accurate as full trees, in half the time.
MIN_ROWS_TO_SPLIT = 6


def check_model(model: Any, problem: Problem | Target) -> None:
    if isinstance(problem, Target):
        problem = Problem(None, problem)
    if (estimator := resolve_model(model, problem.target.task)) is not None:
        check_estimator(estimator, problem)


def forecast(
    model: Any, train: Problem, test: Problem, seed: int, n_jobs: int | None = 1
) -> Forecast:
    """Fit on `train` and predict `test`. With nothing to learn from, this is `naive_forecast`."""
    if not train.table.n_columns or not train.target.varies:
        return naive_forecast(train, test)
    if (model := resolve_model(model, train.target.task)) is None:
        return as_forecast(_forest(train, seed, n_jobs).predict(test.table), train, test)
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


def can_learn(problem: Problem) -> bool:
    return problem.target.varies


def fit_encoded(estimator: Any, problem: Problem) -> Encoding:
    fitted = fit_estimator(estimator, problem)
    vars(estimator).update(vars(fitted.model))
    return fitted.design.encoding


def subsampled(sample: TrainingSet, n_rows: int) -> Settings:
    """The forest's default settings, but with about `n_rows` rows at most in each tree."""
    settings = default_settings(sample)
    n_draws = math.ceil((int(sample.units.max()) + 1) * n_rows / len(sample.y))
    return settings._replace(n_draws=min(settings.n_draws, n_draws))


def _forest(train: Problem, seed: int, n_jobs: int | None) -> Forest:
    """A job grows twenty of these, so on a tall table they get fewer trees, of fewer rows."""
    n_rows = train.table.n_rows
    n_trees = min(100, max(50, 50_000 // n_rows))
    bins, codes = bin_table(train.table, n_jobs)
    sample = make_training_set(train, bins, codes)
    settings = subsampled(sample, max(1_200, n_rows // 6))
    if not sample.n_classes:
        settings = settings._replace(min_rows_to_split=MIN_ROWS_TO_SPLIT)
    trees = grow_forest(sample, settings, n_trees, seed, n_jobs)
    return Forest(bins, trees, sample.n_classes > 0, target_scale(train))


def _prior(train: Problem) -> Floats:
    totals = np.bincount(train.target.codes, train.weights, len(train.target.classes))
    return totals / totals.sum()


def _weights(problem: Problem) -> Floats:
    return np.ones(problem.table.n_rows) if problem.weights is None else problem.weights
