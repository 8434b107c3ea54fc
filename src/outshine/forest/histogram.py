"""One node's totals per bin, for eight candidate columns at a time.

A row's weight and its weighted target are rounded to 32-bit integers and packed into one word.
One add then updates both, and sums are exact, whatever their order. A histogram is flat:
`[output, bin, lane]`. Regression and two classes have one output; more classes have one each.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from outshine.core.arrays import Indices
from outshine.core.kernel import step
from outshine.forest.binning import MAX_BINS, Codes
from outshine.forest.lanes import LANES, broadcast, load, store

Packed: TypeAlias = NDArray[np.int64]
Rows: TypeAlias = NDArray[np.uint32]

UNIT = 2**30  # a node's whole weight, leaving room for rounding
MIN_UNITS = 2  # added to each row's weight, so that none rounds away
OUTPUT_SIZE = MAX_BINS * LANES


@step
def pack(weight: int, total: int) -> int:
    return (total << 32) + weight


@step
def weight_of(packed: int) -> int:
    return packed & 0xFFFFFFFF


@step
def total_of(packed: int) -> int:
    return packed >> 32


@step
def fill_histogram(
    histogram: Packed,
    codes: Codes,
    candidates: Indices,
    n_lanes: int,
    rows: Rows,
    packed: Packed,
    offsets: Rows,
    n_outputs: int,
    n_bins: int,
) -> None:
    """Overwrite `histogram`. `packed` and `offsets` (of each row's output) follow `rows`."""
    clear(histogram, n_outputs, n_bins)
    # Unsigned indices spare Numba its check for negative ones, which would double the work.
    columns = (
        codes[candidates[0]], codes[candidates[1]], codes[candidates[2]], codes[candidates[3]],
        codes[candidates[4]], codes[candidates[5]], codes[candidates[6]], codes[candidates[7]],
    )  # fmt: skip
    if n_outputs == 1:
        for i in range(len(rows)):
            _add_row(histogram, columns, n_lanes, rows[i], np.uintp(0), packed[i])
    else:
        for i in range(len(rows)):
            _add_row(histogram, columns, n_lanes, rows[i], np.uintp(offsets[i]), packed[i])
        one_against_rest(histogram, n_outputs, n_bins)


@step
def clear(histogram: Packed, n_outputs: int, n_bins: int) -> None:
    zeros = broadcast(np.int64(0))
    for output in range(n_outputs):
        for code in range(n_bins):
            store(histogram, output * OUTPUT_SIZE + code * LANES, zeros)


@step
def _add_row(
    histogram: Packed,
    columns: tuple[Codes, ...],
    n_lanes: int,
    row: int,
    offset: np.uintp,
    packed: int,
) -> None:
    width = np.uintp(LANES)
    histogram[offset + width * columns[0][row] + np.uintp(0)] += packed
    histogram[offset + width * columns[1][row] + np.uintp(1)] += packed
    histogram[offset + width * columns[2][row] + np.uintp(2)] += packed
    histogram[offset + width * columns[3][row] + np.uintp(3)] += packed
    if n_lanes <= 4:
        return
    histogram[offset + width * columns[4][row] + np.uintp(4)] += packed
    histogram[offset + width * columns[5][row] + np.uintp(5)] += packed
    if n_lanes <= 6:
        return
    histogram[offset + width * columns[6][row] + np.uintp(6)] += packed
    histogram[offset + width * columns[7][row] + np.uintp(7)] += packed


@step
def one_against_rest(histogram: Packed, n_outputs: int, n_bins: int) -> None:
    """Turn each class's weights into (weight of all classes, weight of this one)."""
    high = broadcast(np.int64(1 << 32))
    for code in range(n_bins):
        everyone = broadcast(np.int64(0))
        for output in range(n_outputs):
            everyone = everyone + load(histogram, output * OUTPUT_SIZE + code * LANES)
        for output in range(n_outputs):
            at = output * OUTPUT_SIZE + code * LANES
            store(histogram, at, everyone + load(histogram, at) * high)
