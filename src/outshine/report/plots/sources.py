"""Finding the record behind whatever a user hands to a plot."""

from typing import Any, TypeVar

import numpy as np

from outshine.core.arrays import Floats
from outshine.core.errors import InputError
from outshine.report.labels import method_name
from outshine.results.selection import Selection
from outshine.results.study import MethodComparison, Study

Record = TypeVar("Record")

# Beyond this, matplotlib's arithmetic on axis limits overflows.
_LARGEST = 1e150


def selection_of(source: Any) -> Selection:
    source = getattr(source, "study", source)
    for found in (source, getattr(source, "selection_", None), getattr(source, "selection", None)):
        if isinstance(found, Selection):
            return found
    cure = "Fit it first." if hasattr(source, "fit") else "Pass one of those."
    raise InputError(
        "This plot needs a fitted selector, a Selection or the result of select; got "
        f"{type(source).__name__}. {cure}"
    )


def study_of(source: Any) -> Study:
    return _record(getattr(source, "study", source), Study, "select")


def one_study_of(source: Any) -> Study:
    study = study_of(source)
    if study.by_target:
        first = next(iter(study.by_target))
        raise InputError(f"This plot is of one target. Pass, say, result.by_target[{first!r}].")
    return study


def contest_of(source: Any) -> MethodComparison:
    return _record(getattr(source, "contest", source), MethodComparison, "compare")


def _record(found: Any, kind: type[Record], job: str) -> Record:
    if not isinstance(found, kind):
        raise InputError(f"This plot needs the result of {job}; got {type(found).__name__}.")
    return found


def unsuited(plot: str, needs: str, selection: Selection) -> InputError:
    return InputError(
        f"The plot {plot!r} needs {needs}, but this selection was made by "
        f"{method_name(selection.method)}. Try the plot 'importances'."
    )


def drawable(values: Any) -> Floats:
    """Floats that fit on an axis: an infinity stands just past the largest finite value."""
    array = np.asarray(values, dtype=np.float64)
    largest = min(np.abs(array[np.isfinite(array)]).max(initial=0) or 1, _LARGEST)
    return np.clip(array, -1.1 * largest, 1.1 * largest)
