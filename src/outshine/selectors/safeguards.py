"""What holds for every method: no constants, a floor on the count, and no silent shortfall."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from outshine.core.errors import check_count
from outshine.core.findings import Finding
from outshine.data.table import Table
from outshine.results.columns import CONSTANT
from outshine.results.selection import COVARIATE, FORCED, REJECTED, UNPROVEN, Selection
from outshine.stats.moments import uniform_columns

# A method whose evidence ties among dropped columns may put a finer order under this detail.
NEXT_BEST = "next_best_by_column"


def without_constants(selection: Selection, table: Table) -> Selection:
    """Reject the columns that are the same in every row, unless the user asked for them."""
    constant = [
        j for j in np.flatnonzero(uniform_columns(table)) if selection.decisions[j] != FORCED
    ]
    return redecided(selection, ((j, REJECTED, CONSTANT, False) for j in constant))


def with_at_least(selection: Selection, min_features: int, table: Table) -> Selection:
    """Keep the next best of `table`'s columns as Unproven, until `min_features` are kept."""
    check_count("min_features", min_features, minimum=0)
    n_missing = min_features - selection.support.sum() + selection.decisions.count(COVARIATE)
    if n_missing <= 0:
        return selection
    order = selection.order
    if NEXT_BEST in selection.details:
        order = np.argsort(-selection.details[NEXT_BEST], kind="stable")
    varying = {table.names[j] for j in np.flatnonzero(~uniform_columns(table))}
    spare = [j for j in order if selection.names[j] in varying and not selection.support[j]]
    findings = enough_columns("min_features", min_features, len(varying))
    why = f" It is kept only as one of the best {min_features}, which min_features asks for."
    changes = ((j, UNPROVEN, selection.reasons[j] + why, True) for j in spare[:n_missing])
    return replace(redecided(selection, changes), findings=selection.findings + findings)


def redecided(selection: Selection, changes: Iterable[tuple[Any, str, str, bool]]) -> Selection:
    """Apply each (position, decision, reason, whether it is kept)."""
    decisions, reasons = list(selection.decisions), list(selection.reasons)
    support = selection.support.copy()
    for j, decision, reason, kept in changes:
        decisions[j], reasons[j], support[j] = decision, reason, kept
    return replace(selection, decisions=tuple(decisions), reasons=tuple(reasons), support=support)


def enough_columns(option: str, n_wanted: int, n_varying: int) -> tuple[Finding, ...]:
    """Warn if `option` asks for more columns than vary."""
    if n_wanted <= n_varying:
        return ()
    message = (
        f"{option}={n_wanted} asks for more columns than the {n_varying:,} that vary, so all of "
        f"those are kept. Lower {option} to choose among them."
    )
    warnings.warn(message, UserWarning, stacklevel=2)
    return (Finding("too-many-asked", None, message, in_verdict=True),)


def warn_if_empty(selector: Any) -> None:
    """Explain an empty output before the next step of a Pipeline fails on it."""
    if not selector.selection_.support.any():
        warnings.warn(
            f"{type(selector).__name__} selected no columns, so its output is empty. If a later "
            "step needs some, set min_features, which keeps the best few as Unproven.",
            UserWarning,
            stacklevel=3,
        )
