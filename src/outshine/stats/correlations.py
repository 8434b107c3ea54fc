"""Correlations between columns, a tile at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from outshine.core.arrays import Floats, Indices
from outshine.core.progress import track
from outshine.data.table import Table
from outshine.stats.standardized import Standardized, standardize

TILE = 1024
ROWS_AT_ONCE = 4096
# Beyond either, single precision halves the time and the memory.
MAX_DOUBLE_CELLS = 2**27
MAX_DOUBLE_PRODUCTS = 2e11


class Correlations(Protocol):
    @property
    def tolerance(self) -> float:
        """The rounding error to allow for."""

    def between(self, left: Indices, right: Indices) -> Floats:
        """Return a new array of the correlations between two sets of columns."""


@dataclass(frozen=True, eq=False)
class StoredCorrelations:
    matrix: Floats
    tolerance: float

    def between(self, left: Indices, right: Indices) -> Floats:
        return self.matrix[np.ix_(left, right)]


@dataclass(frozen=True, eq=False)
class ComputedCorrelations:
    """Each pair is compared on the rows that both have, as `DataFrame.corr` does.

    A pair that shares under half the rows of the fuller column counts as unrelated: one cannot
    stand for the other. Two categories get Cramér's V on the larger one's degrees of freedom,
    which is 1 only if each determines the other.
    """

    scores: Standardized

    @classmethod
    def of(cls, table: Table, *, ranks: bool) -> "ComputedCorrelations":
        cells = table.n_rows * table.n_columns
        large = cells > MAX_DOUBLE_CELLS or cells * table.n_columns > MAX_DOUBLE_PRODUCTS
        dtype = np.float32 if large else np.float64
        return cls(standardize(table, ranks=ranks, keep_gaps=True, dtype=dtype))

    @property
    def tolerance(self) -> float:
        return 2e-6 if self.scores.values.dtype == np.float32 else 1e-11

    def between(self, left: Indices, right: Indices) -> Floats:
        scores = self.scores
        ours, theirs = scores.encoded(left), scores.encoded(right)
        signed = self._encoded(ours, theirs)
        if signed.shape == (len(left), len(right)):
            return signed
        row_widths, column_widths = scores.widths[left], scores.widths[right]
        rows, columns = np.cumsum(row_widths) - row_widths, np.cumsum(column_widths) - column_widths
        squares = signed**2 * np.outer(scores.shares[ours], scores.shares[theirs])
        total = np.add.reduceat(np.add.reduceat(squares, rows), columns, axis=1)
        larger = np.maximum.outer(scores.dimensions[left], scores.dimensions[right])
        return np.where(larger == 1, signed[np.ix_(rows, columns)], np.sqrt(total / larger))

    def _encoded(self, ours: Indices, theirs: Indices) -> Floats:
        values, offsets, present = self.scores.values, self.scores.offsets, self.scores.present
        n_rows = self.scores.n_rows
        if sparse.issparse(values):
            products = (values[ours] @ values[theirs].T).toarray()
            return products / n_rows - np.outer(offsets[ours], offsets[theirs])
        stretches = [slice(start, start + ROWS_AT_ONCE) for start in range(0, n_rows, ROWS_AT_ONCE)]
        if present is None or (present[ours].all() and present[theirs].all()):
            products = values[ours, stretches[0]] / n_rows @ values[theirs, stretches[0]].T
            for rows in stretches[1:]:
                products = products + np.float64(1 / n_rows) * (
                    values[ours, rows] @ values[theirs, rows].T
                )
            return products
        sums = np.zeros((6, len(ours), len(theirs)))
        for rows in stretches:
            _add_shared_sums(
                sums,
                values[ours, rows],
                present[ours, rows],
                values[theirs, rows],
                present[theirs, rows],
            )
        fuller = np.maximum.outer(present[ours].sum(axis=1), present[theirs].sum(axis=1))
        return _from_sums(sums, np.maximum(3, fuller / 2), 10 * self.tolerance)


def tiles(columns: Indices) -> list[Indices]:
    return [columns[start : start + TILE] for start in range(0, len(columns), TILE)]


def upper_tiles(n_columns: int) -> Iterator[tuple[slice, slice]]:
    """The tiles of a symmetric matrix that lie on or above its diagonal."""
    spans = [slice(start, start + TILE) for start in range(0, n_columns, TILE)]
    pairs = [(left, right) for k, left in enumerate(spans) for right in spans[k:]]
    return track(pairs, len(pairs), "Correlations")


def full_matrix(correlations: Correlations, n_columns: int) -> Floats:
    matrix, columns = np.empty((n_columns, n_columns)), np.arange(n_columns)
    for left, right in upper_tiles(n_columns):
        matrix[left, right] = tile = correlations.between(columns[left], columns[right])
        matrix[right, left] = tile.T
    return np.clip(matrix, -1, 1, out=matrix)


def _add_shared_sums(sums: Floats, x: Any, has_x: Any, y: Any, has_y: Any) -> None:
    has_x, has_y = has_x.astype(x.dtype), has_y.astype(y.dtype)
    factors = [(has_x, has_y), (x, has_y), (has_x, y), (x**2, has_y), (has_x, y**2), (x, y)]
    for total, (left, right) in zip(sums, factors, strict=True):
        total += left @ right.T


def _from_sums(sums: Floats, enough_rows: Floats, tolerance: float) -> Floats:
    count, x, y, xx, yy, xy = sums
    spread_x, spread_y = count * xx - x**2, count * yy - y**2
    varies = (spread_x > tolerance * count * xx) & (spread_y > tolerance * count * yy)
    scale = np.where(varies & (count >= enough_rows), spread_x * spread_y, np.inf)
    return (count * xy - x * y) / np.sqrt(scale)
