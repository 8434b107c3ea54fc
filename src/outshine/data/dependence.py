"""How a table's rows depend on each other."""

from dataclasses import dataclass, replace

import numpy as np

from outshine.core.arrays import Indices, Mask
from outshine.core.findings import Finding


@dataclass(frozen=True, eq=False)
class RowDependence:
    """With no field set, rows are independent.

    `groups` numbers each row's group from 0, without holes. `time` ranks the rows from 0; rows of
    the same moment share a rank, and the target forgets its past within `memory` rows (0 if that
    is unknown). `doubt` says why no error rate can be claimed.
    """

    groups: Indices | None = None
    time: Indices | None = None
    doubt: str | None = None
    findings: tuple[Finding, ...] = ()
    memory: int = 0

    @property
    def independent(self) -> bool:
        return self.groups is None and self.time is None

    def units(self, n_rows: int) -> Indices:
        """Number what a bootstrap may treat as independent: groups, stretches of time or rows."""
        if self.groups is not None:
            return self.groups
        if self.time is not None:
            return self.time // round((self.time.max() + 1) ** 0.5)
        return np.arange(n_rows)

    def take(self, rows: Indices | Mask) -> "RowDependence":
        def renumbered(labels: Indices | None) -> Indices | None:
            return None if labels is None else np.unique(labels[rows], return_inverse=True)[1]

        return replace(self, groups=renumbered(self.groups), time=renumbered(self.time))
