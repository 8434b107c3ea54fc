"""The survey's work on one node: sum up its rows, score eight candidates, and draw a split."""

from typing import NamedTuple

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.kernel import step
from outshine.forest.binning import MAX_BINS, Codes
from outshine.forest.bundles import Bundles, add_row
from outshine.forest.draws import State
from outshine.forest.histogram import (
    MIN_UNITS,
    OUTPUT_SIZE,
    UNIT,
    Packed,
    Rows,
    clear,
    one_against_rest,
    total_of,
    weight_of,
)
from outshine.forest.lanes import LANES, as_float, broadcast, halves, load, maximum, prefetch, store
from outshine.forest.splitting import Gains, random_cut
from outshine.forest.trees import TrainingSet

# With less of its mean square left as variance, a node is pure as far as 32 bits can tell.
PURE = 1e-6
FINE = 2**30  # squares are integers in this part of a unit, which add faster than floats


class PackedTarget(NamedTuple):
    """Each row's weight and weighted target, packed; its weighted square; and its output.

    A quantity or two classes have one output. More have one each, and only weights are packed.
    """

    packed: Packed
    squares: Packed
    outputs: Rows

    @classmethod
    def of(cls, sample: TrainingSet) -> "PackedTarget":
        units = (sample.weights * (UNIT / sample.weights.sum())).astype(np.int64) + MIN_UNITS
        if sample.n_classes > 2:
            return cls(units, units * FINE, sample.y.astype(np.uint32))
        centred = sample.y - np.sum(units * sample.y) / units.sum()
        totals = np.rint(centred * (units / (np.abs(centred).max() or 1))).astype(np.int64)
        squares = np.rint(totals**2 / units * FINE).astype(np.int64)
        return cls((totals << 32) + units, squares, np.zeros(len(units), np.uint32))


class Buffers(NamedTuple):
    """One thread's. A node is a stretch of `rows`.

    `sums` has each output's packed total in the node. Those that have rows there get the next
    free place in `histogram`: `offsets` says which, and `totals` follows those places.
    """

    state: State
    rows: Rows
    spare_rows: Rows
    pending: Indices
    sums: Packed
    offsets: Rows
    totals: Packed
    histogram: Packed
    gains: Gains
    means: Floats
    orders: Codes

    @classmethod
    def for_sample(cls, sample: TrainingSet) -> "Buffers":
        n_rows, n_outputs = len(sample.y), sample.n_classes if sample.n_classes > 2 else 1
        return cls(
            state=np.empty(1, np.uint64),
            rows=np.empty(n_rows, np.uint32),
            spare_rows=np.empty(n_rows, np.uint32),
            pending=np.empty((n_rows + 1, 3), np.intp),
            sums=np.empty(n_outputs, np.int64),
            offsets=np.empty(n_outputs, np.uint32),
            totals=np.empty(n_outputs + 1, np.int64),
            histogram=np.empty((n_outputs + 1) * OUTPUT_SIZE, np.int64),
            gains=np.empty(LANES, np.float32),
            means=np.empty(MAX_BINS),
            orders=np.empty((LANES, MAX_BINS), np.uint8),
        )


@step
def sum_up(target: PackedTarget, rows: Rows, buffers: Buffers) -> tuple[int, float]:
    """Return the number of outputs with rows, and the variance or Gini impurity (0 if pure)."""
    sums, everyone, squares = buffers.sums, 0, 0
    for row in rows:
        everyone += target.packed[row]
        squares += target.squares[row]
    weight, n_outputs = weight_of(everyone), 0
    if len(sums) == 1:
        buffers.totals[0], n_outputs = everyone, 1
    else:
        for output in range(len(sums)):
            sums[output] = 0
        for row in rows:
            sums[target.outputs[row]] += target.packed[row]
        for output in range(len(sums)):
            buffers.offsets[output] = n_outputs * OUTPUT_SIZE
            buffers.totals[n_outputs] = (sums[output] << 32) + weight
            n_outputs += sums[output] > 0
    impurity = mean_square = squares / FINE / weight
    for output in range(n_outputs):
        mean = total_of(buffers.totals[output]) / weight
        impurity -= mean * mean
    # A packed target's rounding follows the weights, and below this could add up to a chi-squared.
    rounding = len(rows) * (len(rows) / weight) * (len(rows) / weight) if len(sums) == 1 else 0.0
    least = max(PURE * mean_square, rounding)
    return n_outputs, impurity if impurity > least else 0.0


@step
def fill_lanes(
    bundles: Bundles,
    bundle: int,
    target: PackedTarget,
    start: int,
    end: int,
    n_outputs: int,
    buffers: Buffers,
) -> None:
    """Overwrite the histogram. That of a large node is the root's, less the other rows."""
    histogram, rows, packed = buffers.histogram, buffers.rows, target.packed
    codes, n_bins = bundles.codes[bundle], bundles.n_bins[bundle]
    following = bundles.codes[bundle + 1 if bundle + 1 < len(bundles.codes) else 0]
    is_large = len(bundles.roots) > 0 and 2 * (end - start) > len(rows)
    if is_large:
        for code in range(n_bins):
            store(histogram, code * LANES, load(bundles.roots[bundle], code * LANES))
    else:
        clear(histogram, n_outputs, n_bins)
    if n_outputs > 1:
        for row in rows[start:end]:
            prefetch(following, row)
            offset = np.uintp(buffers.offsets[target.outputs[row]])
            add_row(histogram, codes, row, offset, packed[row])
        one_against_rest(histogram, n_outputs, n_bins)
        return
    sign = -1 if is_large else 1
    for side in range(1 + is_large):
        for row in rows[end:] if side else rows[:start] if is_large else rows[start:end]:
            prefetch(following, row)  # which halves the time on a long table
            add_row(histogram, codes, row, np.uintp(0), sign * packed[row])


@step
def sum_gains(n_outputs: int, n_bins: int, buffers: Buffers) -> None:
    """Overwrite `gains` with each lane's total over the cuts of `score_cuts` with gaps left."""
    histogram, totals = buffers.histogram, buffers.totals
    total = zeros = broadcast(np.float32(0))
    for output in range(n_outputs):
        weight = weight_of(totals[output])
        mean = broadcast(np.float32(total_of(totals[output]) / weight))
        both_sides = broadcast(np.int32(weight - 2))
        left_weight, left_total = broadcast(np.int32(-1)), broadcast(np.int32(0))
        for code in range(n_bins - 1):
            bin_weight, bin_total = halves(load(histogram, output * OUTPUT_SIZE + code * LANES))
            left_weight, left_total = left_weight + bin_weight, left_total + bin_total
            left, right = as_float(left_weight), as_float(both_sides - left_weight)
            excess = as_float(left_total) - left * mean
            total = total + maximum(excess * excess / (left * right), zeros)
    store(buffers.gains, 0, total)


@step
def random_split(
    lane: int, n_outputs: int, n_bins: int, is_sorted: bool, buffers: Buffers
) -> tuple[np.uint64, float]:
    """Draw a cut in a lane with two bins or more. Return the left bins as bits, and the gain."""
    histogram, bins, gain = buffers.histogram, np.uint64(0), 0.0
    cut = random_cut(histogram, lane, n_bins, buffers.state)
    for place in range(cut + 1):
        bins |= np.uint64(1) << np.uint64(buffers.orders[lane, place] if is_sorted else place)
    for output in range(n_outputs):
        left, node = 0, buffers.totals[output]
        for place in range(cut + 1):
            left += histogram[output * OUTPUT_SIZE + place * LANES + lane]
        excess = total_of(left) - total_of(node) * weight_of(left) / weight_of(node)
        gain += excess * excess / weight_of(left) / weight_of(node - left)
    return bins, gain
