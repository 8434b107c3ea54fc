"""Scores for predictions. Higher is better, and NaN means that these rows cannot be scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Forecast:
    """Predictions beside the truth.

    For classes, `truth` and `predicted` are codes, `shares` has a column per class, and `lifts`
    is `shares` less the class shares in the training rows. Those differ from fold to fold, against
    the rows left out, so only lifts can be ranked across folds.
    """

    truth: Floats
    weights: Floats
    predicted: Floats
    shares: Floats | None = None
    lifts: Floats | None = None

    def take(self, rows: Indices | Mask) -> "Forecast":
        return replace(self, **{name: values[rows] for name, values in self._arrays().items()})

    @staticmethod
    def join(forecasts: Sequence["Forecast"]) -> "Forecast":
        first, parts = forecasts[0], [forecast._arrays() for forecast in forecasts]
        return replace(first, **{k: np.concatenate([each[k] for each in parts]) for k in parts[0]})

    def _arrays(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}


@dataclass(frozen=True, eq=False)
class Metric:
    """A named score. `best` and `worst` bound it, where they are known and finite."""

    name: str
    score: Callable[[Forecast], float]
    best: float | None = None
    worst: float | None = None


def average(values: Floats, weights: Floats) -> float:
    """A weighted mean that does not overflow."""
    return float(np.sum(values * (weights / weights.sum())))


def r_squared(forecast: Forecast, reference: Forecast | None = None) -> float:
    """One less the squared error over the target's variance, here or in `reference`."""
    reference = reference or forecast
    if reference.truth.min() == reference.truth.max():
        return np.nan
    unit = max(np.abs(reference.truth).max(), np.abs(forecast.predicted).max())
    truth = reference.truth / unit
    variance = average((truth - average(truth, reference.weights)) ** 2, reference.weights)
    error = average((forecast.truth / unit - forecast.predicted / unit) ** 2, forecast.weights)
    # One vast value among the training rows can dwarf the variance of the rows scored.
    return 1 - error / max(variance, error * 1e-100, 1e-300)


def roc_auc(forecast: Forecast) -> float:
    """The area under the ROC curve, averaged over the classes present, each against the rest."""
    present = np.unique(forecast.truth).astype(np.intp)
    if len(present) < 2 or forecast.lifts is None:
        return np.nan
    judged = present[1:] if forecast.lifts.shape[1] == 2 else present
    areas = [_area(forecast.lifts[:, k], forecast.truth == k, forecast.weights) for k in judged]
    return float(np.mean(areas))


def _area(scores: Floats, is_member: Mask, weights: Floats) -> float:
    level = np.unique(scores, return_inverse=True)[1]
    members = np.bincount(level, weights * is_member)
    others = np.bincount(level, weights * ~is_member)
    members, others = members / members.sum(), others / others.sum()
    return min(1.0, float(members @ (np.cumsum(others) - others / 2)))


R2 = Metric("r2", r_squared, best=1.0)
ROC_AUC = Metric("roc_auc", roc_auc, best=1.0, worst=0.0)
METRICS = {metric.name: metric for metric in (R2, ROC_AUC)}
