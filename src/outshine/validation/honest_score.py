"""The honest score: select, shorten and fit on some rows, and score on others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from outshine.core.arrays import Indices
from outshine.core.errors import InputError
from outshine.core.parallel import run_tasks
from outshine.core.seeds import as_generator, draw_seeds
from outshine.data.problem import Problem
from outshine.models.metrics import R2, Forecast
from outshine.models.named import describe_model
from outshine.results.study import Stability, Validation
from outshine.stats.stability import chance_index, mean_overlap, nogueira_index
from outshine.validation.folds import CannotScoreError, ScoringPlan
from outshine.validation.procedure import Procedure, positions

MAX_SHARE_KEPT = 0.9


@dataclass(frozen=True, eq=False)
class Outcome:
    """What one fold selected, and the forecasts of its test rows by each set of columns."""

    columns: Indices
    selected: Forecast
    shortlist: Forecast | None
    all_columns: Forecast
    random_columns: Forecast


class FoldWork(NamedTuple):
    procedure: Procedure
    plan: ScoringPlan
    shortens: bool


def validate(
    procedure: Procedure,
    plan: ScoringPlan,
    selected: list[str],
    shortlist: list[str] | None,
    n_jobs: int | None,
) -> Validation:
    """Score a procedure. `selected` and `shortlist` are its choices on all rows.

    Only a held-out table is scored with those; each fold makes its own. If `shortlist` is None,
    no short list is scored.
    """
    job, problem = FoldWork(procedure, plan, shortlist is not None), plan.problem
    seeds = draw_seeds(as_generator(procedure.seed), len(plan.folds))
    if plan.held_out is None:
        outcomes = run_tasks(_run_fold, job, list(enumerate(seeds)), n_jobs, "Honest score")
        choices = [outcome.columns for outcome in outcomes]
    else:
        choices = run_tasks(_select_in_fold, job, range(len(plan.folds)), n_jobs, "Stability")
        short = None if shortlist is None else positions(problem, shortlist)
        rows = problem, plan.held_out
        outcomes = [
            _outcome(procedure, rows, positions(problem, selected), short, seeds[0], n_jobs)
        ]
    return _summary(job, outcomes, _stability(plan, choices))


def _select_in_fold(job: FoldWork, fold: int) -> Indices:
    train = job.plan.problem.take(job.plan.folds[fold][0])
    try:
        return job.procedure.select(train)
    except InputError as error:
        raise CannotScoreError(
            f"{job.procedure.chain.name} cannot run on a fold's {train.table.n_rows:,} training "
            f"rows. {error}"
        ) from error


def _run_fold(job: FoldWork, item: tuple[int, int]) -> Outcome:
    fold, seed = item
    train, test = (job.plan.problem.take(rows) for rows in job.plan.folds[fold])
    columns = _select_in_fold(job, fold)
    short = columns if job.shortens else None
    if job.shortens and len(columns) > 1 and train.target.varies:
        short = columns[job.procedure.shortener().choose(train.take(columns=columns))]
    return _outcome(job.procedure, (train, test), columns, short, seed, n_jobs=1)


def _outcome(
    procedure: Procedure,
    rows: tuple[Problem, Problem],
    columns: Indices,
    short: Indices | None,
    seed: int,
    n_jobs: int | None,
) -> Outcome:
    made: dict[bytes, Forecast] = {}

    def using(chosen: Indices) -> Forecast:
        if (key := chosen.tobytes()) not in made:
            made[key] = procedure.forecast(*rows, chosen, n_jobs)
        return made[key]

    every = np.arange(rows[0].table.n_columns)
    random = np.sort(as_generator(seed).choice(every, len(columns), replace=False))
    shortlist = None if short is None else using(short)
    return Outcome(columns, using(columns), shortlist, using(every), using(random))


def _summary(job: FoldWork, outcomes: Sequence[Outcome], stability: Stability) -> Validation:
    card = job.plan.card
    forecasts = [outcome.selected for outcome in outcomes]
    selected = card.estimate(forecasts)
    shortened = [outcome.shortlist for outcome in outcomes if outcome.shortlist is not None]
    short = card.estimate(shortened) if shortened else None
    chance = card.score(job.plan.naive)
    # The training mean scores below 0 in a fold, but an R² of 0 is still worth nothing.
    bar = max(chance, 0.0) if card.metric is R2 else chance
    return Validation(
        metric=card.metric.name,
        model=describe_model(job.procedure.model),
        scheme=job.plan.scheme,
        score=selected.score,
        interval=selected.interval,
        fold_scores=card.fold_scores(forecasts),
        shortlist_score=short.score if short else None,
        shortlist_interval=short.interval if short else None,
        all_columns_score=card.score([outcome.all_columns for outcome in outcomes]),
        random_columns_score=card.score([outcome.random_columns for outcome in outcomes]),
        chance_score=chance,
        better_than_chance=bool(selected.interval[0] > bar),
        stability=stability,
    )


def _stability(plan: ScoringPlan, choices: Sequence[Indices]) -> Stability:
    names = plan.problem.table.names
    chosen = np.zeros((len(choices), len(names)), dtype=bool)
    for row, columns in zip(chosen, choices, strict=True):
        row[columns] = True
    # When nearly all columns are kept, the index judges only the stray few that are not.
    index = nogueira_index(chosen) if chosen.mean() <= MAX_SHARE_KEPT else None
    chance = None
    if index is not None:
        chance = chance_index(chosen.mean(), mean_overlap([train for train, _ in plan.folds]))
    shares = chosen.mean(axis=0)
    frequencies = {names[j]: float(shares[j]) for j in np.flatnonzero(shares)}
    scheme = f"the training rows of {len(choices)} folds"
    return Stability(index, chance, len(choices), scheme, frequencies)
