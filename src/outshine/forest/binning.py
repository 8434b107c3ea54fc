"""Turns each column into one-byte codes, once, without looking at the target."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.kernel import kernel, step
from outshine.core.parallel import count_threads, map_threads
from outshine.data.table import Table, TableStore

Codes: TypeAlias = NDArray[np.uint8]
"""One row of codes per column of the table."""

MAX_BINS = 64  # so that a set of bins fits in one integer
MISSING = 0
VALUE_BINS = MAX_BINS - 1
# A small node spends its time on the bins and not on its rows, so shorter tables get half as many.
ROWS_FOR_ALL_BINS = 10_000
ROWS_FOR_EDGES = 40_000  # some 600 to a bin
# Most values get their bin from an even grid, in a quarter of the time of a search.
GRID_CELLS, ROWS_PER_CELL, HOLDS_AN_EDGE = 2**14, 4, 255


@dataclass(frozen=True, eq=False)
class Bins:
    """How values become codes. `n_bins` counts the bin for gaps too.

    A number falls in the first bin whose upper edge it does not exceed. `level_bins` maps the
    levels of each categorical column; its last entry serves levels never seen.
    """

    edges: Floats
    n_bins: Indices
    categorical: Mask
    level_bins: dict[int, Codes]

    def take(self, columns: Indices) -> "Bins":
        categorical = self.categorical[columns]
        levels = {int(k): self.level_bins[columns[k]] for k in np.flatnonzero(categorical)}
        return Bins(self.edges[columns], self.n_bins[columns], categorical, levels)

    def encode(self, table: Table) -> Codes:
        codes = np.empty((table.n_columns, table.n_rows), dtype=np.uint8)
        for span, block in table.blocks():
            self._encode_block(span, block.T, codes)
        return codes

    def _encode_block(self, span: slice, values: Floats, codes: Codes) -> None:
        grid = np.empty(min(GRID_CELLS, 4 + values.shape[1] // ROWS_PER_CELL), np.uint8)
        _encode_numbers(values, self.edges[span], grid, codes[span])
        for j in span.start + np.flatnonzero(self.categorical[span]):
            levels, lookup = values[j - span.start], self.level_bins[j]
            known = ~np.isnan(levels)
            codes[j, known] = lookup[np.minimum(levels[known].astype(np.intp), len(lookup) - 1)]


@dataclass(frozen=True, eq=False)
class BinnedStore(TableStore):
    """A table that is binned already. Any part of it takes its codes from here."""

    bins: Bins
    codes: Codes

    def part(self, rows: Indices | None, columns: Indices) -> tuple[Bins, Codes]:
        codes = self.codes
        if not np.array_equal(columns, np.arange(len(codes))):
            codes = codes[columns]
        return self.bins.take(columns), codes if rows is None else codes.take(rows, axis=1)


def bin_table(
    table: Table, n_jobs: int | None = None, look: Callable[[slice, Floats], None] | None = None
) -> tuple[Bins, Codes]:
    """Learn the bins and apply them, a block of columns at a time.

    `look` is shown each block, as `[column, row]`. The codes may be shared: do not change them.
    """
    if isinstance(table.store, BinnedStore) and look is None:
        return table.store.part(table.store_rows, table.store_columns)
    edges = np.empty((table.n_columns, VALUE_BINS))
    bins = Bins(edges, np.empty(table.n_columns, dtype=np.intp), table.categorical.copy(), {})
    codes = np.empty((table.n_columns, table.n_rows), dtype=np.uint8)
    limit = VALUE_BINS if table.n_rows >= ROWS_FOR_ALL_BINS else VALUE_BINS // 2
    sample = None
    if table.n_rows > 2 * ROWS_FOR_EDGES:  # at random, since a stride could fall in with a cycle
        sample = np.sort(np.random.default_rng(0).choice(table.n_rows, ROWS_FOR_EDGES, False))

    def bin_block(span: slice) -> None:
        values = np.ascontiguousarray(table.read(span).T)
        if look is not None:
            look(span, values)
        ordered = _sorted_sample(values, sample)
        _find_edges(
            ordered, limit, np.empty(ordered.shape[1], np.intp), edges[span], bins.n_bins[span]
        )
        for j in span.start + np.flatnonzero(bins.categorical[span]):
            bins.level_bins[j] = _pool_levels(values[j - span.start])
            bins.n_bins[j] = bins.level_bins[j].max() + 1
        bins._encode_block(span, values, codes)

    map_threads(bin_block, table.spans(at_least=count_threads(n_jobs)), n_jobs, "Binning")
    return bins, codes


def _sorted_sample(values: Floats, rows: Indices | None) -> Floats:
    """If a sample ends in a pile, it gets the true extreme, so the rarest bit keeps its own bin."""
    if rows is None:
        return np.sort(values, axis=1)
    sample = np.sort(values.take(rows, axis=1), axis=1)
    for ordered, column in zip(sample, values, strict=True):
        if not (ordered[0] < ordered[1] and ordered[-2] < ordered[-1]):  # or has gaps
            ordered[0], ordered[-1] = np.fmin.reduce(column), np.fmax.reduce(column)
            ordered.sort()
    return sample


def _pool_levels(levels: Floats) -> Codes:
    """Give each common level a bin, and all the others one more."""
    counts = np.append(np.bincount(levels[~np.isnan(levels)].astype(np.intp)), 0)
    common = np.argsort(-counts, kind="stable")[: VALUE_BINS - 1]
    common = common[counts[common] >= np.clip(len(levels) // 20, 2, 5)]
    lookup = np.full(len(counts), len(common) + 1, dtype=np.uint8)
    lookup[common] = 1 + np.arange(len(common))
    return lookup


@kernel
def _find_edges(
    ordered: Floats, limit: int, run_ends: Indices, edges: Floats, n_bins: Indices
) -> None:
    for j in range(len(ordered)):
        values = ordered[j]
        n_runs = 0
        for i in range(len(values)):
            if np.isnan(values[i]):  # gaps sort last
                break
            if i + 1 == len(values) or values[i + 1] != values[i]:
                run_ends[n_runs] = i + 1
                n_runs += 1
        n_edges = _cut_runs(values, run_ends[:n_runs], limit, edges[j]) if n_runs else 0
        for k in range(n_edges, VALUE_BINS):
            edges[j, k] = np.inf
        n_bins[j] = n_edges + 2


@step
def _cut_runs(values: Floats, run_ends: Indices, limit: int, edges: Floats) -> int:
    """Cut sorted values into at most `limit` bins of like size, between runs of equal values.

    A pile of equal values gets one bin, and the rest of the column shares all the others, so a
    thin tail keeps its detail.
    """
    n_runs = len(run_ends)
    pile = run_ends[-1] / limit
    loose_rows, loose_bins, start = run_ends[-1], limit, 0
    for end in run_ends:
        if end - start > pile:
            loose_rows -= end - start
            loose_bins -= 1
        start = end

    n_edges, filled, start = 0, 0, 0
    for run in range(n_runs - 1):
        end = run_ends[run]
        is_pile = end - start > pile
        filled += 0 if is_pile else end - start
        start = end
        is_full = filled * loose_bins >= loose_rows
        each_fits = n_runs - run <= limit - n_edges
        beside_pile = is_pile or run_ends[run + 1] - end > pile
        if (is_full or each_fits or beside_pile) and n_edges < limit - 1:
            low, high = values[end - 1], values[end]
            middle = low / 2 + high / 2
            edges[n_edges] = middle if low <= middle < high else low
            n_edges += 1
            loose_rows -= filled
            loose_bins -= not is_pile
            filled = 0
    return n_edges


@kernel
def _encode_numbers(values: Floats, edges: Floats, grid: Codes, codes: Codes) -> None:
    """`grid` is overwritten with the bin of each of its cells, unless an edge lies in the cell."""
    last = len(grid) - 1
    for j in range(len(values)):
        column_edges, n_edges = edges[j], 0
        while n_edges < VALUE_BINS and column_edges[n_edges] < np.inf:
            n_edges += 1
        low, high = column_edges[0], column_edges[n_edges - 1]
        scale = (last - 2) / (high - low) if 1e-290 < high - low < 1e290 else 1e290
        filled = 0
        for k in range(n_edges + 1):
            cell = _cell(column_edges[k], low, scale, last) if k < n_edges else last + 1
            for between in range(filled, cell):
                grid[between] = k + 1
            if k < n_edges:
                grid[cell], filled = HOLDS_AN_EDGE, cell + 1
        for i in range(values.shape[1]):
            value = values[j, i]
            code = grid[np.uintp(_cell(value, low, scale, last))]
            if code == HOLDS_AN_EDGE:
                below = np.uintp(0)
                for level in range(6):
                    half = np.uintp(MAX_BINS >> (level + 1))
                    below += half * np.uintp(value > column_edges[below + half - np.uintp(1)])
                code = np.uint8(below + np.uintp(1))
            codes[j, i] = MISSING if np.isnan(value) else code


@step
def _cell(value: float, low: float, scale: float, last: int) -> int:
    """It never falls as the value rises, whatever the rounding."""
    place = (value - low) * scale + 1.5
    place = place if place > 0 else 0.0
    return int(place if place < last else float(last))
