"""Turns a scikit-learn scorer, its name, or a function of truth and prediction into a Metric."""

import inspect
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError, find_name
from outshine.data.problem import Problem
from outshine.data.target import Classes, Survival
from outshine.models.metrics import C_INDEX, METRICS, Forecast, Metric
from outshine.results.model import class_labels

PROBE_ROWS = 2_000
# The names that scikit-learn's metrics give an argument that takes probabilities.
SHARE_ARGUMENTS = ("y_score", "y_prob", "y_proba")
QUANTITY_ENDINGS = ("r2", "_error", "_error_score", "_variance", "_deviance")


def make_metric(metric: Any, problem: Problem) -> Metric:
    """Resolve `metric` (None for the task's default), and refuse one that cannot score this."""
    target = problem.target
    default, is_classes = METRICS[target.default_metric], isinstance(target, Classes)
    if isinstance(metric, str):
        metric = scorer_name(metric)
    if metric is None or metric == default.name:
        return default
    if isinstance(target, Survival):
        raise InputError(
            f"A time to an event is scored by c_index, as other metrics ignore censoring; got "
            f"{metric!r}. Leave the metric out."
        )
    if metric == C_INDEX.name:
        raise InputError("The metric 'c_index' is for a time to an event. Name the event column.")
    labels: Any = np.arange(len(target.classes))
    if isinstance(metric, str):
        if is_classes and metric.endswith(QUANTITY_ENDINGS):
            # It would run, on the classes' arbitrary codes.
            raise InputError(
                f"The metric {metric!r} is for quantities, but {target.name!r} is read as "
                f"classification ({target.reason}). Change the metric, or the task."
            )
        name, scorer = metric, get_scorer(metric)
    elif callable(metric):
        name, scorer = getattr(metric, "__name__", repr(metric)), _as_scorer(metric, labels)
        labels = class_labels(target.classes)
    else:
        raise InputError(f"metric must be a scorer's name or a callable; got {metric!r}.")
    score = Scorer(scorer, labels, weighted=problem.weights is not None)
    try:
        right, wrong = (score.strictly(probe) for probe in _probes(problem))
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"The metric {name!r} cannot score {target.name!r}, which is read as {target.task} "
            f"({target.reason}). Leave it out to use {default.name}. It said: {error}"
        ) from error
    if right < wrong:
        name, score, right, wrong = f"neg_{name}", replace(score, sign=-1), -right, -wrong
    is_share = is_classes and right == 1
    best = right if np.isfinite(right) else None
    return Metric(name, score, best, (-1.0 if wrong < 0 else 0.0) if is_share else None)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Calls a scikit-learn scorer on predictions that are already made."""

    scorer: Any
    labels: Any
    weighted: bool
    sign: int = 1

    def __call__(self, forecast: Forecast) -> float:
        try:
            score = self.strictly(forecast)
        except ValueError:
            return np.nan  # such as log loss on a fold that lacks a class
        return score if np.isfinite(score) else np.nan

    def strictly(self, forecast: Forecast) -> float:
        model: Any = ReplayedRegressor(forecast)
        truth = forecast.truth
        if forecast.shares is not None:
            model = ReplayedClassifier(forecast, self.labels)
            truth = self.labels[truth.astype(np.intp)]
        options = {"sample_weight": forecast.weights} if self.weighted else {}
        with warnings.catch_warnings():
            # Small folds lack classes, and would say so hundreds of times.
            warnings.filterwarnings("ignore", module=r"sklearn\.metrics")
            rows = np.arange(len(truth))[:, None]
            return self.sign * float(self.scorer(model, rows, truth, **options))


class ReplayedRegressor(RegressorMixin, BaseEstimator):
    """Looks its predictions up: X is a column of row positions."""

    def __init__(self, forecast: Forecast) -> None:
        self.forecast = forecast

    def predict(self, X: Indices) -> Floats:
        return self.forecast.predicted[X[:, 0]]


class ReplayedClassifier(ClassifierMixin, BaseEstimator):
    """Looks its predictions up: X is a column of row positions."""

    def __init__(self, forecast: Forecast, classes_: Any) -> None:
        self.forecast = forecast
        self.classes_ = classes_

    def predict(self, X: Indices) -> Any:
        return self.classes_[self.forecast.predicted[X[:, 0]].astype(np.intp)]

    def predict_proba(self, X: Indices) -> Floats | None:
        return self.forecast.take(X[:, 0]).shares


def scorer_name(wanted: str) -> str:
    """scikit-learn's name for a scorer, which the user may give without its "neg_"."""
    names = [*get_scorer_names(), C_INDEX.name]
    return find_name(f"neg_{wanted}" if f"neg_{wanted}" in names else wanted, names, "metric")


def _as_scorer(function: Any, labels: Indices) -> Any:
    """A scorer takes (model, X, y); a plain metric takes (truth, prediction)."""
    arguments = list(inspect.signature(function).parameters.values())
    required = [
        each.name
        for each in arguments
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    if len(required) > 2 or len(arguments) < 2 or required[:1] == ["estimator"]:
        return function
    wants_shares = len(labels) and arguments[1].name in SHARE_ARGUMENTS
    return make_scorer(function, response_method="predict_proba" if wants_shares else "predict")


def _probes(problem: Problem) -> tuple[Forecast, Forecast]:
    """A perfect forecast and a bad one, which show a metric's direction and range."""
    values, n_classes = problem.target.values, len(problem.target.classes)
    if not n_classes:
        truth = np.sort(values)[np.linspace(0, len(values) - 1, PROBE_ROWS).astype(np.intp)]
        weights = np.ones(len(truth))
        return Forecast(truth, weights, truth), Forecast(truth, weights, truth[::-1])
    codes = np.tile(np.arange(n_classes), 2)

    def predicting(guess: Indices) -> Forecast:
        shares = np.eye(n_classes)[guess]
        truth, predicted = codes.astype(np.float64), guess.astype(np.float64)
        return Forecast(truth, np.ones(len(codes)), predicted, shares, shares)

    return predicting(codes), predicting((codes + 1) % n_classes)
