"""The honest score: select, shorten and fit on some rows, and score on others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from outshine.core.arrays import Indices
from outshine.core.errors import InputError
from outshine.core.parallel import run_tasks
from outshine.core.seeds import as_generator, draw_seeds
from outshine.data.problem import Problem
from outshine.models.measures import measures
from outshine.models.metrics import R2, Forecast
from outshine.models.named import describe_model
from outshine.models.scorecard import MANY_ROWS
from outshine.results.drivers import Drivers
from outshine.results.study import Stability, Validation
from outshine.stats.stability import chance_index, mean_overlap, nogueira_index
from outshine.validation.folds import CannotScoreError, ScoringPlan
from outshine.validation.procedure import Procedure

MAX_SHARE_KEPT = 0.9


class Choice(NamedTuple):
    """The positions of the selected columns, and of the short list if one is made."""

    selected: Indices
    listed: Indices | None


@dataclass(frozen=True, eq=False)
class Forecasts:
    """Each scored part's forecast by each set of columns. A list that does not apply is empty."""

    selected: Sequence[Forecast]
    listed: Sequence[Forecast]
    all_columns: Sequence[Forecast]
    random_columns: Sequence[Forecast]
    covariates: Sequence[Forecast]

    @property
    def final(self) -> Sequence[Forecast]:
        """Those that stand for the model that users get."""
        return self.listed or self.selected


def validate(
    procedure: Procedure,
    plan: ScoringPlan,
    final: Choice,
    drivers: Drivers | None = None,
    n_jobs: int | None = None,
) -> tuple[Validation, Forecasts]:
    """Score a procedure whose choices on all rows were `final` and `drivers`.

    Only a held-out table is scored with those; each fold makes its own.
    """
    seeds = draw_seeds(as_generator(procedure.seed), len(plan.folds))
    shared, items = (procedure, plan, final.listed is not None), list(enumerate(seeds))
    outcomes = run_tasks(_run_fold, shared, items, n_jobs, "Honest score")
    choices, parts = [choice for choice, _ in outcomes], [made for _, made in outcomes]
    if plan.held_out is not None:
        parts = [_forecasts(procedure, plan.problem, plan.held_out, final, seeds[0], {}, n_jobs)]
    forecasts = Forecasts(
        *([f for f in kind if f is not None] for kind in zip(*parts, strict=True))
    )
    validation = _summary(procedure, plan, forecasts)
    if plan.held_out is None and plan.card.n_independent < MANY_ROWS:
        validation = _allowing_for_missed_columns(validation, procedure, plan, final, choices)
    if len(choices) > 1:
        lists = [choice.listed for choice in choices if choice.listed is not None]
        validation = replace(
            validation,
            stability=_stability(plan, [choice.selected for choice in choices]),
            shortlist_stability=_stability(plan, lists, drivers) if lists else None,
        )
    return validation, forecasts


def _allowing_for_missed_columns(
    validation: Validation,
    procedure: Procedure,
    plan: ScoringPlan,
    final: Choice,
    choices: Sequence[Choice],
) -> Validation:
    """Raise the intervals' upper ends where the folds found fewer columns than all rows did.

    The final model may then do much better than theirs. Its own columns, refitted in each fold,
    have seen the test rows, so their score is one that it is unlikely to exceed by much.
    """
    if len(final.selected) <= np.mean([len(choice.selected) for choice in choices]):
        return validation
    take, best = plan.problem.take, plan.card.metric.best
    made = [procedure.forecast(take(a), take(b), final.selected) for a, b in plan.folds]
    hope = min(
        plan.card.score(made) + plan.card.standard_error(made), np.inf if best is None else best
    )

    def raised(interval: tuple[float, float]) -> tuple[float, float]:
        return interval[0], float(np.fmax(interval[1], hope))

    listed = validation.shortlist_interval
    return replace(
        validation,
        interval=raised(validation.interval),
        shortlist_interval=listed and raised(listed),
    )


def _run_fold(
    shared: tuple[Procedure, ScoringPlan, bool], item: tuple[int, int]
) -> tuple[Choice, list[Forecast | None]]:
    (procedure, plan, shortens), (fold, seed) = shared, item
    train, test = (plan.problem.take(rows) for rows in plan.folds[fold])
    try:
        selected, drivers = procedure.select_in_fold(train)
    except InputError as error:
        raise CannotScoreError(
            f"{procedure.chain.name} cannot run on a fold's {train.table.n_rows:,} training "
            f"rows. {error}"
        ) from error
    every, made, best_model = np.arange(train.table.n_columns), {}, None
    if plan.held_out is None:
        made[every.tobytes()] = procedure.forecast(train, test, every)
        best_model = made[every.tobytes()].model
    listed = None
    if shortens:
        listed = procedure.shorten(train, selected, drivers, 1, best_model, in_fold=True)[0]
    choice = Choice(selected, listed)
    return choice, _forecasts(procedure, train, test, choice, seed, made, 1) if made else []


def _forecasts(
    procedure: Procedure,
    train: Problem,
    test: Problem,
    choice: Choice,
    seed: int,
    made: dict[bytes, Forecast],
    n_jobs: int | None,
) -> list[Forecast | None]:
    """One for each field of `Forecasts`. `made` holds those known already, by their columns."""

    def using(columns: Indices | None) -> Forecast | None:
        if columns is None:
            return None
        if (key := np.sort(columns).tobytes()) not in made:
            made[key] = procedure.forecast(train, test, np.sort(columns), n_jobs)
        return made[key]

    every = np.arange(train.table.n_columns)
    random = as_generator(seed).choice(every, len(choice.selected), replace=False)
    none = None if train.covariates is None else every[:0]
    return [using(columns) for columns in (*choice, every, random, none)]


def _summary(procedure: Procedure, plan: ScoringPlan, made: Forecasts) -> Validation:
    card, target = plan.card, plan.problem.target
    selected, chance = card.estimate(made.selected), card.score(plan.naive)
    # The training mean scores below 0 in a fold, but an R² of 0 is still worth nothing.
    bar = max(chance, 0.0) if card.metric is R2 else chance
    validation = Validation(
        metric=card.metric.name,
        model=describe_model(procedure.model, target.task),
        scheme=plan.scheme,
        score=selected.score,
        interval=selected.interval,
        fold_scores=card.fold_scores(made.selected),
        shortlist_score=None,
        shortlist_interval=None,
        all_columns_score=card.score(made.all_columns),
        random_columns_score=card.score(made.random_columns),
        chance_score=chance,
        better_than_chance=bool(selected.interval[0] > bar),
        selection_loss=card.difference(made.all_columns, made.selected),
        measures=measures(Forecast.join(made.final), target),
        fold_models=tuple(forecast.model for forecast in made.final),
    )
    if made.listed:
        listed = card.estimate(made.listed)
        validation = replace(
            validation,
            shortlist_score=listed.score,
            shortlist_interval=listed.interval,
            shortlist_loss=card.difference(made.all_columns, made.listed),
        )
    if made.covariates:
        validation = replace(
            validation,
            covariates_score=card.score(made.covariates),
            gain_over_covariates=card.difference(made.selected, made.covariates),
        )
    return validation


def _stability(
    plan: ScoringPlan, choices: Sequence[Indices], drivers: Drivers | None = None
) -> Stability:
    """A member of a driver's set counts as chosen wherever any member of that set is."""
    table = plan.problem.table
    chosen = np.zeros((len(choices), table.n_columns), dtype=bool)
    for row, columns in zip(chosen, choices, strict=True):
        row[columns] = True
    shares = chosen.mean(axis=0)
    for names in drivers.names if drivers else ():
        lead, *others = members = [table.position[name] for name in names]
        chosen[:, lead] = chosen[:, members].any(axis=1)
        chosen[:, others], shares[members] = False, chosen[:, lead].mean()
    # When nearly all columns are kept, the index judges only the stray few that are not.
    index = nogueira_index(chosen) if chosen.mean() <= MAX_SHARE_KEPT else None
    chance = None
    if index is not None:
        chance = chance_index(chosen.mean(), mean_overlap([train for train, _ in plan.folds]))
    frequencies = {table.names[j]: float(shares[j]) for j in np.flatnonzero(shares)}
    scheme = f"the training rows of {len(choices)} folds"
    return Stability(index, chance, len(choices), scheme, frequencies)
