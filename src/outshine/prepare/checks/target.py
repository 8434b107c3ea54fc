"""What the target alone shows."""

import numpy as np

from outshine.core.errors import listed
from outshine.core.findings import Finding
from outshine.data.dependence import RowDependence, first_rows
from outshine.data.serial import is_sorted
from outshine.data.target import Classes, Target


def report_task(target: Target, is_text: bool) -> Finding:
    other = "regression" if isinstance(target, Classes) else "classification"
    cure = "" if is_text else f" --task {other} changes that."
    return Finding("task", target.name, f"The task is {target.task}: {target.reason}.{cure}")


def report_tiny_classes(target: Target) -> list[Finding]:
    if not isinstance(target, Classes):
        return []
    counts = np.bincount(target.codes)
    tiny = np.flatnonzero((counts < 5) | ((counts < 10) & (counts < 0.2 * counts.mean())))
    message = (
        f"Some classes have too few rows to learn or to score: "
        f"{listed(target.classes[code] for code in tiny)} (rows: {listed(counts[tiny].tolist())}). "
        "Merge them with others, or leave their rows out with --na CLASS."
    )
    return [Finding("tiny-class", target.name, message)] if len(tiny) else []


def report_order(target: Target, dependence: RowDependence) -> list[Finding]:
    """Say if the rows are sorted by the target, unless time or groups account for their order."""
    if dependence.time is not None or dependence.doubt:
        return []
    target = target.take(first_rows(dependence.groups, len(target.values)))
    if not (is_sorted(target) or _in_runs(target)):
        return []
    message = (
        f"The rows are sorted by the target {target.name!r}, wholly or in long stretches. "
        "outshine shuffles its folds; shuffle your own splits too."
    )
    return [Finding("sorted-rows", target.name, message)]


def _in_runs(target: Target) -> bool:
    """Whether the class changes from row to row at most half as often as in shuffled rows."""
    if not isinstance(target, Classes):
        return False
    shares = np.bincount(target.codes) / len(target.codes)
    expected = len(target.codes) * (1 - np.sum(shares**2))
    return bool(expected >= 30 and np.count_nonzero(np.diff(target.codes)) <= expected / 2)
