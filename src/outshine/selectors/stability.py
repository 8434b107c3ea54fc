"""Stability selection: how often each column is chosen in half of the rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from outshine.core.arrays import Mask
from outshine.core.errors import InputError, check_count, check_number
from outshine.core.parallel import run_tasks
from outshine.core.seeds import RandomState, as_generator, draw_seed, draw_seeds
from outshine.data.dependence_detection import TimeOption
from outshine.data.encoding import encode
from outshine.data.problem import Problem
from outshine.models.forecasting import task_of
from outshine.nulls.f_test import group_level_columns
from outshine.results.guarantee import Guarantee
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import RowAwareSelector, Selector
from outshine.stats.moments import constant_columns
from outshine.stats.splits import complementary_halves
from outshine.stats.subsampling import false_columns_bound, first_entrants, quota_for


class StabilitySelector(RowAwareSelector):
    """Keep the columns that a selector chooses in most half-samples.

    The bound on the expected number of false columns assumes that no noise column is chosen more
    often than the average column. With groups or time some are, and the result is heuristic.

    Parameters
    ----------
    selector : any selector with `get_support`, optional
        The fewer columns it keeps, the tighter the bound. The default takes the first columns
        on an elastic net's path: as many as keep the bound at 1, and more only while they stand
        plainly above the noise.
    threshold : float
        The share of half-samples that must choose a column; above 0.5.
    n_pairs : int
        How many times the rows are cut into two halves.
    task, time, random_state, n_jobs, verbose
        As in every selector.

    Attributes
    ----------
    frequencies_ : array
    false_columns_bound_ : float
        What the formula gives; `selection_.guarantee` says whether it is claimed.
    """

    def __init__(
        self,
        selector: Any = None,
        *,
        threshold: float = 0.75,
        n_pairs: int = 50,
        task: str = "auto",
        time: TimeOption = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.selector = selector
        self.threshold = threshold
        self.n_pairs = n_pairs
        self.task = task
        self.time = time
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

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
        job = _Job(problem, self.selector, quota_for(1, n_columns, self.threshold, self.n_pairs))
        seeds = draw_seeds(as_generator(self.random_state), self.n_pairs)
        masks = np.concatenate(run_tasks(_choose_twice, job, seeds, self.n_jobs, "Half-samples"))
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
            Guarantee(note=doubt) if doubt else Guarantee("pfer", bound),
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
        if problem.weights is not None and not has_fit_parameter(self.selector, "sample_weight"):
            raise InputError(
                f"{type(self.selector).__name__} takes no sample_weight. Leave the weights out, "
                "or use another selector."
            )

    def _doubt(self, problem: Problem) -> str | None:
        if not getattr(self.selector, "sees_target", True):
            return "The inner selector never looks at the target, so it cannot tell noise apart."
        if problem.dependence.time is not None:
            return (
                "In a time series, slow noise columns are chosen more often than the bound allows."
            )
        # Groups that are mere copies of a row weigh on all columns alike, and favour none.
        if not group_level_columns(problem).all():
            return (
                "With groups, noise columns that follow the groups are chosen more often than "
                "the bound allows."
            )
        return None


@dataclass(frozen=True, eq=False)
class _Job:
    problem: Problem
    selector: Any
    quota: int


def _choose_twice(job: _Job, seed: int) -> list[Mask]:
    rng = np.random.default_rng(seed)
    halves = complementary_halves(job.problem, rng)
    return [_choose(job, job.problem.take(rows), draw_seed(rng)) for rows in halves]


def _choose(job: _Job, half: Problem, seed: int) -> Mask:
    target = half.target
    if target.values.min() == target.values.max():
        return np.zeros(half.table.n_columns, dtype=bool)
    if job.selector is None:
        return first_entrants(half, job.quota)
    selector = clone(job.selector)
    # One seed for all halves would repeat the same luck, and make it look stable.
    seeded = [name for name in selector.get_params() if name.split("__")[-1] == "random_state"]
    selector.set_params(**dict.fromkeys(seeded, seed))
    if isinstance(selector, Selector):
        return selector.fit_problem(half).support_
    X, encoding = encode(half.table)
    y = (
        np.unique(target.codes, return_inverse=True)[1]
        if target.is_classification
        else target.values
    )
    weights = {} if half.weights is None else {"sample_weight": half.weights}
    return encoding.per_column(selector.fit(X, y, **weights).get_support(), "max") > 0
