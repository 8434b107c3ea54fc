"""Rows of sums or means above, below or inside a table, known by their arithmetic."""

import warnings
from collections.abc import Collection

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.data.table import BLOCK_CELLS, Table

MAX_ROWS = 8
MAX_COLUMNS = 50
MIN_BODY = 3
# A row is a summary only if an ordinary one would match this seldom.
MAX_CHANCE = 1e-5
# A match that this share of the ordinary rows has too, such as 0 among rare bits, shows nothing.
COMMON = 0.05
# Subtotals must divide the whole table into sections, and this many cells must be true sums.
MIN_SUMS = 5
MAX_SECTION = 4096


def find_body(table: Table, targets: Collection[str] = ()) -> Indices:
    """Return the rows that are no summaries, judging by the targets and some other columns."""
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
        body = np.arange(start, stop)
        # Subtotals stand below their sections or above them, and a grand total at either end.
        for rows in (body, body[1:], body[::-1], body[-2::-1]) if width else ():
            if len(sections := _between_subtotals(values, rows, body)):
                return np.sort(sections)
    return body


def _between_subtotals(values: Floats, rows: Indices, body: Indices) -> Indices:
    """Return the sections' rows if each section ends in its sum, or else none."""
    ends, start, n_telling = list[int](), 0, 0
    adds_up = np.ones(values.shape[1], dtype=bool)
    while size := _section_size(values, rows[start:]):
        cells = np.nan_to_num(values[rows[start : start + size + 1]])
        section, subtotal = cells[:-1], cells[-1]
        adds_up &= _agree(subtotal, section.sum(axis=0))
        # Codes such as -1 and 1 often add up to one of themselves, but never to more.
        is_beyond = np.abs(subtotal) > np.abs(section).max(axis=0)
        n_telling += int(np.sum(adds_up & is_beyond)) * (size >= MIN_BODY)
        if not adds_up.any():
            return rows[:0]
        ends.append(start + size)
        start += size + 1
    if len(ends) < 2 or n_telling < max(MIN_SUMS, len(ends)) or len(body) - start > 1:
        return rows[:0]
    total = np.nansum(values[rows[ends]], axis=0)
    if not _agree(np.nan_to_num(values[np.setdiff1d(body, rows[:start])]), total)[:, adds_up].all():
        return rows[:0]
    return np.delete(rows[:start], ends)


def _section_size(values: Floats, rows: Indices) -> int:
    """Count the rows before the first in which half the numbers are their sums, or give 0."""
    # Looking a short way first keeps the time linear in a table of many sections.
    for reach in (64, 512, MAX_SECTION):
        cells = np.nan_to_num(values[rows[:reach]])
        filled = cells[1:] != 0
        n_sums = np.sum(filled & _agree(cells[1:], np.cumsum(cells, axis=0)[:-1]), axis=1)
        if (is_subtotal := (n_sums > 0) & (2 * n_sums >= filled.sum(axis=1))).any():
            return int(is_subtotal.argmax()) + 1
    return 0


def _agree(cells: Floats, sums: Floats) -> Mask:
    return np.abs(cells - sums) <= 1e-6 * np.abs(cells)


def _count_trailing(values: Floats) -> int:
    """Count the last rows, if one is a sum or mean and the others are statistics or notes."""
    first = max(MIN_BODY, len(values) - MAX_ROWS)
    sums, counts = np.nansum(values[:first], axis=0), np.sum(~np.isnan(values[:first]), axis=0)
    for end in range(first, len(values)):
        body, block = values[:end], values[end:]
        found = [_is_summary(row, body, sums, sums / counts) for row in block]
        # A row of small whole numbers can equal the medians, but so can others like it.
        if any(found) and not np.isnan(block[0]).all() and (found[0] or _is_new(block[0], body)):
            rest = block[~np.array(found)]
            if all(_is_statistic(row, body) for row in rest):
                return len(block)
        sums, counts = sums + np.nan_to_num(block[0]), counts + ~np.isnan(block[0])
    return 0


def _is_new(row: Floats, body: Floats) -> bool:
    return not np.all(body == row, axis=1).any()


def _is_summary(row: Floats, body: Floats, sums: Floats, means: Floats) -> bool:
    slack = _rounding(row)
    # The cells that were added up may have been rounded too.
    sum_slack = np.where(row % 1 == 0, slack, slack * np.sqrt(len(body)))
    is_sum, is_mean = np.abs(row - sums) <= sum_slack, np.abs(row - means) <= slack
    matched, filled = is_sum | is_mean, ~np.isnan(row)
    if not matched.any() or 2 * matched.sum() < filled.sum():
        return False
    slack = np.where(is_mean | (np.abs(row - sums) <= slack), slack, sum_slack)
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
