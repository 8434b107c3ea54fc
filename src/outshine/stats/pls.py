"""Partial least squares, and the variable importance in its projection."""

from dataclasses import dataclass

import numpy as np

from outshine.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Components:
    """One row per component: its unit `weights` on the columns, the `rotations` that turn
    columns into its score of unit length, and the target's `loadings` on that score."""

    weights: Floats
    rotations: Floats
    loadings: Floats

    def squared_vip(self) -> Floats:
        """Each column's share of the explained sum of squares. They add up to 1, or are all 0."""
        explained = np.sum(self.loadings**2, axis=1)
        return explained / explained.sum() @ self.weights**2

    def errors(self, X: Floats, Y: Floats, row_weights: Floats, n_components: int) -> Floats:
        """The summed squared error on centred rows with 1, 2, ... `n_components` components."""
        errors = np.full(n_components, row_weights @ np.sum(Y**2, axis=1))
        for k, (rotation, loading) in enumerate(zip(self.rotations, self.loadings, strict=True)):
            Y = Y - np.outer(X @ rotation, loading)
            errors[k:] = row_weights @ np.sum(Y**2, axis=1)
        return errors


def fit_pls(X: Floats, Y: Floats, n_components: int) -> Components:
    """NIPALS on centred data, with fewer components if nothing is left to explain.

    Only Y is deflated, which gives the same weights and spares copying X.
    """
    n_components = min(n_components, *X.shape)
    weights, rotations = np.zeros((2, n_components, X.shape[1]))
    scores, loadings = np.zeros((n_components, len(X))), np.zeros((n_components, Y.shape[1]))
    for k in range(n_components):
        directions, strengths, _ = np.linalg.svd(X.T @ Y, full_matrices=False)
        if strengths[0] < 1e-10 * len(X):
            return Components(weights[:k], rotations[:k], loadings[:k])
        weights[k] = directions[:, 0]
        score = X @ weights[k]
        overlap = scores[:k] @ score
        score -= overlap @ scores[:k]
        length = np.linalg.norm(score)
        scores[k], rotations[k] = score / length, (weights[k] - overlap @ rotations[:k]) / length
        loadings[k] = scores[k] @ Y
        Y = Y - np.outer(scores[k], loadings[k])
    return Components(weights, rotations, loadings)
