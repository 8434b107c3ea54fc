"""From a table as it comes to a problem that is safe to select on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from outshine.chem.structures import Compound
from outshine.core.arrays import Indices
from outshine.core.errors import InputError, listed
from outshine.core.findings import Finding
from outshine.core.parallel import start_beside, threads_by_default
from outshine.data.problem import Problem, read_families, relative
from outshine.data.table import Column, Table
from outshine.data.target import Quantity, label_texts
from outshine.drivers.rows import fixed_sample
from outshine.prepare.checks.exclusion import Exclusion
from outshine.prepare.checks.profile import sampled_rows
from outshine.prepare.column_plan import ColumnPlan, plan_columns
from outshine.prepare.molecules import feature_table, plan_features, report_molecules
from outshine.prepare.options import TableOptions
from outshine.prepare.review import Review
from outshine.prepare.roles import Roles, assign_roles, row_subjects
from outshine.prepare.rows import Rows, load_rows
from outshine.prepare.scanning import Scan
from outshine.prepare.spectra import read_spectra
from outshine.prepare.splitting import RowSplit, split_forward
from outshine.prepare.targets import PlacedTarget, read_targets
from outshine.results.molecules import Molecules
from outshine.results.reading import Reading
from outshine.results.spectra import Spectra


@dataclass(frozen=True, eq=False)
class Prepared:
    """`problem` holds the candidates and covariates, and `set_aside` the reason for each other.

    `identifiers` are those among them that say which row is which. `findings` is complete: it
    includes those of the file and of the problem's structure. `subjects` are the groups or
    structures that a held-out table should not share.

    `origin`, `row_names`, `compounds` and `split` go by the problem's rows: their positions in the
    table as given, their identifiers as text, their structures, and their division for the score.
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
    weight_column: str | None = None
    subjects: frozenset[object] = frozenset()
    origin: Indices | None = None
    row_names: tuple[str, ...] | None = None
    compounds: Sequence[Compound] = ()
    split: RowSplit | None = None
    spectra: Spectra | None = None
    reading: Reading = field(default_factory=Reading)


def prepare(
    source: Any, target: Any, options: TableOptions | None = None, n_jobs: int | None = None
) -> Prepared:
    """Read and check a file or a data frame. `target` is a column's name, or one value per row."""
    return _only(prepare_each(source, target, options, n_jobs))


def check_table(source: Any, target: Any, options: TableOptions | None = None) -> Prepared:
    """Like `prepare`, but only for its findings."""
    return _only(prepare_each(source, target, options, describe=False))


def _only(each: tuple[Prepared, ...]) -> Prepared:
    if len(each) > 1:
        raise InputError(f"This takes one target; got {len(each)}. Give them one at a time.")
    return each[0]


def prepare_each(
    source: Any,
    targets: Any,
    options: TableOptions | None = None,
    n_jobs: int | None = None,
    *,
    describe: bool = True,
) -> tuple[Prepared, ...]:
    """Read and check a table once, for one target or several. All get the same candidates.

    Unless `describe`, no molecular features are computed, and a table may have no candidates.
    """
    options = options or TableOptions()
    with threads_by_default(n_jobs):
        rows = load_rows(source, targets, options, options.reading)
    checksum = start_beside(rows.opened.checksum, n_jobs)
    rows, roles = assign_roles(rows, options)
    placed = read_targets(rows, options)
    molecules = None
    if roles.smiles is not None:
        taken = (*rows.table.names, *rows.targets.names)
        molecules = plan_features(roles.smiles, options.recipe, taken, roles.scaffold_uses)
    plan = plan_columns(rows, roles, molecules, options)
    table, spectra, findings = _derive_columns(rows, roles, plan, options.spectra)
    if molecules is not None and describe:
        table = table.join(feature_table(molecules, roles.compounds, n_jobs))

    checked, wanted = _rows_to_sample(table, placed[0])
    scan = Scan.of(table, wanted, n_jobs, bins=describe)
    review = Review(scan.table, checked, rows, roles, placed, plan.forced)
    with threads_by_default(n_jobs):
        dependence = review.run(one for one in plan.excluded if one.name in table.position)
    candidates, aside = scan.narrow_to(review.candidates), review.exclusions
    if describe and not candidates.n_columns:
        raise _nothing_left(aside)
    unseen = molecules is not None and not describe  # a family may name features not computed
    families = {} if unseen else read_families(options.families, table, candidates.position)
    split, findings = roles.split, [*findings, *roles.findings, *review.findings]
    if roles.forward:
        split, finding = split_forward(review.searched, dependence)
        findings.append(finding)
    unused = {one.name for one in aside if one.kind in ("dropped", "background")}
    about_file = [finding for finding in rows.findings if finding.column not in unused]
    by_scaffold = bool(roles.scaffold_uses)
    subjects = row_subjects(rows, roles.compounds, dependence.group_column, by_scaffold=by_scaffold)
    blank = Quantity("", np.zeros(table.n_rows))  # each target takes its place, on its own rows
    whole = Prepared(
        problem=Problem(
            candidates, blank, roles.weights, dependence, None, review.covariates, families
        ),
        set_aside={one.name: one.reason for one in aside},
        identifiers=tuple(one.name for one in aside if one.identifies),
        forced=plan.forced,
        findings=(),
        molecules=molecules,
        source=rows.opened.name,
        sha256=checksum(),
        group_column=dependence.group_column,
        time_column=dependence.time_column,
        weight_column=roles.columns.get("weight"),
        subjects=frozenset(subjects) - {None},
        row_names=_row_names(rows, aside),
        compounds=roles.compounds,
        split=split,
        spectra=spectra,
        reading=replace(rows.opened.reading, gap_flags=plan.gap_flags),
    )
    each = []
    for k, one in enumerate(placed):
        own, notes = _for_target(whole, rows, one), [*about_file, *one.findings]
        if molecules is not None:
            its_rows = replace(rows, origin=rows.origin[one.rows])
            notes += report_molecules(molecules, own.compounds, its_rows, one.target)
        notes += [*findings, *review.report(k, own.problem.dependence)]
        each.append(replace(own, findings=tuple(notes)))
    return tuple(each)


def _derive_columns(
    rows: Rows, roles: Roles, plan: ColumnPlan, steps: str | None
) -> tuple[Table, Spectra | None, list[Finding]]:
    """The table with its spectra preprocessed, and then the flags for its identifiers' gaps."""
    ignored = [*(one.name for one in plan.excluded), *roles.columns.values(), *roles.covariates]
    table, spectra, findings = read_spectra(rows.table, steps, ignored)
    if plan.gap_flags:
        gaps = np.column_stack([np.isnan(rows.column(name)[1]) for name in plan.gap_flags.values()])
        table = table.join(Table.of(gaps, [Column(name) for name in plan.gap_flags]))
    return table, spectra, findings


def _rows_to_sample(table: Table, placed: PlacedTarget) -> tuple[Indices, Indices]:
    """The rows that the checks look at; and with them, those that the drivers will want."""
    strata = None
    if placed.target.strata is not None:
        strata = np.zeros(table.n_rows, dtype=np.intp)
        strata[placed.rows] = placed.target.strata + 1
    checked = sampled_rows(table, strata)
    if len(checked) == table.n_rows:
        return checked, checked
    first = fixed_sample(placed.rows, placed.target, len(checked))
    return checked, np.union1d(checked, placed.rows[first])


def _for_target(whole: Prepared, rows: Rows, placed: PlacedTarget) -> Prepared:
    """Cut all that goes by rows down to those that have this target."""
    problem, own = whole.problem, placed.rows
    if len(own) < problem.table.n_rows:
        problem = problem.take(own)
    return replace(
        whole,
        problem=replace(problem, target=placed.target, weights=relative(problem.weights)),
        origin=rows.positions[own],
        row_names=whole.row_names and tuple(whole.row_names[row] for row in own),
        compounds=[whole.compounds[row] for row in own] if whole.compounds else (),
        split=whole.split and whole.split.take(own),
    )


def _nothing_left(aside: Sequence[Exclusion]) -> InputError:
    advice = (one.message for one in aside if one.holds_smiles)
    cure = next(advice, "Add columns, or bring one back with --keep.")
    names = f" Set aside: {listed(one.name for one in aside)}." if aside else ""
    return InputError(f"No column is left to select from.{names} {cure}")


def _row_names(rows: Rows, aside: Sequence[Exclusion]) -> tuple[str, ...] | None:
    """Each row's identifier as text, from the first that tells most rows apart."""
    identifiers = [one.name for one in aside if one.kind == "identifier"]
    key = [rows.opened.key] if rows.opened.key in rows.table.position else []
    for name in (*key, *rows.added_columns, *identifiers):
        column, values = rows.column(name)
        distinct, codes = np.unique(values, return_inverse=True)
        if column.kind != "date" and len(distinct) > 0.9 * len(values):
            texts = label_texts(column, distinct[~np.isnan(distinct)])
            return tuple(np.array([*texts, ""], dtype=object)[codes])
    return None
