"""Runs the checks in order, and keeps track of the columns that they set aside."""

from collections.abc import Collection, Iterable

import numpy as np

from outshine.core.arrays import Floats
from outshine.core.findings import Finding
from outshine.data.dependence import RowDependence
from outshine.data.dependence_detection import find_dependence, find_time_column, merge_groups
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
from outshine.prepare.checks.names import names_key
from outshine.prepare.checks.panels import MIN_SERIES_FOR_GROUPS, Panel, find_panel, report_series
from outshine.prepare.checks.profile import profile_table, report_blanks
from outshine.prepare.checks.target import report_order
from outshine.prepare.checks.target_copies import find_target_copies
from outshine.prepare.checks.timing import find_time, read_moments, report_time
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
        self.time: Floats | bool | None = roles.time
        self.time_column = roles.time_column

    def run(self, dropped: Iterable[str], unnamed: Collection[str]) -> Problem:
        self._follow_roles()
        # Dropping a customer's ID does not make the customer's rows independent.
        keys = find_keys(self.profile, self.candidates & self.own)
        self._put_aside(Exclusion(name, "dropped on request", identifies=False) for name in dropped)
        self._choose_group(keys)
        self._put_aside(find_identifiers(self.profile, self.candidates & self.own, unnamed))
        self._find_time()
        self._group_structures()
        suspects = find_suspects(self.profile, self.target, self.candidates)
        self._put_aside(find_target_copies(self.profile, self.target, suspects, self.groups))
        table = self.table.take(columns=self.candidates)
        dependence = self._structure(table)
        self.findings += dependence.findings
        suspects = suspects[self.candidates[suspects]]
        self.findings += report_leaks(self.profile, self.target, suspects, dependence.groups)
        self.findings += report_blanks(self.profile, self.candidates)
        self.findings += report_order(self.target, dependence)
        return Problem(table, self.target, None, dependence)

    def _put_aside(self, reasons: Iterable[Exclusion]) -> None:
        for aside in reasons:
            j = self.table.position[aside.name]
            if self.candidates[j] and aside.name not in self.forced:
                self.candidates[j] = False
                self.set_aside.append(aside)
                self.findings += [aside.finding] if aside.finding else []

    def _follow_roles(self) -> None:
        roles = self.roles
        named = {
            "the structures": roles.smiles,
            "the group": roles.group_column,
            "the time": roles.time_column,
        }
        self._put_aside(Exclusion(name, role) for role, name in named.items() if name is not None)

    def _choose_group(self, keys: list[CandidateKey]) -> None:
        if keys and keys[0].is_evident and self.groups is None and not self.roles.ungrouped:
            key = keys.pop(0)
            self.groups = key.labels
            self.findings.append(report_group(key))
            if key.is_label:
                self.group_column = key.name
                self._put_aside([Exclusion(key.name, "the group")])
        for key in keys:
            is_alias = self.groups is not None and divide_alike(key.labels, self.groups)
            if (key.is_evident and key.is_named) or (is_alias and key.is_label):
                because = f"it labels {key.n_values:,} things that recur"
                self._put_aside([identifier(key.name, because)])
            elif key.is_doubtful and self.candidates[self.table.position[key.name]]:
                self.findings.append(report_possible_group(key))
        if self.group_column is not None and self.groups is not None:
            self._put_aside(find_aliases(self.table, self.candidates, self.groups))

    def _find_time(self) -> None:
        if self.time is not None:
            return
        name = find_time(self.table, self.target, self.candidates, self.groups)
        panel = find_panel(self.profile, self.target, self.candidates, self.groups)
        # In one series with a plain past, a second key is the hour or the shift.
        if panel and (name is None or (panel.key and names_key(panel.key))):
            name = panel.date
            self._group_series(panel)
        if name is not None:
            self.time, self.time_column = read_moments(self.table, name), name
            self.findings.append(report_time(name))
            self._put_aside([Exclusion(name, "the time")])
        elif find_time_column(self.table.take(columns=self.candidates), self.target) is not None:
            self.time = False  # the groups explain it

    def _group_series(self, panel: Panel) -> None:
        enough = panel.series.max() + 1 >= MIN_SERIES_FOR_GROUPS
        if panel.key is not None and enough and not self.roles.ungrouped:
            self.groups, self.group_column = panel.series, panel.key
            self.findings = [f for f in self.findings if f.column != panel.key]
            self.findings.append(report_series(panel))
            self._put_aside([Exclusion(panel.key, "the group")])

    def _group_structures(self) -> None:
        smiles = self.roles.smiles
        # A few repeats must not turn blocks of time into shuffled groups.
        timed = self.time is not None and self.time is not False
        if smiles is None or self.roles.ungrouped or self.roles.by_scaffold or timed:
            return
        if repeats := repeated_structures(smiles, self.roles.compounds):
            labels, finding = repeats
            merged = labels if self.groups is None else merge_groups(self.groups, labels)
            # Where every plate holds the same control, merging would leave a single group.
            if self.groups is None or 2 * merged.max() >= self.groups.max():
                self.groups = merged
                self.findings.append(finding)

    def _structure(self, table: Table) -> RowDependence:
        # Rows of different molecules are no copies, whatever their few other columns hold.
        described = self.roles.smiles is None or not self.own.all()
        copies = described and table.n_columns > 0 and not self.roles.ungrouped
        return find_dependence(table, self.target, self.groups, self.time, copies=copies)
