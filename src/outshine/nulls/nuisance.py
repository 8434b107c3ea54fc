"""What a column must tell more than: the covariates, and trend, cycles and the target's past.

Every basis is `[row, term]`, with terms of mean 0 and variance 1 that are uncorrelated.
"""

from dataclasses import dataclass, replace
from itertools import combinations
from weakref import WeakKeyDictionary

import numpy as np
from scipy.interpolate import BSpline

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError, listed
from outshine.data.encoding import z_scores
from outshine.data.problem import Problem
from outshine.data.target import Quantity, Survival
from outshine.nulls.projection import (
    Means,
    Projection,
    normal_scores,
    on_additive_scale,
    share_between,
)
from outshine.nulls.series import YEAR, Series, calendar_labels, clock, strongest_cycle, wave

# Terms that are added just in case take at most one row in this many; those that the target
# calls for, one in four.
ROWS_PER_SPARE_TERM = 20
ROWS_PER_NEEDED_TERM = 4
MAX_CURVE_TERMS = 16
MAX_LEVELS = 1_000
# With fewer moments there is no series to speak of, and time is an ordinary covariate.
MIN_MOMENTS = 20
MAX_CYCLES, MAX_HARMONICS = 8, 24
N_RECENT = 3
MAX_SEASONAL_LAG, MAX_SEASONAL_LAGS = 400, 4
# The past of this many of the commonest classes is taken out.
MAX_CLASSES = 4


@dataclass(frozen=True, eq=False)
class Nuisance:
    """The terms, `[row, term]`. `past` has gaps in rows that nothing precedes."""

    covariates: Floats
    calendar: Floats
    past: Floats
    series: Series | None = None
    periods: tuple[float, ...] = ()
    """Of the cycles that were found in the target, in steps of `series.clock`."""

    @classmethod
    def of(cls, problem: Problem) -> "Nuisance":
        """Worked out once for as long as the problem lives, since several steps ask for it."""
        if problem not in _known:
            _known[problem] = cls._learn(problem)
        return _known[problem]

    @classmethod
    def _learn(cls, problem: Problem) -> "Nuisance":
        covariates, dependence = _covariate_terms(problem), problem.dependence
        nothing = covariates[:, :0]
        if dependence.time is None:
            return cls(covariates, nothing, nothing)
        n_rows, n_moments = len(covariates), int(dependence.time.max()) + 1
        if n_moments < MIN_MOMENTS:
            return cls(covariates, _curve(clock(dependence), _curve_terms(n_rows)), nothing)
        series = Series.of(dependence.time, dependence.groups)
        signals = _signals(problem, series)
        calendar, periods = _calendar_terms(problem, covariates, signals[:, :1], series)
        fit = Projection.of(np.hstack([covariates, calendar]))
        past, left = _past_terms(signals, fit, series), fit.residuals(signals[:, :1])
        echo = np.nansum(left * series.lagged(left, 1)) / (np.sum(left**2) + 1e-12)
        series = replace(series, persistence=max(0.0, float(echo)))
        if isinstance(problem.target, Quantity):  # a caller may fit either scale
            values = problem.target.values[:, None]
            scales = _within_series(np.hstack([z_scores(values), normal_scores(values)]), series)
            past = np.hstack([past, series.lagged(scales, 1)])
        return cls(covariates, calendar, past, series, periods)

    @property
    def terms(self) -> Floats:
        return np.hstack([self.covariates, self.calendar, self.past])


_known: WeakKeyDictionary[Problem, Nuisance] = WeakKeyDictionary()


def has_nuisance(problem: Problem) -> bool:
    return problem.covariates is not None or problem.dependence.time is not None


def covariate_basis(problem: Problem) -> Floats | None:
    """The covariates' curves, levels and gaps, and their products in pairs where rows allow."""
    return _basis(_covariate_terms(problem))


def nuisance_basis(problem: Problem) -> Floats | None:
    """The covariates, and under time the trend, the cycles and the target's own past."""
    nuisance = Nuisance.of(problem)
    if nuisance.series is None:
        return _basis(nuisance.terms)
    return _basis(np.column_stack([nuisance.terms, nuisance.series.has_past]))


def recent_past(problem: Problem, values: Floats, n_lags: int = N_RECENT) -> list[Floats]:
    """Return `values` (`[row, column]`) as they were 1 to `n_lags` moments before each row.

    In a panel that is within the row's group. Rows that nothing precedes get gaps, and the list is
    empty if the rows are no series.
    """
    time = problem.dependence.time
    if time is None or time.max() + 1 < MIN_MOMENTS:
        return []
    series = Series.of(time, problem.dependence.groups)
    return [series.lagged(values, lag) for lag in range(1, n_lags + 1)]


def _basis(terms: Floats) -> Floats | None:
    basis = Projection.of(terms).basis
    return basis if basis.shape[1] else None


def _covariate_terms(problem: Problem) -> Floats:
    table, n_rows = problem.covariates, problem.table.n_rows
    if table is None or not table.n_columns:
        return np.empty((n_rows, 0))
    # Events, or the rows outside the commonest class, limit what can be fitted.
    strata, target = problem.target.strata, problem.target
    scarce = n_rows if strata is None else n_rows - np.bincount(strata).max()
    n_telling = min(
        n_rows, 2 * int(target.events.sum() if isinstance(target, Survival) else scarce)
    )
    n_terms = min(_curve_terms(n_rows), max(1, n_telling // (8 * table.n_columns)))
    parts, slopes = [], []
    for j, values in enumerate(table.read().T):
        gaps = np.isnan(values)
        levels = np.unique(values, return_inverse=True)[1]  # gaps are one more level
        if table.categorical[j] and levels.max() >= min(MAX_LEVELS, 0.8 * n_rows):
            raise InputError(
                f"The covariate {table.names[j]!r} has {levels.max() + 1:,} levels in {n_rows:,} "
                "rows, too many to adjust for. If it names subjects, make it the group."
            )
        if table.categorical[j] or levels.max() <= min(30, n_rows // ROWS_PER_SPARE_TERM):
            parts.append(_indicators(levels))
        else:
            filled = np.where(gaps, np.nanmedian(values), values)
            parts.append(np.column_stack([_curve(filled, n_terms), gaps]))
        is_wide = table.categorical[j] and levels.max() > 1
        slopes.append(parts[-1] if is_wide else np.nan_to_num(z_scores(values[:, None])))
    room = min(n_telling // ROWS_PER_SPARE_TERM, 4 * MAX_CURVE_TERMS)
    for first, second in sorted(combinations(slopes, 2), key=lambda two: two[0].size * two[1].size):
        if (room := room - first.shape[1] * second.shape[1]) >= 0:
            parts.append((first[:, :, None] * second[:, None, :]).reshape(n_rows, -1))
    terms = np.hstack(parts)
    if terms.shape[1] > n_rows - 4 and np.linalg.matrix_rank(z_scores(terms)) > n_rows - 4:
        raise InputError(
            f"Adjusting for {listed(table.names, 5)} uses up all {n_rows:,} rows. "
            "Adjust for fewer columns, or merge their levels."
        )
    return terms


def _curve_terms(n_rows: int) -> int:
    """A spline's misfit must shrink faster than the test's errors do: n^(1/3) terms see to that."""
    return min(MAX_CURVE_TERMS, round(n_rows ** (1 / 3)), max(1, n_rows // 8))


def _curve(values: Floats, n_terms: int) -> Floats:
    """A cubic spline with knots at quantiles, which holds every straight line."""
    values = z_scores(values[:, None])[:, 0]
    knots = np.unique(np.quantile(values, np.linspace(0, 1, max(2, n_terms - 1))))
    if len(knots) < 2:
        return np.empty((len(values), 0))
    degree = min(3, n_terms)
    return BSpline.design_matrix(values, np.pad(knots, degree, "edge"), degree).toarray()[:, 1:]


def _indicators(labels: Indices) -> Floats:
    return 1.0 * (labels[:, None] == np.arange(1, labels.max() + 1))


def _signals(problem: Problem, series: Series) -> Floats:
    """The target as a few numeric columns, the most telling first."""
    values = problem.target.working_response()
    if isinstance(problem.target, Quantity):
        values = on_additive_scale(values, lambda scaled: scaled - series.lagged(scaled, 1))
    return _within_series(values[:, np.argsort(-values.var(axis=0))[:MAX_CLASSES]], series)


def _within_series(values: Floats, series: Series) -> Floats:
    """Take out each series' own level, which is no part of a panel's past."""
    owner = np.unique(series.start, return_inverse=True)[1][series.steps.labels]
    return values - Means.by(owner)(values)[owner]


def _calendar_terms(
    problem: Problem, covariates: Floats, signal: Floats, series: Series
) -> tuple[Floats, tuple[float, ...]]:
    """Return the trend, the calendar's cycles and those found in `signal`; and their periods."""
    dependence, steps = problem.dependence, clock(problem.dependence)
    n_moments = len(np.unique(steps))
    terms = _curve(steps, _curve_terms(n_moments))
    moments = dependence.moments
    if moments is not None and dependence.dated and np.ptp(moments) > 0.9 * YEAR:
        turns = [k for k in (1, 2) if n_moments >= 2 * k * np.ptp(moments) / YEAR]
        terms = np.hstack([terms, *(wave(moments, YEAR / k) for k in turns)])

    fit, most = Projection.of(np.hstack([covariates, terms])), n_moments // ROWS_PER_NEEDED_TERM
    last = series.lagged(signal, 1)
    for labels in calendar_labels(dependence):
        is_cheap = labels.max() <= min(24, n_moments / 30)
        if terms.shape[1] + labels.max() <= most and (
            is_cheap or share_between(labels, fit.extended(last).residuals(signal))[1] < 0.05
        ):
            terms, fit = np.hstack([terms, _indicators(labels)]), fit.extended(_indicators(labels))

    periods: list[float] = []
    while len(periods) < MAX_CYCLES and (room := (most - terms.shape[1]) // 2 - 1) > 0:
        cycle = strongest_cycle(steps, fit.residuals(signal)[:, 0], min(MAX_HARMONICS, room))
        if cycle is None or cycle[0] in periods:
            break
        period, n_harmonics = cycle
        periods.append(period)
        waves = [wave(steps, period / k) for k in range(1, n_harmonics + 1)]
        # The last pair lets the cycle grow, and makes up for an error in its period.
        more = np.hstack([*waves, waves[0] * steps[:, None]])
        terms, fit = np.hstack([terms, more]), fit.extended(more)
    return terms, tuple(periods)


def _past_terms(signals: Floats, others: Projection, series: Series) -> Floats:
    """The last few values, means over longer stretches, and any lag at which the target echoes."""
    length, room = series.length, max(1, len(series.start) // ROWS_PER_SPARE_TERM)
    past = [series.lagged(signals, lag) for lag in range(1, min(N_RECENT, room) + 1)]
    past += [series.past_mean(signals, n_steps) for n_steps in (8, 32) if length >= 8 * n_steps]
    longest, lags = min(MAX_SEASONAL_LAG, length // 4), list(range(N_RECENT + 1))
    for _ in range(MAX_SEASONAL_LAGS if longest > N_RECENT else 0):
        left = others.extended(np.hstack(past)).residuals(signals[:, :1])
        left = series.steps(left * series.has_past[:, None])[:, 0]
        echoes = np.fft.irfft(np.abs(np.fft.rfft(left, 2 * len(left))) ** 2)[: longest + 1]
        variance, echoes[lags] = echoes[0], 0
        if np.abs(echoes).max() <= 3 * variance / len(left) ** 0.5:  # three standard errors
            break
        lags.append(int(np.abs(echoes).argmax()))
        past.append(series.lagged(signals, lags[-1]))
    return np.hstack(past)
