"""The default evidence of the shadow test: gains in shallow trees, and trends."""

from dataclasses import dataclass

import numpy as np

from outshine.core.arrays import Floats
from outshine.core.parallel import stop_if_abandoned
from outshine.core.seeds import as_generator, draw_seed
from outshine.data.problem import Problem
from outshine.forest import presets
from outshine.forest.forest import gain_importance, grow_forest, take_rows
from outshine.forest.growing import grow_trees, seed_batches
from outshine.forest.trees import Settings, TrainingSet
from outshine.forest.trends import trend_strengths
from outshine.importance.binned_view import BinnedView
from outshine.importance.rounds import (
    WHOLE_TABLE,
    Plan,
    Round,
    as_round,
    sample_rows,
    shadowed_training_set,
    thin_rows,
)
from outshine.nulls.terms import count_terms
from outshine.nulls.views import TERMS_IN_SERIES, views_of

IMPORTANCE_TREES = 100
# A round of a tall table takes as many rows as make this many cells. Its trees may take fewer.
ROUND_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class GainAndTrendSource:
    """A binned table, from which rounds are drawn. Its "columns" are the problem's families.

    Trees and trends are measured in the `main` view. Each of the `further` views, such as
    between groups and within them, adds its trends as one more statistic.
    """

    main: BinnedView
    further: tuple[BinnedView, ...]
    n_trees: int

    signed = True
    description = "gain in the built-in forest, and rank trends"

    @classmethod
    def of(cls, problem: Problem, n_trees: int | None, n_jobs: int | None) -> "GainAndTrendSource":
        part = _part_for_views(problem)
        view, further = views_of(part)
        main = BinnedView.of_problem(problem, n_jobs) if view is None else BinnedView.of(view, part)
        sample = main.sample
        shape = _rows_per_round(*sample.codes.shape), len(sample.codes), sample.n_classes
        n_trees = n_trees or presets.shadow_test_tree_count(*shape)
        return cls(main, tuple(BinnedView.of(view, part) for view in further), n_trees)

    def draw_round(self, seed: int, plan: Plan = WHOLE_TABLE) -> Round:
        """Return `[statistic, family]` for the columns and their shadows; larger is stronger."""
        rng, main = np.random.default_rng(seed), self.main
        sample = _shadowed(main, plan, rng)
        gains = main.pool(self.gains(sample, draw_seed(rng)))
        statistics = [np.sqrt(gains), _trend_statistic(main, sample)]
        statistics += [_trend_statistic(view, _shadowed(view, plan, rng)) for view in self.further]
        return as_round(np.array(statistics), len(gains) // 2)

    def pvalue_bounds(self) -> Floats:
        views = (self.main, *self.further)
        return np.minimum(1, len(views) * np.min([view.pvalue_bounds() for view in views], axis=0))

    def gain_importance(self, seed: int, n_jobs: int | None) -> Floats:
        """For each column, from an ordinary forest: the test's trees do not split to predict."""
        sample, owners = self.main.sample, self.main.owners
        settings = presets.reporting_settings(sample)
        batches = grow_forest(sample, settings, IMPORTANCE_TREES, seed, n_jobs)
        shares = gain_importance(batches, len(owners))
        return np.bincount(owners, shares, len(self.main.family_of)).astype(np.float64)

    def gains(self, sample: TrainingSet, seed: int) -> Floats:
        """Return each column's gain as a candidate, blind to which are shadows."""
        rng, n_columns = np.random.default_rng(seed), len(sample.codes)
        tally = np.zeros((n_columns, 2))
        if len(sample.y) > presets.MAX_ROWS_PER_TREE:
            classes = sample.y.astype(np.intp) if sample.n_classes else None
            rows = thin_rows(len(sample.y), classes, presets.MAX_ROWS_PER_TREE, rng)
            sample = take_rows(sample, rows)
        for settings, count in presets.shadow_test_stages(sample, self.n_trees):
            ranking = np.lexsort((rng.random(n_columns), -_mean_gain(tally)))
            for seeds in seed_batches(sample, settings, count, draw_seed(rng)):
                stop_if_abandoned()
                grow_trees(sample, settings, seeds, tally, ranking)
        return _mean_gain(tally)


def _shadowed(view: BinnedView, plan: Plan, rng: np.random.Generator) -> TrainingSet:
    n_columns, n_rows = view.sample.codes.shape
    rows = thin_rows(n_rows, view.strata, _rows_per_round(n_columns, n_rows), rng)
    sample = shadowed_training_set(view.sample, view.null, rows, plan, rng)
    return sample._replace(units=np.zeros(len(rows), np.intp))  # every tree takes every row


def _trend_statistic(view: BinnedView, sample: TrainingSet) -> Floats:
    """Each family's strength on its own."""
    if sample.n_classes <= 2:
        strengths = trend_strengths(sample, np.tile(view.scores, (2, 1)))
        return np.sqrt(view.pool(strengths**2))
    # Many classes have no order to follow, so one stump tries every column instead.
    tally = np.zeros((len(sample.codes), 2))
    grow_trees(sample, Settings(len(tally), 0, max_depth=1), np.zeros(1, np.uint64), tally)
    return np.sqrt(view.pool(_mean_gain(tally)))


def _mean_gain(tally: Floats) -> Floats:
    return (tally[:, 1] / np.maximum(tally[:, 0], 1)) ** 0.25


def _rows_per_round(n_columns: int, n_rows: int) -> int:
    return min(n_rows, max(presets.MAX_ROWS_PER_TREE, ROUND_CELLS // n_columns))


def _part_for_views(problem: Problem) -> Problem:
    """Views are worked out in floating point, so of a tall table they take one round's rows.

    A series gives its latest rows, as a sample would have no past.
    """
    table, time = problem.table, problem.dependence.time
    n_terms = int(count_terms(table).sum()) * (1 if time is None else TERMS_IN_SERIES)
    limit = min(_rows_per_round(n_terms, table.n_rows), 10 * presets.MAX_ROWS_PER_TREE)
    if limit == table.n_rows:
        return problem
    if time is None:
        return problem.take(sample_rows(problem, limit, as_generator(0)))
    return problem.take(np.sort(np.argsort(time, kind="stable")[-limit:]))
