"""Ranks of many columns at once."""

import numpy as np
from scipy import sparse

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.kernel import kernel

N_KNOTS = 64


def sorted_runs(block: Floats) -> tuple[Indices, Mask, Floats]:
    """Sort each column, gaps last, and return one row per column.

    Returns the order, where each run of equal values starts, and each place's average rank from 1.
    """
    order = np.argsort(block.T, axis=1)
    ordered = np.take_along_axis(block.T, order, axis=1)
    starts = np.ones(ordered.shape, dtype=bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    first = np.flatnonzero(starts)
    lengths = np.diff(first, append=starts.size)
    ranks = np.repeat(first % len(block) + (lengths + 1) / 2, lengths).reshape(starts.shape)
    gaps = np.isnan(ordered)
    ranks[gaps] = np.nan
    return order, starts & ~gaps, ranks


def average_ranks(values: Floats) -> Floats:
    """Rank a vector, or each column, from 1. Ties share their mean rank, and gaps stay gaps."""
    order, _, in_order = sorted_runs(values[:, None] if values.ndim == 1 else values)
    ranks = np.empty_like(in_order)
    np.put_along_axis(ranks, order, in_order, axis=1)
    return ranks.T.reshape(values.shape)


@kernel
def interpolate(values: Floats, knots: Floats, heights: Floats, into: Floats) -> None:
    """`np.interp` for `N_KNOTS` knots, with 0 for gaps. Having no branches, it is far faster."""
    for i in range(len(values)):
        value, below = values[i], np.uintp(0)
        for level in range(6):
            half = np.uintp(N_KNOTS >> (level + 1))
            below += half * np.uintp(value >= knots[below + half])
        height, above = heights[below], below + np.uintp(1)
        if value > knots[below] and above < N_KNOTS:
            share = (value - knots[below]) / (knots[above] - knots[below])
            height += share * (heights[above] - height)
        into[i] = 0.0 if np.isnan(value) or np.isnan(height) else height


def rank_in_place(matrix: sparse.csc_array) -> None:
    """Replace values by their ranks less that of zero. No zero may be stored."""
    for start, stop in zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True):
        values = matrix.data[start:stop]
        if len(values) and values.min() < values.max():
            n_zeros = matrix.shape[0] - len(values)
            rank_of_zero = np.sum(values < 0) + (n_zeros + 1) / 2
            values[:] = average_ranks(values) + n_zeros * (values > 0) - rank_of_zero
        else:
            np.sign(values, out=values)
