"""How much of a response each column explains alone, by a trend or by any shape."""

import numpy as np

from outshine.core.arrays import Floats
from outshine.data.table import Table
from outshine.stats.information import bin_count, bin_span

# Fewer bins than this would blunt a straight line: five keep 96% of its ranks' variance.
MIN_BINS = 5
# Small enough that the counting arrays stay in the processor's cache.
CELLS_AT_ONCE = 2**18


class BinnedColumns:
    """A table at one byte a cell: numbers in quantile bins, levels as they are, and a gap bin."""

    def __init__(self, table: Table, weights: Floats | None) -> None:
        n_bins = max(MIN_BINS, bin_count(table.n_rows))
        self._codes = np.empty((table.n_columns, table.n_rows), dtype=np.uint8)
        for span in table.spans():
            self._codes[span] = bin_span(table, span, n_bins)
        self._n_codes = int(self._codes.max()) + 1
        weights = np.ones(table.n_rows) if weights is None else weights / weights.max()
        self._shares = weights / weights.sum()
        self._sizes = sizes = self._totals(self._shares)
        self._trends = _trends(sizes) * ~table.categorical[:, None]
        # What the bins beyond a trend's one would explain of noise: the mean and two deviations.
        extra = np.maximum(0, np.count_nonzero(sizes, axis=1) - 2)
        self._chance = (extra + 2 * np.sqrt(2 * extra)) * (self._shares @ self._shares)

    def explained(self, response: Floats) -> Floats:
        """Each column's share of the variance of `[row, output]`, from 0 to 1.

        It is the larger of what a trend in the ranks explains, and what the bins' means explain
        beyond chance, so that a curve is seen and many levels are no advantage.
        """
        response = response - self._shares @ response
        by_trend, by_bins = np.zeros((2, len(self._codes)))
        for output in response.T:
            totals = self._totals(self._shares * output)
            by_trend += np.sum(totals * self._trends, axis=1) ** 2
            by_bins += np.sum(totals**2 / np.where(self._sizes > 0, self._sizes, 1), axis=1)
        variance = np.sum(self._shares @ response**2)
        if variance < 1e-20:
            return np.zeros(len(self._codes))
        beyond = (by_bins / variance - self._chance) / np.maximum(1 - self._chance, 1e-9)
        return np.clip(np.maximum(by_trend / variance, beyond), 0, 1)

    def fitted(self, column: int, response: Floats) -> Floats:
        """Give each row the mean response of its bin in this column."""
        codes, sizes = self._codes[column], self._sizes[column]
        totals = [np.bincount(codes, self._shares * output)[codes] for output in response.T]
        return np.column_stack(totals) / np.maximum(sizes[codes, None], np.finfo(float).tiny)

    def _totals(self, values: Floats) -> Floats:
        """Sum one value per row into `[column, bin]`."""
        width = max(1, CELLS_AT_ONCE // len(values))
        repeated, parts = np.tile(values, width), []
        for start in range(0, len(self._codes), width):
            codes = self._codes[start : start + width]
            cells = (codes + self._n_codes * np.arange(len(codes))[:, None]).ravel()
            parts.append(np.bincount(cells, repeated[: len(cells)], len(codes) * self._n_codes))
        return np.concatenate(parts, dtype=np.float64).reshape(-1, self._n_codes)


def _trends(sizes: Floats) -> Floats:
    """Each bin's standardised mean rank. Gaps, in bin 0, get the mean."""
    present = sizes * (np.arange(sizes.shape[1]) > 0)
    ranks = present.cumsum(axis=1) - present / 2 - present.sum(axis=1, keepdims=True) / 2
    ranks[:, 0] = 0
    deviation = np.sqrt(np.sum(sizes * ranks**2, axis=1, keepdims=True))
    return ranks / np.where(deviation > 0, deviation, np.inf)
