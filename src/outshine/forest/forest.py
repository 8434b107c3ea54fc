"""The forest as a model: fit it, predict with it, and ask what it used."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.parallel import map_threads
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.forest.binning import Bins, Codes, bin_table
from outshine.forest.growing import grow_trees, seed_batches
from outshine.forest.predicting import add_predictions
from outshine.forest.trees import LEAF, Settings, TrainingSet, Trees

# Beyond this many rows, more trees help a forest more than more rows per tree.
MAX_ROWS_PER_TREE = 25_000


@dataclass(frozen=True, eq=False)
class Forest:
    """Grown trees. Regression trees hold the target divided by `scale`."""

    bins: Bins
    batches: list[Trees]
    is_classification: bool
    scale: float

    def predict(self, table: Table) -> Floats:
        """Return the mean of the trees: a value per row, or a share per row and class."""
        mean = predict_codes(self.batches, self.bins.encode(table))
        return mean if self.is_classification else mean[:, 0] * self.scale

    def gain_importance(self) -> Floats:
        return gain_importance(self.batches, len(self.bins.n_bins))


def fit_forest(
    problem: Problem,
    n_trees: int = 200,
    seed: int = 0,
    n_jobs: int | None = None,
    settings: Settings | None = None,
) -> Forest:
    bins, codes = bin_table(problem.table, n_jobs)
    sample = make_training_set(problem, bins, codes)
    batches = grow_forest(sample, settings or default_settings(sample), n_trees, seed, n_jobs)
    return Forest(bins, batches, problem.target.is_classification, target_scale(problem))


def make_training_set(problem: Problem, bins: Bins, codes: Codes) -> TrainingSet:
    """Put a binned problem in the exact types that the kernels are compiled for."""
    target, weights = problem.target, problem.weights
    return TrainingSet(
        codes=codes,
        n_bins=bins.n_bins,
        categorical=bins.categorical,
        y=target.values / target_scale(problem),
        n_classes=len(target.classes),
        weights=np.ones(len(target.values)) if weights is None else _relative(weights),
        units=problem.dependence.units(len(target.values)).copy(),
    )


def take_columns(sample: TrainingSet, columns: Indices) -> TrainingSet:
    return sample._replace(
        codes=sample.codes[columns],
        n_bins=sample.n_bins[columns],
        categorical=sample.categorical[columns],
    )


def target_scale(problem: Problem) -> float:
    """The power of two that the target is divided by, so that no square of it overflows."""
    if problem.target.is_classification:
        return 1.0
    return math.ldexp(0.5, math.frexp(np.abs(problem.target.values).max())[1])


def default_settings(sample: TrainingSet) -> Settings:
    """Breiman's: a bootstrap, and √p candidates for classes or p / 3 for a quantity.

    On wide tables p / 3 is slow and gains little, so it stops at 3√p.
    """
    n_columns = len(sample.codes)
    root = n_columns**0.5
    n_candidates = root if sample.n_classes else min(n_columns / 3, 3 * root)
    return Settings(max(1, round(n_candidates)), bootstrap_draws(sample))


def bootstrap_draws(sample: TrainingSet) -> int:
    """One draw per unit, or fewer on a tall table."""
    n_units = int(sample.units.max()) + 1
    return max(1, min(n_units, n_units * MAX_ROWS_PER_TREE // len(sample.y)))


def grow_forest(
    sample: TrainingSet, settings: Settings, n_trees: int, seed: int, n_jobs: int | None = None
) -> list[Trees]:
    batches = list(seed_batches(sample, settings, n_trees, seed))
    return map_threads(lambda seeds: grow_trees(sample, settings, seeds), batches, n_jobs)


def predict_codes(batches: list[Trees], codes: Codes) -> Floats:
    """Return the mean leaf value for each row, in the units of the sample's `y`."""
    sums = np.zeros((codes.shape[1], batches[0].value.shape[1]))
    map_threads(lambda trees: add_predictions(trees, codes, sums), batches, n_jobs=1)
    return sums / sum(len(trees.seeds) for trees in batches)


def gain_importance(batches: Iterable[Trees], n_columns: int) -> Floats:
    """Return each column's share of the fall in impurity; all zeros if no tree has a split."""
    gains = np.zeros(n_columns)
    for trees in batches:
        split = trees.column != LEAF
        gains += np.bincount(trees.column[split], trees.gain[split], n_columns)
    return gains / (gains.sum() or 1.0)


def _relative(weights: Floats) -> Floats:
    return np.maximum(weights / weights.max(), 1e-100)
