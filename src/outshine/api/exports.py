"""A comparison and a check as JSON and CSV. Unlike selection.json, these are never read back."""

import csv
import io
import json
from collections import Counter
from typing import Any

from outshine.core.findings import Finding
from outshine.core.spreadsheet import neutralised
from outshine.io.codec import encode
from outshine.io.stored import FORMAT
from outshine.results.guarantee import Guarantee
from outshine.results.study import MethodComparison, Validation


def votes(contest: MethodComparison) -> dict[str, list[bool]]:
    """For each column that any method kept, whether each did. Those that most kept come first."""
    selected = [entry.selection.selected for entry in contest.contenders]
    kept = [set(names) for names in selected]
    counts = Counter(name for names in selected for name in names)
    return {name: [name in names for names in kept] for name, _ in counts.most_common()}


def votes_csv(contest: MethodComparison) -> str:
    rows = [["column", "methods", *(entry.name for entry in contest.contenders)]]
    rows += [[name, str(sum(kept)), *map(str, kept)] for name, kept in votes(contest).items()]
    text = io.StringIO()
    csv.writer(text).writerows(map(neutralised, row) for row in rows)
    return text.getvalue()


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
            "agreed": [name for name, kept in votes(contest).items() if all(kept)],
            "findings": encode(contest.findings, tuple[Finding, ...]),
            "provenance": contest.provenance,
        }
    )


def record_json(record: Any) -> str:
    """Every field of a dataclass."""
    return _dumped(encode(record, type(record)))


def _dumped(document: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **document}, indent=2, allow_nan=False) + "\n"
