"""Grows trees, a batch at a time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from outshine.core.arrays import Indices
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
    return iter(np.array_split(seeds, -(-n_trees // size)))  # of like size, for threads to share


def grow_trees(sample: TrainingSet, settings: Settings, seeds: NDArray[np.uint64]) -> Trees:
    """Grow one tree for each seed."""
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
    settings = settings._replace(n_candidates=min(settings.n_candidates, len(sample.codes)))
    work = Workspace.for_sample(sample)
    _grow(sample, Settings._make(map(int, settings)), work, trees)  # one signature, one compilation
    return Trees._make(
        [trees.roots, seeds, *(nodes[: trees.roots[-1]].copy() for nodes in trees[2:])]
    )


@kernel
def _grow(sample: TrainingSet, settings: Settings, work: Workspace, trees: Trees) -> None:
    # One body, as each level of steps within steps is optimised again and adds a second of waiting.
    n_nodes = 0
    for tree in range(len(trees.seeds)):
        work.state[0] = trees.seeds[tree]
        _push(work.pending[0], n_nodes, 0, _bag_rows(sample, settings, work), 0)
        n_nodes, n_pending = n_nodes + 1, 1
        while n_pending:
            n_pending -= 1
            entry = work.pending[n_pending]
            node, start, end, depth = entry[0], entry[1], entry[2], entry[3]
            rows, value = work.rows[start:end], trees.value[node]
            weight, spread, shift = summarise(sample, work, rows, value)
            trees.weight[node], trees.gain[node] = weight, 0.0
            trees.column[node], trees.child[node], trees.left_bins[node] = LEAF, LEAF, 0
            if spread == 0 or depth >= settings.max_depth or len(rows) < settings.min_rows_to_split:
                continue
            if sample.n_classes > 2:
                n_outputs, scale = pack_classes(sample, work, rows, weight, value), 1.0
            else:
                pack_values(sample, work, rows, weight, spread, shift)
                n_outputs, scale = 1, len(value) * (spread * spread)
            column, bits, gain = find_split(sample, settings, work, rows, n_outputs)
            if column == LEAF:
                continue
            trees.column[node], trees.child[node], trees.left_bins[node] = column, n_nodes, bits
            trees.gain[node] = gain * scale * weight
            middle = start + partition(sample.codes[column], bits, rows, work.spare_rows)
            _push(work.pending[n_pending], n_nodes + 1, middle, end, depth + 1)
            _push(work.pending[n_pending + 1], n_nodes, start, middle, depth + 1)
            n_nodes, n_pending = n_nodes + 2, n_pending + 2
        trees.roots[tree + 1] = n_nodes


@step
def _push(entry: Indices, node: int, start: int, end: int, depth: int) -> None:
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
