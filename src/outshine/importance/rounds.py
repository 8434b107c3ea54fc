"""What a round is: which rows and columns a model sees, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.nulls.shuffles import Shuffler
from outshine.stats.splits import Split

IMPORTANCES = ("gain", "permutation", "shap")
TEST_SHARE = 0.3
# A mean absolute SHAP value has settled long before this many rows, and each row costs as much.
EXPLAINED_ROWS = 128
MAX_EXPLAINED_ROWS = 2048


class Round(NamedTuple):
    """Importances on the last axis. Shadow i is that of column i, counting round and round."""

    real: Floats
    shadow: Floats


@dataclass(frozen=True, eq=False)
class Plan:
    """What to draw. By default: every column, with shadows that share one shuffle.

    `split` is given the round's rows, and returns the places among them to fit on and to measure
    on; without it the source chooses. `n_jobs` never changes the result.
    """

    columns: Indices | None = None
    shadows: Literal["together", "separately", "none"] = "together"
    min_shadows: int = 0
    split: Callable[[Indices, np.random.Generator], Split] | None = None
    n_trees: int | None = None
    n_jobs: int | None = 1

    def chosen(self, n_columns: int) -> Indices:
        return np.arange(n_columns) if self.columns is None else self.columns

    def shadow_origins(self, n_chosen: int) -> Indices:
        """Each shadow's place among the chosen columns."""
        n_shadows = 0 if self.shadows == "none" else max(n_chosen, self.min_shadows)
        return np.arange(n_shadows) % n_chosen


WHOLE_TABLE = Plan()


class Source(Protocol):
    """A table prepared once. It can be pickled, and shared between threads."""

    @property
    def signed(self) -> bool:
        """Whether an importance can be below zero."""

    @property
    def description(self) -> str:
        """The importance and the model, as a phrase."""

    def draw_round(self, seed: int, plan: Plan = WHOLE_TABLE) -> Round:
        """Make fresh shadows, fit a model on them and the columns, and measure both."""

    def draw_trees(self, seed: int, model_seed: int, plan: Plan) -> Round:
        """Like `draw_round`, with a row for each tree. `model_seed` alone seeds the trees."""


def describe(importance: str, model: str) -> str:
    return f"{'SHAP' if importance == 'shap' else importance} importance from {model}"


def sample_rows(problem: Problem, limit: int, rng: np.random.Generator) -> Indices:
    classes = problem.target.codes if problem.target.is_classification else None
    return thin_rows(problem.table.n_rows, classes, limit, rng)


def thin_rows(n_rows: int, codes: Indices | None, limit: int, rng: np.random.Generator) -> Indices:
    """Return at most `limit` rows, in order. Rare classes in `codes` are thinned last."""
    if n_rows <= limit:
        return np.arange(n_rows)
    if codes is None:
        return np.sort(rng.choice(n_rows, limit, replace=False))
    counts = np.bincount(codes)
    chosen = []
    for place, label in enumerate(np.argsort(counts, kind="stable")):
        size = min(counts[label], limit // (len(counts) - place))
        chosen.append(rng.choice(np.flatnonzero(codes == label), size, replace=False))
        limit -= size
    return np.sort(np.concatenate(chosen))


def rows_to_explain(rows: Indices, plan: Plan, rng: np.random.Generator) -> Indices:
    limit = EXPLAINED_ROWS if plan.split is None else MAX_EXPLAINED_ROWS
    return rows if len(rows) <= limit else np.sort(rng.choice(rows, limit, replace=False))


def mean_absolute(shap_values: Floats, weights: Floats | None) -> Floats:
    """From `[row, column, output]` to each column's importance."""
    return np.average(np.abs(shap_values).sum(axis=2), axis=0, weights=weights)


def shuffler_for(problem: Problem) -> Shuffler:
    """Find the columns that are constant within groups, a block at a time."""
    dependence = problem.dependence
    if dependence.groups is None:
        return Shuffler(dependence, np.ones(problem.table.n_columns, dtype=bool))
    levels = [Shuffler.of(block.T, dependence).group_level for _, block in problem.table.blocks()]
    return Shuffler(dependence, np.concatenate(levels))


def with_shadows(
    columns: np.ndarray[Any, Any], shuffler: Shuffler, plan: Plan, rng: np.random.Generator
) -> np.ndarray[Any, Any]:
    """Put the plan's shadows under `columns`, which holds one column in each row."""
    if plan.shadows == "none":
        return columns
    origins = plan.shadow_origins(len(columns))
    shuffler = shuffler.take(origins)
    shuffle = shuffler.together if plan.shadows == "together" else shuffler.separately
    originals = columns if len(origins) == len(columns) else columns[origins]
    return np.concatenate([columns, shuffle(originals, rng)])


def shadowed_table(table: Table, shuffler: Shuffler, plan: Plan, rng: np.random.Generator) -> Table:
    """Return the table's columns and then their shadows, in memory."""
    shadows = [table.columns[j] for j in plan.shadow_origins(table.n_columns)]
    values = with_shadows(table.read().T, shuffler, plan, rng)
    return Table.of(values.T, [*table.columns, *shadows])


def as_round(importances: Floats, n_real: int) -> Round:
    return Round(importances[..., :n_real], importances[..., n_real:])
