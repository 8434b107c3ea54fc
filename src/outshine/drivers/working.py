"""The target as weighted least squares, and terms in the space where its noise is white."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.parallel import map_threads
from outshine.drivers.columns import Columns, Singles
from outshine.drivers.groups import Intercepts, Rows
from outshine.drivers.terms import Terms, batches_of, features_of

SMALLEST_SHARE = 1e-3  # a term's directions with less of its variance are left out
# Features have a variance near 1. A term with less than this left is part of the nuisance.
SMALLEST_VARIANCE = 1e-6
# This share of a quantity's variance always counts as noise, so an exact formula has an answer.
NOISE_FLOOR = 1e-4
LONG = 5000  # rows, from which a batch is too small for `@` to release the GIL

Batch: TypeAlias = tuple[Indices, Singles, Singles]
"""Positions among some terms, their features `[term, feature, row]` and the sums of squares."""


@dataclass(frozen=True, eq=False)
class Working:
    """`values` `[output, row]` are a signal, plus `nuisance` terms, plus noise over `scale`.

    `information` is what all rows tell about one log odds or log hazard, and the noise then has
    this `variance`. For a quantity it is None, and the variance is unknown. `dispersion` is how
    many times less the rows tell than that, as under unequal weights. `background` holds
    orthonormal shapes in which there is more noise, and the share by which each is shrunk.
    """

    values: Floats
    scale: Floats
    nuisance: Floats
    intercepts: Intercepts | None = None
    information: float | None = None
    dispersion: float = 1.0
    variance: float = 1.0
    background: tuple[Floats, Floats] | None = None

    @cached_property
    def response(self) -> Floats:
        return np.asarray(self.whiten(self.values), float)

    @property
    def n_free(self) -> int:
        return len(self.scale) - len(self._nuisance_bases[0])

    def whiten(self, values: Rows) -> Rows:
        """Weight the rows, decorrelate them, and take out what the nuisance explains."""
        scale, shapes, shares = self._whitening[values.dtype.type]
        flat = self._decorrelate(values * scale).reshape(-1, len(scale))
        # Not `@`, which holds the GIL if its result is small.
        flat -= np.dot(np.dot(flat, shapes.T) * shares, shapes)
        return flat.reshape(values.shape)

    def scores(self, residuals: Floats) -> Floats:
        """Return what has the same products with features as `residuals` has with them whitened."""
        if self.background is not None:
            basis, shrinkage = self.background
            residuals = residuals - (residuals @ basis.T * shrinkage) @ basis
        return self._decorrelate(residuals) * self.scale

    def with_nuisance(self, signal: Floats) -> Floats:
        """Add the nuisance's best fit to what `signal` leaves."""
        whitened, plain = self._nuisance_bases
        return signal + self._decorrelate((self.values - signal) * self.scale) @ whitened.T @ plain

    def noise(self, residuals: Floats, n_fitted: int) -> float:
        """The variance against which an effect's sum of squares is judged."""
        if self.information is not None:
            return self.dispersion * self.variance
        squares = np.sum(residuals**2) + NOISE_FLOOR * np.sum(self.response**2) + 1e-100
        return float(self.dispersion * squares / max(self.n_free - n_fitted, 1))

    def leverages(self) -> Floats:
        return np.sum(self._nuisance_bases[0] ** 2, axis=0)

    @cached_property
    def _whitening(self) -> dict[type, tuple[Rows, ...]]:
        """In both precisions: the scale, orthonormal shapes, and the share of each to take out."""
        shapes = self._nuisance_bases[0]
        shares = np.ones(len(shapes))
        if self.background is not None:  # its shapes are whitened, so they hold no nuisance
            shapes = np.vstack([shapes, self.background[0]])
            shares = np.append(shares, self.background[1])
        parts = self.scale, shapes, shares
        return {
            kind: tuple(np.asarray(each, kind) for each in parts)
            for kind in (np.float32, np.float64)
        }

    def _decorrelate(self, values: Rows) -> Rows:
        return values if self.intercepts is None else self.intercepts.decorrelate(values)

    @cached_property
    def _nuisance_bases(self) -> tuple[Floats, Floats]:
        """An orthonormal basis of the whitened nuisance, and the same before whitening."""
        weighted = self._decorrelate(self.nuisance * self.scale)
        variances, directions = np.linalg.eigh(weighted @ weighted.T)
        kept = variances > 1e-11 * variances[-1]
        rotation = (directions[:, kept] / np.sqrt(variances[kept])).T
        return rotation @ weighted, rotation @ self.nuisance


@dataclass(frozen=True, eq=False)
class Design:
    """Terms and their features `[feature, row]`, `sizes` of them to a term.

    `positions` says which of the terms asked for these are: one with no variance is left out.
    """

    terms: Terms
    positions: Indices
    sizes: Indices
    features: Floats

    @property
    def starts(self) -> Indices:
        return np.cumsum(self.sizes) - self.sizes

    def by_term(self, values: Floats, axis: int = 0) -> Floats:
        """Sum over each term's features."""
        return np.add.reduceat(values, self.starts, axis=axis)


def principal_features(columns: Columns, terms: Terms, working: Working) -> Iterator[Batch]:
    """Yield the terms' whitened features, turned to their principal directions.

    A term's features are orthogonal, and their sums of squares form a vector of length 1.
    """
    for batch in batches_of(columns, terms):
        yield batch, *_principal_features(columns, terms[batch], working, whitened=True)


def _principal_features(
    columns: Columns, alike: Terms, working: Working, whitened: bool
) -> tuple[Singles, Singles]:
    plain = features_of(columns, alike)
    white = working.whiten(plain)
    squares, directions = _principal_axes(white)
    length = np.sqrt(np.square(squares).sum(axis=1, keepdims=True))
    length[length < SMALLEST_VARIANCE * (working.scale @ working.scale)] = np.inf
    squares /= length
    squares[squares < SMALLEST_SHARE] = 0
    rotation = directions.transpose(0, 2, 1) * ((squares > 0) / np.sqrt(length))[:, :, None]
    features = white if whitened else plain
    return rotation * features if squares.shape[1] == 1 else rotation @ features, squares


def _principal_axes(features: Singles) -> tuple[Singles, Singles]:
    """The eigenvalues and eigenvectors of each term's Gram matrix."""
    if features.shape[1] == 1:
        squares = np.einsum("tfr,tfr->tf", features, features)
        return squares, np.ones_like(squares)[:, None]
    if features.shape[2] >= LONG:
        return np.linalg.eigh(np.array([np.dot(term, term.T) for term in features]))
    return np.linalg.eigh(features @ features.transpose(0, 2, 1))


def make_design(
    columns: Columns,
    terms: Terms,
    working: Working,
    *,
    whitened: bool = True,
    dtype: type = float,
    n_jobs: int | None = 1,
) -> Design:
    def build(batch: Indices) -> tuple[Indices, Indices, Singles]:
        features, squares = _principal_features(columns, terms[batch], working, whitened)
        size = np.count_nonzero(squares, axis=1)
        return batch[size > 0], size[size > 0], features[squares > 0]

    none = np.empty(0, np.intp), np.empty(0, np.intp), np.empty((0, columns.n_rows), np.float32)
    built = map_threads(build, list(batches_of(columns, terms)), n_jobs)
    positions, sizes, blocks = zip(none, *built, strict=True)
    kept = np.concatenate(positions)
    return Design(terms[kept], kept, np.concatenate(sizes), np.concatenate(blocks, dtype=dtype))


def fitted_effects(model: Design, variances: Floats, working: Working) -> Floats:
    """`[output, term, row]`: the whitened effects of terms with these prior variances."""
    features = model.features
    gram = features @ features.T + np.diag(np.repeat(1 / variances, model.sizes))
    coefficients = np.linalg.solve(gram, features @ working.response.T).T
    of_term = np.repeat(np.eye(len(model.sizes)), model.sizes, axis=1)
    return (coefficients[:, None] * of_term) @ features
