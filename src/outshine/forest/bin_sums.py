"""Totals over the rows of each bin, for every column."""

import numpy as np

from outshine.core.arrays import Floats
from outshine.core.kernel import kernel
from outshine.core.parallel import count_threads, map_threads
from outshine.forest.binning import MAX_BINS, Codes

CELLS_PER_CALL = 2**26  # for which Ctrl-C must wait
CELLS_PER_THREAD = 2**22  # fewer take less time than starting one


def sums_by_bin(codes: Codes, values: Floats, n_jobs: int | None = 1) -> Floats:
    """Return `[column, bin]`: the total of `values` over the bin's rows."""
    totals = np.zeros((len(codes), MAX_BINS))
    spans = column_spans(codes, min(count_threads(n_jobs), codes.size // CELLS_PER_THREAD))
    map_threads(lambda span: _add_by_bin(codes[span], values, totals[span]), spans, n_jobs)
    return totals


def column_spans(codes: Codes, at_least: int = 1) -> list[slice]:
    n_columns, n_rows = codes.shape
    width = max(1, min(CELLS_PER_CALL // n_rows, -(-n_columns // max(1, at_least))))
    return [slice(start, start + width) for start in range(0, n_columns, width)]


@kernel
def _add_by_bin(codes: Codes, values: Floats, totals: Floats) -> None:
    # Four columns at a time, or one with a pile of equal values would wait for each sum in turn.
    whole = len(codes) // 4 * 4
    for j in range(0, whole, 4):
        a, b, c, d = codes[j], codes[j + 1], codes[j + 2], codes[j + 3]
        of_a, of_b, of_c, of_d = totals[j], totals[j + 1], totals[j + 2], totals[j + 3]
        for row in range(len(values)):
            value = values[row]
            of_a[a[row]] += value
            of_b[b[row]] += value
            of_c[c[row]] += value
            of_d[d[row]] += value
    for j in range(whole, len(codes)):
        for row in range(len(values)):
            totals[j, codes[j, row]] += values[row]
