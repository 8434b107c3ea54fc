"""The roles that the user gave to columns, and the rows and groups that follow from them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from outshine.chem.structures import Compound, scaffold_groups
from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.data.dependence import group_labels
from outshine.data.names import marks_key
from outshine.data.problem import per_row
from outshine.data.timing import check_time_column, is_ordered, read_moments
from outshine.prepare.checks.entities import CandidateKey, report_group
from outshine.prepare.molecules import read_structures
from outshine.prepare.options import TableOptions
from outshine.prepare.rows import Rows


@dataclass(frozen=True, eq=False)
class Roles:
    """Exact column names, and what they give per row. A `time` of None is yet to be found."""

    smiles: str | None = None
    compounds: list[Compound] = field(default_factory=list)
    group_column: str | None = None
    groups: Indices | None = None
    ungrouped: bool = False
    by_scaffold: bool = False
    time_column: str | None = None
    time: Floats | bool | None = None
    findings: tuple[Finding, ...] = ()


def assign_roles(rows: Rows, source: Any, options: TableOptions) -> tuple[Rows, Roles]:
    """Follow the options `time`, `smiles` and `group`, leaving out the rows that they must."""
    roles, time_word = Roles(), _keyword(options.time, ("none", "rows"), rows)
    if isinstance(options.time, str) and not time_word:
        roles = Roles(time_column=(name := rows.find(options.time, "--time")))
        rows = _dated(rows, name)
    if options.smiles is not None:
        smiles = rows.find(options.smiles, "--smiles")
        rows, compounds = read_structures(rows, smiles, options.salts)
        roles = replace(roles, smiles=smiles, compounds=compounds)
    if roles.time_column is not None:
        roles = replace(roles, time=read_moments(rows.table, roles.time_column))
    elif options.time is not None:
        roles = replace(roles, time=options.time is True or time_word == "rows")
    return rows, _with_groups(roles, rows, source, options.group)


def _with_groups(roles: Roles, rows: Rows, source: Any, group: Any) -> Roles:
    word = _keyword(group, ("none", "scaffold"), rows)
    if group is False or word == "none":
        return replace(roles, ungrouped=True)
    if word == "scaffold":
        if roles.smiles is None:
            raise InputError("--group scaffold needs structures. Name their column with --smiles.")
        sizes = np.bincount(groups := scaffold_groups(roles.compounds))
        message = (
            f"The {sizes.sum():,} rows fall into {len(sizes):,} groups by Bemis–Murcko scaffold, "
            f"the largest of {sizes.max():,}. Each ring-free structure is a group of its own."
        )
        finding = Finding("group", roles.smiles, message)
        return replace(roles, groups=groups, by_scaffold=True, findings=(finding,))
    if isinstance(group, str):
        name = rows.find(group, "--group")
        return replace(roles, group_column=name, groups=group_labels(rows.column(name)[1]))
    if group is not None:
        given = per_row(group, "group", source, rows.opened.table.n_rows)
        return replace(roles, groups=group_labels(given.iloc[rows.origin]))
    if key := _index_key(source, rows):
        finding = replace(report_group(key), column=None)
        return replace(roles, groups=key.labels, findings=(finding,))
    return roles


def _index_key(source: Any, rows: Rows) -> CandidateKey | None:
    """An evident entity that `set_index` took out of a frame's columns."""
    if not isinstance(source, pd.DataFrame):
        return None
    keys = []
    for level, name in enumerate(map(str, source.index.names)):
        if marks_key(name):
            labels = group_labels(pd.Series(source.index.get_level_values(level)[rows.origin]))
            size = len(labels) / (n_values := int(labels.max()) + 1)
            keys.append(CandidateKey(name, labels, n_values, size, True, True))
    evident = (key for key in keys if key.size > 1 and key.is_evident)
    return min(evident, key=lambda key: key.n_values, default=None)


def _keyword(option: Any, words: tuple[str, ...], rows: Rows) -> str | None:
    """A column of exactly that name comes before a keyword."""
    if isinstance(option, str) and option not in rows.table.position and option.lower() in words:
        return option.lower()
    return None


def _dated(rows: Rows, name: str) -> Rows:
    column, values = rows.column(name)
    check_time_column(column)
    if is_ordered(values):
        return rows  # an undated row's place says when it was
    return rows.without(np.isnan(values), "missing-time", name, f"the time {name!r} is missing")


def row_subjects(rows: Rows, roles: Roles, group_column: str | None) -> list[object]:
    """What each row is about, in terms that hold across tables: its group, or its structure."""
    if group_column is None:
        return [compound.skeleton for compound in roles.compounds]
    column, values = rows.column(group_column)
    return [None if v != v else column.levels[int(v)] if column.levels else v for v in values]
