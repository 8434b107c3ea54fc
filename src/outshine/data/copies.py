"""Finds rows that are copies of each other, as opposed to alike by chance."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outshine.core.arrays import Floats, Indices
from outshine.data.table import Table

# Related columns repeat together, which the chance level below does not allow for.
CHANCE_MARGIN = 3
# Fewer patterns than this, in columns of a few values each, are a design and not copies.
MIN_PATTERNS = 33
MAX_DISCRETE_VALUES = 10


def find_copies(table: Table) -> Indices | None:
    """Label identical rows alike, or return None if chance explains the repeats."""
    hashes = np.zeros(table.n_rows, dtype=np.uint64)
    tied = np.arange(table.n_rows)
    for span in table.spans():
        hashes[tied] += _hash_rows(table.take(tied).read(span), seed=span.start)
        tied = tied[pd.Series(hashes[tied]).duplicated(keep=False).to_numpy()]
        if not len(tied):
            return None
    groups = pd.factorize(hashes)[0]
    return None if _expected_anyway(table, np.bincount(groups)) else groups


def _hash_rows(block: Floats, seed: int) -> NDArray[np.uint64]:
    block += 0.0  # one spelling of zero,
    block[np.isnan(block)] = np.nan  # and of a gap
    bits = block.view(np.uint64)
    bits ^= bits >> np.uint64(40)  # whole numbers differ in their high bits alone
    bits *= np.random.default_rng(seed).integers(2**64, size=block.shape[1], dtype=np.uint64) | 1
    bits ^= bits >> np.uint64(29)
    return bits.sum(axis=1)


def _expected_anyway(table: Table, sizes: Indices) -> bool:
    """Whether independent rows would repeat this often, given how few values the columns take."""
    n_rows = table.n_rows
    pairs, chance_pairs = np.sum(sizes * (sizes - 1)) / 2, n_rows * (n_rows - 1) / 2
    by_design = len(sizes) < MIN_PATTERNS
    for _, block in table.blocks():
        for values in block.T:
            counts = np.unique(values, return_counts=True)[1]
            chance_pairs *= np.sum((counts / n_rows) ** 2)
            by_design &= len(counts) <= min(MAX_DISCRETE_VALUES, max(2, len(sizes) / 2))
            if not by_design and pairs > CHANCE_MARGIN * (chance_pairs + np.sqrt(chance_pairs)):
                return False
    return True
