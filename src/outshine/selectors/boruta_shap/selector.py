"""Boruta under the names of the BorutaShap package."""

from typing import Any, Self

import numpy as np

from outshine.core.arrays import Indices
from outshine.core.errors import InputError, check_choice, check_count, check_number
from outshine.core.progress import show_progress
from outshine.core.seeds import RandomState, as_generator, draw_seed
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem, group_labels, per_row, pose_problem, read_weights
from outshine.forest.trees import Settings, TrainingSet
from outshine.importance.rounds import Plan
from outshine.importance.sources import make_source
from outshine.models.forecasting import task_of
from outshine.results.selection import Selection
from outshine.selectors.boruta_shap.results import BorutaSHAPResults
from outshine.selectors.boruta_shap.trial_splits import Anomalies, TrialSplitter
from outshine.selectors.calibration import run_shadow_test
from outshine.selectors.hit_counting import HitCounter, count_trees, decide, shallow_trees

MEASURES = {"shap": "shap", "gini": "gain", "perm": "permutation"}


class BorutaSHAP(BorutaSHAPResults):
    """Boruta by SHAP values on held-out rows, for those who know the BorutaShap package.

    The published test accepts noise, so by default a column must also pass `ShadowSelector`'s.

    Parameters
    ----------
    model : a model with the measure asked for, or None for the built-in forest.
    importance_measure : "shap", "gini" or "perm", in any letter case.
    classification : False for regression. A model decides for itself.
    percentile : of the shadows' importances, above which a column scores a hit.
    pvalue : the level of each side of the hit test, and the shadow test's false discovery rate.
    calibrate : False gives the published procedure, which is heuristic.
    time : the column that orders the rows, or True if they are in time order already.
    """

    def __init__(
        self,
        model: Any = None,
        importance_measure: str = "shap",
        classification: bool = True,
        percentile: float = 100,
        pvalue: float = 0.05,
        calibrate: bool = True,
        *,
        time: TimeOption = None,
        n_jobs: int | None = None,
    ) -> None:
        self.model = model
        self.importance_measure = importance_measure
        self.classification = classification
        self.percentile = percentile
        self.pvalue = pvalue
        self.calibrate = calibrate
        self.time = time
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        n_trials: int = 20,
        random_state: RandomState = 0,
        sample: bool = False,
        train_or_test: str = "test",
        normalize: bool = True,
        verbose: bool = True,
        stratify: Any = None,
        groups: Any = None,
    ) -> Self:
        """Run up to `n_trials` rounds.

        "test" fits each on a fresh 70% of the rows and measures on the rest; "train" uses all rows
        for both. Splits keep the shares of the classes, or of the labels in `stratify`, and keep
        `groups` whole. `sample` explains only a subset of rows that resembles the table.
        `normalize` turns each trial's importances into z-scores. `verbose` prints the outcome.
        """
        problem = self._pose(X, y, sample_weight, groups)
        strata = None if stratify is None else _read_strata(stratify, X, sample_weight, problem)
        self._remember_columns(X)
        with show_progress(verbose):
            self._run(problem, n_trials, random_state, sample, train_or_test, normalize, strata)
        self._X = X
        if verbose:
            print(self._summary())
        return self

    def fit_problem(
        self,
        problem: Problem,
        *,
        n_trials: int = 20,
        random_state: RandomState = 0,
        sample: bool = False,
        train_or_test: str = "test",
        normalize: bool = True,
    ) -> Self:
        """Fit on validated data, whose task and row structure are already settled."""
        return self._run(problem, n_trials, random_state, sample, train_or_test, normalize, None)

    def settled_task(self) -> str:
        check_choice("classification", self.classification, (True, False))
        implied = task_of(self.model)
        if implied == "classification" and not self.classification:
            raise InputError("classification is False, but the model is a classifier.")
        stated = "classification" if self.classification else "regression"
        return stated if implied == "auto" else implied

    def _pose(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Problem:
        task, values = self.settled_task(), np.asarray(y)
        if task == "classification" and values.dtype.kind == "f":
            distinct = np.unique(values[np.isfinite(values)])
            if len(distinct) > 2 and np.any(distinct % 1):
                raise InputError(
                    "The target is continuous, so it has no classes. For regression, use "
                    "BorutaSHAP(classification=False), with a regressor if you give a model."
                )
        return pose_problem(X, y, sample_weight, groups, task=task, time=self.time)

    def _run(
        self,
        problem: Problem,
        n_trials: int,
        random_state: RandomState,
        sample: bool,
        train_or_test: str,
        normalize: bool,
        strata: Indices | None,
    ) -> Self:
        importance = self._check_parameters()
        check_count("n_trials", n_trials)
        side = train_or_test.lower() if isinstance(train_or_test, str) else train_or_test
        check_choice("train_or_test", side, ("test", "train"))
        rng = as_generator(random_state)
        test_seed, self._shadow_seed = draw_seed(rng), draw_seed(rng)
        source = make_source(
            problem, self.model, importance, None, self.n_jobs, _trees_with_more_candidates
        )
        anomalies = Anomalies.of(problem.table, rng) if sample and importance == "shap" else None
        plan = Plan(
            split=TrialSplitter(problem, side == "test", strata, anomalies), n_jobs=self.n_jobs
        )
        n_trees = _trees_for_classes if problem.target.is_classification else count_trees
        sizes = n_trees if self.model is None else None
        counter = HitCounter(
            n_trials, "n_trials", self.pvalue, self.percentile, sizes, normalize, one_sided=True
        )
        self._tally = counter.run(source, plan, problem.table, rng)
        self._test = None
        if self.calibrate:
            self._test = run_shadow_test(
                problem, self.pvalue, self.model, importance, test_seed, self.n_jobs
            )
        self._problem, self._X = problem, None
        return super().fit_problem(problem)

    def _select(self, problem: Problem) -> Selection:
        return decide("boruta-shap", problem.table.names, self._tally, self._test, rough_fix=False)

    def _check_parameters(self) -> str:
        """Return the measure's name among the importances."""
        measure = str(self.importance_measure).lower()
        check_choice("importance_measure", measure, MEASURES)
        check_number("percentile", self.percentile, 0, 100, ends="(]")
        check_number("pvalue", self.pvalue, 0, 1, ends="()")
        check_choice("calibrate", self.calibrate, (True, False))
        return MEASURES[measure]


def _trees_with_more_candidates(sample: TrainingSet) -> Settings:
    settings, (n_columns, n_rows) = shallow_trees(sample), sample.codes.shape
    usual = settings.n_candidates
    if sample.n_classes:
        return settings._replace(n_candidates=max(usual, min(n_columns // 3, 2 * usual)))
    # Extra trees on every row, with many candidates, are best at a quantity's weak, smooth causes.
    wanted = min(n_columns // 2, round(4 * usual * _effort(n_rows)))
    return settings._replace(n_candidates=max(usual, wanted), n_draws=0, random_cuts=True)


def _trees_for_classes(n_rows: int, n_columns: int) -> int:
    return round(count_trees(n_rows, n_columns) * _effort(n_rows))


def _effort(n_rows: int) -> float:
    """In twenty trials a column may miss only once or twice, so few rows need a stronger forest."""
    return min(3, max(1, 2000 / n_rows))


def _read_strata(stratify: Any, X: Any, sample_weight: Any, problem: Problem) -> Indices:
    if not problem.target.is_classification:
        raise InputError("stratify is for classification. Leave it out for regression.")
    n_rows = problem.table.n_rows if sample_weight is None else len(sample_weight)
    strata = group_labels(per_row(stratify, "stratify", X, n_rows))
    return strata if sample_weight is None else strata[read_weights(sample_weight, X, n_rows) > 0]
