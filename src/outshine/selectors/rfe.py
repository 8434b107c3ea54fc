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
from outshine.data.target import Classes, Quantity, Survival
from outshine.importance.rounds import Plan
from outshine.importance.sources import make_source
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import RowAwareSelector
from outshine.selectors.safeguards import enough_columns
from outshine.stats.moments import uniform_columns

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
    min_features : int, default=0
        If fewer columns are selected, keep the next best too, as "Unproven".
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

    keeps_a_count = True
    target_kinds = (Quantity, Classes, Survival)

    estimator: Any = None
    task: str = "auto"
    n_features_to_select: float | None = None
    step: float = 1
    random_state: RandomState = None
    _: KW_ONLY
    importance: str = "gain"
    min_features: int = 0
    time: TimeOption = None
    n_jobs: int | None = None
    verbose: bool = False

    def _select(self, problem: Problem) -> Selection:
        n_columns = problem.table.n_columns
        wanted = 0.5 if self.n_features_to_select is None else self.n_features_to_select
        n_wanted = _as_count("n_features_to_select", wanted, n_columns)
        step = _as_count("step", self.step, n_columns)
        active = np.flatnonzero(~uniform_columns(problem.table))
        is_count = isinstance(wanted, Integral)
        findings = enough_columns("n_features_to_select", n_wanted, len(active)) if is_count else ()
        n_wanted = min(n_wanted, n_varying := len(active))
        sizes = (
            [n_varying, *range(n_varying - step, n_wanted, -step), n_wanted] if n_varying else []
        )
        rng = as_generator(self.random_state)
        n_trees = N_TREES if self.estimator is None else None
        source = make_source(
            problem, self.estimator, self.importance, n_trees, self.n_jobs, adjusted=False
        )
        # Constant columns rank below all others, and never reach the model.
        ranking = np.full(n_columns, max(2, len(sizes) + 1))
        ranking[active], places = 1, np.full(n_columns, float(n_columns))
        reasons = np.full(n_columns, f"Among the last {n_wanted:,} columns left.", dtype=object)
        for fit, size in enumerate(track(sizes[1:], len(sizes[1:]), "Eliminating")):
            plan = Plan(active, shadows="none", n_jobs=self.n_jobs)
            importances = source.draw_round(draw_seed(rng), plan).real
            order = active[np.lexsort((rng.random(len(active)), -importances))]
            places[order] = np.arange(1, len(order) + 1)
            ranking[order[size:]] = len(sizes) - fit
            reasons[order[size:]] = f"Among the least important of {len(active):,} columns."
            active = np.sort(order[:size])
        self.ranking_ = ranking
        return Selection(
            method="rfe",
            names=problem.table.names,
            decisions=decisions_from(ranking == 1),
            reasons=tuple(reasons),
            support=ranking == 1,
            evidence={"score": -places, "ranking": ranking.astype(float)},
            findings=findings,
        )


def _as_count(name: str, value: float, n_columns: int) -> int:
    if isinstance(value, Integral):
        check_count(name, value)
        return int(value)
    check_number(f"{name}, unless a whole number,", value, 0, 1, ends="(]")
    return max(1, int(round(value * n_columns, 9)))
