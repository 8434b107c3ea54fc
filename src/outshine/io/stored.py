"""selection.json, as docs/format.md describes it."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from cattrs import BaseValidationError, transform_error

from outshine.core.arrays import Floats
from outshine.core.errors import InputError, listed
from outshine.io.codec import decode, encode
from outshine.io.limits import MAX_STORED_BYTES, check_file
from outshine.io.writing import PathLike
from outshine.results.selection import DECISIONS, SET_ASIDE
from outshine.results.study import Study

FORMAT = 1
FILE_NAME = "selection.json"

_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)

_LAID_OUT_BY_COLUMN = ("names", "decisions", "reasons", "support", "evidence")
_NAMES = tuple[str, ...]


@dataclass(frozen=True)
class _ColumnEntry:
    name: str
    decision: str
    reason: str
    evidence: Mapping[str, float] = field(default_factory=dict)


def to_json(study: Study) -> str:
    """Return the text of selection.json: one line for each key, and one for each column."""
    *keys, (_, entries) = _encode_study(study).items()
    dump = json.JSONEncoder(allow_nan=False).encode
    lines = [f"  {dump(key)}: {dump(value)}," for key, value in keys]
    columns = ",\n".join(f"    {dump(entry)}" for entry in entries)
    return "\n".join(["{", *lines, '  "columns": [', columns, "  ]", "}", ""])


def read_study(path: PathLike) -> Study:
    """Read a selection.json, or the one in a folder."""
    file = Path(path).expanduser()
    if file.is_dir():
        file /= FILE_NAME
    check_file(file, MAX_STORED_BYTES)
    try:
        document = json.loads(file.read_bytes())
        if not isinstance(document, dict):
            raise ValueError("it holds no JSON object")
        version = decode(document["format"], int)
        if version == FORMAT:
            return _decode_study(document)
        if version < FORMAT:
            raise ValueError(f"there is no format {version}")
    except (*_DAMAGE, BaseValidationError) as error:
        cause = transform_error(error, format_exception=lambda inner, _: repr(inner))[0]
        raise InputError(
            f"{file} is damaged or is not a result of outshine: {cause}. Run the selection again."
        ) from error
    raise InputError(
        f"{file} has format {version}, from a newer outshine; this one reads format {FORMAT}. "
        "Upgrade outshine."
    )


def _encode_study(study: Study) -> dict[str, Any]:
    record, selection = encode(study), study.selection
    method = {k: v for k, v in record.pop("selection").items() if k not in _LAID_OUT_BY_COLUMN}
    shortlist, _ = record.pop("shortlist"), record.pop("set_aside")
    return {
        "format": FORMAT,
        "method": method.pop("method"),
        "selected": selection.selected,
        "shortlist": shortlist and [entry["name"] for entry in shortlist["entries"]],
        **record,
        "shortlist_details": shortlist,
        "selection": {"evidence": list(selection.evidence), **method},
        "columns": _column_entries(study),
    }


def _column_entries(study: Study) -> list[dict[str, Any]]:
    selection = study.selection
    evidence = {key: values.tolist() for key, values in selection.evidence.items()}
    rows = enumerate(zip(selection.names, selection.decisions, selection.reasons, strict=True))
    candidates = [
        encode(_ColumnEntry(*row, {k: v[j] for k, v in evidence.items() if not math.isnan(v[j])}))
        for j, row in rows
    ]
    return candidates + [
        {"name": name, "decision": SET_ASIDE, "reason": reason}
        for name, reason in study.set_aside.items()
    ]


def _decode_study(document: dict[str, Any]) -> Study:
    entries = decode(document["columns"], list[_ColumnEntry])
    if strange := {entry.decision for entry in entries}.difference(DECISIONS):
        raise ValueError(f"{min(strange)!r} is no decision")
    candidates = [entry for entry in entries if entry.decision != SET_ASIDE]
    names, selected = (
        [entry.name for entry in candidates],
        set(decode(document["selected"], _NAMES)),
    )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"'columns' lists {listed(repeated)} twice")
    selection = document["selection"] | {
        "method": document["method"],
        "names": names,
        "decisions": [entry.decision for entry in candidates],
        "reasons": [entry.reason for entry in candidates],
        "support": encode(np.array([name in selected for name in names]), Floats),
        "evidence": {
            key: encode(np.array([each.evidence.get(key, np.nan) for each in candidates]), Floats)
            for key in decode(document["selection"]["evidence"], _NAMES)
        },
    }
    aside = {entry.name: entry.reason for entry in entries if entry.decision == SET_ASIDE}
    parts = {"selection": selection, "set_aside": aside, "shortlist": document["shortlist_details"]}
    study = decode(document | parts, Study)
    on_list = study.shortlist and [entry.name for entry in study.shortlist.entries]
    if on_list != document["shortlist"]:
        raise ValueError("'shortlist' and 'shortlist_details' disagree")
    if unknown := selected.union(on_list or ()).difference(names):
        raise ValueError(f"it selects {listed(sorted(unknown))}, which 'columns' lacks")
    if study.selection.guarantee.kind != "heuristic" and study.selection.guarantee.level is None:
        raise ValueError("its guarantee has no level")
    return study
