"""The whole of `select`: the selection, its short list and its honest score."""

from dataclasses import replace

from outshine.core.findings import Finding
from outshine.data.problem import Problem
from outshine.models.sklearn_scorers import make_metric
from outshine.results.study import Shortlist, Study
from outshine.selectors.chain import Chain, with_forced
from outshine.study.job import Job, chain_parameters
from outshine.study.options import SelectOptions
from outshine.validation.effects import describe_shortlist
from outshine.validation.folds import CannotScoreError
from outshine.validation.honest_score import validate
from outshine.validation.procedure import Procedure, positions
from outshine.validation.randomisation import randomise


def run_study(job: Job, chain: Chain, options: SelectOptions) -> Study:
    """Select columns and, unless quick, shorten the list and score both on unseen rows."""
    prepared, problem = job.prepared, job.prepared.problem
    procedure, plan = job.procedure(chain, options, options.size), None
    try:
        plan = None if options.quick else job.plan(options)  # bad folds are refused before any fit
        unscored = None
    except CannotScoreError as error:
        unscored = error
    selection, steps = chain.fit(problem, job.seed, job.n_jobs)
    selection = with_forced(selection, procedure.forced)
    findings, shortlist, validation = job.findings([selection]), None, None
    if not options.quick:
        shortlist = _shortlist(procedure, problem, selection.selected, job.n_jobs)
    if plan is not None and shortlist is not None:
        listed = [entry.name for entry in shortlist.entries]
        try:
            validation = validate(procedure, plan, selection.selected, listed, job.n_jobs)
            findings += plan.findings
        except CannotScoreError as error:
            unscored = error
        if validation and options.permutations:
            shuffled = randomise(
                procedure, plan, validation.score, options.permutations, job.n_jobs
            )
            validation = replace(validation, randomisation=shuffled)
    if unscored:
        findings += (Finding("no-score", None, f"The selection could not be scored. {unscored}"),)
    return Study(
        target=problem.target.name,
        task=problem.target.task,
        task_reason=problem.target.reason,
        classes=problem.target.classes,
        n_rows=problem.table.n_rows,
        selection=selection,
        set_aside=prepared.set_aside,
        identifiers=tuple(prepared.identifiers),
        findings=findings,
        steps=steps,
        shortlist=shortlist,
        validation=validation,
        molecules=prepared.molecules,
        provenance=job.provenance(options, {"method": chain.name, **chain_parameters(chain)}),
    )


def _shortlist(
    procedure: Procedure, problem: Problem, selected: list[str], n_jobs: int | None
) -> Shortlist:
    if not selected:
        return Shortlist((), make_metric(procedure.metric, problem).name)
    part = problem.take(columns=positions(problem, selected))
    found = procedure.shortener(n_jobs).fit_problem(part).selection_
    return describe_shortlist(problem, found, procedure.seed, n_jobs)
