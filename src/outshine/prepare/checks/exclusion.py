"""A reason to keep a column out of the selection."""

from dataclasses import dataclass

from outshine.core.findings import Finding


@dataclass(frozen=True)
class Exclusion:
    """`reason` completes "Set aside: ...". A finding of this `kind` gives the `message`, if any."""

    name: str
    reason: str
    kind: str = "role"
    message: str = ""
    holds_smiles: bool = False

    @property
    def identifies(self) -> bool:
        """Whether the column says which row is which, so that `apply` carries it along."""
        return self.kind in ("role", "identifier")

    @property
    def finding(self) -> Finding | None:
        if not self.message:
            return None
        return Finding(self.kind, self.name, self.message, in_verdict=self.kind == "leak")
