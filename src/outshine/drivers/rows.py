"""The sample of rows that stands for a long table."""

from dataclasses import replace

import numpy as np

from outshine.core.arrays import Indices
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.data.target import Classes

# Beyond the first count of cells the sample shrinks to half, and beyond the second further.
MANY_CELLS, MOST_CELLS, FEWEST_ROWS = 5 * 10**6, 5 * 10**7, 1000
ROWS_PER_SERIES = 100


def sample_rows(problem: Problem, most_rows: int, rng: np.random.Generator) -> Problem:
    """Keep at most `most_rows`, or fewer if the table is very wide."""
    n_rows, dependence = problem.table.n_rows, problem.dependence
    n_columns = max(problem.table.n_columns, 1)
    count = min(most_rows, max(most_rows // 2, MANY_CELLS // n_columns))
    count = min(count, max(FEWEST_ROWS, MOST_CELLS // n_columns))
    if n_rows <= count:
        return problem
    if dependence.time is not None:
        rows = _stretches(dependence.time, dependence.groups, count, rng)
    else:
        rows = rng.permutation(n_rows)
        if isinstance(problem.target, Classes):
            # Classes take turns, so a rare one keeps its rows. That moves only the intercepts.
            rows = rows[np.argsort(problem.target.codes[rows], kind="stable")]
            sizes = np.bincount(problem.target.codes)
            turns = np.arange(n_rows) - np.repeat(np.cumsum(sizes) - sizes, sizes)
            rows = rows[np.argsort(turns, kind="stable")]
    sample = problem.take(np.sort(rows[:count]))
    # Each reading of scattered rows from a file decodes all of it.
    values = np.empty((count, problem.table.n_columns), order="F")
    for span, block in sample.table.blocks():
        values[:, span] = block
    return replace(sample, table=Table.of(values, problem.table.columns))


def _stretches(
    time: Indices, groups: Indices | None, count: int, rng: np.random.Generator
) -> Indices:
    """Order the rows by whole stretches of time, so that each keeps its recent past."""
    stretch = time // max(ROWS_PER_SERIES, round(float(time.max()) ** 0.5))
    keys = [time, rng.permutation(stretch.max() + 1)[stretch]]
    if groups is not None:
        keys.append(rng.permutation(groups.max() + 1)[groups] // max(1, count // ROWS_PER_SERIES))
    return np.lexsort(keys)
