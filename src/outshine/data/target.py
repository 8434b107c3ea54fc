"""The kinds of target: a quantity, classes, or a time to an event."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import InputError, check_choice, listed
from outshine.data.table import Column

Task: TypeAlias = Literal["regression", "classification", "survival"]
TASKS = ("auto", "regression", "classification")
MAX_UNREPEATED_CLASSES = 20
YES = frozenset({"true", "t", "yes", "y", "1", "positive", "pos", "+", "active", "case"})
NO = frozenset({"false", "f", "no", "n", "0", "-1", "negative", "neg", "-", "inactive", "control"})
# Of two classes of one size, these are not the one that a study is about.
BASELINES = frozenset({"healthy", "normal", "benign", "wild type", "wt", "untreated", "placebo"})


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """What is to be explained. `reason` says why it is read as this kind."""

    name: str
    values: Floats
    reason: str = "as asked"
    classes: tuple[str, ...] = ()

    task: ClassVar[Task]
    default_metric: ClassVar[str]

    @property
    def codes(self) -> Indices:
        return self.values.astype(np.intp)

    @property
    def strata(self) -> Indices | None:
        """The labels, from 0, that every fold and every sample of rows should hold some of."""
        return None

    @property
    def varies(self) -> bool:
        """Whether there is anything to learn, as there may not be in a fold of a small table."""
        return bool(self.values.min() < self.values.max())

    @abstractmethod
    def working_response(self, weights: Floats | None = None) -> Floats:
        """Return `[row, output]`: numbers whose least-squares fit shows what acts on the target."""

    @abstractmethod
    def for_estimator(self) -> Any:
        """Return the `y` that a scikit-learn estimator of this task takes."""

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class Quantity(Target):
    """Finite numbers."""

    task = "regression"
    default_metric = "r2"

    def working_response(self, weights: Floats | None = None) -> Floats:
        return self.values[:, None]

    def for_estimator(self) -> Floats:
        return self.values


@dataclass(frozen=True, eq=False)
class Classes(Target):
    """Positions in `classes`. After `take`, some classes may have no rows.

    `positive` is the position of the class that effects and predictions refer to.
    """

    positive: int = -1

    task = "classification"
    default_metric = "roc_auc"

    @property
    def strata(self) -> Indices:
        return self.codes

    def working_response(self, weights: Floats | None = None) -> Floats:
        """An indicator of each class present, or of the second alone where there are two."""
        present = np.unique(self.values)
        return 1.0 * (self.values[:, None] == (present if len(present) > 2 else present[-1:]))

    def for_estimator(self) -> Indices:
        """The classes present, numbered from 0 without holes, as boosters demand."""
        return np.unique(self.values, return_inverse=True)[1]


@dataclass(frozen=True, eq=False, kw_only=True)
class Survival(Target):
    """Follow-up times. `events` marks those that ended in the event; the others are censored."""

    events: Mask
    event_name: str = "event"

    task = "survival"
    default_metric = "c_index"

    @property
    def strata(self) -> Indices:
        return self.events.astype(np.intp)

    @property
    def varies(self) -> bool:
        if not self.events.any():
            return False
        first = self.values[self.events].min()
        return bool(np.any((self.values > first) | ((self.values == first) & ~self.events)))

    def cumulative_hazard(self, weights: Floats | None = None) -> Floats:
        """Nelson and Aalen's estimate at each row's time: the events that it was due to have."""
        weights = np.ones(len(self.values)) if weights is None else weights
        moment = np.unique(self.values, return_inverse=True)[1]
        at_risk = np.cumsum(np.bincount(moment, weights)[::-1])[::-1]
        return np.cumsum(np.bincount(moment, weights * self.events) / at_risk)[moment]

    def working_response(self, weights: Floats | None = None) -> Floats:
        """Martingale residuals, whose covariance with a column is its Cox score."""
        return (self.events - self.cumulative_hazard(weights))[:, None]

    def for_estimator(self) -> Any:
        """scikit-survival's structured array."""
        y = np.empty(len(self.values), dtype=[("event", bool), ("time", np.float64)])
        y["event"], y["time"] = self.events, self.values
        return y

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, values=self.values[rows], events=self.events[rows])


def read_target(column: Column, values: Floats, task: str = "auto") -> Target:
    """Validate a column as the target, and settle the task and the positive class."""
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
    reason = Target.reason
    if task == "auto":
        task, reason = _infer_task(column, distinct, counts)
    if task == "regression" and not column.levels:
        return Quantity(name, values, reason)
    labels = label_texts(column, distinct)
    if task == "regression":
        return Quantity(name, _numbers(name, labels)[codes])
    if len(labels) > MAX_UNREPEATED_CLASSES and counts.mean() < 2:
        raise InputError(
            f"The target {name!r} has {len(labels):,} classes in {counts.sum():,} rows "
            f"({listed(labels, 3)}). If it is a quantity, make it numeric and use the task "
            "regression; otherwise merge its classes."
        )
    positive = evident_positive(labels)
    if positive is None and not column.levels and len(labels) > 2:
        positive = len(labels) - 1  # grades
    elif positive is None:
        baseline = np.array([label.strip().casefold() in BASELINES | NO for label in labels])
        positive = int(np.lexsort((-np.arange(len(labels)), baseline, counts))[0])
    return Classes(name, codes.astype(np.float64), reason, tuple(labels), positive)


def evident_positive(labels: Sequence[str]) -> int | None:
    """The place of "yes" among two labels that plainly mean yes and no."""
    words = [label.strip().casefold() for label in labels]
    places = (k for k in (0, 1) if len(words) == 2 and words[k] in YES and words[1 - k] in NO)
    return next(places, None)


def find_label(wanted: object, labels: Sequence[str]) -> int | None:
    """The place of a label, however its letter case, its number or its truth is spelled."""
    if str(wanted) in labels:
        return labels.index(str(wanted))
    meanings = [_meaning(label) for label in labels]
    meaning = _meaning(str(wanted))
    return meanings.index(meaning) if meanings.count(meaning) == 1 else None


def _meaning(label: str) -> float | str:
    word = label.strip().casefold()
    try:
        return float({"true": "1", "false": "0"}.get(word, word))
    except ValueError:
        return word


def read_survival(
    name: str, times: Floats, events: Mask, event_name: str, place: Callable[[int], str]
) -> Survival:
    """Validate follow-up times and their events. `place` says where a row is."""
    if (bad := ~(np.isfinite(times) & (times >= 0))).any():
        raise InputError(
            f"The follow-up time {name!r} must be a number of at least 0, but is "
            f"{times[bad.argmax()]:g} in {place(int(bad.argmax()))}. Correct that row, or leave "
            "it out."
        )
    if not events.any():
        raise InputError(
            f"There are no events: {event_name!r} marks none of the {len(events):,} rows. Check "
            "which value stands for the event."
        )
    reason = f"{event_name!r} says which follow-up times ended in the event"
    target = Survival(name, times, reason, events=events, event_name=event_name)
    if not target.varies:
        raise InputError(
            f"Nobody outlasts the first event in {name!r}, so no column can explain the risk. "
            "Check that this is the follow-up time."
        )
    return target


def label_texts(column: Column, values: Floats) -> list[str]:
    """Spell a column's values, none of which is a gap, as the table did."""
    return [column.levels[int(v)] if column.levels else f"{v:.15g}" for v in values]


def _infer_task(column: Column, distinct: Floats, counts: Indices) -> tuple[Task, str]:
    n_values = len(distinct)
    if column.levels:
        return "classification", f"the target has {n_values} labels"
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
