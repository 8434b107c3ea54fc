"""Predictions for a new table, each with its interval and whether it lies in the domain."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from outshine.api.reuse import NewRows, read_columns
from outshine.chem.domain import in_domain
from outshine.core.arrays import Floats
from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.io.cutting import ColumnExtract
from outshine.models.domain import doubts
from outshine.models.loading import load_predictor
from outshine.models.predictor import Predictor
from outshine.results.model import StoredModel, class_labels
from outshine.results.study import Study

LiveModels = Predictor | Mapping[str, Predictor] | None


def predict(
    study: Study, table: Any, live_model: LiveModels = None, **reading: Any
) -> pd.DataFrame:
    """Return the table's identifiers and the predictions, a row for each of its rows.

    `live_model` is the result's own predictor, or each target's. `reading` goes to `read_columns`.
    """
    frame, identifiers, findings = _predict(study, table, live_model, reading)
    for finding in findings:
        warnings.warn(finding.message, stacklevel=3)
    frame = pd.concat([identifiers.to_pandas(), frame], axis=1)
    has_index = isinstance(table, pd.DataFrame) and len(table) == len(frame)
    return frame.set_axis(table.index) if has_index else frame


def predict_file(
    study: Study, table: Any, live_model: LiveModels = None, **reading: Any
) -> tuple[ColumnExtract, tuple[Finding, ...], list[str]]:
    """The same as something to write, with the findings and a summary in a few sentences."""
    frame, identifiers, findings = _predict(study, table, live_model, reading)
    summary = []
    for prefix, own in _studies(study).items():
        if own.model is None:
            continue
        made, inside = frame[f"{prefix}prediction"].notna(), frame[f"{prefix}in_domain"]
        summary.append(
            f"Predicted {own.target!r} for {made.sum():,} of {len(frame):,} rows, of which "
            f"{np.sum(made & ~inside):,} lie outside the domain."
        )
        if own.model.interval_note:
            summary.append(f"lower and upper are a {own.model.interval_note}.")
    return identifiers.with_frame(frame), findings, summary


def _predict(
    study: Study, table: Any, live_model: LiveModels, reading: Mapping[str, Any]
) -> tuple[pd.DataFrame, ColumnExtract, tuple[Finding, ...]]:
    studies = _studies(study)
    models = {prefix: own.model for prefix, own in studies.items() if own.model is not None}
    if not models:
        raise InputError(_why_no_model(next(iter(studies.values()))))
    predictors = {key: _predictor(studies[key], model, live_model) for key, model in models.items()}
    frames, findings = [], dict[Finding, None]()
    # A category's levels are those of the rows that had the target, so each target reads its own.
    for prefix, model in models.items():
        rows = read_columns(studies[prefix], table, model.columns, **reading)
        frames.append(
            _predictions(studies[prefix], model, predictors[prefix], rows).add_prefix(prefix)
        )
        findings |= dict.fromkeys(rows.findings)
    for prefix in (key for key in studies if key not in models):
        findings[Finding("no-model", None, _why_no_model(studies[prefix]))] = None
    frame = pd.concat(frames, axis=1)
    return frame, _renamed(rows.identifiers, set(frame.columns)), tuple(findings)


def _studies(study: Study) -> dict[str, Study]:
    """Each target's result, by the prefix of its columns."""
    return {f"{name}_": own for name, own in study.by_target.items()} or {"": study}


def _predictor(study: Study, stored: StoredModel, live_model: LiveModels) -> Predictor:
    live = live_model.get(study.target) if isinstance(live_model, Mapping) else live_model
    return live or load_predictor(stored, study.task, len(study.classes))


def _why_no_model(study: Study) -> str:
    if not study.selection.selected:
        return f"No column was selected for {study.target!r}, so there is no model to predict it."
    return (
        f"This result holds no model of {study.target!r}: it was made with --quick, from too few "
        "rows, or by an earlier version. Select again, without --quick (quick=True)."
    )


def _predictions(
    study: Study, stored: StoredModel, predictor: Predictor, rows: NewRows
) -> pd.DataFrame:
    table, failures = rows.table, np.array(rows.reasons, dtype=object)
    if stored.domain.complete.any():
        is_empty = np.isnan(table.read()).all(axis=1) & ~rows.unseen
        failures[is_empty & (failures == "")] = "Every column that the model needs is empty."
    readable = failures == ""
    predicted, shares = (
        np.full(table.n_rows, np.nan),
        np.full((table.n_rows, len(study.classes)), np.nan),
    )
    if readable.any():
        predicted[readable], found = predictor.predict_with_shares(table.take(readable))
        shares[readable] = 0 if found is None else found
    frame = pd.DataFrame(shares, columns=[f"probability_{label}" for label in study.classes])
    frame.insert(
        0, "prediction", _labelled(predicted, study.classes) if study.classes else predicted
    )
    if study.task == "regression":
        half_width = np.nan if stored.half_width is None else stored.half_width
        frame["lower"], frame["upper"] = predicted - half_width, predicted + half_width
    reasons, similarity = _outside(study, stored, rows)
    frame["in_domain"] = readable & (reasons == "")
    if similarity is not None:
        frame["similarity"] = similarity
    return frame.assign(reason=np.where(readable, reasons, failures).tolist())


def _outside(study: Study, stored: StoredModel, rows: NewRows) -> tuple[Any, Floats | None]:
    """Why each row is outside the domain, or ""; and a molecule's similarity to the nearest."""
    molecules, similarity = study.molecules, None
    # Among columns computed from structures, Tanimoto similarity takes the distance's place.
    is_computed = molecules is not None and not set(molecules.columns).isdisjoint(rows.table.names)
    reasons = doubts(stored.domain, rows.table, with_distance=not is_computed)
    reasons[rows.unseen] = "It has a level that the training rows lack."
    if molecules is not None and molecules.domain is not None and rows.smiles is not None:
        similarity, inside = in_domain(molecules, rows.smiles)
        reasons[~inside] = "No training molecule is similar to it."
        reasons[np.isnan(similarity)] = "Its structure cannot be read."
    return reasons, similarity


def _labelled(codes: Floats, classes: tuple[str, ...]) -> Any:
    labels, missing = class_labels(classes), np.isnan(codes)
    if not missing.any():
        return labels[codes.astype(np.intp)]
    return pd.array(labels).take(np.where(missing, -1, codes).astype(np.intp), allow_fill=True)


def _renamed(identifiers: ColumnExtract, taken: set[str]) -> ColumnExtract:
    """Keep a carried column that has the name of one of ours."""
    names = {name: f"{name} (given)" if name in taken else name for name in identifiers.names}
    return replace(
        identifiers,
        columns={names[name]: values for name, values in identifiers.columns.items()},
        spelled=frozenset(names[name] for name in identifiers.spelled),
    )
