"""Columns as numeric terms, with the nuisance taken out of each. Arrays are `[row, term]`."""

from typing import NamedTuple

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.data.table import Table
from outshine.nulls.nuisance import N_RECENT
from outshine.nulls.projection import Projection, on_additive_scale, without_gaps
from outshine.nulls.residuals import explained_by
from outshine.nulls.series import Series

MAX_LEVELS = 32
# A column's own past explains this many steps of it.
N_OWN_LAGS = 2
# How much a bend, a gap or an earlier value counts beside a column's main term. Evidence is pooled
# as the fourth power of chi-squared, so at the usual threshold this is a handicap of about 3.5.
MINOR = 1 / 3


class Terms(NamedTuple):
    """`owners` gives each term's column, and `priors` how much it counts for it."""

    values: Floats
    owners: Indices
    priors: Floats

    @classmethod
    def join(cls, parts: list["Terms"]) -> "Terms":
        return cls(*map(np.hstack, zip(*parts, strict=True)))

    def minor(self, values: Floats, chosen: Mask | slice = slice(None)) -> "Terms":
        """Further terms of the same columns."""
        return Terms(values[:, chosen], self.owners[chosen], MINOR * self.priors[chosen])


def count_terms(table: Table) -> Indices:
    """About how many terms each column starts with."""
    return np.clip([len(column.levels) for column in table.columns], 1, MAX_LEVELS)


def expand(table: Table) -> Terms:
    """A number is itself, a category its commonest levels, and gaps are marked by one more term."""
    block, numeric = table.read(), np.flatnonzero(~table.categorical)
    gaps = np.isnan(block)
    gappy = np.flatnonzero(gaps.any(axis=0))
    if np.isinf(block).any():
        finite = np.where(np.isinf(block), np.nan, block)
        block = np.clip(block, np.fmin.reduce(finite), np.fmax.reduce(finite))
    parts = [
        Terms(block[:, numeric], numeric, np.ones(len(numeric))),
        Terms(1.0 * gaps[:, gappy], gappy, np.full(len(gappy), MINOR)),
    ]
    for j in np.flatnonzero(table.categorical):
        levels, counts = np.unique(block[~gaps[:, j], j], return_counts=True)
        common = levels[np.argsort(-counts, kind="stable")[: MAX_LEVELS if len(levels) > 2 else 1]]
        parts.append(
            Terms(1.0 * (block[:, [j]] == common), np.full(len(common), j), np.ones(len(common)))
        )
    return Terms.join(parts)


def tested_terms(
    terms: Terms, projection: Projection, series: Series | None, *, minor: bool
) -> tuple[Terms, Mask]:
    """Return the terms to take the nuisance out of, and mark those that are bits.

    In a series the main term is the part that the column's own past does not predict, since two
    series that merely wander look related. The minor terms are the main one at earlier steps, the
    column's level and its bend.
    """
    raw = terms.values
    low, high = np.fmin.reduce(raw), np.fmax.reduce(raw)
    two_valued = np.all((raw == low) | (raw == high) | np.isnan(raw), axis=0)

    def rough(values: Floats) -> Floats:
        left = projection.residuals(values)
        return left if series is None else left - series.lagged(left, 1)

    values = on_additive_scale(raw, rough, ~two_valued)
    parts = [terms._replace(values=values if series is None else _news(values, projection, series))]
    bends = np.minimum(values**2, 9)
    if minor and series is not None:
        parts += [terms.minor(series.lagged(parts[0].values, lag + 1)) for lag in range(N_RECENT)]
        # If the target follows a level, what is new in it follows this (Cochrane and Orcutt).
        levels, bends = (v - series.persistence * series.lagged(v, 1) for v in (values, bends))
        parts.append(terms.minor(levels))
    if minor and (series is not None or projection.has_labels):
        parts.append(terms.minor(bends, ~two_valued))
    joined = Terms.join(parts)
    is_bit = np.zeros(len(joined.owners), dtype=bool)
    is_bit[: len(two_valued)] = two_valued & (series is None)
    return joined, is_bit


def _news(values: Floats, projection: Projection, series: Series) -> Floats:
    """Subtract from each column what its own last steps predict, given the nuisance."""
    lags = np.array([series.lagged(values, lag) for lag in range(1, N_OWN_LAGS + 1)])
    complete = np.where(np.isnan(values + lags.sum(axis=0)), np.nan, 0)
    left = np.array(
        [without_gaps(projection.residuals(part + complete)) for part in (values, *lags)]
    )
    products = np.einsum("aij,bij->jab", left, left * projection.weights[:, None])
    slopes = np.linalg.solve(products[:, 1:, 1:] + 1e-12 * np.eye(N_OWN_LAGS), products[:, 1:, :1])
    return values - np.einsum("ja,aij->ij", slopes[:, :, 0], lags)


def take_out(
    values: Floats, projection: Projection, is_bit: Mask, refill: Indices | None
) -> Floats:
    """Return residuals. A bit that the nuisance does not explain stays one, or a rare one blurs.

    A residual has lost the same dimensions as the target's, so the two would meet more closely
    than a shadow does. The rows in the order `refill` fill those dimensions again.
    """
    left, has_terms = projection.residuals(values), projection.basis.shape[1] > 0
    left[:, projection.mean_square(left) < 1e-10] *= 0  # rounding is all that remains
    unrelated, centred = np.flatnonzero(is_bit & has_terms), values[:, :0]
    if len(unrelated):
        centred = projection.centre(values[:, unrelated])
        chance = explained_by(projection, centred, left[:, unrelated])[1] > 0.01
        unrelated, centred = unrelated[chance], centred[:, chance]
    if refill is not None and (has_terms or projection.has_labels):
        shuffled = without_gaps(left[refill])
        left += shuffled - projection.residuals(shuffled)
    left[:, unrelated] = centred
    return left
