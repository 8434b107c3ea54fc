"""Columns in bundles of eight, with each row's codes side by side.

A small node's rows lie far apart. In a bundle, one read from memory serves eight candidates.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from outshine.core.arrays import Indices, Mask
from outshine.core.kernel import kernel, step
from outshine.forest.binning import Codes
from outshine.forest.histogram import Packed
from outshine.forest.lanes import LANES
from outshine.forest.trees import TrainingSet

Words = NDArray[np.uint64]

NO_COLUMN = -1  # fills the last bundle; its lane holds the table's last column once more
# In a shorter table, the roots' histograms take more memory and time than its rows do.
ROWS_FOR_ROOTS = 200


class Bundles(NamedTuple):
    """`columns` is `[bundle, lane]`, and `codes` is `[bundle, row]` with a byte for each lane.

    `roots` may hold each bundle's histogram of all rows. `n_bins` is its columns' largest.
    """

    columns: Indices
    codes: Words
    n_bins: Indices
    has_levels: Mask
    roots: Packed

    @classmethod
    def of(cls, sample: TrainingSet, columns: Indices, packed: Packed | None) -> "Bundles":
        """Given the rows' `packed` values, the roots are filled too if that pays."""
        n_rows, n_bins = len(sample.y), sample.n_bins[columns].max(axis=1, initial=0)
        if packed is None or n_rows < ROWS_FOR_ROOTS:
            packed = np.empty(0, np.int64)
        roots = np.zeros(
            (len(columns) if len(packed) else 0, n_bins.max(initial=0) * LANES), np.int64
        )
        codes = np.empty((len(columns), n_rows), np.uint64)
        _interleave(sample.codes, columns, packed, codes, roots)
        has_levels = np.asarray(sample.categorical[columns].any(axis=1))
        return cls(columns, codes, n_bins, has_levels, roots)


@kernel
def _interleave(codes: Codes, columns: Indices, packed: Packed, into: Words, roots: Packed) -> None:
    for bundle in range(len(columns)):
        j, lanes = columns[bundle], into[bundle]
        a, b, c, d = codes[j[0]], codes[j[1]], codes[j[2]], codes[j[3]]
        e, f, g, h = codes[j[4]], codes[j[5]], codes[j[6]], codes[j[7]]
        for row in range(len(a)):
            word = np.uint64(0)
            for code in (h[row], g[row], f[row], e[row], d[row], c[row], b[row], a[row]):
                word = (word << np.uint64(8)) | np.uint64(code)
            lanes[row] = word
        for row in range(len(packed)):
            add_row(roots[bundle], lanes, row, np.uintp(0), packed[row])


@step
def add_row(histogram: Packed, codes: Words, row: int, offset: np.uintp, packed: int) -> None:
    """Add a row of one bundle to the output that starts at `offset`."""
    word = codes[row]
    for lane in range(LANES):
        code = (word >> np.uint64(8 * lane)) & np.uint64(0xFF)
        histogram[offset + np.uintp(LANES) * code + np.uintp(lane)] += packed
