"""Results as CSV and JSON. Unlike selection.json, these are never read back."""

import json
from typing import Any

import pandas as pd

from outshine.core.findings import Finding
from outshine.core.spreadsheet import neutralised
from outshine.io.codec import encode
from outshine.io.stored import FORMAT
from outshine.results.columns import agreement_frame, column_frame
from outshine.results.guarantee import Guarantee
from outshine.results.study import MethodComparison, Study, Validation


def columns_csv(study: Study) -> str:
    """The text of columns.csv, which has a `shortlist` column even after a quick run."""
    frame = column_frame(study)
    if "shortlist" not in frame:
        frame.insert(3, "shortlist", "")
    return frame_csv(frame)


def votes_csv(contest: MethodComparison) -> str:
    frame = agreement_frame(contest)
    frame.insert(0, "methods", frame.sum(axis=1))
    return frame_csv(frame)


def frame_csv(frame: pd.DataFrame) -> str:
    """A frame and its index as CSV, with no text that a spreadsheet would run as a formula."""
    cells = frame.reset_index(allow_duplicates=True).astype(object).rename(columns=neutralised)
    cells = cells.map(lambda cell: neutralised(str(cell)), na_action="ignore")
    return cells.to_csv(index=False, lineterminator="\r\n")


def contest_json(contest: MethodComparison) -> str:
    methods = [
        {
            "name": entry.name,
            "selected": entry.selection.selected,
            "guarantee": encode(entry.selection.guarantee, Guarantee),
            "validation": encode(entry.validation, Validation),
            "seconds": entry.seconds,
        }
        for entry in contest.contenders
    ]
    return _dumped(
        {
            "target": contest.target,
            "task": contest.task,
            "n_rows": contest.n_rows,
            "methods": methods,
            "agreed": [
                name for name, by_all in agreement_frame(contest).all(axis=1).items() if by_all
            ],
            "findings": encode(contest.findings, tuple[Finding, ...]),
            "provenance": contest.provenance,
        }
    )


def record_json(record: Any) -> str:
    """Every field of a dataclass."""
    return _dumped(encode(record, type(record)))


def _dumped(document: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **document}, indent=2, allow_nan=False) + "\n"
