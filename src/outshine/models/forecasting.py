"""Fits a model on some rows and forecasts others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError
from outshine.data.problem import Problem
from outshine.data.target import Classes, Quantity
from outshine.forest.binning import bin_table
from outshine.forest.forest import (
    grow_forest,
    make_training_set,
    predict_codes,
    take_columns,
    target_scale,
)
from outshine.forest.presets import elimination_settings
from outshine.models.choosing import linear_fits
from outshine.models.metrics import Forecast, average
from outshine.models.named import name_of
from outshine.models.predictor import Predictor, choose_model, fit_predictor


def forecast(
    model: Any, train: Problem, test: Problem, seed: int, n_jobs: int | None = 1
) -> Forecast:
    """Fit on the columns and covariates of `train`, and predict `test`."""
    if not (train.table.n_columns or train.covariates) or not train.target.varies:
        return naive_forecast(train, test)
    return forecast_with(fit_predictor(model, train, seed, n_jobs), train, test)


def forecast_with(predictor: Predictor, train: Problem, test: Problem) -> Forecast:
    predicted, shares = predictor.predict_with_shares(test.with_covariates_as_columns().table)
    lifts = None if shares is None else shares - _prior(train)
    return Forecast.of(test, predicted, shares, lifts, predictor.name)


def naive_forecast(train: Problem, test: Problem) -> Forecast:
    """Predict the training rows' mean, their class shares, or the same risk for all."""
    n_rows, target = test.table.n_rows, train.target
    if isinstance(target, Classes):
        return as_forecast(np.tile(_prior(train), (n_rows, 1)), train, test, "mean")
    weights = np.ones(len(target.values)) if train.weights is None else train.weights
    value = average(target.values, weights) if isinstance(target, Quantity) else 1.0
    return as_forecast(np.full(n_rows, value), train, test, "mean")


def as_forecast(predicted: Floats, train: Problem, test: Problem, name: str = "forest") -> Forecast:
    """Pair predicted values, risks or class shares with the truth."""
    if predicted.ndim == 1:
        return Forecast.of(test, predicted, model=name)
    labels = predicted.argmax(axis=1).astype(np.float64)
    return Forecast.of(test, labels, predicted, predicted - _prior(train), name)


def nested_forecasts(
    model: Any,
    train: Problem,
    test: Problem,
    order: Indices,
    sizes: Sequence[int],
    seed: int,
    n_trees: int = 30,
) -> list[Forecast]:
    """Forecast from the covariates and the first k columns of `order`, for each k in `sizes`.

    "auto" is settled once, at the largest size, and the forest is a light one of `n_trees`. If an
    estimator cannot be fitted at some size after the first, as PLS cannot on fewer columns than
    components, the list ends there: give the largest size first.
    """
    chosen = np.asarray(order, dtype=np.intp)[: max(sizes)]
    train, test = (_covariates_first(each.take(columns=chosen)) for each in (train, test))
    widths = [train.table.n_columns - len(chosen) + size for size in sizes]
    if not train.table.n_columns or not train.target.varies:
        return [naive_forecast(train, test)] * len(sizes)
    model = choose_model(model, train, seed)
    if (name := name_of(model)) == "forest":
        return list(_nested_forests(train, test, widths, seed, n_trees))
    if name in ("linear", "pls"):
        fits, task = linear_fits(train, seed), train.target.task
        predictors = (Predictor(name, task, fits.first(width).fit(name)) for width in widths)
        return [forecast_with(predictor, train, test) for predictor in predictors]
    forecasts: list[Forecast] = []
    for width in widths:
        narrow_train, narrow_test = (each.take(columns=np.arange(width)) for each in (train, test))
        try:
            forecasts.append(forecast(model, narrow_train, narrow_test, seed))
        except InputError:
            if not forecasts:
                raise
            break
    return forecasts


def _nested_forests(
    train: Problem, test: Problem, widths: Sequence[int], seed: int, n_trees: int
) -> Iterator[Forecast]:
    bins, codes = bin_table(train.table, 1)
    sample, test_codes = make_training_set(train, bins, codes), bins.encode(test.table)
    for width in widths:
        if not width:
            yield naive_forecast(train, test)
            continue
        part = take_columns(sample, np.arange(width))
        trees = grow_forest(part, elimination_settings(part), n_trees, seed, 1)
        mean = predict_codes(trees, test_codes[:width]) * target_scale(train)
        yield as_forecast(mean if sample.n_classes else mean[:, 0], train, test)


def _covariates_first(problem: Problem) -> Problem:
    if problem.covariates is None:
        return problem
    return replace(problem, table=problem.covariates.join(problem.table), covariates=None)


def _prior(train: Problem) -> Floats:
    totals = np.bincount(train.target.codes, train.weights, len(train.target.classes))
    return totals / totals.sum()
