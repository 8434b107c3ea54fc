"""Mutual information from tables of counts, corrected for chance."""

import numpy as np
from scipy import sparse
from scipy.special import gammaln, xlogy

from outshine.core.arrays import Floats, Indices
from outshine.core.progress import track
from outshine.data.encoding import level_codes, pool_levels
from outshine.data.ranks import sorted_runs
from outshine.data.table import BLOCK_CELLS, Table
from outshine.data.target import Classes, Target
from outshine.stats.moments import finite_sparse

MAX_BINS = 32
MAX_DISCRETE_VALUES = 10
# A cell expected to hold more rows than this is as good as normal; one with fewer is summed.
LARGE_CELL = 20
LARGEST_COUNT_SUMMED = 60


def mutual_information(table: Table, target: Target) -> Floats:
    """Each column's information about the target, in nats, from 0 to the target's entropy."""
    n_bins = bin_count(table.n_rows)
    classes = target.values
    if not isinstance(target, Classes):
        classes = bin_columns(target.working_response(), n_bins)[0]
    labels = np.unique(classes, return_inverse=True)[1]
    matrix = finite_sparse(table)
    if matrix is not None and (matrix.data == 1).all():
        return beyond_chance(_count_bits(matrix, labels))
    # Each column takes a table of counts, which may be larger than the column.
    width = max(1, BLOCK_CELLS // max(table.n_rows, 64 * (labels.max() + 1)))
    starts = range(0, table.n_columns, width)
    scores = []
    for start in track(starts, len(starts), "Mutual information"):
        codes = bin_span(table, slice(start, start + width), n_bins)
        scores.append(beyond_chance(_count(codes, labels)))
    return np.concatenate(scores)


def bin_count(n_rows: int) -> int:
    return int(np.clip(round(n_rows ** (1 / 3)), 3, MAX_BINS))


def bin_span(table: Table, span: slice, n_bins: int) -> Indices:
    """Bin a run of columns: numbers by `bin_columns`, and categories with rare levels pooled."""
    block = table.read(span)
    codes = bin_columns(block, n_bins)
    for j in np.flatnonzero(table.categorical[span]):
        pools = pool_levels(block[:, j], len(table.columns[span.start + j].levels))
        codes[j] = pools[level_codes(block[:, j])]
    return codes


def bin_columns(block: Floats, n_bins: int) -> Indices:
    """Return one row of codes per column. Gaps are 0, and equal values are never parted.

    A column of a few repeated values keeps them apart; any other is cut at its quantiles.
    """
    order, starts, ranks = sorted_runs(block)
    n_present = np.maximum(1, (~np.isnan(ranks)).sum(axis=1, keepdims=True))
    n_values = starts.sum(axis=1, keepdims=True)
    discrete = n_values <= np.maximum(n_bins, np.minimum(MAX_DISCRETE_VALUES, n_present // 5))
    in_order = np.where(discrete, starts.cumsum(axis=1), 1 + (ranks - 0.5) * n_bins / n_present)
    in_order[np.isnan(ranks)] = 0
    codes = np.empty(order.shape, dtype=np.intp)
    np.put_along_axis(codes, order, in_order.astype(np.intp), axis=1)
    return codes


def beyond_chance(counts: Indices) -> Floats:
    """Score tables of (column, bin, class) counts.

    What shuffled rows would score on average becomes 0, and a column that settles the target
    still scores its entropy, as in adjusted mutual information (Vinh, Epps and Bailey, 2010).
    """
    per_bin, per_class = counts.sum(axis=2), counts[0].sum(axis=0)
    n_rows = int(per_class.sum())
    entropy = -xlogy(per_class, per_class / n_rows).sum() / n_rows
    left = (xlogy(per_bin, per_bin).sum(axis=1) - xlogy(counts, counts).sum(axis=(1, 2))) / n_rows
    sizes, size_of = np.unique(per_bin, return_inverse=True)
    class_sizes, repeats = np.unique(per_class, return_counts=True)
    expected = sum(
        times * _expected_n_log_n(sizes, size, n_rows)
        for size, times in zip(class_sizes, repeats, strict=True)
    )
    by_chance = (xlogy(sizes, sizes) - expected)[size_of.reshape(per_bin.shape)].sum(
        axis=1
    ) / n_rows
    informative = (by_chance > 1e-9) & (per_bin.max(axis=1) < n_rows)
    share = 1 - np.divide(left, by_chance, out=np.ones(len(left)), where=informative)
    return entropy * np.clip(share.round(12), 0, 1)


def _expected_n_log_n(sizes: Indices, class_size: int, n_rows: int) -> Floats:
    """The mean of N log N, where N rows of a class fall by chance into a bin of each size."""
    mean = sizes * class_size / n_rows
    variance = mean * (1 - class_size / n_rows) * (n_rows - sizes) / max(1, n_rows - 1)
    expected = xlogy(mean, mean) + variance / (2 * np.maximum(mean, 1))
    small = mean <= LARGE_CELL
    size, count = sizes[small, None], np.arange(LARGEST_COUNT_SUMMED)
    log_chance = (
        _log_choose(class_size, count)
        + _log_choose(n_rows - class_size, size - count)
        - _log_choose(n_rows, size)
    )
    expected[small] = np.exp(log_chance) @ xlogy(count, count)
    return expected


def _log_choose(n: int, k: Indices) -> Floats:
    """Minus infinity where k is out of range, since log gamma is infinite there."""
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _count(codes: Indices, labels: Indices) -> Indices:
    shape = (len(codes), codes.max() + 1, labels.max() + 1)
    cells = (np.arange(len(codes))[:, None] * shape[1] + codes) * shape[2] + labels
    return np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)


def _count_bits(bits: sparse.csc_array, labels: Indices) -> Indices:
    classes = sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))
    ones = (bits.T @ classes).toarray().astype(np.intp)
    return np.stack([np.bincount(labels) - ones, ones], axis=1)
