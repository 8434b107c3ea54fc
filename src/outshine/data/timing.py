"""Finds the column that puts the rows in time order, and each row's moment."""

from collections.abc import Iterator

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError, listed
from outshine.data.dependence import first_rows, group_labels
from outshine.data.names import names_key, names_quantity
from outshine.data.serial import is_serial, runs_in_order, share_serial
from outshine.data.table import Column, Table
from outshine.data.target import Target

MAX_UNDATED = 0.1
MAX_DATE_COLUMNS = 5
MAX_KEY_COLUMNS = 40
MIN_PANEL_DATES = 10
DAY = 86_400


def find_time(
    table: Table, target: Target, groups: Indices | None
) -> tuple[str | None, str | None]:
    """Name the date in whose order rows depend on their neighbours, and the key of a panel.

    A panel holds several series, such as stores, that were measured on the same dates.
    """
    dated = (j for j, column in enumerate(table.columns) if column.kind == "date")
    dates = [table.names[j] for j in dated if np.isnan(table.column(j)).mean() <= MAX_UNDATED]
    if not dates:
        return None, None
    undated = table.take(columns=np.array([column.kind != "date" for column in table.columns]))
    single = _single_series(table, undated, target, dates, groups)
    for date in dates[:MAX_DATE_COLUMNS]:
        moments = group_labels(read_moments(table, date))
        for key, series in _grids(undated, moments, groups):
            order, others = np.lexsort((moments, series)), np.array(undated.names) != key
            if share_serial(undated.take(order, others), target.take(order)):
                # In one series with a plain past, a second key is the hour or the shift.
                return (date, key) if single is None or names_key(key or "") else (single, None)
    return single, None


def _single_series(
    table: Table, undated: Table, target: Target, dates: list[str], groups: Indices | None
) -> str | None:
    rows = first_rows(groups, table.n_rows)  # rows of one group are alike without being a series
    ordered = [date for date in dates if is_ordered(table.column(table.position[date]))]
    if ordered and is_serial(target.take(rows)):
        return ordered[0]
    # Any date with an effect makes the target serial in its own order, so the columns must be too.
    for date in [date for date in dates if date not in ordered][:MAX_DATE_COLUMNS]:
        order = rows[np.argsort(read_moments(table, date)[rows], kind="stable")]
        if share_serial(undated.take(order), target.take(order)):
            return date
    return None


def _grids(
    table: Table, moments: Indices, groups: Indices | None
) -> Iterator[tuple[str | None, Indices]]:
    """The groups, or else each column, whose series have one row a date for most dates."""
    n_dates = moments.max() + 1
    if n_dates < MIN_PANEL_DATES or len(moments) < 1.5 * n_dates:
        return
    for key, series in _codes(table) if groups is None else [(None, groups)]:
        n_cells = len(np.unique(series * n_dates + moments))
        if n_cells >= max(0.95 * len(series), 0.5 * n_dates * (series.max() + 1)):
            yield key, series


def _codes(table: Table) -> Iterator[tuple[str, Indices]]:
    for j, name in enumerate(table.names[:MAX_KEY_COLUMNS]):
        values = table.column(j)
        if not names_quantity(name) and not np.any(values > np.floor(values)):
            yield name, group_labels(values)


def check_time_column(column: Column) -> None:
    if column.kind == "category":
        raise InputError(
            f"The time column {column.name!r} holds text such as {listed(column.levels[:2])}. "
            "Write it as dates or numbers, or give --time rows (time=True) for the row order."
        )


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


def _filled(values: Floats) -> Floats:
    present = ~np.isnan(values)
    return values[present][np.maximum(np.cumsum(present) - 1, 0)] if present.any() else values


def _is_clock(seconds: Floats, days: Floats) -> bool:
    """Whether these are seconds since midnight: whole minutes, or in order within each day."""
    if not (seconds.min() >= 0 and 3600 <= seconds.max() <= DAY):
        return False
    return not np.any(seconds % 60) or runs_in_order(days + seconds)
