"""Chooses where importances come from."""

from dataclasses import replace
from typing import Any

from sklearn.utils.validation import has_fit_parameter

from outshine.core.errors import check_choice, check_count
from outshine.data.problem import Problem
from outshine.data.target import Quantity
from outshine.forest.binning import bin_table
from outshine.forest.forest import make_training_set
from outshine.forest.presets import Preset, default_settings
from outshine.importance.estimator_source import EstimatorSource
from outshine.importance.forest_source import ForestSource
from outshine.importance.rounds import IMPORTANCES, Source, shuffler_for
from outshine.models.adapter import check_estimator, task_of
from outshine.nulls.shuffles import Shuffler
from outshine.nulls.views import without_nuisance

DEFAULT_TREES = 200


def make_source(
    problem: Problem,
    estimator: Any = None,
    importance: str = "gain",
    n_trees: int | None = None,
    n_jobs: int | None = None,
    settings: Preset = default_settings,
    *,
    adjusted: bool = True,
) -> Source:
    """Prepare a table for rounds on the built-in forest, or on copies of `estimator`.

    `settings` shapes the built-in trees, given a round's columns and shadows. `n_jobs` serves
    the preparation only. Covariates and time are taken out first, if `adjusted`.
    """
    check_choice("importance", importance, IMPORTANCES)
    if n_trees is not None:
        check_count("n_trees", n_trees)
    if not adjusted:
        problem = replace(
            problem, dependence=replace(problem.dependence, time=None), covariates=None
        )
    problem = _as_models_see(problem, estimator)
    if estimator is not None:
        check_estimator(estimator, problem)
        return EstimatorSource(problem, estimator, shuffler_for(problem), importance, n_trees)
    bins, codes = bin_table(problem.table, n_jobs)
    sample, null = make_training_set(problem, bins, codes), Shuffler.of(codes, problem.dependence)
    n_trees = n_trees or DEFAULT_TREES
    return ForestSource(problem.without_columns(), sample, null, importance, n_trees, settings)


def _as_models_see(problem: Problem, estimator: Any) -> Problem:
    """Take out the nuisance. An estimator that takes no weights gets them in its target."""
    if estimator is None:
        return without_nuisance(problem)
    left = without_nuisance(problem, keep_classes=task_of(estimator) == "classification")
    if (
        problem.weights is None
        and left.weights is not None
        and not has_fit_parameter(estimator, "sample_weight")
    ):
        target = Quantity(left.target.name, left.target.values * left.weights)
        return replace(left, target=target, weights=None)
    return left
