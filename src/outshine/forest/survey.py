"""What each column would gain as a split, in the nodes of shallow trees that are cut at random.

Every candidate at a node, and not only the winner, is credited with its mean gain over all cuts.
That mean is an Anderson–Darling statistic.
"""

import math
from typing import NamedTuple

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.kernel import kernel, step
from outshine.core.parallel import stop_if_abandoned
from outshine.core.seeds import draw_seed
from outshine.forest.bundles import NO_COLUMN, Bundles
from outshine.forest.draws import draw_below
from outshine.forest.lanes import LANES
from outshine.forest.node import MAX_EXTRA_CANDIDATES, partition
from outshine.forest.splitting import sort_levels
from outshine.forest.survey_node import (
    Buffers,
    PackedTarget,
    fill_lanes,
    random_split,
    sum_gains,
    sum_up,
)
from outshine.forest.trees import TrainingSet

CELLS_PER_CALL = 2**25  # at the roots; about a tenth of a second, for which Ctrl-C must wait


class Shape(NamedTuple):
    """Nodes of `min_rows` or more, on `n_levels` levels, each with `n_candidates`.

    A node splits on the best of its first `n_rivals`. With `n_favourites`, those come from that
    many columns that have gained most so far.
    """

    n_candidates: int
    n_levels: int
    min_rows: int
    n_rivals: int = 1
    n_favourites: int = 0


class Survey:
    """Adds up, tree by tree, what the columns of a sample would gain. All rows are in each tree."""

    def __init__(self, sample: TrainingSet, rng: np.random.Generator) -> None:
        self._sample, self._target = sample, PackedTarget.of(sample)
        self._buffers, self._tally = Buffers.for_sample(sample), np.zeros((len(sample.codes), 2))
        self._buffers.state[0] = draw_seed(rng)
        # In a random order, so that no column gains by its place, even in a tie.
        self._order = rng.permutation(len(sample.codes))
        # A bundle takes as long to score as its column with the most bins.
        by_bins = np.argsort(sample.n_bins[self._order].astype(np.uint8), kind="stable")
        columns = np.full((-(-len(by_bins) // LANES), LANES), NO_COLUMN)
        columns.ravel()[: len(by_bins)] = self._order[by_bins]
        self._bundles = self._bundled(columns[rng.permutation(len(columns))])

    @property
    def gains(self) -> Floats:
        """Each column's chi-squared, averaged over its nodes as a fourth power.

        That lets the few nodes where a column matters outweigh the many where it does not.
        """
        counts, powers = self._tally.T
        mean = np.sqrt(np.sqrt(powers / np.maximum(counts, 1)))
        return mean / np.maximum(1, self._sample.n_bins - 2)

    def add_trees(self, shape: Shape, n_trees: int) -> None:
        favourites = self._bundled(self._favourites(shape.n_favourites))
        n_rows, n_outputs = len(self._sample.y), len(self._buffers.sums)
        size = max(1, CELLS_PER_CALL // (shape.n_candidates * (n_rows + n_outputs)))
        for done in range(0, n_trees, size):
            stop_if_abandoned()
            _add_trees(self._sample, self._target, shape, min(size, n_trees - done),
                       self._bundles, favourites, self._buffers, self._tally)  # fmt: skip

    def _favourites(self, count: int) -> Indices:
        """`[bundle, lane]`, with each of the strongest columns equally often."""
        if 0 < count < len(self._order):
            places = np.sort(np.argpartition(-self.gains[self._order], count)[:count])
            best = self._order[places]
        else:
            best = self._order[:count]
        return np.resize(best, (math.lcm(len(best), LANES) // LANES, LANES))

    def _bundled(self, columns: Indices) -> Bundles:
        has_one_output = len(self._buffers.sums) == 1
        return Bundles.of(self._sample, columns, self._target.packed if has_one_output else None)


def root_gains(sample: TrainingSet) -> Floats:
    """Each column's gain on all rows."""
    survey = Survey(sample, np.random.default_rng(0))
    survey.add_trees(Shape(len(sample.codes), n_levels=1, min_rows=2), n_trees=1)
    return survey.gains


@kernel
def _add_trees(
    sample: TrainingSet,
    target: PackedTarget,
    shape: Shape,
    n_trees: int,
    everyone: Bundles,
    favourites: Bundles,
    buffers: Buffers,
    tally: Floats,
) -> None:
    """A node's candidates are a bundle of favourites, if any, and a run of bundles of everyone."""
    rows, pending, state = buffers.rows, buffers.pending, buffers.state
    n_bundles, first_turn = len(everyone.columns), -1 if len(favourites.columns) else 0
    n_turns = min(n_bundles, (shape.n_candidates + LANES - 1) // LANES)
    most_turns = min(n_bundles, n_turns + MAX_EXTRA_CANDIDATES // LANES)
    for _ in range(n_trees):
        for row in range(len(rows)):
            rows[row] = row
        _push(pending[0], 0, len(rows), 1)
        n_pending = 1
        while n_pending:
            n_pending -= 1
            start, end, level = pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 2]
            if end - start < shape.min_rows:
                continue
            n_outputs, impurity = sum_up(target, rows[start:end], buffers)
            if impurity == 0:
                continue
            to_chi_squared, place = (end - start) / impurity, draw_below(state, n_bundles)
            splits = level < shape.n_levels and end - start > shape.min_rows
            winner, bins, top, n_rivals = NO_COLUMN, np.uint64(0), 0.0, 0
            for turn in range(first_turn, most_turns):
                if turn >= n_turns and not (splits and winner == NO_COLUMN):
                    break
                bundles, bundle = everyone, (place + turn) % n_bundles
                if turn < 0:
                    bundles, bundle = favourites, draw_below(state, len(favourites.columns))
                columns, n_bins = bundles.columns[bundle], bundles.n_bins[bundle]
                fill_lanes(bundles, bundle, target, start, end, n_outputs, buffers)
                for lane in range(LANES if bundles.has_levels[bundle] else 0):
                    if sample.categorical[columns[lane]]:
                        n_levels, by = sample.n_bins[columns[lane]], draw_below(state, n_outputs)
                        sort_levels(buffers.histogram, lane, n_outputs, n_levels, by,
                                    buffers.means, buffers.orders[lane])  # fmt: skip
                sum_gains(n_outputs, n_bins, buffers)
                for lane in range(LANES):
                    if columns[lane] != NO_COLUMN:
                        entry = tally[columns[lane]]
                        statistic = buffers.gains[lane] * to_chi_squared
                        entry[0] += 1
                        entry[1] += (statistic * statistic) * (statistic * statistic)
                if not splits or (winner != NO_COLUMN and n_rivals >= shape.n_rivals):
                    continue
                # An odd stride reaches every lane, and no lane gains by its neighbours.
                first_lane, stride = draw_below(state, LANES), 1 + 2 * draw_below(state, LANES)
                for k in range(LANES):
                    lane = (first_lane + k * stride) % LANES
                    n_rivals += 1
                    if columns[lane] != NO_COLUMN and buffers.gains[lane] > 0:
                        is_sorted = sample.categorical[columns[lane]]
                        left, gain = random_split(lane, n_outputs, n_bins, is_sorted, buffers)
                        if gain > top:
                            winner, bins, top = columns[lane], left, gain
                    if winner != NO_COLUMN and n_rivals >= shape.n_rivals:
                        break
            if winner != NO_COLUMN:
                codes = sample.codes[winner]
                middle = start + partition(codes, bins, rows[start:end], buffers.spare_rows)
                _push(pending[n_pending], middle, end, level + 1)
                _push(pending[n_pending + 1], start, middle, level + 1)
                n_pending += 2


@step
def _push(entry: Indices, start: int, end: int, level: int) -> None:
    entry[0], entry[1], entry[2] = start, end, level
