"""The whole of `select` for one target: selection, drivers, short list, score and model."""

from dataclasses import replace

import numpy as np

from outshine.chem.fragments import describe_molecules
from outshine.core.findings import Finding
from outshine.data.problem import Problem
from outshine.data.target import Classes, Survival
from outshine.drivers.search import account_for
from outshine.models.predictor import Predictor
from outshine.models.sklearn_scorers import make_metric
from outshine.models.storing import store_model
from outshine.results.selection import Selection
from outshine.results.study import Shortlist, ShortlistEntry, Study
from outshine.selectors.chain import Chain
from outshine.selectors.covariates import with_covariates
from outshine.selectors.list_search import Curve
from outshine.study.job import Job
from outshine.study.options import SelectOptions
from outshine.validation.effects import describe_effects
from outshine.validation.folds import CannotScoreError, ScoringPlan, as_split
from outshine.validation.honest_score import Choice, Forecasts, validate
from outshine.validation.out_of_fold import collect_predictions, find_ruin
from outshine.validation.procedure import Procedure, positions
from outshine.validation.randomisation import randomise
from outshine.validation.substitutes import find_substitutes

# Of a long short list, only so many bits are shown as chemistry for being on it.
MAX_DRAWN = 100


def run_study(job: Job, chain: Chain, options: SelectOptions) -> tuple[Study, Predictor | None]:
    """Return the record, and the final model unless the job is quick or its short list is empty."""
    problem, procedure = job.prepared.problem, job.procedure(chain, options, options.size)
    procedure = replace(procedure, drivers_fdr=_drivers_fdr(chain))
    if options.quick:
        return _described(job, _selected(job, procedure, options), []), None
    plan: ScoringPlan | CannotScoreError
    try:
        plan = job.plan(options)  # bad folds are refused before anything is fitted
    except CannotScoreError as error:
        plan = error
    study = _selected(job, procedure, options)
    selected, drivers = (
        np.sort(positions(problem, study.selection.selected)),
        study.selection.drivers,
    )
    listed, curve = procedure.shorten(problem, selected, drivers, job.n_jobs)
    names = [problem.table.names[j] for j in listed]
    study = _described(job, study, names)
    study = replace(study, shortlist=_shortlist(job, procedure, study, names, curve))
    out_of_fold = []
    try:
        if isinstance(plan, CannotScoreError):
            raise plan
        study, made = _scored(job, procedure, plan, study, Choice(selected, listed), options)
        tests = [test for _, test in plan.folds] if plan.held_out is None else [None]
        out_of_fold = list(zip(tests, made.final, strict=True))
    except CannotScoreError as error:
        finding = Finding("no-score", None, f"The selection could not be scored. {error}")
        study = replace(study, findings=(*study.findings, finding))
    if not names and problem.covariates is None:
        return study, None
    final = as_split(problem.take(columns=listed), job.prepared.split)
    stored, live = store_model(procedure.model, final, out_of_fold, job.seed, job.n_jobs)
    return replace(study, model=stored), live


def _drivers_fdr(chain: Chain) -> float | None:
    """The default method leads with drivers, at its own level."""
    parameters = chain.links[0].parameters
    return (parameters["fwer"] or parameters["fdr"]) if chain.name == "shadow" else None


def _selected(job: Job, procedure: Procedure, options: SelectOptions) -> Study:
    prepared, problem, target = job.prepared, job.prepared.problem, job.prepared.problem.target
    selection, steps = procedure.select(problem, job.n_jobs)
    covariates = () if problem.covariates is None else problem.covariates.names
    return Study(
        target=target.name,
        task=target.task,
        task_reason=target.reason,
        classes=target.classes,
        n_rows=problem.table.n_rows,
        selection=with_covariates(_accounted(problem, selection), selection.names + covariates),
        set_aside=prepared.set_aside,
        identifiers=prepared.identifiers,
        findings=job.findings([selection]),
        steps=steps,
        provenance=job.provenance(options, {"": procedure.chain}),
        positive=target.classes[target.positive] if isinstance(target, Classes) else None,
        event=target.event_name if isinstance(target, Survival) else None,
        weight=prepared.weight_column,
        covariates=covariates,
        spectra=prepared.spectra,
        reading=prepared.reading,
    )


def _accounted(problem: Problem, selection: Selection) -> Selection:
    """Say which drivers account for each column that matters but is in no driver's set."""
    if (drivers := selection.drivers) is None or not drivers.sets:
        return selection
    members = {name for names in drivers.names for name in names}
    others = [name for name in selection.selected if name not in members]
    accounted = account_for(problem, drivers, others)
    return replace(selection, drivers=replace(drivers, accounted_for=accounted))


def _described(job: Job, study: Study, listed: list[str]) -> Study:
    """Add the effects of the drivers and the short list, and the chemistry of what was kept."""
    prepared, drivers = job.prepared, study.selection.drivers
    leads = drivers.leads if drivers else []
    names = list(dict.fromkeys([*leads, *listed]))
    effects = describe_effects(prepared.problem, names, job.seed, job.n_jobs, n_leads=len(leads))
    members = (name for names in (drivers.names if drivers else ()) for name in names)
    named = dict.fromkeys([*leads, *members, *study.selection.selected, *listed[:MAX_DRAWN]])
    molecules = describe_molecules(
        prepared.molecules, prepared.compounds, prepared.problem, named, domain=bool(listed)
    )
    return replace(study, effects=effects, molecules=molecules)


def _shortlist(
    job: Job, procedure: Procedure, study: Study, names: list[str], curve: Curve | None
) -> Shortlist:
    problem = job.prepared.problem
    if curve is None:
        return Shortlist((), make_metric(procedure.metric, problem).name)
    direction = {effect.name: effect.direction for effect in study.effects}
    entries = tuple(
        ShortlistEntry(name, direction[name], others, name in procedure.forced)
        for name, others in zip(
            names, find_substitutes(problem.table, names, job.seed), strict=True
        )
    )
    scored = np.isfinite(curve.scores)
    points = (tuple(each[scored].tolist()) for each in (curve.sizes, curve.scores, curve.errors))
    return Shortlist(entries, curve.card.metric.name, *points)


def _scored(
    job: Job,
    procedure: Procedure,
    plan: ScoringPlan,
    study: Study,
    final: Choice,
    options: SelectOptions,
) -> tuple[Study, Forecasts]:
    validation, made = validate(procedure, plan, final, study.selection.drivers, job.n_jobs)
    predictions = collect_predictions(job.prepared, plan, made.final)
    validation = replace(validation, predictions=predictions)
    if options.permutations:
        shuffled = randomise(procedure, plan, validation.score, options.permutations, job.n_jobs)
        validation = replace(validation, randomisation=shuffled)
    findings = study.findings + plan.findings + find_ruin(plan, made.final, predictions)
    return replace(study, validation=validation, findings=findings), made
