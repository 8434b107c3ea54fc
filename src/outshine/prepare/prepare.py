"""From a table as it comes to a problem that is safe to select on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from outshine.core.errors import InputError, find_name, listed
from outshine.core.findings import Finding
from outshine.data.dependence_detection import find_dependence
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.data.target import read_target
from outshine.io.grid import file_format
from outshine.io.writing import PathLike
from outshine.prepare.align import align_table, align_target, find_seen_rows
from outshine.prepare.checks.target import report_task, report_tiny_classes
from outshine.prepare.molecules import feature_table, plan_features, report_molecules
from outshine.prepare.options import TableOptions
from outshine.prepare.review import Review
from outshine.prepare.roles import Roles, assign_roles, row_subjects
from outshine.prepare.rows import Rows, load_rows
from outshine.results.study import Molecules


@dataclass(frozen=True, eq=False)
class Prepared:
    """`problem` holds the candidate columns only, and `set_aside` the reason for each other one.

    `identifiers` are those among them that say which row is which. `findings` is complete: it
    includes those of the file and of the problem's structure. `subjects` are the groups or
    structures that a held-out table should not share.
    """

    problem: Problem
    set_aside: Mapping[str, str]
    identifiers: tuple[str, ...]
    forced: tuple[str, ...]
    findings: tuple[Finding, ...]
    molecules: Molecules | None
    source: str
    sha256: str
    group_column: str | None = None
    time_column: str | None = None
    subjects: frozenset[object] = frozenset()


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
    """Read a second table into the columns, level codes and classes of the first.

    It holds the target under the same name, unless `target` gives the values. What was noticed
    about it is in the findings of the problem's structure.
    """
    options = options or TableOptions()
    with _about_held_out():
        problem, findings = _held_out(source, target, prepared, options, n_jobs)
    findings = [replace(f, message=f"In the held-out table: {f.message}") for f in findings]
    return replace(problem, dependence=replace(problem.dependence, findings=tuple(findings)))


@contextmanager
def _about_held_out() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the held-out table: {error}") from error


def _held_out(
    source: Any, wanted: Any, prepared: Prepared, options: TableOptions, n_jobs: int | None
) -> tuple[Problem, list[Finding]]:
    known, molecules = prepared.problem, prepared.molecules
    # What was text is read as text, even if this table happens to hold only its digits.
    texts = [column.name for column in known.table.columns if column.kind == "category"]
    options = replace(options, categorical=texts, sheet=None)
    rows = load_rows(source, known.target.name if wanted is None else wanted, options)
    group, time = (
        name if name in rows.table.position else None
        for name in (prepared.group_column, prepared.time_column)
    )
    if isinstance(options.group, str) and prepared.group_column is None:
        group = options.group
    options = replace(options, group=group, time=time or known.dependence.time is not None)
    rows, roles = assign_roles(rows, source, options)

    table = rows.table
    if molecules is not None:
        table = table.take(columns=~np.isin(table.names, molecules.columns))
        table = table.join(feature_table(molecules, roles.compounds, n_jobs))
    table = align_table(table, known.table.columns)
    target = align_target(rows.target_column, rows.target_values, known.target)
    # One group or one moment is a fair thing to hold out; it has no structure within.
    groups = roles.groups if roles.groups is not None and roles.groups.any() else None
    one_moment = isinstance(roles.time, np.ndarray) and not np.ptp(roles.time)
    moments = False if one_moment else roles.time
    dependence = find_dependence(table, target, groups, moments, grouped=not roles.ungrouped)
    overlap = _report_overlap(rows, roles, table, prepared)
    return Problem(table, target, None, dependence), [*rows.findings, *overlap]


def _report_overlap(rows: Rows, roles: Roles, table: Table, prepared: Prepared) -> list[Finding]:
    subjects = row_subjects(rows, roles, roles.group_column)
    column = roles.group_column or roles.smiles
    seen = np.array([subject in prepared.subjects for subject in subjects], dtype=bool)
    what = f"share their {column!r} with"
    if not seen.any():
        seen, column = find_seen_rows(table, prepared.problem.table), None
        what = "are copies of rows of"
    message = (
        f"{seen.sum():,} of {len(seen):,} rows {what} the first table ({rows.places(seen, 5)}), "
        "which flatters the score. Remove them from either table."
    )
    return [Finding("overlap", column, message)] if seen.any() else []


def check_table(source: Any, target: Any, options: TableOptions | None = None) -> Prepared:
    """Like `prepare`, but only for its findings."""
    return prepare(source, target, options, describe=False)


def prepare(
    source: Any,
    wanted: Any,
    options: TableOptions | None = None,
    n_jobs: int | None = None,
    *,
    describe: bool = True,
) -> Prepared:
    """Read and check a file or a data frame. `wanted` names the target, or gives its values.

    Unless `describe`, no molecular features are computed, and a table may have no candidates.
    """
    options = options or TableOptions()
    rows, roles = assign_roles(load_rows(source, wanted, options), source, options)
    target = read_target(rows.target_column, rows.target_values, options.task)
    table, molecules = rows.table, None
    findings = [*report_tiny_classes(target), *roles.findings]
    if options.task == "auto":
        findings.insert(0, report_task(target, bool(rows.target_column.levels)))
    if roles.smiles is not None:
        molecules = plan_features(roles.smiles, options.recipe, (*table.names, target.name))
        findings += report_molecules(molecules, roles.compounds, rows, target)
    forced, dropped = _kept_and_dropped(rows, molecules, options)
    if molecules is not None and describe:
        table = table.join(feature_table(molecules, roles.compounds, n_jobs))

    review = Review(table, rows.table.n_columns, target, roles, forced)
    problem = review.run([name for name in dropped if name in table.position], rows.opened.unnamed)
    read = [finding for finding in rows.findings if finding.column not in dropped]
    aside = sorted(review.set_aside, key=lambda one: table.position[one.name])
    if describe and not problem.table.n_columns:
        advice = (one.message for one in aside if one.holds_smiles)
        cure = next(advice, "Add columns, or bring one back with --keep.")
        names = f" Set aside: {listed(one.name for one in aside)}." if aside else ""
        raise InputError(f"No column is left to select from.{names} {cure}")
    return Prepared(
        problem=problem,
        set_aside={one.name: one.reason for one in aside},
        identifiers=tuple(one.name for one in aside if one.identifies),
        forced=forced,
        findings=(*read, *findings, *review.findings),
        molecules=molecules,
        source=rows.opened.name,
        sha256=rows.opened.sha256,
        group_column=review.group_column,
        time_column=roles.time_column or problem.dependence.time_column,
        subjects=frozenset(row_subjects(rows, roles, review.group_column)) - {None},
    )


def _kept_and_dropped(
    rows: Rows, molecules: Molecules | None, options: TableOptions
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    target = rows.target_column.name
    names = dict.fromkeys([*rows.table.names, target, *(molecules.columns if molecules else ())])
    kept = tuple(dict.fromkeys(find_name(name, names) for name in options.keep))
    dropped = tuple(dict.fromkeys(find_name(name, names) for name in options.drop))
    if target not in rows.table.position and target in kept + dropped:
        raise InputError(f"{target!r} is the target, so it cannot be given to --keep or --drop.")
    if both := [name for name in kept if name in dropped]:
        raise InputError(f"{listed(both)} cannot be both kept and dropped. Choose one.")
    return kept, dropped
