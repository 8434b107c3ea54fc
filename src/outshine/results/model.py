"""A fitted model as plain arrays, which load without running code. `models` fills and runs them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outshine.core.arrays import Floats, Indices, Mask
from outshine.data.encoding import Scaler
from outshine.data.table import Column

VALUE, GAP = -1, 0


@dataclass(frozen=True, eq=False)
class Terms:
    """The inputs of a linear model, one per entry of each array.

    A term reads the table's `column`. If its `level` is VALUE, it is that number, held between
    `low` and `high`. Otherwise it is 1 or 0: for a gap (GAP), or for a category's level, counted
    from 1. `scaler` then centres and scales it, and a gap in a number counts as the mean.
    """

    column: Indices
    level: Indices
    low: Floats
    high: Floats
    scaler: Scaler


@dataclass(frozen=True, eq=False)
class LinearModel:
    """`intercept + terms @ coefficients`, held between `lowest` and `highest`, for each output.

    The outputs are a quantity, a log relative hazard, or each class's log odds up to a constant.
    """

    terms: Terms
    coefficients: Floats
    intercept: Floats
    lowest: Floats
    highest: Floats


@dataclass(frozen=True, eq=False)
class ForestModel:
    """The arrays of `forest.binning.Bins` and `forest.trees.Trees` that prediction needs.

    `level_bins` has an entry for each categorical column. The trees' mean times `scale` is a
    quantity, the class shares or a log relative hazard.
    """

    edges: Floats
    level_bins: tuple[NDArray[np.uint8], ...]
    roots: Indices
    column: NDArray[np.int32]
    child: NDArray[np.int32]
    left_bins: NDArray[np.uint64]
    value: Floats
    scale: float


@dataclass(frozen=True, eq=False)
class Domain:
    """Where the training rows lie: in the ranges of `terms`, and within `limit` of their centre.

    The distance is Mahalanobis's. The principal `axes` have these `variances`, and every other
    direction has `other_variance`. `complete` marks each column that had no gap.
    """

    terms: Terms
    axes: Floats
    variances: Floats
    other_variance: float
    limit: float
    complete: Mask


@dataclass(frozen=True)
class Equation:
    """A linear model in the columns' own units: `output` = intercept + Σ coefficient * term.

    A term is "column", "column = level" or "column is missing". In a row of which the last is
    true, the column itself counts as 0.
    """

    output: str
    intercept: float
    coefficients: Mapping[str, float]

    def __str__(self) -> str:
        terms = (
            f" {'-' if value < 0 else '+'} {abs(value):.6g} * [{name}]"
            for name, value in self.coefficients.items()
        )
        return f"{self.output} = {self.intercept:.6g}{''.join(terms)}"


@dataclass(frozen=True, eq=False)
class StoredModel:
    """The final model, on the short list and the covariates.

    `name` is "forest", "linear", "pls" or "mean", which have a `forest` or a `linear` part, or
    that of a model that only the live result holds. A quantity's 95% interval is the prediction
    ± `half_width`, and `interval_note` says how far to trust it. A linear model has one of
    `equations` for each class, if there are more than two.
    """

    name: str
    columns: tuple[Column, ...]
    domain: Domain
    forest: ForestModel | None = None
    linear: LinearModel | None = None
    equations: tuple[Equation, ...] = ()
    half_width: float | None = None
    interval_note: str = ""

    @property
    def equation(self) -> Equation | None:
        """The equation, if the model has just one."""
        return self.equations[0] if len(self.equations) == 1 else None


def class_labels(classes: tuple[str, ...]) -> NDArray[Any]:
    """The classes as the user's table had them: whole numbers if they all are, or else text."""
    if all(re.fullmatch("0|-?[1-9][0-9]{0,17}", label) for label in classes):
        return np.array([int(label) for label in classes], dtype=np.int64)
    return np.array(classes, dtype=object)
