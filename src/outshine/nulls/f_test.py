"""The F-test of each column against the target, checked by shuffles where it cannot be trusted."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.progress import track
from outshine.data.problem import Problem
from outshine.data.table import BLOCK_CELLS
from outshine.data.target import Survival
from outshine.nulls.nuisance import has_nuisance
from outshine.nulls.score_tests import adjusted_scores, cox_scores
from outshine.nulls.shuffles import Shuffler, draw_shadow_rows
from outshine.stats.moments import finite_sparse
from outshine.stats.standardized import Standardized, standardize, target_basis

# The F-test is trusted while its p-value four deviations out is off by less than this share.
MAX_TAIL_ERROR = 0.5


@dataclass(frozen=True, eq=False)
class FTest:
    """`shuffled` marks the columns whose p-value was raised to what shuffles showed."""

    f: Floats
    pvalues: Floats
    shuffled: Mask


def f_test(problem: Problem, n_shuffles: int, rng: np.random.Generator) -> FTest:
    """Regression's F for a number, ANOVA's for classes or a category, Pillai's for both.

    Survival gets Cox's score test, and under covariates or time the test is of what they leave.
    """
    if has_nuisance(problem):
        return FTest(*adjusted_scores(problem), np.zeros(problem.table.n_columns, dtype=bool))
    table, basis = problem.table, target_basis(problem.target)
    is_sparse = finite_sparse(table) is not None
    measures = []
    for span in [slice(None)] if is_sparse else table.spans():
        scores = standardize(table.take(columns=np.arange(table.n_columns)[span]))
        explained = scores.explained(basis).sum(axis=1)
        measures.append((explained, scores.dimensions, _tail_error(scores, basis)))
    explained, dimensions, tail_error = map(np.concatenate, zip(*measures, strict=True))
    f, pvalues = _pillai(explained, dimensions, basis.shape[1], table.n_rows)
    if isinstance(problem.target, Survival):
        f, pvalues = cox_scores(table, problem.target)

    doubtful = (tail_error > MAX_TAIL_ERROR) | (not problem.dependence.independent)
    doubtful &= explained > 0
    calibrated = pvalues.copy()
    if doubtful.any():
        draws = _shuffle(problem.take(columns=doubtful), n_shuffles, rng)
        degrees = dimensions[doubtful] * basis.shape[1]
        by_shuffles = _pooled_pvalues(draws, degrees)
        calibrated[doubtful] = np.maximum(pvalues[doubtful], by_shuffles)
    return FTest(f, calibrated, calibrated > pvalues)


def _pillai(explained: Floats, ours: Indices, theirs: int, n_rows: int) -> tuple[Floats, Floats]:
    smaller = np.minimum(ours, theirs)
    top, bottom = ours * theirs, smaller * np.maximum(0, n_rows - 1 - np.maximum(ours, theirs))
    f = explained / np.maximum(smaller - explained, 1e-16) * bottom / top
    return f, special.fdtrc(top, np.maximum(1, bottom), f)


def _tail_error(scores: Standardized, basis: Floats) -> Floats:
    """The Edgeworth series of a correlation under shuffles, four deviations out.

    It is small unless both the column and the target are skewed or heavy-tailed.
    """
    skew = scores.moment(3) ** 2 * np.max(np.mean(basis**3, axis=0) ** 2)
    kurtosis = np.maximum(0, scores.moment(4) - 3) * max(0, np.max(np.mean(basis**4, axis=0)) - 3)
    error = (4**6 / 72 * skew + 4**4 / 24 * kurtosis) / scores.n_rows
    return np.maximum.reduceat(error, scores.starts)


def _shuffle(problem: Problem, n_shuffles: int, rng: np.random.Generator) -> Floats:
    """What each column explains as it is, and then in each shuffle.

    This goes by ranks: two outliers that meet by chance would otherwise outdo any real column.
    Moving the target's rows back is the same as moving the table's forward, and far cheaper.
    """
    table, n_rows = problem.table, problem.table.n_rows
    basis = target_basis(problem.target, ranks=True)
    group_level = Shuffler.of_table(table, problem.dependence).group_level
    kinds = [
        (mask, standardize(table.take(columns=mask), ranks=True, dtype=np.float32), between)
        for mask, between in ((group_level, True), (~group_level, False))
        if mask.any()
    ]
    null = np.empty((table.n_columns, 1 + n_shuffles))
    for mask, scores, _ in kinds:
        null[mask, 0] = scores.explained(basis).sum(axis=1)
    step = max(1, BLOCK_CELLS // (max(n_rows, table.n_columns) * basis.shape[1]))
    starts = range(0, n_shuffles, step)
    for start in track(starts, len(starts), "Shuffles"):
        count = min(step, n_shuffles - start)
        draws = [draw_shadow_rows(problem.dependence, n_rows, rng) for _ in range(count)]
        for mask, scores, between in kinds:
            sources = [draw.between if between else draw.within for draw in draws]
            moved = np.array([np.bincount(rows, y, n_rows) for rows in sources for y in basis.T])
            explained = scores.explained(np.asarray(moved.T, dtype=np.float64)).reshape(
                mask.sum(), count, -1
            )
            null[mask, 1 + start : 1 + start + count] = explained.sum(axis=2)
    return null


def _pooled_pvalues(draws: Floats, degrees: Indices) -> Floats:
    """Rank each column, on the scale of its own shuffles, among the shuffles of all columns.

    Past the largest shuffle the p-value falls as a normal tail does. A noise column gets there
    in one table out of as many as there are shuffles.
    """
    values = draws / np.maximum(draws.mean(axis=1, keepdims=True), 1e-12)
    spread = 2 / (9 * degrees[:, None])
    z = (np.cbrt(values) - 1 + spread) / np.sqrt(spread)  # Wilson and Hilferty's
    pool = np.sort(z[:, 1:], axis=None)
    # Ties count against the column, even after rounding in single precision.
    beaten_by = len(pool) - np.searchsorted(pool, z[:, 0] - 1e-4)
    further = np.minimum(0, special.log_ndtr(-z[:, 0]) - special.log_ndtr(-pool[-1]))
    return (1 + beaten_by) / (1 + len(pool)) * np.exp(further)
