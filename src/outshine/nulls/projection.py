"""Least squares on a fixed set of terms, for many columns at once. Arrays are `[row, column]`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import fdtrc, ndtri

from outshine.core.arrays import Floats, Indices, Mask
from outshine.data.encoding import z_scores
from outshine.data.ranks import average_ranks

# The weight of a row that takes no part. It stays in place, so that no array is renumbered.
IGNORED = 1e-12
# Residuals with a higher kurtosis than this (a normal's is 3) are heavy-tailed.
HEAVY_TAILS = 5.0
# Means by two crossed labellings are taken out in turn; balanced ones need only one turn.
CROSSED_SWEEPS = 6


@dataclass(frozen=True, eq=False)
class Means:
    """Weighted means of the rows that share a label."""

    labels: Indices
    operator: sparse.csr_array

    @classmethod
    def by(cls, labels: Indices, weights: Floats | None = None) -> "Means":
        weights = np.ones(len(labels)) if weights is None else weights
        shares = weights / np.bincount(labels, weights)[labels]
        return cls(labels, sparse.csr_array((shares, (labels, np.arange(len(labels))))))

    def __call__(self, values: Floats) -> Floats:
        """Gaps are skipped, and a label with nothing else gets a gap."""
        gaps = np.isnan(values)
        if not gaps.any():
            return self.operator @ values
        present = self.operator @ (1.0 - gaps)
        return (self.operator @ np.where(gaps, 0, values)) / np.where(present > 0, present, np.nan)


@dataclass(frozen=True, eq=False)
class Projection:
    """Takes out of columns their mean, their means by each labelling, and a basis of terms."""

    weights: Floats
    absorbed: tuple[Means, ...]
    basis: Floats
    """Orthonormal under `weights`."""

    @classmethod
    def of(
        cls, terms: Floats, weights: Floats | None = None, labellings: Sequence[Indices] = ()
    ) -> "Projection":
        weights = np.ones(len(terms)) if weights is None else weights
        weights = weights / weights.sum()
        labellings = labellings or [np.zeros(len(terms), dtype=np.intp)]
        absorbed = tuple(Means.by(labels, weights) for labels in labellings)
        return cls(weights, absorbed, terms[:, :0]).extended(terms)

    def extended(self, terms: Floats) -> "Projection":
        """With these terms too, as far as they are new. Their gaps count as their mean."""
        new = self.residuals(without_gaps(z_scores(terms)))
        scaled = new * np.sqrt(self.weights)[:, None]
        variances, directions = np.linalg.eigh(scaled.T @ scaled)
        kept = variances > 1e-9
        new = new @ (directions[:, kept] / np.sqrt(variances[kept]))
        return replace(self, basis=np.hstack([self.basis, new]))

    @property
    def n_terms(self) -> int:
        return self.basis.shape[1] + sum(means.operator.shape[0] for means in self.absorbed)

    @cached_property
    def counted(self) -> Mask:
        return self.weights > 1e3 * IGNORED * self.weights.max()

    @cached_property
    def n_free(self) -> int:
        """The degrees of freedom that residuals have."""
        taken = sum(len(np.unique(means.labels[self.counted])) for means in self.absorbed)
        return int(self.counted.sum()) - taken - self.basis.shape[1]

    @property
    def has_labels(self) -> bool:
        return self.n_terms > self.basis.shape[1] + 1

    def centre(self, values: Floats) -> Floats:
        for means in self.absorbed * (CROSSED_SWEEPS if len(self.absorbed) > 1 else 1):
            values = values - means(values)[means.labels]
        return values

    def residuals(self, values: Floats) -> Floats:
        """Gaps stay gaps. For the fit they are filled with fitted values, a few times over."""
        gaps = np.isnan(values)
        if not gaps[self.counted].any():
            centred = self.centre(without_gaps(values))
            if self.basis.shape[1]:
                centred -= self._fitted(centred)
            centred[gaps] = np.nan
            return centred
        filled = np.where(gaps, 0, self.centre(values))
        for _ in range(4):
            fitted = self._fitted(filled)
            filled[gaps] = fitted[gaps]
        filled -= fitted
        filled[gaps] = np.nan
        return filled

    def _fitted(self, centred: Floats) -> Floats:
        return self.basis @ (self.basis.T @ (self.weights[:, None] * centred))

    def mean_square(self, values: Floats) -> Floats:
        return self.weights @ without_gaps(values) ** 2


def without_gaps(values: Floats) -> Floats:
    """Gaps as zeros, several times faster than `np.nan_to_num`."""
    gaps = np.isnan(values)
    return np.where(gaps, 0, values) if gaps.any() else values


def share_between(labels: Indices, centred: Floats) -> tuple[float, float]:
    """The share of variance between the labels, less chance's, and its p-value by an F-test."""
    n_rows, n_labels = len(labels), labels.max() + 1
    share = np.sum(Means.by(labels)(centred)[labels] ** 2) / (np.sum(centred**2) + 1e-12)
    n_between, n_within = max(1, n_labels - 1), max(1, n_rows - n_labels)
    f = share / n_between / max((1 - share) / n_within, 1e-100)
    return share - n_between / n_rows, float(fdtrc(n_between, n_within, f))


def normal_scores(values: Floats) -> Floats:
    return ndtri(average_ranks(values) / (1 + np.sum(~np.isnan(values), axis=0)))


def on_additive_scale(
    values: Floats, residuals: Callable[[Floats], Floats], rankable: Mask | None = None
) -> Floats:
    """Standardise columns: their values, or their normal scores if those leave lighter tails.

    Effects that add up on one scale do not on the other, and what a fit misses in both a column
    and the target would pass for a relation between them.
    """
    values = z_scores(values)
    chosen = np.arange(values.shape[1]) if rankable is None else np.flatnonzero(rankable)
    tails = _kurtosis(residuals(values[:, chosen]))
    if (heavy := chosen[tails > HEAVY_TAILS]).size:
        scores = z_scores(normal_scores(values[:, heavy]))
        lighter = _kurtosis(residuals(scores)) < 0.9 * tails[tails > HEAVY_TAILS]
        values[:, heavy[lighter]] = scores[:, lighter]
    return values


def _kurtosis(residuals: Floats) -> Floats:
    squares = without_gaps(residuals) ** 2
    n_present = np.sum(~np.isnan(residuals), axis=0)
    return n_present * np.sum(squares**2, axis=0) / (np.sum(squares, axis=0) ** 2 + 1e-12)
