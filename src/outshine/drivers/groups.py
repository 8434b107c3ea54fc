"""Groups as random intercepts: rows of a group share a part of their noise."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from outshine.core.arrays import Floats, Indices

Rows: TypeAlias = NDArray[np.floating[Any]]
"""Any array whose last axis is the table's rows."""


@dataclass(frozen=True, eq=False)
class Groups:
    """The `rows` that share a group, one group after another, and those groups' `sizes`."""

    rows: Indices
    sizes: Indices

    @classmethod
    def of(cls, labels: Indices | None) -> "Groups | None":
        if labels is None or (sizes := np.bincount(labels)).max() < 2:
            return None
        order = np.argsort(labels, kind="stable")
        return cls(order[sizes[labels[order]] > 1], sizes[sizes > 1])

    def sums(self, shared: Rows) -> Rows:
        """Sum values that are given for `rows`, by group."""
        return np.add.reduceat(shared, np.cumsum(self.sizes) - self.sizes, axis=-1)

    def means(self, values: Rows) -> Rows:
        """Replace each value by its group's mean."""
        means = values.copy()
        by_group = self.sums(values[..., self.rows]) / self.sizes
        means[..., self.rows] = np.repeat(by_group, self.sizes, axis=-1)
        return means


@dataclass(frozen=True, eq=False)
class Intercepts:
    """Noise with the same `correlation` between any two rows of a group.

    `direction` is that of each group's intercept among the weighted rows, and has length 1.
    """

    groups: Groups
    direction: Floats
    correlation: float

    @classmethod
    def fit(cls, groups: Groups, scale: Floats, residuals: Floats, most: float) -> "Intercepts":
        """Find the likeliest correlation, up to `most`, of residuals multiplied by `scale`."""
        shared, sizes = residuals[:, groups.rows], groups.sizes
        direction = scale[groups.rows]
        direction = direction / np.repeat(np.sqrt(groups.sums(direction**2)), sizes)
        between = np.sum(groups.sums(shared * direction) ** 2, axis=0)
        within = max(np.sum(shared**2) - between.sum(), 0.0)
        alone = max(np.sum(residuals**2) - np.sum(shared**2), 0.0)
        own = np.geomspace(1, 1 - most, 60)  # the share of the noise that is the row's own
        variances = own[:, None] + (1 - own[:, None]) * sizes
        squares = alone + within / own + np.sum(between / variances, axis=1)
        log_volume = np.sum(sizes - 1) * np.log(own) + np.log(variances).sum(axis=1)
        deviance = len(scale) * np.log(squares + np.finfo(float).tiny) + log_volume
        return cls(groups, direction, 1 - float(own[deviance.argmin()]))

    def decorrelate(self, values: Rows) -> Rows:
        if not self.correlation:
            return values
        groups, own = self.groups, 1 - self.correlation
        shrinkage = 1 - np.sqrt(own / (own + self.correlation * groups.sizes))
        shared, direction = values[..., groups.rows], self.direction.astype(values.dtype)
        intercepts = (groups.sums(shared * direction) * shrinkage).astype(values.dtype)
        shared -= np.repeat(intercepts, groups.sizes, axis=-1) * direction
        white = values.copy()
        white[..., groups.rows] = shared / own**0.5
        return white

    def excess(self, residuals: Floats) -> float:
        """The groups' mean square over the rows'. Above 1, the correlation is higher still."""
        white, groups = self.decorrelate(residuals), self.groups
        shared = white[:, groups.rows]
        within = np.sum(shared**2) - np.sum(groups.sums(shared * self.direction) ** 2)
        n_units = white.shape[1] - np.sum(groups.sizes - 1)
        share = 1 - within / (np.sum(white**2) + np.finfo(float).tiny)
        return float(share * white.shape[1] / n_units)
