"""The correlation filter."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError, check_choice, check_number
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.data.target import Target
from outshine.results.columns import CONSTANT
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import Selector
from outshine.stats.correlations import TILE, Correlations
from outshine.stats.moments import constant_columns
from outshine.stats.pruning import Pruning
from outshine.stats.standardized import target_basis

MAX_MATRIX_COLUMNS = 20_000


@dataclass(eq=False, repr=False)
class CorrelationFilter(Selector):
    """Drop constant columns, then one of each pair whose |correlation| is above `threshold`.

    Parameters
    ----------
    threshold : float, default=0.95
        From 0 to 1. Signs are ignored.
    method : {"pearson", "spearman"}, default="pearson"
        Correlate values or ranks. Two categories get Cramér's V.
    strategy : {"order", "redundancy", "target"}, default="order"
        "order" visits the columns from left to right, and keeps one if it is within the threshold
        of all those kept. "redundancy" (Kaneko's rule) takes the most correlated pair at or above
        the threshold, drops the member more correlated with all remaining columns, and repeats.
        "target" is "order" by falling |correlation with y|; as it looks at the target, it voids the
        error rate of any later step.
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target. By default its values decide.
    min_features : int, default=0
        If fewer columns are selected, keep the next best too, as "Unproven".

    Attributes
    ----------
    constant_ : ndarray of bool
        The constant columns.
    representatives_ : dict
        For each column dropped as correlated, the kept column that stands for it.
    correlation_matrix_ : ndarray
        Computed on demand; NaN for constant columns.
    selection_ : Selection
        Each column's decision, evidence and reason; `to_frame()` gives it as a table.

    Examples
    --------
    >>> import pandas as pd
    >>> from outshine import CorrelationFilter
    >>> X = pd.DataFrame({"cm": [150, 180, 165], "inches": [59, 71, 65], "age": [40, 45, 20]})
    >>> CorrelationFilter().fit(X).representatives_
    {'inches': 'cm'}
    """

    _resamples_rows = False

    threshold: float = 0.95
    method: str = "pearson"
    strategy: str = "order"
    _: KW_ONLY
    task: str = "auto"
    min_features: int = 0

    @property
    def sees_target(self) -> bool:
        return self.strategy == "target"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the correlated columns of `X`. Only the strategy "target" looks at `y`."""
        if y is None or not self.sees_target:
            return self._fit_without_target(X, self._filter)
        return self._fit(X, y)

    @property
    def correlation_matrix_(self) -> Floats:
        check_is_fitted(self, "selection_")
        n_columns = len(self.constant_)
        if n_columns > MAX_MATRIX_COLUMNS:
            raise InputError(
                f"A matrix of {n_columns:,} columns would take {8e-9 * n_columns**2:.0f} GB; the "
                f"limit is {MAX_MATRIX_COLUMNS:,} columns. Use representatives_, or fewer columns."
            )
        matrix = self._kept.matrix() if isinstance(self._kept, Correlations) else self._kept.copy()
        np.fill_diagonal(matrix, 1)
        matrix[self.constant_] = matrix[:, self.constant_] = np.nan
        return matrix

    def _select(self, problem: Problem) -> Selection:
        return self._filter(problem.table, problem.target if self.sees_target else None)

    def _filter(self, table: Table, target: Target | None = None) -> Selection:
        check_number("threshold", self.threshold, 0, 1)
        check_choice("method", self.method, ("pearson", "spearman"))
        check_choice("strategy", self.strategy, ("order", "redundancy", "target"))
        self.constant_ = constant_columns(table)
        columns = np.flatnonzero(~self.constant_)
        computed = Correlations.of(table, ranks=self.method == "spearman")
        # Whichever of the matrix and the standardised rows is smaller stays with the filter.
        is_small = table.n_columns <= min(table.n_rows, 2 * TILE)
        self._kept = computed.matrix() if is_small else computed
        evidence = {}
        if target is not None:
            evidence["target_correlation"] = relevance = self._relevance(computed, target)
            columns = columns[np.argsort(-relevance[columns].round(12), kind="stable")]
        pruning = Pruning(self._between, computed.tolerance, table.n_columns)
        prune = pruning.by_redundancy if self.strategy == "redundancy" else pruning.in_order
        prune(columns, self.threshold)
        evidence["partner_correlation"] = np.minimum(pruning.strengths, 1)

        support = ~self.constant_ & (pruning.partners < 0)
        names, ends = table.names, pruning.representatives()
        self.representatives_ = {
            names[j]: names[ends[j]] for j in np.flatnonzero(pruning.partners >= 0)
        }
        reasons = tuple(self._reason(j, names, pruning) for j in range(table.n_columns))
        details = {"threshold": float(self.threshold), "strategy": self.strategy}
        decisions = decisions_from(support)
        return Selection(
            "correlation", names, decisions, reasons, support, evidence, details=details
        )

    def _between(self, left: Indices, right: Indices) -> Floats:
        if isinstance(self._kept, Correlations):
            return self._kept.between(left, right)
        return self._kept[np.ix_(left, right)]

    def _relevance(self, correlations: Correlations, target: Target) -> Floats:
        """|Correlation| with a number or two classes; the correlation ratio for more classes."""
        basis, scores = target_basis(target, ranks=self.method == "spearman"), correlations.scores
        explained = scores.explained(basis).sum(axis=1)
        return np.sqrt(np.minimum(1, explained / np.minimum(scores.dimensions, basis.shape[1])))

    def _reason(self, j: int, names: tuple[str, ...], pruning: Pruning) -> str:
        if self.constant_[j]:
            return CONSTANT
        if pruning.partners[j] < 0:
            return f"No other kept column correlates with it above {self.threshold:g}."
        partner, kept = names[pruning.partners[j]], self.representatives_[names[j]]
        fate = "is kept" if partner == kept else f"in turn gave way to {kept!r}"
        return f"Correlates {pruning.strengths[j]:.3f} with {partner!r}, which {fate}."

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags
