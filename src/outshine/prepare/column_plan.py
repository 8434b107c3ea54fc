"""What is settled about the columns before any check that needs their values in bulk."""

from dataclasses import dataclass

import numpy as np

from outshine.core.errors import InputError, find_name, listed
from outshine.prepare.checks.exclusion import Exclusion
from outshine.prepare.checks.identifiers import find_text_identifiers, name_gap_flags
from outshine.prepare.options import TableOptions
from outshine.prepare.roles import Roles
from outshine.prepare.rows import Rows
from outshine.results.molecules import Molecules


@dataclass(frozen=True)
class ColumnPlan:
    """The columns to keep, those known to be no candidates, and the source of each gap flag."""

    forced: tuple[str, ...]
    excluded: list[Exclusion]
    gap_flags: dict[str, str]


def plan_columns(
    rows: Rows, roles: Roles, molecules: Molecules | None, options: TableOptions
) -> ColumnPlan:
    """Follow `keep` and `drop`, which may name columns that are yet to be computed."""
    table, key = rows.table, rows.opened.key
    background = dict.fromkeys(rows.added_columns, "no column of the table")
    background |= {
        n: "in the sample sheet" for n in rows.opened.sheet_columns if n in table.position
    }
    used = {*background, *roles.columns.values(), *roles.covariates}
    texts = find_text_identifiers(table, np.array([name not in used for name in table.names], bool))
    flags = name_gap_flags(table, [one.name for one in texts if not one.holds_smiles], rows.targets)
    computed = [*flags, *(molecules.columns if molecules else ())]
    kept, dropped = _kept_and_dropped(rows, roles, computed, options)

    excluded = [Exclusion(name, "dropped on request", "dropped") for name in dropped]
    excluded += [Exclusion(name, why, "background") for name, why in background.items()]
    excluded += texts
    if key is not None and key in table.position:
        excluded.append(Exclusion(key, "an identifier: it names the samples"))
    decided = {*kept, *dropped}
    return ColumnPlan(
        tuple(name for name in kept if name not in roles.covariates),
        excluded,
        {flag: name for flag, name in flags.items() if flag in kept or not {flag, name} & decided},
    )


def _kept_and_dropped(
    rows: Rows, roles: Roles, computed: list[str], options: TableOptions
) -> tuple[list[str], list[str]]:
    names = dict.fromkeys([*rows.table.names, *rows.targets.names, *computed])
    kept = list(dict.fromkeys(find_name(name, names) for name in options.keep))
    dropped = list(dict.fromkeys(find_name(name, names) for name in options.drop))
    # A target that was given as values may have a namesake in the table.
    targets = {*rows.targets.names} - {*rows.table.names} | {roles.columns.get("event")}
    if named := [name for name in kept + dropped if name in targets]:
        raise InputError(f"{named[0]!r} is the target, so it cannot be given to --keep or --drop.")
    for use, others in (("kept", set(kept)), ("adjusted for", set(roles.covariates))):
        if both := [name for name in dropped if name in others]:
            raise InputError(f"{listed(both)} cannot be both {use} and dropped. Choose one.")
    return kept, dropped
