"""From p-values to decisions."""

import numpy as np

from outshine.core.arrays import Floats


def benjamini_hochberg(pvalues: Floats) -> Floats:
    """Return q-values: the lowest false discovery rate at which each column is selected."""
    order = np.argsort(pvalues)
    scaled = pvalues[order] * len(pvalues) / np.arange(1, len(pvalues) + 1)
    qvalues = np.empty(len(pvalues))
    qvalues[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return qvalues
