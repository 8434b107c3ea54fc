"""A column that a test cannot judge is never called Rejected."""

from dataclasses import replace

import numpy as np

from outshine.data.problem import Problem
from outshine.nulls.unjudged import find_unjudged
from outshine.results.selection import TENTATIVE, UNPROVEN, Selection


def with_unjudged(selection: Selection, problem: Problem) -> Selection:
    """Keep such a column as Unproven if the target plainly follows it, and else call it Tentative.

    A family is kept whole.
    """
    causes, followed, of_time = find_unjudged(problem)
    if not causes:
        return selection
    decisions, reasons = list(selection.decisions), list(selection.reasons)
    family_of, confirmed = problem.family_of, selection.support & ~of_time
    followed = followed | (selection.support & of_time)
    kept = np.isin(family_of, family_of[followed]) & ~confirmed
    for j in np.flatnonzero(kept).tolist():
        decisions[j] = UNPROVEN
        reasons[j] = "Kept with its family, outside the error rate."
    for j, cause in causes.items():
        if followed[j] and kept[j]:
            reasons[j] = (
                f"{cause}, so the test cannot judge it. The target plainly follows it, so it is "
                "kept, outside the error rate."
            )
        elif not (kept[j] or confirmed[j]):
            decisions[j] = TENTATIVE
            reasons[j] = f"{cause}, so the test cannot judge it. The target hardly follows it."
    support = confirmed | kept
    return replace(selection, decisions=tuple(decisions), reasons=tuple(reasons), support=support)
