"""Orders columns so that a near copy of a strong column does not crowd out a weaker, new one."""

from typing import Any

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.stats.correlations import correlate

MAX_COLUMNS = 500
MAX_ROWS = 2_000


def order_by_novelty(
    strength: Floats, columns: np.ndarray[Any, Any], ordered: Mask, first: Mask
) -> Indices:
    """Take the columns marked `first`, then always the strongest once discounted.

    The discount is 1 - r² with the most similar column taken so far. `columns` holds one column
    in each row; those not `ordered` (categories) resemble no other. Only the strongest
    MAX_COLUMNS are compared.
    """
    order = np.lexsort((-strength, ~first))
    head = order[:MAX_COLUMNS].copy()
    values = columns[head, :: -(-columns.shape[1] // MAX_ROWS)].T.astype(np.float64)
    unshared = 1 - (correlate(values, values) * np.outer(ordered[head], ordered[head])) ** 2
    full = strength[head]
    worth, n_first = full.copy(), first.sum()
    for place in range(len(head)):
        taken = place if place < n_first else worth.argmax()
        order[place] = head[taken]
        np.minimum(worth, full * unshared[taken], out=worth)
        worth[taken] = -1
    return order
