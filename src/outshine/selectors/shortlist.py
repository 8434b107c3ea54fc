"""The fewest columns that predict about as well as all of them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from outshine.core.errors import check_count
from outshine.core.seeds import RandomState, as_generator, draw_seed
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem, find_columns
from outshine.data.target import Classes, Quantity, Survival
from outshine.models.predictor import check_model
from outshine.results.selection import CONFIRMED, FORCED, REJECTED, Selection
from outshine.selectors.base import RowAwareSelector
from outshine.selectors.list_search import ListSearch
from outshine.selectors.safeguards import enough_columns


@dataclass(eq=False, repr=False)
class ShortlistSelector(RowAwareSelector):
    """Keep the fewest columns that predict about as well as any number of them. Heuristic.

    The built-in forest drops its weakest columns a few at a time, and discounts a column that
    resembles a stronger one. That is repeated in each fold, where the model is scored at every
    length. At least one column is kept, so run it on columns already known to matter.

    Parameters
    ----------
    size : int, optional
        The list's length. By default the least whose loss against the best length is negligible,
        or within one standard error.
    estimator : estimator or str, optional
        The model that is scored; by default the built-in forest. For "linear" and "pls", columns
        are ordered by forward selection instead.
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target.
    metric : str or callable, optional
        A scikit-learn scorer, its name, or a function of truth and prediction.
    cv : int, splitter or list of (train, test), default=3
        The folds.
    keep : list of str or int, default=()
        Columns that are on the list whatever its length, and count toward it.
    n_trees : int, default=30
        Trees in each forest.
    time : str, int or bool, optional
        The column that orders the rows in time, or whether they are in time order.
    min_features : int, default=0
        Keep the next best columns too, as Unproven, until there are this many.
    random_state : int or generator, optional
        One seed gives one result.
    n_jobs : int, optional
        Threads, or -1 for all.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    sizes_, scores_, errors_ : array
        The lengths tried, and the score and its standard error at each.
    ranking_ : array
        Each column's place in the list's order, from 1.

    Examples
    --------
    >>> from outshine import ShortlistSelector
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(300, 12, random_state=0)
    >>> ShortlistSelector(3, random_state=0).fit(X, y).get_support(indices=True).tolist()
    [0, 1, 3]
    """

    size: int | None = None
    _: KW_ONLY
    estimator: Any = None
    task: str = "auto"
    metric: Any = None
    cv: Any = 3
    keep: Sequence[str | int] = ()
    n_trees: int = 30
    time: TimeOption = None
    min_features: int = 0
    random_state: RandomState = None
    n_jobs: int | None = None
    verbose: bool = False

    target_kinds = (Quantity, Classes, Survival)
    keeps_a_count = True

    def _select(self, problem: Problem) -> Selection:
        if self.size is not None:
            check_count("size", self.size)
        check_count("n_trees", self.n_trees)
        check_model(self.estimator, problem)
        table, seed = problem.table, draw_seed(as_generator(self.random_state))
        is_forced = np.isin(table.names, find_columns(self.keep, table, "column to keep"))
        forced = np.flatnonzero(is_forced)
        settings = self.size, self.estimator, self.metric, self.cv, self.n_trees, seed
        order, size, curve = ListSearch(problem, forced, forced[:0], None, *settings).run(
            self.n_jobs
        )
        self.sizes_, self.scores_, self.errors_ = curve.sizes, curve.scores, curve.errors
        constants = np.setdiff1d(np.arange(table.n_columns), order)
        self.ranking_ = np.argsort(np.concatenate([order, constants])) + 1
        support, ranking = self.ranking_ <= size, self.ranking_.astype(np.float64)
        rule = f"{size:,} that predict about as well as all {table.n_columns:,}"
        if self.size is not None:
            rule = f"best {size:,}"
        decisions = np.where(is_forced, FORCED, np.where(support, CONFIRMED, REJECTED)).tolist()
        reasons = {
            FORCED: "Forced onto the list.",
            CONFIRMED: f"Among the {rule}.",
            REJECTED: f"Not among the {rule}.",
        }
        return Selection(
            method="shortlist",
            names=table.names,
            decisions=tuple(decisions),
            reasons=tuple(reasons[decision] for decision in decisions),
            support=support,
            evidence={"score": -ranking, "ranking": ranking},
            findings=enough_columns("size", self.size or 0, len(order)),
            details={
                "metric": curve.card.metric.name,
                "sizes": self.sizes_.tolist(),
                "scores": self.scores_,
                "errors": self.errors_,
            },
        )
