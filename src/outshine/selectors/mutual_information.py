"""Selection by mutual information with the target."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from outshine.core.errors import InputError, check_count, check_number
from outshine.core.findings import Finding
from outshine.core.seeds import RandomState, as_generator
from outshine.data.problem import Problem
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import Selector
from outshine.selectors.safeguards import enough_columns
from outshine.stats.information import mutual_information
from outshine.stats.moments import uniform_columns


@dataclass(eq=False, repr=False)
class MutualInformationSelector(Selector):
    """Keep the columns that each say most about the target on their own. Heuristic.

    Numbers are cut at their quantiles; bits, counts and categories keep their values; gaps are one
    more value. What a column would score by chance is taken off, so having many values is no
    advantage.

    Parameters
    ----------
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target. By default its values decide.
    k : int, optional
        Keep this many columns, or with a warning all that vary, if there are fewer.
    percentile : float, optional
        Keep scores at or above this percentile, but never a score of zero: 90 keeps the top tenth.
        With neither `k` nor `percentile`, it is 50.
    random_state : int or generator, optional
        Breaks ties at the k-th place.
    min_features : int, default=0
        If fewer columns are selected, keep the next best too, as "Unproven".

    Attributes
    ----------
    scores_ : ndarray
        In nats, from 0 to the entropy of the (binned) target.
    selection_ : Selection
        Each column's decision, evidence and reason; `to_frame()` gives it as a table.

    Examples
    --------
    >>> import numpy as np
    >>> from outshine import MutualInformationSelector
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(150, 6))
    >>> y = X[:, 0] + X[:, 1] ** 2 + rng.normal(size=150) / 4
    >>> selector = MutualInformationSelector(k=2).fit(X, y)
    >>> selector.get_support(indices=True).tolist()
    [0, 1]
    """

    keeps_a_count = True
    _resamples_rows = False

    task: str = "auto"
    k: int | None = None
    percentile: float | None = None
    random_state: RandomState = None
    _: KW_ONLY
    min_features: int = 0

    def fit(self, X: Any, y: Any) -> Self:
        """Score each column of `X` against `y`."""
        return self._fit(X, y)

    def _select(self, problem: Problem) -> Selection:
        if self.k is not None and self.percentile is not None:
            raise InputError("Give either k or percentile, not both.")
        percentile = 50 if self.percentile is None else self.percentile
        check_number("percentile", percentile, 0, 100)
        if self.k is not None:
            check_count("k", self.k)
        rng = as_generator(self.random_state)
        self.scores_ = scores = mutual_information(problem.table, problem.target)
        findings: tuple[Finding, ...] = ()
        if self.k is None:
            support = (scores >= np.percentile(scores, percentile)) & (scores > 0)
            rule = f"at or above percentile {percentile:g}"
        else:
            constant = uniform_columns(problem.table)
            findings = enough_columns("k", self.k, int(np.sum(~constant)))
            order = np.lexsort((rng.random(len(scores)), constant, -scores))
            support = (np.argsort(order) < self.k) & ~constant
            rule = f"among the top {self.k}"
        reasons = tuple(
            f"Mutual information {score:.3g} is {'' if kept else 'not '}{rule}."
            if score or kept
            else "It says no more about the target than chance would."
            for score, kept in zip(scores, support, strict=True)
        )
        evidence = {"mutual_information": scores}
        names, decisions = problem.table.names, decisions_from(support)
        return Selection(
            "mutual-information", names, decisions, reasons, support, evidence, findings=findings
        )
