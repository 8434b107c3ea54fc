"""Bounds on p-values far below those that twenty rounds of shadows can show.

A column's slope, its bend and each of its levels is a sum of one product per row. Such a sum
passes z of its standard errors with a chance below 2·exp(-z² / 2), even for rare bits and heavy
tails, if the variance is taken as the larger of the observed and the expected one (after Delyon
2009, Exponential inequalities for sums of weakly dependent variables).
"""

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.forest.bin_sums import sums_by_bin
from outshine.forest.binning import MISSING
from outshine.forest.trees import TrainingSet

MAX_CLASSES = 10
# Normal scores are cut off here, since a few extreme rows would swell the observed variance.
MAX_SCORE = 1.0


def bound_pvalues(
    sample: TrainingSet,
    scores: Floats,
    counts: Floats,
    clusters: Indices | None,
    inflation: Floats,
    n_jobs: int | None = 1,
) -> Floats:
    """Return a bound for each column. Rows of one cluster may depend on each other in any way."""
    weights, n_bins = sample.weights / sample.weights.sum(), scores.shape[1]

    def by_bin(values: Floats) -> Floats:
        return sums_by_bin(sample.codes, values, n_jobs)[:, :n_bins]

    shares = by_bin(weights) if np.ptp(weights) else counts / len(weights)
    # By Cauchy and Schwarz, a cluster's sum has at most its size times the variance of its rows.
    sizes = 1 if clusters is None else np.bincount(clusters)[clusters]
    is_level = (sample.categorical[:, None] | (np.arange(n_bins) == MISSING)) & (counts > 0)
    slopes = np.clip(scores, -MAX_SCORE, MAX_SCORE)
    shapes = np.array([slopes, np.minimum(scores**2, 4)])
    shapes -= np.sum(shapes * shares, axis=2, keepdims=True)
    responses, strongest = _responses(sample), np.zeros(len(scores))
    for y in responses:
        products = weights * (y - weights @ y)
        squares = sizes * products**2
        sums, spreads = by_bin(products), np.array([by_bin(squares), counts * squares.mean()])
        variances = np.einsum("scb,vcb->vsc", shapes**2, spreads).max(axis=0)
        along = np.sum(shapes * sums, axis=2) ** 2 / (variances + 1e-300) * (variances > 1e-24)
        variances = np.max(
            (1 - shares) ** 2 * spreads
            + shares**2 * (spreads.sum(axis=2, keepdims=True) - spreads),
            axis=0,
        )
        levels = sums**2 / (variances + 1e-300) * (is_level & (variances > 1e-24))
        strongest = np.max([strongest, *along, levels.max(axis=1)], axis=0)
    n_tests = len(responses) * (2 * ~sample.categorical + is_level.sum(axis=1))
    return np.clip(2 * n_tests * np.exp(-strongest / inflation / 2), 1e-300, 1)


def _responses(sample: TrainingSet) -> list[Floats]:
    if sample.n_classes <= 2:
        return [sample.y]
    commonest = np.argsort(-np.bincount(sample.y.astype(np.intp)), kind="stable")[:MAX_CLASSES]
    return [1.0 * (sample.y == label) for label in commonest]
