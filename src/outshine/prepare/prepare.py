"""From a table as it comes to a problem that is safe to select on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from outshine.chem.structures import Compound
from outshine.core.arrays import Indices
from outshine.core.errors import InputError, find_name, listed
from outshine.core.findings import Finding
from outshine.data.problem import Problem, read_families, relative
from outshine.data.table import Column, Table
from outshine.data.target import label_texts
from outshine.prepare.checks.exclusion import Exclusion
from outshine.prepare.checks.identifiers import find_text_identifiers, name_gap_flags
from outshine.prepare.molecules import feature_table, plan_features, report_molecules
from outshine.prepare.options import TableOptions
from outshine.prepare.review import Review
from outshine.prepare.roles import Roles, assign_roles, row_subjects
from outshine.prepare.rows import Rows, load_rows
from outshine.prepare.spectra import read_spectra
from outshine.prepare.splitting import RowSplit, split_forward
from outshine.prepare.targets import read_targets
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
    rows, roles = assign_roles(load_rows(source, targets, options, options.reading), options)
    placed = read_targets(rows, options)
    molecules = None
    if roles.smiles is not None:
        taken = (*rows.table.names, *rows.targets.names)
        molecules = plan_features(roles.smiles, options.recipe, taken, roles.scaffold_uses)
    forced, known, flags = _known_columns(rows, roles, molecules, options)
    ignored = [*(one.name for one in known), *roles.columns.values(), *roles.covariates]
    table, spectra, about_spectra = read_spectra(rows.table, options.spectra, ignored)
    if flags:
        gaps = np.isnan(table.read(np.array([table.position[name] for name in flags.values()])))
        table = table.join(Table.of(gaps, [Column(name) for name in flags]))
    if molecules is not None and describe:
        table = table.join(feature_table(molecules, roles.compounds, n_jobs))

    review = Review(table, rows, roles, placed, forced)
    dependence = review.run(one for one in known if one.name in table.position)
    candidates = table.take(columns=review.candidates)
    aside = sorted(review.set_aside.values(), key=lambda one: table.position[one.name])
    aside = [one for one in aside if one.name not in rows.index_columns]
    if describe and not candidates.n_columns:
        raise _nothing_left(aside)
    unseen = molecules is not None and not describe  # a family may name features not computed
    families = {} if unseen else read_families(options.families, table, candidates.position)
    split, common = roles.split, [*about_spectra, *roles.findings, *review.findings]
    if roles.forward:
        split, finding = split_forward(review.searched, dependence)
        common.append(finding)
    unread = {one.name for one in aside if one.kind in ("dropped", "background")}
    read = [finding for finding in rows.findings if finding.column not in unread]
    by_scaffold = bool(roles.scaffold_uses)
    subjects = row_subjects(rows, roles.compounds, dependence.group_column, by_scaffold=by_scaffold)
    names, others = _row_names(rows, aside), ("event", "weight", "split")
    shared = partial(
        Prepared,
        set_aside={one.name: one.reason for one in aside},
        identifiers=tuple(
            one.name
            for one in aside
            if one.identifies and one.name not in map(roles.columns.get, others)
        ),
        forced=forced,
        molecules=molecules,
        source=rows.opened.name,
        sha256=rows.opened.sha256,
        group_column=dependence.group_column,
        time_column=dependence.time_column,
        weight_column=roles.columns.get("weight"),
        subjects=frozenset(subjects) - {None},
        spectra=spectra,
        reading=replace(rows.opened.reading, gap_flags=flags),
    )

    def for_target(k: int) -> Prepared:
        target, own = placed[k].target, placed[k].rows
        part = None if len(own) == table.n_rows else own
        problem = Problem(
            candidates.take(part),
            target,
            None if roles.weights is None else relative(roles.weights[own]),
            dependence if part is None else dependence.take(own),
            covariates=review.covariates and review.covariates.take(part),
            families=families,
        )
        compounds = [roles.compounds[row] for row in own] if molecules else []
        findings = [*read, *placed[k].findings]
        if molecules is not None:
            its_rows = replace(rows, origin=rows.origin[own])
            findings += report_molecules(molecules, compounds, its_rows, target)
        return shared(
            problem=problem,
            findings=(*findings, *common, *review.report(k, problem.dependence)),
            origin=rows.positions[own],
            row_names=None if names is None else tuple(names[own]),
            compounds=compounds,
            split=split and split.take(own),
        )

    return tuple(map(for_target, range(len(placed))))


def _known_columns(
    rows: Rows, roles: Roles, molecules: Molecules | None, options: TableOptions
) -> tuple[tuple[str, ...], list[Exclusion], dict[str, str]]:
    """The columns to keep, those known to be no candidates, and the flags for identifiers' gaps."""
    table, key = rows.table, rows.opened.key
    background = dict.fromkeys(rows.index_columns, "in the index")
    background |= dict.fromkeys(rows.opened.sheet_columns, "in the sample sheet")
    used = {*background, *roles.columns.values(), *roles.covariates}
    texts = find_text_identifiers(table, np.array([name not in used for name in table.names], bool))
    flags = name_gap_flags(table, [one.name for one in texts if not one.holds_smiles], rows.targets)

    names = [*table.names, *rows.targets.names, *flags, *(molecules.columns if molecules else ())]
    offered = dict.fromkeys(names)
    kept = tuple(dict.fromkeys(find_name(name, offered) for name in options.keep))
    dropped = tuple(dict.fromkeys(find_name(name, offered) for name in options.drop))
    for name in kept + dropped:
        if (name in rows.targets.position and name not in table.position) or (
            name in kept and name == roles.columns.get("event")
        ):
            raise InputError(f"{name!r} is the target, so it cannot be given to --keep or --drop.")
    if both := [name for name in dropped if name in kept or name in roles.covariates]:
        use = "kept" if both[0] in kept else "adjusted for"
        raise InputError(f"{listed(both)} cannot be both {use} and dropped. Choose one.")

    known = [Exclusion(name, "dropped on request", "dropped") for name in dropped]
    known += [
        Exclusion(n, why, "background") for n, why in background.items() if n in table.position
    ]
    known += texts
    if key is not None and key in table.position:
        known.append(Exclusion(key, "an identifier: the sample sheet is joined on it"))
    flags = {
        flag: name
        for flag, name in flags.items()
        if flag in kept or not {flag, name} & {*kept, *dropped}
    }
    return tuple(name for name in kept if name not in roles.covariates), known, flags


def _nothing_left(aside: Sequence[Exclusion]) -> InputError:
    advice = (one.message for one in aside if one.holds_smiles)
    cure = next(advice, "Add columns, or bring one back with --keep.")
    names = f" Set aside: {listed(one.name for one in aside)}." if aside else ""
    return InputError(f"No column is left to select from.{names} {cure}")


def _row_names(rows: Rows, aside: Sequence[Exclusion]) -> np.ndarray[Any, Any] | None:
    """Each row's identifier as text, from the first that tells most rows apart."""
    identifiers = [one.name for one in aside if one.kind == "identifier"]
    key = [rows.opened.key] if rows.opened.key in rows.table.position else []
    for name in (*key, *rows.index_columns, *identifiers):
        column, values = rows.column(name)
        distinct, codes = np.unique(values, return_inverse=True)
        if column.kind != "date" and len(distinct) > 0.9 * len(values):
            texts = label_texts(column, distinct[~np.isnan(distinct)])
            return np.array([*texts, ""], dtype=object)[codes]
    return None


def __getattr__(name: str) -> Any:
    """Until its callers import from `held_out`."""
    if "held_out" not in name:
        raise AttributeError(name)
    return getattr(import_module("outshine.prepare.held_out"), name)
