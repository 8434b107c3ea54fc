"""The target, and whether it is a quantity or a class."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import InputError, check_choice, listed
from outshine.data.table import Column

Task: TypeAlias = Literal["regression", "classification"]

TASKS = ("auto", "regression", "classification")


@dataclass(frozen=True, eq=False)
class Target:
    """Finite numbers for regression; positions in `classes` for classification.

    After `take`, some classes may have no rows.
    """

    name: str
    values: Floats
    task: Task
    classes: tuple[str, ...]
    reason: str

    @property
    def is_classification(self) -> bool:
        return self.task == "classification"

    @property
    def codes(self) -> Indices:
        return self.values.astype(np.intp)

    def take(self, rows: Indices | Mask) -> "Target":
        return replace(self, values=self.values[rows])


def read_target(column: Column, values: Floats, task: str = "auto") -> Target:
    """Validate a column as the target, and settle the task."""
    check_choice("task", task, TASKS)
    name = column.name
    for bad, what in ((np.isnan(values), "missing (NaN)"), (np.isinf(values), "infinity")):
        if bad.any():
            raise InputError(
                f"The target {name!r} is {what} in {bad.sum():,} of {len(values):,} rows, first "
                f"at position {bad.argmax()}. Leave those rows out; a target is never filled in."
            )
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) < 2:
        raise InputError(
            f"The target {name!r} has one class or value in all {len(values):,} rows, "
            "so no column can explain it. Choose another target."
        )
    if column.kind == "category":
        labels = [column.levels[int(code)] for code in distinct]
        if task == "regression":
            return Target(name, _numbers(name, labels)[codes], "regression", (), "as asked")
        _require_repeats(name, labels, counts)
        reason = f"the target has {len(labels)} labels" if task == "auto" else "as asked"
        return Target(name, codes.astype(np.float64), "classification", tuple(labels), reason)
    reason = "as asked"
    if task == "auto":
        task, reason = _infer_task(distinct, counts)
    if task == "regression":
        return Target(name, values, "regression", (), reason)
    labels = [f"{value:.15g}" for value in distinct]
    _require_repeats(name, labels, counts)
    return Target(name, codes.astype(np.float64), "classification", tuple(labels), reason)


def _infer_task(distinct: Floats, counts: Indices) -> tuple[Task, str]:
    n_values = len(distinct)
    if n_values == 2:
        return "classification", "the target has two values"
    if np.all(distinct == np.round(distinct)) and counts.mean() >= 2:
        span = distinct[-1] - distinct[0]
        few = n_values <= 5 or (n_values <= 10 and span <= 20)
        # Counts and ratings thin out toward their ends; numbered classes do not.
        numbered = n_values <= 30 and span == n_values - 1 and distinct[0] in (0, 1)
        if few or (numbered and counts.min() >= max(5, 0.7 * counts.mean())):
            return "classification", f"the target has {n_values} whole-number values"
    return "regression", f"the target is a number with {n_values:,} different values"


def _numbers(name: str, labels: list[str]) -> Floats:
    try:
        return np.array(labels, dtype=np.float64)
    except ValueError:
        raise InputError(
            f"Regression needs numbers, but the target {name!r} holds {listed(labels, 3)}. "
            "Use the task classification."
        ) from None


def _require_repeats(name: str, labels: list[str], counts: Indices) -> None:
    if len(labels) > 20 and counts.mean() < 2:
        raise InputError(
            f"The target {name!r} has {len(labels):,} classes in {counts.sum():,} rows "
            f"({listed(labels, 3)}). If it is a quantity, make it numeric and use the task "
            "regression; otherwise merge its classes."
        )
