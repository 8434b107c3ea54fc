"""Boruta: all columns that beat the best shadow more often than not."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from outshine.core.arrays import Indices
from outshine.core.errors import check_choice, check_count, check_number
from outshine.core.seeds import RandomState, as_generator, draw_seed
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem
from outshine.data.target import Classes, Quantity, Survival
from outshine.forest.presets import boruta_settings, boruta_tree_count
from outshine.importance.rounds import Plan
from outshine.results.guarantee import Guarantee
from outshine.results.selection import CONFIRMED, REJECTED, TENTATIVE, Selection
from outshine.selectors.base import RowAwareSelector
from outshine.selectors.calibration import run_shadow_test
from outshine.selectors.hit_counting import HitCounter, decide
from outshine.selectors.wider_rounds import wider_source


@dataclass(eq=False, repr=False)
class BorutaSelector(RowAwareSelector):
    """Keep the columns that outdo their shuffled copies round after round.

    Each round shuffles every column on its own. A hit is an importance above `percentile` of the
    shadows'. Hits are tested against a fair coin, and rejected columns leave. That published test
    confirms noise, so by default a column must also pass `ShadowSelector`'s.

    Parameters
    ----------
    estimator : estimator, optional
        Stands in for the built-in forest, and decides the task. It is cloned.
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target. By default its values decide.
    n_iterations : int, default=100
        The most rounds to draw.
    alpha : float, default=0.05
        The hit test's level, and the shadow test's false discovery rate.
    include_tentative : bool, default=False
        Keep the Tentative columns too, which makes the result heuristic.
    percentile : float, default=100
        A hit is an importance above this percentile of the shadows'; 100 is the best shadow.
    n_estimators : int or "auto", default="auto"
        Trees per round. "auto" sizes the built-in forest by the columns left, and leaves an
        estimator as it is.
    random_state : int or generator, optional
        One seed gives one result. By default every fit draws afresh.
    importance : {"gain", "permutation", "shap"}, default="gain"
        What is measured. For a linear model, "gain" is the size of a standardised coefficient.
    calibrate : bool, default=True
        Require the shadow test too. False gives the published procedure, which is heuristic.
    rough_fix : bool, default=False
        Settle Tentative columns by their median importance, which makes the result heuristic.
    adjust : list of str or int, optional
        Columns of `X` to adjust for: the question becomes what matters beyond them. They stay in
        the output of `transform`.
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
    hits_ : ndarray
        The rounds in which each column beat the shadows.
    ranking_ : ndarray
        1 for the Confirmed, 2 for the Tentative, and then the rejected, best first.
    importance_history_ : ndarray
        `[round, column]`, NaN once a column is rejected.
    n_iter_ : int
        The rounds drawn.
    selection_ : Selection
        Each column's decision, evidence and reason; `to_frame()` gives it as a table.

    Examples
    --------
    >>> import numpy as np
    >>> from outshine import BorutaSelector
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(150, 6))
    >>> y = X[:, 0] - X[:, 1] + rng.normal(size=150) / 4
    >>> selector = BorutaSelector(n_iterations=15, random_state=0).fit(X, y)
    >>> selector.get_support(indices=True).tolist()
    [0, 1]
    """

    target_kinds = (Quantity, Classes, Survival)

    estimator: Any = None
    task: str = "auto"
    n_iterations: int = 100
    alpha: float = 0.05
    include_tentative: bool = False
    percentile: float = 100
    n_estimators: int | str = "auto"
    random_state: RandomState = None
    _: KW_ONLY
    importance: str = "gain"
    calibrate: bool = True
    rough_fix: bool = False
    adjust: Any = None
    min_features: int = 0
    time: TimeOption = None
    n_jobs: int | None = None
    verbose: bool = False

    def _select(self, problem: Problem) -> Selection:
        self._check_parameters()
        rng = as_generator(self.random_state)
        test_seed = draw_seed(rng)
        n_trees = None if self.n_estimators == "auto" else int(self.n_estimators)
        sizes = boruta_tree_count if n_trees is None and self.estimator is None else None
        source = wider_source(
            problem, self.estimator, self.importance, n_trees, self.n_jobs, boruta_settings
        )
        tally = HitCounter(
            source.draw_round, self.n_iterations, "n_iterations", self.alpha, self.percentile, sizes
        ).run(Plan(n_jobs=self.n_jobs), problem.table, rng)
        test = None
        if self.calibrate:
            test = run_shadow_test(
                problem, self.alpha, self.estimator, self.importance, test_seed, self.n_jobs
            )
        selection = decide("boruta", problem, tally, test, self.rough_fix)
        self.hits_, self.importance_history_ = tally.hits, tally.history
        self.n_iter_, self.ranking_ = len(tally.history), _ranking(selection)
        if not self.include_tentative:
            return selection
        return replace(
            selection,
            support=np.array(selection.decisions) != REJECTED,
            guarantee=Guarantee(note="Tentative columns are kept, and no error rate covers them."),
        )

    def _check_parameters(self) -> None:
        check_count("n_iterations", self.n_iterations)
        check_number("alpha", self.alpha, 0, 1, ends="()")
        check_number("percentile", self.percentile, 0, 100, ends="(]")
        if self.n_estimators != "auto":
            check_count("n_estimators, unless 'auto',", self.n_estimators)
        for name in ("include_tentative", "calibrate", "rough_fix"):
            check_choice(name, getattr(self, name), (True, False))


def _ranking(selection: Selection) -> Indices:
    """Among the rejected, those that lasted longer come first."""
    decisions, evidence = np.array(selection.decisions), selection.evidence
    ranking = np.where(decisions == CONFIRMED, 1, 2)
    order = np.lexsort((-evidence["importance"], -evidence["rounds"]))
    rejected = order[decisions[order] == REJECTED]
    ranking[rejected] = 2 + np.any(decisions == TENTATIVE) + np.arange(len(rejected))
    return ranking
