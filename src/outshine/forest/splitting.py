"""From a histogram to the gain of every cut, and from a cut to the set of bins that go left."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from outshine.core.arrays import Floats
from outshine.core.kernel import step
from outshine.forest.binning import MAX_BINS, MISSING, Codes
from outshine.forest.draws import State, draw_below
from outshine.forest.histogram import OUTPUT_SIZE, Packed, total_of, weight_of
from outshine.forest.lanes import LANES, as_float, broadcast, halves, load, maximum, store

Gains: TypeAlias = NDArray[np.float32]
"""Flat `[cut, lane]`. Cut c sends bins 0 to c left; cut MAX_BINS + c sends gaps right instead."""


@step
def score_cuts(
    histogram: Packed, totals: Packed, n_bins: int, has_gaps: bool, gains: Gains, best: Gains
) -> None:
    """Overwrite `gains`, and `best` with each lane's largest.

    A gain is the fall in the sum of squares (for classes, in Gini impurity), over the node's
    weight. `totals` holds the whole node, for each output. A single output must be centred.
    """
    top = broadcast(np.float32(0))
    for gaps_right in range(1 + has_gaps):
        cuts = gaps_right * OUTPUT_SIZE
        for output in range(len(totals)):
            weight = weight_of(totals[output])
            mean = broadcast(np.float32(total_of(totals[output]) / weight))
            # Each side is one unit short, so a cut with an empty side has a gain below zero.
            both_sides = broadcast(np.int32(weight - 2))
            left_weight, left_total = broadcast(np.int32(-1)), broadcast(np.int32(0))
            for code in range(gaps_right, n_bins):
                bin_weight, bin_total = halves(load(histogram, output * OUTPUT_SIZE + code * LANES))
                left_weight, left_total = left_weight + bin_weight, left_total + bin_total
                left, right = as_float(left_weight), as_float(both_sides - left_weight)
                excess = as_float(left_total)
                if len(totals) == 1:
                    gain = excess * excess / (left * right)
                else:
                    excess = excess - left * mean
                    gain = excess * excess / (left * right)
                    if output:
                        gain = gain + load(gains, cuts + code * LANES)
                store(gains, cuts + code * LANES, gain)
                top = maximum(top, gain)
    store(best, 0, top)


@step
def best_cut(gains: Gains, lane: int, n_bins: int, gain: np.float32) -> int:
    """Return the first cut that has this gain."""
    for cut in range(n_bins):
        if gains[cut * LANES + lane] == gain:
            return cut
    cut = MAX_BINS + 1
    while gains[cut * LANES + lane] != gain:
        cut += 1
    return cut


@step
def random_cut(histogram: Packed, lane: int, n_bins: int, state: State) -> int:
    """Draw a cut between the lane's lowest and highest occupied bins, as extra trees do."""
    low, high = 0, n_bins - 1
    while histogram[low * LANES + lane] == 0:
        low += 1
    while histogram[high * LANES + lane] == 0:
        high -= 1
    return low + draw_below(state, high - low)


@step
def sort_levels(
    histogram: Packed, lane: int, n_outputs: int, n_bins: int, by: int, means: Floats, order: Codes
) -> None:
    """Reorder a categorical lane's bins by the mean of output `by`, and record the order.

    With one output, the best cut in this order is the best of all subsets (Fisher 1958).
    """
    for code in range(n_bins):
        packed = histogram[by * OUTPUT_SIZE + code * LANES + lane]
        mean = total_of(packed) / weight_of(packed) if packed else np.inf
        place = code
        while place and means[place - 1] > mean:
            means[place], order[place] = means[place - 1], order[place - 1]
            place -= 1
        means[place], order[place] = mean, code
    for output in range(n_outputs):
        first = output * OUTPUT_SIZE + lane
        spare = n_outputs * OUTPUT_SIZE
        for code in range(n_bins):
            histogram[spare + code] = histogram[first + code * LANES]
        for code in range(n_bins):
            histogram[first + code * LANES] = histogram[spare + order[code]]


@step
def left_bins(
    histogram: Packed, lane: int, n_bins: int, cut: int, weight: int, order: Codes, ordered: bool
) -> np.uint64:
    """Return the bins that go left, as bits; `order` applies unless the column is `ordered`.

    New rows may fall in bins that are empty here. Between two numbers they go to the nearer
    one; gaps and unseen levels follow the heavier side.
    """
    gaps_right, cut = cut >= MAX_BINS, cut % MAX_BINS
    one, bits, empty, left_weight = np.uint64(1), np.uint64(0), np.uint64(0), 0
    if ordered:
        following = cut + 1
        while following < n_bins - 1 and histogram[following * LANES + lane] == 0:
            following += 1
        if cut != MISSING:
            cut = (cut + following - 1) // 2
        for code in range(gaps_right, cut + 1):
            left_weight += weight_of(histogram[code * LANES + lane])
        bits = (one << np.uint64(cut + 1)) - np.uint64(2)
        if histogram[lane] == 0:
            empty = one
        elif not gaps_right:
            bits |= one
    else:
        for place in range(n_bins):
            packed, bit = histogram[place * LANES + lane], one << np.uint64(order[place])
            if packed == 0:
                empty |= bit
            elif gaps_right <= place <= cut:
                bits |= bit
                left_weight += weight_of(packed)
    return bits | empty if 2 * left_weight > weight else bits
