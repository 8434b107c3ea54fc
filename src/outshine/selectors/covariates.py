"""Covariates are no candidates, but they stay in the record, the model and `transform`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from outshine.core.arrays import Mask
from outshine.results.selection import COVARIATE, Selection

REASON = "A covariate: the other columns were judged by what they add to it."


def with_covariates(selection: Selection, names: Sequence[str]) -> Selection:
    """Extend a selection to `names`, which are its own columns in order, and the covariates."""
    if len(names) == len(selection.names):
        return selection
    judged = np.isin(names, selection.names)
    return replace(
        selection,
        names=tuple(names),
        decisions=tuple(spread(np.array(selection.decisions, dtype=object), judged, COVARIATE)),
        reasons=tuple(spread(np.array(selection.reasons, dtype=object), judged, REASON)),
        support=spread(selection.support, judged, True),
        evidence={key: spread(values, judged) for key, values in selection.evidence.items()},
        details=spread_details(selection, judged),
    )


def spread(values: Any, present: Mask, fill: Any = np.nan) -> Any:
    """Put the last axis of `values` at the places marked `present`, and `fill` at the others."""
    values = np.asarray(values)
    kind = values.dtype if fill == fill else np.result_type(values, np.float32)
    full = np.full((*values.shape[:-1], len(present)), fill, dtype=kind)
    full[..., present] = values
    return full


def spread_details(selection: Selection, present: Mask) -> dict[str, Any]:
    return {
        key: spread(value, present) if key.endswith("_by_column") else value
        for key, value in selection.details.items()
    }
