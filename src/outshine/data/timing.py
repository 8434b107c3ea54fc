"""Finds the column that puts the rows in time order, and each row's moment."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError, listed
from outshine.data import serial
from outshine.data.cells.dates import since_1970
from outshine.data.dependence import first_rows, group_labels
from outshine.data.names import names_time
from outshine.data.searched_table import SearchedTable
from outshine.data.table import Column, Table

MAX_UNDATED = 0.1
MAX_DATE_COLUMNS = 5
MAX_KEY_COLUMNS = 40
MIN_PANEL_DATES = 10
# Working days take the usual step four times in five, less holidays.
MIN_EVEN_STEPS = 0.7
# A target follows the date if a line explains this much of it, and this much of all slow change.
# A line through one year's season explains 0.6 of it.
MIN_DRIFT, MIN_STRAIGHT = 0.3, 0.8
DAY = 86_400
# Years, dates such as 20240131, and seconds since 1970.
YEARS, COMPACT_DATES, UNIX_TIMES = (1700, 2100), (1700_01_01, 2100_12_31), (10**9, 2 * 10**9)


@dataclass(frozen=True)
class Timeline:
    """The date of a time series. In a panel, `key` tells the series apart, unless groups do.

    With `only_trend`, the target follows the date and has no memory of its own.
    """

    date: str
    key: str | None = None
    only_trend: bool = False


def date_columns(searched: SearchedTable) -> list[str]:
    """The dates with few gaps, those that run in order first."""
    sample, dates = searched.sample, np.flatnonzero(searched.eligible & searched.dates).tolist()
    dates = [j for j in dates if np.isnan(sample.column(j)).mean() <= MAX_UNDATED]
    dates.sort(key=lambda j: not serial.runs_in_order(sample.column(j)))
    return [sample.names[j] for j in dates[:MAX_DATE_COLUMNS]]


def find_time(searched: SearchedTable, scores: Floats, groups: Indices | None) -> Timeline | None:
    """Find the date in whose order rows depend on their neighbours.

    A panel holds several series, such as stores, that were measured on the same dates.
    """
    table, dates = searched.table, date_columns(searched)
    if not dates:
        found = (_counted_time(searched, name, scores, groups) for name in _counters(searched))
        return next(filter(None, found), None)
    columns = table.take(columns=searched.candidates & ~searched.dates)
    rows = first_rows(groups, table.n_rows)  # rows of one group are alike without being a series
    found = (_one_series(table, date, columns, scores, rows) for date in dates)
    single = next(filter(None, found), None)
    for date in dates:
        moments = group_labels(read_moments(table, date))
        for key, series in _grids(searched, moments, groups):
            order, others = np.lexsort((moments, series)), np.array(columns.names) != key
            known = None if key else series[order]  # a subject's own level is no memory
            if not serial.share_serial(columns.take(order, others), scores[order], None, known):
                continue
            # The hours of one series form a grid with its days too, but each follows the last.
            along, across = (
                serial.lag_correlation(scores[rows]).max()
                for rows in (order, np.lexsort((series, moments)))
            )
            is_text = key is not None and table.categorical[table.position[key]]
            if single is None or is_text or along > across:
                return Timeline(date, key)
    return single


def _counters(searched: SearchedTable) -> Iterator[str]:
    """The columns of whole numbers that may count time: those that look it, or never repeat."""
    table = searched.table
    columns = np.flatnonzero(searched.eligible & ~table.categorical)
    edges = np.union1d(columns[:MAX_KEY_COLUMNS], columns[-MAX_KEY_COLUMNS:])
    for j, seen in zip(edges, searched.sample.read(edges).T, strict=True):
        if np.all(seen == np.floor(seen)) and (
            _looks_like_time(table.names[j], seen) or len(np.unique(seen)) == len(seen)
        ):
            yield table.names[j]


def _looks_like_time(name: str, values: Floats) -> bool:
    spans = YEARS, COMPACT_DATES, UNIX_TIMES
    return names_time(name) or any(_lies_in(values, span) for span in spans)


def _lies_in(values: Floats, span: tuple[int, int]) -> bool:
    return bool(span[0] <= values.min() and values.max() <= span[1])


def _counted_time(
    searched: SearchedTable, name: str, scores: Floats, groups: Indices | None
) -> Timeline | None:
    """Even steps are the time only if, in their order, shuffled rows would be no fair null."""
    table, moments = searched.table, read_moments(searched.table, name)
    distinct, ticks = np.unique(moments, return_inverse=True)
    if len(distinct) < MIN_PANEL_DATES or not is_regular(distinct):
        return None
    columns = table.take(columns=searched.candidates & (np.array(table.names) != name))
    looks_it = _looks_like_time(name, table.column(table.position[name]))
    if groups is not None:
        order = np.lexsort((ticks, groups))
        is_panel = looks_it and any(_grids(searched, ticks, groups))
        if is_panel and serial.share_serial(
            columns.take(order), scores[order], None, groups[order]
        ):
            return Timeline(name)
        return None
    # Row numbers say no more than the rows' order does, and that may be one of batches.
    if len(distinct) < len(moments) or (not looks_it and serial.runs_in_order(moments)):
        return None
    order = np.argsort(moments)
    # Everything may follow a dose smoothly, but then nothing is left around the trend.
    trend = None if looks_it else serial.trend_terms(len(order))
    if not serial.share_serial(columns.take(order), scores[order], trend):
        return None
    return _one_series(table, name, columns, scores, np.arange(len(order)))


def _one_series(
    table: Table, date: str, columns: Table, scores: Floats, rows: Indices
) -> Timeline | None:
    """A date of birth can shape the target too, but leaves independent rows around its trend."""
    moments = read_moments(table, date)[rows]
    order = rows[np.argsort(moments, kind="stable")]
    columns, scores = columns.take(order), scores[order]
    trend, regular = serial.trend_terms(len(rows)), is_regular(moments)
    if not regular and not serial.runs_in_order(moments):
        # A seasonal effect of any date makes the target serial in its order, but not the columns.
        return Timeline(date) if serial.share_serial(columns, scores, trend) else None
    around = serial.residuals(scores, trend)
    if serial.is_serial(around) or (regular and serial.is_periodic(around)):
        return Timeline(date)
    if regular and serial.is_serial(scores) and serial.any_serial(columns):
        straight, bent = (serial.share_explained(scores, terms) for terms in (trend[:, :1], trend))
        return Timeline(date, only_trend=straight > max(MIN_DRIFT, MIN_STRAIGHT * bent))
    return None


def is_regular(moments: Floats) -> bool:
    """Whether there is one row a step. Months differ in length by a tenth."""
    steps = np.diff(np.sort(moments))
    if not len(steps) or not (usual := np.median(steps)) > 0:
        return False
    return bool(np.mean(np.abs(steps / usual - 1) <= 0.1) >= MIN_EVEN_STEPS)


def _grids(
    searched: SearchedTable, moments: Indices, groups: Indices | None
) -> Iterator[tuple[str | None, Indices]]:
    """The groups, or else each column, whose series have one row a date for most dates."""
    n_dates = moments.max() + 1
    if n_dates < MIN_PANEL_DATES or len(moments) < 1.5 * n_dates:
        return
    codes = _codes(searched, len(moments) / n_dates)
    for key, series in codes if groups is None else [(None, groups)]:
        n_cells = len(np.unique(series * n_dates + moments))
        if n_cells >= max(0.95 * len(series), 0.5 * n_dates * (series.max() + 1)):
            yield key, series


def _codes(searched: SearchedTable, per_date: float) -> Iterator[tuple[str, Indices]]:
    """The columns of text or whole numbers that have about as many values as a date has rows."""
    table, columns = searched.table, np.flatnonzero(searched.eligible & ~searched.dates)
    for j in dict.fromkeys([*columns[:MAX_KEY_COLUMNS], *columns[-MAX_KEY_COLUMNS:]]):
        seen = np.unique(searched.sample.column(j))
        if 0.5 <= len(seen) / per_date <= 2 and not np.any(seen > np.floor(seen)):
            yield table.names[j], group_labels(table.column(j))


def check_time_column(column: Column) -> None:
    if column.kind == "category":
        raise InputError(
            f"The time column {column.name!r} holds text such as {listed(column.levels[:2])}. "
            "Write it as dates or numbers, or give --time rows (time=True) for the row order."
        )


def read_moments(table: Table, name: str) -> Floats:
    """Return the column's values, plus the time of day if that is a column beside the date.

    A row with no date takes that of the row before it.
    """
    j = table.position[name]
    moments = _filled(table.column(j))
    if table.columns[j].kind == "number":
        return moments if (days := _compact_dates(moments)) is None else days
    if table.columns[j].kind != "date" or np.any(moments % DAY):
        return moments
    for beside in (j + 1, j - 1):
        if 0 <= beside < table.n_columns and table.columns[beside].kind == "number":
            seconds = _filled(table.column(beside))
            if _is_clock(seconds, moments):
                return moments + seconds
    return moments


def holds_dates(table: Table, name: str) -> bool:
    """Whether `read_moments` gives seconds since 1970."""
    j = table.position[name]
    return table.columns[j].kind == "date" or _compact_dates(_filled(table.column(j))) is not None


def _compact_dates(values: Floats) -> Floats | None:
    if not _lies_in(values, COMPACT_DATES) or np.any(values % 1):
        return None
    texts = pd.Series(values.astype(np.int64).astype(str))
    seconds = since_1970(pd.to_datetime(texts, format="%Y%m%d", errors="coerce"))
    return None if np.isnan(seconds).any() else seconds


def _filled(values: Floats) -> Floats:
    present = ~np.isnan(values)
    return values[present][np.maximum(np.cumsum(present) - 1, 0)] if present.any() else values


def _is_clock(seconds: Floats, days: Floats) -> bool:
    """Whether these are seconds since midnight: whole minutes, or in order within each day."""
    if not (seconds.min() >= 0 and 3600 <= seconds.max() <= DAY):
        return False
    return not np.any(seconds % 60) or serial.runs_in_order(days + seconds)
