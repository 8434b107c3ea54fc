"""Cox's proportional hazards model, with Efron's rule for tied times, and Kaplan–Meier curves."""

import numpy as np
from scipy.optimize import minimize

from outshine.core.arrays import Floats, Mask
from outshine.stats.likelihoods import Cox


def fit_cox(
    design: Floats, times: Floats, events: Mask, weights: Floats, ridge: float
) -> tuple[Floats, Floats]:
    """Return the coefficients and their covariance, under a penalty of `ridge / 2` times |β|²."""
    design, cox = design - design.mean(axis=0), Cox(times, events, weights)

    def objective(beta: Floats) -> tuple[float, Floats]:
        loss, gradient = cox(design @ beta[:, None])
        return loss + ridge / 2 * float(beta @ beta), gradient[:, 0] @ design + ridge * beta

    def curvature(beta: Floats) -> Floats:
        return cox.information(design @ beta[:, None], design) + ridge * np.eye(len(beta))

    start = np.zeros(design.shape[1])
    found = minimize(objective, start, jac=True, hess=curvature, method="trust-exact")
    return found.x, np.linalg.inv(found.hess)


def kaplan_meier(times: Floats, events: Mask, weights: Floats, at: Floats) -> Floats:
    """The share still free of the event at each time of `at`."""
    distinct, moment = np.unique(times, return_inverse=True)
    at_risk = np.cumsum(np.bincount(moment, weights)[::-1])[::-1]
    curve = np.cumprod(1 - np.bincount(moment, weights * events) / at_risk)
    return np.r_[1.0, curve][np.searchsorted(distinct, at, side="right")]
