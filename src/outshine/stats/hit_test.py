"""Boruta's test: when the hits settle a column."""

import math

import numpy as np
from scipy.special import bdtr

from outshine.core.arrays import Indices, Mask


def judge_hits(hits: Indices, n_rounds: int, alpha: float, n_columns: int) -> tuple[Mask, Mask]:
    """Return who has significantly more hits than a fair coin gives, and who has fewer.

    The test is two-sided, at `alpha` over the number of columns that the table began with.
    """
    is_rare = 2 * bdtr(np.arange(n_rounds + 1), n_rounds, 0.5) <= alpha / n_columns
    return is_rare[n_rounds - hits], is_rare[hits]


def rounds_needed(alpha: float, n_columns: int) -> int:
    """The fewest rounds in which a column that always hits, or never does, is settled."""
    return math.ceil(math.log2(2 * n_columns) - math.log2(alpha))
