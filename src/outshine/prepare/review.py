"""Runs the checks in order, and keeps track of the columns that they set aside."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from outshine.core.arrays import Indices, Mask
from outshine.core.findings import Finding
from outshine.data.dependence import RowDependence
from outshine.data.dependence_detection import find_dependence
from outshine.data.searched_table import SearchedTable
from outshine.data.table import Table
from outshine.data.target import Classes, Quantity, Survival, Target
from outshine.prepare.checks.artefacts import (
    find_split_marks,
    report_order,
    report_row_totals,
    report_telling_gaps,
)
from outshine.prepare.checks.exclusion import Exclusion
from outshine.prepare.checks.identifiers import find_aliases, find_number_identifiers
from outshine.prepare.checks.leaks import find_suspects, report_leaks
from outshine.prepare.checks.profile import profile_table, report_blanks
from outshine.prepare.checks.target_copies import MAX_SPELLED_VALUES, find_target_copies
from outshine.prepare.checks.target_parts import find_target_parts
from outshine.prepare.molecules import repeated_structures
from outshine.prepare.roles import Roles
from outshine.prepare.rows import Rows
from outshine.prepare.targets import PlacedTarget, all_scores

MIN_CHECKED_ROWS = 3
IDENTIFYING_ROLES = ("structures", "group", "time")


class Review:
    """One look at `table`, which holds the columns of `rows` and then those that were computed.

    The candidates are the same for every target, so a leak of one is set aside for all.
    """

    def __init__(
        self,
        table: Table,
        sampled: Indices,
        rows: Rows,
        roles: Roles,
        targets: Sequence[PlacedTarget],
        forced: Collection[str],
    ) -> None:
        self.table, self.rows, self.roles, self.targets = table, rows, roles, targets
        self.forced = forced
        self.own = np.arange(table.n_columns) < rows.table.n_columns
        self.profile = profile_table(table, sampled)
        self.candidates = ~self._mask(roles.covariates)
        self.covariates = table.take(columns=~self.candidates) if roles.covariates else None
        self.set_aside: dict[str, Exclusion] = {}
        self.findings: list[Finding] = []
        self.suspects: list[list[tuple[Target, Indices]]] = []

    @property
    def searched(self) -> SearchedTable:
        """Dropping a customer's ID does not make the customer's rows independent."""
        taken = self._mask([*self.roles.covariates, *self.roles.columns.values()])
        profile = self.profile
        return SearchedTable(
            self.table, self.candidates.copy(), self.own & ~taken, profile.rows, profile.sample
        )

    @property
    def exclusions(self) -> list[Exclusion]:
        """What was set aside of the source's own and the computed columns, in their order."""
        names = sorted(self.set_aside, key=self.table.position.__getitem__)
        return [self.set_aside[name] for name in names if name not in self.rows.added_columns]

    def run(self, known: Iterable[Exclusion]) -> RowDependence:
        """Set aside what is `known`, and then what the checks find."""
        self._put_aside(
            Exclusion(name, f"the {role}", "role" if role in IDENTIFYING_ROLES else "setting")
            for role, name in self.roles.columns.items()
        )
        self._put_aside(known)
        self._put_aside(find_split_marks(self.profile, self.candidates & self.own))
        unnamed = self.rows.opened.unnamed
        self._put_aside(find_number_identifiers(self.profile, self.candidates & self.own, unnamed))
        self.suspects = [self._find_suspects(placed) for placed in self.targets]
        dependence = self._dependence()
        for placed, suspects in zip(self.targets, self.suspects, strict=True):
            profile, groups = self.profile.take(placed.rows), dependence.take(placed.rows).groups
            for part, columns in suspects:
                self._put_aside(find_target_copies(profile, part, columns, groups))
                self._put_aside(find_target_parts(profile, part, self.candidates & self.own))
        self.findings = [*filter(None, (one.finding for one in self.set_aside.values()))]
        self.findings += [*dependence.findings, *report_blanks(self.profile, self.candidates)]
        return dependence

    def report(self, k: int, dependence: RowDependence) -> list[Finding]:
        """What the remaining columns show about one target, given the dependence of its rows."""
        placed, groups = self.targets[k], dependence.groups
        profile, findings = self.profile.take(placed.rows), []
        for part, columns in self.suspects[k]:
            findings += report_leaks(profile, part, columns[self.candidates[columns]], groups)
        if self.suspects[k]:
            quiet = self.candidates & ~self._mask(f.column for f in findings if f.column)
            findings += report_telling_gaps(profile, placed.target, quiet, groups)
            findings += report_row_totals(
                profile, placed.target, self.candidates & self.own, groups
            )
        return [*findings, *report_order(placed.target, dependence)]

    def _mask(self, names: Iterable[str]) -> Mask:
        mask = np.zeros(self.table.n_columns, dtype=bool)
        mask[[self.table.position[name] for name in names]] = True
        return mask

    def _put_aside(self, exclusions: Iterable[Exclusion]) -> None:
        for one in exclusions:
            j = self.table.position[one.name]
            if self.candidates[j] and one.name not in self.forced:
                self.candidates[j] = False
                self.set_aside[one.name] = one

    def _dependence(self) -> RowDependence:
        roles = self.roles
        smiles = None if "group" in roles.scaffold_uses else roles.smiles
        searched = self.searched
        found = find_dependence(
            replace(searched, eligible=searched.eligible & ~self._mask(self._target_labels())),
            all_scores(self.targets, self.table.n_rows),
            roles.groups,
            roles.time,
            covariates=self.covariates,
            repeats=repeated_structures(smiles, roles.compounds) if smiles else None,
            # Rows of different molecules are no copies, whatever their few other columns hold.
            compare_rows=roles.smiles is None or bool(np.any(self.candidates & ~self.own)),
        )
        time = None if found.follows_time else found.time_column
        for role, name in (("group", found.group_column), ("time", time)):
            if name is not None and name not in self.forced and name not in roles.covariates:
                self.candidates[self.table.position[name]] = False
                self.set_aside[name] = Exclusion(name, f"the {role}")
        if found.group_column is not None and found.groups is not None:
            self._put_aside(find_aliases(self.table, self.candidates, found.groups))
        return found

    def _find_suspects(self, placed: PlacedTarget) -> list[tuple[Target, Indices]]:
        profile = self.profile.take(placed.rows)
        parts = _parts(placed.target) if len(profile.rows) >= MIN_CHECKED_ROWS else []
        return [(part, find_suspects(profile, part, self.candidates)) for part in parts]

    def _target_labels(self) -> Iterator[str]:
        """Columns that spell a target's classes or bands. Other columns may agree within them too,
        but as the group they would leave nothing to learn."""
        coded = self.table.categorical | self.profile.whole
        for placed, suspects in zip(self.targets, self.suspects, strict=True):
            profile = self.profile.take(placed.rows)
            for part, columns in suspects:
                # Ten animals with one value each pair off with their key, which is no copy.
                if part.classes or len(np.unique(part.values)) > MAX_SPELLED_VALUES:
                    copies = find_target_copies(profile, part, columns[coded[columns]], None)
                    yield from (one.name for one in copies)


def _parts(target: Target) -> list[Target]:
    """A column can give away either the time of a survival target or its event."""
    if not isinstance(target, Survival):
        return [target]
    event = Classes(
        target.event_name, target.events.astype(np.float64), classes=("censored", "event")
    )
    return [Quantity(target.name, target.values), *([] if target.events.all() else [event])]
