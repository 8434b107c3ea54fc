"""Columns that know the target too well. They are reported, and stay candidates."""

import math

import numpy as np
from scipy.special import gammaln

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import listed
from outshine.core.findings import Finding
from outshine.data.dependence import first_rows
from outshine.data.ranks import average_ranks
from outshine.data.target import Classes, Target
from outshine.prepare.checks.profile import TableProfile, draw_rows

SCREEN_CELLS = 2**22
SCREEN_ROWS = (128, 4_000)
MAX_SUSPECTS = 100
MAX_REPORTS = 5
NEAR_PERFECT = 0.95
PURE = 0.98
MAX_LEVELS = 50
MIN_GROUPS = 30
# The chance, over all columns, of a pattern that is taken for more than luck.
LUCK = 1e-4

CURE = "If it is only known once the target is, it is a leak: leave it out with --drop."


def find_suspects(profile: TableProfile, target: Target, eligible: Mask) -> Indices:
    """Screen all columns at once, generously, for the few that deserve a closer look."""
    columns = np.flatnonzero(eligible & ~np.isnan(profile.low))
    target = target.take(profile.rows)
    size = int(np.clip(SCREEN_CELLS // max(1, len(columns)), *SCREEN_ROWS))
    rows = draw_rows(len(profile.rows), target.strata, size)
    target = target.take(rows)
    scores, by_target = np.zeros((4, len(columns))), np.argsort(target.values, kind="stable")
    for span, block in profile.sample.take(rows, columns).blocks():
        scores[:2, span] = _neighbour_scores(block, target)
        scores[3, span] = _step_scores(block, by_target)
        gappy = np.flatnonzero(profile.gappy[columns[span]])
        scores[2, span.start + gappy] = _gap_scores(np.isnan(block[:, gappy]), target)
    best = np.argsort(-scores, axis=1, kind="stable")[:, :MAX_SUSPECTS]
    return columns[np.unique(best[np.take_along_axis(scores, best, axis=1) >= 0.7])]


def report_leaks(
    profile: TableProfile, target: Target, suspects: Indices, groups: Indices | None
) -> list[Finding]:
    target = target.take(profile.rows)
    rows = draw_rows(len(profile.rows), None, len(profile.rows))
    if groups is not None and groups.max() >= MIN_GROUPS:
        # Anything constant within groups would predict a target that is.
        rows = rows[first_rows(groups[profile.rows][rows], len(rows))]
    target, bar = target.take(rows), surprise_needed(profile)
    findings = []
    for j in suspects:
        name, values = profile.table.names[j], profile.sample.column(j)[rows]
        what = (
            _leaks_by_gaps(values, target, bar)
            or _predicts(values, target, bar)
            or _gives_class_away(values, target, bar)
        )
        if what:
            findings.append(Finding("leak", name, f"{name!r} {what}. {CURE}", in_verdict=True))
    if len(findings) <= MAX_REPORTS + 1:
        return findings
    rest = listed(finding.column for finding in findings[MAX_REPORTS:])
    message = f"More columns predict the target almost perfectly: {rest}. Check them for leaks too."
    return [*findings[:MAX_REPORTS], Finding("leak", None, message, in_verdict=True)]


def surprise_needed(profile: TableProfile) -> float:
    """The minus log chance past which a pattern in one of this many columns is no accident."""
    return math.log(max(1, profile.table.n_columns) / LUCK)


def log_arrangements(counts: Indices) -> float:
    """The log of the number of ways to deal rows into classes of these sizes."""
    return float(gammaln(counts.sum() + 1) - gammaln(counts + 1).sum())


def _neighbour_scores(block: Floats, target: Target) -> tuple[Floats, Floats]:
    """The share of the target explained by each column, and of the class that it explains best.

    Rows that are neighbours in a column's order differ in the target only by what the column
    leaves unexplained, whatever the shape of the relation, and for categories too. The rows must
    come shuffled, so that ties fall at random. Gaps are skipped.
    """
    n_rows, n_columns = block.shape
    order = np.argsort(block.T, axis=1)
    n_pairs = n_rows - np.isnan(block).sum(axis=0) - 1
    paired = np.arange(n_rows - 1) < n_pairs[:, None]
    n_pairs = np.maximum(n_pairs, 1)
    if not isinstance(target, Classes):
        ranks = average_ranks(target.values)
        jumps = np.sum(np.diff(ranks[order], axis=1) ** 2, axis=1, where=paired)
        explained = 1 - jumps / n_pairs / max(2 * ranks.var(), 1e-9)
        return explained * paired[:, 0], np.zeros(n_columns)
    codes, counts = target.codes[order], np.bincount(target.codes)
    shares, same = counts / n_rows, codes[:, 1:] == codes[:, :-1]
    # Even a perfect column has a border between each two classes.
    changes = np.sum(paired & ~same, axis=1) - (np.count_nonzero(counts) - 1)
    explained = 1 - changes / n_pairs / max(1 - np.sum(shares**2), 1e-9)
    cells = (np.arange(n_columns)[:, None] * len(counts) + codes[:, 1:])[same]
    runs = np.bincount(cells, minlength=n_columns * len(counts)).reshape(n_columns, -1)
    by_class = (runs / np.maximum(counts - 1, 4) - shares) / np.maximum(1 - shares, 1e-9)
    return np.minimum(explained, 1) * paired[:, 0], by_class.max(axis=1)


def _step_scores(block: Floats, by_target: Indices) -> Floats:
    """Near 1 where a column changes far less often in the target's order than in a shuffled one."""

    def changes(values: Floats) -> Indices:
        return np.sum((values[1:] > values[:-1]) | (values[1:] < values[:-1]), axis=0)

    shuffled = changes(block)
    return (1 - changes(block[by_target]) / np.maximum(shuffled, 1)) * (shuffled > 0)


def _gap_scores(gaps: Mask, target: Target) -> Floats:
    """Near 1 where the gaps, or the filled cells, lie in one class or at one end of the target."""
    n_rows, n_gaps = len(gaps), gaps.sum(axis=0)
    n_filled = n_rows - n_gaps
    if not isinstance(target, Classes):
        above = average_ranks(target.values) @ gaps - n_gaps * (n_gaps + 1) / 2
        scores = np.abs(2 * above / np.maximum(n_gaps * n_filled, 1) - 1)
    else:
        scores = np.zeros(gaps.shape[1])
        for code in np.unique(target.codes):
            members = target.codes == code
            share, inside = members.mean(), gaps[members].sum(axis=0)
            for part, size in ((inside, n_gaps), (members.sum() - inside, n_filled)):
                purity = (part / np.maximum(size, 1) - share) / max(1 - share, 1e-9)
                scores = np.maximum(scores, purity * (part >= 0.25 * members.sum()))
    return scores * (np.minimum(n_gaps, n_filled) >= 3)


def _leaks_by_gaps(values: Floats, target: Target, bar: float) -> str | None:
    gaps = np.isnan(values)
    sides = np.bincount(gaps, minlength=2)
    if not sides.all() or _gap_scores(gaps[:, None], target)[0] < PURE:
        return None
    if not isinstance(target, Classes):
        end = "highest" if np.median(target.values[gaps]) > np.median(target.values[~gaps]) else ""
        what = f"is missing just where the target is {end or 'lowest'}"
        return what if log_arrangements(sides) > 2 * bar else None
    counts = np.bincount(target.codes)
    for side, word in sorted([(gaps, "missing"), (~gaps, "filled in")], key=lambda s: s[0].sum()):
        inside = np.bincount(target.codes[side], minlength=len(counts))
        code = inside.argmax()
        telling = inside[code] >= PURE * side.sum() and 4 * inside[code] >= counts[code]
        if telling and -inside[code] * math.log(counts[code] / len(values)) > bar:
            return (
                f"gives the target away by its gaps: where it is {word}, the class is "
                f"{target.classes[code]!r}"
            )
    return None


def _predicts(values: Floats, target: Target, bar: float) -> str | None:
    present = ~np.isnan(values)
    if 2 * present.sum() < len(values):
        return None
    target = target.take(present)
    counts = np.unique(target.values, return_counts=True)[1]
    if log_arrangements(counts) < 2 * bar:
        return None
    if _neighbour_scores(values[present, None], target)[0][0] < NEAR_PERFECT:
        return None
    return "predicts the target almost perfectly on its own"


def _gives_class_away(values: Floats, target: Target, bar: float) -> str | None:
    levels, codes = np.unique(values, return_inverse=True)
    if not isinstance(target, Classes) or len(levels) > MAX_LEVELS:
        return None
    cells = np.zeros((len(levels), len(target.classes)), dtype=np.intp)
    np.add.at(cells, (codes, target.codes), 1)
    counts = cells.sum(axis=0)
    given = np.sum(cells, axis=0, where=cells >= PURE * cells.sum(axis=1, keepdims=True))
    # Most levels hold only the commonest class when the others are rare.
    for code in np.flatnonzero((given >= PURE * counts) & (counts < counts.max())):
        sides = np.array([counts[code], len(values) - counts[code]])
        if log_arrangements(sides) - len(levels) * math.log(2) > bar:
            return f"gives away which rows are of the class {target.classes[code]!r}"
    return None
