"""The table of every column, as rows of text that the page searches, sorts and pages through."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Literal, NamedTuple

from outshine.report.labels import evidence_name
from outshine.results.selection import CONFIRMED, FORCED, REJECTED, SET_ASIDE, TENTATIVE
from outshine.results.study import MethodComparison, Study

PAGE_SIZE = 25


class Heading(NamedTuple):
    """`kind` decides how the cells are styled and sorted."""

    label: str
    kind: Literal["rank", "name", "decision", "number", "mark", "prose"]


@dataclass(frozen=True)
class Listing:
    """`filters` counts the rows of each decision; paper gets the first `print_size` rows."""

    headings: list[Heading]
    rows: list[list[str]]
    filters: dict[str, int]
    print_size: int
    page_size: int = PAGE_SIZE


def study_listing(study: Study) -> Listing:
    selection = study.selection
    numbers = {
        evidence_name(key): [number_text(value) for value in values.tolist()]
        for key, values in selection.evidence.items()
    }
    if study.validation and study.validation.stability:
        chosen = study.validation.stability.frequencies
        numbers["Stability"] = [f"{chosen.get(name, 0):.0%}" for name in selection.names]
    headings = [
        Heading("Rank", "rank"),
        Heading("Column", "name"),
        Heading("Decision", "decision"),
        *(Heading(label, "number") for label in numbers),
        Heading("Reason", "prose"),
    ]
    rows = [
        [
            str(rank),
            selection.names[j],
            selection.decisions[j],
            *(texts[j] for texts in numbers.values()),
            selection.reasons[j],
        ]
        for rank, j in enumerate(selection.order.tolist(), 1)
    ]
    blanks = [""] * len(numbers)
    rows += [["", name, SET_ASIDE, *blanks, reason] for name, reason in study.set_aside.items()]
    counts = Counter(row[2] for row in rows)
    decisions = (CONFIRMED, FORCED, TENTATIVE, REJECTED, SET_ASIDE)
    filters = {decision: counts[decision] for decision in decisions if counts[decision]}
    return Listing(headings, rows, filters, _print_size(int(selection.support.sum())))


def contest_listing(contest: MethodComparison) -> Listing:
    """The columns that any method kept, those with most votes first."""
    selected = [entry.selection.selected for entry in contest.contenders]
    votes = Counter(name for names in selected for name in names)
    kept = [set(names) for names in selected]
    headings = [
        Heading("Column", "name"),
        Heading("Methods", "number"),
        *(Heading(entry.name, "mark") for entry in contest.contenders),
    ]
    rows = [
        [name, str(count), *("kept" if name in names else "" for names in kept)]
        for name, count in votes.most_common()
    ]
    return Listing(headings, rows, {}, _print_size(len(rows)))


def number_text(value: float) -> str:
    """A number that JavaScript's `parseFloat` reads back, so that the page can sort by it."""
    if math.isnan(value):
        return ""
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return f"{value:z.0f}" if 100 <= abs(value) < 1e6 else f"{value:z.3g}"


def _print_size(n_kept: int) -> int:
    return min(max(n_kept, 50), 1_000)
