"""The default evidence of the shadow test: gains in shallow trees, and trends."""

from dataclasses import dataclass

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.seeds import as_generator, draw_seed
from outshine.data.problem import Problem
from outshine.forest import presets
from outshine.forest.binning import Codes
from outshine.forest.forest import gain_importance, grow_forest, take_rows
from outshine.forest.survey import Survey, root_gains
from outshine.forest.trees import TrainingSet
from outshine.forest.trends import Trends
from outshine.importance.binned_view import BinnedView
from outshine.importance.rounds import (
    WHOLE_TABLE,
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
class _ViewInRounds:
    """`trends` serves every round, unless each takes its own sample of the rows."""

    view: BinnedView
    trends: Trends | None

    @classmethod
    def of(cls, view: BinnedView) -> "_ViewInRounds":
        sample = view.sample
        is_whole = _rows_per_round(*sample.codes.shape) == len(sample.y)
        return cls(
            view, Trends(sample, view.scores) if is_whole and sample.n_classes <= 2 else None
        )

    def draw(self, rng: np.random.Generator) -> tuple[TrainingSet, Floats]:
        """Return the terms and fresh shadows in the trees' rows, and each family's trend."""
        view, (n_terms, n_rows) = self.view, self.view.sample.codes.shape
        rows = thin_rows(n_rows, view.strata, _rows_per_round(n_terms, n_rows), rng)
        if view.null.moves_rows_freely and view.sample.n_classes <= 2:
            # Only the trees need the shadows written out.
            sample = view.sample if len(rows) == n_rows else take_rows(view.sample, rows)
            order = rng.permutation(len(rows))
            strengths = (self.trends or Trends(sample, view.scores)).beside_shuffle(order)
            rows = _rows_for_trees(sample, rng)
            shadows = sample.codes.take(order[rows], axis=1)
            sample = sample if len(rows) == len(order) else take_rows(sample, rows)
            return _side_by_side(sample, shadows), np.sqrt(view.pool(strengths**2))
        sample = shadowed_training_set(view.sample, view.null, rows, WHOLE_TABLE, rng)
        if sample.n_classes > 2:  # they have no order to follow, so a stump tries every column
            squares = root_gains(sample)
        else:
            real, shadows = np.split(sample.codes, 2)
            trends = self.trends or Trends(sample._replace(codes=real), view.scores)
            squares = trends.beside(shadows) ** 2
        if len(rows := _rows_for_trees(sample, rng)) < len(sample.y):
            sample = take_rows(sample, rows)
        return sample, np.sqrt(view.pool(squares))


@dataclass(frozen=True, eq=False)
class GainAndTrendSource:
    """A binned table, from which rounds are drawn. Its "columns" are the problem's families.

    Trees and trends are measured in the `main` view. Each of the `further` views, such as
    between groups and within them, adds its trends as one more statistic.
    """

    main: _ViewInRounds
    further: tuple[_ViewInRounds, ...]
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
        others = tuple(_ViewInRounds.of(BinnedView.of(view, part)) for view in further)
        return cls(_ViewInRounds.of(main), others, n_trees)

    def draw_round(self, seed: int) -> Round:
        """Return `[statistic, family]` for the columns and their shadows; larger is stronger."""
        rng = np.random.default_rng(seed)
        sample, trends = self.main.draw(rng)
        gains = self.main.view.pool(self.gains(sample, draw_seed(rng)))
        statistics = [np.sqrt(gains), trends, *(view.draw(rng)[1] for view in self.further)]
        return as_round(np.array(statistics), len(gains) // 2)

    def pvalue_bounds(self, n_jobs: int | None) -> Floats:
        bounds = [each.view.pvalue_bounds(n_jobs) for each in (self.main, *self.further)]
        return np.minimum(1, len(bounds) * np.min(bounds, axis=0))

    def gain_importance(self, seed: int, n_jobs: int | None) -> Floats:
        """For each column, from an ordinary forest: the test's trees do not split to predict."""
        view = self.main.view
        sample, owners = view.sample, view.owners
        if len(sample.y) > presets.MAX_ROWS_PER_TREE:
            rows = thin_rows(len(sample.y), None, presets.MAX_ROWS_PER_TREE, as_generator(seed))
            sample = take_rows(sample, rows)
        settings = presets.reporting_settings(sample)
        batches = grow_forest(sample, settings, IMPORTANCE_TREES, seed, n_jobs)
        shares = gain_importance(batches, len(owners))
        return np.bincount(owners, shares, len(view.family_of)).astype(np.float64)

    def gains(self, sample: TrainingSet, seed: int) -> Floats:
        """Return each column's gain as a candidate, blind to which are shadows."""
        rng = np.random.default_rng(seed)
        survey = Survey(sample, rng)
        for shape, count in presets.shadow_test_stages(sample, self.n_trees):
            survey.add_trees(shape, count)
        return survey.gains


def _rows_for_trees(sample: TrainingSet, rng: np.random.Generator) -> Indices:
    classes = sample.y.astype(np.intp) if sample.n_classes else None
    return thin_rows(len(sample.y), classes, presets.MAX_ROWS_PER_TREE, rng)


def _side_by_side(sample: TrainingSet, shadows: Codes) -> TrainingSet:
    return sample._replace(
        codes=np.concatenate([sample.codes, shadows]),
        n_bins=np.concatenate([sample.n_bins] * 2),
        categorical=np.concatenate([sample.categorical] * 2),
    )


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
