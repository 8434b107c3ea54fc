"""Fits a likelihood under a ridge penalty."""

import numpy as np
from scipy.optimize import minimize

from outshine.core.arrays import Floats
from outshine.stats.likelihoods import Likelihood


def minimise(
    loss: Likelihood, X: Floats, penalties: Floats, curvatures: Floats, start: Floats
) -> Floats:
    """Return the B, `[column, output]`, that minimises loss(X B) + Σ penalty B² / 2.

    X has orthogonal columns, so scaling them by rough `curvatures` makes the problem nearly
    round, and a few dozen products with X solve it.
    """
    scale, penalty = 1 / np.sqrt(curvatures + penalties)[:, None], penalties[:, None]

    def objective(flat: Floats) -> tuple[float, Floats]:
        B = flat.reshape(start.shape) * scale
        value, gradient = loss(X @ B)
        return value + np.sum(penalty * B**2) / 2, ((X.T @ gradient + penalty * B) * scale).ravel()

    options = {"maxiter": 200, "gtol": 1e-4, "ftol": 1e-10}
    found = minimize(
        objective, (start / scale).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return found.x.reshape(start.shape) * scale
