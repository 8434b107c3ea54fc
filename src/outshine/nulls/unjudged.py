"""Columns that no shuffle can judge, and whether the target plainly follows them."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from outshine.core.arrays import Floats, Indices, Mask
from outshine.data.problem import Problem
from outshine.data.target import Quantity
from outshine.nulls.nuisance import Nuisance
from outshine.nulls.projection import Means, Projection, normal_scores
from outshine.nulls.series import DAY, calendar_labels, clock

OF_TIME = "It is a function of time, or changes too seldom to be told from the trend"
OF_GROUPS = "It is constant within each of only {} groups"
# With so few groups, even a perfect split of them is no rarer than 1 in 126.
HANDFUL = 10
# A column of steps changes at no more than this share of moments.
SELDOM = 0.1
# The target plainly follows a column that explains this share of it, at this naive p-value.
PLAIN_SHARE, PLAIN_PVALUE = 0.02, 1e-4
N_BINS = 12


class Unjudged(NamedTuple):
    """`reasons` is keyed by position. `followed` marks those that the target plainly follows."""

    reasons: dict[int, str]
    followed: Mask


def find_unjudged(problem: Problem) -> Unjudged:
    table, groups, time = problem.table, problem.dependence.groups, problem.dependence.time
    found = Unjudged({}, np.zeros(table.n_columns, dtype=bool))
    few = groups if groups is not None and groups.max() < HANDFUL else None
    if time is None and few is None:
        return found
    nuisance = Nuisance.of(problem)
    response = problem.target.working_response(problem.weights)
    if isinstance(problem.target, Quantity):
        response = normal_scores(response)
    response = Projection.of(nuisance.covariates).residuals(response)
    for span, block in table.blocks():
        block = np.nan_to_num(normal_scores(block), nan=-10)
        varies = np.ptp(block, axis=0) > 0
        by_group = varies & (False if few is None else _constant_within(block, few))
        by_time = varies & (False if time is None else _of_time(block, problem, nuisance))
        for j in np.flatnonzero(by_group | by_time):
            position, labels = int(span.start + j), np.unique(block[:, j], return_inverse=True)[1]
            if not table.categorical[position] and labels.max() >= 2 * N_BINS:
                labels = labels * N_BINS // (labels.max() + 1)
            share, pvalue = _explained(response, labels)
            least = PLAIN_SHARE
            found.reasons[position] = OF_TIME
            if few is not None and by_group[j]:
                found.reasons[position] = OF_GROUPS.format(few.max() + 1)
                # Any number tells a few groups apart, so it must also put them in the right order.
                least = max(least, _explained(response, few)[0] / 2)
                if not table.categorical[position]:
                    left = Projection.of(block[:, [j]]).residuals(response)
                    share = 1 - np.sum(left**2) / (np.sum(response**2) + 1e-300)
            found.followed[position] = share >= least and pvalue <= PLAIN_PVALUE
    return found


def _constant_within(block: Floats, labels: Indices) -> Mask:
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.all(block == block[first[inverse]], axis=0)


def _of_time(block: Floats, problem: Problem, nuisance: Nuisance) -> Mask:
    """Mark columns that never turn back, seldom change, or repeat exactly with some cycle."""
    dependence, series = problem.dependence, nuisance.series
    assert dependence.time is not None
    of_moment = _constant_within(block, dependence.time)
    if series is None or not of_moment.any():
        return of_moment
    path = block[np.unique(dependence.time, return_index=True)[1]]
    steps, deviations = np.diff(path, axis=0), path - path.mean(axis=0)
    found = np.all(steps >= 0, axis=0) | np.all(steps <= 0, axis=0)
    persists = np.sum(steps**2, axis=0) < 0.5 * np.sum(deviations**2, axis=0)
    found |= persists & (np.mean(steps != 0, axis=0) <= SELDOM)
    ticks = np.rint(clock(dependence)).astype(np.intp)
    cycles = [*calendar_labels(dependence), *(ticks % round(period) for period in nuisance.periods)]
    if dependence.moments is not None and dependence.dated:
        days = (dependence.moments // DAY).astype(np.intp).astype("datetime64[D]")
        months = days.astype("datetime64[M]")
        cycles += [(days - days.astype("datetime64[Y]")).astype(np.intp)]
        cycles += [months.astype(np.intp) % 12 * 31 + (days - months).astype(np.intp)]
    for labels in cycles:
        if len(np.unique(labels)) <= 0.6 * len(path):
            found |= _constant_within(block, labels)
    return of_moment & found


def _explained(response: Floats, labels: Indices) -> tuple[float, float]:
    """The share of variance between the labels, less chance's, and its p-value by an F-test."""
    n_rows, n_labels = len(labels), labels.max() + 1
    share = np.sum(Means.by(labels)(response)[labels] ** 2) / (np.sum(response**2) + 1e-300)
    n_left = max(1, n_rows - n_labels)
    f = share / max(1, n_labels - 1) / max((1 - share) / n_left, 1e-300)
    return share - (n_labels - 1) / n_rows, float(fdtrc(max(1, n_labels - 1), n_left, f))
