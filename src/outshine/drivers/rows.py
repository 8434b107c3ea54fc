"""The sample of rows that stands for a long table."""

from dataclasses import replace

import numpy as np

from outshine.core.arrays import Indices
from outshine.data.problem import Problem
from outshine.data.sampling import scrambled, turns
from outshine.data.target import Classes, Target

# Beyond the first count of cells the sample shrinks to half, and beyond the second further.
MANY_CELLS, MOST_CELLS, FEWEST_ROWS = 5 * 10**6, 5 * 10**7, 1000
ROWS_PER_SERIES = 100
POOL_ROWS = 10_000  # a smaller sample is drawn from so many, or all folds would take the same rows


def sample_rows(
    problem: Problem, most_rows: int, rng: np.random.Generator, n_jobs: int | None = 1
) -> Problem:
    """Keep at most `most_rows`, or fewer if the table is very wide."""
    table, dependence = problem.table, problem.dependence
    n_columns = max(table.n_columns, 1)
    count = min(most_rows, max(most_rows // 2, MANY_CELLS // n_columns))
    count = min(count, max(FEWEST_ROWS, MOST_CELLS // n_columns))
    if table.n_rows <= count:
        return problem
    if dependence.time is not None:
        rows = _stretches(dependence.time, dependence.groups, count, rng)[:count]
    else:
        numbers = np.arange(table.n_rows) if table.store_rows is None else table.store_rows
        pool = fixed_sample(numbers, problem.target, max(count, POOL_ROWS))
        rows = _first(rng.permutation(pool), problem.target, count)
    sample = problem.take(np.sort(rows))
    return replace(sample, table=sample.table.in_memory(n_jobs))


def fixed_sample(numbers: Indices, target: Target, count: int) -> Indices:
    """A sample that is the same for every seed, so that a job can read it along with the rest.

    `numbers` are the rows' numbers in the job's whole table.
    """
    return _first(scrambled(numbers), target, count)


def _first(rows: Indices, target: Target, count: int) -> Indices:
    if not isinstance(target, Classes):
        return rows[:count]
    # Classes take turns, so a rare one keeps its rows. That moves only the intercepts.
    places = turns(target.codes[rows])
    early = np.flatnonzero(places < count)
    return rows[early[np.argsort(places[early], kind="stable")[:count]]]


def _stretches(
    time: Indices, groups: Indices | None, count: int, rng: np.random.Generator
) -> Indices:
    """Order the rows by whole stretches of time, so that each keeps its recent past."""
    stretch = time // max(ROWS_PER_SERIES, round(float(time.max()) ** 0.5))
    keys = [time, rng.permutation(stretch.max() + 1)[stretch]]
    if groups is not None:
        keys.append(rng.permutation(groups.max() + 1)[groups] // max(1, count // ROWS_PER_SERIES))
    return np.lexsort(keys)
