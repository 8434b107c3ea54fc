"""What the target alone shows."""

import numpy as np

from outshine.core.errors import listed
from outshine.core.findings import Finding
from outshine.data.dependence import RowDependence
from outshine.data.serial import is_sorted
from outshine.data.target import Target


def report_target(target: Target, is_text: bool) -> list[Finding]:
    findings = []
    if target.reason != "as asked":
        other = "regression" if target.is_classification else "classification"
        cure = "" if is_text else f" --task {other} changes that."
        message = f"The task is {target.task}: {target.reason}.{cure}"
        findings.append(Finding("task", target.name, message))
    if target.is_classification:
        counts = np.bincount(target.codes)
        tiny = np.flatnonzero((counts < 5) | ((counts < 10) & (counts < 0.2 * counts.mean())))
        if len(tiny):
            message = (
                f"Some classes have too few rows to learn or to score: "
                f"{listed(target.classes[code] for code in tiny)} (rows: "
                f"{listed(counts[tiny].tolist())}). Merge them with others, or leave their rows "
                "out with --na CLASS."
            )
            findings.append(Finding("tiny-class", target.name, message))
    return findings


def report_order(target: Target, dependence: RowDependence) -> list[Finding]:
    """Say if the rows are sorted by the target, unless time or groups account for their order."""
    if dependence.time is not None or dependence.doubt:
        return []
    if dependence.groups is not None:
        target = target.take(np.sort(np.unique(dependence.groups, return_index=True)[1]))
    if not (is_sorted(target) or _in_runs(target)):
        return []
    message = (
        f"The rows are sorted by the target {target.name!r}, wholly or in long stretches. "
        "outshine shuffles its folds; shuffle your own splits too."
    )
    return [Finding("sorted-rows", target.name, message)]


def _in_runs(target: Target) -> bool:
    """Whether the class changes from row to row at most half as often as in shuffled rows."""
    if not target.is_classification:
        return False
    shares = np.bincount(target.codes) / len(target.codes)
    expected = len(target.codes) * (1 - np.sum(shares**2))
    return bool(expected >= 30 and np.count_nonzero(np.diff(target.codes)) <= expected / 2)
