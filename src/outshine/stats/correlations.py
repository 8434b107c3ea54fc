"""The one correlation: between mixed columns, with gaps, a tile at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import sparse

from outshine.core.arrays import Floats, Indices
from outshine.core.progress import track
from outshine.data.encoding import z_scores
from outshine.data.table import Table
from outshine.stats.standardized import Standardized, standardize

TILE = 1024
ROWS_AT_ONCE = 4096
# Beyond either, single precision halves the time and the memory.
MAX_DOUBLE_CELLS = 2**27
MAX_DOUBLE_PRODUCTS = 2e11


def correlate(left: Floats, right: Floats) -> Floats:
    """Pearson's r of each column of `left` with each of `right`, as `Correlations` treats gaps.

    A constant gives 0. For Spearman's, pass `average_ranks`.
    """
    scores = z_scores(np.hstack([left, right]).astype(np.float64, copy=False)).T
    sides = np.split(np.arange(len(scores)), [left.shape[1]])
    numbers = Standardized.of_numbers(scores, np.zeros(len(scores)))
    return np.clip(Correlations(numbers).between(*sides), -1, 1)


@dataclass(frozen=True, eq=False)
class Correlations:
    """Each pair is compared on the rows that both have, as `DataFrame.corr` does.

    A pair that shares under half the rows of the fuller column counts as unrelated: one cannot
    stand for the other. Two categories get Cramér's V on the larger one's degrees of freedom,
    which is 1 only if each determines the other.
    """

    scores: Standardized

    @classmethod
    def of(cls, table: Table, *, ranks: bool) -> "Correlations":
        cells = table.n_rows * table.n_columns
        large = cells > MAX_DOUBLE_CELLS or cells * table.n_columns > MAX_DOUBLE_PRODUCTS
        dtype = np.float32 if large else np.float64
        return cls(standardize(table, ranks=ranks, keep_gaps=True, dtype=dtype))

    @cached_property
    def _n_present(self) -> Indices:
        return np.array([np.count_nonzero(~np.isnan(row)) for row in self.scores.values])

    @property
    def tolerance(self) -> float:
        """The rounding error to allow for."""
        return 2e-6 if self.scores.values.dtype == np.float32 else 1e-11

    def between(self, left: Indices, right: Indices) -> Floats:
        """Return a new array of the correlations between two sets of columns."""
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

    def matrix(self) -> Floats:
        columns = np.arange(len(self.scores.widths))
        matrix = np.empty((len(columns), len(columns)))
        for left, right in upper_tiles(len(columns)):
            matrix[left, right] = tile = self.between(columns[left], columns[right])
            matrix[right, left] = tile.T
        return np.clip(matrix, -1, 1, out=matrix)

    def _encoded(self, ours: Indices, theirs: Indices) -> Floats:
        values, offsets, n_rows = self.scores.values, self.scores.offsets, self.scores.n_rows
        if sparse.issparse(values):
            products = (values[ours] @ values[theirs].T).toarray()
            return products / n_rows - np.outer(offsets[ours], offsets[theirs])
        stretches = [slice(start, start + ROWS_AT_ONCE) for start in range(0, n_rows, ROWS_AT_ONCE)]
        pairs = ((values[ours, rows], values[theirs, rows]) for rows in stretches)
        counts = self._n_present[ours], self._n_present[theirs]
        if np.all(np.concatenate(counts) == n_rows):
            # One stretch stays in its own precision; several are summed in double.
            kind = values.dtype if len(stretches) == 1 else np.float64
            return reduce(np.add, ((x / n_rows @ y.T).astype(kind, copy=False) for x, y in pairs))
        count, x, y, xx, yy, xy = reduce(np.add, (_shared_sums(*pair) for pair in pairs))
        spread_x, spread_y, floor = count * xx - x**2, count * yy - y**2, 10 * self.tolerance
        usable = (spread_x > floor * count * xx) & (spread_y > floor * count * yy)
        usable &= count >= np.maximum(3, np.maximum.outer(*counts) / 2)
        return (count * xy - x * y) / np.sqrt(np.where(usable, spread_x * spread_y, np.inf))


def tiles(columns: Indices) -> list[Indices]:
    return [columns[start : start + TILE] for start in range(0, len(columns), TILE)]


def upper_tiles(n_columns: int) -> Iterator[tuple[slice, slice]]:
    """The tiles of a symmetric matrix that lie on or above its diagonal."""
    spans = [slice(start, start + TILE) for start in range(0, n_columns, TILE)]
    pairs = [(left, right) for k, left in enumerate(spans) for right in spans[k:]]
    return track(pairs, len(pairs), "Correlations")


def _shared_sums(x: Floats, y: Floats) -> Floats:
    """The count, and the sums of x, y, x², y² and xy, over the rows that each pair shares."""
    has_x, has_y = (~np.isnan(x)).astype(x.dtype), (~np.isnan(y)).astype(y.dtype)
    x, y = np.nan_to_num(x), np.nan_to_num(y)
    factors = [(has_x, has_y), (x, has_y), (has_x, y), (x**2, has_y), (has_x, y**2), (x, y)]
    return np.array([left @ right.T for left, right in factors], dtype=np.float64)
