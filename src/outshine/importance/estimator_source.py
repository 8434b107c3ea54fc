"""Rounds on copies of the user's estimator."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.parallel import stop_if_abandoned
from outshine.core.seeds import draw_seed
from outshine.data.problem import Problem
from outshine.data.table import BLOCK_CELLS
from outshine.forest.forest import target_scale
from outshine.forest.presets import MAX_ROWS_PER_TREE
from outshine.importance.rounds import (
    TEST_SHARE,
    WHOLE_TABLE,
    Plan,
    Round,
    as_round,
    describe,
    mean_absolute,
    rows_to_explain,
    sample_rows,
    shadowed_table,
)
from outshine.models.adapter import Fitted, ModelMatrix, fit_model
from outshine.nulls.shuffles import Shuffler
from outshine.stats.splits import Split, holdout

# A round holds its rows as floats, several times over.
MAX_ROUND_CELLS = 2**23
MIN_ROUND_ROWS = 5_000
MAX_PERMUTED_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class EstimatorSource:
    """Permutation is scored on a fresh 30% of the rows, which the round's model has not seen."""

    problem: Problem
    estimator: Any
    shuffler: Shuffler
    importance: str
    n_trees: int | None

    @property
    def signed(self) -> bool:
        return self.importance == "permutation"

    @property
    def description(self) -> str:
        return describe(self.importance, type(self.estimator).__name__)

    def draw_round(self, seed: int, plan: Plan = WHOLE_TABLE) -> Round:
        rng = np.random.default_rng(seed)
        real, shadow = self._draw(rng, draw_seed(rng), plan, by_tree=False)
        return Round(real[0], shadow[0])

    def draw_trees(self, seed: int, model_seed: int, plan: Plan) -> Round:
        """Only a forest's gains come by tree. Otherwise the whole model counts as one."""
        return self._draw(np.random.default_rng(seed), model_seed, plan, by_tree=True)

    def _draw(self, rng: np.random.Generator, model_seed: int, plan: Plan, by_tree: bool) -> Round:
        columns = plan.chosen(self.problem.table.n_columns)
        limit = np.clip(MAX_ROUND_CELLS // len(columns), MIN_ROUND_ROWS, MAX_ROWS_PER_TREE)
        rows = sample_rows(self.problem, int(limit), rng)
        problem = self.problem.take(rows, columns)
        shuffler = Shuffler(problem.dependence, self.shuffler.group_level[columns])
        table = shadowed_table(problem.table, shuffler, plan, rng)
        # Models break ties by position, so a position must not tell a column from a shadow.
        order = np.random.default_rng([model_seed, 1]).permutation(table.n_columns)
        problem = replace(problem, table=table.take(columns=order))
        split = plan.split(rows, rng) if plan.split else self._own_split(problem, rng)
        importances = self._measure(problem, split, rng, model_seed, plan, by_tree)
        return as_round(importances[:, np.argsort(order)], len(columns))

    def _own_split(self, problem: Problem, rng: np.random.Generator) -> Split:
        if self.importance == "permutation":
            return holdout(problem, TEST_SHARE, rng)
        return np.arange(problem.table.n_rows), np.arange(problem.table.n_rows)

    def _measure(
        self,
        problem: Problem,
        split: Split,
        rng: np.random.Generator,
        seed: int,
        plan: Plan,
        by_tree: bool,
    ) -> Floats:
        train, test = split
        design = ModelMatrix.of(problem.table, self.estimator)
        if not (_varies(problem.target.values[train]) and _varies(design.X[train])):
            return np.zeros((1, problem.table.n_columns))
        n_trees = plan.n_trees or self.n_trees
        fitted = fit_model(self.estimator, design, problem, train, seed, n_trees, plan.n_jobs)
        if self.importance == "gain":
            return fitted.gains(by_tree)
        if self.importance == "permutation":
            return _permutation(fitted, problem, rng.permutation(test)[:MAX_PERMUTED_ROWS])[None]
        rows = rows_to_explain(test, plan, rng)
        weights = None if problem.weights is None else problem.weights[rows]
        return mean_absolute(fitted.shap_values(rows, plan.n_jobs), weights)[None]


def _varies(values: Floats) -> bool:
    gaps = np.isnan(values)
    return bool(np.any((values != values[0]) & ~(gaps & gaps[0])))


def _permutation(fitted: Fitted, problem: Problem, rows: Indices) -> Floats:
    """The rise in error when each of `rows`, which come shuffled, takes a column from the next."""
    X, owners = fitted.design.X[rows], fitted.design.owners
    donors, truth, scale = np.roll(X, 1, axis=0), problem.target.values[rows], target_scale(problem)
    weights = None if problem.weights is None else problem.weights[rows]
    before = fitted.errors(X, truth, scale)
    rises, used = np.zeros(problem.table.n_columns), fitted.used_columns()
    # Many columns share one call to predict, whose overhead is often most of its cost.
    size = max(1, BLOCK_CELLS // X.size)
    for start in range(0, len(used), size):
        stop_if_abandoned()
        columns = used[start : start + size]
        copies = np.where(owners == columns[:, None, None], donors, X)
        after = fitted.errors(copies.reshape(-1, X.shape[1]), np.tile(truth, len(columns)), scale)
        rises[columns] = np.average(after.reshape(len(columns), -1) - before, 1, weights)
    return rises
