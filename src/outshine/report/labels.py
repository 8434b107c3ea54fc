"""How methods, metrics, evidence and numbers are written for people."""

import math
from collections import Counter
from collections.abc import Iterable

from outshine.core.findings import Finding
from outshine.results.selection import Selection
from outshine.selectors.registry import Method, described

FINDINGS_PER_KIND = 3

_METRICS = {
    "r2": "R²",
    "roc_auc": "ROC AUC",
    "roc_auc_ovr": "ROC AUC (one against the rest)",
    "roc_auc_ovo": "ROC AUC (one against one)",
    "f1": "F1",
    "f1_macro": "macro F1",
    "matthews_corrcoef": "Matthews correlation",
}

_EVIDENCE = {
    "f": "F",
    "pvalue": "p-value",
    "qvalue": "q-value",
    "fwer_pvalue": "Family-wise p",
    "vip": "VIP",
}


def last_method(method: str) -> Method:
    """The step of a chain whose evidence the Selection holds."""
    return described(method.rpartition(",")[2])


def is_calibrated(selection: Selection) -> bool:
    """Whether the q-values are those of a shadow test that ran beside a published method."""
    keys = selection.evidence.keys()
    return "qvalue" in keys and not keys.isdisjoint({"hits", "negative_rate"})


def method_name(method: str) -> str:
    """A method, or a chain of them, as it reads inside a sentence."""
    return ", then ".join(described(step).label for step in method.split(","))


def metric_name(metric: str) -> str:
    return _METRICS.get(metric) or metric.replace("neg_", "negative ").replace("_", " ")


def evidence_name(key: str) -> str:
    return _EVIDENCE.get(key) or capitalised(key.replace("_", " "))


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves "ROC AUC" alone."""
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def was(count: int) -> str:
    return "was" if count == 1 else "were"


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def score_text(score: float) -> str:
    """Three decimals for scores near 1; four figures for errors in the target's units."""
    if not math.isfinite(score):
        return "undefined"
    if abs(score) >= 1000:
        return f"{score:,.0f}" if abs(score) < 1e12 else f"{score:.4g}"
    return f"{score:.4g}" if abs(score) >= 10 or 0 < abs(score) < 1e-3 else f"{score:z.3f}"


def number_text(value: float) -> str:
    """A number that JavaScript's `parseFloat` reads back, so that the page can sort by it."""
    if math.isnan(value):
        return ""
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return f"{value:z.0f}" if 100 <= abs(value) < 1e6 else f"{value:z.3g}"


def interval_text(interval: tuple[float, float]) -> str:
    return f"{score_text(interval[0])} to {score_text(interval[1])}"


def shortened(text: str, limit: int) -> str:
    """One printable line. The middle goes first, as long names often differ only at the end."""
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(line) <= limit:
        return line
    tail = limit // 3
    return f"{line[: limit - tail - 1]}…{line[-tail:]}"


def fold_repeats(findings: Iterable[Finding]) -> tuple[list[Finding], list[Finding]]:
    """The first few of each kind, and the rest: fifty identifiers must not bury one leak."""
    seen: Counter[str] = Counter()
    shown: list[Finding] = []
    folded: list[Finding] = []
    for finding in findings:
        seen[finding.kind] += 1
        (shown if seen[finding.kind] <= FINDINGS_PER_KIND else folded).append(finding)
    return shown, folded
