"""The rows that a job can use: those with a target, a structure, a time and a weight."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import InputError, find_name
from outshine.core.findings import Finding
from outshine.data.convert import as_pandas, read_series
from outshine.data.problem import is_survival_array, per_row, split_survival_array
from outshine.data.table import Column, Table
from outshine.io.source_table import SourceTable
from outshine.io.tables import CENSORED_AT, open_table
from outshine.prepare.options import TableOptions
from outshine.results.reading import Reading

MAX_PLACES = 20


@dataclass(frozen=True, eq=False)
class Rows:
    """The table without its targets, and the targets, which may have gaps.

    `origin` is each row's position in `opened`, which was read from `source`. The table ends with
    `added_columns`, which are none of the source's: a frame's index, or a given target's events.
    """

    source: Any
    opened: SourceTable
    origin: Indices
    table: Table
    targets: Table
    findings: tuple[Finding, ...]
    added_columns: tuple[str, ...] = ()
    event: str | None = None

    def places(self, rows: Mask | Indices, limit: int = MAX_PLACES) -> str:
        """Say where these rows are in the file, such as "lines 7, 12"."""
        origin = self.origin[rows]
        lines = ", ".join(map(str, self.opened.lines[origin[:limit]]))
        rest = f" and {len(origin) - limit:,} more" if len(origin) > limit else ""
        plural = "s" if len(origin) > 1 else ""
        return f"{self.opened.line_word}{plural} {lines}{rest}"

    def without(self, bad: Mask, kind: str, column: str | None, why: str) -> "Rows":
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
            targets=self.targets.take(~bad),
            findings=(*self.findings, Finding(kind, column, message)),
        )

    def column(self, name: str) -> tuple[Column, Floats]:
        j = self.table.position[name]
        return self.table.columns[j], self.table.column(j)

    def find(self, wanted: str, option: str) -> str:
        """Return the column that an option names."""
        name = find_name(wanted, (*self.table.names, *self.targets.names))
        if name in self.targets.position:
            raise InputError(f"{name!r} is the target, so it cannot be given to {option} too.")
        return name

    def find_coded(self, wanted: str, option: str) -> tuple[str, str | None]:
        """Read `COLUMN` or `COLUMN=VALUE`. A column of exactly that name comes first."""
        name, sign, code = wanted.rpartition("=")
        if not sign or wanted in self.table.position:
            return self.find(wanted, option), None
        return self.find(name, option), code

    @property
    def _in_frame(self) -> bool:
        return hasattr(self.source, "shape") and not self.opened.reading.transpose

    @property
    def positions(self) -> Indices:
        """Each row's position in the caller's frame, or among the rows read from a file."""
        return self.opened.lines[self.origin] - 1 if self._in_frame else self.origin

    def given(self, values: Any, what: str) -> pd.Series:
        """These rows' part of an argument that has one value for each row of the source."""
        if self._in_frame:
            return per_row(values, what, self.source, self.source.shape[0]).iloc[self.positions]
        return per_row(values, what, None, self.opened.table.n_rows).iloc[self.origin]


def target_names(targets: Any) -> list[str] | None:
    """The columns that `targets` names, or None if it gives values. Only values repeat."""
    if targets is None or (isinstance(targets, list | tuple) and not targets):
        raise InputError("Name the target: the column to explain.")
    if isinstance(targets, str | int | np.integer):
        return [str(targets)]
    if isinstance(targets, list | tuple) and all(isinstance(item, str) for item in targets):
        names = list(dict.fromkeys(targets))
        return names if len(names) == len(targets) or len(targets) <= 3 else None
    return None


def load_rows(source: Any, targets: Any, options: TableOptions, reading: Reading) -> Rows:
    """Open the table, split off the targets, and leave out the rows that have none."""
    names = target_names(targets)
    opened = open_table(
        source, reading, targets=names or (), sample_sheet=options.target_file, on=options.on
    )
    table, origin = opened.table, np.arange(opened.table.n_rows)
    rows = Rows(source, opened, origin, table, table, opened.findings, event=options.event)
    if names is None:
        rows = _with_given_targets(rows, targets, reading)
    else:
        names = list(dict.fromkeys(find_name(name, table.position, "target") for name in names))
        chosen = np.array([table.position[name] for name in names])
        others = table.take(columns=np.setdiff1d(np.arange(table.n_columns), chosen))
        rows = replace(rows, table=others, targets=table.take(columns=chosen))
        for name in names:
            _refuse_censored(name, opened.censored.get(name, ()))
    values = rows.targets.read()
    for column, own in zip(rows.targets.columns, values.T, strict=True):
        for given in (source, targets, options.target_file):
            _refuse_limits(given, column, own)
        if (endless := np.isinf(own)).any():
            raise InputError(
                f"The target {column.name!r} is infinite in {rows.places(endless, 5)}. "
                "Give a finite value there, or empty the cell to leave the row out."
            )
    only = rows.targets.names[0] if rows.targets.n_columns == 1 else None
    why = f"the target {only!r} is missing" if only else "every target is missing"
    missing = np.sum(~np.isnan(values), axis=1) == 0
    return _with_index(rows).without(missing, "missing-target", only, why)


def _with_given_targets(rows: Rows, given: Any, reading: Reading) -> Rows:
    if is_survival_array(given):
        if rows.event is not None:
            raise InputError("The target holds its events already. Leave out event.")
        given, events = split_survival_array(given)
        event = unused_name(str(events.name), rows.table)
        events = _as_table([read_series(event, rows.given(events, "target"))])
        rows = replace(rows, table=rows.table.join(events), added_columns=(event,), event=event)
    frame = as_pandas(given)
    if frame is None and isinstance(given, np.ndarray | list) and np.ndim(given) == 2:
        frame = pd.DataFrame(given).add_prefix("target" if np.shape(given)[1] == 1 else "y")
    parts = [given] if frame is None else [series for _, series in frame.items()]
    columns, findings = [], list(rows.findings)
    for k, part in enumerate(parts):
        series = rows.given(part, "target")
        name = series.name if isinstance(series.name, str) else f"y{k}"
        name = "target" if len(parts) == 1 and name in ("y0", "target0") else name
        # It is read as a file's would be. The second column keeps rows of no target in place.
        own = pd.DataFrame({name: series.reset_index(drop=True), f"{name}.": range(len(series))})
        opened = open_table(own, _for_cells(reading), targets=[name])
        _refuse_censored(name, opened.censored.get(name, ()))
        findings += [finding for finding in opened.findings if finding.column == name]
        values = np.full(len(series), np.nan)
        values[opened.lines - 1] = opened.table.column(0)
        columns.append((replace(opened.table.columns[0], name=name), values))
    if len({column.name for column, _ in columns}) < len(columns):
        raise InputError("Two targets have the same name. Rename one.")
    return replace(rows, targets=_as_table(columns), findings=tuple(findings))


def _for_cells(reading: Reading) -> Reading:
    return Reading(
        na=reading.na,
        decimal=reading.decimal,
        day_first=reading.day_first,
        sentinels=reading.sentinels,
        transpose=False,
    )


def _with_index(rows: Rows) -> Rows:
    """Offer what `set_index` took out of a frame's columns as a key, a time or the rows' names."""
    if not isinstance(rows.source, pd.DataFrame) or rows.opened.reading.transpose:
        return rows
    table, index, added = rows.table, rows.source.index[rows.positions], []
    for level, label in enumerate(index.names):
        values = pd.Series(index.get_level_values(level))
        name = "index" if label is None else str(label)
        taken = name in table.position or name in rows.targets.position
        if not taken and (label is not None or not pd.api.types.is_numeric_dtype(values)):
            table = table.join(_as_table([read_series(name, values)]))
            added.append(name)
    return replace(rows, table=table, added_columns=(*rows.added_columns, *added))


def unused_name(name: str, table: Table) -> str:
    while name in table.position:
        name += "_"
    return name


def _as_table(columns: Sequence[tuple[Column, Floats]]) -> Table:
    described, values = zip(*columns, strict=True)
    return Table.of(np.column_stack(values), described)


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
