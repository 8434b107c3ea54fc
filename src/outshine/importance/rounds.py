"""What a round is: which rows and columns a model sees, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.forest.forest import take_columns, take_rows
from outshine.forest.trees import TrainingSet
from outshine.nulls.shuffles import Null, Shuffler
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


class RoundSource(Protocol):
    """A table prepared once, for rounds. It can be pickled, and shared between threads."""

    @property
    def signed(self) -> bool:
        """Whether an importance can be below zero."""

    @property
    def description(self) -> str:
        """The importance and the model, as a phrase."""

    def draw_round(self, seed: int) -> Round:
        """Make fresh shadows, fit a model on them and the columns, and measure both."""


class Source(RoundSource, Protocol):
    """A source whose one statistic is a model's importance."""

    def draw_round(self, seed: int, plan: Plan = WHOLE_TABLE) -> Round:
        """Draw the columns and shadows that the plan asks for."""

    def draw_trees(self, seed: int, model_seed: int, plan: Plan) -> Round:
        """Like `draw_round`, with a row for each tree. `model_seed` alone seeds the trees."""


def describe(importance: str, model: str) -> str:
    return f"{'SHAP' if importance == 'shap' else importance} importance from {model}"


def sample_rows(problem: Problem, limit: int, rng: np.random.Generator) -> Indices:
    return thin_rows(problem.table.n_rows, problem.target.strata, limit, rng)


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
    return Shuffler.of_table(problem.table, problem.dependence)


def with_shadows(
    columns: np.ndarray[Any, Any],
    null: Null,
    plan: Plan,
    rng: np.random.Generator,
    rows: Indices | None = None,
) -> np.ndarray[Any, Any]:
    """Put the plan's shadows under `columns`, which holds one column in each row.

    Only `rows` are returned, if given. Shadows that move together draw on whole groups.
    """
    real = columns if rows is None else columns.take(rows, axis=1)
    if plan.shadows == "none":
        return real
    if rows is not None and (null.moves_rows_freely or plan.shadows == "separately"):
        columns, null, rows = real, null.take_rows(rows), None
    origins = plan.shadow_origins(len(columns))
    null = null.take(origins)
    originals = columns if len(origins) == len(columns) else columns[origins]
    if plan.shadows == "together":
        return np.concatenate([real, null.together(originals, rng, rows)])
    return np.concatenate([real, null.separately(originals, rng)])


def shadowed_training_set(
    sample: TrainingSet, null: Null, rows: Indices, plan: Plan, rng: np.random.Generator
) -> TrainingSet:
    """Return these rows of the plan's columns, and then of their shadows."""
    if plan.columns is not None:
        sample, null = take_columns(sample, plan.columns), null.take(plan.columns)
    part = None if len(rows) == len(sample.y) else rows
    codes = np.ascontiguousarray(with_shadows(sample.codes, null, plan, rng, part))
    origins = np.arange(len(codes)) % len(sample.codes)
    described = sample._replace(
        codes=sample.codes[:0],
        n_bins=sample.n_bins[origins],
        categorical=sample.categorical[origins],
    )
    return (described if part is None else take_rows(described, part))._replace(codes=codes)


def shadowed_table(table: Table, null: Null, plan: Plan, rng: np.random.Generator) -> Table:
    """Return the table's columns and then their shadows, in memory."""
    shadows = [table.columns[j] for j in plan.shadow_origins(table.n_columns)]
    values = with_shadows(table.read().T, null, plan, rng)
    return Table.of(values.T, [*table.columns, *shadows])


def as_round(importances: Floats, n_real: int) -> Round:
    return Round(importances[..., :n_real], importances[..., n_real:])
