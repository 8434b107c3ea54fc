"""Lets the published methods' rounds look where the shadow test does: within groups, and earlier.

A column must pass both, so what only the shadow test could see would otherwise be rejected.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.data.dependence import RowDependence
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.forest.presets import Preset
from outshine.importance.rounds import WHOLE_TABLE, Plan, Round, Source
from outshine.importance.sources import make_source
from outshine.nulls.nuisance import recent_past
from outshine.nulls.views import View, views_of


@dataclass(frozen=True, eq=False)
class BestOfSources:
    """Each column, and each shadow, scores its best among several views of the same columns."""

    sources: list[Source]

    @property
    def signed(self) -> bool:
        return self.sources[0].signed

    @property
    def description(self) -> str:
        return self.sources[0].description

    def draw_round(self, seed: int, plan: Plan = WHOLE_TABLE) -> Round:
        return _best_of([source.draw_round(seed, plan) for source in self.sources])

    def draw_trees(self, seed: int, model_seed: int, plan: Plan) -> Round:
        return _best_of([source.draw_trees(seed, model_seed, plan) for source in self.sources])


def wider_source(
    problem: Problem,
    estimator: Any,
    importance: str,
    n_trees: int | None,
    n_jobs: int | None,
    settings: Preset,
) -> Source:
    """Like `make_source`. An estimator gets no further views, here or in the shadow test."""
    views = [problem] if estimator is not None else [problem, *_further_views(problem)]
    sources = [make_source(v, estimator, importance, n_trees, n_jobs, settings) for v in views]
    return sources[0] if len(sources) == 1 else BestOfSources(sources)


def _further_views(problem: Problem) -> Iterator[Problem]:
    table, groups = problem.table, problem.dependence.groups
    for place in range(len(recent_past(problem, np.zeros((table.n_rows, 1))))):
        yield replace(
            problem, table=_DerivedStore(table, partial(_earlier, problem, place)).as_table()
        )
    if groups is not None:
        main, further = views_of(problem)
        if view := next((each for each in [main, *further] if each and each.is_within), None):
            within = _DerivedStore(table, partial(_within_groups, view)).as_table()
            yield Problem(within, view.target, view.weights, RowDependence(groups))


@dataclass(frozen=True, eq=False)
class _DerivedStore:
    """Derives numeric columns as they are read, so that no view holds the table as floats."""

    table: Table
    derive: Callable[[Table], Floats]

    def read(self, rows: Indices | None, columns: Indices) -> Floats:
        block, numeric = self.table.read(columns), ~self.table.categorical[columns]
        if numeric.any():
            block[:, numeric] = self.derive(self.table.take(columns=columns[numeric]))
        return block if rows is None else np.asfortranarray(block[rows])

    def as_table(self) -> Table:
        return Table.over(self, self.table.columns, self.table.n_rows)


def _earlier(problem: Problem, place: int, table: Table) -> Floats:
    return recent_past(problem, table.read(), place + 1)[place]


def _within_groups(view: View, table: Table) -> Floats:
    terms = view.terms_of(table, np.arange(table.n_columns), minor=False)
    return terms.values[:, : table.n_columns]


def _best_of(rounds: list[Round]) -> Round:
    """Compare the views in units of their own shadows, and answer in those of the first."""
    sizes = [np.sqrt(np.mean(each.shadow**2)) or 1.0 for each in rounds]
    real, shadow = (
        np.max([part * sizes[0] / size for part, size in zip(side, sizes, strict=True)], axis=0)
        for side in zip(*rounds, strict=True)
    )
    return Round(real, shadow)
