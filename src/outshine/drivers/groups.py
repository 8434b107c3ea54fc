"""Groups as random intercepts: rows of a group share a part of their noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from outshine.core.arrays import Floats, Indices

Rows = NDArray[np.floating[Any]]
"""Any array whose last axis is the table's rows."""


def group_means(values: Rows, groups: Indices) -> Rows:
    members = _members(groups, np.ones(len(groups)))
    flat = values.reshape(-1, len(groups))
    return np.asarray(members @ (members.T @ flat.T), values.dtype).T.reshape(values.shape)


@dataclass(frozen=True, eq=False)
class Intercepts:
    """Noise with the same `correlation` between any two rows of a group.

    `members` is `[row, group]`: the direction of each group's intercept, of length 1.
    """

    members: sparse.csr_array
    sizes: Indices
    correlation: float

    @classmethod
    def fit(cls, groups: Indices, scale: Floats, residuals: Floats, most: float) -> "Intercepts":
        """Find the likeliest correlation, up to `most`, of residuals multiplied by `scale`."""
        members, sizes = _members(groups, scale), np.bincount(groups)
        between = np.sum((residuals @ members) ** 2, axis=0)
        within = max(np.sum(residuals**2) - between.sum(), 0.0)
        own = np.geomspace(1, 1 - most, 60)  # the share of the noise that is the row's own
        variances = own[:, None] + (1 - own[:, None]) * sizes
        squares = within / own + np.sum(between / variances, axis=1)
        log_volume = (len(groups) - len(sizes)) * np.log(own) + np.log(variances).sum(axis=1)
        deviance = len(groups) * np.log(squares + np.finfo(float).tiny) + log_volume
        return cls(members, sizes, 1 - float(own[deviance.argmin()]))

    def decorrelate(self, values: Rows) -> Rows:
        own = 1 - self.correlation
        shrinkage = 1 - np.sqrt(own / (own + self.correlation * self.sizes))
        flat = values.reshape(-1, values.shape[-1])
        shared = self.members @ (shrinkage[:, None] * (self.members.T @ flat.T))
        return np.asarray((flat - shared.T) / np.sqrt(own), values.dtype).reshape(values.shape)

    def excess(self, decorrelated: Floats) -> float:
        """The groups' mean square over the rows'. Above 1, the correlation is higher still."""
        between = np.mean((decorrelated @ self.members) ** 2)
        return float(between / (np.mean(decorrelated**2) + np.finfo(float).tiny))


def _members(groups: Indices, scale: Floats) -> sparse.csr_array:
    lengths = np.sqrt(np.bincount(groups, scale**2))
    return sparse.csr_array((scale / lengths[groups], groups, np.arange(len(groups) + 1)))
