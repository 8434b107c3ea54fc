"""Each column's spread, without overflow and without making sparse columns dense."""

import numpy as np
from scipy import sparse

from outshine.core.arrays import Floats, Mask
from outshine.data.encoding import Scaler, level_codes
from outshine.data.table import Table

# Most columns show two values this early, which spares reading them whole.
GLIMPSE_ROWS = 256


def finite_sparse(table: Table) -> sparse.csc_array | None:
    """A copy with no stored zeros, if the table came sparse and has neither gaps nor infinity."""
    matrix = table.as_sparse()
    if matrix is None or not np.isfinite(matrix.data).all():
        return None
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def constant_columns(table: Table) -> Mask:
    """Mark the columns with at most one value, gaps aside."""
    if (matrix := finite_sparse(table)) is not None:
        return Scaler.learn_sparse(matrix).constant
    return np.concatenate([~(np.fmin.reduce(b) < np.fmax.reduce(b)) for _, b in table.blocks()])


def uniform_columns(table: Table) -> Mask:
    """Mark the columns that are the same in every row. Here a gap is a value, as it may tell."""
    if (matrix := finite_sparse(table)) is not None:
        return Scaler.learn_sparse(matrix).constant
    uniform = _is_uniform(table.take(np.arange(min(table.n_rows, GLIMPSE_ROWS))))
    uniform[uniform] = _is_uniform(table.take(columns=uniform))
    return uniform


def _is_uniform(table: Table) -> Mask:
    uniform = np.empty(table.n_columns, dtype=bool)
    for span, block in table.blocks():
        uniform[span] = np.all(block == block[0], axis=0) | np.isnan(block).all(axis=0)
    return uniform


def column_variances(table: Table) -> Floats:
    """Return the variances, gaps aside; infinite where they overflow or a value is infinite.

    A category's is half the chance that two rows differ, which for two levels is that of a bit.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        if (matrix := finite_sparse(table)) is None:
            scalers = [Scaler.learn(block) for _, block in table.blocks()]
        else:
            scalers = [Scaler.learn_sparse(matrix)]
        variances = np.concatenate([np.ldexp(each.variance, 2 * each.exponent) for each in scalers])
    for j in np.flatnonzero(table.categorical & (variances > 0)):
        counts = np.bincount(level_codes(table.column(int(j))))[1:]
        variances[j] = (1 - np.sum((counts / counts.sum()) ** 2)) / 2
    return np.where(np.isnan(variances), np.inf, variances)
