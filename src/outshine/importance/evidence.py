"""The default evidence of the shadow test: a survey by shallow trees, and trends."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from outshine.core.arrays import Floats
from outshine.core.parallel import stop_if_abandoned
from outshine.core.problem import Problem
from outshine.core.seeds import draw_seed
from outshine.core.table import Table
from outshine.forest.binning import bin_table
from outshine.forest.forest import gain_importance, make_sample
from outshine.forest.growing import grow_trees, seed_batches
from outshine.forest.lanes import LANES
from outshine.forest.trees import Sample, Settings
from outshine.forest.trends import bin_scores, trend_strengths
from outshine.importance.rounds import sample_rows
from outshine.stats.shadows import Shuffler

MAX_DEPTH = 7
# A round of a tall table takes as many rows as make this many cells, and never fewer than this.
ROUND_CELLS = 50_000_000
MIN_ROUND_ROWS = 20_000


class Evidence(NamedTuple):
    """One round. `real` and `shadow` are `[statistic, column]`; larger is stronger."""

    real: Floats
    shadow: Floats
    importance: Floats


@dataclass(frozen=True, eq=False)
class Survey:
    """A binned table, from which rounds are drawn. `problem` no longer holds its columns."""

    problem: Problem
    sample: Sample
    shuffler: Shuffler
    scores: Floats
    n_trees: int

    @classmethod
    def of(cls, problem: Problem, n_trees: int | None, n_jobs: int | None) -> "Survey":
        bins, codes = bin_table(problem.table, n_jobs)
        sample = make_sample(problem, bins, codes)
        if not sample.n_classes:  # so that neither outliers nor the target's scale matter
            sample = sample._replace(y=ndtri(rankdata(sample.y) / (len(sample.y) + 1)) / 4)
        return cls(
            replace(problem, table=Table.of(np.empty((problem.table.n_rows, 0)), ())),
            sample,
            Shuffler.of(codes, problem.structure),
            bin_scores(codes, bins.n_bins, bins.categorical),
            n_trees or _enough_trees(sample),
        )

    def draw_round(self, seed: int) -> Evidence:
        rng = np.random.default_rng(seed)
        statistics, gain = self.measure(self.with_shadows(rng), draw_seed(rng))
        real, shadow = np.split(statistics, 2, axis=1)
        return Evidence(real, shadow, np.split(gain, 2)[0])

    def with_shadows(self, rng: np.random.Generator) -> Sample:
        """Return the round's rows: the columns, and then their shadows."""
        whole = self.sample
        rows = sample_rows(self.problem, _rows_per_round(whole), rng)
        real = whole.codes if len(rows) == len(whole.y) else whole.codes.take(rows, axis=1)
        return Sample(
            codes=np.concatenate([real, self.shuffler.together(whole.codes, rng, rows)]),
            n_bins=np.tile(whole.n_bins, 2),
            categorical=np.tile(whole.categorical, 2),
            y=whole.y[rows],
            n_classes=whole.n_classes,
            weights=whole.weights[rows],
            units=np.zeros(len(rows), dtype=np.intp),  # every tree takes every row
        )

    def measure(self, sample: Sample, seed: int) -> tuple[Floats, Floats]:
        """Return the statistics and the gain of each column, blind to which are shadows."""
        n_columns = len(sample.codes)
        tally, gain = np.zeros((n_columns, 2)), np.zeros(n_columns)
        n_greedy = self.n_trees // 5
        counts = (self.n_trees - n_greedy, n_greedy)
        for kind, (settings, count) in enumerate(zip(_tree_kinds(sample), counts, strict=True)):
            for seeds in seed_batches(sample, settings, count, seed + kind):
                stop_if_abandoned()
                trees = grow_trees(sample, settings, seeds, tally)
                gain += gain_importance([trees], n_columns) * len(seeds) / self.n_trees
        # Noise has a statistic near 1, so the floor only tames columns that cannot be cut.
        statistics = [np.log(0.3 + (tally[:, 1] / np.maximum(tally[:, 0], 1)) ** 0.25)]
        if sample.n_classes <= 2:
            statistics.append(trend_strengths(sample, np.tile(self.scores, (2, 1))))
        return np.array(statistics), gain


def _rows_per_round(sample: Sample) -> int:
    return min(len(sample.y), max(MIN_ROUND_ROWS, ROUND_CELLS // len(sample.codes)))


def _candidates(n_columns: int, times_root: int) -> int:
    return min(n_columns, LANES * math.ceil(times_root * math.sqrt(n_columns) / LANES))


def _tree_kinds(sample: Sample) -> list[Settings]:
    """Trees that wander find pure interactions; greedy ones find what acts beside strong columns.

    Both cut at random, since the best cut of a column that does nothing alone lies near its ends.
    """
    n_columns, n_rows = sample.codes.shape
    min_rows = max(2, min(30, n_rows // 4), min(200, n_rows // 32))
    greedy = Settings(_candidates(n_columns, 4), 0, MAX_DEPTH, min_rows, random_cuts=True)
    # Among many columns a blind split is nearly always wasted, so there it gets a few rivals.
    rivals = max(1, n_columns // 48)
    return [greedy._replace(n_candidates=_candidates(n_columns, 1), n_rivals=rivals), greedy]


def _enough_trees(sample: Sample) -> int:
    """Trees per round, from how often each column should be a candidate at the root.

    Ten times is enough. Long tables need fewer, in very wide ones no number would find an
    interaction, and small ones can afford more.
    """
    n_columns, n_rows = 2 * len(sample.codes), _rows_per_round(sample)
    needed = min(10, max(2, 10_000 / n_rows), max(4, 40_000 / n_columns))
    visits = max(needed, min(80, 2_000_000 / (n_columns * n_rows)))
    mean_candidates = 0.8 * _candidates(n_columns, 1) + 0.2 * _candidates(n_columns, 4)
    return max(10, math.ceil(visits * n_columns / mean_candidates))
