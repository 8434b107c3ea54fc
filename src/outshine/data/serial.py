"""Tests of whether neighbouring rows are alike.

They take the targets as `scores`, `[row, output]`, with gaps where a target is missing.
"""

import numpy as np
from scipy.stats import chi2

from outshine.core.arrays import Floats, Indices
from outshine.data.ranks import average_ranks
from outshine.data.searched_table import spread
from outshine.data.table import Table
from outshine.data.target import Classes, Target

MIN_ROWS = 30
MAX_ROWS = 20_000
MAX_COLUMNS = 100
MAX_CLASSES = 10
MAX_PERIOD = 24
# A weaker memory barely changes the error rate, however many rows show it.
MIN_CORRELATION = 0.1
ROWS_PER_KNOT, MAX_KNOTS = 40, 10


def target_scores(target: Target) -> Floats:
    """Indicators of the commonest classes, or the ranks of any other target's working response."""
    if isinstance(target, Classes):
        counts = np.bincount(target.codes)
        common = np.argsort(-counts, kind="stable")[: 1 if len(counts) == 2 else MAX_CLASSES]
        common = common[counts[common] >= min(counts.max(), MIN_ROWS)]
        return (target.codes[:, None] == common).astype(np.float64)
    return average_ranks(target.working_response())


def runs_in_order(values: Floats) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    return bool((np.all(steps >= 0) or np.all(steps <= 0)) and steps.any())


def is_sorted(scores: Floats) -> bool:
    """Whether the rows were sorted by a target, as a whole or in a few long stretches."""
    for values in scores.T:
        steps = np.diff(values[~np.isnan(values)])
        moves = np.sign(steps[steps != 0])
        if (len(moves) <= 2 and len(steps) >= 8) or (len(moves) >= 10 and abs(moves.mean()) >= 0.9):
            return True
    return False


def is_serial(scores: Floats) -> bool:
    """Whether a target plainly depends on the previous row's."""
    return _remembers(scores, errors=3)


def is_periodic(scores: Floats) -> bool:
    """Whether a target plainly depends on some earlier row's, as a quarter does on last year's."""
    n_rows = np.count_nonzero(~np.isnan(scores), axis=0)
    lags = np.array([lag_correlation(scores, lag) for lag in range(1, MAX_PERIOD + 1)])
    # Box and Pierce's test, which adds up the evidence of all lags.
    plain = n_rows * np.sum(lags**2, axis=0) > chi2.isf(1e-4, MAX_PERIOD)
    return bool(np.any(plain & (np.abs(lags).max(axis=0) > MIN_CORRELATION)))


def any_serial(table: Table) -> bool:
    """Whether some column plainly depends on the previous row."""
    return _remembers(_some_ranks(table), errors=4)


def share_serial(
    table: Table, scores: Floats, given: Floats | None = None, series: Indices | None = None
) -> bool:
    """Whether the target and the columns are so serial that shuffled rows are no fair null.

    Two unrelated series with lag correlations a and b have a correlation whose variance is
    (1 + ab) / (1 - ab) times that of independent rows. Sorting by the target makes the related
    columns serial too, so each column is judged by what the target leaves unexplained. What the
    terms `given` or the level of each of the `series` explain does not count.
    """
    if is_sorted(scores):
        return False
    scores = residuals(scores, given, series)
    if not is_serial(scores):
        return False
    head = slice(MAX_ROWS)
    terms = np.nan_to_num(scores if given is None else np.hstack([scores, given]))[head]
    left = residuals(_some_ranks(table), terms, None if series is None else series[head])
    lags = lag_correlation(left)
    plain = (lags > 4 / np.sqrt(len(left))) & (lags * lag_correlation(scores).max() > 0.25)
    return bool(plain.sum() >= max(1, 0.25 * len(plain)))


def trend_terms(n_rows: int) -> Floats:
    """`[row, term]`: a broken line, which follows a slow trend but not a series' own memory."""
    knots = np.linspace(0, 1, int(np.clip(n_rows // ROWS_PER_KNOT, 2, MAX_KNOTS)))
    return np.maximum(np.linspace(0, 1, n_rows)[:, None] - knots[:-1], 0)


def residuals(values: Floats, terms: Floats | None, series: Indices | None = None) -> Floats:
    """What is left of each column after the means, or those of each series, and the terms."""
    gaps = np.isnan(values)
    series = np.zeros(len(values), dtype=np.intp) if series is None else series
    left = np.where(gaps, 0, values)
    for column, absent in zip(left.T, gaps.T, strict=True):
        means = np.bincount(series, column) / np.maximum(np.bincount(series, ~absent), 1)
        column -= means[series] * ~absent
    if terms is not None:
        terms = terms - terms.mean(axis=0)
        left -= terms @ np.linalg.lstsq(terms.T @ terms, terms.T @ left)[0]
    return np.where(gaps, np.nan, left)


def share_explained(
    scores: Floats, terms: Floats | None = None, series: Indices | None = None
) -> float:
    """The most that the terms or the series' levels explain of an output, less what luck would."""
    shares = [0.0]
    for values in scores.T:
        known = ~np.isnan(values)
        spent = 1 if series is None else len(np.unique(series[known]))
        spare = known.sum() - spent - (0 if terms is None else terms.shape[1])
        if spare > 0 and (variance := np.var(values[known], ddof=1)) > 0:
            left = np.nansum(residuals(values[:, None], terms, series) ** 2)
            shares.append(1 - left / spare / variance)
    return float(max(shares))


def lag_correlation(values: Floats, lag: int = 1) -> Floats:
    """Each column's correlation with its own value `lag` known rows earlier."""
    correlations = np.zeros(values.shape[1])
    for j, column in enumerate(values.T):
        known = column[~np.isnan(column)]
        if (
            len(known) >= MIN_ROWS
            and (total := np.sum((known := known - known.mean()) ** 2)) > 1e-9
        ):
            correlations[j] = known[lag:] @ known[:-lag] / total
    return correlations


def _remembers(values: Floats, errors: float) -> bool:
    """Whether a column's lag correlation is sizeable, and so many standard errors above 0."""
    noise = errors / np.sqrt(np.maximum(np.count_nonzero(~np.isnan(values), axis=0), 1))
    return bool(np.any(lag_correlation(values) > np.maximum(noise, MIN_CORRELATION)))


def _some_ranks(table: Table) -> Floats:
    """The ranks of some numeric columns that vary, in the first rows, with gaps in the middle."""
    rows = np.arange(min(table.n_rows, MAX_ROWS))
    ranks = average_ranks(
        table.take(rows, spread(np.flatnonzero(~table.categorical), MAX_COLUMNS)).read()
    )
    ranks = np.nan_to_num(ranks, nan=len(rows) / 2)
    return ranks[:, np.ptp(ranks, axis=0) > 0]
