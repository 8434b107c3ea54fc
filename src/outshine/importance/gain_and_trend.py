"""The default evidence of the shadow test: gains in shallow trees, and trends."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from outshine.core.arrays import Floats
from outshine.core.parallel import stop_if_abandoned
from outshine.core.seeds import draw_seed
from outshine.data.problem import Problem
from outshine.forest import presets
from outshine.forest.binning import bin_table
from outshine.forest.forest import gain_importance, grow_forest, make_training_set, take_rows
from outshine.forest.growing import grow_trees, seed_batches
from outshine.forest.presets import MAX_ROWS_PER_TREE
from outshine.forest.trees import Settings, TrainingSet
from outshine.forest.trends import bin_scores, trend_strengths
from outshine.importance.rounds import (
    WHOLE_TABLE,
    Plan,
    Round,
    as_round,
    sample_rows,
    shadowed_training_set,
    thin_rows,
)
from outshine.nulls.shuffles import Null, Shuffler

IMPORTANCE_TREES = 100
# A round of a tall table takes as many rows as make this many cells. Its trees may take fewer.
ROUND_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class GainAndTrendSource:
    """A binned table, from which rounds are drawn. `problem` no longer holds its columns."""

    problem: Problem
    sample: TrainingSet
    null: Null
    scores: Floats
    n_trees: int

    signed = True
    description = "gain in the built-in forest, and rank trends"

    @classmethod
    def of(cls, problem: Problem, n_trees: int | None, n_jobs: int | None) -> "GainAndTrendSource":
        bins, codes = bin_table(problem.table, n_jobs)
        sample = make_training_set(problem, bins, codes)
        if not sample.n_classes:  # so that neither outliers nor the target's scale matter
            sample = sample._replace(y=ndtri(rankdata(sample.y) / (len(sample.y) + 1)) / 4)
        return cls(
            problem.without_columns(),
            sample,
            Shuffler.of(codes, problem.dependence),
            bin_scores(codes, bins.n_bins, bins.categorical),
            n_trees
            or presets.shadow_test_tree_count(
                _rows_per_round(sample), len(codes), sample.n_classes
            ),
        )

    def draw_round(self, seed: int, plan: Plan = WHOLE_TABLE) -> Round:
        """Return `[statistic, column]` for the columns and their shadows; larger is stronger."""
        rng = np.random.default_rng(seed)
        rows = sample_rows(self.problem, _rows_per_round(self.sample), rng)
        sample = shadowed_training_set(self.sample, self.null, rows, plan, rng)
        sample = sample._replace(units=np.zeros(len(rows), np.intp))  # every tree takes every row
        return as_round(self.measure(sample, draw_seed(rng)), len(self.sample.codes))

    def gain_importance(self, seed: int, n_jobs: int | None) -> Floats:
        """From an ordinary forest, since the test's trees do not split on what predicts best."""
        settings = presets.reporting_settings(self.sample)
        batches = grow_forest(self.sample, settings, IMPORTANCE_TREES, seed, n_jobs)
        return gain_importance(batches, len(self.sample.codes))

    def measure(self, sample: TrainingSet, seed: int) -> Floats:
        """Return the two statistics of each column, blind to which are shadows."""
        rng, n_columns = np.random.default_rng(seed), len(sample.codes)
        tally = np.zeros((n_columns, 2))
        fewer = sample
        if len(sample.y) > MAX_ROWS_PER_TREE:
            classes = sample.y.astype(np.intp) if sample.n_classes else None
            fewer = take_rows(sample, thin_rows(len(sample.y), classes, MAX_ROWS_PER_TREE, rng))
        for settings, count in presets.shadow_test_stages(fewer, self.n_trees):
            ranking = np.lexsort((rng.random(n_columns), -_strength(tally)))
            for seeds in seed_batches(fewer, settings, count, draw_seed(rng)):
                stop_if_abandoned()
                grow_trees(fewer, settings, seeds, tally, ranking)
        return np.array([_strength(tally), self._on_its_own(sample)])

    def _on_its_own(self, sample: TrainingSet) -> Floats:
        if sample.n_classes <= 2:
            return trend_strengths(sample, np.tile(self.scores, (2, 1)))
        # Many classes have no order to follow, so one stump tries every column instead.
        tally = np.zeros((len(sample.codes), 2))
        grow_trees(sample, Settings(len(tally), 0, max_depth=1), np.zeros(1, np.uint64), tally)
        return _strength(tally)


def _strength(tally: Floats) -> Floats:
    # Noise has a statistic near 1, so the floor only affects columns that cannot be cut.
    return np.log(0.3 + (tally[:, 1] / np.maximum(tally[:, 0], 1)) ** 0.25)


def _rows_per_round(sample: TrainingSet) -> int:
    return min(len(sample.y), max(MAX_ROWS_PER_TREE, ROUND_CELLS // len(sample.codes)))
