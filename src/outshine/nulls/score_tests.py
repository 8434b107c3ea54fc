"""Score tests of one column at a time: Cox's for survival, and a test beyond the nuisance."""

import numpy as np
from scipy import special

from outshine.core.arrays import Floats
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.data.target import Survival
from outshine.nulls.design_effect import measure_design_effects, settle_design_effects, totals_by
from outshine.nulls.projection import without_gaps
from outshine.nulls.views import View, views_of
from outshine.stats.standardized import standardize


def cox_scores(table: Table, target: Survival) -> tuple[Floats, Floats]:
    """Return each column's chi-squared per degree of freedom, and its p-value.

    The variance allows for tied times, so that for a category this is the log-rank test.
    """
    latest_first = np.argsort(-target.values, kind="stable")
    moment = np.unique(-target.values, return_inverse=True)[1]
    events, at_risk = np.bincount(moment, target.events), np.cumsum(np.bincount(moment))
    spread = events * (at_risk - events) / np.maximum(1, at_risk - 1)
    exposure = np.cumsum((spread / at_risk)[::-1])[::-1][moment]
    residuals = target.working_response()[:, 0]
    chi_squared, degrees = np.empty(table.n_columns), np.ones(table.n_columns)
    for span, block in table.blocks():
        scores = standardize(Table.of(block, table.columns[span]))
        x, totals = scores.values, scores.values @ residuals
        means = np.cumsum(x[:, latest_first], axis=1)[:, at_risk - 1] / at_risk
        variances = x**2 @ exposure - means**2 @ spread
        chi_squared[span] = (totals**2 / np.where(variances > 1e-9, variances, np.inf))[
            scores.starts
        ]
        for j in np.flatnonzero(scores.widths > 1):
            own = scores.encoded(np.array([j]))
            variance = (x[own] * exposure) @ x[own].T - (means[own] * spread) @ means[own].T
            sizes, axes = np.linalg.eigh(variance)
            kept = sizes > 1e-9 * max(1, sizes[-1])
            chi_squared[span.start + j] = np.sum((totals[own] @ axes[:, kept]) ** 2 / sizes[kept])
            degrees[span.start + j] = max(1, kept.sum())
    return chi_squared / degrees, special.chdtrc(degrees, chi_squared)


def adjusted_scores(problem: Problem) -> tuple[Floats, Floats]:
    """Return each column's largest F beyond the nuisance, and a p-value by Bonferroni's rule."""
    main, views = views_of(problem)
    if main is not None and (main.groups is None or not views):
        views = [main, *views]
    f, pvalues = np.stack([_test_view(view, problem.table) for view in views], axis=1)
    return f.max(axis=0), np.minimum(1, len(views) * pvalues.min(axis=0))


def _test_view(view: View, table: Table) -> tuple[Floats, Floats]:
    """The variance is the larger of the usual and the robust one, so heavy tails do no harm."""
    last, counted = view.last_fit, view.last_fit.counted
    products = view.weights[:, None] * last.centre(view.target.working_response())
    units = np.arange(len(counted)) if view.groups is None else view.groups
    by_unit = totals_by(units)
    n_free = max(1, counted.sum() - len(np.unique(last.absorbed[0].labels[counted])))
    parts = []
    for columns in view.column_blocks(table):
        values, owners, priors = view.terms_of(table, columns)
        x, f = without_gaps(values), np.zeros(len(owners))
        for u in products.T:
            usual = view.weights @ x**2 / view.weights.sum() * (u @ u)
            robust = np.sum((by_unit @ (x * u[:, None])) ** 2, axis=0)
            variances = np.maximum(usual, robust) * counted.sum() / n_free
            f = np.maximum(f, (u @ x) ** 2 / (variances + 1e-300))
        parts.append((f, owners, priors, measure_design_effects(view, values)))
    f, owners, priors, effects = map(np.concatenate, zip(*parts, strict=True))
    f /= settle_design_effects(effects)
    by_term = special.chdtrc(1, f)
    by_term *= products.shape[1] * np.bincount(owners, priors)[owners] / priors
    largest, pvalues = np.zeros(table.n_columns), np.ones(table.n_columns)
    np.maximum.at(largest, owners, f)
    np.minimum.at(pvalues, owners, by_term)
    return largest, pvalues
