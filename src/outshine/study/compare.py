"""The whole of `compare`: several methods on identical folds."""

from collections.abc import Mapping
from time import perf_counter

import numpy as np

from outshine.core.progress import track
from outshine.forest.forest import fit_forest
from outshine.results.study import ComparedMethod, MethodComparison
from outshine.selectors.chain import Chain, with_forced
from outshine.study.job import Job, chain_parameters
from outshine.study.options import ScoreOptions
from outshine.validation.honest_score import validate


def run_comparison(
    job: Job, chains: Mapping[str, Chain], scoring: ScoreOptions
) -> MethodComparison:
    """Select with each chain, and score them all with one model on the same folds."""
    problem, plan = job.prepared.problem, job.plan(scoring)
    # Loading the forest's compiled code should count against no method's time.
    fit_forest(problem.take(columns=np.arange(1)), n_trees=1)
    compared, recorded = [], {}
    for name, chain in track(chains.items(), len(chains), "Methods"):
        procedure, start = job.procedure(chain, scoring), perf_counter()
        selection = with_forced(chain.fit(problem, job.seed, job.n_jobs)[0], procedure.forced)
        seconds = perf_counter() - start
        validation = validate(procedure, plan, selection.selected, None, job.n_jobs)
        compared.append(ComparedMethod(name, selection, validation, seconds))
        recorded |= {f"{name}: {key}": value for key, value in chain_parameters(chain).items()}
    return MethodComparison(
        target=problem.target.name,
        task=problem.target.task,
        n_rows=problem.table.n_rows,
        contenders=tuple(compared),
        findings=job.findings(each.selection for each in compared) + plan.findings,
        provenance=job.provenance(scoring, recorded),
    )
