"""What the nuisance leaves of a target, in a form that shuffles are a fair null for.

Shuffles assume that every row is as noisy as any other. So each residual comes with a precision,
by which it is weighted: a statistic then has the same spread wherever a column's extremes lie.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import fdtrc, log_softmax

from outshine.core.arrays import Floats, Indices
from outshine.data.target import Classes, Quantity, Survival, Target
from outshine.nulls.projection import IGNORED, Projection, on_additive_scale
from outshine.nulls.series import Series
from outshine.stats.likelihoods import breslow

MAX_DEVIATIONS = 4.0
# No row is taken to be more than 1 / 0.4² times as precise as a typical one.
LEAST_SPREAD = 0.4
# A weak prior on each coefficient, which keeps it finite where a term separates the classes.
RIDGE = 0.1


def residual_target(
    target: Target,
    weights: Floats,
    terms: Floats,
    labellings: Sequence[Indices],
    series: Series | None,
    rng: np.random.Generator,
) -> tuple[Target, Projection]:
    """Return the residuals as a target, and the weighted projection to apply to the columns.

    `terms` and the means by each labelling are taken out. Over two classes stay classes.
    """
    plain = Projection.of(terms, weights, labellings)
    if isinstance(target, Classes) and len(target.classes) > 2:
        return independent_classes(target, weights, terms, rng), plain
    if isinstance(target, Quantity):
        values = on_additive_scale(target.values[:, None], plain.residuals)[:, 0]
        precisions = _precisions(plain.residuals(values[:, None]), weights, terms, series)
    else:
        values, precisions = _score_residuals(target, weights, terms)
    projection = Projection.of(terms, weights * precisions, labellings)
    left = projection.residuals(values[:, None])
    if projection.mean_square(left)[0] < 1e-12:  # the nuisance is all there is to the target
        left[:] = 0
    elif isinstance(target, Quantity):
        spread = np.sqrt(np.average(precisions * left[:, 0] ** 2, weights=weights) / precisions)
        limit = MAX_DEVIATIONS * spread[:, None]
        left = projection.residuals(np.clip(left, -limit, limit))
    return Quantity(target.name, left[:, 0]), projection


def independent_classes(
    target: Classes, weights: Floats, terms: Floats, rng: np.random.Generator
) -> Classes:
    """Relabel as few rows as will make the classes independent of `terms` (a maximal coupling).

    Where the terms favour a class, some of its rows go to the classes that they disfavour.
    """
    if not terms.shape[1]:
        return target
    present, codes = np.unique(target.values, return_inverse=True)
    fitted = _class_shares(codes, weights, terms)
    overall = np.bincount(codes, weights) / weights.sum()
    moved = rng.random(len(codes)) * fitted[np.arange(len(codes)), codes] > overall[codes]
    lacking = np.cumsum(np.maximum(overall - fitted[moved], 0), axis=1)
    codes[moved] = np.sum(lacking < rng.random((moved.sum(), 1)) * lacking[:, -1:], axis=1)
    return replace(target, values=present[codes])


def expected_events(target: Survival, weights: Floats, terms: Floats) -> Floats:
    """The events that each row was due to have, by a Cox model of `terms` with Breslow's ties."""
    return breslow(target, weights, cox_log_risks(target, weights, terms))[0]


def cox_log_risks(target: Survival, weights: Floats, terms: Floats) -> Floats:
    def fit(risks: Floats) -> tuple[float, Floats]:
        expected, likelihood = breslow(target, weights, risks[:, 0])
        return likelihood, (weights * (target.events - expected))[:, None]

    return _maximise(fit, Projection.of(terms, weights).basis, 1)[:, 0]


def _score_residuals(target: Target, weights: Floats, terms: Floats) -> tuple[Floats, Floats]:
    """Observed less expected, over its variance; and that variance, which is its weight.

    The variance is one part observed to two parts expected, which bounds both tails of a sum of
    such residuals (Delyon 2009), and keeps each between -3 and 3.
    """
    if isinstance(target, Survival):
        expected = expected_events(target, weights, terms)
        residuals, variances = target.events - expected, (target.events + 2 * expected) / 3
    else:
        chance = _class_shares(target.codes, weights, terms)[:, -1]
        residuals = target.values - chance
        variances = (residuals**2 + 2 * chance * (1 - chance)) / 3
    variances = np.maximum(variances, 1e-9)
    return residuals / variances, variances


def _precisions(residuals: Floats, weights: Floats, terms: Floats, series: Series | None) -> Floats:
    """One over the variance, as far as `terms` and recent errors plainly predict it."""
    sizes, counted = np.abs(residuals), weights > 1e3 * IGNORED
    if series is not None:
        terms = np.hstack([terms, series.past_mean(sizes * counted[:, None], 8)])
    fit = Projection.of(terms, weights)
    typical, left = fit.weights @ sizes[:, 0], fit.residuals(sizes)
    ratio, pvalue = explained_by(fit, fit.centre(sizes), left)
    if typical < 1e-9 or pvalue[0] > 0.01:
        return np.ones(len(sizes))
    shrunk = (sizes - left - typical)[:, 0] * (1 - 1 / ratio[0])  # as James and Stein would
    return 1 / np.maximum(1 + shrunk / typical, LEAST_SPREAD) ** 2


def explained_by(fit: Projection, centred: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    """Return each column's F statistic for the basis of `fit`, and its p-value."""
    n_terms, n_left = max(1, fit.basis.shape[1]), max(1, fit.n_free)
    before, after = fit.mean_square(centred), fit.mean_square(residuals)
    ratio = np.maximum(before - after, 0) / n_terms / np.maximum(after / n_left, 1e-100)
    return ratio, fdtrc(n_terms, n_left, ratio)


def _class_shares(codes: Indices, weights: Floats, terms: Floats) -> Floats:
    """Return `[row, class]` from a multinomial logistic model."""
    observed = 1.0 * (codes[:, None] == np.arange(codes.max() + 1))
    start = np.log(weights @ observed / weights.sum() + 1e-300)

    def fit(logits: Floats) -> tuple[float, Floats]:
        logs = log_softmax(start + logits, axis=1)
        return float(np.sum(weights @ (observed * logs))), weights[:, None] * (
            observed - np.exp(logs)
        )

    basis = np.column_stack([np.ones(len(codes)), Projection.of(terms, weights).basis])
    return np.exp(log_softmax(start + _maximise(fit, basis, len(start)), axis=1))


def _maximise(
    fit: Callable[[Floats], tuple[float, Floats]], basis: Floats, n_outputs: int
) -> Floats:
    """Return the best linear predictor, `[row, output]`.

    `fit` gives a predictor's log likelihood, and the gradient of that with respect to it.
    """

    def loss(flat: Floats) -> tuple[float, Floats]:
        likelihood, slopes = fit(basis @ flat.reshape(-1, n_outputs))
        return float(RIDGE * flat @ flat / 2 - likelihood), RIDGE * flat - (
            basis.T @ slopes
        ).ravel()

    flat = np.zeros(basis.shape[1] * n_outputs)
    if len(flat):
        flat = minimize(loss, flat, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
    return basis @ flat.reshape(-1, n_outputs)
