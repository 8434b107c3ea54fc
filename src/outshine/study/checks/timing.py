"""Finds the column that puts the rows in time order, and each row's moment."""

import re

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.findings import Finding
from outshine.core.serial import is_serial, runs_in_order, share_serial
from outshine.core.table import Column, Table
from outshine.core.target import Target

MAX_UNDATED = 0.1
MAX_DATES = 5
DAY = 86_400

_CLOCK = re.compile(r"(\d{1,2})[:.](\d\d)(?:[:.](\d\d(?:\.\d+)?))? ?([ap]m)?", re.IGNORECASE)


def find_time(table: Table, target: Target, groups: Indices | None) -> str | None:
    """Return a date column in whose order the rows depend on their neighbours."""
    dates = [j for j, column in enumerate(table.columns) if column.kind == "date"]
    # Rows of one group are alike without being a series.
    rows = np.arange(table.n_rows)
    if groups is not None:
        rows = np.sort(np.unique(groups, return_index=True)[1])
    unordered = []
    for j in dates:
        values = table.column(j)
        if np.isnan(values).mean() > MAX_UNDATED:
            continue
        if not is_ordered(values):
            unordered.append(table.names[j])
        elif is_serial(target.take(rows)):
            return table.names[j]
    # Any date with an effect makes the target serial in its own order, so the columns must be too.
    undated = table.take(columns=np.setdiff1d(np.arange(table.n_columns), dates))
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
        if 0 <= beside < table.n_columns and (clock := _seconds(table.columns[beside])) is not None:
            codes = table.column(beside)
            if not np.isnan(codes).all():
                return moments + clock[_filled(codes).astype(np.intp)]
    return moments


def report_time(name: str) -> Finding:
    message = (
        f"{name!r} is taken as the time: in its order, the target depends on its recent past. "
        "Shadows are shifted in time and folds are blocks. --time none turns this off."
    )
    return Finding("time", name, message)


def _filled(values: Floats) -> Floats:
    present = ~np.isnan(values)
    return values[present][np.maximum(np.cumsum(present) - 1, 0)]


def _seconds(column: Column) -> Floats | None:
    """Each level as seconds since midnight, if all are times of day."""
    seconds = []
    for level in column.levels:
        if not (match := _CLOCK.fullmatch(level)):
            return None
        hour = int(match[1]) % 12 + 12 * (match[4].lower() == "pm") if match[4] else int(match[1])
        seconds.append(3600 * hour + 60 * int(match[2]) + float(match[3] or 0))
    return np.array(seconds) if seconds else None
