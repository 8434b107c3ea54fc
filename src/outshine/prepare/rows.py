"""The rows that a job can use: those with a target, a structure and a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import InputError, find_name
from outshine.core.findings import Finding
from outshine.data.convert import read_series
from outshine.data.problem import per_row
from outshine.data.table import Column, Table
from outshine.io.joining import join_target
from outshine.io.tables import CENSORED_AT, SourceTable, open_table
from outshine.prepare.options import TableOptions

MAX_PLACES = 20


@dataclass(frozen=True, eq=False)
class Rows:
    """The table without its target, and the target. `origin` is each row's position in `opened`."""

    opened: SourceTable
    origin: Indices
    table: Table
    target_column: Column
    target_values: Floats
    findings: tuple[Finding, ...]

    def places(self, rows: Mask | Indices, limit: int = MAX_PLACES) -> str:
        """Say where these rows are in the file, such as "lines 7, 12"."""
        origin = self.origin[rows]
        lines = ", ".join(map(str, self.opened.lines[origin[:limit]]))
        rest = f" and {len(origin) - limit:,} more" if len(origin) > limit else ""
        plural = "s" if len(origin) > 1 else ""
        return f"{self.opened.line_word}{plural} {lines}{rest}"

    def without(self, bad: Mask, kind: str, column: str, why: str) -> "Rows":
        """Leave rows out and say so. `why` completes "because ..."."""
        if not bad.any():
            return self
        if np.count_nonzero(~bad) < 2:
            raise InputError(
                f"Too few rows are left: in {bad.sum():,} of {len(bad):,}, {why}. "
                "Check that this is the right column."
            )
        message = (
            f"{bad.sum():,} of {len(bad):,} rows {'is' if bad.sum() == 1 else 'are'} left out "
            f"because {why} ({self.places(bad)})."
        )
        return replace(
            self,
            origin=self.origin[~bad],
            table=self.table.take(~bad),
            target_values=self.target_values[~bad],
            findings=(*self.findings, Finding(kind, column, message)),
        )

    def column(self, name: str) -> tuple[Column, Floats]:
        j = self.table.position[name]
        return self.table.columns[j], self.table.column(j)

    def find(self, wanted: str, option: str) -> str:
        """Return the column that an option names."""
        target = self.target_column.name
        name = find_name(wanted, (*self.table.names, target))
        if name == target:
            raise InputError(f"{name!r} is the target, so it cannot be given to {option} too.")
        return name


def load_rows(source: Any, target: Any, options: TableOptions) -> Rows:
    """Open the table, split off the target, and leave out the rows that have none."""
    opened = _open(source, options, is_first=True)
    if isinstance(target, str | int | np.integer):
        opened, name = _with_target(opened, str(target), options)
        column, values = opened.column(name)
        table = opened.table.take(columns=np.array(opened.table.names) != name)
    else:
        table = opened.table
        column, values = _given_target(target, source, table, options)
    rows = Rows(opened, np.arange(table.n_rows), table, column, values, tuple(opened.findings))
    for given in (source, target, options.target_file):
        _refuse_limits(given, column, values)
    if (endless := np.isinf(values)).any():
        raise InputError(
            f"The target {column.name!r} is infinite in {rows.places(endless, 5)}. "
            "Give a finite value there, or empty the cell to leave the row out."
        )
    why = f"the target {column.name!r} is missing"
    return rows.without(np.isnan(values), "missing-target", column.name, why)


def _open(source: Any, options: TableOptions, *, is_first: bool = False) -> SourceTable:
    shared = ("na", "decimal", "day_first", "sentinels", "encoding")
    names = (*shared, "sheet", "categorical") if is_first else shared
    return open_table(source, **{name: getattr(options, name) for name in names})


def _with_target(
    opened: SourceTable, wanted: str, options: TableOptions
) -> tuple[SourceTable, str]:
    holder = opened if options.target_file is None else _open(options.target_file, options)
    name = find_name(wanted, holder.table.names, "target")
    _refuse_censored(name, holder.censored.get(name, ()))
    return opened if holder is opened else join_target(opened, holder, name, options.on), name


def _given_target(
    target: Any, source: Any, table: Table, options: TableOptions
) -> tuple[Column, Floats]:
    if target is None:
        raise InputError("Name the target: the column to explain.")
    if options.target_file is not None:
        raise InputError("With target_file, give the target's name and not its values.")
    series = per_row(target, "target", source, table.n_rows)
    name = series.name if isinstance(series.name, str) else "target"
    if pd.api.types.is_numeric_dtype(series) and not options.na:
        return read_series(name, series)
    # Text is read as a file's would be. The second column keeps rows of no target in place.
    frame = pd.DataFrame({"target": series.reset_index(drop=True), "row": range(len(series))})
    opened = _open(frame, options)
    _refuse_censored(name, opened.censored.get("target", ()))
    return replace(opened.table.columns[0], name=name), opened.table.column(0)


def _refuse_censored(name: str, examples: Sequence[str]) -> None:
    if examples:
        raise InputError(
            f"The target {name!r} has censored values such as {examples[0]!r}, which are neither "
            "exact nor missing. Turn the target into classes (active, inactive), or replace each "
            f"by a number, or leave those rows out with --na {examples[0]!r}."
        )


def _refuse_limits(given: Any, column: Column, values: Floats) -> None:
    """Refuse a target that still holds the limits which `read_table` made of censored cells."""
    if column.kind != "number" or not isinstance(given, pd.DataFrame | pd.Series):
        return
    limits = values[np.isin(values, given.attrs.get(CENSORED_AT, {}).get(column.name, []))]
    # Classes made from the values may be numbered like a limit.
    if len(limits) and len(np.unique(values[~np.isnan(values)])) > 2:
        raise InputError(
            f"The target {column.name!r} had censored values, which read_table read as their "
            f"limits, such as {limits[0]:g}. Turn the target into classes, or leave those rows "
            "out, or call the frame's attrs.clear() to take the limits as exact."
        )
