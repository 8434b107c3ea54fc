"""Sends rows down grown trees."""

import numpy as np

from outshine.core.arrays import Floats
from outshine.core.kernel import kernel
from outshine.forest.binning import Codes
from outshine.forest.trees import LEAF, Trees


@kernel
def add_predictions(trees: Trees, codes: Codes, sums: Floats) -> None:
    """Add each tree's leaf value to `sums`, which has one row per row of the table."""
    column, child, left_bins, value = trees.column, trees.child, trees.left_bins, trees.value
    one = np.uint64(1)
    for root in trees.roots[:-1]:
        for row in range(len(sums)):
            node = np.uint64(root)
            while column[node] != LEAF:
                code = codes[np.uint64(column[node]), row]
                node = np.uint64(child[node]) + (~left_bins[node] >> np.uint64(code) & one)
            for k in range(value.shape[1]):
                sums[row, k] += value[node, k]
