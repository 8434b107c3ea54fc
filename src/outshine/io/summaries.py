"""Rows of sums or means above or below a table, known by their arithmetic."""

import warnings
from collections.abc import Collection

import numpy as np

from outshine.core.arrays import Floats, Mask
from outshine.data.table import BLOCK_CELLS, Table

MAX_ROWS = 8
MAX_COLUMNS = 50
MIN_BODY = 3
# A row is a summary only if an ordinary one would match this seldom.
MAX_CHANCE = 1e-5
# A match that this share of the ordinary rows has too, such as 0 among rare bits, shows nothing.
COMMON = 0.05


def find_body(table: Table, targets: Collection[str] = ()) -> slice:
    """Return the rows between the summaries, judging by the targets and some other columns."""
    numeric = np.flatnonzero([column.kind == "number" for column in table.columns])
    width = min(len(numeric), MAX_COLUMNS, max(3, BLOCK_CELLS // table.n_rows))
    spread = numeric[np.linspace(0, len(numeric) - 1, width).astype(int)]
    named = np.intersect1d(numeric, [table.position[name] for name in targets]).astype(int)
    values = table.read(np.union1d(spread, named))
    start, stop = 0, table.n_rows
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # empty columns
        while width:
            below = _count_trailing(values[start:stop])
            above = 0 if below else _count_trailing(values[start:stop][::-1])
            if not below + above:
                break
            start, stop = start + above, stop - below
    return slice(start, stop)


def _count_trailing(values: Floats) -> int:
    """Count the last rows, if one is a sum or mean and the others are statistics or notes."""
    first = max(MIN_BODY, len(values) - MAX_ROWS)
    sums, counts = np.nansum(values[:first], axis=0), np.sum(~np.isnan(values[:first]), axis=0)
    for end in range(first, len(values)):
        body, block = values[:end], values[end:]
        found = [_is_summary(row, body, sums, sums / counts) for row in block]
        if any(found) and not np.isnan(block[0]).all():
            rest = block[~np.array(found)]
            if all(_is_statistic(row, body) for row in rest):
                return len(block)
        sums, counts = sums + np.nan_to_num(block[0]), counts + ~np.isnan(block[0])
    return 0


def _is_summary(row: Floats, body: Floats, sums: Floats, means: Floats) -> bool:
    slack = _rounding(row)
    # The cells that were added up may have been rounded too.
    sum_slack = np.where(row % 1 == 0, slack, slack * np.sqrt(len(body)))
    is_sum, is_mean = np.abs(row - sums) <= sum_slack, np.abs(row - means) <= slack
    matched, filled = is_sum | is_mean, ~np.isnan(row)
    if not matched.any() or 2 * matched.sum() < filled.sum():
        return False
    slack = np.where(is_mean, slack, sum_slack)
    share = np.mean(np.abs(body - row) <= slack, axis=0)
    telling = matched & (share <= COMMON) & (np.sum(np.abs(body) > 0, axis=0) >= MIN_BODY)
    is_beyond = (row > np.nanmax(body, axis=0)) | (row < np.nanmin(body, axis=0))
    is_total = telling & is_sum & is_beyond
    # Ratios and years do not add up, but a row of means has no excuse for a miss.
    if not is_total.any() and (filled & ~matched).any():
        return False
    scale = np.where(is_total, np.abs(row) * len(body), np.nanstd(body, axis=0))
    chance = np.clip(slack / scale, share, 1)
    if not is_total.any() and 2 * telling.sum() < np.sum(filled & (row != 0)):
        return False
    return bool(np.prod(chance[telling]) <= MAX_CHANCE)


def _is_statistic(row: Floats, body: Floats) -> bool:
    spreads = [np.nanvar(body, axis=0, ddof=ddof) for ddof in (0, 1)]
    statistics = [
        *np.nanquantile(body, [0, 0.25, 0.5, 0.75, 1], axis=0),
        *spreads,
        *np.sqrt(spreads),
        np.sqrt(spreads[1] / len(body)),
        np.sum(~np.isnan(body), axis=0),
        np.nansum(body, axis=0),
        np.nanmean(body, axis=0),
    ]
    fits: Mask = np.abs(row - np.array(statistics)) <= _rounding(row)
    return bool(np.all(fits | np.isnan(row), axis=1).any())


def _rounding(row: Floats) -> Floats:
    """Return half a unit of each value's last decimal."""
    slack = 1e-6 * np.abs(row)
    for decimals in range(8, -1, -1):
        slack = np.where(row == np.round(row, decimals), 0.5001 * 10.0**-decimals, slack)
    return slack
