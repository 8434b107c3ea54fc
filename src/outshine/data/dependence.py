"""How a table's rows depend on each other."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.findings import Finding


@dataclass(frozen=True, eq=False)
class RowDependence:
    """With no field set, rows are independent.

    `groups` numbers each row's group from 0, without holes. `time` ranks the rows from 0; rows of
    the same moment share a rank. `moments` is each row's time itself, if more than the order is
    known: seconds since 1970 if `dated`. `doubt` says why no error rate can be claimed.

    `group_column` and `time_column` name the columns that give the groups and the time. With
    `follows_time`, the target follows that date, which is then a candidate too.
    """

    groups: Indices | None = None
    time: Indices | None = None
    doubt: str | None = None
    findings: tuple[Finding, ...] = ()
    group_column: str | None = None
    time_column: str | None = None
    moments: Floats | None = None
    dated: bool = False
    follows_time: bool = False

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

        return replace(
            self,
            groups=renumbered(self.groups),
            time=renumbered(self.time),
            moments=None if self.moments is None else self.moments[rows],
        )


def group_labels(values: pd.Series | Floats) -> Indices:
    """Number the groups from 0. A row with no label is a group of its own."""
    labels = pd.factorize(values, sort=isinstance(values, np.ndarray))[0]
    unlabelled = labels < 0
    labels[unlabelled] = labels.max() + 1 + np.arange(unlabelled.sum())
    return labels


def first_rows(groups: Indices | None, n_rows: int) -> Indices:
    """The first row of each group, in the table's order; without groups, every row."""
    return np.arange(n_rows) if groups is None else np.sort(np.unique(groups, return_index=True)[1])


def merge_groups(first: Indices | None, second: Indices) -> Indices:
    """Join the rows that share a group under either labelling."""
    if first is None:
        return second
    n_first = first.max() + 1
    size = n_first + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, n_first + second)), shape=(size, size))
    component = connected_components(links, directed=False)[1]
    return np.unique(component[first], return_inverse=True)[1]
