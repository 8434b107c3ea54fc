"""Views of a problem in which rows can be shuffled, though in the problem itself they cannot.

Covariates and time are taken out of the target and of every column. Groups are the independent
units, so they are looked at from three sides: whole, between groups, and within them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.seeds import as_generator
from outshine.data.dependence import RowDependence
from outshine.data.problem import Problem
from outshine.data.table import BLOCK_CELLS, Table
from outshine.data.target import Classes, Quantity, Survival, Target
from outshine.nulls.nuisance import MIN_MOMENTS, Nuisance, has_nuisance
from outshine.nulls.projection import IGNORED, Means, Projection
from outshine.nulls.residuals import independent_classes, residual_target
from outshine.nulls.series import Series
from outshine.nulls.shuffles import Shuffler, size_bands
from outshine.nulls.terms import Terms, count_terms, expand, take_out, tested_terms

# Groups are also tested between and within once this share of the rows repeats a group.
MIN_REPEATS = 0.05
MIN_GROUPS = 6
# Rows of one moment share its accidents. With this many to a moment, moments are the units.
CROWDED = 1.5
# A term of the nuisance is taken out again between groups if this share of it lies between them.
MIN_BETWEEN_SHARE = 0.3
TERMS_IN_SERIES = 6
MAX_CLASSES = 6


@dataclass(frozen=True, eq=False)
class View:
    """A target with its weights, and the way from a table to the terms that are tested against it.

    Shadows move whole `groups`, or else rows within `strata`. If `means` is set, each row of the
    view is a group's mean, and `refit` takes the nuisance out of those. `steps` places the view's
    rows in time, if they are a series.
    """

    target: Target
    weights: Floats
    projection: Projection
    series: Series | None = None
    groups: Indices | None = None
    strata: Indices | None = None
    steps: Indices | None = None
    means: Means | None = None
    refit: Projection | None = None

    @property
    def shuffler(self) -> Shuffler:
        return Shuffler(RowDependence(self.groups), np.zeros(0, dtype=bool), self.strata)

    @property
    def last_fit(self) -> Projection:
        return self.refit or self.projection

    @property
    def is_within(self) -> bool:
        return self.strata is not None and self.means is None

    def column_blocks(self, table: Table) -> list[Indices]:
        """Cut the columns into runs whose terms are few enough to hold at once."""
        cells = (
            np.cumsum(count_terms(table)) * table.n_rows * (TERMS_IN_SERIES if self.series else 1)
        )
        starts = np.unique(cells // (BLOCK_CELLS // 4), return_index=True)[1]
        return np.split(np.arange(table.n_columns), starts[1:])

    def terms_of(self, table: Table, columns: Indices, *, minor: bool = True) -> Terms:
        """The terms of these columns. The numeric columns' main terms come first, in order."""
        terms, is_bit = tested_terms(
            expand(table.take(columns=columns)), self.projection, self.series, minor=minor
        )
        if self.means is None or self.refit is None:
            values = take_out(terms.values, self.projection, is_bit, self._refill_rows)
        else:
            means = self.means(take_out(terms.values, self.projection, is_bit, None))
            values = take_out(means, self.refit, np.zeros_like(is_bit), self._refill_rows)
        return Terms(values, columns[terms.owners], terms.priors)

    @cached_property
    def _refill_rows(self) -> Indices:
        return self.shuffler.draw(len(self.weights), as_generator(0)).within


def views_of(problem: Problem) -> tuple[View | None, list[View]]:
    """Return the main view, or None if the problem will do as it is; and any further views.

    They depend on the data alone, and on no seed.
    """
    main, further = _views(problem)
    target = problem.target
    if has_nuisance(problem) and isinstance(target, Classes) and len(target.classes) > 2:
        # The main view has had to relabel rows. Each class against the rest loses nothing.
        counts = np.bincount(target.codes)
        for label in np.argsort(-counts, kind="stable")[
            : min(MAX_CLASSES, np.count_nonzero(counts))
        ]:
            two = Classes(target.name, 1.0 * (target.codes == label), classes=("rest", "class"))
            further += filter(None, _views(replace(problem, target=two))[:1])
    return main, further


def _views(problem: Problem) -> tuple[View | None, list[View]]:
    groups, moments = problem.dependence.groups, _crowded_moments(problem)
    nuisance, further = Nuisance.of(problem), []
    series = nuisance.series
    if groups is None:
        groups, moments = moments, None
    elif moments is not None:
        overall = Nuisance.of(replace(problem, dependence=replace(problem.dependence, groups=None)))
        further.append(_between(problem, overall.terms, overall.series, moments))
    absorbed = [] if moments is None else [moments]
    if groups is None:
        return (_whole(problem, nuisance, None, []) if has_nuisance(problem) else None), []

    is_panel = series is not None and series.is_panel
    repeats = 1 - (groups.max() + 1) / len(groups) >= MIN_REPEATS
    # A group's own past would explain away all that sets it apart from the others.
    given = replace(nuisance, past=nuisance.past[:, :0], series=None) if is_panel else nuisance
    if repeats and groups.max() + 1 >= MIN_GROUPS:
        further.append(_between(problem, given.terms, given.series, groups))
    within = _within(problem, nuisance, groups, absorbed) if repeats else None
    if is_panel and within:
        return within, further
    if is_panel:  # the target is constant in each group, so it has no past to take out
        nuisance = given
    whole = _whole(problem, nuisance, groups, absorbed) if has_nuisance(problem) else None
    return whole, further + ([within] if within else [])


def without_nuisance(problem: Problem, *, keep_classes: bool = False) -> Problem:
    """The problem for a model that knows nothing of covariates, time or censoring.

    Numeric columns and the target become residuals; with `keep_classes`, classes stay classes.
    """
    if not has_nuisance(problem) and not isinstance(problem.target, Survival):
        return problem
    nuisance, groups = Nuisance.of(problem), problem.dependence.groups
    groups = _crowded_moments(problem) if groups is None else groups
    view, table = _whole(problem, nuisance, groups, []), problem.table
    target, weights = view.target, view.weights
    if keep_classes and isinstance(problem.target, Classes):
        weights = _weights(problem, None)
        target = independent_classes(problem.target, weights, nuisance.terms, as_generator(0))
    if has_nuisance(problem):
        values = np.empty((table.n_rows, table.n_columns), dtype=np.float32, order="F")
        for span in table.spans():
            values[:, span], numeric = table.read(span), ~table.categorical[span]
            if numeric.any():
                terms = view.terms_of(table, span.start + np.flatnonzero(numeric), minor=False)
                values[:, span][:, numeric] = terms.values[:, : numeric.sum()]
        table = Table.of(values, table.columns)
    weights = weights / weights.mean()
    return replace(
        problem,
        table=table,
        target=target,
        weights=None if np.ptp(weights) < 1e-9 else weights,
        dependence=RowDependence(groups),
        covariates=None,
    )


def _crowded_moments(problem: Problem) -> Indices | None:
    time = problem.dependence.time
    if time is None or not MIN_MOMENTS <= time.max() + 1 <= len(time) / CROWDED:
        return None
    return time


def _weights(problem: Problem, series: Series | None, counted: Mask | bool = True) -> Floats:
    """Weights with a mean of 1. A row with no past cannot be compared with the others."""
    given = np.ones(problem.table.n_rows) if problem.weights is None else problem.weights
    given = np.maximum(given / given.max(), IGNORED)
    counted = counted & (np.ones(len(given), dtype=bool) if series is None else series.has_past)
    return np.where(counted, given / given[counted].mean(), IGNORED)


def _residual_view(
    problem: Problem,
    weights: Floats,
    terms: Floats,
    series: Series | None,
    absorbed: Sequence[Indices] = (),
) -> View:
    rng = as_generator(0)
    target, projection = residual_target(problem.target, weights, terms, absorbed, series, rng)
    steps = None if series is None else series.steps.labels
    return View(target, projection.weights, projection, series, steps=steps)


def _whole(
    problem: Problem, nuisance: Nuisance, groups: Indices | None, absorbed: list[Indices]
) -> View:
    series = nuisance.series
    view = _residual_view(problem, _weights(problem, series), nuisance.terms, series, absorbed)
    return replace(view, groups=groups)


def _within(
    problem: Problem, nuisance: Nuisance, groups: Indices, absorbed: list[Indices]
) -> View | None:
    """Each row against the rest of its group. Groups with one value of the target tell nothing."""
    response, series = problem.target.working_response(), nuisance.series
    leader = np.unique(groups, return_index=True)[1][groups]
    varies = np.bincount(groups, np.any(response != response[leader], axis=1))[groups] > 0
    varies &= True if series is None else series.has_past
    n_taken = len(np.unique(groups[varies])) + sum(labels.max() for labels in absorbed)
    if varies.sum() - n_taken < MIN_MOMENTS:
        return None
    weights = _weights(problem, series, varies)
    view = _residual_view(problem, weights, nuisance.terms, series, [groups, *absorbed])
    steps = None if groups is problem.dependence.time else view.steps
    return replace(view, strata=groups, steps=steps)


def _between(problem: Problem, terms: Floats, series: Series | None, groups: Indices) -> View:
    """A row for each group. Small groups have noisier means, so shadows keep to like sizes."""
    view = _residual_view(problem, _weights(problem, series), terms, series)
    sizes, means = np.bincount(groups), Means.by(groups, view.weights)
    totals, target = np.bincount(groups, view.weights), view.target
    basis = means(view.projection.basis)
    shares, directions = np.linalg.eigh(basis.T @ (totals[:, None] * basis))
    between = directions[:, shares > MIN_BETWEEN_SHARE][:, ::-1][:, : len(sizes) // 2]
    refit = Projection.of(basis @ between, totals / sizes)
    if isinstance(target, Classes):
        votes = means(1.0 * (target.codes[:, None] == np.arange(len(target.classes))))
        votes += 1e-6 * as_generator(0).random(votes.shape)  # or ties would favour the first
        target = replace(target, values=1.0 * votes.argmax(axis=1))
    else:
        left = refit.residuals(means(target.values[:, None]))
        target = Quantity(target.name, left[:, 0] * (refit.mean_square(left) > 1e-12))
    is_series = series is not None and groups is problem.dependence.time
    return replace(
        view,
        target=target,
        weights=refit.weights,
        strata=size_bands(sizes),
        steps=np.arange(len(sizes)) if is_series else None,
        means=means,
        refit=refit,
    )
