"""Everything that a supervised method needs to know, validated once."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import InputError
from outshine.data.convert import as_series, as_table, read_series
from outshine.data.dependence import RowDependence, group_labels
from outshine.data.dependence_detection import TimeOption, find_dependence
from outshine.data.table import Table
from outshine.data.target import Target, read_target


@dataclass(frozen=True, eq=False)
class Problem:
    """A table and its target. Weights, if there are any, are positive and finite."""

    table: Table
    target: Target
    weights: Floats | None = None
    dependence: RowDependence = field(default_factory=RowDependence)
    kept_rows: Indices | None = None
    """The caller's positions of these rows, if rows of weight zero were left out."""
    covariates: Table | None = None
    """Columns that are no candidates: a method asks what matters beyond them."""
    families: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The names of columns that are judged, kept and dropped as one, by the family's name."""

    @property
    def family_of(self) -> Indices:
        """Number each column's family from 0, without holes. A column in none is its own."""
        labels, position = np.arange(self.table.n_columns), self.table.position
        for names in self.families.values():
            members = [position[name] for name in names if name in position]
            labels[members] = min(members, default=0)
        return np.unique(labels, return_inverse=True)[1]

    def with_covariates_as_columns(self) -> "Problem":
        """The problem as a model sees it: the candidates, and then the covariates."""
        if self.covariates is None:
            return self
        return replace(self, table=self.table.join(self.covariates), covariates=None)

    def locate(self, given: Any) -> Indices:
        """Turn the caller's row positions, as in a list of folds, into ours."""
        if self.kept_rows is None:
            return np.asarray(given)
        return np.flatnonzero(np.isin(self.kept_rows, given))

    def without_columns(self) -> "Problem":
        """Let go of the table's values, so that they are not sent to a cluster once binned."""
        return replace(self, table=Table.of(np.empty((self.table.n_rows, 0)), ()))

    def take(
        self, rows: Indices | Mask | None = None, columns: Indices | Mask | None = None
    ) -> "Problem":
        """Cut out a part. The task and the kind of dependence stay as they were settled."""
        table = self.table.take(rows, columns)
        if rows is None:
            return replace(self, table=table)
        return replace(
            self,
            table=table,
            target=self.target.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            dependence=self.dependence.take(rows),
            kept_rows=None,
            covariates=self.covariates and self.covariates.take(rows),
        )


def pose_problem(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    task: str = "auto",
    time: TimeOption = None,
    structured: bool = True,
) -> Problem:
    """Validate the arguments of `fit`. Rows of weight zero are left out.

    A method that neither shuffles nor splits rows has no use for `structured`.
    """
    if y is None:
        raise InputError("This selector requires y to be passed, but the target y is None.")
    table = as_table(X)
    series = per_row(y, "y", X, table.n_rows)
    column, values = read_series(series.name if isinstance(series.name, str) else "y", series)
    labels = None if groups is None else group_labels(per_row(groups, "groups", X, table.n_rows))
    weights = None if sample_weight is None else read_weights(sample_weight, X, table.n_rows)
    kept = None
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        table, values, weights = table.take(kept), values[kept], weights[kept]
        labels = None if labels is None else labels[kept]
    if table.n_rows < 2:
        raise InputError("Selection needs at least 2 rows; got 1 sample.")
    target = read_target(column, values, task)
    dependence = find_dependence(table, target, labels, time) if structured else RowDependence()
    return Problem(table, target, weights, dependence, kept)


def per_row(values: Any, what: str, X: Any, n_rows: int) -> pd.Series:
    """Return `values` as a series, if it is in step with the rows of `X`."""
    series = as_series(values, what)
    if len(series) != n_rows:
        raise InputError(
            f"X and {what} have inconsistent numbers of samples: {n_rows:,} and {len(series):,}."
        )
    if isinstance(X, pd.DataFrame) and isinstance(values, pd.Series | pd.DataFrame):
        ours, theirs = X.index, values.index
        if not ours.equals(theirs) and ours.isin(theirs).all() and theirs.isin(ours).all():
            raise InputError(
                f"{what} has the index labels of X in another order, so their rows are out of "
                f"step. Align them with {what}.loc[X.index], or pass {what}.to_numpy() if the "
                "positions are right."
            )
    return series


def read_weights(sample_weight: Any, X: Any, n_rows: int) -> Floats:
    column, weights = read_series(
        "sample_weight", per_row(sample_weight, "sample_weight", X, n_rows)
    )
    bad = ~(np.isfinite(weights) & (weights >= 0)) | (column.kind != "number")
    if bad.any():
        raise InputError(
            f"sample_weight must be finite numbers of at least 0; position {bad.argmax()} is not."
        )
    if not weights.any():
        raise InputError("Every sample weight is zero. At least two must be above zero.")
    return weights
