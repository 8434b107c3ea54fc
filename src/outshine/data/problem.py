"""Everything that a supervised method needs to know, validated once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import InputError, find_name, listed
from outshine.data.convert import as_series, as_table, read_series
from outshine.data.dependence import RowDependence, group_labels
from outshine.data.dependence_detection import TimeOption, find_dependence
from outshine.data.searched_table import SearchedTable
from outshine.data.serial import target_scores
from outshine.data.table import Table
from outshine.data.target import Survival, Target, read_survival, read_target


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
    adjust: Any = None,
    families: Mapping[str, Any] | None = None,
) -> Problem:
    """Validate the arguments of `fit`. Rows of weight zero are left out.

    `y` may be a structured array of events and times, as scikit-survival makes. `adjust` and the
    members of `families` are columns' names or positions; the covariates leave the problem's
    table. A method that neither shuffles nor splits rows has no use for `structured`.
    """
    if y is None:
        raise InputError("This selector requires y to be passed, but the target y is None.")
    table, events = as_table(X), None
    if is_survival_array(y):
        y, events = split_survival_array(y)
    series = per_row(y, "y", X, table.n_rows)
    column, values = read_series(series.name if isinstance(series.name, str) else "y", series)
    labels = None if groups is None else group_labels(per_row(groups, "groups", X, table.n_rows))
    weights = None if sample_weight is None else read_weights(sample_weight, X, table.n_rows)
    kept, rows = None, np.arange(table.n_rows)
    if weights is not None and not weights.all():
        kept = rows = np.flatnonzero(weights)
        table, values, weights = table.take(kept), values[kept], weights[kept]
        labels = None if labels is None else labels[kept]
    if table.n_rows < 2:
        raise InputError("Selection needs at least 2 rows; got 1 sample.")
    if events is None:
        target = read_target(column, values, task)
    else:
        target = _survival(column.name, values, events, rows, task)

    adjusted = np.zeros(table.n_columns, dtype=bool)
    adjusted[[table.position[name] for name in find_columns(adjust, table, "covariate")]] = True
    if adjusted.all():
        raise InputError("adjust names every column, so none is left to select from.")
    candidates, covariates = table, None
    if adjusted.any():
        candidates, covariates = table.take(columns=~adjusted), table.take(columns=adjusted)
    dependence = RowDependence()
    if structured:
        searched, scores = SearchedTable.of(table, ~adjusted), target_scores(target)
        dependence = find_dependence(searched, scores, labels, time, covariates=covariates)
    named = read_families(families, table, candidates.position)
    return Problem(candidates, target, relative(weights), dependence, kept, covariates, named)


def is_survival_array(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.dtype.names is not None


def split_survival_array(y: Any) -> tuple[pd.Series, pd.Series]:
    """Return the times and the events, named as their fields are."""
    flags = [name for name in y.dtype.names if y.dtype[name].kind == "b"]
    numbers = [name for name in y.dtype.names if y.dtype[name].kind in "iuf"]
    if y.ndim != 1 or len(y.dtype.names) != 2 or len(flags) != 1 or len(numbers) != 1:
        raise InputError(
            "A survival target needs two fields, a boolean event and a numeric time, as in "
            f"dtype=[('event', bool), ('time', float)]; got {y.dtype}."
        )
    return pd.Series(y[numbers[0]], name=numbers[0]), pd.Series(y[flags[0]], name=flags[0])


def _survival(name: str, times: Floats, events: pd.Series, rows: Indices, task: str) -> Survival:
    if task == "classification":
        raise InputError("y holds events and times, which are no classes. Leave task at 'auto'.")
    marks = events.to_numpy()[rows]
    return read_survival(name, times, marks, str(events.name), lambda row: f"position {rows[row]}")


def find_columns(wanted: Any, table: Table, what: str) -> list[str]:
    """The columns that one or several names or positions stand for."""
    found = []
    for item in _several(wanted):
        if isinstance(item, int | np.integer) and str(item) not in table.position:
            if isinstance(item, bool) or not 0 <= item < table.n_columns:
                raise InputError(f"There is no {what} at position {item} of {table.n_columns:,}.")
            found.append(table.names[item])
        else:
            found.append(find_name(str(item), table.position, what))
    return list(dict.fromkeys(found))


def _several(wanted: Any) -> Sequence[Any]:
    return () if wanted is None else [wanted] if np.isscalar(wanted) else list(wanted)


def read_families(
    families: Mapping[str, Any] | None, table: Table, candidates: Collection[str]
) -> dict[str, tuple[str, ...]]:
    """Turn each family's names, positions and patterns such as "gene_*" into its candidates."""
    check_families(families)
    family_of: dict[str, str] = {}
    members: dict[str, list[str]] = {}
    for family, wanted in (families or {}).items():
        found = [name for item in _several(wanted) for name in _matching(item, table, family)]
        if not (found := [name for name in dict.fromkeys(found) if name in candidates]):
            raise InputError(f"The family {family!r} holds no candidate column. Leave it out.")
        if twice := [name for name in found if name in family_of]:
            raise InputError(
                f"{listed(twice)} cannot be in both families {family_of[twice[0]]!r} and "
                f"{family!r}. Merge the two, or give each column to one."
            )
        family_of |= dict.fromkeys(found, family)
        members[str(family)] = found
    return {family: tuple(names) for family, names in members.items()}


def check_families(families: object) -> None:
    if families is not None and not isinstance(families, Mapping):
        raise InputError(
            "families must map each family's name to its columns, as in {'colour': ['red', "
            f"'blue'], 'genes': 'ENSG*'}}; got {type(families).__name__}."
        )


def _matching(item: Any, table: Table, family: str) -> list[str]:
    """A column of exactly that name comes before a pattern."""
    if not isinstance(item, str) or item in table.position or not set(item) & set("*?["):
        return find_columns(item, table, f"column for the family {family!r} called")
    if not (found := [name for name in table.names if fnmatchcase(name, item)]):
        raise InputError(
            f"No column matches {item!r} (family {family!r}). There are {listed(table.names)}."
        )
    return found


def relative(weights: Floats | None) -> Floats | None:
    """Rescale weights to a mean of 1, rounding off the last bits, which depend on their unit."""
    if weights is None:
        return None
    shares = weights / weights.max()
    fractions, exponents = np.frexp(shares / shares.mean())
    return np.ldexp(np.round(fractions * 2**36) / 2**36, exponents)


def per_row(values: Any, what: str, X: Any, n_rows: int) -> pd.Series:
    """Return `values` as a series, if it is in step with the rows of `X`."""
    series = as_series(values, what)
    if len(series) != n_rows:
        raise InputError(
            f"X and {what} have inconsistent numbers of samples: {n_rows:,} and {len(series):,}."
        )
    if isinstance(X, pd.DataFrame) and isinstance(values, pd.Series | pd.DataFrame):
        ours, theirs = X.index, values.index
        if not ours.equals(theirs) and ours.to_flat_index().isin(theirs.to_flat_index()).any():
            raise InputError(
                f"{what} has index labels of X in other places, so their rows are out of step. "
                f"Align them with {what}.loc[X.index], or pass {what}.to_numpy() if the positions "
                "are right."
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
