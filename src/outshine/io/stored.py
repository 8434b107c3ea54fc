"""selection.json, as docs/format.md describes it."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from cattrs import BaseValidationError, transform_error

from outshine.core.arrays import Floats
from outshine.core.errors import InputError, listed
from outshine.io.codec import decode, encode
from outshine.io.limits import MAX_STORED_BYTES, check_file
from outshine.io.writing import PathLike
from outshine.results.selection import COVARIATE, DECISIONS, SET_ASIDE, UNPROVEN
from outshine.results.study import Study

FORMAT = 2
MODEL_FILE_NAME = "model.json"
FILE_NAME = "selection.json"

_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)

_LAID_OUT_BY_COLUMN = ("names", "decisions", "reasons", "support", "evidence", "drivers")
_NAMES = tuple[str, ...]


@dataclass(frozen=True)
class _ColumnEntry:
    name: str
    decision: str
    reason: str
    evidence: Mapping[str, float] = field(default_factory=dict)


def to_json(study: Study, models: str | None = None) -> str:
    """Return the text of selection.json: one line for each key, and one for each column.

    `models` is the text of the model.json beside it, whose hash ties the two together.
    """
    document = _encode_study(study)
    entries = document.pop("columns")
    keys = (document | {"model_sha256": models and _sha256(models.encode())}).items()
    dump = json.JSONEncoder(allow_nan=False).encode
    lines = [f"  {dump(key)}: {dump(value)}," for key, value in keys]
    columns = ",\n".join(f"    {dump(entry)}" for entry in entries)
    return "\n".join(["{", *lines, '  "columns": [', columns, "  ]", "}", ""])


def models_json(study: Study) -> str | None:
    """Return the text of model.json, which holds each target's model; None if there is none."""
    studies = study.by_target.values() or [study]
    models = {each.target: encode(each.model) for each in studies if each.model is not None}
    return json.dumps({"models": models}, allow_nan=False) if models else None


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
        if 1 <= version <= FORMAT:
            return _decode_study(document, _read_models(file, document.get("model_sha256")))
        if version < 1:
            raise ValueError(f"there is no format {version}")
    except InputError:
        raise
    except (*_DAMAGE, BaseValidationError) as error:
        cause = transform_error(error, format_exception=lambda inner, _: repr(inner))[0]
        raise InputError(
            f"{file} is damaged or is not a result of outshine: {cause}. Run the selection again."
        ) from error
    raise InputError(
        f"{file} has format {version}, from a newer outshine; this one reads up to {FORMAT}. "
        "Upgrade outshine."
    )


def _read_models(beside: Path, sha256: str | None) -> dict[str, Any]:
    """A selection.json that was moved without its model still opens, and cannot predict."""
    file = beside.with_name(MODEL_FILE_NAME)
    if sha256 is None or not file.exists():
        return {}
    check_file(file, MAX_STORED_BYTES)
    if _sha256(text := file.read_bytes()) != sha256:
        raise InputError(
            f"{file} is damaged, or belongs to another result than {beside.name}. Put back the "
            "right one, or move it away to open the selection without a model."
        )
    return json.loads(text)["models"]


def _sha256(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()


def _format_of(study: Study) -> int:
    """The lowest format whose readers cannot misread this result."""
    reading, molecules = study.reading, study.molecules
    needs_second = (
        study.by_target
        or study.event
        or {UNPROVEN, COVARIATE}.intersection(study.selection.decisions)
        or (study.spectra and study.spectra.steps)
        or (reading and (reading.transpose or reading.gap_flags))
        or (molecules and molecules.parameters.get("features") not in ("descriptors", "morgan"))
    )
    return 2 if needs_second else 1


def _encode_study(study: Study) -> dict[str, Any]:
    record, selection = encode(replace(study, model=None, by_target={})), study.selection
    drivers = record["selection"]["drivers"]
    method = {k: v for k, v in record.pop("selection").items() if k not in _LAID_OUT_BY_COLUMN}
    shortlist = record.pop("shortlist")
    del record["set_aside"], record["model"]
    return {
        "format": _format_of(study),
        "method": method.pop("method"),
        "drivers": drivers and drivers.pop("sets"),
        "selected": selection.selected,
        "shortlist": shortlist and [entry["name"] for entry in shortlist["entries"]],
        **record,
        "by_target": {name: _encode_study(own) for name, own in study.by_target.items()},
        "driver_details": drivers,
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


def _decode_study(document: dict[str, Any], models: dict[str, Any]) -> Study:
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
    details = document.get("driver_details")
    selection = document["selection"] | {
        "method": document["method"],
        "names": names,
        "drivers": details and details | {"sets": document["drivers"]},
        "decisions": [entry.decision for entry in candidates],
        "reasons": [entry.reason for entry in candidates],
        "support": encode(np.isin(names, [*selected, *document.get("covariates", ())]), Floats),
        "evidence": {
            key: encode(np.array([each.evidence.get(key, np.nan) for each in candidates]), Floats)
            for key in decode(document["selection"]["evidence"], _NAMES)
        },
    }
    aside = {entry.name: entry.reason for entry in entries if entry.decision == SET_ASIDE}
    parts = {"selection": selection, "set_aside": aside, "shortlist": document["shortlist_details"]}
    own = {
        name: _decode_study(each, models) for name, each in document.get("by_target", {}).items()
    }
    parts |= {"by_target": {}, "model": None if own else models.get(document["target"])}
    study = replace(decode(document | parts, Study), by_target=own)
    on_list = study.shortlist and [entry.name for entry in study.shortlist.entries]
    if on_list != document["shortlist"]:
        raise ValueError("'shortlist' and 'shortlist_details' disagree")
    sets = study.selection.drivers.names if study.selection.drivers else []
    if unknown := selected.union(on_list or (), *sets).difference(names):
        raise ValueError(f"it selects {listed(sorted(unknown))}, which 'columns' lacks")
    if study.selection.guarantee.kind != "heuristic" and study.selection.guarantee.level is None:
        raise ValueError("its guarantee has no level")
    return study
