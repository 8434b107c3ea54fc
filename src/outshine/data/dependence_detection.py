"""Finds out how rows depend on each other: keys, replicates, copies and time."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError, find_name
from outshine.core.findings import Finding
from outshine.data import serial
from outshine.data.copies import find_copies
from outshine.data.dependence import RowDependence, first_rows, group_labels, merge_groups
from outshine.data.keys import CandidateKey, find_keys
from outshine.data.ranks import average_ranks
from outshine.data.replicates import find_replicates
from outshine.data.searched_table import SearchedTable
from outshine.data.table import Table
from outshine.data.timing import (
    check_time_column,
    date_columns,
    find_time,
    holds_dates,
    is_regular,
    read_moments,
)

TimeOption: TypeAlias = str | int | bool | None
"""A column's name or position; True if the rows are in time order; False if they are no time
series; None to find out."""

MIN_SERIES_FOR_GROUPS = 5
# A grouping that explains less of the target than this barely changes the error rate.
TELLING_SHARE = 0.1
COVARIATE_BINS, MAX_COVARIATE_CELLS = 10, 2**24


def find_dependence(
    searched: SearchedTable,
    scores: Floats,
    groups: Indices | str | bool | None = None,
    time: TimeOption = None,
    *,
    covariates: Table | None = None,
    repeats: tuple[Indices, Finding] | None = None,
    compare_rows: bool = True,
) -> RowDependence:
    """Combine what the user said with what the table shows.

    `scores` are the targets' `serial.target_scores`. `groups` is a label per row, a column's name,
    False for none, or None to find out. `repeats` labels rows that are known to be one thing, such
    as a molecule. Unless `compare_rows`, rows that look alike are not taken for copies.
    """
    table, found = searched.table, RowDependence()
    if groups is None:
        found = _find_groups(searched, scores, time, compare_rows)
    elif isinstance(groups, str):
        found = _grouped(group_labels(table.column(table.position[groups])), groups, scores)
    elif not isinstance(groups, bool):
        found = RowDependence(group_labels(groups))
    if found.groups is not None and not found.groups.any():
        raise InputError("All rows are in one group. Give at least two groups, or none.")

    if time is None and (line := find_time(searched, scores, found.groups)):
        if line.key is not None and groups is None:
            series = group_labels(table.column(table.position[line.key]))
            if series.max() + 1 >= MIN_SERIES_FOR_GROUPS:
                why = f"each of its values is a series over {line.date!r}"
                found = _grouped(series, line.key, scores, why)
        found = replace(found, follows_time=line.only_trend)
        found = _timed(found, table, line.date, scores, guessed=True)
    elif time is True:
        found = replace(found, time=np.arange(table.n_rows))
    elif time is not None and time is not False:
        found = _timed(found, table, _time_column(table, time), scores, guessed=False)

    # Time already keeps runs of repeated readings together.
    if groups is not False and found.time is None:
        found = _with_repeats(found, searched, repeats, compare_rows)
    if time is None and found.time is None:
        found = _with_doubt(found, searched, scores, covariates)
    return found


def _noting(found: RowDependence, finding: Finding) -> RowDependence:
    return replace(found, findings=(*found.findings, finding))


def _find_groups(
    searched: SearchedTable, scores: Floats, time: TimeOption, compare_rows: bool
) -> RowDependence:
    keys = find_keys(searched)
    if keys and (order := _series_order(searched, scores, time)) is not None:
        keys = [key for key in keys if key.is_named or not _is_calendar(key.labels[order])]
    if keys and (key := keys[0]).is_evident:
        why = f"rows of one value share {key.agreement:.0%} of the other columns' variation"
        if _is_trait(key, keys, scores):
            return _grouped(key.labels, None, scores, f"they agree in {key.name!r}, and {why}")
        return _grouped(key.labels, key.name, scores, why if key.agreement else "its name says so")
    if compare_rows and (labels := find_replicates(searched)) is not None:
        return _grouped(labels, None, scores, "they are nearly identical, as replicates are")
    if not keys:
        return RowDependence()
    key = keys[0]
    share = serial.share_explained(scores, series=key.labels)
    fate = "stays a candidate" if searched.candidates[searched.table.position[key.name]] else ""
    message = (
        f"{key.name!r} {fate or 'is not used'}, but may be a group: its {len(key.sizes):,} values "
        f"explain {key.agreement:.0%} of the other columns and {share:.0%} of the target. If rows "
        f"that share one are not independent, give --group {key.name!r}: the error rate and the "
        "score would then hold for new groups, and fewer columns may be selected."
    )
    doubt = None
    if key.lacks_only_values and share >= TELLING_SHARE:
        # With 8 mice taken as 200 rows, four in five selected columns were false.
        doubt = f"The rows may be grouped by {key.name!r}, so the error rate is not claimed."
        message += " No error rate is claimed without that, --adjust or --group none."
    finding = Finding("possible-group", key.name, message, in_verdict=share >= TELLING_SHARE)
    return RowDependence(findings=(finding,), doubt=doubt)


def _series_order(searched: SearchedTable, scores: Floats, time: TimeOption) -> Indices | None:
    """The rows in time order, if they are one series with one row a step."""
    table = searched.table
    if isinstance(time, bool):
        return np.arange(table.n_rows) if time else None
    if time is None and not (line := find_time(searched, scores, None)):
        return None
    moments = read_moments(table, line.date if time is None and line else _time_column(table, time))
    return np.argsort(moments, kind="stable") if is_regular(moments) else None


def _is_calendar(labels: Indices) -> bool:
    """Whether each label can only be followed by itself and by one other, as a month's name is."""
    n_labels = labels.max() + 1
    return bool(len(np.unique(labels[:-1] * n_labels + labels[1:])) <= 2 * n_labels)


def _is_trait(key: CandidateKey, keys: list[CandidateKey], scores: Floats) -> bool:
    """Whether the numbers may be something that each subject has, such as an income."""
    if key.is_label or not key.is_whole:
        return not key.is_label
    twins = (other for other in keys[1:] if other.is_whole)
    if any(other.holds(key) and key.holds(other) for other in twins):
        return True
    rows = first_rows(key.labels, len(key.labels))
    ranks = np.nan_to_num(average_ranks(key.values[rows]), nan=len(rows) / 2)
    # Three standard errors: a code is taken for a trait in 3 tables of 1,000.
    return serial.share_explained(scores[rows], ranks[:, None]) > 3**2 / len(rows)


def _grouped(labels: Indices, name: str | None, scores: Floats, why: str = "") -> RowDependence:
    count = f"{len(labels):,} rows fall into {labels.max() + 1:,} groups"
    if name is None:
        opening = f"The {count}: {why}."
    else:
        opening = f"{name!r} is taken as the group: {why}. The {count}."
    if not why:
        opening = f"The {count} by {name!r}."
    cure = " --group none turns this off" + (f", and makes {name!r} a candidate." if name else ".")
    message = (
        f"{opening} The error rate and the score are for new groups, and the grouping alone "
        f"explains {serial.share_explained(scores, series=labels):.0%} of the target."
        f"{cure if why else ''}"
    )
    finding = Finding("group", name, message, in_verdict=True)
    return RowDependence(labels, findings=(finding,), group_column=name)


def _time_column(table: Table, time: TimeOption) -> str:
    if isinstance(time, str):
        time = table.position[find_name(time, table.names, "time column")]
    elif not isinstance(time, int | np.integer) or not 0 <= time < table.n_columns:
        raise InputError(f"time must be a column's name or position, True or False; got {time!r}.")
    check_time_column(table.columns[time])
    values = table.column(time)
    # In a table that is in order, an undated row's place says when it was.
    if (bad := np.isinf(values) if serial.runs_in_order(values) else ~np.isfinite(values)).any():
        raise InputError(
            f"The time {table.names[time]!r} is missing or infinite in {bad.sum():,} rows, first "
            f"at position {bad.argmax()}. Fill it in or leave those rows out."
        )
    return table.names[time]


def _timed(
    found: RowDependence, table: Table, name: str, scores: Floats, *, guessed: bool
) -> RowDependence:
    moments = read_moments(table, name)
    if not (ranks := group_labels(moments)).any():
        raise InputError("The time is the same in every row. Name another column, or none.")
    in_time = scores[np.argsort(ranks, kind="stable")]
    share = serial.share_explained(in_time, serial.trend_terms(len(ranks)))
    opening = f"{name!r} is the time."
    if guessed:
        opening = f"{name!r} is taken as the time: in its order, the target depends on its past."
    message = (
        f"{opening} A column counts only if it tells more than trend, cycles and the target's own "
        f"past do. Slow change over time alone explains {share:.0%} of the target."
    )
    if found.follows_time:
        message += " The target follows the date, so it stays a candidate too."
    if guessed:
        message += " --time none treats the rows as independent, and the date as a candidate."
    return replace(
        _noting(found, Finding("time", name, message, in_verdict=True)),
        time=ranks,
        moments=moments,
        dated=holds_dates(table, name),
        time_column=name,
    )


def _with_repeats(
    found: RowDependence,
    searched: SearchedTable,
    repeats: tuple[Indices, Finding] | None,
    compare_rows: bool,
) -> RowDependence:
    """Join the groups that share a known repeat, and those that share a copied row."""
    if repeats is not None:
        merged = merge_groups(found.groups, repeats[0])
        # Where every plate holds the same control, merging would leave a single group.
        if found.groups is None or 2 * merged.max() >= found.groups.max():
            found = replace(_noting(found, repeats[1]), groups=merged)
    table = searched.table.take(columns=searched.candidates)
    if not compare_rows or not table.n_columns or (copies := find_copies(table)) is None:
        return found
    merged = merge_groups(found.groups, copies)
    if not 1 < merged.max() + 1 < len(first_rows(found.groups, table.n_rows)):
        return found
    message = (
        f"{table.n_rows - copies.max() - 1:,} of {table.n_rows:,} rows repeat another row in every "
        "column, so the copies stay together in the test and in the folds."
    )
    return replace(_noting(found, Finding("copied-rows", None, message)), groups=merged)


def _with_doubt(
    found: RowDependence, searched: SearchedTable, scores: Floats, covariates: Table | None
) -> RowDependence:
    """Give up the error rate if neighbouring rows are alike for no known reason."""
    rows = first_rows(found.groups, len(scores))
    table, scores = searched.table.take(rows, searched.candidates), scores[rows]
    if not serial.share_serial(table, scores):
        return found
    rows, table = rows[: serial.MAX_ROWS], table.take(np.arange(min(len(rows), serial.MAX_ROWS)))
    terms = [] if covariates is None else _steps(covariates.take(rows))
    dates = (searched.sample.column(searched.table.position[d]) for d in date_columns(searched))
    if any(map(serial.runs_in_order, dates)):  # such as a date of birth
        terms.append(serial.trend_terms(len(rows)))
    if terms and not serial.share_serial(table, scores[: len(rows)], np.hstack(terms)):
        return found
    doubt = (
        "Neighbouring rows are alike in the target and in the columns, and no column says why, so "
        "the error rate is not claimed. If the rows are a time series, give --time (time=True); if "
        "they come in batches, give --group (groups=) or --adjust."
    )
    return replace(_noting(found, Finding("serial-dependence", None, doubt)), doubt=doubt)


def _steps(covariates: Table) -> list[Floats]:
    """Indicators of each covariate's levels, or of the tenths of its range."""
    terms = []
    for j, column in enumerate(covariates.columns):
        values = np.nan_to_num(average_ranks(covariates.column(j)))
        if not column.levels:
            terms.append(values[:, None] / len(values))
            values = np.ceil(values * COVARIATE_BINS / len(values))
        levels = np.unique(values)[: MAX_COVARIATE_CELLS // len(values) // covariates.n_columns]
        terms.append(1.0 * (values[:, None] == levels))
    return terms
