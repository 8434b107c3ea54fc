"""The roles that the user gave to columns, and the rows and groups that follow from them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from outshine.chem.structures import Compound, scaffold_groups, scaffolds
from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.data.convert import read_series
from outshine.data.dependence import group_labels
from outshine.data.serial import runs_in_order
from outshine.data.table import Column
from outshine.data.timing import check_time_column
from outshine.prepare.molecules import read_structures
from outshine.prepare.options import TableOptions
from outshine.prepare.rows import Rows
from outshine.prepare.splitting import RowSplit, read_marks
from outshine.prepare.targets import without_unknown_events


@dataclass(eq=False)
class Roles:
    """`columns` gives the exact name of each role's column, such as that of the "group".

    `groups` and `time` are as `find_dependence` takes them. A split "forward" waits for the time.
    """

    columns: dict[str, str] = field(default_factory=dict)
    covariates: tuple[str, ...] = ()
    compounds: list[Compound] = field(default_factory=list)
    groups: Indices | str | bool | None = None
    time: str | bool | None = None
    weights: Floats | None = None
    split: RowSplit | None = None
    forward: bool = False
    scaffold_uses: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def smiles(self) -> str | None:
        return self.columns.get("structures")


def assign_roles(rows: Rows, options: TableOptions) -> tuple[Rows, Roles]:
    """Follow the options that name columns, leaving out the rows that they must."""
    roles, rows = Roles(), without_unknown_events(rows)
    if rows.event is not None:
        roles.columns["event"] = rows.find_coded(rows.event, "--event")[0]
    if isinstance(options.time, bool):
        roles.time = options.time
    elif word := _keyword(options.time, ("none", "rows"), rows):
        roles.time = word == "rows"
    elif options.time is not None:
        roles.time = roles.columns["time"] = rows.find(options.time, "--time")
        rows = _dated(rows, roles.time)
    if isinstance(options.weight, str):
        roles.columns["weight"] = rows.find(options.weight, "--weight")
    if options.weight is not None:
        column, weights = _weights(rows, roles, options.weight)
        rows = rows.without(weights == 0, "zero-weight", column.name, "their weight is 0")
    if options.smiles is not None:
        smiles = roles.columns["structures"] = rows.find(options.smiles, "--smiles")
        rows, roles.compounds = read_structures(rows, smiles, options.salts)

    # The rows are now final.
    if options.weight is not None:
        roles.weights = _weights(rows, roles, options.weight)[1]
    _assign_group(rows, roles, options.group)
    _assign_split(rows, roles, options.split)
    roles.covariates = tuple(dict.fromkeys(rows.find(name, "--adjust") for name in options.adjust))
    for role in ("event", "structures", "group", "split"):
        if (name := roles.columns.get(role)) in roles.covariates:
            raise InputError(f"{name!r} cannot be both the {role} and a covariate. Choose one.")
    return rows, roles


def _keyword(option: Any, words: tuple[str, ...], rows: Rows) -> str | None:
    """A column of exactly that name comes before a keyword."""
    if isinstance(option, str) and option not in rows.table.position and option.lower() in words:
        return option.lower()
    return None


def _dated(rows: Rows, name: str) -> Rows:
    column, values = rows.column(name)
    check_time_column(column)
    if runs_in_order(values):
        return rows  # an undated row's place says when it was
    return rows.without(np.isnan(values), "missing-time", name, f"the time {name!r} is missing")


def _weights(rows: Rows, roles: Roles, given: Any) -> tuple[Column, Floats]:
    if "weight" in roles.columns:
        column, weights = rows.column(roles.columns["weight"])
    else:
        column, weights = read_series("weight", rows.given(given, "weight"))
    if column.kind != "number":
        raise InputError(f"The weight {column.name!r} must hold numbers. Name another column.")
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise InputError(
            f"The weight {column.name!r} is missing, negative or infinite in "
            f"{rows.places(bad, 5)}. Give a number there, or 0 to leave the row out."
        )
    return column, weights


def _assign_group(rows: Rows, roles: Roles, group: Any) -> None:
    word = _keyword(group, ("none", "scaffold"), rows)
    if group is False or word == "none":
        roles.groups = False
    elif word == "scaffold":
        roles.groups = _by_scaffold(roles, "group")
    elif isinstance(group, str):
        roles.groups = roles.columns["group"] = rows.find(group, "--group")
    elif group is not None:
        roles.groups = group_labels(rows.given(group, "group"))


def _assign_split(rows: Rows, roles: Roles, split: str | None) -> None:
    word = _keyword(split, ("forward", "scaffold"), rows)
    roles.forward = word == "forward"
    if word == "scaffold":
        roles.split = RowSplit("scaffold", groups=_by_scaffold(roles, "split"))
    elif split is not None and not word:
        roles.columns["split"], code = rows.find_coded(split, "--split")
        roles.split, finding = read_marks(rows, roles.columns["split"], code)
        roles.findings.append(finding)


def _by_scaffold(roles: Roles, use: str) -> Indices:
    if roles.smiles is None:
        raise InputError(f"--{use} scaffold needs structures. Name their column with --smiles.")
    sizes = np.bincount(groups := scaffold_groups(roles.compounds))
    message = (
        f"The {sizes.sum():,} rows fall into {len(sizes):,} groups by Bemis–Murcko scaffold, the "
        f"largest of {sizes.max():,}, so the score is for new scaffolds. Each ring-free structure "
        "is a group of its own."
    )
    roles.scaffold_uses.append(use)
    roles.findings.append(Finding(use, roles.smiles, message, in_verdict=use == "group"))
    return groups


def row_subjects(
    rows: Rows, compounds: list[Compound], group_column: str | None, *, by_scaffold: bool
) -> list[object]:
    """What each row is about, in terms that hold across tables: its group, or its structure."""
    if group_column is None:
        return [*scaffolds(compounds)] if by_scaffold else [one.skeleton for one in compounds]
    column, values = rows.column(group_column)
    return [None if v != v else column.levels[int(v)] if column.levels else v for v in values]
