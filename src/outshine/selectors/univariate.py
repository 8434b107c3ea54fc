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
from outshine.data.target import Classes, Quantity, Survival
from outshine.nulls.f_test import f_test
from outshine.results.guarantee import Guarantee
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import Selector
from outshine.selectors.shadow import apart_from, beyond_nuisance
from outshine.selectors.unproven import with_unjudged

FEWEST_SHUFFLES, MOST_SHUFFLES = 400, 2000
HYPOTHESIS = "is, on its own, uncorrelated with the target"
PROCEDURE = "Benjamini and Hochberg's procedure, on the p-values of {}"


@dataclass(eq=False, repr=False)
class UnivariateFDRSelector(Selector):
    """Keep columns that pass an F-test on their own, at a false discovery rate of `alpha`.

    It sees straight-line relations and differences of means, and no interactions. The F-test's
    p-values are too small for grouped rows, and where a column and the target are both skewed or
    heavy-tailed (a rare bit against a rare class). There they are raised to what shuffles show.
    Survival gets Cox's score test. Covariates and time are taken out as in `ShadowSelector`.

    Parameters
    ----------
    alpha : float, default=0.05
        The level for Benjamini and Hochberg's procedure.
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target.
    time : str, int or bool, optional
        The column that orders the rows in time; True if they are in time order; False if they
        are no time series. By default a date column is used when the target follows it.
    adjust : str, int or list of them, optional
        Covariates. A column must tell more than they do, and `transform` keeps them.
    min_features : int, default=0
        If fewer pass, keep the best up to this number as "Unproven", outside the error rate.
    random_state : int or generator, optional
        Seeds the shuffles.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        F; for survival, chi-squared over its degrees of freedom.
    pvalues_, qvalues_ : ndarray of shape (n_features,)
        The p-value, and the lowest `alpha` at which the column is kept.
    selection_ : Selection
        Every decision and its reason; `to_frame()` gives it as a table.

    Examples
    --------
    >>> import numpy as np
    >>> from outshine import UnivariateFDRSelector
    >>> X = np.random.default_rng(0).normal(size=(100, 6))
    >>> UnivariateFDRSelector().fit(X[:, :5], X[:, 2] + X[:, 5]).get_support(indices=True)
    array([2])
    """

    alpha: float = 0.05
    _: KW_ONLY
    task: str = "auto"
    time: TimeOption = None
    adjust: Any = None
    min_features: int = 0
    random_state: RandomState = None

    target_kinds = (Quantity, Classes, Survival)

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
        name = "Cox score tests" if isinstance(problem.target, Survival) else "F-tests"
        hypothesis = HYPOTHESIS + beyond_nuisance(problem)
        reasons = tuple(
            f"F = {f:.3g} gives q = {apart_from(q, self.alpha)}"
            f"{' against shuffles' if shuffled else ''}, which is "
            f"{'within' if kept else 'above'} {self.alpha:g}."
            for f, q, shuffled, kept in zip(
                test.f, self.qvalues_, test.shuffled, support, strict=True
            )
        )
        selection = Selection(
            "univariate",
            problem.table.names,
            decisions_from(support),
            reasons,
            support,
            {"f": test.f, "pvalue": test.pvalues, "qvalue": self.qvalues_},
            Guarantee("fdr", float(self.alpha), "", hypothesis, PROCEDURE.format(name)),
        )
        return with_unjudged(selection, problem)
