"""Finds the column that puts the rows in time order, and each row's moment."""

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.findings import Finding
from outshine.data.serial import is_serial, runs_in_order, share_serial
from outshine.data.table import Table
from outshine.data.target import Target

MAX_UNDATED = 0.1
MAX_DATES = 5
DAY = 86_400


def dated_columns(table: Table, candidates: Mask) -> list[int]:
    """The date columns that have few gaps."""
    dates = (j for j, column in enumerate(table.columns) if column.kind == "date" and candidates[j])
    return [j for j in dates if np.isnan(table.column(j)).mean() <= MAX_UNDATED]


def find_time(table: Table, target: Target, candidates: Mask, groups: Indices | None) -> str | None:
    """Return a date column in whose order the rows depend on their neighbours."""
    if not (dates := dated_columns(table, candidates)):
        return None
    # Rows of one group are alike without being a series.
    rows = np.arange(table.n_rows)
    if groups is not None:
        rows = np.sort(np.unique(groups, return_index=True)[1])
    unordered = []
    for j in dates:
        if not is_ordered(table.column(j)):
            unordered.append(table.names[j])
        elif is_serial(target.take(rows)):
            return table.names[j]
    # Any date with an effect makes the target serial in its own order, so the columns must be too.
    undated = table.take(columns=np.setdiff1d(np.flatnonzero(candidates), dates))
    for name in unordered[:MAX_DATES]:
        order = rows[np.argsort(read_moments(table, name)[rows], kind="stable")]
        if share_serial(undated.take(order), target.take(order)):
            return name
    return None


def is_ordered(values: Floats) -> bool:
    return runs_in_order(values[~np.isnan(values)])


def read_moments(table: Table, name: str) -> Floats:
    """Return the column's values, plus the time of day if that is a column beside the date.

    A row with no date takes that of the row before it.
    """
    j = table.position[name]
    moments = _filled(table.column(j))
    if table.columns[j].kind != "date" or np.any(moments % DAY):
        return moments
    for beside in (j + 1, j - 1):
        if 0 <= beside < table.n_columns and table.columns[beside].kind == "number":
            seconds = _filled(table.column(beside))
            if _is_clock(seconds, moments):
                return moments + seconds
    return moments


def report_time(name: str) -> Finding:
    message = (
        f"{name!r} is taken as the time: in its order, the target depends on its recent past. "
        "Shadows are shifted in time and folds are blocks. --time none turns this off."
    )
    return Finding("time", name, message)


def _filled(values: Floats) -> Floats:
    present = ~np.isnan(values)
    return values[present][np.maximum(np.cumsum(present) - 1, 0)] if present.any() else values


def _is_clock(seconds: Floats, days: Floats) -> bool:
    """Whether these are seconds since midnight: whole minutes, or in order within each day."""
    if not (seconds.min() >= 0 and 3600 <= seconds.max() <= DAY):
        return False
    return not np.any(seconds % 60) or runs_in_order(days + seconds)
