"""The target again: under another name, scale or spelling, or cut into bands.

These checks look at the target to set a column aside, so they are strict: a strong predictor is
no copy, and nor is a column that matches by luck.
"""

import math
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.stats import gmean, iqr

from outshine.core.arrays import Floats, Indices
from outshine.data.dependence import first_rows
from outshine.data.target import Classes, Target
from outshine.prepare.checks.exclusion import Exclusion
from outshine.prepare.checks.leaks import log_arrangements, surprise_needed
from outshine.prepare.checks.profile import TableProfile

MAX_SPELLED_VALUES = 10
# The share of variance that rounding may leave unexplained, and that arithmetic may.
ROUNDING = 1e-5
ARITHMETIC = 1e-12
MIN_ROUNDED_VALUES = 30
MAX_BANDS, MIN_GRADES = 20, 4
# Thresholds must reproduce this share of the rows, and this share of each two bands' smaller.
REPRODUCED, REPRODUCED_BAND = 0.98, 0.9
# The stretch of the target that holds this share of a band on each side of a threshold, against
# the geometric mean of the two bands' interquartile ranges. For equal bands it is at most 0.6 in a
# cut, and at least 1.5 for a cause that parts normal noise as well. Both fall as one band shrinks,
# so the limit runs from the first value, for a tiny band, to the second.
NEAR_SHARE, CROWDED = 0.15, (0.55, 1.0)


def find_target_copies(
    profile: TableProfile, target: Target, suspects: Indices, groups: Indices | None
) -> list[Exclusion]:
    bar, table = surprise_needed(profile), profile.table
    # The sample rules most suspects out without reading all their rows.
    views = ((profile.sample, target.take(profile.rows), None), (table, target, groups))
    tests = (
        (_is_copy, "a copy of the target", "under another name, scale or spelling"),
        (_is_cut, "a cut of the target", "cut at thresholds"),
    )
    return [
        leak(table.names[j], reason, f"it is the target {target.name!r} {how}")
        for j in suspects
        for test, reason, how in tests
        if all(test(t.column(j), t.categorical[j], y, g, bar) for t, y, g in views)
    ]


def leak(name: str, reason: str, because: str) -> Exclusion:
    message = (
        f"{name!r} is set aside as a leak: {because}. If it is a real predictor, name it with "
        "--keep."
    )
    return Exclusion(name, reason, "leak", message)


def target_numbers(target: Target) -> Floats | None:
    """A quantity's values, or those of classes that are numbered grades."""
    if not isinstance(target, Classes):
        return target.values
    grades = pd.to_numeric(pd.Series(target.classes), errors="coerce").to_numpy(dtype=float)
    return grades[target.codes] if len(grades) >= MIN_GRADES and np.isfinite(grades).all() else None


def _is_cut(
    values: Floats, is_text: bool, target: Target, groups: Indices | None, bar: float
) -> bool:
    """Whether thresholds on the target give the column, with rows crowding them on both sides."""
    present, y = ~np.isnan(values), target_numbers(target)
    if y is None or 2 * present.sum() < len(values):
        return False
    levels, codes = np.unique(values[present], return_inverse=True)
    if not 2 <= len(levels) <= MAX_BANDS:
        return False
    y = y[present]
    rows = first_rows(None if groups is None else groups[present], len(codes))
    if log_arrangements(np.bincount(codes[rows])) - math.lgamma(len(levels) + 1) < 2 * bar:
        return False
    bands = sorted((np.sort(y[codes == code]) for code in range(len(levels))), key=np.median)
    borders = list(pairwise(bands))
    misplaced = np.array([_misplaced(*border) for border in borders])
    smaller = np.array([min(map(len, border)) for border in borders])
    if misplaced.sum() > (1 - REPRODUCED) * len(y):
        return False
    if misplaced.sum() > (1 - REPRODUCED_BAND) * smaller.sum():
        return False
    crowded = [_is_crowded(*border, step=np.diff(np.unique(y)).min()) for border in borders]
    return bool(2 * np.sum(smaller * crowded) > smaller.sum())


def _misplaced(low: Floats, high: Floats) -> int:
    """The fewest rows of two sorted bands that any threshold leaves on the wrong side."""
    above = len(low) - np.searchsorted(low, low, side="right")
    return int(np.min(above + np.searchsorted(high, low, side="right")))


def _is_crowded(low: Floats, high: Floats, step: float) -> bool:
    """A cause that shifts the target leaves a valley between its levels; a cut leaves none.

    A target that moves in steps, such as a rating, is spread evenly over each step first.
    """
    if low[0] == low[-1] or high[0] == high[-1]:
        return False
    rng = np.random.default_rng(0)
    low, high = (np.sort(band + step * rng.random(len(band))) for band in (low, high))
    smaller, larger = sorted((len(low), len(high)))
    near, limit = int(NEAR_SHARE * smaller), np.interp(smaller / larger, (0, 1), CROWDED)
    scales = [(low, high), *([(np.log(low), np.log(high))] if min(low[0], high[0]) > 0 else [])]
    return any(b[near] - a[-1 - near] <= limit * gmean([iqr(a), iqr(b)]) for a, b in scales)


def _is_copy(
    values: Floats, is_text: bool, target: Target, groups: Indices | None, bar: float
) -> bool:
    present = np.isfinite(values)
    if 2 * present.sum() < len(values):
        return False
    x, y = values[present], target.values[present]
    if not is_text and not isinstance(target, Classes):
        return _is_rescaled(x, y)
    return _is_respelled(x, y, None if groups is None else groups[present], target, bar)


def _is_respelled(x: Floats, y: Floats, groups: Indices | None, target: Target, bar: float) -> bool:
    """Whether values and classes pair off one to one, in too many rows for luck."""
    ours, codes = np.unique(y, return_inverse=True)
    theirs, spelled = np.unique(x, return_inverse=True)
    n_values = len(ours)
    if len(theirs) != n_values or len(np.unique(codes * n_values + spelled)) != n_values:
        return False
    if not isinstance(target, Classes) and n_values > MAX_SPELLED_VALUES:
        return False
    if groups is not None:
        codes = np.unique(groups * n_values + codes) % n_values
    return log_arrangements(np.bincount(codes)) - math.lgamma(n_values + 1) > bar


def _is_rescaled(x: Floats, y: Floats) -> bool:
    """Whether one is a straight line in the other, with or without logarithms on either side."""
    n_values = min(len(np.unique(x)), len(np.unique(y)))
    if n_values < 2 or (n_values < 5 and len(x) < MIN_ROUNDED_VALUES):
        return False
    with np.errstate(all="ignore"):
        steps = np.diff(y[np.lexsort((y, x))])
        falls = np.diff(y[np.lexsort((-y, x))])
        if not (np.all(steps >= 0) or np.all(falls <= 0)):
            return False
        # Rounding cannot be told from a little noise unless it keeps many close values in order.
        slack = ROUNDING if n_values >= MIN_ROUNDED_VALUES else ARITHMETIC
        return any(
            1 - np.corrcoef(a, b)[0, 1] ** 2 <= slack for a in _scales(x) for b in _scales(y)
        )


def _scales(values: Floats) -> list[Floats]:
    scales = (values, np.log(values), np.log1p(values))
    return [scale / np.abs(scale).max() for scale in scales if np.isfinite(scale).all()]
