"""The built-in forest as a model: its out-of-bag predictions, and its plain stored form."""

from dataclasses import dataclass

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.data.target import Quantity, Survival
from outshine.forest.binning import Bins, bin_table
from outshine.forest.draws import draw_bag
from outshine.forest.forest import grow_forest, make_training_set, predict_codes, target_scale
from outshine.forest.predicting import add_predictions
from outshine.forest.presets import scoring_settings, scoring_tree_count
from outshine.forest.trees import LEAF, Settings, TrainingSet, Trees
from outshine.models.minimising import minimise
from outshine.results.model import ForestModel
from outshine.stats.likelihoods import Cox

# Before compression, which leaves about a third.
MAX_STORED_BYTES = 6_000_000
# Censored rows tell little, so survival forests customarily keep about 15 in a leaf.
SURVIVAL_SPLIT_ROWS = 30
# A third of a short list is one candidate, and such blind splits cost 0.009 of R² on logS.
MIN_CANDIDATES = 3
MAX_CALIBRATION_ROWS = 5_000
# How much of its lift a forest's class share may keep: from 0.99 down to a quarter.
TRUSTS = 1 - np.geomspace(0.01, 0.75, 20)
MIN_HAZARD_SLOPE = 1e-3


@dataclass(frozen=True, eq=False)
class GrownForest:
    problem: Problem
    bins: Bins
    sample: TrainingSet
    settings: Settings
    batches: list[Trees]

    @classmethod
    def of(cls, problem: Problem, seed: int, n_jobs: int | None) -> "GrownForest":
        bins, codes = bin_table(problem.table, n_jobs)
        sample = make_training_set(problem, bins, codes)
        settings, n_trees = scoring_settings(sample), scoring_tree_count(len(sample.y))
        if isinstance(problem.target, Survival):
            settings = settings._replace(
                min_rows_to_split=min(SURVIVAL_SPLIT_ROWS, len(sample.y) // 4)
            )
        elif isinstance(problem.target, Quantity):
            least = min(MIN_CANDIDATES, 1 + len(codes) // 2)
            settings = settings._replace(n_candidates=max(settings.n_candidates, least))
        batches = grow_forest(sample, settings, n_trees, seed, n_jobs)
        return cls(problem, bins, sample, settings, batches)

    @property
    def n_trees(self) -> int:
        return sum(len(trees.seeds) for trees in self.batches)

    def out_of_bag(self, rows: Indices) -> tuple[Floats, Floats]:
        """Return `[half, row, output]` sums and `[half, row]` counts, for two halves of the trees.

        Each row is predicted by the trees that drew no row of its group, or of its stretch of time.
        Leaving a group out moves a tree's mean away from it, which would spoil a ranking of all
        rows. So classes and risks are given as lifts over that mean.
        """
        codes, units = self.sample.codes.take(rows, axis=1), self.sample.units[rows]
        sums = np.zeros((2, len(rows), self.batches[0].value.shape[1]))
        counts, bag = np.zeros((2, len(rows))), np.empty(self.sample.units.max() + 1, np.intp)
        every = [(trees, t) for trees in self.batches for t in range(len(trees.seeds))]
        for k, (trees, t) in enumerate(every):
            draw_bag(trees.seeds[t : t + 1].copy(), self.settings.n_draws, bag)
            unseen = np.flatnonzero(bag[units] == 0)
            # Copying the unseen rows' codes pays only while there are few columns.
            some = unseen if len(codes) < 50 else slice(None)
            part = np.ascontiguousarray(codes[:, some])
            leaves = np.zeros((part.shape[1], sums.shape[2]))
            add_predictions(trees._replace(roots=trees.roots[t : t + 2]), part, leaves)
            if not isinstance(self.problem.target, Quantity):
                leaves -= trees.value[trees.roots[t]]
            sums[k % 2, unseen] += leaves if some is unseen else leaves[unseen]
            counts[k % 2, unseen] += 1
        return sums, counts

    def model(self) -> ForestModel:
        starts = np.cumsum([0, *(len(trees.column) for trees in self.batches)])
        placed = list(zip(self.batches, starts, strict=False))
        target, values = self.problem.target, np.concatenate([t.value for t in self.batches])
        return ForestModel(
            self.bins.edges,
            tuple(self.bins.level_bins[j] for j in sorted(self.bins.level_bins)),
            np.concatenate([*(trees.roots[:-1] + start for trees, start in placed), starts[-1:]]),
            np.concatenate([trees.column for trees in self.batches]),
            np.concatenate([trees.child + np.int32(start) for trees, start in placed]),
            np.concatenate([trees.left_bins for trees in self.batches]),
            self._tempered(values) if self.sample.n_classes else values,
            self._hazard_slope(target)
            if isinstance(target, Survival)
            else target_scale(self.problem),
        )

    def compact_model(self) -> ForestModel:
        """The model within MAX_STORED_BYTES: the splits of fewest rows are cut off if need be."""
        whole, weight = self.model(), np.concatenate([trees.weight for trees in self.batches])
        is_split = whole.column != LEAF
        n_splits = MAX_STORED_BYTES // (2 * (16 + 8 * whole.value.shape[1]))
        if is_split.sum() > n_splits:
            # A node weighs no more than its parent, so what is left hangs together.
            is_split &= weight > np.sort(weight[is_split])[-n_splits - 1]
        kept = np.zeros(len(weight), dtype=bool)
        kept[whole.roots[:-1]] = kept[whole.child[is_split]] = kept[whole.child[is_split] + 1] = (
            True
        )
        place = np.append(0, np.cumsum(kept))
        # What prediction never reads becomes zeros, which compress.
        return ForestModel(
            whole.edges,
            whole.level_bins,
            place[whole.roots],
            np.where(is_split, whole.column, LEAF)[kept],
            np.where(is_split, place[whole.child], 0)[kept].astype(np.int32),
            (whole.left_bins * is_split)[kept],
            np.where(is_split[:, None], 0.0, whole.value)[kept],
            whole.scale,
        )

    def _lifts(self) -> tuple[Indices, Floats]:
        """Some rows, and their out-of-bag predictions."""
        n_rows = len(self.sample.y)
        rows = np.arange(0, n_rows, 1 + n_rows // MAX_CALIBRATION_ROWS)
        sums, counts = self.out_of_bag(rows)
        return rows, sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)[:, None]

    def _tempered(self, shares: Floats) -> Floats:
        """Pull overconfident leaves toward the class shares, which keeps the ranking.

        How far is settled by the out-of-bag likelihood.
        """
        codes, weights = self.problem.target.codes, self.sample.weights
        prior = np.bincount(codes, weights, shares.shape[1]) / weights.sum()
        rows, lifts = self._lifts()
        base, lift = prior[codes[rows]], lifts[np.arange(len(rows)), codes[rows]]
        chances = base + TRUSTS[:, None] * np.maximum(lift, -base)
        trust = TRUSTS[np.argmax(np.log(chances) @ weights[rows])]
        return prior + trust * (shares - prior)

    def _hazard_slope(self, target: Survival) -> float:
        """The trees fit martingale residuals. A Cox model turns that into a log relative hazard."""
        rows, scores = self._lifts()
        weights = self.sample.weights[rows] / self.sample.weights[rows].mean()
        loss = Cox(target.values[rows], target.events[rows], weights)
        penalty = np.full(1, 0.01)
        slope = minimise(loss, scores, penalty, weights @ scores**2, np.zeros((1, 1)))
        # A slope that is not positive would lose or reverse the forest's ranking.
        return max(slope.item(), MIN_HAZARD_SLOPE)


def forest_outputs(model: ForestModel, table: Table) -> Floats:
    """Return `[row, output]`."""
    level_bins = dict(
        zip(np.flatnonzero(table.categorical).tolist(), model.level_bins, strict=True)
    )
    bins = Bins(model.edges, np.zeros(table.n_columns, np.intp), table.categorical, level_bins)
    unread, seeds = np.empty(0), np.zeros(len(model.roots) - 1, np.uint64)
    nodes = model.column, model.child, model.left_bins, unread, unread, model.value
    return predict_codes([Trees(model.roots, seeds, *nodes)], bins.encode(table)) * model.scale
