"""Which rows train and which are scored: settled, and checked, before anything is fitted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outshine.core.arrays import Indices
from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.data.dependence import RowDependence, merge_groups
from outshine.data.problem import Problem
from outshine.models.forecasting import naive_forecast
from outshine.models.metrics import Forecast, Metric
from outshine.models.scorecard import Scorecard
from outshine.prepare.splitting import RowSplit
from outshine.stats.splits import Split, forward_folds, make_folds

DEFAULT_FOLDS = 5
MIN_ROWS = 10
MIN_GROUPS = 3


class CannotScoreError(InputError):
    """The table is too small for a score, though it may be large enough for a selection."""


@dataclass(frozen=True, eq=False)
class ScoringPlan:
    """Folds of `problem`, and how to score them.

    With a `held_out` table the score comes from that alone, and the folds serve stability.
    """

    problem: Problem
    cv: Any
    folds: list[Split]
    held_out: Problem | None
    card: Scorecard
    naive: list[Forecast]
    split: RowSplit | None = None

    @property
    def scheme(self) -> str:
        """How the score is measured, in words."""
        if self.held_out is not None:
            return f"a held-out table of {self.held_out.table.n_rows:,} rows"
        if self.card.pooled:
            return f"{self.folds_in_words}, scored together"
        if lacking := len(self.folds) - len(self.card.fold_scores(self.naive)):
            return f"{self.folds_in_words}, less {lacking} with only one class"
        return self.folds_in_words

    @property
    def findings(self) -> tuple[Finding, ...]:
        """A warning if the user's own folds part rows that belong together."""
        groups = self.problem.dependence.groups
        is_forward = self.split is not None and self.split.order is not None
        if groups is None or self.held_out is not None or is_forward:
            return ()
        if not any(np.isin(groups[test], groups[train]).any() for train, test in self.folds):
            return ()
        message = (
            "The folds given put rows of one group, or copies of one row, on both sides, so the "
            "score may flatter the model on new groups. Keep each group on one side, or leave cv "
            "and --split out."
        )
        return (Finding("split-groups", None, message, in_verdict=True),)

    @property
    def folds_in_words(self) -> str:
        n_folds, dependence = len(self.folds), self.problem.dependence
        if hasattr(self.cv, "split"):
            return f"{n_folds} folds from {type(self.cv).__name__}"
        if isinstance(self.cv, list):
            return f"{n_folds} folds as given"
        if (split := self.split) is not None and split.test is not None:
            return f"the {split.test.sum():,} rows that {split.name!r} marks for testing"
        if split is not None and split.order is not None:
            return f"{n_folds} stretches of time, each predicted from earlier rows alone"
        if split is None and dependence.groups is None and dependence.time is not None:
            return f"{n_folds}-fold cross-validation in blocks of time"
        kind = "shuffled" if self.problem.target.strata is None else "stratified"
        return f"{kind} {n_folds}-fold cross-validation{self._kept_whole}"

    @property
    def _kept_whole(self) -> str:
        dependence = self.problem.dependence
        if self.split is not None:
            return " with each scaffold kept in one fold"
        if dependence.groups is None:
            return ""
        if dependence.group_column is not None:
            return f" with the rows of each {dependence.group_column!r} kept in one fold"
        sizes = np.bincount(dependence.groups)
        if (n_tied := sizes[sizes > 1].sum()) < len(dependence.groups) / 2:
            return f" with {n_tied:,} related rows kept beside their relatives"
        return f" with {len(sizes):,} groups kept whole"


def plan_scoring(
    problem: Problem,
    metric: Metric,
    cv: Any,
    held_out: Problem | None,
    rng: np.random.Generator,
    split: RowSplit | None = None,
) -> ScoringPlan:
    """`cv` is None, a count, a scikit-learn splitter or (train, test) pairs of row positions."""
    if split is not None:
        _check_split(split, cv, held_out)
    scored = as_split(problem, split)
    if held_out is None:
        _require_rows(scored)
    cv = DEFAULT_FOLDS if cv is None else cv
    if not np.isscalar(cv) and not hasattr(cv, "split"):
        cv = _given_folds(cv, problem.table.n_rows)
    if isinstance(cv, str):
        raise InputError(f"cv must be a number of folds or a scikit-learn splitter; got {cv!r}.")
    if split is not None and split.test is not None:
        folds = [(np.flatnonzero(~split.test), np.flatnonzero(split.test))]
    elif split is not None and split.order is not None:
        folds = forward_folds(split.order, cv)
    else:
        folds = make_folds(scored, cv, rng)
    _check_folds(folds)
    if held_out is None:
        naive = [naive_forecast(problem.take(train), problem.take(test)) for train, test in folds]
        card = Scorecard.over(metric, scored, [test for _, test in folds], naive)
    else:
        naive = [naive_forecast(problem, held_out)]
        card = Scorecard.over(metric, held_out, [np.arange(held_out.table.n_rows)], naive)
    if np.isnan(card.score(naive)):
        rows = "the folds' test rows" if held_out is None else "the held-out table"
        raise InputError(
            f"{metric.name} cannot be computed on {rows}, where the target may have too few "
            "values or classes. Score other rows, or choose another metric."
        )
    return ScoringPlan(problem, cv, folds, held_out, card, naive, split)


def locate_folds(cv: Any, origin: Indices | None) -> Any:
    """Turn pairs of positions in the table as given into positions among the rows that are used."""
    if origin is None or not isinstance(cv, list | tuple):
        return cv

    def locate(given: Any) -> Indices:
        rows = np.asarray(given)
        return np.flatnonzero(np.isin(origin, np.flatnonzero(rows) if rows.dtype == bool else rows))

    return [tuple(map(locate, pair)) if np.iterable(pair) else pair for pair in cv]


def as_split(problem: Problem, split: RowSplit | None) -> Problem:
    """The problem with the units that the score treats as independent. The test never sees it."""
    if split is None or split.test is not None:
        return problem
    groups = problem.dependence.groups
    if split.groups is not None:
        groups = merge_groups(groups, split.groups)
    return replace(problem, dependence=RowDependence(groups, split.order))


def _check_split(split: RowSplit, cv: Any, held_out: Problem | None) -> None:
    takes_cv = cv is None or (np.isscalar(cv) and split.test is None)
    if held_out is not None or not takes_cv:
        other = "--folds (cv=)" if held_out is None else "--held-out"
        raise InputError(
            f"--split {split.name} and {other} both say which rows are scored. Leave one out."
        )


def _require_rows(problem: Problem) -> None:
    n_rows, groups = problem.table.n_rows, problem.dependence.groups
    if n_rows < MIN_ROWS:
        raise CannotScoreError(f"A score needs at least {MIN_ROWS} rows; there are {n_rows}.")
    if groups is not None and groups.max() + 1 < MIN_GROUPS:
        raise CannotScoreError(
            f"A score needs at least {MIN_GROUPS} groups; there are {groups.max() + 1}."
        )


def _given_folds(cv: Any, n_rows: int) -> list[Split]:
    rows = np.arange(n_rows)
    try:
        return [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in cv]
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(
            "cv must be a number of folds, a scikit-learn splitter, or (train, test) pairs of "
            f"positions among the {n_rows:,} rows used: {error}"
        ) from error


def _check_folds(folds: list[Split]) -> None:
    if not folds:
        raise InputError("cv gives no folds. Give a number of folds, or another splitter.")
    for number, (train, test) in enumerate(folds, 1):
        if not len(train) or not len(test) or np.isin(test, train).any():
            raise InputError(
                f"Fold {number} of cv must have training rows, test rows, and no row in both."
            )
