"""Runs the checks in order, and keeps track of the columns that they set aside."""

from collections.abc import Collection, Iterable

import numpy as np

from outshine.core.findings import Finding
from outshine.data.dependence import RowDependence
from outshine.data.dependence_detection import find_dependence
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.data.target import Target
from outshine.prepare.checks.entities import (
    CandidateKey,
    divide_alike,
    find_aliases,
    find_keys,
    report_group,
    report_possible_group,
)
from outshine.prepare.checks.exclusion import Exclusion
from outshine.prepare.checks.identifiers import find_identifiers, identifier
from outshine.prepare.checks.leaks import find_suspects, report_leaks
from outshine.prepare.checks.profile import profile_table, report_blanks
from outshine.prepare.checks.target import report_order
from outshine.prepare.checks.target_copies import find_target_copies
from outshine.prepare.molecules import repeated_structures
from outshine.prepare.roles import Roles


class Review:
    """One look at a table whose first `n_own` columns are the user's; the rest were computed."""

    def __init__(
        self, table: Table, n_own: int, target: Target, roles: Roles, forced: Collection[str]
    ) -> None:
        self.table, self.target, self.roles, self.forced = table, target, roles, forced
        self.own = np.arange(table.n_columns) < n_own
        self.profile = profile_table(table, target)
        self.candidates = np.ones(table.n_columns, dtype=bool)
        self.set_aside: list[Exclusion] = []
        self.findings: list[Finding] = []
        self.groups, self.group_column = roles.groups, roles.group_column

    def run(self, dropped: Iterable[str], unnamed: Collection[str]) -> Problem:
        roles = self.roles
        self._give_roles(structures=roles.smiles, group=roles.group_column, time=roles.time_column)
        # Dropping a customer's ID does not make the customer's rows independent.
        keys = find_keys(self.profile, self.candidates & self.own)
        self._put_aside(Exclusion(name, "dropped on request", "dropped") for name in dropped)
        self._choose_group(keys)
        self._put_aside(find_identifiers(self.profile, self.candidates & self.own, unnamed))
        suspects = find_suspects(self.profile, self.target, self.candidates)
        self._put_aside(find_target_copies(self.profile, self.target, suspects, self.groups))
        dependence = self._dependence()
        suspects = suspects[self.candidates[suspects]]
        self.findings += report_leaks(self.profile, self.target, suspects, dependence.groups)
        self.findings += report_blanks(self.profile, self.candidates)
        self.findings += report_order(self.target, dependence)
        return Problem(self.table.take(columns=self.candidates), self.target, None, dependence)

    def _put_aside(self, reasons: Iterable[Exclusion]) -> None:
        for aside in reasons:
            j = self.table.position[aside.name]
            if self.candidates[j] and aside.name not in self.forced:
                self.candidates[j] = False
                self.set_aside.append(aside)
                if aside.message:
                    self.findings.append(Finding(aside.kind, aside.name, aside.message))

    def _give_roles(self, **named: str | None) -> None:
        self._put_aside(Exclusion(name, f"the {role}") for role, name in named.items() if name)

    def _choose_group(self, keys: list[CandidateKey]) -> None:
        if keys and keys[0].is_evident and self.groups is None and not self.roles.ungrouped:
            key = keys.pop(0)
            self.groups = key.labels
            self.findings.append(report_group(key))
            if key.is_label:
                self.group_column = key.name
                self._give_roles(group=key.name)
        for key in keys:
            is_alias = self.groups is not None and divide_alike(key.labels, self.groups)
            if (key.is_evident and key.is_named) or (is_alias and key.is_label):
                because = f"it labels {key.n_values:,} things that recur"
                self._put_aside([identifier(key.name, because)])
            elif key.is_doubtful and self.candidates[self.table.position[key.name]]:
                self.findings.append(report_possible_group(key))
        if self.group_column is not None and self.groups is not None:
            self._put_aside(find_aliases(self.table, self.candidates, self.groups))

    def _dependence(self) -> RowDependence:
        roles, table = self.roles, self.table.take(columns=self.candidates)
        smiles = None if roles.by_scaffold else roles.smiles
        found = find_dependence(
            table,
            self.target,
            self.groups,
            roles.time,
            grouped=not roles.ungrouped,
            repeats=repeated_structures(smiles, roles.compounds) if smiles else None,
            # Rows of different molecules are no copies, whatever their few other columns hold.
            copies=table.n_columns > 0 and (roles.smiles is None or not self.own.all()),
        )
        if found.group_column is not None:
            self.group_column = found.group_column
            self.findings = [f for f in self.findings if f.column != found.group_column]
        self.findings += found.findings
        self._give_roles(group=found.group_column, time=found.time_column)
        return found
