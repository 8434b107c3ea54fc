"""The scales on which a quantity's effects may add up, and which of them fits best."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, ndtri

from outshine.core.arrays import Floats
from outshine.data.encoding import z_scores

# What a scale must gain over the quantity's own, as a log likelihood: about 1 for each number that
# is fitted to make it, and 2 for the choice.
POWER_COST, NORMAL_SCORES_COST = 3.0, 14.0
N_KNOTS = 13
TAIL_DEGREES = (3.0, 30.0)


@dataclass(frozen=True, eq=False)
class Scales:
    """`values` is `[scale, row]`. `log_weights` holds each scale's Jacobian, less its cost."""

    values: Floats
    log_weights: Floats

    @classmethod
    def of(cls, quantity: Floats) -> "Scales":
        """The quantity itself, its root and logarithm if it has them, and its normal scores."""
        levels, codes, counts = np.unique(
            quantity / np.abs(quantity).max(), return_inverse=True, return_counts=True
        )
        scales, costs = [levels], [0.0]
        if len(levels) > 2:
            if levels[0] >= 0:
                scales += [np.sqrt(levels), np.log(levels + (levels[0] == 0) * levels[1])]
                costs += [POWER_COST, POWER_COST]
            scores = ndtri((np.cumsum(counts) - counts / 2) / len(quantity))
            places = np.searchsorted(scores, np.linspace(scores[0], scores[-1], N_KNOTS))
            knots = np.unique(np.minimum(places, len(levels) - 1))
            scales.append(np.interp(levels, levels[knots], scores[knots]))
            costs.append(NORMAL_SCORES_COST)
        rows = np.array(scales)[:, codes]
        # A tied value stands for the interval between its neighbours, so slopes are differences.
        slopes = np.gradient(scales, axis=1) / np.gradient(levels) / rows.std(axis=1)[:, None]
        jacobians = np.log(np.maximum(slopes, np.finfo(float).tiny)) @ counts
        return cls(z_scores(rows.T).T, jacobians - costs)

    def best(self, residuals: Floats) -> int:
        """Choose by the likelihood of `[scale, row]` residuals, whose tails may be heavy."""
        squares = residuals**2 + 1e-12
        fits = [_student_likelihood(squares, degrees) for degrees in TAIL_DEGREES]
        return int(np.argmax(np.max(fits, axis=0) + self.log_weights))


def _student_likelihood(squares: Floats, degrees: float) -> Floats:
    variance = np.quantile(squares, 0.68, axis=1, keepdims=True)
    for _ in range(5):
        weights = (degrees + 1) / (degrees + squares / variance)
        variance = np.mean(weights * squares, axis=1, keepdims=True)
    constant = gammaln((degrees + 1) / 2) - gammaln(degrees / 2) - np.log(degrees * variance) / 2
    return np.sum(constant - (degrees + 1) / 2 * np.log1p(squares / variance / degrees), axis=1)
