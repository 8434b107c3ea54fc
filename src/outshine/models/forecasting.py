"""Fits a model on some rows and forecasts others: the built-in forest, or the user's."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from outshine.core.arrays import Floats
from outshine.core.errors import InputError
from outshine.data.encoding import Encoding, learn_encoding
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.data.target import Target
from outshine.forest.binning import bin_table
from outshine.forest.forest import (
    Forest,
    default_settings,
    grow_forest,
    make_training_set,
    target_scale,
)
from outshine.forest.trees import Settings, TrainingSet
from outshine.models.metrics import Forecast, average

# For a quantity, the usual stopping rule: as accurate as full trees, in half the time.
MIN_ROWS_TO_SPLIT = 6


def task_of(estimator: Any) -> str:
    """The task that an estimator does, or "auto" if it does not say."""
    if not hasattr(estimator, "__sklearn_tags__"):
        return "auto"
    if is_classifier(estimator):
        return "classification"
    return "regression" if is_regressor(estimator) else "auto"


def check_model(model: Any, target: Target) -> None:
    if model is None:
        return
    if isinstance(model, type) or not all(
        hasattr(model, needed) for needed in ("fit", "predict", "get_params")
    ):
        raise InputError(f"The model must be a scikit-learn estimator like Ridge(); got {model!r}.")
    if task_of(model) not in ("auto", target.task):
        raise InputError(
            f"{type(model).__name__} does {task_of(model)}, but {target.name!r} is read as "
            f"{target.task} ({target.reason}). Change the model, or the task."
        )


def forecast(
    model: Any, train: Problem, test: Problem, seed: int, n_jobs: int | None = 1
) -> Forecast:
    """Fit on `train` and predict `test`. With nothing to learn from, this is `naive_forecast`."""
    if not train.table.n_columns or not can_learn(train):
        return naive_forecast(train, test)
    if model is None:
        return as_forecast(_forest(train, seed, n_jobs).predict(test.table), train, test)
    fitted = seeded(model, seed)
    X = _inputs(fitted, fit_encoded(fitted, train), test.table)
    with _explained(fitted, train):
        predicted = np.asarray(fitted.predict(X)).ravel()
    if not train.target.is_classification:
        return as_forecast(predicted.astype(np.float64), train, test)
    seen = np.unique(train.target.codes)
    shares = np.zeros((len(X), len(train.target.classes)))
    shares[:, seen] = _class_scores(fitted, X, predicted, len(seen))
    # A model may decide by a threshold of its own, so its labels are not the largest shares.
    labels = seen[predicted.astype(np.intp)].astype(np.float64)
    return Forecast(test.target.values, _weights(test), labels, shares, shares - _prior(train))


def naive_forecast(train: Problem, test: Problem) -> Forecast:
    """Predict the training rows' mean, or their class shares."""
    n_rows = test.table.n_rows
    if train.target.is_classification:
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
    """Whether the target varies, as it may not in a fold of a small table."""
    return bool(problem.target.values.min() < problem.target.values.max())


def seeded(estimator: Any, seed: int) -> Any:
    """Return a copy in which every unset `random_state`, at any depth, is `seed`."""
    copy = clone(estimator)
    unset = {
        name: seed
        for name, value in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    }
    copy.set_params(**unset)
    return copy


def fit_encoded(estimator: Any, problem: Problem) -> Encoding:
    """Fit a scikit-learn estimator on plain numbers, with the classes present numbered from 0."""
    name, options = type(estimator).__name__, {}
    if problem.weights is not None:
        if not has_fit_parameter(estimator, "sample_weight"):
            raise InputError(f"{name} takes no sample weights. Use another model, or no weights.")
        options["sample_weight"] = problem.weights
    encoding = learn_encoding(problem.table, "trees")
    y: Any = problem.target.values
    if problem.target.is_classification:
        y = np.unique(y, return_inverse=True)[1]
    with _explained(estimator, problem):
        estimator.fit(_inputs(estimator, encoding, problem.table), y, **options)
    return encoding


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
    if not train.target.is_classification:
        settings = settings._replace(min_rows_to_split=MIN_ROWS_TO_SPLIT)
    trees = grow_forest(sample, settings, n_trees, seed, n_jobs)
    return Forest(bins, trees, train.target.is_classification, target_scale(train))


def _inputs(estimator: Any, encoding: Encoding, table: Table) -> Floats:
    """Encode the table, but leave the gaps in numbers to an estimator that takes them."""
    X = encoding.apply(table)
    if hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.allow_nan:
        for span, block in table.blocks():
            rows, columns = np.nonzero(np.isnan(block) & ~table.categorical[span])
            X[rows, np.searchsorted(encoding.owners, span.start + columns)] = np.nan
    return X


@contextmanager
def _explained(estimator: Any, train: Problem) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(
            f"{type(estimator).__name__} cannot work with {train.table.n_rows:,} rows of "
            f"{train.table.n_columns:,} columns: {error}"
        ) from error


def _class_scores(fitted: Any, X: Floats, predicted: Any, n_classes: int) -> Floats:
    if hasattr(fitted, "predict_proba"):
        return fitted.predict_proba(X)
    if not hasattr(fitted, "decision_function"):
        return np.eye(n_classes)[predicted.astype(np.intp)]
    margins = fitted.decision_function(X)
    if margins.ndim == 1:
        margins = np.column_stack([np.zeros(len(X)), margins])
    # arcsinh keeps the order, and keeps large margins from all rounding to a share of 1.
    return softmax(np.arcsinh(margins), axis=1)


def _prior(train: Problem) -> Floats:
    totals = np.bincount(train.target.codes, train.weights, len(train.target.classes))
    return totals / totals.sum()


def _weights(problem: Problem) -> Floats:
    return np.ones(problem.table.n_rows) if problem.weights is None else problem.weights
