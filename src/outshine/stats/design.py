"""The matrix that linear methods fit."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import chi2

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError
from outshine.data.encoding import Encoding, encode, z_scores
from outshine.data.problem import Problem
from outshine.stats.standardized import indicator_shares

MAX_CELLS = 6 * 10**8


@dataclass(frozen=True, eq=False)
class LinearDesign:
    """Centred columns with deviations `scales`, the standardised target, and weights of mean 1."""

    X: Floats
    Y: Floats
    weights: Floats
    scales: Floats
    encoding: Encoding

    @property
    def wide(self) -> bool:
        return self.X.shape[1] >= self.X.shape[0]

    def take(self, rows: Indices) -> "LinearDesign":
        return replace(self, X=self.X[rows], Y=self.Y[rows], weights=self.weights[rows])


def make_design(problem: Problem) -> LinearDesign:
    """Standardise the numbers, and scale each category so that its levels are no advantage."""
    table = problem.table
    if table.n_rows * table.n_columns > MAX_CELLS:
        raise InputError(
            f"This method holds the table in memory as floats, up to {MAX_CELLS:,} cells; this "
            f"one has {table.n_rows:,} × {table.n_columns:,}. Filter the columns first, or use "
            "the shadow method."
        )
    weights = np.ones(table.n_rows) if problem.weights is None else problem.weights
    weights = weights / weights.max()
    weights /= weights.mean()
    X, encoding = encode(table, "standard", weights)
    Y = z_scores(problem.target.working_response(weights), weights)
    scales, widths = np.ones(X.shape[1]), encoding.widths
    ends = np.cumsum(widths)
    for j in np.flatnonzero(widths > 1):
        own = slice(ends[j] - widths[j], ends[j])
        scales[own] = _category_scales(X[:, own], Y, weights)
        X[:, own] *= scales[own]
    return LinearDesign(X, Y, weights, scales, encoding)


def centred(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return a copy on which plain least squares is weighted least squares, and the means."""
    means = weights @ values / weights.sum()
    copy = np.subtract(values, means, order="F")
    copy *= np.sqrt(weights / weights.mean())[:, None]
    return copy, means


def _category_scales(indicators: Floats, Y: Floats, weights: Floats) -> Floats:
    """Shrink a category until it explains as much as one number with the same p-value would."""
    n_levels, n_targets = indicators.shape[1], Y.shape[1]
    shares = indicator_shares(indicators, np.array([n_levels]))
    target_shares = indicator_shares(Y, np.array([n_targets]))
    correlations = indicators.T @ (Y * weights[:, None]) / len(Y)
    statistic = weights.sum() ** 2 / (weights @ weights) * shares @ correlations**2 @ target_shares
    ours, theirs = n_levels - 1, max(1, n_targets - 1)
    # Beyond 1e-300 the p-value underflows, and the correction stays as large as it was there.
    reached = min(statistic, chi2.isf(1e-300, ours * theirs))
    alike = chi2.isf(chi2.sf(reached, ours * theirs), theirs) + statistic - reached
    return np.sqrt(shares * max(1 / ours, alike / max(statistic, 1e-12)))
