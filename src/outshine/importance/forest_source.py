"""Rounds on the built-in forest, which sees only one-byte codes."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from outshine.core.arrays import Floats
from outshine.core.parallel import map_threads, stop_if_abandoned
from outshine.core.seeds import draw_seed
from outshine.data.problem import Problem
from outshine.forest.explaining import shap_values
from outshine.forest.forest import take_rows
from outshine.forest.growing import grow_trees, seed_batches
from outshine.forest.permutation import permutation_importance
from outshine.forest.presets import MAX_ROWS_PER_TREE, Preset
from outshine.forest.trees import LEAF, Settings, TrainingSet, Trees
from outshine.importance.rounds import (
    WHOLE_TABLE,
    Plan,
    Round,
    as_round,
    describe,
    mean_absolute,
    rows_to_explain,
    sample_rows,
    shadowed_training_set,
)
from outshine.nulls.shuffles import Null

# A round's trees are summed in shares that depend on the job alone, and threads take the shares.
MIN_SHARES, MAX_SHARES = 4, 32


class Job(NamedTuple):
    """One round's forest. Without `test`, permutation scores each tree out of bag."""

    train: TrainingSet
    test: TrainingSet | None
    settings: Settings
    batches: list[NDArray[np.uint64]]
    n_real: int


@dataclass(frozen=True, eq=False)
class ForestSource:
    """Gains are shares of the round's total; other importances are means over its trees.

    `problem` has no columns: `sample` holds them.
    """

    problem: Problem
    sample: TrainingSet
    null: Null
    importance: str
    n_trees: int
    settings: Preset

    @property
    def signed(self) -> bool:
        return self.importance == "permutation"

    @property
    def description(self) -> str:
        return describe(self.importance, "the built-in forest")

    def draw_round(self, seed: int, plan: Plan = WHOLE_TABLE) -> Round:
        rng = np.random.default_rng(seed)
        job = self._job(plan, draw_seed(rng), rng)
        if self.importance == "shap":
            return as_round(_shap(job, job.batches, plan.n_jobs), job.n_real)
        shares = _shares(job.batches)
        total = np.sum(map_threads(partial(self._total, job), shares, plan.n_jobs), axis=0)
        scale = np.sum(total) if self.importance == "gain" else plan.n_trees or self.n_trees
        return as_round(total / (scale or 1.0), job.n_real)

    def draw_trees(self, seed: int, model_seed: int, plan: Plan) -> Round:
        job = self._job(plan, model_seed, np.random.default_rng(seed))
        batches = [seeds for share in _shares(job.batches) for seeds in share]
        parts = map_threads(partial(self._by_tree, job), batches, plan.n_jobs)
        return as_round(np.concatenate(parts), job.n_real)

    def _job(self, plan: Plan, model_seed: int, rng: np.random.Generator) -> Job:
        rows = sample_rows(self.problem, MAX_ROWS_PER_TREE, rng)
        train, test = shadowed_training_set(self.sample, self.null, rows, plan, rng), None
        if plan.split is not None:
            fitted, measured = plan.split(rows, rng)
            train, test = take_rows(train, fitted), take_rows(train, measured)
        if self.importance == "shap":
            test = train if test is None else test
            test = take_rows(test, rows_to_explain(np.arange(len(test.y)), plan, rng))
        settings = self.settings(train)
        batches = seed_batches(train, settings, plan.n_trees or self.n_trees, model_seed)
        return Job(train, test, settings, list(batches), len(plan.chosen(len(self.sample.codes))))

    def _total(self, job: Job, share: list[NDArray[np.uint64]]) -> Floats:
        total = np.zeros(len(job.train.codes))
        for seeds in share:
            stop_if_abandoned()
            trees = grow_trees(job.train, job.settings, seeds)
            if self.importance == "gain":
                total += np.bincount(trees.column - LEAF, trees.gain, len(total) + 1)[1:]
            else:
                total += _permutation(job, trees).sum(axis=0)
        return total

    def _by_tree(self, job: Job, seeds: NDArray[np.uint64]) -> Floats:
        if self.importance == "shap":
            return np.array([_shap(job, [one], 1) for one in seeds[:, None]])
        trees = grow_trees(job.train, job.settings, seeds)
        if self.importance == "permutation":
            return _permutation(job, trees)
        width = len(job.train.codes) + 1
        cells = np.repeat(np.arange(len(seeds)) * width, np.diff(trees.roots)) + trees.column - LEAF
        gains = np.bincount(cells, trees.gain, len(seeds) * width).reshape(-1, width)[:, 1:]
        totals = gains.sum(axis=1, keepdims=True)
        return gains / np.where(totals > 0, totals, 1.0)


def _permutation(job: Job, trees: Trees) -> Floats:
    if job.test is None:
        return permutation_importance(trees, job.train, job.settings.n_draws)
    return permutation_importance(trees, job.test)


def _shap(job: Job, batches: list[NDArray[np.uint64]], n_jobs: int | None) -> Floats:
    """Threads share the rows to explain, as growing is a small part of the work."""
    test = job.test or job.train
    grown = (grow_trees(job.train, job.settings, seeds) for seeds in batches)
    return mean_absolute(shap_values(grown, test.codes, n_jobs), test.weights)


def _shares(batches: list[NDArray[np.uint64]]) -> list[list[NDArray[np.uint64]]]:
    """Deal the seeds into shares of equal size, each in batches no longer than these."""
    seeds, size = np.concatenate(batches), len(batches[0])
    wanted = np.clip(len(batches) // MIN_SHARES * MIN_SHARES, MIN_SHARES, MAX_SHARES)
    return [
        np.array_split(share, -(-len(share) // size))
        for share in np.array_split(seeds, min(wanted, len(seeds)))
    ]
