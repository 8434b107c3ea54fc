"""The bootstrap of a mean, for many columns at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from outshine.data.table import BLOCK_CELLS


def bootstrap_means(
    values: NDArray[np.floating[Any]], n_bootstraps: int, rng: np.random.Generator
) -> NDArray[np.float32]:
    """Return `[bootstrap, column]` means of resampled rows. All columns share the resamples."""
    n_rows, n_columns = values.shape
    shares = rng.multinomial(n_rows, np.full(n_rows, 1 / n_rows), n_bootstraps) / n_rows
    means = np.empty((n_bootstraps, n_columns), np.float32)
    width = max(1, BLOCK_CELLS // max(n_rows, n_bootstraps))
    for start in range(0, n_columns, width):
        means[:, start : start + width] = shares @ values[:, start : start + width]
    return means
