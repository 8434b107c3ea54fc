"""Permutation importance: how much worse a tree does when one column comes from another row."""

from typing import NamedTuple

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.kernel import kernel, step
from outshine.forest.draws import State, draw_bag, draw_below
from outshine.forest.trees import LEAF, TrainingSet, Trees


class Buffers(NamedTuple):
    state: State
    bag: Indices
    rows: Indices
    donors: Indices
    last_visit: Indices


def permutation_importance(trees: Trees, sample: TrainingSet, n_draws: int = 0) -> Floats:
    """Return, for each tree and column, the rise in mean squared error (for classes, Brier's).

    With the `n_draws` that grew the trees on `sample`, each is scored on the units that it did
    not draw. With 0, all are scored on every row, as suits a sample that was held out.
    """
    n_columns, n_rows = sample.codes.shape
    buffers = Buffers(
        state=np.empty(1, np.uint64),
        bag=np.empty(sample.units.max() + 1, np.intp),
        rows=np.empty(n_rows, np.intp),
        donors=np.empty(n_rows, np.intp),
        last_visit=np.full(n_columns, -1),
    )
    rises = np.zeros((len(trees.seeds), n_columns))
    _measure(trees, sample, int(n_draws), buffers, rises)
    return rises


@kernel
def _measure(
    trees: Trees, sample: TrainingSet, n_draws: int, buffers: Buffers, rises: Floats
) -> None:
    for tree in range(len(trees.seeds)):
        buffers.state[0] = trees.seeds[tree]
        n_rows, weight = _pair_rows(sample, n_draws, buffers)
        for i in range(n_rows):
            _measure_row(trees, sample, buffers, tree, i, weight, rises[tree])


@step
def _pair_rows(sample: TrainingSet, n_draws: int, buffers: Buffers) -> tuple[int, float]:
    """List the rows to score and a shuffle of them. Return their number and weight."""
    draw_bag(buffers.state, n_draws, buffers.bag)
    n_rows, weight = 0, 0.0
    for row in range(len(sample.y)):
        if n_draws == 0 or buffers.bag[sample.units[row]] == 0:
            place = draw_below(buffers.state, n_rows + 1)
            buffers.rows[n_rows] = row
            buffers.donors[n_rows] = buffers.donors[place]
            buffers.donors[place] = row
            n_rows += 1
            weight += sample.weights[row]
    return n_rows, weight


@step
def _measure_row(
    trees: Trees,
    sample: TrainingSet,
    buffers: Buffers,
    tree: int,
    i: int,
    weight: float,
    rises: Floats,
) -> None:
    """Only the columns on a row's path matter to it, from where the donor first turns away."""
    row, donor, node = buffers.rows[i], buffers.donors[i], trees.roots[tree]
    visit, share = tree * len(sample.y) + i, sample.weights[row] / weight
    error = _error(trees, sample, node, row, LEAF, donor)
    while trees.column[node] != LEAF:
        column = trees.column[node]
        ours = _child(trees, node, sample.codes[column, row])
        theirs = _child(trees, node, sample.codes[column, donor])
        if ours != theirs and buffers.last_visit[column] != visit:
            buffers.last_visit[column] = visit
            rises[column] += share * (_error(trees, sample, theirs, row, column, donor) - error)
        node = ours


@step
def _error(
    trees: Trees, sample: TrainingSet, node: int, row: int, swapped: int, donor: int
) -> float:
    """Send a row down from `node`, with the donor's code in one column, and score its leaf."""
    while trees.column[node] != LEAF:
        column = trees.column[node]
        code = sample.codes[np.uintp(column), np.uintp(donor if column == swapped else row)]
        node = _child(trees, node, code)
    error = 0.0
    for k in range(trees.value.shape[1]):
        truth = np.float64(sample.y[row] == k) if sample.n_classes else sample.y[row]
        error += (trees.value[node, k] - truth) ** 2
    return error


@step
def _child(trees: Trees, node: int, code: int) -> int:
    goes_right = ~trees.left_bins[np.uintp(node)] >> np.uint64(code) & np.uint64(1)
    return trees.child[np.uintp(node)] + np.intp(goes_right)
