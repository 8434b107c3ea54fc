"""selection.json, as docs/format.md describes it, and the per-column CSV."""

import csv
import io
import json
import math
import zlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_type_hints

from outshine.core.errors import InputError, listed
from outshine.core.spreadsheet import neutralised
from outshine.io.codec import decode, encode, encode_float
from outshine.io.limits import MAX_STORED_BYTES, check_file
from outshine.io.writing import PathLike
from outshine.results.selection import CONFIRMED, FORCED, REJECTED, SET_ASIDE, TENTATIVE, Selection
from outshine.results.study import Shortlist, Study

FORMAT = 1
FILE_NAME = "selection.json"

_STUDY_FIELDS = {
    name: kind
    for name, kind in get_type_hints(Study).items()
    if name not in ("selection", "set_aside", "shortlist")
}
_SELECTION_FIELDS = {
    name: get_type_hints(Selection)[name] for name in ("guarantee", "task", "findings", "details")
}
_NAMES = tuple[str, ...]


def to_json(study: Study) -> str:
    """Return the text of selection.json: one line for each key, and one for each column."""
    selection, shortlist = study.selection, study.shortlist
    document = {
        "format": FORMAT,
        "method": selection.method,
        "selected": selection.selected,
        "shortlist": None if shortlist is None else [entry.name for entry in shortlist.entries],
        **_encode_fields(study, _STUDY_FIELDS),
        "shortlist_details": encode(shortlist, Shortlist),
        "selection": {
            "evidence": list(selection.evidence),
            **_encode_fields(selection, _SELECTION_FIELDS),
        },
    }
    dump = json.JSONEncoder(allow_nan=False).encode
    lines = [f"  {dump(key)}: {dump(value)}," for key, value in document.items()]
    columns = ",\n".join(f"    {dump(column)}" for column in _column_entries(study))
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
        version = decode(document.get("format"), int, "format")
        if version == FORMAT:
            return _decode_study(document)
        if version < FORMAT:
            raise ValueError(f"there is no format {version}")
    except (ValueError, OverflowError, RecursionError, zlib.error) as error:
        raise InputError(
            f"{file} is damaged or is not a result of outshine: {error}. Run the selection again."
        ) from error
    raise InputError(
        f"{file} has format {version}, from a newer outshine; this one reads format {FORMAT}. "
        "Upgrade outshine."
    )


def columns_csv(study: Study) -> str:
    """Return one row per column: the strongest first, and those set aside last."""
    selection = study.selection
    on_list = {entry.name for entry in study.shortlist.entries} if study.shortlist else set()
    evidence = [values.tolist() for values in selection.evidence.values()]
    rows = [["column", "rank", "decision", "selected", "shortlist", *selection.evidence, "reason"]]
    for rank, j in enumerate(selection.order, 1):
        name = selection.names[j]
        flags = [str(selection.support[j]), str(name in on_list) if study.shortlist else ""]
        numbers = ["" if math.isnan(values[j]) else repr(values[j]) for values in evidence]
        rows.append(
            [name, str(rank), selection.decisions[j], *flags, *numbers, selection.reasons[j]]
        )
    for name, reason in study.set_aside.items():
        flags = ["False", "False" if study.shortlist else ""]
        rows.append([name, "", SET_ASIDE, *flags, *[""] * len(evidence), reason])
    text = io.StringIO()
    csv.writer(text).writerows(map(neutralised, row) for row in rows)
    return text.getvalue()


def _encode_fields(record: object, kinds: Mapping[str, Any]) -> dict[str, Any]:
    return {name: encode(getattr(record, name), kind) for name, kind in kinds.items()}


def _decode_fields(entry: dict[str, Any], kinds: Mapping[str, Any]) -> dict[str, Any]:
    if missing := [name for name in kinds if name not in entry]:
        raise ValueError(f"it lacks {listed(missing)}")
    return {name: decode(entry[name], kind, name) for name, kind in kinds.items()}


def _column_entries(study: Study) -> list[dict[str, Any]]:
    selection = study.selection
    evidence = {key: values.tolist() for key, values in selection.evidence.items()}
    candidates = [
        {
            "name": name,
            "decision": selection.decisions[j],
            "reason": selection.reasons[j],
            "evidence": {
                key: encode_float(values[j])
                for key, values in evidence.items()
                if not math.isnan(values[j])
            },
        }
        for j, name in enumerate(selection.names)
    ]
    return candidates + [
        {"name": name, "decision": SET_ASIDE, "reason": reason}
        for name, reason in study.set_aside.items()
    ]


def _decode_study(document: dict[str, Any]) -> Study:
    entries = decode(document.get("columns"), list, "columns")
    for entry in entries:
        for key in ("name", "decision", "reason"):
            decode(decode(entry, dict, "columns").get(key), str, f"columns.{key}")
        if entry["decision"] not in (CONFIRMED, TENTATIVE, REJECTED, FORCED, SET_ASIDE):
            raise ValueError(f"{entry['decision']!r} is no decision")
    selection = _decode_selection(document, [e for e in entries if e["decision"] != SET_ASIDE])
    return Study(
        selection=selection,
        set_aside={e["name"]: e["reason"] for e in entries if e["decision"] == SET_ASIDE},
        shortlist=_decode_shortlist(document, selection),
        **_decode_fields(document, _STUDY_FIELDS),
    )


def _decode_selection(document: dict[str, Any], entries: list[dict[str, Any]]) -> Selection:
    names = tuple(entry["name"] for entry in entries)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"'columns' lists {listed(repeated)} twice")
    selected = set(decode(document.get("selected"), _NAMES, "selected"))
    _require_known(selected, names, "selected")
    method = decode(document.get("selection"), dict, "selection")
    numbers = [decode(entry.get("evidence"), dict, "columns.evidence") for entry in entries]
    evidence: dict[str, Any] = {
        key: [decode(row.get(key, "NaN"), float, "columns.evidence") for row in numbers]
        for key in decode(method.get("evidence"), _NAMES, "selection.evidence")
    }
    described = _decode_fields(method, _SELECTION_FIELDS)
    if described["guarantee"].kind != "heuristic" and described["guarantee"].level is None:
        raise ValueError("its guarantee has no level")
    support: Any = [name in selected for name in names]
    return Selection(
        method=decode(document.get("method"), str, "method"),
        names=names,
        decisions=tuple(entry["decision"] for entry in entries),
        reasons=tuple(entry["reason"] for entry in entries),
        support=support,
        evidence=evidence,
        **described,
    )


def _decode_shortlist(document: dict[str, Any], selection: Selection) -> Shortlist | None:
    names = decode(document.get("shortlist"), _NAMES | None, "shortlist")
    shortlist = decode(document.get("shortlist_details"), Shortlist | None, "shortlist_details")
    if names != (shortlist and tuple(entry.name for entry in shortlist.entries)):
        raise ValueError("'shortlist' and 'shortlist_details' disagree")
    _require_known(set(names or ()), selection.names, "shortlist")
    return shortlist


def _require_known(wanted: set[str], names: tuple[str, ...], key: str) -> None:
    if unknown := wanted.difference(names):
        raise ValueError(f"{key!r} names {listed(sorted(unknown))}, which 'columns' lacks")
