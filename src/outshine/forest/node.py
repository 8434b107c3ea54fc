"""The work on one node: sum up its rows, find its split, and divide its rows."""

from typing import NamedTuple

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.kernel import step
from outshine.forest.binning import MAX_BINS, Codes
from outshine.forest.draws import State, draw_below
from outshine.forest.histogram import (
    MIN_UNITS,
    OUTPUT_SIZE,
    UNIT,
    Packed,
    Rows,
    fill_histogram,
    pack,
    weight_of,
)
from outshine.forest.lanes import LANES
from outshine.forest.splitting import (
    Gains,
    best_cut,
    left_bins,
    random_cut,
    score_cuts,
    sort_levels,
)
from outshine.forest.trees import LEAF, Settings, TrainingSet

# Where few columns vary, a node looks beyond its candidates, up to this many.
MAX_EXTRA_CANDIDATES = 1024


class Workspace(NamedTuple):
    """One thread's buffers."""

    state: State
    bag: Indices
    row_weights: Floats
    rows: Rows
    spare_rows: Rows
    packed: Packed
    offsets: Rows
    class_offsets: Rows
    totals: Packed
    histogram: Packed
    gains: Gains
    best: Gains
    means: Floats
    orders: Codes
    candidates: Indices
    pool: Indices
    swaps: Indices
    pending: Indices

    @classmethod
    def for_sample(cls, sample: TrainingSet) -> "Workspace":
        n_columns, n_rows = sample.codes.shape
        n_outputs = max(1, sample.n_classes)
        return cls(
            state=np.empty(1, np.uint64),
            bag=np.empty(sample.units.max() + 1, np.intp),
            row_weights=np.empty(n_rows),
            rows=np.empty(n_rows + 1, np.uint32),
            spare_rows=np.empty(n_rows, np.uint32),
            packed=np.empty(n_rows, np.int64),
            offsets=np.empty(n_rows, np.uint32),
            class_offsets=np.empty(n_outputs, np.uint32),
            totals=np.empty(n_outputs, np.int64),
            histogram=np.empty((n_outputs + 1) * OUTPUT_SIZE, np.int64),
            gains=np.empty(2 * OUTPUT_SIZE, np.float32),
            best=np.empty(LANES, np.float32),
            means=np.empty(MAX_BINS),
            orders=np.empty((LANES, MAX_BINS), np.uint8),
            candidates=np.empty(LANES, np.intp),
            pool=np.arange(n_columns),
            swaps=np.empty(n_columns, np.intp),
            pending=np.empty((n_rows + 1, 4), np.intp),
        )


@step
def summarise(
    sample: TrainingSet, work: Workspace, rows: Rows, value: Floats
) -> tuple[float, float, float]:
    """Write the node's mean or class shares to `value`.

    Return its weight, and how far its farthest y and its mean lie from the first row's y. Such
    differences keep their digits however far from zero the values lie.
    """
    y, weights = sample.y, work.row_weights
    first = y[rows[0]]
    weight, total, spread = 0.0, 0.0, 0.0
    for row in rows:
        weight += weights[row]
        total += weights[row] * (y[row] - first)
        distance = abs(y[row] - first)
        spread = distance if distance > spread else spread  # `max` also looks for NaN, slowly
    shift = total / weight
    if sample.n_classes == 0:
        value[0] = first + shift
    elif sample.n_classes == 2:
        value[1] = min(max(first + shift, 0.0), 1.0)
        value[0] = 1 - value[1]
    else:
        for k in range(len(value)):
            value[k] = 0.0
        for row in rows:
            value[np.uintp(y[row])] += weights[row] / weight
    return weight, spread, shift


@step
def pack_values(
    sample: TrainingSet, work: Workspace, rows: Rows, weight: float, spread: float, shift: float
) -> None:
    """Pack the rows, centred and in units of `spread`, for one output.

    Scaling anew in each node keeps the detail among ordinary values beside a huge one.
    """
    y, weights, packed = sample.y, work.row_weights, work.packed
    first, to_units, to_spread = y[rows[0]], UNIT / weight, 1 / max(spread, 1e-307)
    total, running, rounded = 0, 0.0, 0
    for i in range(len(rows)):
        units = weights[rows[i]] * to_units
        deviation = (y[rows[i]] - first - shift) * to_spread
        # Rounding the running sum, and not each term, keeps the total at zero.
        running += units * deviation
        packed[i] = pack(int(units) + MIN_UNITS, int(running) - rounded)
        rounded = int(running)
        total += packed[i]
    work.totals[0] = total


@step
def pack_classes(
    sample: TrainingSet, work: Workspace, rows: Rows, weight: float, shares: Floats
) -> int:
    """Pack the rows with an output for each class present, and return the number of those."""
    n_outputs = 0
    for k in range(len(shares)):
        work.class_offsets[k] = n_outputs * OUTPUT_SIZE
        work.totals[k] = 0
        n_outputs += shares[k] > 0
    everyone = 0
    for i in range(len(rows)):
        work.offsets[i] = work.class_offsets[np.uintp(sample.y[rows[i]])]
        work.packed[i] = int(work.row_weights[rows[i]] * (UNIT / weight)) + MIN_UNITS
        work.totals[work.offsets[i] // OUTPUT_SIZE] += work.packed[i]
        everyone += work.packed[i]
    for output in range(n_outputs):
        work.totals[output] = pack(everyone, work.totals[output])
    return n_outputs


@step
def find_split(
    sample: TrainingSet,
    settings: Settings,
    work: Workspace,
    rows: Rows,
    n_outputs: int,
) -> tuple[int, np.uint64, float]:
    """Return the best candidate, its left bins, and its gain per unit of the node's weight.

    Candidates come in random order and the first wins a tie, so no column gains by its place.
    """
    n_columns = len(work.pool)
    limit = min(n_columns, settings.n_candidates + MAX_EXTRA_CANDIDATES)
    column, bits, top = LEAF, np.uint64(0), np.float32(0)
    n_drawn = 0
    while n_drawn < settings.n_candidates or (column == LEAF and n_drawn < limit):
        wanted = settings.n_candidates if n_drawn < settings.n_candidates else limit
        n_lanes = min(LANES, wanted - n_drawn)
        n_bins = _draw_candidates(sample, work, n_drawn, n_lanes)
        _score_candidates(sample, work, rows, n_outputs, n_lanes, n_bins)
        winner, cut = -1, -1
        for lane in range(n_lanes):
            if top > 0 and n_drawn + lane >= settings.n_candidates:
                break
            gain, lane_cut = work.best[lane], -1
            if settings.random_cuts and gain > 0:
                lane_cut = random_cut(work.histogram, lane, n_bins, work.state)
                gain = work.gains[lane_cut * LANES + lane]
            if gain > top:
                winner, cut, top = lane, lane_cut, gain
        n_drawn += n_lanes
        if winner >= 0:
            column = work.candidates[winner]
            if cut < 0:
                cut = best_cut(work.gains, winner, n_bins, top)
            weight, order = weight_of(work.totals[0]), work.orders[winner]
            ordered = not sample.categorical[column]
            bits = left_bins(work.histogram, winner, n_bins, cut, weight, order, ordered)
    for i in range(n_drawn - 1, -1, -1):  # back in order, so that a tree depends on its seed alone
        _swap(work.pool, i, work.swaps[i])
    return column, bits, np.float64(top)


@step
def _draw_candidates(sample: TrainingSet, work: Workspace, n_drawn: int, n_lanes: int) -> int:
    """Draw columns without replacement, and return the most bins that any of them has."""
    n_bins = 0
    for lane in range(LANES):
        i = n_drawn + min(lane, n_lanes - 1)  # spare lanes repeat the last column
        if lane < n_lanes:
            work.swaps[i] = i + draw_below(work.state, len(work.pool) - i)
            _swap(work.pool, i, work.swaps[i])
        work.candidates[lane] = work.pool[i]
        n_bins = max(n_bins, sample.n_bins[work.pool[i]])
    return n_bins


@step
def _score_candidates(
    sample: TrainingSet, work: Workspace, rows: Rows, n_outputs: int, n_lanes: int, n_bins: int
) -> None:
    histogram = work.histogram
    fill_histogram(histogram, sample.codes, work.candidates, n_lanes, rows, work.packed,
                   work.offsets, n_outputs, n_bins)  # fmt: skip
    has_gaps = False
    for lane in range(n_lanes):
        if sample.categorical[work.candidates[lane]]:
            by = draw_below(work.state, n_outputs)
            sort_levels(histogram, lane, n_outputs, n_bins, by, work.means, work.orders[lane])
        else:
            has_gaps |= histogram[lane] != 0
    score_cuts(histogram, work.totals[:n_outputs], n_bins, has_gaps, work.gains, work.best)


@step
def _swap(values: Indices, i: int, j: int) -> None:
    values[i], values[j] = values[j], values[i]


@step
def partition(codes: Codes, bits: np.uint64, rows: Rows, spare: Rows) -> int:
    """Move the rows that go left to the front, keeping their order, and return their number."""
    n_left, n_right, one = np.uintp(0), np.uintp(0), np.uintp(1)
    for i in range(len(rows)):
        # Writing to both sides costs less than a branch that goes either way.
        row = rows[i]
        rows[n_left] = spare[n_right] = row
        goes_left = (bits >> np.uint64(codes[row])) & one
        n_left += goes_left
        n_right += one - goes_left
    for i in range(n_right):
        rows[n_left + np.uintp(i)] = spare[i]
    return int(np.intp(n_left))
