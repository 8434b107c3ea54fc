"""Ridge regression at every penalty from one decomposition, with its exact left-out predictions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outshine.core.arrays import Floats, Indices

# Eigenvalues this far below the largest are rounding errors.
RANK_TOLERANCE = 1e-12
# A penalty within a factor of 2 of the best loses almost nothing.
PENALTY_STEP = 4.0


@dataclass(frozen=True, eq=False)
class PrincipalAxes:
    """The singular value decomposition of centred rows, each times the root of its weight.

    `left` holds the orthonormal left vectors, and `eigenvalues` the squared singular values.
    """

    X: Floats
    root_weights: Floats
    left: Floats
    eigenvalues: Floats

    @classmethod
    def of(cls, X: Floats, weights: Floats) -> "PrincipalAxes":
        """Decompose the smaller Gram matrix, which is several times faster than an SVD."""
        root_weights = np.sqrt(weights)[:, None]
        rows = X if weights.min() == weights.max() == 1 else X * root_weights
        is_wide = X.shape[1] >= len(X)
        eigenvalues, vectors = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
        kept = eigenvalues > RANK_TOLERANCE * eigenvalues.max(initial=0)
        eigenvalues, vectors = eigenvalues[kept], vectors[:, kept]
        left = vectors if is_wide else rows @ (vectors / np.sqrt(eigenvalues))
        return cls(X, root_weights, left, eigenvalues)

    @cached_property
    def scores(self) -> Floats:
        """The rows' coordinates on the axes, without their weights."""
        return self.left * np.sqrt(self.eigenvalues) / self.root_weights

    def to_columns(self, coefficients: Floats) -> Floats:
        """Turn coefficients of `scores` into those of `X`."""
        dual = self.left @ (coefficients / np.sqrt(self.eigenvalues)[:, None])
        return self.X.T @ (dual * self.root_weights)

    def ridge(self, Y: Floats, penalty: float) -> Floats:
        """Return the coefficients of `scores` for a centred response."""
        gains = np.sqrt(self.eigenvalues) / (self.eigenvalues + penalty)
        return gains[:, None] * (self.left.T @ (Y * self.root_weights))

    def penalties(self) -> Floats:
        """From one that leaves almost nothing down to one that changes almost nothing."""
        largest, smallest = self.eigenvalues[-1], self.eigenvalues[0]
        # With as many axes as rows, no penalty at all would pass through every row.
        lowest = smallest / 10 if len(self.eigenvalues) >= len(self.X) - 1 else smallest / 1e4
        lowest = max(lowest, largest * RANK_TOLERANCE * 100)
        return np.exp(np.arange(np.log(30 * largest), np.log(lowest), -np.log(PENALTY_STEP)))

    def left_out(self, Y: Floats, penalties: Floats, units: Indices) -> Floats:
        """Return `[penalty, row, output]`: each row's prediction by a fit without its whole unit.

        With H the hat matrix, a unit's left-out residuals are (I - H)⁻¹ times its own.
        """
        mean_axis = self.root_weights / np.linalg.norm(self.root_weights)
        basis = np.hstack([mean_axis, self.left])
        shares = self.eigenvalues / (self.eigenvalues + penalties[:, None])
        shares = np.hstack([np.ones((len(penalties), 1)), shares])
        weighted = Y * self.root_weights
        fitted = np.tensordot(shares[:, :, None] * (basis.T @ weighted), basis, (1, 1))
        residuals = weighted - fitted.swapaxes(1, 2)
        sizes, by_unit = np.bincount(units)[units], np.argsort(units, kind="stable")
        for size in np.unique(sizes):
            rows = by_unit[sizes[by_unit] == size].reshape(-1, size)
            residuals[:, rows] = _without_units(basis[rows], shares, residuals[:, rows])
        return Y - residuals / self.root_weights


def _without_units(basis: Floats, shares: Floats, residuals: Floats) -> Floats:
    """Solve for units of one size. `basis` is `[unit, row, axis]`; `shares`, `[penalty, axis]`."""
    _, size, n_axes = basis.shape
    # A unit that alone spans an axis, or holds all the weight, would make its matrix singular.
    one = 1 + 1e-11
    if size == 1:
        return residuals / (one - shares @ basis[:, 0].T ** 2)[:, :, None, None]
    turned = basis.swapaxes(1, 2)
    if size <= n_axes:
        for k, share in enumerate(shares):
            hat = (basis * share) @ turned
            residuals[k] = np.linalg.solve(one * np.eye(size) - hat, residuals[k])
        return residuals
    gram = turned @ basis
    for k, share in enumerate(shares):  # Woodbury's identity
        residuals[k] += basis @ np.linalg.solve(np.diag(one / share) - gram, turned @ residuals[k])
    return residuals
