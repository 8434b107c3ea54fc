"""Each column's spread, without overflow and without making sparse columns dense."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from outshine.core.arrays import Floats, Indices, Mask
from outshine.data.table import Table


@dataclass(frozen=True, eq=False)
class Moments:
    """Mean and variance are in units of 2 ** `exponent`. A constant has minimum = maximum."""

    exponent: Indices
    mean: Floats
    variance: Floats
    constant: Mask


def finite_sparse(table: Table) -> sparse.csc_array | None:
    """A copy with no stored zeros, if the table came sparse and has neither gaps nor infinity."""
    matrix = table.as_sparse()
    if matrix is None or not np.isfinite(matrix.data).all():
        return None
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def sparse_moments(matrix: sparse.csc_array) -> Moments:
    n_rows, n_columns = matrix.shape
    low, high = matrix.min(axis=0).toarray().ravel(), matrix.max(axis=0).toarray().ravel()
    exponent = np.frexp(np.maximum(-low, high))[1].astype(np.intp)
    stored = np.diff(matrix.indptr)
    column = np.repeat(np.arange(n_columns), stored)
    values = np.ldexp(matrix.data, -exponent[column])
    mean = np.bincount(column, values, n_columns) / n_rows
    squares = np.bincount(column, (values - mean[column]) ** 2, n_columns)
    return Moments(exponent, mean, (squares + (n_rows - stored) * mean**2) / n_rows, low == high)


def constant_columns(table: Table) -> Mask:
    """Mark the columns with at most one value, gaps aside."""
    if (matrix := finite_sparse(table)) is not None:
        return sparse_moments(matrix).constant
    return np.concatenate([_is_constant(block) for _, block in table.blocks()])


def column_variances(table: Table) -> tuple[Floats, Mask]:
    """Return the variances, gaps aside, and which columns are constant.

    A category's is half the chance that two rows differ, which for two levels is that of a bit.
    """
    matrix = finite_sparse(table)
    if matrix is None:
        parts = [_block_moments(block) for _, block in table.blocks()]
    else:
        parts = [sparse_moments(matrix)]
    with np.errstate(over="ignore"):
        variances = np.concatenate([np.ldexp(part.variance, 2 * part.exponent) for part in parts])
    constant = np.concatenate([part.constant for part in parts])
    for j in np.flatnonzero(table.categorical & ~constant):
        codes = table.column(int(j))
        counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
        variances[j] = (1 - np.sum((counts / counts.sum()) ** 2)) / 2
    variances[constant] = 0
    return variances, constant


def _is_constant(block: Floats) -> Mask:
    return ~(np.fmin.reduce(block) < np.fmax.reduce(block))


def _block_moments(block: Floats) -> Moments:
    constant, infinite = _is_constant(block), np.isinf(block).any(axis=0)
    absent = ~np.isfinite(block)
    block[absent] = 0
    counts = np.maximum(1, len(block) - absent.sum(axis=0))
    exponent = np.frexp(np.abs(block).max(axis=0))[1].astype(np.intp)
    values = np.ldexp(block, -exponent)
    mean = values.sum(axis=0) / counts
    values -= mean
    values[absent] = 0
    variance = np.einsum("ij,ij->j", values, values) / counts
    return Moments(exponent, mean, np.where(infinite, np.inf, variance), constant)
