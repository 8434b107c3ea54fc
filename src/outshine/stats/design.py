"""The matrix that linear methods fit."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import chi2

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError
from outshine.data.encoding import Encoding, encode, z_scores
from outshine.data.problem import Problem
from outshine.data.target import Classes, Target
from outshine.stats.standardized import indicator_shares

MAX_CELLS = 6 * 10**8
# A direction in which standardised covariates spread less than this is a rounding error.
RANK_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class LinearDesign:
    """Centred columns, the standardised working response `Y`, and weights of mean 1.

    Each column of `X` is a standardised one times `scales`, less what `covariates` explain of it.
    Those are uncorrelated and standardised, and there may be none.
    """

    X: Floats
    Y: Floats
    weights: Floats
    scales: Floats
    encoding: Encoding
    target: Target
    covariates: Floats

    @property
    def wide(self) -> bool:
        return self.X.shape[1] >= self.X.shape[0]

    def take(self, rows: Indices) -> "LinearDesign":
        return replace(
            self,
            X=self.X[rows],
            Y=self.Y[rows],
            weights=self.weights[rows],
            target=self.target.take(rows),
            covariates=self.covariates[rows],
        )


def make_design(problem: Problem, covariates: Floats | None = None) -> LinearDesign:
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
    Y = z_scores(_response(problem.target, weights), weights)
    Z = np.empty((len(Y), 0)) if covariates is None else _whitened(covariates, weights)
    regress = Z.T * weights / len(Z)
    unexplained = z_scores(Y - Z @ (regress @ Y), weights) if Z.size else Y
    scales, widths = np.ones(X.shape[1]), encoding.widths
    ends = np.cumsum(widths)
    for j in np.flatnonzero(widths > 1):
        own = slice(ends[j] - widths[j], ends[j])
        scales[own] = _category_scales(X[:, own], Y, unexplained, weights)
        X[:, own] *= scales[own]
    if Z.size:  # no fitted model changes by this, but a descent reaches it sooner
        X -= Z @ (regress @ X)
    return LinearDesign(X, Y, weights, scales, encoding, problem.target, Z)


def _response(target: Target, weights: Floats) -> Floats:
    """The working response, turned so that of two classes the positive one is high."""
    if isinstance(target, Classes) and len(target.classes) == 2:
        return 1.0 * (target.codes == target.positive % 2)[:, None]
    return target.working_response(weights)


def _whitened(terms: Floats, weights: Floats) -> Floats:
    """Uncorrelated standardised columns that span the same curves, without the constant."""
    root = np.sqrt(weights)[:, None]
    scores = z_scores(terms, weights)
    _, sizes, axes = np.linalg.svd(scores * root / np.sqrt(len(terms)), full_matrices=False)
    kept = sizes > RANK_TOLERANCE
    return scores @ axes[kept].T / sizes[kept]


def centred(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return a copy on which plain least squares is weighted least squares, and the means."""
    means = weights @ values / weights.sum()
    copy = np.subtract(values, means, order="F")
    copy *= np.sqrt(weights / weights.mean())[:, None]
    return copy, means


def _category_scales(indicators: Floats, Y: Floats, unexplained: Floats, weights: Floats) -> Floats:
    """Shrink a category until it explains as much as one number with the same p-value would."""
    n_levels, n_targets = indicators.shape[1], Y.shape[1]
    shares = indicator_shares(indicators, np.array([n_levels]))
    target_shares = indicator_shares(Y, np.array([n_targets]))
    correlations = indicators.T @ (unexplained * weights[:, None]) / len(Y)
    statistic = weights.sum() ** 2 / (weights @ weights) * shares @ correlations**2 @ target_shares
    ours, theirs = n_levels - 1, max(1, n_targets - 1)
    # Beyond 1e-300 the p-value underflows, and the correction stays as large as it was there.
    reached = min(statistic, chi2.isf(1e-300, ours * theirs))
    alike = chi2.isf(chi2.sf(reached, ours * theirs), theirs) + statistic - reached
    return np.sqrt(shares * max(1 / ours, alike / max(statistic, 1e-12)))
