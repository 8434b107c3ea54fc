"""Finds out how rows depend on each other: copies, groups and time."""

from typing import TypeAlias

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError, find_name
from outshine.core.findings import Finding
from outshine.data.copies import find_copies
from outshine.data.dependence import RowDependence, first_rows, group_labels
from outshine.data.serial import drifts, memory_of, share_serial
from outshine.data.table import Table
from outshine.data.target import Target
from outshine.data.timing import check_time_column, find_time, read_moments

TimeOption: TypeAlias = str | int | bool | None
"""A column's name or position; True if the rows are in time order; False if they are no time
series; None to find out."""

MIN_SERIES_FOR_GROUPS = 5


def find_dependence(
    table: Table,
    target: Target,
    groups: Indices | None = None,
    time: TimeOption | Floats = None,
    *,
    grouped: bool = True,
    repeats: tuple[Indices, Finding] | None = None,
    copies: bool = True,
) -> RowDependence:
    """Combine what the user said with what the table shows.

    `groups` is any integer label per row. `time` may also be each row's moment, where that
    column is not in `table`. No further groups are formed unless `grouped`. `repeats` labels rows
    that are known to be one thing, such as a molecule, and identical rows count as such unless
    `copies` is false.
    """
    if groups is not None and not (groups := group_labels(groups)).any():
        raise InputError("All rows are in one group. Give at least two groups, or none.")
    findings, group_column = [], None
    date, key = find_time(table, target, groups) if time is None else (None, None)
    if key is not None and grouped:
        series = group_labels(table.column(table.position[key]))
        if series.max() + 1 >= MIN_SERIES_FOR_GROUPS:
            groups, group_column = series, key
            message = (
                f"{key!r} is taken as the group: the table holds {series.max() + 1:,} series over "
                f"{date!r}. Each stays together in shadows and folds. --group none turns this off."
            )
            findings.append(Finding("group", key, message))
    if date is not None:
        time = read_moments(table, date)
        message = (
            f"{date!r} is taken as the time: in its order, the target depends on its recent past. "
            "Shadows are shifted in time and folds are blocks. --time none turns this off."
        )
        findings.append(Finding("time", date, message))
    ranks = _time_ranks(table, time)

    # Shifts in time already keep runs of repeated readings together.
    if grouped and ranks is None:
        # Where every plate holds the same control, merging would leave a single group.
        merged = _merged(groups, repeats[0]) if repeats else None
        if repeats and merged is not None and (groups is None or 2 * merged.max() >= groups.max()):
            groups = merged
            findings.append(repeats[1])
        if copies and (twins := find_copies(table)) is not None:
            merged = _merged(groups, twins)
            if 1 < merged.max() + 1 < len(first_rows(groups, table.n_rows)):
                groups = merged
                message = (
                    f"{table.n_rows - twins.max() - 1:,} of {table.n_rows:,} rows repeat another "
                    "row in every column, so the copies stay together in shadows and folds."
                )
                findings.append(Finding("copied-rows", None, message))

    doubt = None
    rows = first_rows(groups, table.n_rows)
    if time is None and share_serial(table.take(rows), target.take(rows)):
        doubt = (
            "Neighbouring rows are alike in the target and in the columns, and no column says "
            "why, so the error rate is not claimed. If the rows are a time series, give --time "
            "(time=True); if they come in batches, give --group (groups=)."
        )
        findings.append(Finding("serial-dependence", None, doubt))
    in_time = None if ranks is None else target.take(np.argsort(ranks, kind="stable"))
    if in_time is not None and drifts(in_time):
        doubt = (
            "The target drifts from the first row to the last, and so will any column that merely "
            "wanders, so the error rate is not claimed. Select on changes from one moment to the "
            "next, or remove the trend first."
        )
        findings.append(Finding("drift", target.name, doubt))
    memory = 0 if in_time is None else memory_of(in_time)
    return RowDependence(groups, ranks, doubt, tuple(findings), memory, group_column, date)


def _merged(first: Indices | None, second: Indices) -> Indices:
    """Join the rows that share a group under either labelling."""
    if first is None:
        return second
    n_first = first.max() + 1
    size = n_first + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, n_first + second)), shape=(size, size))
    component = connected_components(links, directed=False)[1]
    return np.unique(component[first], return_inverse=True)[1]


def _time_ranks(table: Table, time: TimeOption | Floats) -> Indices | None:
    if time is None or time is False:
        return None
    if time is True:
        return np.arange(table.n_rows)
    moments = time if isinstance(time, np.ndarray) else _time_column(table, time)
    if (gaps := np.isnan(moments)).any():
        raise InputError(
            f"The time is missing in {gaps.sum():,} rows, first at position {gaps.argmax()}. "
            "Fill it in or leave those rows out."
        )
    ranks = np.unique(moments, return_inverse=True)[1]
    if ranks.max() == 0:
        raise InputError("The time is the same in every row. Name another column, or none.")
    return ranks


def _time_column(table: Table, time: str | int) -> Floats:
    if isinstance(time, str):
        time = table.position[find_name(time, table.names, "time column")]
    elif not isinstance(time, int | np.integer) or not 0 <= time < table.n_columns:
        raise InputError(f"time must be a column's name or position, True or False; got {time!r}.")
    check_time_column(table.columns[time])
    return table.column(time)
