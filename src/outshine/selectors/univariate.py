"""One F-test per column, at a false discovery rate."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import false_discovery_control
from sklearn.utils.validation import check_is_fitted

from outshine.core.arrays import Indices
from outshine.core.errors import check_number
from outshine.core.seeds import RandomState, as_generator
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem
from outshine.nulls.f_test import f_test, shuffling_doubt
from outshine.results.guarantee import Guarantee
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import Selector

FEWEST_SHUFFLES, MOST_SHUFFLES = 400, 2000
HYPOTHESIS = "is, on its own, uncorrelated with the target"
PROCEDURE = "Benjamini and Hochberg's procedure, on the p-values of F-tests"


@dataclass(eq=False, repr=False)
class UnivariateFDRSelector(Selector):
    """Keep columns that pass an F-test on their own, at a false discovery rate of `alpha`.

    It sees straight-line relations and differences of means, and no interactions. The F-test's
    p-values are too small for dependent rows, and where a column and the target are both skewed
    or heavy-tailed (a rare bit against a rare class). There they are raised to what shuffles show.
    For a target that drifts in time, or groups and time together, the result is heuristic.

    Parameters
    ----------
    alpha : float
        The level for Benjamini and Hochberg's procedure.
    task, time, random_state
        As in every selector.

    Attributes
    ----------
    scores_, pvalues_, qvalues_ : arrays
        F, its p-value, and the lowest `alpha` at which the column is kept.
    """

    alpha: float = 0.05
    _: KW_ONLY
    task: str = "auto"
    time: TimeOption = None
    random_state: RandomState = None

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Test each column of `X`. Rows with the same label in `groups` are shuffled together."""
        return self._fit(X, y, groups=groups)

    def n_kept(self, alpha: ArrayLike) -> Indices:
        """How many columns one level, or each of several, would keep. Nothing is refitted."""
        check_is_fitted(self, "selection_")
        return np.searchsorted(np.sort(self.qvalues_), np.asarray(alpha), side="right")

    def _select(self, problem: Problem) -> Selection:
        check_number("alpha", self.alpha, 0, 1, ends="(]")
        n_shuffles = int(np.clip(4 / self.alpha, FEWEST_SHUFFLES, MOST_SHUFFLES))
        test = f_test(problem, n_shuffles, as_generator(self.random_state))
        self.scores_, self.pvalues_ = test.f, test.pvalues
        self.qvalues_ = false_discovery_control(test.pvalues)
        support = self.qvalues_ <= self.alpha
        reasons = tuple(
            f"F = {f:.3g} gives q = {q:.2g}{' against shuffles' if shuffled else ''}, which is "
            f"{'within' if kept else 'above'} {self.alpha:g}."
            for f, q, shuffled, kept in zip(
                test.f, self.qvalues_, test.shuffled, support, strict=True
            )
        )
        doubt = shuffling_doubt(problem)
        return Selection(
            "univariate",
            problem.table.names,
            decisions_from(support),
            reasons,
            support,
            {"f": test.f, "pvalue": test.pvalues, "qvalue": self.qvalues_},
            Guarantee(note=doubt)
            if doubt
            else Guarantee("fdr", float(self.alpha), "", HYPOTHESIS, PROCEDURE),
        )
