"""The Selection record. Mask, ranks, JSON, tables and plots all derive from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.findings import Finding
from outshine.data.target import Task
from outshine.results.drivers import Drivers
from outshine.results.guarantee import Guarantee

CONFIRMED, TENTATIVE, REJECTED = "Confirmed", "Tentative", "Rejected"
# Kept outside any error rate: on request, for want of a test that can judge it, or to adjust for.
FORCED, UNPROVEN, COVARIATE = "Forced", "Unproven", "Covariate"
SET_ASIDE = "Set aside"
DECISIONS = (CONFIRMED, TENTATIVE, REJECTED, FORCED, UNPROVEN, COVARIATE, SET_ASIDE)


@dataclass(frozen=True, eq=False)
class Selection:
    """A decision, a reason and evidence for each column, in the table's order.

    Attributes
    ----------
    method : str
        The method's name; a chain's names joined by commas.
    names, decisions, reasons : tuple of str
        Each column's name, its decision such as "Confirmed", and why.
    support : array of bool
        The kept columns.
    evidence : mapping of arrays
        One number per column under each key. The first key orders the columns, largest first.
    guarantee : Guarantee
        The error rate claimed, if any.
    task : str or None
        How the target was read.
    findings : tuple of Finding
        What the method noticed.
    details : mapping
        What else its plots need, as JSON values or float arrays. A detail whose key ends in
        "_by_column" has the columns on its last axis.
    drivers : Drivers or None
        The sets of columns that tell what no others do, if they were looked for.

    Examples
    --------
    >>> import outshine
    >>> selection = outshine.VarianceFilter().fit([[1, 5], [2, 5], [3, 5]]).selection_
    >>> selection.selected, selection.decisions
    (['x0'], ('Confirmed', 'Rejected'))
    """

    method: str
    names: tuple[str, ...]
    decisions: tuple[str, ...]
    reasons: tuple[str, ...]
    support: Mask
    evidence: Mapping[str, Floats]
    guarantee: Guarantee = field(default_factory=Guarantee)
    task: Task | None = None
    findings: tuple[Finding, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    drivers: Drivers | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "support", _frozen(self.support, bool))
        evidence = {key: _frozen(values, float) for key, values in self.evidence.items()}
        object.__setattr__(self, "evidence", evidence)

    @property
    def selected(self) -> list[str]:
        """The kept columns, strongest first, without the covariates."""
        kept = (j for j in self.order if self.support[j] and self.decisions[j] != COVARIATE)
        return [self.names[j] for j in kept]

    @cached_property
    def order(self) -> Indices:
        """Column positions: kept, then Tentative, the rest and covariates, each strongest first."""
        strength = next(iter(self.evidence.values()), np.zeros(len(self.names)))
        decisions = np.array(self.decisions)
        return np.lexsort(
            (
                -strength,
                decisions != TENTATIVE,
                decisions != CONFIRMED,
                ~self.support,
                decisions == COVARIATE,
            )
        )

    @property
    def ranks(self) -> Indices:
        """Each column's place in `order`, from 1."""
        return np.argsort(self.order) + 1

    def to_frame(self) -> pd.DataFrame:
        """One row per column, strongest first."""
        fields = {"rank": self.ranks, "decision": self.decisions, "selected": self.support}
        index = pd.Index(self.names, name="column")
        frame = pd.DataFrame({**fields, **self.evidence, "reason": self.reasons}, index=index)
        return frame.iloc[self.order]

    def __repr__(self) -> str:
        kept = f"{self.support.sum()} of {len(self.names)} columns"
        return f"<Selection by {self.method}: {kept}, {self.guarantee}>"


def decisions_from(support: Mask) -> tuple[str, ...]:
    """The decisions of a method that is never in doubt."""
    return tuple(CONFIRMED if kept else REJECTED for kept in support)


def _frozen(values: Any, dtype: type) -> np.ndarray[Any, Any]:
    array: np.ndarray[Any, Any] = np.array(values, dtype=dtype)
    array.flags.writeable = False
    return array
