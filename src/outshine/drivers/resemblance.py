"""Whether two columns look alike, in any shape: their largest correlation under any scoring."""

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.drivers.columns import Columns
from outshine.drivers.terms import polynomials

ALIKE, RELATED = 0.5, 0.4
# Coarse bins keep chance resemblance well under `ALIKE`.
N_BINS, N_BINS_IF_SHORT, SHORT = 8, 4, 200
COMPARED_MEMBERS = 10  # of a family


class LookAlikes:
    """Compares units. Two families are alike if any of their members are."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self._codes: dict[int, Indices] = {}

    def possible(self, units: Indices) -> Mask:
        """`[unit, unit]`: false for plain numbers whose slopes and bends hardly correlate."""
        columns = self.columns
        _, leaders, sizes = np.unique(columns.unit, return_index=True, return_counts=True)
        chosen = leaders[units]
        shapes = polynomials(columns, chosen, 2).reshape(-1, columns.n_rows)
        squares = (shapes @ shapes.T / columns.n_rows) ** 2
        related = sum(squares[i::2, j::2] for i in range(2) for j in range(2)) >= RELATED**2
        is_odd = (sizes[units] > 1) | (columns.n_levels[chosen] > 0) | columns.has_gaps[chosen]
        return np.asarray(related | is_odd | is_odd[:, None])

    def among(self, lead: int, others: Indices) -> Mask:
        """Which of `others` resemble `lead`."""
        theirs = [self.codes(unit) for unit in others.tolist()]
        owners = np.repeat(np.arange(len(others)), [len(codes) for codes in theirs])
        stacked, is_alike = np.concatenate(theirs), np.zeros(len(others), bool)
        for codes in self.codes(lead):
            is_alike[owners[resemblances(codes, stacked, at_least=ALIKE) > 0]] = True
        return is_alike

    def codes(self, unit: int) -> Indices:
        """`[member, row]`."""
        if unit not in self._codes:
            members = np.flatnonzero(self.columns.unit == unit)[:COMPARED_MEMBERS]
            self._codes[unit] = np.array([coarse_codes(self.columns, j) for j in members])
        return self._codes[unit]


def coarse_codes(columns: Columns, column: int) -> Indices:
    """Number a column's levels or quantile bins from 0. Gaps are one more."""
    if columns.n_levels[column]:
        return columns.values[column].astype(np.intp)
    n_bins = N_BINS_IF_SHORT if columns.n_rows < SHORT else N_BINS
    known = ~columns.gaps[column]
    # Mean ranks are multiples of a half, so counting them needs no sort.
    ranks = columns.ranks[column, known].astype(np.float64)
    places = np.rint(2 * len(ranks) * ranks).astype(np.intp)
    counts = np.bincount(places)
    bins = np.cumsum(counts > 0) - 1
    if bins.max(initial=0) >= n_bins:
        bins = (np.cumsum(counts) * n_bins - 1) // len(ranks)
    codes = np.full(columns.n_rows, bins.max(initial=-1) + 1)
    codes[known] = bins[places]
    return codes


def resemblances(codes: Indices, others: Indices, at_least: float) -> Floats:
    """The maximal correlation of `codes` with each of `others`, or 0 where it is not `at_least`."""
    height, width = codes.max() + 1, others.max() + 1
    cells = others + codes * width + (np.arange(len(others)) * height * width)[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(others) * height * width)
    shares = counts.reshape(len(others), height, width) / len(codes)
    expected = shares.sum(axis=2, keepdims=True) * shares.sum(axis=1, keepdims=True)
    contrasts = (shares - expected) / np.sqrt(np.where(expected > 0, expected, 1))
    # The sum of all squared singular values rules out most pairs without finding the largest.
    possible = np.sum(contrasts**2, axis=(1, 2)) >= at_least**2
    largest = np.zeros(len(others))
    largest[possible] = np.linalg.svd(contrasts[possible], compute_uv=False)[:, 0]
    return np.where(largest >= at_least, largest, 0)
