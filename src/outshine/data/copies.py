"""Finds rows that are copies of each other, as opposed to alike by chance."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outshine.core.arrays import Floats, Indices
from outshine.data.searched_table import SearchedTable
from outshine.data.table import BLOCK_CELLS, Table

# Both estimates of chance below run low where columns are related.
CHANCE_MARGIN = 3
# Fewer patterns than this, in columns of a few values each, are a design and not copies.
MIN_PATTERNS = 33
MAX_DISCRETE_VALUES = 10
# In a wider table, rows do not agree in all but one column by chance.
MAX_NARROW_COLUMNS = 100
# A column that more pairs than this agree in tells too little about chance.
MAX_MATCH_RATE = 0.8
FIRST_COLUMNS = 8


def find_copies(table: Table) -> Indices | None:
    """Label identical rows alike, or return None if chance explains the repeats."""
    hashes = np.zeros(table.n_rows, dtype=np.uint64)
    tied = np.arange(table.n_rows)
    start = 0
    while start < table.n_columns:  # a few columns tell most rows apart, so it starts with those
        width = max(1, min(FIRST_COLUMNS + 4 * start, BLOCK_CELLS // len(tied)))
        span, start = slice(start, start + width), start + width
        hashes[tied] += _hash_cells(table.take(tied).read(span), seed=span.start).sum(axis=1)
        tied = tied[pd.Series(hashes[tied]).duplicated(keep=False).to_numpy()]
        if not len(tied):
            return None
    groups = pd.factorize(hashes)[0]
    sizes = np.bincount(groups)
    by_chance = _expected_anyway(table, sizes) or _is_within(_pairs(sizes), _near_misses(table))
    return None if by_chance else groups


def _pairs(sizes: Indices) -> float:
    return float(np.sum(sizes * (sizes - 1)) / 2)


def _is_within(pairs: float, chance_pairs: float) -> bool:
    return bool(pairs <= CHANCE_MARGIN * (chance_pairs + np.sqrt(chance_pairs)))


def _near_misses(table: Table) -> float:
    """The pairs of equal rows that chance would give, judged by those that differ in one column.

    Passengers of one class, port and fare agree in age too now and then, but far more often they
    just miss. Copies have no such near misses.
    """
    if table.n_columns > MAX_NARROW_COLUMNS:
        return 0.0
    cells = _hash_cells(SearchedTable.of(table).sample.read(), seed=0)
    rows, n_pairs = cells.sum(axis=1), _pairs(np.array([len(cells)]))

    def matches(hashes: NDArray[np.uint64]) -> float:
        return _pairs(np.bincount(pd.factorize(hashes)[0]))

    equal, expected = matches(rows), 0.0
    for column in cells.T:
        if (rate := matches(column) / n_pairs) <= MAX_MATCH_RATE:
            expected = max(expected, (matches(rows - column) - equal) * rate / (1 - rate))
    return expected * (table.n_rows / len(cells)) ** 2


def _hash_cells(block: Floats, seed: int) -> NDArray[np.uint64]:
    block += 0.0  # one spelling of zero,
    block[np.isnan(block)] = np.nan  # and of a gap
    bits = block.view(np.uint64)
    bits ^= bits >> np.uint64(40)  # whole numbers differ in their high bits alone
    bits *= np.random.default_rng(seed).integers(2**64, size=block.shape[1], dtype=np.uint64) | 1
    bits ^= bits >> np.uint64(29)
    return bits


def _expected_anyway(table: Table, sizes: Indices) -> bool:
    """Whether independent rows would repeat this often, given how few values the columns take."""
    n_rows = table.n_rows
    pairs, chance_pairs = _pairs(sizes), n_rows * (n_rows - 1) / 2
    by_design = len(sizes) < MIN_PATTERNS
    for _, block in table.blocks():
        for values in block.T:
            counts = np.unique(values, return_counts=True)[1]
            chance_pairs *= np.sum((counts / n_rows) ** 2)
            by_design &= len(counts) <= min(MAX_DISCRETE_VALUES, max(2, len(sizes) / 2))
            if not by_design and not _is_within(pairs, chance_pairs):
                return False
    return True
