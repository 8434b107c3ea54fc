"""Grows trees, a batch at a time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from outshine.core.arrays import Floats, Indices
from outshine.core.kernel import kernel, step
from outshine.forest.draws import draw_bag
from outshine.forest.node import (
    Workspace,
    find_split,
    pack_classes,
    pack_values,
    partition,
    summarise,
)
from outshine.forest.trees import LEAF, Settings, TrainingSet, Trees

# Rows times candidates per kernel call: enough to hide Python, and little enough for Ctrl-C.
BATCH_WORK = 4_000_000
BATCH_VALUES = 2**20


def seed_batches(
    sample: TrainingSet, settings: Settings, n_trees: int, seed: int
) -> Iterator[NDArray[np.uint64]]:
    """Give each tree a seed, in batches that depend on the job alone."""
    seeds = np.random.SeedSequence(seed).generate_state(n_trees, np.uint64).astype(np.uint64)
    n_rows, n_outputs = len(sample.y), max(1, sample.n_classes - 1)
    by_work = BATCH_WORK // ((n_rows + 64 * n_outputs) * max(8, settings.n_candidates))
    size = max(1, min(by_work, BATCH_VALUES // (n_rows * n_outputs)))
    return (seeds[start : start + size] for start in range(0, n_trees, size))


def grow_trees(
    sample: TrainingSet,
    settings: Settings,
    seeds: NDArray[np.uint64],
    tally: Floats | None = None,
    ranking: Indices | None = None,
) -> Trees:
    """Grow one tree for each seed.

    Each time a column is a candidate, its row of `tally` gains 1 and the fourth power of its
    statistic there. `ranking` orders the columns for `settings.n_favourites`.
    """
    room = len(seeds) * min(2 * len(sample.y), 2 ** min(settings.max_depth + 1, 40))
    trees = Trees(
        roots=np.zeros(len(seeds) + 1, np.intp),
        seeds=seeds,
        column=np.empty(room, np.int32),
        child=np.empty(room, np.int32),
        left_bins=np.empty(room, np.uint64),
        weight=np.empty(room),
        gain=np.empty(room),
        value=np.empty((room, max(1, sample.n_classes))),
    )
    n_columns = len(sample.codes)
    settings = settings._replace(
        n_candidates=min(settings.n_candidates, n_columns),
        n_favourites=min(settings.n_favourites, n_columns),
    )
    work = Workspace.for_sample(sample, np.empty((0, 2)) if tally is None else tally)
    if ranking is not None:
        work.pool[:] = ranking
    _grow(sample, Settings._make(map(int, settings)), work, trees)  # one signature, one compilation
    return Trees._make(
        [trees.roots, seeds, *(nodes[: trees.roots[-1]].copy() for nodes in trees[2:])]
    )


@kernel
def _grow(sample: TrainingSet, settings: Settings, work: Workspace, trees: Trees) -> None:
    for tree in range(len(trees.seeds)):
        _grow_tree(sample, settings, work, trees, tree)


@step
def _grow_tree(
    sample: TrainingSet, settings: Settings, work: Workspace, trees: Trees, tree: int
) -> None:
    work.state[0] = trees.seeds[tree]
    n_nodes = trees.roots[tree] + 1
    _push(work, 0, n_nodes - 1, 0, _bag_rows(sample, settings, work), 0)
    n_pending = 1
    while n_pending:
        n_pending -= 1
        entry = work.pending[n_pending]
        node, start, end, depth = entry[0], entry[1], entry[2], entry[3]
        if _split_node(sample, settings, work, trees, node, start, end, depth):
            codes, rows = sample.codes[trees.column[node]], work.rows[start:end]
            middle = start + partition(codes, trees.left_bins[node], rows, work.spare_rows)
            trees.child[node] = n_nodes
            _push(work, n_pending, n_nodes + 1, middle, end, depth + 1)
            _push(work, n_pending + 1, n_nodes, start, middle, depth + 1)
            n_pending += 2
            n_nodes += 2
    trees.roots[tree + 1] = n_nodes


@step
def _push(work: Workspace, place: int, node: int, start: int, end: int, depth: int) -> None:
    entry = work.pending[place]
    entry[0], entry[1], entry[2], entry[3] = node, start, end, depth


@step
def _bag_rows(sample: TrainingSet, settings: Settings, work: Workspace) -> int:
    draw_bag(work.state, settings.n_draws, work.bag)
    n_rows = 0
    for row in range(len(sample.y)):
        count = work.bag[sample.units[row]]
        work.row_weights[row] = count * sample.weights[row]
        work.rows[n_rows] = row
        n_rows += count > 0
    return n_rows


@step
def _split_node(
    sample: TrainingSet,
    settings: Settings,
    work: Workspace,
    trees: Trees,
    node: int,
    start: int,
    end: int,
    depth: int,
) -> bool:
    """Fill in a node, and return whether it has a split."""
    rows, value = work.rows[start:end], trees.value[node]
    weight, spread, shift = summarise(sample, work, rows, value)
    trees.weight[node], trees.gain[node] = weight, 0.0
    trees.column[node], trees.child[node], trees.left_bins[node] = LEAF, LEAF, 0
    if spread == 0 or depth >= settings.max_depth or len(rows) < settings.min_rows_to_split:
        return False
    if sample.n_classes > 2:
        n_outputs, impurity = pack_classes(sample, work, rows, weight, value)
        scale = 1.0
    else:
        impurity = pack_values(sample, work, rows, weight, spread, shift)
        n_outputs, scale = 1, len(value) * spread**2
    column, bits, gain = find_split(sample, settings, work, rows, n_outputs, impurity + 1e-12)
    trees.column[node], trees.left_bins[node] = column, bits
    trees.gain[node] = gain * scale * weight
    return column != LEAF
