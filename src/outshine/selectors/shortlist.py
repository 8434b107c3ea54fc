"""The fewest columns that predict about as well as all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import InputError, check_count, find_name
from outshine.core.parallel import run_tasks
from outshine.core.seeds import RandomState, as_generator, draw_seed
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem
from outshine.forest.binning import Bins, Codes, bin_table
from outshine.forest.forest import (
    gain_importance,
    grow_forest,
    make_training_set,
    predict_codes,
    take_columns,
    target_scale,
)
from outshine.forest.presets import elimination_settings
from outshine.forest.trees import Trees
from outshine.models.forecasting import (
    as_forecast,
    check_model,
    forecast,
    naive_forecast,
)
from outshine.models.metrics import Forecast, Metric
from outshine.models.scorecard import Scorecard
from outshine.models.sklearn_scorers import make_metric
from outshine.results.selection import CONFIRMED, FORCED, REJECTED, Selection
from outshine.selectors.base import RowAwareSelector
from outshine.stats.diversity import order_by_novelty
from outshine.stats.splits import Split, make_folds


@dataclass(eq=False, repr=False)
class ShortlistSelector(RowAwareSelector):
    """Keep the fewest columns that predict within one standard error of all of them.

    The built-in forest drops its weakest columns a few at a time, and discounts a column that
    resembles a stronger one. That elimination is repeated in each of `cv` folds, where
    `estimator` (by default the forest) is scored with `metric` at every size. The choice is
    heuristic, and keeps at least one column: run it on columns already known to matter.

    `size` fixes the length of the list instead. Columns in `keep`, by name or position, are on
    the list whatever its size, and count toward it.

    After `fit`, `sizes_`, `scores_` and `errors_` give the score and its standard error at each
    size tried, and `ranking_` is 1 for the column that lasted longest.
    """

    size: int | None = None
    _: KW_ONLY
    estimator: Any = None
    task: str = "auto"
    metric: Any = None
    cv: Any = 3
    keep: Sequence[str | int] = ()
    n_trees: int = 30
    time: TimeOption = None
    random_state: RandomState = None
    n_jobs: int | None = None
    verbose: bool = False

    def choose(self, problem: Problem) -> Mask:
        """Return what `fit_problem` would keep, without the cost of every size's error."""
        search, curve = self._explore(problem)
        size = self._settled_size(curve)
        return search.ranking(size, self.n_jobs) <= size

    def _select(self, problem: Problem) -> Selection:
        search, curve = self._explore(problem)
        size = self._settled_size(curve)
        self.sizes_, self.scores_ = curve.sizes, curve.scores
        self.errors_ = np.array([curve.card.standard_error(each) for each in curve.forecasts])
        self.ranking_ = search.ranking(size, self.n_jobs)
        return self._record(problem, search.forced, size, curve.card.metric)

    def _explore(self, problem: Problem) -> tuple["Search", "Curve"]:
        if self.size is not None:
            check_count("size", self.size)
        check_count("n_trees", self.n_trees)
        check_model(self.estimator, problem)
        metric = make_metric(self.metric, problem)
        rng = as_generator(self.random_state)
        folds = make_folds(problem, self.cv, rng)
        if not folds or not all(len(train) and len(test) for train, test in folds):
            raise InputError(
                "The short list needs folds with both training and test rows. Give it more rows "
                "or groups, or another cv."
            )
        forced = _forced(self.keep, problem.table.names)
        bins, codes = bin_table(problem.table, self.n_jobs)
        search = Search(
            problem, bins, codes, forced, self.size, self.estimator, self.n_trees, draw_seed(rng)
        )
        paths = run_tasks(_follow_path, search, folds, self.n_jobs, "Short list")
        naive = [naive_forecast(problem.take(train), problem.take(test)) for train, test in folds]
        card = Scorecard.over(metric, problem, [test for _, test in folds], naive)
        # A size counts if the model could be fitted at it in every fold.
        forecasts = list(zip(*paths, strict=False))[::-1]
        return search, Curve(card, np.array(search.sizes[: len(forecasts)][::-1]), forecasts)

    def _settled_size(self, curve: "Curve") -> int:
        if self.size is not None:
            return int(np.clip(self.size, curve.sizes[0], curve.sizes[-1]))
        scores = curve.scores
        enough = scores >= scores[-1] - curve.card.standard_error(curve.forecasts[-1])
        # Where the rows allow no score, nothing shows that a column can be spared.
        return int(curve.sizes[enough.argmax() if enough.any() else -1])

    def _record(self, problem: Problem, forced: Mask, size: int, metric: Metric) -> Selection:
        support, ranking = self.ranking_ <= size, self.ranking_.astype(np.float64)
        rule = f"{size:,} that predict about as well as all {len(support):,}"
        if self.size is not None:
            rule = f"{size:,} that lasted longest"
        decisions = np.where(forced, FORCED, np.where(support, CONFIRMED, REJECTED)).tolist()
        reasons = {
            FORCED: "Forced onto the list.",
            CONFIRMED: f"Among the {rule}.",
            REJECTED: f"Not among the {rule}.",
        }
        return Selection(
            method="shortlist",
            names=problem.table.names,
            decisions=tuple(decisions),
            reasons=tuple(reasons[decision] for decision in decisions),
            support=support,
            evidence={"score": -ranking, "ranking": ranking},
            details={
                "metric": metric.name,
                "sizes": self.sizes_.tolist(),
                "scores": self.scores_,
                "errors": self.errors_,
            },
        )


@dataclass(frozen=True, eq=False)
class Curve:
    """The folds' forecasts at each size, smallest first."""

    card: Scorecard
    sizes: Indices
    forecasts: Sequence[Sequence[Forecast]]

    @property
    def scores(self) -> Floats:
        return np.array([self.card.score(each) for each in self.forecasts])


@dataclass(frozen=True, eq=False)
class Search:
    """Backward elimination on a table that is binned once."""

    problem: Problem
    bins: Bins
    codes: Codes
    forced: Mask
    asked: int | None
    estimator: Any
    n_trees: int
    seed: int

    @property
    def sizes(self) -> list[int]:
        """Halve a long list, and take a quarter off a short one."""
        sizes, smallest = [len(self.forced)], max(1, int(self.forced.sum()))
        while (size := sizes[-1]) > smallest:
            sizes.append(max(smallest, size // 2 if size >= 50 else size - max(1, size // 4)))
        if self.asked is not None and smallest <= self.asked <= sizes[0]:
            sizes.append(int(self.asked))
        return sorted(set(sizes), reverse=True)

    def eliminate(
        self, rows: Indices, n_jobs: int | None = 1
    ) -> Iterator[tuple[Indices, list[Trees]]]:
        """Yield, at each size, the columns left (strongest first) and their forest."""
        codes = np.ascontiguousarray(self.codes[:, rows])
        sample = make_training_set(self.problem.take(rows), self.bins, codes)
        ranked = np.arange(len(self.forced))
        for size in self.sizes:
            columns = np.sort(ranked[:size])
            part = take_columns(sample, columns)
            # A wide table needs more trees for every column to be tried.
            n_trees = round(self.n_trees * max(1, size / 200) ** 0.5)
            trees = grow_forest(part, elimination_settings(part), n_trees, self.seed, n_jobs)
            gains, forced = gain_importance(trees, size), self.forced[columns]
            ranked = columns[order_by_novelty(gains, part.codes, ~part.categorical, forced)]
            yield ranked, trees

    def ranking(self, size: int, n_jobs: int | None) -> Indices:
        """Each column's place, from 1, when all rows are used to get down to `size`."""
        places = np.empty(len(self.forced), dtype=np.intp)
        for ranked, _ in self.eliminate(np.arange(self.problem.table.n_rows), n_jobs):
            places[ranked] = np.arange(1, len(ranked) + 1)
            if len(ranked) <= size:
                break
        return places


def _follow_path(search: Search, fold: Split) -> list[Forecast]:
    """Eliminate on a fold's training rows, and forecast its test rows at every size."""
    train, test = (search.problem.take(rows) for rows in fold)
    test_codes = np.ascontiguousarray(search.codes[:, fold[1]])
    forecasts = []
    for ranked, trees in search.eliminate(fold[0]):
        columns = np.sort(ranked)
        if search.estimator in (None, "forest"):
            mean = predict_codes(trees, test_codes[columns])
            predicted = mean if train.target.classes else mean[:, 0] * target_scale(train)
            forecasts.append(as_forecast(predicted, train, test))
            continue
        narrow = train.take(columns=columns), test.take(columns=columns)
        try:
            forecasts.append(forecast(search.estimator, *narrow, search.seed))
        except InputError:
            if not forecasts or len(columns) >= (search.asked or np.inf):
                raise
            break  # too few columns for this model, as for PLS with more components than that
    return forecasts


def _forced(keep: Sequence[str | int], names: tuple[str, ...]) -> Mask:
    forced = np.zeros(len(names), dtype=bool)
    for column in [keep] if isinstance(keep, str | int) else keep:
        if isinstance(column, str):
            forced[names.index(find_name(column, names))] = True
        elif isinstance(column, int | np.integer) and 0 <= column < len(names):
            forced[column] = True
        else:
            raise InputError(
                f"keep must hold column names, or positions below {len(names)}; got {column!r}."
            )
    return forced
