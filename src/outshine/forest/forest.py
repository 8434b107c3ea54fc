"""The forest as a model: fit it, predict with it, and ask what it used."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.parallel import map_threads
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.data.target import Classes
from outshine.forest.binning import Bins, Codes, bin_table
from outshine.forest.growing import grow_trees, seed_batches
from outshine.forest.predicting import add_predictions
from outshine.forest.presets import Preset, default_settings
from outshine.forest.trees import LEAF, Settings, TrainingSet, Trees


@dataclass(frozen=True, eq=False)
class Forest:
    """Grown trees. Without classes, they hold the target's working response divided by `scale`."""

    bins: Bins
    batches: list[Trees]
    has_classes: bool
    scale: float

    def predict(self, table: Table) -> Floats:
        """Return the mean of the trees: a value per row, or a share per row and class."""
        mean = predict_codes(self.batches, self.bins.encode(table))
        return mean if self.has_classes else mean[:, 0] * self.scale

    def gain_importance(self) -> Floats:
        return gain_importance(self.batches, len(self.bins.n_bins))


def fit_forest(
    problem: Problem,
    n_trees: int = 200,
    seed: int = 0,
    n_jobs: int | None = None,
    settings: Settings | Preset = default_settings,
) -> Forest:
    bins, codes = bin_table(problem.table, n_jobs)
    sample = make_training_set(problem, bins, codes)
    shape = settings(sample) if callable(settings) else settings
    batches = grow_forest(sample, shape, n_trees, seed, n_jobs)
    return Forest(bins, batches, bool(sample.n_classes), target_scale(problem))


def make_training_set(problem: Problem, bins: Bins, codes: Codes) -> TrainingSet:
    """Put a binned problem in the exact types that the kernels are compiled for."""
    target, weights = problem.target, problem.weights
    return TrainingSet(
        codes=codes,
        n_bins=bins.n_bins,
        categorical=bins.categorical,
        y=_response(problem) / target_scale(problem),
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


def take_rows(sample: TrainingSet, rows: Indices) -> TrainingSet:
    return sample._replace(
        codes=sample.codes.take(rows, axis=1),
        y=sample.y[rows],
        weights=sample.weights[rows],
        units=np.unique(sample.units[rows], return_inverse=True)[1],
    )


def target_scale(problem: Problem) -> float:
    """The power of two that the target is divided by, so that no square of it overflows."""
    if isinstance(problem.target, Classes):
        return 1.0
    return math.ldexp(0.5, math.frexp(np.abs(_response(problem)).max())[1])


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


def _response(problem: Problem) -> Floats:
    if isinstance(problem.target, Classes):
        return problem.target.values
    return problem.target.working_response(problem.weights)[:, 0]


def _relative(weights: Floats) -> Floats:
    return np.maximum(weights / weights.max(), 1e-100)
