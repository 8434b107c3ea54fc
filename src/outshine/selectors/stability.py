"""Stability selection: how often each column is chosen in half of the rows."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from outshine.core.arrays import Mask
from outshine.core.errors import InputError, check_count, check_number
from outshine.core.parallel import run_tasks
from outshine.core.seeds import RandomState, as_generator, draw_seed, draw_seeds
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem
from outshine.models.adapter import check_estimator, fit_estimator, seeded, task_of
from outshine.nulls.shuffles import Shuffler
from outshine.results.guarantee import Guarantee
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import RowAwareSelector, Selector
from outshine.stats.moments import constant_columns
from outshine.stats.splits import holdout
from outshine.stats.subsampling import false_columns_bound, first_entrants, quota_for

HYPOTHESIS = "is unrelated to the target"
PROCEDURE = "Shah and Samworth's bound for complementary half-samples"


@dataclass(eq=False, repr=False)
class StabilitySelector(RowAwareSelector):
    """Keep the columns that a selector chooses in most half-samples.

    The bound on the expected number of false columns assumes that no noise column is chosen more
    often than the average column. With groups or time some are, and the result is heuristic.

    Parameters
    ----------
    selector : selector, optional
        Any with `get_support`. The fewer columns it keeps, the tighter the bound. The default takes
        the first columns on an elastic net's path: as many as keep the bound at 1, and more only
        while they stand plainly above the noise.
    threshold : float, default=0.75
        The share of half-samples that must choose a column; above 0.5.
    n_pairs : int, default=50
        How many times the rows are cut into two halves.
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target. By default its values decide.
    min_features : int, default=0
        If fewer columns are selected, keep the next best too, as "Unproven".
    time : str, int or bool, optional
        The column that orders the rows in time; True if they are in time order; False if they are
        no time series. By default a date column is used when the target follows it.
    random_state : int or generator, optional
        One seed gives one result. By default every fit draws afresh.
    n_jobs : int, optional
        Threads, or -1 for all. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    frequencies_ : ndarray
        The share of half-samples that chose each column.
    false_columns_bound_ : float
        What the formula gives; `selection_.guarantee` says whether it is claimed.
    selection_ : Selection
        Each column's decision, evidence and reason; `to_frame()` gives it as a table.

    Examples
    --------
    >>> import numpy as np
    >>> from outshine import StabilitySelector
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(150, 6))
    >>> y = X[:, 0] - X[:, 1] + rng.normal(size=150) / 4
    >>> selector = StabilitySelector(n_pairs=10, random_state=0).fit(X, y)
    >>> selector.get_support(indices=True).tolist()
    [0, 1]
    """

    selector: Any = None
    _: KW_ONLY
    threshold: float = 0.75
    n_pairs: int = 50
    task: str = "auto"
    min_features: int = 0
    time: TimeOption = None
    random_state: RandomState = None
    n_jobs: int | None = None
    verbose: bool = False

    def settled_task(self) -> str:
        ours = super().settled_task()
        if isinstance(self.selector, Selector):
            theirs = self.selector.settled_task()
        else:
            theirs = task_of(getattr(self.selector, "estimator", None))
        if "auto" not in (ours, theirs) and ours != theirs:
            raise InputError(
                f"task is {ours!r}, but the selector does {theirs}. Leave it at 'auto'."
            )
        return theirs if ours == "auto" else ours

    def _settled_time(self) -> TimeOption:
        return getattr(self.selector, "time", None) if self.time is None else self.time

    def _select(self, problem: Problem) -> Selection:
        self._check(problem)
        n_columns = max(1, int(np.sum(~constant_columns(problem.table))))
        choose = partial(_choose, self.selector, quota_for(n_columns, self.threshold, self.n_pairs))
        seeds = draw_seeds(as_generator(self.random_state), self.n_pairs)
        masks = np.concatenate(run_tasks(choose, problem, seeds, self.n_jobs, "Half-samples"))
        self.frequencies_ = masks.mean(axis=0)
        n_chosen = float(self.frequencies_.sum())
        self.false_columns_bound_ = bound = false_columns_bound(
            n_chosen, n_columns, self.threshold, self.n_pairs
        )
        support = self.frequencies_ >= self.threshold
        reasons = tuple(
            f"Chosen in {count} of {len(masks)} half-samples, which "
            f"{'reaches' if kept else 'is below'} a share of {self.threshold:g}."
            for count, kept in zip(masks.sum(axis=0), support, strict=True)
        )
        doubt = self._doubt(problem)
        return Selection(
            "stability",
            problem.table.names,
            decisions_from(support),
            reasons,
            support,
            {"frequency": self.frequencies_},
            Guarantee(note=doubt) if doubt else Guarantee("pfer", bound, "", HYPOTHESIS, PROCEDURE),
            details={"threshold": float(self.threshold), "mean_chosen": n_chosen},
        )

    def _check(self, problem: Problem) -> None:
        check_number("threshold", self.threshold, 0.5, 1, ends="(]")
        check_count("n_pairs", self.n_pairs)
        if problem.table.n_rows < 4:
            raise InputError(
                f"Two halves need at least 4 rows; got {problem.table.n_rows} samples."
            )
        if self.selector is None:
            return
        if isinstance(self.selector, type) or not hasattr(self.selector, "get_support"):
            raise InputError(
                f"selector must be a selector, such as LassoSelector(); got {self.selector!r}. "
                "Wrap a model in scikit-learn's SelectFromModel."
            )
        for option in ("adjust", "families"):
            if getattr(self.selector, option, None) is not None:
                raise InputError(
                    f"StabilitySelector cannot honour its inner selector's {option}. Leave it "
                    f"out, or use {type(self.selector).__name__} on its own."
                )
        if problem.weights is not None:
            check_estimator(self.selector, problem)

    def _doubt(self, problem: Problem) -> str | None:
        if not getattr(self.selector, "sees_target", True):
            return "The inner selector never looks at the target, so it cannot tell noise apart."
        if problem.dependence.time is not None:
            return (
                "In a time series, slow noise columns are chosen more often than the bound allows."
            )
        # Groups that are mere copies of a row weigh on all columns alike, and favour none.
        if not Shuffler.of_table(problem.table, problem.dependence).group_level.all():
            return (
                "With groups, noise columns that follow the groups are chosen more often than "
                "the bound allows."
            )
        return None


def _choose(selector: Any, quota: int, problem: Problem, seed: int) -> Mask:
    """Cut the rows in two, and return `[half, column]`."""
    rng, chosen = np.random.default_rng(seed), np.zeros((2, problem.table.n_columns), dtype=bool)
    for mask, rows in zip(chosen, holdout(problem, 0.5, rng), strict=True):
        half, half_seed = problem.take(rows), draw_seed(rng)
        if half.target.varies and selector is None:
            mask[:] = first_entrants(half, quota)
        elif half.target.varies:
            # One seed for all halves would repeat the same luck, and make it look stable.
            copy = seeded(selector, half_seed, overwrite=True)
            if isinstance(copy, Selector):
                mask[:] = copy.fit_problem(half).support_
            else:
                mask[:] = fit_estimator(copy, half).support()
    return chosen
