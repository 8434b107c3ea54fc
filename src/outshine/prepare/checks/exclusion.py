"""A reason to keep a column out of the selection."""

from dataclasses import dataclass

from outshine.core.findings import Finding


@dataclass(frozen=True)
class Exclusion:
    """`reason` completes "Set aside: ...". `identifies` marks columns that `apply` carries."""

    name: str
    reason: str
    finding: Finding | None = None
    identifies: bool = True
    holds_smiles: bool = False
