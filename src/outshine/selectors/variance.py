"""The variance filter."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from outshine.core.errors import check_number
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.results.columns import CONSTANT
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import Selector
from outshine.stats.moments import column_variances, constant_columns


@dataclass(eq=False, repr=False)
class VarianceFilter(Selector):
    """Drop columns whose variance is at or below `threshold`. It never looks at the target.

    Gaps are left out. A category's variance is half the chance that two rows differ, which for two
    levels is the variance of a bit.

    Parameters
    ----------
    threshold : float, default=0.0
        In the squared units of each column. At 0, only constant columns are dropped.
    min_features : int, default=0
        If fewer columns are selected, keep the next best too, as "Unproven".

    Attributes
    ----------
    variances_ : ndarray
        Each column's variance: exactly 0 if it is constant, and infinite if it overflows.
    selection_ : Selection
        Each column's decision, evidence and reason; `to_frame()` gives it as a table.

    Examples
    --------
    >>> from outshine import VarianceFilter
    >>> VarianceFilter().fit_transform([[7, 1], [7, 2]]).tolist()
    [[1], [2]]
    """

    sees_target = False

    threshold: float = 0.0
    _: KW_ONLY
    min_features: int = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Measure the columns of `X`; `y` is ignored."""
        return self._fit_without_target(X, self._filter)

    def _select(self, problem: Problem) -> Selection:
        return self._filter(problem.table)

    def _filter(self, table: Table) -> Selection:
        check_number("threshold", self.threshold, 0, ends="[)")
        self.variances_, constant = column_variances(table), constant_columns(table)
        # The variance of tiny values underflows to 0, though they differ.
        support = self.variances_ > self.threshold if self.threshold else ~constant
        reasons = tuple(
            CONSTANT
            if same
            else f"Variance {variance:.3g} is {'' if kept else 'not '}above {self.threshold:g}."
            for variance, same, kept in zip(self.variances_, constant, support, strict=True)
        )
        evidence = {"variance": self.variances_}
        details = {"threshold": float(self.threshold)}
        decisions = decisions_from(support)
        return Selection(
            "variance", table.names, decisions, reasons, support, evidence, details=details
        )
