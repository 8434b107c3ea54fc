"""Recursive feature elimination."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any

import numpy as np

from outshine.core.errors import check_count, check_number
from outshine.core.progress import track
from outshine.core.seeds import RandomState, as_generator, draw_seed
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem
from outshine.importance.rounds import Plan
from outshine.importance.sources import make_source
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import RowAwareSelector

N_TREES = 200


@dataclass(eq=False, repr=False)
class RFESelector(RowAwareSelector):
    """Refit a model again and again, each time without its least important columns.

    This is heuristic: it keeps the number asked for, whether they matter or not.

    Parameters
    ----------
    estimator : estimator, optional
        Stands in for 200 built-in trees, and decides the task. A linear model sees standardised
        columns, so that units never matter.
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target. By default its values decide.
    n_features_to_select : int or float, optional
        A count, or a share of the columns; half by default. If fewer vary, those are kept.
    step : int or float, default=1
        How many columns to remove after each fit, or what share of the original number.
    random_state : int or generator, optional
        One seed gives one result. By default every fit draws afresh.
    importance : {"gain", "permutation", "shap"}, default="gain"
        What is measured. For a linear model, "gain" is the size of a standardised coefficient.
    time : str, int or bool, optional
        The column that orders the rows in time; True if they are in time order; False if they are
        no time series. By default a date column is used when the target follows it.
    n_jobs : int, optional
        Threads, or -1 for all. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    ranking_ : ndarray
        1 for the kept columns, 2 for the last to be removed, and so on. Within one rank,
        `to_frame()` orders columns by their importance in the last fit that had them.
    selection_ : Selection
        Each column's decision, evidence and reason; `to_frame()` gives it as a table.

    Examples
    --------
    >>> import numpy as np
    >>> from outshine import RFESelector
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(150, 6))
    >>> y = X[:, 0] - X[:, 1] + rng.normal(size=150) / 4
    >>> selector = RFESelector(n_features_to_select=2, step=2, random_state=0).fit(X, y)
    >>> selector.get_support(indices=True).tolist()
    [0, 1]
    """

    estimator: Any = None
    task: str = "auto"
    n_features_to_select: float | None = None
    step: float = 1
    random_state: RandomState = None
    _: KW_ONLY
    importance: str = "gain"
    time: TimeOption = None
    n_jobs: int | None = None
    verbose: bool = False

    def _select(self, problem: Problem) -> Selection:
        n_columns = problem.table.n_columns
        wanted = 0.5 if self.n_features_to_select is None else self.n_features_to_select
        n_wanted = _as_count("n_features_to_select", wanted, n_columns)
        step = _as_count("step", self.step, n_columns)
        sizes = [n_columns, *range(n_columns - step, n_wanted, -step), n_wanted]
        rng = as_generator(self.random_state)
        n_trees = N_TREES if self.estimator is None else None
        source = make_source(problem, self.estimator, self.importance, n_trees, self.n_jobs)
        active, ranking = np.arange(n_columns), np.ones(n_columns, dtype=np.intp)
        places = np.empty(n_columns)
        for fit, size in enumerate(track(sizes[1:], len(sizes) - 1, "Eliminating")):
            plan = Plan(active, shadows="none", n_jobs=self.n_jobs)
            importances = source.draw_round(draw_seed(rng), plan).real
            order = active[np.lexsort((rng.random(len(active)), -importances))]
            places[order] = np.arange(1, len(order) + 1)
            ranking[order[size:]] = len(sizes) - fit
            active = np.sort(order[:size])
        self.ranking_ = ranking
        kept = f"Among the last {len(active):,} columns left."
        if n_wanted >= n_columns:
            kept = f"Kept, as {n_wanted:,} columns were asked for and there are {n_columns:,}."
        return Selection(
            method="rfe",
            names=problem.table.names,
            decisions=decisions_from(ranking == 1),
            reasons=tuple(
                kept if rank == 1 else f"Among the least important of {sizes[-rank]:,} columns."
                for rank in ranking
            ),
            support=ranking == 1,
            evidence={"score": -places, "ranking": ranking.astype(float)},
        )


def _as_count(name: str, value: float, n_columns: int) -> int:
    if isinstance(value, Integral):
        check_count(name, value)
        return int(value)
    check_number(f"{name}, unless a whole number,", value, 0, 1, ends="(]")
    return max(1, int(round(value * n_columns, 9)))
