"""Runs selectors one after another, and merges what they decide into one Selection."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outshine.core.arrays import Indices
from outshine.core.errors import InputError
from outshine.data.problem import Problem
from outshine.data.target import Survival
from outshine.models.adapter import seeded
from outshine.results.guarantee import Guarantee
from outshine.results.selection import FORCED, Selection
from outshine.results.study import Step
from outshine.selectors.base import Selector
from outshine.selectors.covariates import spread, spread_details
from outshine.selectors.foreign import ForeignSelector


@dataclass(frozen=True, eq=False)
class ChainStep:
    """One step: an unfitted selector, and the name that it goes by."""

    name: str
    selector: Selector

    @property
    def parameters(self) -> dict[str, Any]:
        return self._owner.get_params()

    def set(self, parameter: str, value: Any) -> None:
        self._owner.set_params(**{parameter: value})

    def fit(self, problem: Problem, seed: int, n_jobs: int | None) -> Selection:
        """Fit a copy. A seed that the user gave the selector stays."""
        task = self.selector.settled_task() if hasattr(self.selector, "task") else "auto"
        if isinstance(problem.target, Survival):
            self.selector.refuse_classifier_for_survival()
        elif task not in ("auto", problem.target.task):
            raise InputError(
                f"{self.name} is set up for {task}, but {problem.target.name!r} is read as "
                f"{problem.target.task} ({problem.target.reason}). Give task={task!r} to the "
                "whole job, or change the selector."
            )
        selector = seeded(self.selector, seed)
        if "n_jobs" in selector.get_params(deep=False):
            selector.set_params(n_jobs=n_jobs)
        return selector.fit_problem(problem).selection_

    @property
    def _owner(self) -> Any:
        is_foreign = isinstance(self.selector, ForeignSelector)
        return self.selector.selector if is_foreign else self.selector


@dataclass(frozen=True, eq=False)
class Chain:
    """Selectors in order, each of which sees only the columns that the last one kept."""

    links: tuple[ChainStep, ...]

    @property
    def name(self) -> str:
        return ",".join(link.name for link in self.links)

    def fit(
        self, problem: Problem, seed: int = 0, n_jobs: int | None = None
    ) -> tuple[Selection, tuple[Step, ...]]:
        """Return the decision on every column, and the count after each step that ran."""
        columns = np.arange(problem.table.n_columns)
        stages: list[Stage] = []
        for link in self.links:
            part = problem.take(columns=columns) if stages else problem
            selection = link.fit(part, seed, n_jobs)
            stages.append(Stage(link, columns, selection))
            columns = columns[selection.support]
            if not len(columns):
                break
        steps = tuple(
            Step(stage.link.name, len(stage.columns), int(stage.selection.support.sum()))
            for stage in stages
        )
        merged = stages[0].selection if len(stages) == 1 else _merged(stages)
        return replace(merged, method=self.name, task=problem.target.task), steps


@dataclass(frozen=True, eq=False)
class Stage:
    """What one link decided about the columns, by position, that reached it."""

    link: ChainStep
    columns: Indices
    selection: Selection


def with_forced(selection: Selection, forced: Collection[str]) -> Selection:
    """Add the columns that the user keeps whatever the method says, labelled as such."""
    if not forced:
        return selection
    support = selection.support.copy()
    decisions, reasons = list(selection.decisions), list(selection.reasons)
    for j in np.flatnonzero(np.isin(selection.names, list(forced))):
        if support[j]:
            reasons[j] = f"Forced in with --keep, and selected anyway. {reasons[j]}"
        else:
            reasons[j] = f"Forced in with --keep. Otherwise {decisions[j]}: {reasons[j]}"
            support[j], decisions[j] = True, FORCED
    details = {**selection.details, "forced": list(forced)}
    return replace(
        selection,
        support=support,
        decisions=tuple(decisions),
        reasons=tuple(reasons),
        details=details,
    )


def _merged(stages: Sequence[Stage]) -> Selection:
    names, last = stages[0].selection.names, stages[-1]
    decisions, reasons = np.empty((2, len(names)), dtype=object)
    for stage in stages:
        prefix = "" if stage is last else f"Dropped by {stage.link.name}. "
        decisions[stage.columns] = stage.selection.decisions
        reasons[stage.columns] = [prefix + reason for reason in stage.selection.reasons]
    reached = np.isin(np.arange(len(names)), last.columns)
    findings = (finding for stage in stages for finding in stage.selection.findings)
    return replace(
        last.selection,
        names=names,
        decisions=tuple(decisions),
        reasons=tuple(reasons),
        support=spread(last.selection.support, reached, False),
        evidence={key: spread(values, reached) for key, values in last.selection.evidence.items()},
        guarantee=_guarantee(stages),
        findings=tuple(dict.fromkeys(findings)),
        details=spread_details(last.selection, reached),
        drivers=last.selection.drivers
        and replace(last.selection.drivers, guarantee=_guarantee(stages)),
    )


def _guarantee(stages: Sequence[Stage]) -> Guarantee:
    last = stages[-1]
    seers = [stage.link.name for stage in stages[:-1] if stage.link.selector.sees_target]
    if not seers:
        return last.selection.guarantee
    return Guarantee(
        note=f"{seers[0]} saw the target before {last.link.name} ran on the same rows, so no "
        "error rate holds for the result."
    )
