"""What `check` returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from outshine.api import exports, views
from outshine.api.layout import Layout
from outshine.core.findings import Finding
from outshine.data.target import Task


@dataclass(frozen=True, eq=False, repr=False)
class Checkup:
    """What `check` found. Iterating gives the findings.

    `candidates` are the columns that `select` would choose from, before any computed from SMILES;
    `set_aside` gives the reason for each of the others.
    """

    source: str
    target: str
    task: Task
    n_rows: int
    candidates: tuple[str, ...]
    set_aside: Mapping[str, str]
    findings: tuple[Finding, ...]

    def to_frame(self) -> pd.DataFrame:
        """One row per finding."""
        rows = [(finding.kind, finding.column, finding.message) for finding in self]
        return pd.DataFrame(rows, columns=["kind", "column", "message"])

    def to_json(self) -> str:
        return exports.record_json(self)

    def view(self, layout: Layout) -> Layout:
        views.add_table(layout, self.source, self.n_rows, len(self.candidates), self.set_aside)
        views.add_task(layout, self.target, self.task, self.findings)
        views.add_set_aside(layout, self.set_aside, self.findings)
        if not views.add_findings(layout, self.findings, fold=False):
            layout.gap().paragraph("The checks found nothing to report.")
        return layout

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __len__(self) -> int:
        return len(self.findings)

    def __repr__(self) -> str:
        return str(self.view(Layout()))
