"""The whole of `select`: the selection, its short list and its honest score."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from outshine.core.errors import InputError, check_count
from outshine.core.findings import Finding
from outshine.core.seeds import as_generator
from outshine.data.problem import Problem
from outshine.models.forecasting import check_model
from outshine.models.sklearn_scorers import make_metric, scorer_name
from outshine.prepare.prepare import Prepared
from outshine.results.study import Shortlist, Study
from outshine.selectors.chain import with_forced
from outshine.study.methods import build_chain
from outshine.study.provenance import all_findings, chain_parameters, provenance
from outshine.validation.effects import describe_shortlist
from outshine.validation.folds import CannotScoreError, ScoringPlan, plan_scoring
from outshine.validation.honest_score import validate
from outshine.validation.procedure import Procedure, positions
from outshine.validation.randomisation import randomise


def run_study(
    prepared: Prepared,
    method: Any = "shadow",
    *,
    parameters: Mapping[str, Any] | None = None,
    fdr: float | None = None,
    fwer: float | None = None,
    importance: str | None = None,
    quick: bool = False,
    size: int | None = None,
    model: Any = None,
    metric: Any = None,
    cv: Any = None,
    held_out: Problem | None = None,
    permutations: int = 0,
    seed: int = 0,
    n_jobs: int | None = None,
    command: str | None = None,
) -> Study:
    """Select columns and, unless `quick`, shorten the list and score both on unseen rows.

    `method` to `importance` are those of `build_chain`. `size` is the short list's. `model` is a
    scikit-learn estimator, `metric` a scorer, its name or a function of truth and prediction, and
    `cv` a number of folds, a splitter or (train, test) pairs. `held_out` is scored instead of
    folds. `command` is only recorded. Bad options are refused before anything is fitted.
    """
    chain = build_chain(method, parameters, fdr=fdr, fwer=fwer, importance=importance)
    scoring = {"size": size, "model": model, "metric": metric, "cv": cv, "held_out": held_out}
    check_options(quick=quick, permutations=permutations, seed=seed, **scoring)
    problem = prepared.problem
    check_model(model, problem.target)
    procedure = Procedure(chain, tuple(prepared.forced), model, metric, size, int(seed))
    plan: ScoringPlan | CannotScoreError | None = None
    if not quick:
        judge = make_metric(metric, problem)
        try:
            plan = plan_scoring(problem, judge, cv, held_out, as_generator(seed))
        except CannotScoreError as error:
            plan = error

    recorded = {"method": chain.name, **chain_parameters(chain), **scoring}
    recorded |= {"held_out": held_out and f"{held_out.table.n_rows:,} rows"}
    recorded |= {"quick": quick, "permutations": permutations}
    study = _selected(prepared, procedure, n_jobs)
    study = replace(
        study,
        findings=all_findings(prepared, held_out, [study.selection]),
        provenance=provenance(prepared, procedure.seed, command, recorded),
    )
    if plan is None:
        return study
    study = replace(study, shortlist=_shortlist(procedure, problem, study, judge.name, n_jobs))
    if isinstance(plan, CannotScoreError):
        return _unscored(study, plan)
    return _scored(study, procedure, plan, permutations, n_jobs)


def check_options(
    *, quick: bool = False, permutations: int = 0, seed: int = 0, **scoring: Any
) -> None:
    """Refuse what needs no table to judge. `scoring` is size, model, metric, cv and held_out."""
    check_count("seed", seed, minimum=0)
    check_count("permutations", permutations, minimum=0)
    if scoring.get("size") is not None:
        check_count("size", scoring["size"])
    if isinstance(scoring.get("metric"), str):
        scorer_name(scoring["metric"])
    given = [name for name, value in scoring.items() if value is not None]
    given += ["permutations"] if permutations else []
    if quick and given:
        raise InputError(
            f"quick skips the short list and the score, so {given[0]} would have no effect. "
            "Leave out one of the two."
        )


def _selected(prepared: Prepared, procedure: Procedure, n_jobs: int | None) -> Study:
    problem, target = prepared.problem, prepared.problem.target
    selection, steps = procedure.chain.fit(problem, procedure.seed, n_jobs)
    return Study(
        target=target.name,
        task=target.task,
        task_reason=target.reason,
        classes=target.classes,
        n_rows=problem.table.n_rows,
        selection=with_forced(selection, procedure.forced),
        set_aside=prepared.set_aside,
        identifiers=tuple(prepared.identifiers),
        steps=steps,
        molecules=prepared.molecules,
    )


def _shortlist(
    procedure: Procedure, problem: Problem, study: Study, metric_name: str, n_jobs: int | None
) -> Shortlist:
    columns = positions(problem, study.selection.selected)
    if not len(columns):
        return Shortlist((), metric_name)
    found = procedure.shortener(n_jobs).fit_problem(problem.take(columns=columns)).selection_
    return describe_shortlist(problem, found, procedure.seed, n_jobs)


def _scored(
    study: Study, procedure: Procedure, plan: ScoringPlan, permutations: int, n_jobs: int | None
) -> Study:
    listed = [entry.name for entry in study.shortlist.entries] if study.shortlist else None
    try:
        validation = validate(procedure, plan, study.selection.selected, listed, n_jobs)
    except CannotScoreError as error:
        return _unscored(study, error)
    if permutations:
        shuffled = randomise(procedure, plan, validation.score, permutations, n_jobs)
        validation = replace(validation, randomisation=shuffled)
    return replace(study, validation=validation, findings=study.findings + plan.findings)


def _unscored(study: Study, error: CannotScoreError) -> Study:
    finding = Finding("no-score", None, f"The selection could not be scored. {error}")
    return replace(study, findings=(*study.findings, finding))
