"""The arithmetic of stability selection, and its default choice within a half-sample."""

import numpy as np
from scipy.stats import chi2

from outshine.core.arrays import Mask
from outshine.data.problem import Problem
from outshine.stats.design import make_design
from outshine.stats.paths import LeastSquaresPath

# Enough ridge that correlated columns enter together, and do not split their votes.
L1_RATIO = 0.5
PENALTY_SHARES = np.geomspace(0.85, 1e-3, 42)


def false_columns_bound(n_chosen: float, n_columns: int, threshold: float, n_pairs: int) -> float:
    """Bound the expected number of noise columns whose frequency reaches `threshold`.

    `n_chosen` is the mean number chosen in a half. This is Shah and Samworth's (2013) bound for
    unimodal frequencies where it applies, and else Meinshausen and Bühlmann's (2010).
    """
    share, step = n_chosen / n_columns, 1 / (2 * n_pairs)
    factor = 1 / (2 * threshold - 1)
    if share <= 3**-0.5 and threshold > 0.5 + step + 0.75 * share**2:
        if threshold <= 0.75:
            factor = min(factor, 1 / (2 * (2 * threshold - 1 - step)))
        else:
            factor = min(factor, 4 * (1 - threshold + step) / (1 + 2 * step))
    return min(factor * share * n_chosen, n_columns)


def quota_for(n_columns: int, threshold: float, n_pairs: int) -> int:
    """The most columns that a half may choose within a bound of 1, and at least one."""
    quota = 1
    while quota < n_columns and false_columns_bound(quota + 1, n_columns, threshold, n_pairs) <= 1:
        quota += 1
    return quota


def first_entrants(problem: Problem, quota: int) -> Mask:
    """The first `quota` columns on an elastic net's path, or more while they are plainly real."""
    design = make_design(problem)
    (n_rows, n_targets), n_columns = design.Y.shape, problem.table.n_columns
    path = LeastSquaresPath(design, L1_RATIO)
    chosen = np.zeros(n_columns, dtype=bool)
    if (largest := path.largest_penalty()) < 1e-9:
        return chosen
    # In 19 tables of 20, no noise column correlates with the residuals more than this.
    n_effective = n_rows**2 / (design.weights @ design.weights)
    noise = np.sqrt(chi2.isf(0.05 / n_columns, n_targets) / n_effective)
    for penalty in largest * PENALTY_SHARES:
        path.fit(penalty)
        sizes = design.encoding.per_column(np.sum(path.coefficients**2, axis=1))
        n_active, n_wanted = np.count_nonzero(sizes), max(quota, int(chosen.sum()))
        if n_active >= n_rows:  # any target can be fitted from here on
            return sizes >= np.sort(sizes)[-min(quota, n_rows)]
        if n_active >= n_wanted and penalty * L1_RATIO <= noise * path.residuals().std():
            return sizes >= np.sort(sizes)[-n_wanted]
        chosen = sizes > 0
    return chosen
