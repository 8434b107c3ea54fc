"""The whole of `compare`: several methods on identical folds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from outshine.core.errors import InputError, check_count
from outshine.core.progress import track
from outshine.core.seeds import as_generator
from outshine.data.problem import Problem
from outshine.forest.forest import fit_forest
from outshine.models.forecasting import check_model
from outshine.models.sklearn_scorers import make_metric
from outshine.prepare.prepare import Prepared
from outshine.results.study import ComparedMethod, MethodComparison
from outshine.selectors.chain import Chain, with_forced
from outshine.study.methods import build_chains
from outshine.study.provenance import all_findings, chain_parameters, provenance
from outshine.validation.folds import ScoringPlan, plan_scoring
from outshine.validation.honest_score import validate
from outshine.validation.procedure import Procedure

DEFAULT_METHODS = ("shadow", "boruta", "univariate", "mutual-information", "lasso")


def run_comparison(
    prepared: Prepared,
    methods: Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    fdr: float | None = None,
    fwer: float | None = None,
    importance: str | None = None,
    model: Any = None,
    metric: Any = None,
    cv: Any = None,
    held_out: Problem | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    command: str | None = None,
) -> MethodComparison:
    """Select with each of `methods`, and score them all with one model on the same folds.

    Each method is anything that `build_chain` takes; a mapping gives them names. The other
    arguments are those of `run_study`.
    """
    check_count("seed", seed, minimum=0)
    methods = DEFAULT_METHODS if methods is None else methods
    given = list(methods.values()) if isinstance(methods, Mapping) else _as_list(methods)
    if not given:
        raise InputError("Name at least one method to compare.")
    chains = build_chains(given, parameters, fdr=fdr, fwer=fwer, importance=importance)
    names = list(map(str, methods)) if isinstance(methods, Mapping) else _distinct_names(chains)
    problem = prepared.problem
    check_model(model, problem.target)
    plan = plan_scoring(problem, make_metric(metric, problem), cv, held_out, as_generator(seed))

    # Loading the forest's compiled code should count against no method's time.
    fit_forest(problem.take(columns=np.arange(1)), n_trees=1)
    contenders = []
    recorded = {"model": model, "metric": metric, "cv": cv}
    for name, chain in track(zip(names, chains, strict=True), len(chains), "Methods"):
        procedure = Procedure(chain, tuple(prepared.forced), model, seed=int(seed))
        contenders.append(_contender(name, procedure, plan, n_jobs))
        recorded |= {f"{name}: {key}": value for key, value in chain_parameters(chain).items()}
    selections = [each.selection for each in contenders]
    return MethodComparison(
        target=problem.target.name,
        task=problem.target.task,
        n_rows=problem.table.n_rows,
        contenders=tuple(contenders),
        findings=all_findings(prepared, held_out, selections) + plan.findings,
        provenance=provenance(prepared, int(seed), command, recorded),
    )


def _contender(
    name: str, procedure: Procedure, plan: ScoringPlan, n_jobs: int | None
) -> ComparedMethod:
    start = perf_counter()
    selection, _ = procedure.chain.fit(plan.problem, procedure.seed, n_jobs)
    seconds = perf_counter() - start
    selection = with_forced(selection, procedure.forced)
    validation = validate(procedure, plan, selection.selected, None, n_jobs)
    return ComparedMethod(name, selection, validation, seconds)


def _as_list(methods: Any) -> list[Any]:
    return list(methods) if isinstance(methods, list | tuple) else [methods]


def _distinct_names(chains: Sequence[Chain]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for chain in chains:
        seen[chain.name] += 1
        names.append(chain.name if seen[chain.name] == 1 else f"{chain.name} ({seen[chain.name]})")
    return names
