"""Scores for predictions. Higher is better, and NaN means that these rows cannot be scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.data.problem import Problem
from outshine.data.target import Survival


@dataclass(frozen=True, eq=False)
class Forecast:
    """Predictions beside the truth.

    For classes, `truth` and `predicted` are codes, `shares` has a column per class, and `lifts`
    is `shares` less the class shares in the training rows. Those differ from fold to fold, against
    the rows left out, so only lifts can be ranked across folds. For survival, `truth` is the
    follow-up time, which `events` says how to read, and `predicted` is a risk. `model` names the
    model that made the predictions.
    """

    truth: Floats
    weights: Floats
    predicted: Floats
    shares: Floats | None = None
    lifts: Floats | None = None
    events: Mask | None = None
    model: str = ""

    @classmethod
    def of(
        cls,
        test: Problem,
        predicted: Floats,
        shares: Floats | None = None,
        lifts: Floats | None = None,
        model: str = "",
    ) -> "Forecast":
        target = test.target
        weights = np.ones(len(predicted)) if test.weights is None else test.weights
        events = target.events if isinstance(target, Survival) else None
        return cls(target.values, weights, predicted, shares, lifts, events, model)

    def take(self, rows: Indices | Mask) -> "Forecast":
        return replace(self, **{name: values[rows] for name, values in self._arrays().items()})

    @staticmethod
    def join(forecasts: Sequence["Forecast"]) -> "Forecast":
        parts = [forecast._arrays() for forecast in forecasts]
        joined: dict[str, Any] = {k: np.concatenate([each[k] for each in parts]) for k in parts[0]}
        return replace(forecasts[0], **joined)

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
    areas = [
        area_under_roc(forecast.lifts[:, k], forecast.truth == k, forecast.weights) for k in judged
    ]
    return float(np.mean(areas))


def area_under_roc(scores: Floats, is_member: Mask, weights: Floats) -> float:
    level = np.unique(scores, return_inverse=True)[1]
    members = np.bincount(level, weights * is_member)
    others = np.bincount(level, weights * ~is_member)
    members, others = members / members.sum(), others / others.sum()
    return min(1.0, float(members @ (np.cumsum(others) - others / 2)))


def c_index(forecast: Forecast) -> float:
    """Harrell's concordance: how often the row that has the event first has the higher risk.

    A pair counts with the product of its weights, if one row had the event while the other was
    still followed. Equal risks count half.
    """
    if forecast.events is None or not forecast.events.any():
        return np.nan
    order = np.lexsort((forecast.predicted, ~forecast.events, forecast.truth))
    time, events = forecast.truth[order], forecast.events[order]
    ranks = np.unique(forecast.predicted, return_inverse=True)[1][order]
    weights = forecast.weights[order] / forecast.weights.max()
    event_weights = weights * events
    # Events at one moment make no pair. They are sorted by risk, so they would count as wrong.
    new_moment = np.append(True, (np.diff(time) != 0) | (events[1:] != events[:-1]))
    new_risk = new_moment | np.append(True, np.diff(ranks) != 0)
    later_in_moment = _later_in_run(weights, new_moment)
    n_pairs = event_weights @ (_later_in_run(weights, np.arange(len(time)) == 0) - later_in_moment)
    if n_pairs <= 1e-12 * event_weights.sum() * weights.sum():
        return np.nan
    lead = event_weights @ (later_in_moment - _later_in_run(weights, new_risk))
    # A radix sort: two rows are compared once, at the highest bit in which their ranks differ.
    for bit in reversed(range(int(ranks.max()).bit_length())):
        starts, is_high = np.diff(ranks >> (bit + 1), prepend=-1) != 0, (ranks >> bit) & 1 == 1
        lower, higher = (_later_in_run(weights * side, starts) for side in (~is_high, is_high))
        lead += event_weights @ np.where(is_high, lower, -higher)
        order = np.append(np.flatnonzero(~is_high), np.flatnonzero(is_high))
        ranks, weights, event_weights = ranks[order], weights[order], event_weights[order]
    return float(np.clip(0.5 + lead / (2 * n_pairs), 0, 1))


def _later_in_run(values: Floats, starts: Mask) -> Floats:
    """The sum of the values after each one, up to the start of the next run."""
    sums = np.cumsum(values)
    return sums[np.append(starts[1:], True)][np.cumsum(starts) - 1] - sums


R2 = Metric("r2", r_squared, best=1.0)
ROC_AUC = Metric("roc_auc", roc_auc, best=1.0, worst=0.0)
C_INDEX = Metric("c_index", c_index, best=1.0, worst=0.0)
METRICS = {metric.name: metric for metric in (R2, ROC_AUC, C_INDEX)}
