"""Ridge-penalised logistic and Cox regression."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.optimize import minimize

from outshine.core.arrays import Floats
from outshine.data.target import Survival

Loss: TypeAlias = Callable[[Floats], tuple[float, Floats]]
"""From scores `[row, output]` to the negative log likelihood and its gradient."""


def logistic_loss(indicators: Floats, weights: Floats) -> Loss:
    """One column of `indicators` stands for two classes: it marks the second."""

    def binary(scores: Floats) -> tuple[float, Floats]:
        total = np.logaddexp(0, scores)
        gradient = weights[:, None] * (np.exp(scores - total) - indicators)
        return float(weights @ (total - indicators * scores)[:, 0]), gradient

    def multinomial(scores: Floats) -> tuple[float, Floats]:
        scores = scores - scores.max(axis=1, keepdims=True)
        scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True))
        gradient = weights[:, None] * (np.exp(scores) - indicators)
        return -float(weights @ (indicators * scores).sum(axis=1)), gradient

    return binary if indicators.shape[1] == 1 else multinomial


def cox_loss(target: Survival, weights: Floats) -> Loss:
    """The partial likelihood, with Breslow's rule for ties."""
    moment = np.unique(target.values, return_inverse=True)[1]
    event_weights = weights * target.events
    events_at = np.bincount(moment, event_weights)

    def loss(scores: Floats) -> tuple[float, Floats]:
        log_risk = scores[:, 0] - scores.max()
        risk = weights * np.exp(log_risk)
        at_risk = np.maximum(np.cumsum(np.bincount(moment, risk)[::-1])[::-1], 1e-290)
        gradient = risk * np.cumsum(events_at / at_risk)[moment] - event_weights
        return float(events_at @ np.log(at_risk) - event_weights @ log_risk), gradient[:, None]

    return loss


def minimise(loss: Loss, X: Floats, penalties: Floats, curvatures: Floats, start: Floats) -> Floats:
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
