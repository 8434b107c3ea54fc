"""Traces of how a table was made, which can pass for an effect: marks, gaps, depth and order."""

import numpy as np
from scipy.stats import chi2, kruskal, norm

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import listed
from outshine.core.findings import Finding
from outshine.data.dependence import RowDependence, first_rows
from outshine.data.names import spaced
from outshine.data.ranks import average_ranks
from outshine.data.serial import is_sorted, target_scores
from outshine.data.target import Classes, Target
from outshine.prepare.checks.exclusion import Exclusion
from outshine.prepare.checks.profile import TableProfile
from outshine.prepare.splitting import TEST, TRAIN, VALIDATION, mark_word

# The chance, in a table with no such trace, that one is reported.
FALSE_ALARM = 1e-3
MIN_GAPS, MAX_EXAMINED, VALUE_BINS = 5, 50, 5
MIN_COUNT_COLUMNS, MIN_DEPTH_RATIO = 20, 1.1


def find_split_marks(profile: TableProfile, eligible: Mask) -> list[Exclusion]:
    """Columns that say "train" and "test", or that hold 0 and 1 under a name such as `is_train`."""
    table, found = profile.table, []
    flags = profile.whole & (profile.low == 0) & (profile.high == 1)
    for j in np.flatnonzero(eligible & (table.categorical | flags)).tolist():
        name, levels = table.names[j], table.columns[j].levels
        words = {mark_word(level) for level in levels} if len(levels) <= 5 else set()
        marked = words & (TEST | VALIDATION) and words & TRAIN
        flagged = len(levels) <= 2 and spaced(name) in ("train", "is train", "is test", "is valid")
        if marked or flagged:
            message = (
                f"{name!r} is set aside as a leak: it marks training and test rows. To score on "
                f"its test rows, give --split {name!r}."
            )
            found.append(Exclusion(name, "a train/test mark", "leak", message))
    return found


def report_telling_gaps(
    profile: TableProfile, target: Target, eligible: Mask, groups: Indices | None
) -> list[Finding]:
    """Name the columns whose gaps go with the target while their values show nothing."""
    columns = np.flatnonzero(eligible & profile.gappy)
    if not len(columns):
        return []
    rows = first_rows(None if groups is None else groups[profile.rows], len(profile.rows))
    sample, scores = profile.sample.take(rows), target_scores(target.take(profile.rows[rows]))
    strength = np.zeros(len(columns))
    for span, block in sample.take(columns=columns).blocks():
        gaps = np.isnan(block)
        n_gaps = gaps.sum(axis=0)
        spread = np.sqrt(np.maximum(n_gaps * (1 - n_gaps / len(rows)), 1))
        enough = np.minimum(n_gaps, len(rows) - n_gaps) >= MIN_GAPS
        strength[span] = np.abs(_standardised(scores).T @ gaps).max(axis=0) / spread * enough
    bar = norm.isf(FALSE_ALARM / 2 / len(columns) / scores.shape[1])
    strongest = np.argsort(-strength, kind="stable")[:MAX_EXAMINED]
    names = [
        sample.names[j]
        for j in columns[strongest[strength[strongest] > bar]]
        if not _values_tell(sample.column(j), bool(sample.categorical[j]), scores)
    ]
    message = (
        f"Only the gaps of {listed(names)} go with the target {target.name!r}; the values show no "
        "effect on their own. Check why they are missing before you rely on that."
    )
    column = names[0] if len(names) == 1 else None
    return [Finding("telling-gaps", column, message, in_verdict=True)] if names else []


def _standardised(scores: Floats) -> Floats:
    return (scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-12)


def _values_tell(values: Floats, is_text: bool, scores: Floats) -> bool:
    """Whether the target differs among a column's levels or fifths, by a Kruskal–Wallis test."""
    present = ~np.isnan(values)
    bins = np.unique(values[present], return_inverse=True)[1]
    if not is_text and bins.max() >= VALUE_BINS:
        fifths = np.ceil(average_ranks(values[present]) * VALUE_BINS / len(bins))
        bins = np.unique(fifths, return_inverse=True)[1]
    sums = np.array([np.bincount(bins, output) for output in _standardised(scores[present]).T])
    statistic = np.sum(sums**2 / np.bincount(bins), axis=1).max()
    return bool(bins.any() and chi2.sf(statistic, bins.max()) * len(sums) < 0.01)


def report_row_totals(
    profile: TableProfile, target: Target, eligible: Mask, groups: Indices | None
) -> list[Finding]:
    """Say if a table of counts is deeper in one class, which shifts every column at once."""
    counts = eligible & profile.whole & (profile.low >= 0)
    if not isinstance(target, Classes) or counts.sum() < max(
        MIN_COUNT_COLUMNS, 0.9 * eligible.sum()
    ):
        return []
    if np.quantile(profile.high[counts], 0.9) <= 10:  # bits, genotypes or answers on a scale
        return []
    rows = first_rows(None if groups is None else groups[profile.rows], len(profile.rows))
    totals, codes = np.zeros(len(rows)), target.codes[profile.rows[rows]]
    for _, block in profile.sample.take(rows, counts).blocks():
        totals += np.nansum(block, axis=1)
    by_class = {target.classes[code]: totals[codes == code] for code in np.unique(codes)}
    medians = {label: np.median(own) for label, own in by_class.items()}
    low, high = min(medians, key=medians.__getitem__), max(medians, key=medians.__getitem__)
    if medians[high] <= MIN_DEPTH_RATIO * medians[low]:
        return []
    message = (
        f"The row totals of the counts differ by class: typically {medians[high]:,.0f} in {high!r} "
        f"and {medians[low]:,.0f} in {low!r}, so any column may be selected for that alone. Divide "
        "each row by its total, or add the total as a column and give it to --adjust."
    )
    differ = kruskal(*by_class.values()).pvalue < 10 * FALSE_ALARM
    return [Finding("row-totals", None, message, in_verdict=True)] if differ else []


def report_order(target: Target, dependence: RowDependence) -> list[Finding]:
    """Say if the rows are sorted by the target, unless time or groups account for their order."""
    if dependence.time is not None or dependence.doubt:
        return []
    target = target.take(first_rows(dependence.groups, len(target.values)))
    if not (_in_runs(target) if isinstance(target, Classes) else is_sorted(target.values[:, None])):
        return []
    message = (
        f"The rows are sorted by the target {target.name!r}, wholly or in long stretches. "
        "outshine shuffles its folds; shuffle your own splits too."
    )
    return [Finding("sorted-rows", target.name, message)]


def _in_runs(target: Classes) -> bool:
    """Whether each class is one run, or changes come at most half as often as in shuffled rows."""
    codes, n_classes = target.codes, len(target.classes)
    changes = int(np.count_nonzero(np.diff(codes)))
    expected = len(codes) * float(1 - np.sum((np.bincount(codes) / len(codes)) ** 2))
    return bool((changes < n_classes < len(codes) / 4) or (expected >= max(30, 2 * changes)))
