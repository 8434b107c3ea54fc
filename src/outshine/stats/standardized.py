"""Standardised columns, dense or sparse, ready for matrix products."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from outshine.core.arrays import Floats, Indices
from outshine.data.encoding import MAX_LEVELS, Scaler, encode, z_scores
from outshine.data.ranks import average_ranks, rank_in_place
from outshine.data.table import Table
from outshine.data.target import Target
from outshine.stats.moments import finite_sparse


@dataclass(frozen=True, eq=False)
class Standardized:
    """`values - offsets` has one *row* of mean 0 and variance 1 for each encoded column.

    The offsets let `values` stay sparse. `widths` counts each original column's rows. `shares`
    weighs a category's indicators so that their squared correlations with anything add up to its
    R². Gaps that were kept are NaN.
    """

    values: Any
    offsets: Floats
    widths: Indices
    shares: Floats

    @classmethod
    def of_numbers(cls, values: Any, offsets: Floats) -> "Standardized":
        return cls(values, offsets, np.ones(len(offsets), dtype=np.intp), np.ones(len(offsets)))

    @property
    def n_rows(self) -> int:
        return self.values.shape[1]

    @property
    def dimensions(self) -> Indices:
        """Each original column's degrees of freedom."""
        return np.maximum(1, self.widths - 1)

    @cached_property
    def starts(self) -> Indices:
        return np.cumsum(self.widths) - self.widths

    def encoded(self, columns: Indices) -> Indices:
        """The rows of `values` that these original columns own."""
        widths = self.widths[columns]
        shifts = self.starts[columns] - (np.cumsum(widths) - widths)
        return np.repeat(shifts, widths) + np.arange(widths.sum())

    def explained(self, targets: Floats) -> Floats:
        """Each original column's R² with each centred target, times that target's variance."""
        targets = targets.astype(self.values.dtype, copy=False)
        products = self.values @ targets
        for j in np.flatnonzero(np.isnan(products[:, 0])):  # a kept gap counts as the mean
            products[j] = np.nan_to_num(self.values[j]) @ targets
        squares = (products / np.float64(self.n_rows)) ** 2 * self.shares[:, None]
        return np.add.reduceat(squares, self.starts) if len(squares) > len(self.widths) else squares

    def moment(self, power: int) -> Floats:
        """The mean of each encoded column's values to this power."""
        if not sparse.issparse(self.values):
            return np.einsum(",".join(["ij"] * power) + "->i", *[self.values] * power) / self.n_rows
        stored = np.diff(self.values.indptr)
        row = np.repeat(np.arange(len(stored)), stored)
        total = np.bincount(row, (self.values.data - self.offsets[row]) ** power, len(stored))
        return (total + (self.n_rows - stored) * (-self.offsets) ** power) / self.n_rows


def standardize(
    table: Table, *, ranks: bool = False, keep_gaps: bool = False, dtype: DTypeLike = np.float64
) -> Standardized:
    """Standardise values or their ranks. A gap becomes the median unless it is kept."""
    if (matrix := finite_sparse(table)) is not None:
        return _standardize_sparse(matrix, ranks)
    most = sum(min(len(column.levels), MAX_LEVELS) + 1 for column in table.columns)
    values = np.empty((most, table.n_rows), dtype=dtype)
    widths, shares, stop = [], [], 0
    for span, block in table.blocks():
        numeric = ~table.categorical[span]
        if ranks:
            block[:, numeric] = average_ranks(block[:, numeric])
        scores, encoding = encode(Table.of(block, table.columns[span]), "standard")
        start, stop = stop, stop + scores.shape[1]
        widths.append(encoding.widths)
        shares.append(indicator_shares(scores, encoding.widths))
        if keep_gaps:
            scores[(np.isnan(block) & numeric)[:, encoding.owners]] = np.nan
        values[start:stop] = scores.T
    offsets = np.zeros(stop)
    return Standardized(values[:stop], offsets, np.concatenate(widths), np.concatenate(shares))


def indicator_shares(scores: Floats, widths: Indices) -> Floats:
    """One less the level's frequency for a standardised indicator, and 1 for a lone column."""
    return np.where(np.repeat(widths > 1, widths), 1 / (1 + scores.min(axis=0) ** 2), 1.0)


def target_basis(target: Target, *, ranks: bool = False) -> Floats:
    """The target as uncorrelated standardised columns, one for each degree of freedom."""
    response = target.working_response()
    scores = z_scores(average_ranks(response) if ranks else response)
    if scores.shape[1] == 1:
        return scores
    basis = np.linalg.qr(scores[:, 1:])[0]
    return basis * np.sqrt(len(basis))


def _standardize_sparse(matrix: sparse.csc_array, ranks: bool) -> Standardized:
    if ranks:
        rank_in_place(matrix)
    scaler, stored = Scaler.learn_sparse(matrix), np.diff(matrix.indptr)
    # A column without zeros may sit far from zero, where a late offset would cancel its digits.
    centre = np.where(stored == matrix.shape[0], scaler.mean, 0)
    matrix.data = np.ldexp(matrix.data, np.repeat(-scaler.exponent, stored))
    matrix.data -= np.repeat(centre, stored)
    matrix.data /= np.repeat(scaler.divisor, stored)
    return Standardized.of_numbers(matrix.T, (scaler.mean - centre) / scaler.divisor)
