"""The whole of `compare`: several methods on identical folds."""

from collections.abc import Mapping
from dataclasses import replace
from time import perf_counter

import numpy as np

from outshine.core.progress import track
from outshine.forest.forest import fit_forest
from outshine.results.study import ComparedMethod, MethodComparison
from outshine.selectors.chain import Chain
from outshine.study.job import Job
from outshine.study.options import ScoreOptions
from outshine.validation.honest_score import Choice, validate


def run_comparison(
    job: Job, chains: Mapping[str, Chain], scoring: ScoreOptions
) -> MethodComparison:
    """Select with each chain, and score them all with one model on the same folds."""
    problem, plan = job.prepared.problem, job.plan(scoring)
    # Loading the forest's compiled code should count against no method's time.
    fit_forest(problem.take(columns=np.arange(1)), n_trees=1)
    compared, forecasts = [], []
    for name, chain in track(chains.items(), len(chains), "Methods"):
        procedure, start = job.procedure(chain, scoring), perf_counter()
        selection, seconds = procedure.select(problem, job.n_jobs)[0], perf_counter() - start
        final = Choice(np.flatnonzero(selection.support), None)
        validation, made = validate(procedure, plan, final, n_jobs=job.n_jobs)
        compared.append(ComparedMethod(name, selection, validation, seconds))
        forecasts.append(made.selected)
    best = int(np.argmax([np.nan_to_num(each.validation.score, nan=-np.inf) for each in compared]))
    for k in set(range(len(compared))) - {best}:
        compared[k] = replace(compared[k], loss=plan.card.difference(forecasts[best], forecasts[k]))
    return MethodComparison(
        target=problem.target.name,
        task=problem.target.task,
        n_rows=problem.table.n_rows,
        contenders=tuple(compared),
        findings=job.findings(each.selection for each in compared) + plan.findings,
        provenance=job.provenance(scoring, chains),
        spectra=job.prepared.spectra,
    )
