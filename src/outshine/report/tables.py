"""The tables of a result, as text. The terminal and the page lay out the same fields."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import pandas as pd

from outshine.report.labels import (
    capitalised,
    evidence_name,
    interval_text,
    metric_name,
    number_text,
    score_text,
)
from outshine.results.columns import agreement_frame, method_frame
from outshine.results.study import MethodComparison, Study


class Field(NamedTuple):
    """One column of a table. `kind` sets its style and order; small screens omit a `minor` one."""

    heading: str
    cells: Sequence[str]
    kind: Literal["rank", "name", "decision", "number", "mark", "prose"] = "mark"
    minor: bool = False


def column_fields(study: Study, frame: pd.DataFrame) -> list[Field]:
    """`frame` holds some or all rows of the study's `column_frame`."""
    evidence = list(study.selection.evidence)
    # The first key ranks the columns and the q-value decides.
    major = {*evidence[:1], "qvalue"}
    numbers = [
        Field(evidence_name(key), list(map(number_text, frame[key])), "number", key not in major)
        for key in evidence
    ]
    if "stability" in frame:
        numbers.append(Field("Stability", _shares(frame["stability"]), "number", minor=True))
    return [
        Field("Rank", ["" if rank is pd.NA else str(rank) for rank in frame["rank"]], "rank"),
        Field("Column", list(frame.index), "name"),
        Field("Decision", list(frame["decision"]), "decision"),
        *numbers,
        Field("Reason", list(frame["reason"]), "prose"),
    ]


def shortlist_fields(study: Study) -> list[Field]:
    entries = study.shortlist.entries if study.shortlist else ()
    fields = [
        Field("Column", [entry.name for entry in entries], "name"),
        Field("Direction", [entry.direction + ", forced in" * entry.forced for entry in entries]),
    ]
    if stability := study.validation and study.validation.stability:
        shares = [stability.frequencies.get(entry.name, 0) for entry in entries]
        fields.append(Field("Stability", _shares(shares), "number"))
    substitutes = [
        ", ".join(f"{other.name} ({other.correlation:.2f})" for other in entry.substitutes)
        for entry in entries
    ]
    return fields + [Field("Could be replaced by", substitutes, "prose")] * any(substitutes)


def method_fields(contest: MethodComparison) -> list[Field]:
    frame, scores = method_frame(contest), [entry.validation for entry in contest.contenders]
    intervals = [
        interval_text(score.interval) + ", no better than chance" * (not score.better_than_chance)
        for score in scores
    ]
    stabilities = ["" if pd.isna(index) else f"{index:z.2f}" for index in frame["stability"]]
    metric = capitalised(metric_name(scores[0].metric))
    return [
        Field("Method", list(frame.index), "name"),
        Field("Columns", [f"{count:,}" for count in frame["n_selected"]], "number"),
        Field(metric, list(map(score_text, frame["score"])), "number"),
        Field("95% interval", intervals),
        Field("Stability", stabilities, "number"),
        Field("Seconds", [f"{time:.2f}" for time in frame["seconds"]], "number", minor=True),
        Field("Promise", list(frame["guarantee"]), minor=True),
    ]


def agreement_fields(contest: MethodComparison) -> list[Field]:
    frame = agreement_frame(contest)
    return [
        Field("Column", list(frame.index), "name"),
        Field("Methods", list(map(str, frame.sum(axis=1))), "number"),
        *(Field(name, ["kept" * kept for kept in frame[name]], minor=True) for name in frame),
    ]


def rows_of(fields: Sequence[Field], limit: int | None = None) -> list[tuple[str, ...]]:
    return list(zip(*(field.cells[:limit] for field in fields), strict=True))


def _shares(shares: Sequence[float] | pd.Series) -> list[str]:
    return ["" if pd.isna(share) else f"{share:.0%}" for share in shares]
