"""Selection by maximum relevance and minimum redundancy."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from outshine.core.arrays import Indices, Mask
from outshine.core.errors import check_count
from outshine.core.progress import track
from outshine.data.encoding import z_scores
from outshine.data.problem import Problem
from outshine.data.ranks import average_ranks
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import Selector
from outshine.selectors.safeguards import enough_columns
from outshine.stats.association import BinnedColumns
from outshine.stats.moments import uniform_columns

DEFAULT_COUNT = 10


@dataclass(eq=False, repr=False)
class MRMRSelector(Selector):
    """Keep `k` columns of maximum relevance and minimum redundancy. Heuristic.

    Each step takes the column with the highest relevance × (1 − redundancy). Relevance is a
    correlation with the target's ranks that also sees curves, categories and gaps. Redundancy is
    the largest share of one chosen column's effect that it repeats, so a copy comes last. Time
    grows as rows × columns × k, and memory is one byte a cell.

    Parameters
    ----------
    k : int, optional
        Keep this many columns, or with a warning all that vary, if there are fewer. By default 10,
        or half of a narrower table.
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target. By default its values decide.
    min_features : int, default=0
        If fewer columns are selected, keep the next best too, as "Unproven".
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    ranking_ : ndarray
        1 for the first column chosen, 2 for the second, and so on; k + 1 for the rest.
    relevance_ : ndarray
        How closely the target follows each column on its own, from 0 to 1.
    redundancy_ : ndarray
        The largest share that each repeats of the effect of one column chosen before it.
    selection_ : Selection
        Each column's decision, evidence and reason; `to_frame()` gives it as a table.

    Examples
    --------
    >>> import numpy as np
    >>> from outshine import MRMRSelector
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 6))
    >>> X[:, 5] = X[:, 0] + rng.normal(size=300) / 3  # a blurred copy of the strongest column
    >>> y = 2 * X[:, 0] + X[:, 1]
    >>> MRMRSelector(2).fit(X, y).get_support(indices=True).tolist()
    [0, 1]
    """

    keeps_a_count = True
    _resamples_rows = False

    k: int | None = None
    _: KW_ONLY
    task: str = "auto"
    min_features: int = 0
    verbose: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose columns of `X` for `y`, one at a time."""
        return self._fit(X, y, sample_weight)

    def _select(self, problem: Problem) -> Selection:
        names, varying = problem.table.names, ~uniform_columns(problem.table)
        k = min(DEFAULT_COUNT, max(1, len(names) // 2)) if self.k is None else self.k
        check_count("k", k)
        findings = () if self.k is None else enough_columns("k", k, int(varying.sum()))
        k = min(k, int(varying.sum()))
        rivals = self._rank(problem, k, varying)
        support = self.ranking_ <= k
        reasons = tuple(self._reason(j, k, names[rivals[j]]) for j in range(len(names)))
        evidence = {
            "score": self.relevance_ * (1 - self.redundancy_),
            "relevance": self.relevance_,
            "redundancy": self.redundancy_,
        }
        decisions = decisions_from(support)
        return Selection("mrmr", names, decisions, reasons, support, evidence, findings=findings)

    def _rank(self, problem: Problem, k: int, varying: Mask) -> Indices:
        """Set the fitted attributes, and return the chosen column that each repeats most."""
        columns, n_columns = BinnedColumns(problem.table, problem.weights), len(varying)
        response = z_scores(average_ranks(problem.target.working_response()), problem.weights)
        self.relevance_ = np.sqrt(columns.explained(response))
        self.redundancy_, self.ranking_ = np.zeros(n_columns), np.full(n_columns, k + 1)
        waiting, rivals = varying.copy(), np.zeros(n_columns, dtype=np.intp)
        for rank in track(range(1, k + 1), k, "Choosing"):
            # Rounded, so that a tie goes to the earlier column in any units of weight.
            scores = np.round(self.relevance_ * (1 - self.redundancy_), 10)
            best = int(np.where(waiting, scores, -1).argmax())
            self.ranking_[best], waiting[best] = rank, False
            repeated = columns.explained(columns.fitted(best, response))
            closer = waiting & (repeated > self.redundancy_)
            self.redundancy_[closer], rivals[closer] = repeated[closer], best
        return rivals

    def _reason(self, j: int, k: int, rival: str) -> str:
        rank, redundancy = self.ranking_[j], self.redundancy_[j]
        place = f"Choice {rank} of {k}" if rank <= k else f"Not among the first {k}"
        repeats = f", and it repeats {redundancy:.0%} of {rival!r}" if redundancy >= 0.01 else ""
        return f"{place}: its relevance is {self.relevance_[j]:.2f}{repeats}."
