"""The second test that the published shadow methods need, as on their own they confirm noise."""

from dataclasses import replace
from typing import Any

import numpy as np

from outshine.data.problem import Problem
from outshine.results.guarantee import Guarantee
from outshine.results.selection import CONFIRMED, TENTATIVE, UNPROVEN, Selection
from outshine.selectors.shadow import ShadowSelector, decisions_only

UNCALIBRATED = Guarantee(
    note="The published procedure reuses the same rows in every round, so it can confirm noise."
)


def run_shadow_test(
    problem: Problem, level: float, estimator: Any, importance: str, seed: int, n_jobs: int | None
) -> Selection:
    """Test all columns afresh, by the built-in forest's gain unless there is an estimator."""
    importance = "gain" if estimator is None else importance
    selector = ShadowSelector(
        fdr=level, estimator=estimator, importance=importance, random_state=seed, n_jobs=n_jobs
    )
    with decisions_only():
        return selector.fit_problem(problem).selection_


def calibrated(published: Selection, test: Selection | None, failed: str = TENTATIVE) -> Selection:
    """Keep Confirmed only what `test` also selects; the rest of them become `failed`.

    In theory a part of a selection need not keep its false discovery rate. These methods keep its
    strongest part, and in simulation they do.
    """
    if test is None:
        return published
    qvalues = test.evidence["qvalue"]
    decisions, reasons = list(published.decisions), list(published.reasons)
    for j in np.flatnonzero(published.support).tolist():
        if test.support[j]:
            reasons[j] += f" It also passes the shadow test (q = {qvalues[j]:.2g})."
        else:
            decisions[j] = failed
            reasons[j] += (
                f" But it fails the shadow test (q = {qvalues[j]:.2g}), so that may be chance."
            )
    for j, decision in enumerate(test.decisions):
        if decision in (UNPROVEN, TENTATIVE):  # no shuffle can judge it, in either test
            decisions[j], reasons[j] = decision, test.reasons[j]
    return replace(
        published,
        decisions=tuple(decisions),
        reasons=tuple(reasons),
        support=np.isin(decisions, (CONFIRMED, UNPROVEN)),
        evidence={**published.evidence, "qvalue": qvalues},
        guarantee=test.guarantee,
        findings=published.findings + test.findings,
    )
