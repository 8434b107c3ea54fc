"""A second table to score on, read into the columns, codes and classes of the first."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.data.dependence import RowDependence, group_labels
from outshine.data.dependence_detection import find_dependence
from outshine.data.problem import Problem, relative
from outshine.data.searched_table import SearchedTable
from outshine.data.table import Table
from outshine.data.target import Survival, Target
from outshine.io.formats import file_format
from outshine.io.writing import PathLike
from outshine.prepare.align import align_table, align_target, find_seen_rows
from outshine.prepare.molecules import feature_table
from outshine.prepare.options import TableOptions
from outshine.prepare.prepare import Prepared
from outshine.prepare.roles import Roles, assign_roles, row_subjects
from outshine.prepare.rows import Rows, load_rows
from outshine.prepare.targets import PlacedTarget, all_scores, read_follow_up
from outshine.spectra.preprocessing import repeat_preprocessing


def check_held_out_file(path: PathLike) -> None:
    """Refuse a missing file before the first table's slow preparation."""
    with _about_held_out():
        file_format(Path(path).expanduser(), None)


def prepare_held_out(
    source: Any,
    prepared: Prepared,
    options: TableOptions | None = None,
    n_jobs: int | None = None,
    *,
    target: Any = None,
) -> Problem:
    """`prepare_held_out_each` for one target."""
    return prepare_held_out_each(source, [prepared], options, n_jobs, target=target)[0]


def prepare_held_out_each(
    source: Any,
    each: Sequence[Prepared],
    options: TableOptions | None = None,
    n_jobs: int | None = None,
    *,
    target: Any = None,
) -> tuple[Problem, ...]:
    """Return a problem for each target, with what was noticed among its dependence's findings.

    The table holds the targets under the same names, unless `target` gives their values.
    """
    first = each[0]
    with _about_held_out():
        rows, roles = _read(source, target, each, options or TableOptions())
        table = repeat_preprocessing(first.spectra, rows.table)
        if (molecules := first.molecules) is not None:
            table = table.take(columns=~np.isin(table.names, molecules.columns))
            table = table.join(feature_table(molecules, roles.compounds, n_jobs))
        candidates = align_table(table, first.problem.table.columns)
        covariates = first.problem.covariates and align_table(
            table, first.problem.covariates.columns
        )
        placed = [_target(rows, k, one.problem.target) for k, one in enumerate(each)]
        dependence = _dependence(rows, roles, candidates, placed)
    findings = (*rows.findings, *_report_overlap(rows, roles, candidates, first))
    findings = tuple(replace(f, message=f"In the held-out table: {f.message}") for f in findings)
    return tuple(
        Problem(
            candidates.take(one.rows),
            one.target,
            None if roles.weights is None else relative(roles.weights[one.rows]),
            replace(dependence.take(one.rows), findings=findings),
            covariates=covariates and covariates.take(one.rows),
            families=first.problem.families,
            kept_rows=rows.positions[one.rows],
        )
        for one in placed
    )


@contextmanager
def _about_held_out() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the held-out table: {error}") from error


def _read(
    source: Any, target: Any, each: Sequence[Prepared], options: TableOptions
) -> tuple[Rows, Roles]:
    """Give the columns the roles that they had in the first table, where this one has them."""
    first, names = each[0], [one.problem.target.name for one in each]
    rows = load_rows(source, names if target is None else target, options, first.reading)
    if rows.targets.n_columns != len(each):
        raise InputError(
            f"Give {len(each)} targets, as for the first; got {rows.targets.n_columns}."
        )
    group, time, weight = (
        name if name in rows.table.position else None
        for name in (first.group_column, first.time_column, first.weight_column)
    )
    is_keyword = isinstance(options.group, str | bool) and first.group_column is None
    timed = first.problem.dependence.time is not None
    options = replace(
        options,
        group=options.group if is_keyword else group,
        time=time or timed,
        weight=weight,
        split=None,
        adjust=(),
    )
    rows, roles = assign_roles(rows, options)
    if first.weight_column is not None and weight is None:
        message = f"There is no column {first.weight_column!r}, so its rows all weigh the same."
        rows = replace(rows, findings=(*rows.findings, Finding("weight", None, message)))
    return rows, roles


def _target(rows: Rows, k: int, known: Target) -> PlacedTarget:
    if isinstance(known, Survival):
        if rows.event is None:
            raise InputError(f"{known.name!r} is a follow-up time, so give its events too.")
        return PlacedTarget(*read_follow_up(rows, rows.event)[:2], ())
    values = rows.targets.column(k)
    if not len(present := np.flatnonzero(~np.isnan(values))):
        raise InputError(f"The target {known.name!r} is missing in every row.")
    return PlacedTarget(align_target(rows.targets.columns[k], values[present], known), present, ())


def _dependence(
    rows: Rows, roles: Roles, candidates: Table, placed: Sequence[PlacedTarget]
) -> RowDependence:
    """One group or one moment is a fair thing to hold out; it has no structure within."""
    groups, time = roles.groups, roles.time
    if isinstance(groups, str):
        groups = group_labels(rows.column(groups)[1])
    if isinstance(groups, np.ndarray) and not groups.any():
        groups = False
    if isinstance(time, str) and len(np.unique(rows.column(time)[1])) == 1:
        time = False
    # A name in both parts means the later one, which is the column as it was read.
    table = candidates.join(rows.table)
    searched = SearchedTable.of(table, np.arange(table.n_columns) < candidates.n_columns)
    searched = replace(searched, eligible=np.zeros(table.n_columns, dtype=bool))
    return find_dependence(searched, all_scores(placed, table.n_rows), groups, time)


def _report_overlap(rows: Rows, roles: Roles, table: Table, first: Prepared) -> list[Finding]:
    group = roles.columns.get("group")
    by_scaffold = first.molecules is not None and bool(first.molecules.scaffold_uses)
    subjects = row_subjects(rows, roles.compounds, group, by_scaffold=by_scaffold)
    seen = np.array([subject in first.subjects for subject in subjects], dtype=bool)
    column = group or roles.smiles
    what = f"share their {'scaffold' if by_scaffold and not group else repr(column)} with"
    if not seen.any():
        seen, column = find_seen_rows(table, first.problem.table), None
        what = "are copies of rows of"
    message = (
        f"{seen.sum():,} of {len(seen):,} rows {what} the first table ({rows.places(seen, 5)}), "
        "which flatters the score. Remove them from either table."
    )
    return [Finding("overlap", column, message, in_verdict=True)] if seen.any() else []
