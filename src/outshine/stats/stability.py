"""How alike the selections on several samples of the rows are, and how alike chance makes them."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, owens_t

from outshine.core.arrays import Indices, Mask


def nogueira_index(chosen: Mask) -> float | None:
    """1 if all rows of `chosen` (samples × columns) agree, and 0 if they are unrelated.

    None if every sample keeps nothing, or everything.
    """
    share = chosen.mean() if chosen.size else 0.0
    if len(chosen) < 2 or share in (0, 1):
        return None
    return float(1 - chosen.var(axis=0, ddof=1).mean() / (share * (1 - share)))


def chance_index(share: float, overlap: float) -> float:
    """The index to expect from keeping the top `share` of columns by a statistic of pure noise.

    Samples that have the part `overlap` of their rows in common give a column two normal
    statistics with that correlation, and it is kept when its statistic is far from 0.
    """
    if overlap >= 1:
        return 1.0
    cut = -ndtri(share / 2)
    slope = np.sqrt((1 - overlap) / (1 + overlap))
    both = 2 * share - 4 * (owens_t(cut, slope) + owens_t(cut, 1 / slope))
    return max(0.0, float((both - share**2) / (share * (1 - share))))


def mean_overlap(samples: Sequence[Indices]) -> float:
    """The share of its rows that one sample has in common with another."""
    uses = np.bincount(np.concatenate([np.unique(rows) for rows in samples]))
    return float(np.sum(uses * (uses - 1)) / (uses.sum() * (len(samples) - 1)))
