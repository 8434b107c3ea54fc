"""What each of a few columns does to the target, by one additive model of them all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from outshine.core.arrays import Floats, Indices
from outshine.core.seeds import as_generator
from outshine.data.problem import Problem
from outshine.data.table import Column, Table
from outshine.data.target import Classes, Survival
from outshine.nulls.nuisance import nuisance_basis
from outshine.results.effects import Contrast, Direction, Effect, HazardRatio, Observed
from outshine.stats.cox_regression import kaplan_meier
from outshine.validation.additive_model import (
    count_informative,
    fit_terms,
    outcome_of,
    response_of,
    signs_beyond,
    weights_of,
)
from outshine.validation.terms import MIN_ROWS, Term, bend_where_needed, own_shares

# A mean over this many rows is known to within a hundredth of a standard deviation.
MAX_ROWS = 20_000
# The target's past needs unbroken rows, and a hundred terms of this many take 80 MB.
MAX_TIMED_ROWS = 100_000
# Long lists get fewer rows and straighter lines, so that a fit stays under about a second.
MAX_CELLS = 2_000_000
MIN_SAMPLE = 2_000
# Nobody reads the sizes of a longer list, and its fit would take longer than the selection.
MAX_DESCRIBED = 50
# The customary least number of rows, or of events, for each coefficient.
ROWS_PER_COEFFICIENT = 10
# With fewer, one model of a whole list is mostly noise, and each column is fitted on its own.
MIN_ROWS_PER_COLUMN = 5
# A column with less variance of its own cannot move while the others stay fixed: given the areas
# of both floors, a house's living area would seem to lower its price.
MIN_OWN_SHARE = 0.02
# A curve that gives back more than this share of its climb, or of its fall, has no one direction.
MAX_REVERSAL = 0.5
# A rarer level is drawn, but does not set the size of a category's effect.
MIN_LEVEL_SHARE = 0.01
N_STRETCHES, N_LEVELS = 10, 12
N_SURVIVAL_STRETCHES, N_SURVIVAL_LEVELS, N_TIMES = 3, 4, 81


def describe_effects(
    problem: Problem, names: Sequence[str], seed: int, n_jobs: int | None, *, n_leads: int = 0
) -> tuple[Effect, ...]:
    """Describe each named column, with the others and the covariates held fixed.

    The first `n_leads` names are the drivers' leads. They are held against each other only, so
    that a look-alike further down the list cannot blur them; and under time also against trend,
    cycles and the target's past, as they were when they were found. Past the first 50 others, a
    column gets only a direction.
    """
    if not names:
        return ()
    part = problem.take(columns=np.array([problem.table.position[name] for name in names]))
    n_described = min(len(names), n_leads + MAX_DESCRIBED)
    limit = min(MAX_ROWS, max(MAX_CELLS // n_described, MIN_SAMPLE))
    effects = []
    if n_leads:
        leads, is_timed = part.take(columns=np.arange(n_leads)), part.dependence.time is not None
        leads = _beyond_time(leads) if is_timed else leads
        effects += _effects(_sampled(leads, limit, seed, n_jobs), 0, straight_covariates=is_timed)
    if n_leads == len(names):
        return tuple(effects)
    others, sample = range(n_leads, n_described), _sampled(part, limit, seed, n_jobs)
    if count_informative(sample) < MIN_ROWS_PER_COLUMN * n_described:
        for j in others:
            effects += _effects(sample.take(columns=np.r_[:n_leads, j]), n_leads)
    elif others:
        effects += _effects(sample.take(columns=np.arange(n_described)), n_leads)
    if n_described < len(names):
        rest = sample.table.take(columns=np.arange(n_described, len(names)))
        signs = signs_beyond(sample.take(columns=np.arange(n_leads)), rest)
        effects += map(_direction_only, rest.columns, signs)
    return tuple(effects)


def _direction_only(column: Column, sign: float) -> Effect:
    direction: Direction = "up" if sign > 0 else "down" if sign < 0 else "mixed"
    return Effect(column.name, "by level" if column.kind == "category" else direction, column.kind)


def _beyond_time(problem: Problem) -> Problem:
    """The latest rows, with what time and the covariates explain as their covariates."""
    time = problem.dependence.time
    assert time is not None
    if len(time) > MAX_TIMED_ROWS:
        problem = problem.take(np.sort(np.argsort(time, kind="stable")[-MAX_TIMED_ROWS:]))
    if (basis := nuisance_basis(problem)) is None:
        return problem
    columns = [Column(f"term {k}") for k in range(basis.shape[1])]
    return replace(problem, covariates=Table.of(basis, columns))


def _sampled(problem: Problem, limit: int, seed: int, n_jobs: int | None) -> Problem:
    """About `limit` rows, weighted to stand for all. A rare class or event keeps its few."""
    n_rows, strata = problem.table.n_rows, problem.target.strata
    weights = np.ones(n_rows) if problem.weights is None else problem.weights
    if n_rows <= limit:
        return problem
    sizes = np.array([n_rows]) if strata is None else np.bincount(strata)
    chances = np.minimum(limit / len(sizes) / np.maximum(sizes, 1), 1)
    chance = np.broadcast_to(chances if strata is None else chances[strata], n_rows)
    weighted = replace(problem, weights=weights / chance)
    sample = weighted.take(as_generator(seed).random(n_rows) < chance)
    return replace(sample, table=sample.table.in_memory(n_jobs))


def _effects(problem: Problem, first: int, *, straight_covariates: bool = False) -> list[Effect]:
    """Describe the columns from `first` on, given the others where that makes sense."""
    table = problem.table
    shares = own_shares([Term.of(each, table.column(j), 2) for j, each in enumerate(table.columns)])
    effects = _joint_effects(problem, first, straight_covariates)
    for j in np.flatnonzero(shares[first:] < MIN_OWN_SHARE):
        [alone] = _joint_effects(
            problem.take(columns=np.array([first + j])), 0, straight_covariates
        )
        effects[j] = replace(alone, others_fixed=False)
    return effects


def _joint_effects(problem: Problem, first: int, straight_covariates: bool) -> list[Effect]:
    target, table = problem.target, problem.with_covariates_as_columns().table
    wanted = range(first, problem.table.n_columns)
    lines = [
        replace(
            Term.of(each, table.column(j), 2), straight=straight_covariates and j >= wanted.stop
        )
        for j, each in enumerate(table.columns)
    ]
    room = min(count_informative(problem) // ROWS_PER_COEFFICIENT, MAX_CELLS // table.n_rows)
    terms = bend_where_needed(
        lines, response_of(problem), weights_of(problem), 1 + room // wanted.stop
    )
    linear, coefficients, curve_covariances = fit_terms(problem, terms)
    effects = [_effect(problem, terms[j], coefficients[j], linear) for j in wanted]
    if not isinstance(target, Survival):
        return effects
    # A hazard ratio is that of the ordinary Cox model, which any other program can reproduce. But
    # a straight line through a curve that turns is flat, and would read as no effect.
    lines = [replace(term, straight=True) for term in terms[: wanted.stop]] + terms[wanted.stop :]
    _, slopes, covariances = fit_terms(problem, lines)
    is_plain = problem.weights is None and problem.dependence.independent
    for k, j in enumerate(wanted):
        term, beta, covariance = lines[j], slopes[j], covariances[j]
        if effects[k].direction == "mixed" and len(terms[j].knots) > 2:
            term, beta, covariance = terms[j], coefficients[j], curve_covariances[j]
        effects[k] = _with_hazard_ratio(effects[k], term, beta, covariance if is_plain else None)
    return effects


def _effect(problem: Problem, term: Term, beta: Floats, linear: Floats) -> Effect:
    target, weights = problem.target, weights_of(problem)
    without = linear - term.basis(term.values) @ beta

    def outcome_at(values: Floats) -> Floats:
        """The mean prediction, were every row's value set to each of these."""
        shifted = without[:, None] + term.basis(values) @ beta
        predicted = expit(shifted) if isinstance(target, Classes) else shifted
        return np.average(predicted, axis=0, weights=weights)

    times = np.empty(0)
    if isinstance(target, Survival):
        times = np.linspace(0, target.values.max(), N_TIMES)
        strata = term.strata(N_SURVIVAL_STRETCHES, N_SURVIVAL_LEVELS)
    else:
        n_stretches = int(np.clip(len(linear) // ROWS_PER_COEFFICIENT, 2, N_STRETCHES))
        strata = term.strata(n_stretches, N_LEVELS)
    observed = tuple(_observe(problem, term, rows, times) for rows in strata)
    knots = np.array([each.position for each in observed]) if term.is_category else term.knots
    fitted = outcome_at(knots)
    response = response_of(problem)
    alone = np.array([np.average(response[rows], weights=weights[rows]) for rows in strata])
    direction = "by level" if term.is_category else _direction(fitted)
    start, end = _extremes(fitted, observed) if term.is_category else _span(fitted, direction)
    labels = term.label(knots[start]), term.label(knots[end])
    return Effect(
        name=term.column.name,
        direction=direction,
        kind=term.column.kind,
        direction_alone="by level" if term.is_category else _direction(alone),
        positions=tuple(knots.tolist()),
        fitted=tuple(fitted.tolist()),
        at_gaps=outcome_at(np.array([np.nan])).item() if term.n_gaps >= MIN_ROWS else None,
        observed=observed,
        times=tuple(times.tolist()),
        contrast=None if len(times) else Contrast(*labels, *fitted[[start, end]].tolist()),
    )


def _observe(problem: Problem, term: Term, rows: Indices, times: Floats) -> Observed:
    target, values, weights = problem.target, term.values[rows], weights_of(problem)[rows]
    label = " to ".join(dict.fromkeys(map(term.label, (values.min(), values.max()))))
    mean = float(np.average(outcome_of(problem)[rows], weights=weights))
    seen = Observed(label, float(np.median(values)), len(rows), mean)
    if isinstance(target, Classes):
        return seen
    y = target.values[rows]
    if isinstance(target, Survival):
        curve = kaplan_meier(y, target.events[rows], weights, times[times <= y.max()])
        return replace(seen, survival=tuple(curve.tolist()))
    low, high = np.quantile(y, [0.25, 0.75], weights=weights, method="inverted_cdf").tolist()
    return replace(seen, quartiles=(low, high))


def _direction(curve: Floats) -> Direction:
    climb = np.max(curve - np.minimum.accumulate(curve))
    fall = np.max(np.maximum.accumulate(curve) - curve)
    if min(climb, fall) >= MAX_REVERSAL * max(climb, fall):
        return "mixed"
    return "up" if climb > fall else "down"


def _span(fitted: Floats, direction: Direction) -> list[int]:
    """The knots to compare: the outer two, or the lowest and the highest of a curve that turns."""
    return sorted([int(fitted.argmin()), int(fitted.argmax())]) if direction == "mixed" else [0, -1]


def _extremes(fitted: Floats, observed: Sequence[Observed]) -> list[int]:
    """The lowest and the highest level, among those with enough rows to be believed."""
    counts = np.array([each.n_rows for each in observed])
    needed = max(ROWS_PER_COEFFICIENT, MIN_LEVEL_SHARE * counts.sum())
    enough = np.flatnonzero(counts >= min(needed, np.sort(counts)[-2:][0]))
    return [int(enough[fitted[enough].argmin()]), int(enough[fitted[enough].argmax()])]


def _with_hazard_ratio(
    effect: Effect, term: Term, beta: Floats, covariance: Floats | None
) -> Effect:
    """For a round step of a straight line, and otherwise for the highest against the lowest."""
    if term.straight and not term.is_category:
        size, step = _round_step(term)
        low, high = term.knots[0], term.knots[0] + size
    else:
        fitted = np.array(effect.fitted)
        ends = [int(fitted.argmin()), int(fitted.argmax())]
        ends = _extremes(fitted, effect.observed) if term.is_category else ends
        low, high = np.take(effect.positions, ends)
        step = f"for {term.label(high)} against {term.label(low)}"
    change = np.diff(term.basis(np.array([low, high])), axis=0)[0]
    log_ratio, interval = change @ beta, None
    if covariance is not None:
        margin = 1.96 * np.sqrt(change @ covariance @ change)
        interval = float(np.exp(log_ratio - margin)), float(np.exp(log_ratio + margin))
    # A few far values can tip the straight line against the curve.
    is_contrary = effect.direction == ("down" if log_ratio > 0 else "up")
    return replace(
        effect,
        direction="mixed" if is_contrary else effect.direction,
        hazard_ratio=HazardRatio(step, float(np.exp(log_ratio)), interval),
    )


def _round_step(term: Term) -> tuple[float, str]:
    """A power of ten near the column's spread, as papers quote: per 1 node, per 100 fmol."""
    known = term.values[~np.isnan(term.values)]
    if len(np.unique(known)) == 2:
        return np.ptp(known), f"for {term.label(known.max())} against {term.label(known.min())}"
    unit, word = (86_400, " days") if term.column.kind == "date" else (1, "")
    size = 10 ** np.floor(np.log10(np.ptp(term.knots) / unit / 2))
    size = max(size, 1) if np.all(known % 1 == 0) and unit == 1 else size
    return size * unit, f"per {size:g}{word}"
