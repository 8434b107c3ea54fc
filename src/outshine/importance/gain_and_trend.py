"""The default evidence of the shadow test: a survey by shallow trees, and trends."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from outshine.core.arrays import Floats
from outshine.core.parallel import stop_if_abandoned
from outshine.core.seeds import draw_seed
from outshine.data.problem import Problem
from outshine.forest.binning import bin_table
from outshine.forest.forest import (
    MAX_ROWS_PER_TREE,
    default_settings,
    gain_importance,
    grow_forest,
    make_training_set,
)
from outshine.forest.growing import grow_trees, seed_batches
from outshine.forest.lanes import LANES
from outshine.forest.trees import Settings, TrainingSet
from outshine.forest.trends import bin_scores, trend_strengths
from outshine.importance.forest_source import take_rows
from outshine.importance.rounds import Round, as_round, sample_rows, thin_rows
from outshine.nulls.shuffles import Shuffler

MAX_DEPTH = 7
N_FAVOURITES = 12
IMPORTANCE_TREES = 100
# A round of a tall table takes as many rows as make this many cells. Its trees may take fewer.
ROUND_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class GainAndTrendSource:
    """A binned table, from which rounds are drawn. `problem` no longer holds its columns."""

    problem: Problem
    sample: TrainingSet
    shuffler: Shuffler
    scores: Floats
    n_trees: int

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
            n_trees or _enough_trees(sample),
        )

    def draw_round(self, seed: int) -> Round:
        """Return `[statistic, column]` for the columns and their shadows; larger is stronger."""
        rng = np.random.default_rng(seed)
        statistics = self.measure(self.with_shadows(rng), draw_seed(rng))
        return as_round(statistics, len(self.sample.codes))

    def gain_importance(self, seed: int, n_jobs: int | None) -> Floats:
        """From an ordinary forest, since the survey's trees do not split on what predicts best."""
        settings = default_settings(self.sample)
        settings = settings._replace(n_draws=min(settings.n_draws, 10_000), max_depth=10)
        batches = grow_forest(self.sample, settings, IMPORTANCE_TREES, seed, n_jobs)
        return gain_importance(batches, len(self.sample.codes))

    def with_shadows(self, rng: np.random.Generator) -> TrainingSet:
        """Return the round's rows: the columns, and then their shadows."""
        whole = self.sample
        rows = sample_rows(self.problem, _rows_per_round(whole), rng)
        real = whole.codes if len(rows) == len(whole.y) else whole.codes.take(rows, axis=1)
        return TrainingSet(
            codes=np.concatenate([real, self.shuffler.together(whole.codes, rng, rows)]),
            n_bins=np.tile(whole.n_bins, 2),
            categorical=np.tile(whole.categorical, 2),
            y=whole.y[rows],
            n_classes=whole.n_classes,
            weights=whole.weights[rows],
            units=np.zeros(len(rows), dtype=np.intp),  # every tree takes every row
        )

    def measure(self, sample: TrainingSet, seed: int) -> Floats:
        """Return the two statistics of each column, blind to which are shadows."""
        rng, n_columns = np.random.default_rng(seed), len(sample.codes)
        tally = np.zeros((n_columns, 2))
        fewer = sample
        if len(sample.y) > MAX_ROWS_PER_TREE:
            classes = sample.y.astype(np.intp) if sample.n_classes else None
            fewer = take_rows(sample, thin_rows(len(sample.y), classes, MAX_ROWS_PER_TREE, rng))
        for settings, count in _stages(fewer, self.n_trees):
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
    # Noise has a statistic near 1, so the floor only tames columns that cannot be cut.
    return np.log(0.3 + (tally[:, 1] / np.maximum(tally[:, 0], 1)) ** 0.25)


def _rows_per_round(sample: TrainingSet) -> int:
    return min(len(sample.y), max(MAX_ROWS_PER_TREE, ROUND_CELLS // len(sample.codes)))


def _candidates(n_columns: int, times_root: int) -> int:
    return min(n_columns, LANES * math.ceil(times_root * math.sqrt(n_columns) / LANES))


def _stages(sample: TrainingSet, n_trees: int) -> list[tuple[Settings, int]]:
    """Trees first wander, and then twice split on the strongest columns so far, shadows or not.

    Wandering finds pure interactions; the others find what acts beside the strong columns. All cut
    at random, since the best cut of a column that does nothing alone lies near its ends.
    """
    n_columns, n_rows = sample.codes.shape
    min_rows = max(2, min(30, n_rows // 4), min(200, n_rows // 32))
    if sample.n_classes > 2:
        min_rows = max(min_rows, min(3 * sample.n_classes, n_rows // 2))
    shape = Settings(_candidates(n_columns, 1), 0, MAX_DEPTH, min_rows, random_cuts=True)
    # Among many columns a blind split is nearly always wasted, so there it gets a few rivals.
    wandering = shape._replace(n_rivals=max(1, n_columns // 48))
    focused = shape._replace(
        n_candidates=_candidates(n_columns, 2), n_rivals=2, n_favourites=N_FAVOURITES
    )
    n_focused = n_trees // 5
    return [(wandering, n_trees - 2 * n_focused), (focused, n_focused), (focused, n_focused)]


def _enough_trees(sample: TrainingSet) -> int:
    """Trees per round, from how often each column should be a candidate at the root.

    Six times is enough. Long tables need fewer, in very wide ones no number would find an
    interaction, and small ones can afford more.
    """
    n_columns, n_rows = 2 * len(sample.codes), _rows_per_round(sample)
    needed = min(6, max(2, 6_000 / n_rows), max(3, 24_000 / n_columns))
    work = n_columns * n_rows * max(1, sample.n_classes - 1)
    visits = max(needed, min(60, 1_500_000 / work))
    mean_candidates = 0.6 * _candidates(n_columns, 1) + 0.4 * _candidates(n_columns, 2)
    return max(20, math.ceil(visits * n_columns / mean_candidates))
