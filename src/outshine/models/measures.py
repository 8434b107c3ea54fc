"""The figures that reviewers ask for, from one set of out-of-fold predictions."""

import numpy as np
from scipy.special import logit

from outshine.core.arrays import Floats, Mask
from outshine.data.target import Classes, Survival, Target
from outshine.models.metrics import Forecast, area_under_roc, average, c_index, r_squared
from outshine.models.minimising import minimise
from outshine.stats.likelihoods import Logistic

CALIBRATION_BINS = 10
# A forest's shares reach 0 and 1, whose log odds are infinite.
LEAST_SHARE = 0.005


def measures(forecast: Forecast, target: Target) -> dict[str, float]:
    """Score all rows together, with their weights. What these rows cannot give is left out.

    A quantity has "r2", "rmse" and "mae", and survival "c_index". Classes have "accuracy" and,
    for the positive class against the rest, "roc_auc", "sensitivity", "specificity", "brier",
    "calibration_slope" and "calibration_error".
    """
    if isinstance(target, Survival):
        found = {"c_index": c_index(forecast)}
    elif isinstance(target, Classes):
        found = _class_measures(forecast, target.positive % len(target.classes))
    else:
        errors, weights = np.abs(forecast.truth - forecast.predicted), forecast.weights
        unit = float(errors.max()) or 1.0
        rmse = unit * average((errors / unit) ** 2, weights) ** 0.5
        found = {"r2": r_squared(forecast), "rmse": rmse, "mae": average(errors, weights)}
    return {name: float(value) for name, value in found.items() if np.isfinite(value)}


def _class_measures(forecast: Forecast, positive: int) -> dict[str, float]:
    assert forecast.shares is not None
    assert forecast.lifts is not None
    weights, share = forecast.weights / forecast.weights.max(), forecast.shares[:, positive]
    is_member, is_called = forecast.truth == positive, forecast.predicted == positive
    found = {"accuracy": average(1.0 * (forecast.truth == forecast.predicted), weights)}
    if is_member.any() and not is_member.all():
        found |= {
            "roc_auc": area_under_roc(forecast.lifts[:, positive], is_member, weights),
            "sensitivity": average(1.0 * is_called[is_member], weights[is_member]),
            "specificity": average(1.0 * ~is_called[~is_member], weights[~is_member]),
            "calibration_slope": _calibration_slope(share, is_member, weights / weights.mean()),
        }
    bins = np.minimum(share * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.intp)
    missed = np.abs(np.bincount(bins, weights * (is_member - share))).sum() / weights.sum()
    return found | {
        "brier": average((is_member - share) ** 2, weights),
        "calibration_error": missed,
    }


def _calibration_slope(share: Floats, is_member: Mask, weights: Floats) -> float:
    """The slope of a logistic regression on the predicted log odds: below 1 is overconfident."""
    odds = logit(np.clip(share, LEAST_SHARE, 1 - LEAST_SHARE))
    members, others = odds[is_member], odds[~is_member]
    if members.min() >= others.max() or members.max() <= others.min():
        return np.nan  # separated classes have no finite slope
    X = np.column_stack([np.ones(len(odds)), odds - average(odds, weights)])
    loss = Logistic(is_member[:, None].astype(np.float64), weights)
    return float(minimise(loss, X, np.zeros(2), weights @ X**2 / 4, np.zeros((2, 1)))[1, 0])
