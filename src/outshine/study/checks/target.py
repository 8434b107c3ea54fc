"""What the target alone shows."""

import numpy as np

from outshine.core.errors import listed
from outshine.core.findings import Finding
from outshine.core.serial import is_sorted
from outshine.core.target import Target


def report_target(target: Target) -> list[Finding]:
    findings = []
    if target.reason != "as asked":
        other = "regression" if target.is_classification else "classification"
        message = f"The task is {target.task}: {target.reason}. --task {other} changes that."
        findings.append(Finding("task", target.name, message))
    if is_sorted(target):
        message = (
            f"The rows are sorted by the target {target.name!r}. outshine shuffles its folds; "
            "shuffle your own splits too."
        )
        findings.append(Finding("sorted-rows", target.name, message))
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
