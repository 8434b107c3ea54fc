"""Finds out how rows depend on each other: copies, groups and time."""

from typing import TypeAlias

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError, find_name
from outshine.core.findings import Finding
from outshine.data.copies import find_copies
from outshine.data.dependence import RowDependence
from outshine.data.serial import drifts, is_serial, memory_of, runs_in_order, share_serial
from outshine.data.table import Table
from outshine.data.target import Target

TimeOption: TypeAlias = str | int | bool | None
"""A column's name or position; True if the rows are in time order; False if they are no time
series; None to find out."""


def find_dependence(
    table: Table,
    target: Target,
    groups: Indices | None = None,
    time: TimeOption | Floats = None,
    *,
    copies: bool = True,
) -> RowDependence:
    """Combine what the user said with what the table shows.

    `groups` is any integer label per row. `time` may also be each row's moment, where that
    column is not in `table`. Identical rows form groups unless `copies` is false.
    """
    findings = []
    if time is None and (date := find_time_column(table, target)) is not None:
        time = date
        message = (
            f"The rows follow {date!r} and the target depends on its recent past, so shadows "
            "are shifted in time and folds are blocks. --time none (time=False) turns this off."
        )
        findings.append(Finding("time", date, message))
    ranks = _time_ranks(table, time)

    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1]
        if groups.max() == 0:
            raise InputError("All rows are in one group. Give at least two groups, or none.")
    # Shifts in time already keep runs of repeated readings together.
    if copies and ranks is None and (twins := find_copies(table)) is not None:
        merged = twins if groups is None else merge_groups(groups, twins)
        before = table.n_rows if groups is None else groups.max() + 1
        if 1 < merged.max() + 1 < before:
            groups = merged
            message = (
                f"{table.n_rows - twins.max() - 1:,} of {table.n_rows:,} rows repeat another row "
                "in every column, so the copies stay together in shadows and folds."
            )
            findings.append(Finding("copied-rows", None, message))

    doubt = None
    if time is None and _unexplained_dependence(table, target, groups):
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
    return RowDependence(groups, ranks, doubt, tuple(findings), memory)


def find_time_column(table: Table, target: Target) -> str | None:
    """Return a date column that runs in order, if the target is serially dependent."""
    dates = (j for j, column in enumerate(table.columns) if column.kind == "date")
    ordered = next((j for j in dates if runs_in_order(table.column(j))), None)
    return table.names[ordered] if ordered is not None and is_serial(target) else None


def merge_groups(first: Indices, second: Indices) -> Indices:
    """Join the rows that share a group under either labelling."""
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
    if table.categorical[time]:
        raise InputError(
            f"The time column {table.names[time]!r} holds text. Convert it to dates or numbers."
        )
    return table.column(time)


def _unexplained_dependence(table: Table, target: Target, groups: Indices | None) -> bool:
    if groups is not None:
        one_per_group = np.sort(np.unique(groups, return_index=True)[1])
        table, target = table.take(one_per_group), target.take(one_per_group)
    return share_serial(table, target)
