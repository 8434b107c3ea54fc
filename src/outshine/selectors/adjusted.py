"""Adjusted importance: each column against its own shadow, tree by tree."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError, check_choice, check_count, check_number
from outshine.core.parallel import run_tasks
from outshine.core.seeds import RandomState, as_generator, draw_seed, draw_seeds
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem
from outshine.forest.presets import bagged_extra_tree_settings, extra_tree_settings
from outshine.importance.rounds import Plan, Source
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import RowAwareSelector
from outshine.selectors.calibration import UNCALIBRATED, calibrated, run_shadow_test
from outshine.selectors.unproven import with_unjudged
from outshine.selectors.wider_rounds import wider_source
from outshine.stats.bootstrap import bootstrap_means

N_TREES = 100


@dataclass(eq=False, repr=False)
class AdjustedImportanceSelector(RowAwareSelector):
    """Keep the columns whose importance reliably exceeds their own shadow's.

    Each permutation shuffles every column on its own and grows 100 extra trees, which keep their
    seeds. In each tree, a column's adjusted importance is its own less its shadow's. The mean over
    the trees is bootstrapped, and the survivors go round again until nothing changes. That
    published test keeps noise, so by default a column must also pass `ShadowSelector`'s.

    Parameters
    ----------
    estimator : estimator, optional
        Stands in for the built-in extra trees, and decides the task. Only a scikit-learn forest's
        gain comes tree by tree; otherwise each permutation is one draw.
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target. By default its values decide.
    n_permutations : int, default=10
        Shuffles in each pass.
    n_bootstraps : int, default=1000
        Resamples of the trees.
    threshold : float, default=0.0
        The largest share of bootstrap means at or below zero that a kept column may have.
    aggregate : {"average", "stack"}, default="average"
        Take each tree's mean over the permutations, or keep them all.
    normalize : bool, default=False
        Scale each tree's adjusted importances so that their magnitudes sum to 1.
    max_iter : int, optional
        The most passes; by default as many as it takes.
    alpha : float, default=0.05
        The shadow test's false discovery rate.
    random_state : int or generator, optional
        One seed gives one result. By default every fit draws afresh.
    importance : {"gain", "permutation", "shap"}, default="gain"
        What is measured. For a linear model, "gain" is the size of a standardised coefficient.
    calibrate : bool, default=True
        Require the shadow test too. False gives the published procedure, which is heuristic.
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
    importances_, deviations_ : ndarray
        The mean and standard deviation of each column's bootstrap means.
    bootstrap_distribution_ : ndarray
        Those means, `[bootstrap, column]`, from the column's last pass.
    negative_rates_ : ndarray
        Their share at or below zero.
    kept_per_pass_ : list of int
        How many columns each pass kept.
    n_iter_ : int
        The passes made.
    selection_ : Selection
        Each column's decision, evidence and reason; `to_frame()` gives it as a table.

    Examples
    --------
    >>> import numpy as np
    >>> from outshine import AdjustedImportanceSelector
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(150, 6))
    >>> y = X[:, 0] - X[:, 1] + rng.normal(size=150) / 4
    >>> selector = AdjustedImportanceSelector(n_permutations=3, random_state=0).fit(X, y)
    >>> selector.get_support(indices=True).tolist()
    [0, 1]
    """

    estimator: Any = None
    task: str = "auto"
    n_permutations: int = 10
    n_bootstraps: int = 1000
    threshold: float = 0.0
    aggregate: str = "average"
    normalize: bool = False
    max_iter: int | None = None
    alpha: float = 0.05
    random_state: RandomState = None
    _: KW_ONLY
    importance: str = "gain"
    calibrate: bool = True
    adjust: Any = None
    min_features: int = 0
    time: TimeOption = None
    n_jobs: int | None = None
    verbose: bool = False

    def _select(self, problem: Problem) -> Selection:
        self._check_parameters()
        rng = as_generator(self.random_state)
        test_seed = draw_seed(rng)
        last_pass = self._run_passes(problem, rng)
        rates, support = self.negative_rates_, self.negative_rates_ <= self.threshold
        published = Selection(
            method="adjusted",
            names=problem.table.names,
            decisions=decisions_from(support),
            reasons=tuple(
                f"In pass {number}, it did no better than its shadow in {rate:.1%} of bootstraps."
                for number, rate in zip(last_pass, rates, strict=True)
            ),
            support=support,
            evidence={
                "importance": self.importances_,
                "deviation": self.deviations_,
                "negative_rate": rates,
            },
            guarantee=UNCALIBRATED,
            details={"kept_per_pass": self.kept_per_pass_, "threshold": float(self.threshold)},
        )
        if not self.calibrate:
            return with_unjudged(published, problem)
        test = run_shadow_test(
            problem, self.alpha, self.estimator, self.importance, test_seed, self.n_jobs
        )
        return calibrated(published, test)

    def _run_passes(self, problem: Problem, rng: np.random.Generator) -> Indices:
        """Set the fitted attributes, and return the last pass that each column took part in."""
        n_trees = N_TREES if self.estimator is None else None
        bagged = self.importance == "permutation"
        trees = bagged_extra_tree_settings if bagged else extra_tree_settings
        source = wider_source(problem, self.estimator, self.importance, n_trees, self.n_jobs, trees)
        n_columns = problem.table.n_columns
        self.importances_, self.deviations_, self.negative_rates_ = np.empty((3, n_columns))
        self.bootstrap_distribution_ = np.empty((self.n_bootstraps, n_columns), np.float32)
        self.kept_per_pass_: list[int] = []
        active, last_pass = np.arange(n_columns), np.zeros(n_columns, dtype=np.intp)
        while len(active) and len(self.kept_per_pass_) != self.max_iter:
            means = bootstrap_means(self._adjusted(source, active, rng), self.n_bootstraps, rng)
            self.bootstrap_distribution_[:, active] = means
            self.importances_[active] = means.mean(axis=0, dtype=np.float64)
            self.deviations_[active] = means.std(axis=0)
            self.negative_rates_[active] = np.mean(means <= 0, axis=0)
            last_pass[active] += 1
            survives = self.negative_rates_[active] <= self.threshold
            self.kept_per_pass_.append(int(survives.sum()))
            if survives.all():
                break
            active = active[survives]
        self.n_iter_ = len(self.kept_per_pass_)
        return last_pass

    def _adjusted(self, source: Source, columns: Indices, rng: np.random.Generator) -> Floats:
        """Return one pass's `[tree, column]`."""
        permute = partial(_permute, Plan(columns, "separately"), draw_seed(rng), self.normalize)
        seeds = draw_seeds(rng, self.n_permutations)
        parts = run_tasks(permute, source, seeds, self.n_jobs, "Permutations")
        if self.aggregate == "average" and min(map(len, parts)) > 1:
            return sum(parts[1:], parts[0].astype(np.float64)) / len(parts)
        if sum(map(len, parts)) == 1:
            raise InputError(
                "This model gives one importance per permutation, and one cannot be "
                "bootstrapped. Raise n_permutations."
            )
        return np.concatenate(parts)

    def _check_parameters(self) -> None:
        check_count("n_permutations", self.n_permutations)
        check_count("n_bootstraps", self.n_bootstraps)
        check_number("threshold", self.threshold, 0, 1)
        check_choice("aggregate", self.aggregate, ("average", "stack"))
        check_number("alpha", self.alpha, 0, 1, ends="()")
        if self.max_iter is not None:
            check_count("max_iter", self.max_iter)
        for name in ("normalize", "calibrate"):
            check_choice(name, getattr(self, name), (True, False))


def _permute(plan: Plan, tree_seed: int, normalize: bool, source: Source, seed: int) -> Floats:
    real, shadow = source.draw_trees(seed, tree_seed, plan)
    adjusted = real - shadow
    if normalize:
        totals = np.abs(adjusted).sum(axis=1, keepdims=True)
        adjusted /= np.where(totals > 0, totals, 1.0)
    return adjusted.astype(np.float32)
