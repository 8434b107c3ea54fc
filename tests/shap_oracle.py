"""The built-in forest as the shap package takes it, to check and time TreeSHAP against."""

import numpy as np

from outshine.forest.explaining import _outputs
from outshine.forest.trees import LEAF


def as_shap_model(batches):
    """Describe trees for `shap.TreeExplainer`, which must then be given codes as its rows.

    It knows thresholds only, so the columns must be numbers without gaps.
    """
    n_trees = sum(len(trees.seeds) for trees in batches)
    described = []
    for trees in batches:
        # Above the bit for gaps, an ordered split's bits run up to its last bin on the left.
        last_left = np.bitwise_count(trees.left_bins >> np.uint64(1))
        for start, end in zip(trees.roots[:-1], trees.roots[1:], strict=True):
            is_split = trees.column[start:end] != LEAF
            left = np.where(is_split, trees.child[start:end] - start, -1)
            described.append(
                {
                    "children_left": left,
                    "children_right": left + is_split,
                    "children_default": left,
                    "features": trees.column[start:end],
                    "thresholds": last_left[start:end] + 0.5,
                    "values": _outputs(trees.value[start:end]) / n_trees,
                    "node_sample_weight": trees.weight[start:end],
                }
            )
    return {"trees": described}
