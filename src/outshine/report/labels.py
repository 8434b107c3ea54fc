"""How methods, metrics, evidence and numbers are written for people."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from outshine.core.findings import Finding
from outshine.results.drivers import Driver
from outshine.results.selection import COVARIATE, FORCED, UNPROVEN, Selection
from outshine.results.study import PairedDifference, Study
from outshine.selectors.registry import Method, described
from outshine.spectra.ranges import as_ranges, range_label

FINDINGS_PER_KIND = 3
OUTSIDE_THE_TEST = (FORCED, UNPROVEN, COVARIATE)

_METRICS = {
    "r2": "R²",
    "roc_auc": "ROC AUC",
    "roc_auc_ovr": "ROC AUC (one against the rest)",
    "roc_auc_ovo": "ROC AUC (one against one)",
    "c_index": "C-index",
    "rmse": "RMSE",
    "mae": "MAE",
    "brier": "Brier score",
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
    "r2_alone": "R² alone",
}


def last_method(method: str) -> Method:
    """The step of a chain whose evidence the Selection holds."""
    return described(method.rpartition(",")[2])


def last_run(study: Study) -> Method:
    """The last step that ran: a chain stops as soon as no column is left."""
    return last_method(study.steps[-1].method if study.steps else study.selection.method)


def n_found(selection: Selection) -> int:
    """How many columns the method itself chose, and not the user or a rule outside its test."""
    return int(selection.support.sum()) - sum(map(selection.decisions.count, OUTSIDE_THE_TEST))


def n_candidates(selection: Selection) -> int:
    return len(selection.names) - selection.decisions.count(COVARIATE)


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


def joined(names: Sequence[str], limit: int = 12) -> str:
    """Names as they read in a sentence: "a, b and c", or "a, b and 5 more"."""
    if len(names) > limit + 1:
        names = [*names[:limit], f"{len(names) - limit:,} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def named(study: Study, names: Iterable[str], limit: int = 12) -> str:
    """Columns as they read in a sentence. Neighbouring channels of a spectrum become a range."""
    return joined(as_ranges(study.spectra, names), limit)


def driver_name(driver: Driver) -> str:
    """Its family, its stretch of a spectrum, or its lead."""
    if driver.band and not driver.family:
        return range_label(driver.band[0], driver.band[-1])
    return driver.family or driver.lead


def subject(study: Study) -> str:
    """The target, or the targets, inside a sentence."""
    if study.by_target:
        targets = list(study.by_target)
        return joined(targets) if len(targets) <= 3 else counted(len(targets), "target")
    return f"{study.target} (event: {study.event})" if study.event else study.target


def outcome(study: Study) -> str:
    """What rises where an effect is "up"."""
    if study.classes:
        return f"the chance that {study.target} is {positive_class(study)}"
    return "the hazard of the event" if study.task == "survival" else study.target


def chance_label(study: Study) -> str:
    """A short axis label, which names the target too, as "Chance of 1" says nothing."""
    return f"P({shortened(study.target, 13)} = {shortened(positive_class(study), 11)})"


def positive_class(study: Study) -> str:
    """A result that names none was stored when effects referred to the last class."""
    return study.classes[-1] if study.positive is None else study.positive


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


def number_text(value: float, figures: int = 3) -> str:
    if math.isnan(value):
        return ""
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return f"{value:z,.0f}" if 100 <= abs(value) < 1e9 else f"{value:z.{figures}g}"


def evidence_text(selection: Selection, key: str, value: float) -> str:
    """A value at the test's floor is a bound, and one near its level keeps enough figures."""
    floor, level = selection.details.get(f"{key}_floor"), selection.guarantee.level
    if floor is not None and math.isclose(value, floor):
        return f"≤ {number_text(floor)}"
    figures = 3
    while level and figures < 9 and value != level == float(f"{value:.{figures}g}"):
        figures += 1
    return number_text(value, figures)


def difference_text(paired: PairedDifference, label: str = "95% interval ") -> str:
    """A difference that is tiny beside its interval gets no more decimals than the interval."""
    is_usual = max(map(abs, paired.interval)) >= 1e-3
    values = (round(v, 3) if is_usual else v for v in (paired.difference, *paired.interval))
    difference, low, high = map(score_text, values)
    return f"{difference} ({label}{low} to {high})"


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
