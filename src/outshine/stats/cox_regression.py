"""Cox's proportional hazards model, with Efron's rule for tied times, and Kaplan–Meier curves."""

from functools import lru_cache

import numpy as np
from scipy.optimize import minimize

from outshine.core.arrays import Floats, Mask


def fit_cox(
    design: Floats, times: Floats, events: Mask, weights: Floats, ridge: float
) -> tuple[Floats, Floats]:
    """Return the coefficients and their covariance, under a penalty of `ridge / 2` times |β|²."""
    order = np.argsort(times)
    design, events, weights = (design - design.mean(axis=0))[order], events[order], weights[order]
    _, first, moment = np.unique(times[order], return_index=True, return_inverse=True)
    when = moment[events]
    n_tied = np.bincount(when)[when]
    # Efron: the k-th of n tied events sees k / n of each of them gone, and has their mean weight.
    gone = (np.arange(len(when)) - np.searchsorted(when, when)) / n_tied
    event_weights = np.bincount(when, weights[events])[when] / n_tied
    with_ones = np.column_stack([np.ones(len(design)), design])

    @lru_cache(maxsize=1)
    def derivatives(coefficients: tuple[float, ...]) -> tuple[float, Floats, Floats]:
        beta = np.array(coefficients)
        linear = design @ beta
        linear = np.maximum(linear - linear.max(), -300)
        risks = weights * np.exp(linear)
        terms = with_ones * risks[:, None]
        at_risk = np.cumsum(np.add.reduceat(terms, first)[::-1], axis=0)[::-1]
        ending = np.add.reduceat(terms * events[:, None], first)
        sums = at_risk[when] - gone[:, None] * ending[when]
        means, jumps = sums[:, 1:] / sums[:, :1], event_weights / sums[:, 0]
        hazard = np.cumsum(np.bincount(when, jumps, len(first)))[moment]
        expected = risks * (hazard - events * np.bincount(when, jumps * gone, len(first))[moment])
        loss = event_weights @ np.log(sums[:, 0]) - (weights * events) @ linear
        information = (design.T * expected) @ design - (means.T * event_weights) @ means
        return (
            loss + ridge / 2 * beta @ beta,
            (expected - weights * events) @ design + ridge * beta,
            information + ridge * np.eye(len(beta)),
        )

    found = minimize(
        lambda beta: derivatives(tuple(beta))[:2],
        np.zeros(design.shape[1]),
        jac=True,
        hess=lambda beta: derivatives(tuple(beta))[2],
        method="trust-exact",
    )
    return found.x, np.linalg.inv(found.hess)


def kaplan_meier(times: Floats, events: Mask, weights: Floats, at: Floats) -> Floats:
    """The share still free of the event at each time of `at`."""
    distinct, moment = np.unique(times, return_inverse=True)
    at_risk = np.cumsum(np.bincount(moment, weights)[::-1])[::-1]
    curve = np.cumprod(1 - np.bincount(moment, weights * events) / at_risk)
    return np.r_[1.0, curve][np.searchsorted(distinct, at, side="right")]
