"""Columns that no shuffle can judge, and whether the target plainly follows them."""

from typing import NamedTuple

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.data.dependence import RowDependence
from outshine.data.encoding import z_scores
from outshine.data.problem import Problem
from outshine.data.target import Quantity
from outshine.nulls.nuisance import Nuisance
from outshine.nulls.projection import Projection, normal_scores, share_between
from outshine.nulls.series import DAY, calendar_labels, clock

# With so few groups, even a perfect split of them is no rarer than 1 in 126.
HANDFUL = 10
# A column of steps changes at no more than this share of moments.
SELDOM = 0.1
# The target plainly follows a column that explains this share of it, at this naive p-value.
PLAIN_SHARE, PLAIN_PVALUE = 0.02, 1e-4
N_BINS = 12


class Unjudged(NamedTuple):
    """`causes` says why, by position. `followed` marks those that the target plainly follows.

    The columns `of_time` are part of what is taken out. The others can still be confirmed, though
    only by luck.
    """

    causes: dict[int, str]
    followed: Mask
    of_time: Mask


def find_unjudged(problem: Problem) -> Unjudged:
    table, groups, time = problem.table, problem.dependence.groups, problem.dependence.time
    found = Unjudged({}, *np.zeros((2, table.n_columns), dtype=bool))
    few = groups if groups is not None and groups.max() < HANDFUL else None
    if time is None and few is None:
        return found
    nuisance = Nuisance.of(problem)
    response = problem.target.working_response(problem.weights)
    if isinstance(problem.target, Quantity):
        response = normal_scores(response)
    response = Projection.of(nuisance.covariates).residuals(response)
    for span, block in table.blocks():
        block = np.nan_to_num(z_scores(np.where(np.isinf(block), np.nan, block)), nan=-1e3)
        of_time, seldom = _in_time(block, problem.dependence, nuisance)
        of_groups = np.zeros_like(of_time) if few is None else _constant_within(block, few)
        for j in np.flatnonzero((of_time | seldom | of_groups) & (np.ptp(block, axis=0) > 0)):
            position = int(span.start + j)
            is_number, labels = not table.categorical[position], _numbered(block[:, j])
            bins = labels * N_BINS // (labels.max() + 1) if is_number else labels
            share, pvalue = share_between(
                labels if labels.max() < 2 * N_BINS else _numbered(bins), response
            )
            cause = "It is a function of time alone" if of_time[j] else "It seldom changes in time"
            if few is not None and of_groups[j] and not of_time[j]:
                cause = f"It is constant within each of only {few.max() + 1} groups"
                # Any number tells a few groups apart, so it must also put them in the right order.
                if is_number:
                    left = Projection.of(labels[:, None].astype(np.float64)).residuals(response)
                    share = 1 - np.sum(left**2) / (np.sum(response**2) + 1e-12)
                share *= share >= share_between(few, response)[0] / 2
            found.causes[position], found.of_time[position] = cause, of_time[j]
            found.followed[position] = share >= PLAIN_SHARE and pvalue <= PLAIN_PVALUE
    return found


def _numbered(values: Floats | Indices) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def _constant_within(block: Floats, labels: Indices) -> Mask:
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.all(np.abs(block - block[first[inverse]]) < 1e-9, axis=0)


def _in_time(block: Floats, dependence: RowDependence, nuisance: Nuisance) -> tuple[Mask, Mask]:
    """Mark the functions of time alone, and the columns that stay at one level for long."""
    nothing = np.zeros(block.shape[1], dtype=bool)
    if dependence.time is None:
        return nothing, nothing
    of_moment = _constant_within(block, dependence.time)
    if nuisance.series is None or not of_moment.any():
        return of_moment, nothing
    first = np.unique(dependence.time, return_index=True)[1]
    path, ticks = block[first], clock(dependence)[first]
    steps = np.diff(path, axis=0)
    moving = np.mean(steps != 0, axis=0)
    persists = np.sum(steps**2, axis=0) < 0.5 * len(path) * path.var(axis=0)

    # A staircase such as the year, and a smooth curve such as a logarithm; but no running total.
    sizes = np.abs(steps)
    even = np.all((sizes == 0) | (sizes > 0.9 * sizes.max(axis=0)), axis=0)
    found = _is_monotone(path) & (even | _is_monotone(steps.round(9)))
    times = ticks if dependence.moments is None else dependence.moments[first]
    fit = Projection.of(np.column_stack([times, z_scores(times[:, None]) ** 2]))
    found |= fit.mean_square(fit.residuals(path)) < 1e-8  # a date or an age, at uneven moments
    # A wave of any length: each value and the next but one add up to a multiple of the one between.
    outer, middle = steps[2:] + steps[:-2], steps[1:-1]
    overlap, sizes = (
        np.sum(outer * middle, axis=0),
        np.sum(outer**2, axis=0) * np.sum(middle**2, axis=0),
    )
    found |= overlap**2 > (1 - 1e-6) * sizes
    for labels in _cycles(dependence.take(first), np.rint(ticks).astype(np.intp), nuisance.periods):
        if len(np.unique(labels)) <= 0.6 * len(path):
            found |= _constant_within(path, labels)
    return of_moment & found, of_moment & persists & (moving <= SELDOM)


def _is_monotone(path: Floats) -> Mask:
    steps = np.diff(path, axis=0)
    return np.all(steps >= 0, axis=0) | np.all(steps <= 0, axis=0)


def _cycles(dependence: RowDependence, ticks: Indices, periods: tuple[float, ...]) -> list[Indices]:
    """Label each moment by its place in each cycle: the calendar's, and those of the target."""
    cycles = [*calendar_labels(dependence), *(ticks % round(period) for period in periods)]
    if dependence.moments is not None and dependence.dated:
        days = (dependence.moments // DAY).astype(np.intp).astype("datetime64[D]")
        months = days.astype("datetime64[M]")
        cycles.append((days - days.astype("datetime64[Y]")).astype(np.intp))
        cycles.append(months.astype(np.intp) % 12 * 31 + (days - months).astype(np.intp))
        cycles.append(months.astype(np.intp) % 12 if len(np.unique(months)) > 2 else ticks)
    return cycles
