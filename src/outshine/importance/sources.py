"""Chooses where importances come from."""

from typing import Any

from outshine.core.errors import check_choice, check_count
from outshine.data.problem import Problem
from outshine.forest.binning import bin_table
from outshine.forest.forest import make_training_set
from outshine.forest.presets import Preset, default_settings
from outshine.importance.estimator_source import EstimatorSource
from outshine.importance.forest_source import ForestSource
from outshine.importance.rounds import IMPORTANCES, Source, shuffler_for
from outshine.models.adapter import check_estimator
from outshine.nulls.shuffles import Shuffler

DEFAULT_TREES = 200


def make_source(
    problem: Problem,
    estimator: Any = None,
    importance: str = "gain",
    n_trees: int | None = None,
    n_jobs: int | None = None,
    settings: Preset = default_settings,
) -> Source:
    """Prepare a table for rounds on the built-in forest, or on copies of `estimator`.

    `settings` shapes the built-in trees, given a round's columns and shadows. `n_jobs` serves
    the preparation only.
    """
    check_choice("importance", importance, IMPORTANCES)
    if n_trees is not None:
        check_count("n_trees", n_trees)
    if estimator is not None:
        check_estimator(estimator, problem)
        return EstimatorSource(problem, estimator, shuffler_for(problem), importance, n_trees)
    bins, codes = bin_table(problem.table, n_jobs)
    sample, null = make_training_set(problem, bins, codes), Shuffler.of(codes, problem.dependence)
    n_trees = n_trees or DEFAULT_TREES
    return ForestSource(problem.without_columns(), sample, null, importance, n_trees, settings)
