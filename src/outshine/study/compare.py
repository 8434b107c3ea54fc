"""The whole of `compare`: several methods on identical folds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from outshine.core.errors import InputError, check_count
from outshine.core.problem import Problem
from outshine.core.progress import track
from outshine.core.records import Contender, Contest
from outshine.core.seeds import as_generator
from outshine.forest.forest import fit_forest
from outshine.selectors.predicting import check_model
from outshine.stats.scorers import make_metric
from outshine.study.chain import Chain, with_forced
from outshine.study.folds import Design, make_design
from outshine.study.methods import build_chains
from outshine.study.prepare import Prepared
from outshine.study.procedure import Procedure
from outshine.study.provenance import all_findings, chain_parameters, provenance
from outshine.study.validation import validate

DEFAULT_METHODS = ("shadow", "boruta", "univariate", "mutual-information", "lasso")


def run_contest(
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
) -> Contest:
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
    design = make_design(problem, make_metric(metric, problem), cv, held_out, as_generator(seed))

    # Loading the forest's compiled code should count against no method's time.
    fit_forest(problem.take(columns=np.arange(1)), n_trees=1)
    contenders = []
    recorded = {"model": model, "metric": metric, "cv": cv}
    for name, chain in track(zip(names, chains, strict=True), len(chains), "Methods"):
        procedure = Procedure(chain, tuple(prepared.forced), model, seed=int(seed))
        contenders.append(_contender(name, procedure, design, n_jobs))
        recorded |= {f"{name}: {key}": value for key, value in chain_parameters(chain).items()}
    selections = [each.selection for each in contenders]
    return Contest(
        target=problem.target.name,
        task=problem.target.task,
        n_rows=problem.table.n_rows,
        contenders=tuple(contenders),
        findings=all_findings(prepared, held_out, selections) + design.findings,
        provenance=provenance(prepared, int(seed), command, recorded),
    )


def _contender(name: str, procedure: Procedure, design: Design, n_jobs: int | None) -> Contender:
    start = perf_counter()
    selection, _ = procedure.chain.fit(design.problem, procedure.seed, n_jobs)
    seconds = perf_counter() - start
    selection = with_forced(selection, procedure.forced)
    validation = validate(procedure, design, selection.selected, None, n_jobs)
    return Contender(name, selection, validation, seconds)


def _as_list(methods: Any) -> list[Any]:
    return list(methods) if isinstance(methods, list | tuple) else [methods]


def _distinct_names(chains: Sequence[Chain]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for chain in chains:
        seen[chain.name] += 1
        names.append(chain.name if seen[chain.name] == 1 else f"{chain.name} ({seen[chain.name]})")
    return names
