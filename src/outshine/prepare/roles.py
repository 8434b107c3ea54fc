"""The roles that the user gave to columns, and the rows and groups that follow from them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from outshine.chem.structures import Compound, scaffold_groups
from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError, listed
from outshine.data.problem import group_labels, per_row
from outshine.prepare.checks.entities import CandidateKey, label_rows
from outshine.prepare.checks.names import names_entity, names_key, names_thing
from outshine.prepare.checks.timing import is_ordered, read_moments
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
    index_key: CandidateKey | None = None


def assign_roles(rows: Rows, source: Any, options: TableOptions) -> tuple[Rows, Roles]:
    """Follow the options `time`, `smiles` and `group`, leaving out the rows that they must."""
    time_word = _keyword(options.time, ("none", "rows"), rows)
    time_column = None
    if isinstance(options.time, str) and not time_word:
        time_column = rows.find(options.time, "--time")
        rows = _dated(rows, time_column)

    smiles, compounds = None, list[Compound]()
    if options.smiles is not None:
        smiles = rows.find(options.smiles, "--smiles")
        rows, compounds = read_structures(rows, smiles, options.salts)

    time: Floats | bool | None = None
    if time_column is not None:
        time = read_moments(rows.table, time_column)
    elif options.time is not None:
        time = options.time is True or time_word == "rows"

    group = "none" if options.group is False else options.group
    word = _keyword(group, ("none", "scaffold"), rows) if options.group is not False else "none"
    if word == "scaffold" and smiles is None:
        raise InputError("--group scaffold needs structures. Name their column with --smiles.")
    group_column, groups = None, None
    index_key = _index_key(source, rows) if group is None else None
    if index_key is not None:
        groups = index_key.labels
    elif word == "scaffold":
        groups = scaffold_groups(compounds)
    elif isinstance(group, str) and not word:
        group_column = rows.find(group, "--group")
        groups = label_rows(rows.table.column(rows.table.position[group_column]))
    elif group is not None and not word:
        given = per_row(group, "group", source, rows.opened.table.n_rows)
        groups = group_labels(given.iloc[rows.origin])
    return rows, Roles(
        smiles,
        compounds,
        group_column,
        groups,
        word == "none",
        word == "scaffold",
        time_column,
        time,
        index_key,
    )


def _index_key(source: Any, rows: Rows) -> CandidateKey | None:
    """An evident entity that `set_index` took out of a frame's columns."""
    if not isinstance(source, pd.DataFrame):
        return None
    keys = []
    for level, name in enumerate(map(str, source.index.names)):
        if names_entity(name) or names_key(name) or names_thing(name):
            codes = pd.factorize(source.index.get_level_values(level))[0][rows.origin]
            labels = label_rows(np.where(codes < 0, np.nan, codes))
            n_values = int(labels.max()) + 1
            size = len(labels) / n_values
            keys.append(
                CandidateKey(name, labels, n_values, size, True, True, n_constant=0, n_telling=0)
            )
    evident = (key for key in keys if key.size > 1 and key.is_evident)
    return min(evident, key=lambda key: key.n_values, default=None)


def _keyword(option: Any, words: tuple[str, ...], rows: Rows) -> str | None:
    """A column of exactly that name comes before a keyword."""
    if isinstance(option, str) and option not in rows.table.position and option.lower() in words:
        return option.lower()
    return None


def _dated(rows: Rows, name: str) -> Rows:
    j = rows.table.position[name]
    if rows.table.categorical[j]:
        examples = listed(rows.table.columns[j].levels[:2])
        raise InputError(
            f"The time column {name!r} holds text such as {examples}. Write it as dates or "
            "numbers, or give --time rows if the rows are in time order."
        )
    values = rows.table.column(j)
    if is_ordered(values):
        return rows  # an undated row's place says when it was
    return rows.without(np.isnan(values), "missing-time", name, f"the time {name!r} is missing")


def row_subjects(rows: Rows, roles: Roles, group_column: str | None) -> list[object]:
    """What each row is about, in terms that hold across tables: its group, or its structure."""
    if group_column is None:
        return [compound.skeleton for compound in roles.compounds]
    j = rows.table.position[group_column]
    levels, values = rows.table.columns[j].levels, rows.table.column(j).tolist()
    return [None if v != v else levels[int(v)] if levels else v for v in values]
