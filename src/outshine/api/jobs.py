"""`select`, `compare` and `check`. The command line mirrors their arguments."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from outshine.api.results import Checkup, Comparison, Result
from outshine.core.cluster import use_scheduler
from outshine.core.parallel import count_threads
from outshine.core.progress import show_progress, track
from outshine.data.problem import Problem
from outshine.models.named import check_model_name, resolve_model
from outshine.prepare.options import TableOptions
from outshine.prepare.prepare import (
    Prepared,
    check_held_out_file,
    check_table,
    prepare,
    prepare_held_out,
)
from outshine.study.compare import DEFAULT_METHODS, run_comparison
from outshine.study.methods import build_chain, build_chains
from outshine.study.select import check_options, run_study

Names: TypeAlias = Sequence[str] | str

SCORE_OPTIONS = ("quick", "size", "model", "metric", "cv", "held_out", "permutations", "seed")


def select(
    table: Any,
    target: Any,
    *,
    method: Any = "shadow",
    parameters: Mapping[str, Any] | None = None,
    fdr: float | None = None,
    fwer: float | None = None,
    importance: str | None = None,
    quick: bool = False,
    size: int | None = None,
    model: Any = None,
    metric: Any = None,
    cv: Any = None,
    held_out: Any = None,
    permutations: int = 0,
    task: str = "auto",
    drop: Names = (),
    keep: Names = (),
    categorical: Names = (),
    group: Any = None,
    time: str | bool | None = None,
    smiles: str | None = None,
    features: str = "descriptors",
    radius: int = 2,
    n_bits: int = 2048,
    salts: str = "strip",
    sheet: str | int | None = None,
    na: Sequence[str | float] | str | float = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    sentinels: bool = True,
    encoding: str | None = None,
    target_file: Any = None,
    on: str | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    scheduler: str | None = None,
    verbose: bool = True,
) -> Result:
    """Check a table, find the columns that matter, shorten the list, and score both honestly.

    The arguments from `task` to `on` describe the table; see `check`.

    Parameters
    ----------
    table : A path to a CSV, TSV, Excel or Parquet file; a data frame; or an array.
    target : The name of the column to explain, or one value per row.
    method : A name, a chain such as "variance,correlation,boruta", a selector, or a list of these.
    parameters : The methods' own, such as {"correlation.threshold": 0.9}.
    fdr : The false discovery rate to hold. The default method's is 0.1.
    fwer : Hold the chance of any false column to this instead.
    importance : "gain", "permutation" or "shap".
    quick : Skip the short list and the score.
    size : The short list's length. By default, the fewest columns that predict about as well.
    model : What scores a selection: "forest" (the default), "linear", "boosting", "neighbours",
        or a scikit-learn estimator.
    metric : A scikit-learn scorer, its name, or a function of truth and prediction. By default
        R² or ROC AUC.
    cv : A number of folds (5 by default), a splitter, or (train, test) pairs.
    held_out : A second table to score on instead of folds, or a pair of a table and its target.
    permutations : How often to repeat everything on a shuffled target, for a p-value.
    seed : One seed gives one result, whatever `n_jobs` and `scheduler` are.
    n_jobs : Threads to use; -1 is all cores.
    scheduler : The address of a Dask scheduler to run on.
    verbose : Show progress in a terminal or a notebook.
    """
    arguments = dict(locals())
    build_chain(method, parameters, fdr=fdr, fwer=fwer, importance=importance)
    with _job(arguments) as (prepared, held_out_problem):
        study = run_study(
            prepared,
            method,
            parameters=parameters,
            fdr=fdr,
            fwer=fwer,
            importance=importance,
            quick=quick,
            size=size,
            model=resolve_model(model, prepared.problem.target.task),
            metric=metric,
            cv=cv,
            held_out=held_out_problem,
            permutations=permutations,
            seed=seed,
            n_jobs=n_jobs,
            command=_spelled_call(select, arguments),
        )
    return Result(study, input_files(arguments))


def compare(
    table: Any,
    target: Any,
    *,
    methods: Sequence[Any] | Mapping[str, Any] | None = None,
    parameters: Mapping[str, Any] | None = None,
    fdr: float | None = None,
    fwer: float | None = None,
    importance: str | None = None,
    model: Any = None,
    metric: Any = None,
    cv: Any = None,
    held_out: Any = None,
    task: str = "auto",
    drop: Names = (),
    keep: Names = (),
    categorical: Names = (),
    group: Any = None,
    time: str | bool | None = None,
    smiles: str | None = None,
    features: str = "descriptors",
    radius: int = 2,
    n_bits: int = 2048,
    salts: str = "strip",
    sheet: str | int | None = None,
    na: Sequence[str | float] | str | float = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    sentinels: bool = True,
    encoding: str | None = None,
    target_file: Any = None,
    on: str | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    scheduler: str | None = None,
    verbose: bool = True,
) -> Comparison:
    """Run several methods on identical folds: columns kept, score, stability, time, agreement.

    Each of `methods` is what `select` takes as `method`; a mapping gives them names. By default
    they are shadow, boruta, univariate, mutual-information and lasso. The other arguments are
    those of `select`.
    """
    arguments = dict(locals())
    methods = DEFAULT_METHODS if methods is None else methods
    given = list(methods.values()) if isinstance(methods, Mapping) else methods
    if isinstance(given, list | tuple) and given:
        build_chains(given, parameters, fdr=fdr, fwer=fwer, importance=importance)
    with _job(arguments) as (prepared, held_out_problem):
        contest = run_comparison(
            prepared,
            methods,
            parameters=parameters,
            fdr=fdr,
            fwer=fwer,
            importance=importance,
            model=resolve_model(model, prepared.problem.target.task),
            metric=metric,
            cv=cv,
            held_out=held_out_problem,
            seed=seed,
            n_jobs=n_jobs,
            command=_spelled_call(compare, arguments),
        )
    return Comparison(contest, input_files(arguments))


def check(
    table: Any,
    target: Any,
    *,
    task: str = "auto",
    drop: Names = (),
    keep: Names = (),
    categorical: Names = (),
    group: Any = None,
    time: str | bool | None = None,
    smiles: str | None = None,
    features: str = "descriptors",
    radius: int = 2,
    n_bits: int = 2048,
    salts: str = "strip",
    sheet: str | int | None = None,
    na: Sequence[str | float] | str | float = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    sentinels: bool = True,
    encoding: str | None = None,
    target_file: Any = None,
    on: str | None = None,
) -> Checkup:
    """Look a table over for identifiers, leaks, groups, time order and unreadable cells.

    `select` and `compare` do this first, and take the same arguments.

    Parameters
    ----------
    table : A path to a CSV, TSV, Excel or Parquet file; a data frame; or an array.
    target : The name of the column to explain, or one value per row.
    task : "auto", "regression" or "classification".
    drop, keep : Columns to leave out, and columns to select whatever the method says.
    categorical : Columns whose numbers stand for categories.
    group : The column that ties rows together (a patient, a batch), "scaffold", "none", or one
        label per row. By default an evident one is used.
    time : The column that orders the rows in time, "rows" or "none". By default an evident one.
    smiles : A column of SMILES to compute features from.
    features, radius, n_bits : "descriptors", or "morgan" bits of that radius and number.
    salts : "strip" describes the largest organic fragment; "keep" the SMILES as written.
    sheet, na, decimal, day_first, sentinels, encoding : As in `read_table`.
    target_file, on : A second table that holds the target, and the identifier to join on.
    """
    options = _table_options(locals())
    return Checkup.of(check_table(table, target, options))


def input_files(arguments: Mapping[str, Any]) -> tuple[Path, ...]:
    """The files that a job reads, which no output may replace."""
    sources = (arguments.get(name) for name in ("table", "target_file", "held_out"))
    tables = (source[0] if isinstance(source, tuple) else source for source in sources)
    return tuple(
        Path(t).expanduser().absolute() for t in tables if isinstance(t, str | os.PathLike)
    )


def _table_options(arguments: Mapping[str, Any]) -> TableOptions:
    return TableOptions(**{field.name: arguments[field.name] for field in fields(TableOptions)})


@contextmanager
def _job(arguments: Mapping[str, Any]) -> Iterator[tuple[Prepared, Problem | None]]:
    """Refuse bad options, reach the cluster, and only then read the tables."""
    options, n_jobs = _table_options(arguments), arguments["n_jobs"]
    check_model_name(arguments["model"])
    count_threads(n_jobs)
    check_options(**{name: arguments[name] for name in SCORE_OPTIONS if name in arguments})
    held_out = arguments["held_out"]
    is_pair = isinstance(held_out, tuple) and len(held_out) == 2
    source, target = held_out if is_pair else (held_out, None)
    if isinstance(source, str | os.PathLike):
        check_held_out_file(source)
    with show_progress(arguments["verbose"]), use_scheduler(arguments["scheduler"]):
        (prepared,) = (
            prepare(table, arguments["target"], options, n_jobs)
            for table in track([arguments["table"]], 1, "Reading and checking")
        )
        if source is None:
            yield prepared, None
        else:
            yield prepared, prepare_held_out(source, prepared, options, n_jobs, target=target)


def _spelled_call(function: Callable[..., Any], arguments: Mapping[str, Any]) -> str:
    """The call for the record: what differs from the defaults, with "..." for data."""
    spelled = {
        name: _spelled(arguments[name])
        for name, parameter in inspect.signature(function).parameters.items()
        if _spelled(arguments[name]) != repr(parameter.default)
    }
    given = ", ".join(f"{name}={value}" for name, value in spelled.items())
    return f"outshine.{function.__name__}({given})"


def _spelled(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return repr(os.fspath(value))
    if value is None or isinstance(value, int | float | dict) or hasattr(value, "get_params"):
        return " ".join(repr(value).split())
    # A longer list may be the target or the groups, which stay out of a report that is passed on.
    is_short = isinstance(value, list | tuple) and len(value) < 10
    return repr(value) if is_short and all(map(np.isscalar, value)) else "..."
