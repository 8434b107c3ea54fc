"""The target again, under another name, scale or spelling.

This is the only check that looks at the target to set a column aside, so it is strict: a strong
predictor is no copy, and nor is a column that matches by luck.
"""

import math

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.data.target import Classes, Target
from outshine.prepare.checks.exclusion import Exclusion
from outshine.prepare.checks.leaks import log_arrangements, surprise_needed
from outshine.prepare.checks.profile import TableProfile

MAX_SPELLED_VALUES = 10
# The share of variance that rounding may leave unexplained, and that arithmetic may.
ROUNDING = 1e-5
ARITHMETIC = 1e-12
MIN_ROUNDED_VALUES = 30


def find_target_copies(
    profile: TableProfile, target: Target, suspects: Indices, groups: Indices | None
) -> list[Exclusion]:
    bar, table = surprise_needed(profile), profile.table
    # The sample rules most suspects out without reading all their rows.
    views = ((profile.sample, target.take(profile.rows), None), (table, target, groups))
    return [
        Exclusion(name := table.names[j], "a copy of the target", "leak", _message(name, target))
        for j in suspects
        if all(_is_copy(t.column(j), t.categorical[j], y, g, bar) for t, y, g in views)
    ]


def _message(name: str, target: Target) -> str:
    return (
        f"{name!r} is set aside as a leak: it is the target {target.name!r} under another name, "
        "scale or spelling. If it is a real predictor, name it with --keep."
    )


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
