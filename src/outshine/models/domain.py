"""Whether a new row is like the training rows, so that the model's score holds for it."""

from typing import Any

import numpy as np

from outshine.core.arrays import Floats
from outshine.data.problem import Problem
from outshine.data.table import BLOCK_CELLS, Table
from outshine.models.ridge import PrincipalAxes
from outshine.models.terms import join_terms, learn_term_blocks, term_values
from outshine.results.model import VALUE, Domain

# The share of rows like the training rows that lie beyond the limit on distance.
OUTSIDE_SHARE = 0.01
# Of a column's range. Among a few dozen rows, a new one often passes some range by a little.
RANGE_MARGIN = 0.1
MAX_AXES = 30
# In standard units. Without it, rounding would be a long way along a direction with no spread.
MIN_VARIANCE = 1e-3
N_FOLDS, MAX_ROWS, MAX_CELLS = 5, 5_000, 2**21


def learn_domain(problem: Problem) -> Domain:
    """The limit comes from rows left out by whole groups, since new rows lie further out."""
    table = problem.table
    terms = join_terms([each for each, _ in learn_term_blocks(table)])
    n_rows = np.clip(MAX_CELLS // max(1, table.n_columns), 100, MAX_ROWS)
    rows = np.unique(np.linspace(0, table.n_rows - 1, n_rows).astype(np.intp))
    X, distances = term_values(terms, table.take(rows)), np.zeros(len(rows))
    fold = problem.dependence.units(table.n_rows)[rows] % N_FOLDS
    fold = fold if np.ptp(fold) else np.arange(len(rows)) % N_FOLDS
    for k in np.unique(fold):
        centre = X[fold != k].mean(axis=0)
        distances[fold == k] = _distances(X[fold == k] - centre, *_shape(X[fold != k] - centre))
    limit = float(np.quantile(distances, 1 - OUTSIDE_SHARE, method="higher"))
    complete = [~np.isnan(block).any(axis=0) for _, block in table.blocks()]
    return Domain(terms, *_shape(X), limit, np.concatenate([np.zeros(0, dtype=bool), *complete]))


def doubts(domain: Domain, table: Table, with_distance: bool = True) -> np.ndarray[Any, Any]:
    """Return why each row lies outside the domain, or "" if it is inside."""
    reasons, terms = np.full(table.n_rows, "", dtype=object), domain.terms
    if with_distance:
        size = max(1, BLOCK_CELLS // max(1, len(terms.column)))
        for rows in np.split(np.arange(table.n_rows), range(size, table.n_rows, size)):
            X = term_values(terms, table.take(rows))
            distances = _distances(X, domain.axes, domain.variances, domain.other_variance)
            reasons[rows[distances > domain.limit]] = "Its values are an unusual combination."
    low, high = np.full(table.n_columns, -np.inf), np.full(table.n_columns, np.inf)
    numbers = terms.level == VALUE
    low[terms.column[numbers]], high[terms.column[numbers]] = (
        terms.low[numbers],
        terms.high[numbers],
    )
    for j in reversed(range(table.n_columns)):
        values, name = table.column(j), table.names[j]
        if domain.complete[j]:
            reasons[np.isnan(values)] = f"{name!r} is missing, as it never was in training."
        margin = RANGE_MARGIN * high[j] - RANGE_MARGIN * low[j]
        reasons[values > high[j] + margin] = f"{name!r} is above the training range."
        reasons[values < low[j] - margin] = f"{name!r} is below the training range."
    return reasons


def _shape(X: Floats) -> tuple[Floats, Floats, float]:
    """The leading axes of centred rows, their variances, and the mean variance of all others."""
    found = PrincipalAxes.of(X, np.ones(len(X)))
    # Few rows cannot show many directions.
    n_axes = min(MAX_AXES, len(X) // 4, len(found.eigenvalues))
    leading = np.eye(len(found.eigenvalues))[:, ::-1][:, :n_axes]
    variances = found.eigenvalues[::-1] / len(X)
    other = variances[n_axes:].sum() / max(1, X.shape[1] - n_axes)
    return found.to_columns(leading), variances[:n_axes] + MIN_VARIANCE, other + MIN_VARIANCE


def _distances(X: Floats, axes: Floats, variances: Floats, other_variance: float) -> Floats:
    along = (X @ axes) ** 2
    across = np.maximum(np.sum(X**2, axis=1) - along.sum(axis=1), 0)
    return np.sqrt(along @ (1 / variances) + across / other_variance)
