"""How long a short list must be: its score at each length, in folds of the rows given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError
from outshine.core.parallel import run_tasks
from outshine.core.seeds import as_generator
from outshine.data.problem import Problem
from outshine.importance.rounds import sample_rows
from outshine.models.forecasting import naive_forecast, nested_forecasts
from outshine.models.metrics import Forecast
from outshine.models.predictor import choose_model
from outshine.models.scorecard import Scorecard, jackknife_error
from outshine.models.sklearn_scorers import make_metric
from outshine.selectors.list_orders import by_elimination, by_forward_selection, list_penalty
from outshine.stats.moments import uniform_columns
from outshine.stats.splits import Split, make_folds

# A loss under this share of what the best list gains over chance is not worth more columns.
NEGLIGIBLE = 0.007
# Past the leads that the drivers' own model needs, a loss must be this many times as large. The
# forest's luck would otherwise decide the length.
PAST_LEADS = 1.5
# Beyond this length, each doubling must add this share of the gain over chance.
SHORT, PRICE_OF_DOUBLING = 30, 0.025
# No list is longer unless it is asked for. The verdict then says what it loses.
LONGEST = 500
# Each length tried is about this many times the last.
GROWTH = 1.3
# The error of a loss need only be rough.
JACKKNIFE_BLOCKS = 25
# More rows than this change no list, as the forest's trees draw fewer still.
MAX_ROWS, MAX_CELLS, MIN_ROWS = 30_000, 30_000_000, 5_000


@dataclass(frozen=True, eq=False)
class Curve:
    """The folds' forecasts at each length, shortest first."""

    card: Scorecard
    sizes: Indices
    forecasts: Sequence[Sequence[Forecast]]
    chance: float

    @cached_property
    def scores(self) -> Floats:
        return np.array([self.card.score(each) for each in self.forecasts])

    @cached_property
    def errors(self) -> Floats:
        return np.array([self.card.standard_error(each) for each in self.forecasts])

    def shortest(self, at_least: int = 0, price: float = 0.0) -> int:
        """The least length whose loss against the best is negligible, or within its own error."""
        if np.isnan(self.scores).all():  # nothing shows that a column can be spared
            return int(self.sizes[-1])
        gain = abs(np.nanmax(self.scores) - self.chance)
        worth = self.scores - price * gain * np.log2(np.maximum(self.sizes / SHORT, 1))
        best, without = int(np.nanargmax(worth)), self.card.scores_without_each_block
        reference, excess = without(self.forecasts[best]), []
        places = np.flatnonzero(self.sizes >= min(at_least, self.sizes[best]))
        for k in places.tolist():
            error = jackknife_error(reference - without(self.forecasts[k]))
            allowed = max(NEGLIGIBLE * gain, error) * (PAST_LEADS if at_least else 1)
            excess.append(np.nan_to_num(worth[best] - worth[k] - allowed, nan=np.inf))
            if excess[-1] <= 0:
                break
        # Between two lengths that were tried, the loss is taken to fall evenly.
        tried = self.sizes[places[: len(excess)]]
        return max(at_least, int(np.ceil(np.interp(0, excess[::-1][:2], tried[::-1][:2]) - 1e-9)))


@dataclass(frozen=True, eq=False)
class ListSearch:
    """The list starts with `forced`, goes on with `leads` in their order, and then takes others.

    `favoured` are the columns known to matter, if the problem has others too. All are positions.
    The first `n_needed` leads are on the list unless `size` is given. Without `whole_curve`, no
    shorter list than that is scored.
    """

    problem: Problem
    forced: Indices
    leads: Indices
    favoured: Indices | None = None
    size: int | None = None
    model: Any = None
    metric: Any = None
    cv: Any = 3
    n_trees: int = 30
    seed: int = 0
    n_needed: int = 0
    whole_curve: bool = True
    penalty: float = 1.0

    def run(self, n_jobs: int | None = 1) -> tuple[Indices, int, Curve]:
        """Return the varying columns in the list's order, the list's length, and its curve."""
        problem, rng = self.problem, as_generator(self.seed)
        if np.isscalar(self.cv):
            limit = np.clip(MAX_CELLS // problem.table.n_columns, MIN_ROWS, MAX_ROWS)
            problem = problem.take(sample_rows(problem, int(limit), rng))
        folds = make_folds(problem, self.cv, rng)
        if not folds or not all(len(train) and len(test) for train, test in folds):
            raise InputError(
                "The short list needs folds with both training and test rows. Give it more rows "
                "or groups, or another cv."
            )
        model = choose_model(self.model, problem, self.seed)
        search = replace(self, problem=problem, model=model)
        if search._is_linear:
            if problem.table.n_rows * problem.table.n_columns <= MAX_CELLS:
                # Every fold and length reads values, and from a file each reading decodes them.
                problem = replace(problem, table=problem.table.in_memory(n_jobs))
            search = replace(search, problem=problem, penalty=list_penalty(problem, self.seed))
        pool = _distinct(self._head, np.flatnonzero(~uniform_columns(problem.table)))
        order, size, curve = search._explore(pool if len(pool) else np.arange(1), folds, n_jobs)
        return order, int(np.clip(size, curve.sizes[0], len(order))), curve

    @property
    def _head(self) -> Indices:
        return _distinct(self.forced, self.leads)

    @property
    def _at_least(self) -> int:
        return len(_distinct(self.forced, self.leads[: self.n_needed])) if self.n_needed else 0

    @property
    def _is_linear(self) -> bool:
        return self.model in ("linear", "pls")

    def _explore(
        self, pool: Indices, folds: list[Split], n_jobs: int | None
    ) -> tuple[Indices, int, Curve]:
        head = self._head
        if len(self.leads) and not self._is_linear:
            # Elimination is slow, and seldom needed: first see whether the leads will do.
            likely = _distinct(head, pool if self.favoured is None else self.favoured)
            order, ends = _distinct(likely, pool), [len(likely), len(pool)]
            curve = self._curve(order, [*self._sizes(len(head)), *ends], folds, n_jobs, fixed=True)
            if (needed := self.size or curve.shortest(self._at_least)) <= len(head):
                return order, needed, curve
            if needed <= len(likely):
                pool = likely
        longest = min(len(pool), max(LONGEST, self.size or 0, self._at_least, len(self.forced)))
        curve = self._curve(pool, self._sizes(longest), folds, n_jobs, fixed=False)
        needed = self.size or curve.shortest(self._at_least, PRICE_OF_DOUBLING)
        return self._order(self.problem, pool, head), needed, curve

    def _order(self, problem: Problem, pool: Indices, head: Indices) -> Indices:
        """`head` is the start of `pool`."""
        part, places = problem.take(columns=pool), np.arange(len(head))
        if not problem.target.varies:
            return pool
        if self._is_linear:
            return pool[by_forward_selection(part, places, self.penalty)]
        return pool[by_elimination(part, places, self.n_trees, self.seed)]

    def _sizes(self, longest: int) -> list[int]:
        needed = self.size or self._at_least
        sizes = [max(1, len(self.forced), 0 if self.whole_curve else min(needed, longest))]
        while (size := sizes[-1]) < longest:
            sizes.append(min(longest, max(size + 1, round(size * (GROWTH if size < SHORT else 2)))))
        return [*sizes, needed] if sizes[0] < needed < longest else sizes

    def _curve(
        self, pool: Indices, sizes: list[int], folds: list[Split], n_jobs: int | None, fixed: bool
    ) -> Curve:
        sizes, problem = sorted(set(sizes), reverse=True), self.problem
        paths = run_tasks(_follow_path, (self, pool, sizes, fixed), folds, n_jobs, "Short list")
        naive = [naive_forecast(problem.take(train), problem.take(test)) for train, test in folds]
        metric, tests = make_metric(self.metric, problem), [test for _, test in folds]
        card = Scorecard.over(metric, problem, tests, naive, JACKKNIFE_BLOCKS)
        # A length counts if the model could be fitted at it in every fold.
        forecasts = list(zip(*paths, strict=False))[::-1]
        return Curve(card, np.array(sizes[: len(forecasts)][::-1]), forecasts, card.score(naive))


def _follow_path(
    shared: tuple[ListSearch, Indices, list[int], bool], fold: Split
) -> list[Forecast]:
    """Order the columns on a fold's training rows, and forecast its test rows at every length."""
    search, order, sizes, fixed = shared
    train, test = (search.problem.take(rows) for rows in fold)
    if not fixed:
        # The leads saw the test rows, which would flatter a linear model on a wide table.
        order = search._order(train, order, search.forced if search._is_linear else search._head)
    forecasts = nested_forecasts(
        search.model, train, test, order, sizes, search.seed, search.n_trees
    )
    if search.size and len(forecasts) < len(sizes) and sizes[len(forecasts)] >= search.size:
        # The model cannot be fitted at the length asked for. Alone, that fit raises its reason.
        nested_forecasts(search.model, train, test, order, [search.size], search.seed)
    return forecasts


def _distinct(*parts: Indices) -> Indices:
    return np.array(list(dict.fromkeys(np.concatenate(parts).tolist())), dtype=np.intp)
