"""SHAP values of whole forests: the built-in one, and scikit-learn's."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from outshine.core.arrays import Floats
from outshine.core.kernel import kernel
from outshine.core.parallel import map_threads
from outshine.forest.binning import Codes
from outshine.forest.shap import BLOCK_ROWS, RowSets, Skeleton, add_shap
from outshine.forest.trees import LEAF, Trees


class Grove(NamedTuple):
    """Some trees, and their rules: from a block with a column in each row, to who goes left."""

    skeleton: Skeleton
    goes_left: Callable[[np.ndarray[Any, Any]], RowSets]


def shap_values(batches: Iterable[Trees], codes: Codes, n_jobs: int | None = 1) -> Floats:
    """Explain the mean of the trees, as `[row, column, output]`.

    Two classes have one output: the second class's share.
    """
    return _explain(map(_built_in_grove, batches), codes, n_jobs)


def sklearn_shap_values(trees: Sequence[Any], X: Floats, n_jobs: int | None = 1) -> Floats:
    """The same for fitted scikit-learn decision trees, which compare in single precision."""
    columns = np.asarray(X, dtype=np.float32).T
    return _explain((_sklearn_grove(tree.tree_) for tree in trees), columns, n_jobs)


def _explain(groves: Iterable[Grove], columns: np.ndarray[Any, Any], n_jobs: int | None) -> Floats:
    n_columns, n_rows = columns.shape
    # The last block is filled up with copies of the last row.
    rows = np.minimum(np.arange(n_rows + -n_rows % BLOCK_ROWS), n_rows - 1).reshape(-1, BLOCK_ROWS)
    blocks = [columns.take(block, axis=1) for block in rows]
    sums: list[Floats] = []
    n_trees = 0
    for grove in groves:
        shape = (n_columns, grove.skeleton.value.shape[1], BLOCK_ROWS)
        sums = sums or [np.zeros(shape) for _ in blocks]
        map_threads(partial(_add_block, grove), list(zip(blocks, sums, strict=True)), n_jobs)
        n_trees += len(grove.skeleton.roots)
    values = np.concatenate(sums, axis=2)[..., :n_rows]
    values /= n_trees
    return values.transpose(2, 0, 1)


def _add_block(grove: Grove, task: tuple[np.ndarray[Any, Any], Floats]) -> None:
    block, sums = task
    add_shap(grove.skeleton, grove.goes_left(block), sums)


def _outputs(value: Floats) -> Floats:
    return value[:, 1:] if value.shape[1] == 2 else value


def _built_in_grove(trees: Trees) -> Grove:
    def goes_left(block: Codes) -> RowSets:
        sets = np.zeros(len(trees.column), np.uint32)
        _route_codes(trees, block, sets)
        return sets

    children = trees.child[:, None] + np.arange(2)
    column = trees.column.astype(np.intp)
    skeleton = Skeleton.of(trees.roots[:-1], column, children, trees.weight, _outputs(trees.value))
    return Grove(skeleton, goes_left)


@kernel
def _route_codes(trees: Trees, block: Codes, sets: RowSets) -> None:
    for node in range(len(sets)):
        if trees.column[node] != LEAF:
            codes, bins, rows = block[trees.column[node]], trees.left_bins[node], np.uint64(0)
            for row in range(BLOCK_ROWS):
                rows |= (bins >> np.uint64(codes[row]) & np.uint64(1)) << np.uint64(row)
            sets[node] = rows


def _sklearn_grove(tree: Any) -> Grove:
    children = np.column_stack([tree.children_left, tree.children_right])
    value = _outputs(tree.value[:, 0])
    roots = np.zeros(1, np.intp)
    skeleton = Skeleton.of(roots, tree.feature, children, tree.weighted_n_node_samples, value)
    column, threshold = np.maximum(tree.feature, 0), tree.threshold[:, None]
    gaps_left = tree.missing_go_to_left[:, None] > 0

    def goes_left(block: np.ndarray[Any, Any]) -> RowSets:
        values = block[column]
        is_left = (values <= threshold) | (np.isnan(values) & gaps_left)
        return np.packbits(is_left, bitorder="little").view("<u4")

    return Grove(skeleton, goes_left)
