"""`select`, `compare` and `check`. The command line mirrors their arguments."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from outshine.api.checkup import Checkup
from outshine.api.keywords import sort_keywords, spelled_call, takes
from outshine.api.results import Comparison, Result, input_files
from outshine.core.cluster import use_scheduler
from outshine.core.errors import InputError
from outshine.core.progress import show_progress, track
from outshine.data.problem import Problem
from outshine.prepare.held_out import check_held_out_file, prepare_held_out_each
from outshine.prepare.options import TableOptions
from outshine.prepare.prepare import prepare_each
from outshine.study.compare import run_comparison
from outshine.study.job import Job
from outshine.study.methods import build_chains, named_chains
from outshine.study.options import MethodOptions, RunOptions, ScoreOptions, SelectOptions
from outshine.study.select import run_study
from outshine.study.several_targets import combine

SELECT_GROUPS = MethodOptions, SelectOptions, TableOptions, RunOptions
COMPARE_GROUPS = MethodOptions, ScoreOptions, TableOptions, RunOptions


@takes(*SELECT_GROUPS)
def select(table: Any, target: Any, *, method: Any = "shadow", **options: Any) -> Result:
    """Check a table, find its drivers and the columns that matter, and score a short list honestly.

    Parameters
    ----------
    table : path, data frame or array
        A file may be CSV, TSV, Excel or Parquet.
    target : str, list of str or array
        The name of the column to explain, several names, or one value per row.
    method : str, selector or list, default="shadow"
        A name, a chain such as "variance,correlation,boruta", a selector, or a list of these.

    Returns
    -------
    Result
        What was found, with ways to show, question, save and reuse it.

    Examples
    --------
    >>> import outshine
    >>> from sklearn.datasets import load_diabetes
    >>> result = outshine.select(load_diabetes(as_frame=True).frame, "target", quick=True)
    >>> sorted(result.selected[:2])
    ['bmi', 's5']
    """
    settings, scoring, reading, running = sort_keywords(options, *SELECT_GROUPS)
    (chain,) = build_chains([method], settings)
    command = spelled_call(select, table=table, target=target, method=method, **options)
    with _jobs(table, target, reading, scoring, running, command) as jobs:
        label = "Targets" if len(jobs) > 1 else None
        done = [run_study(job, chain, scoring) for job in track(jobs, len(jobs), label)]
    live = {study.target: model for study, model in done if model is not None}
    study = combine(jobs, [study for study, _ in done])
    return Result(study, input_files({"table": table, **options}), live)


@takes(*COMPARE_GROUPS)
def compare(
    table: Any,
    target: Any,
    *,
    methods: Sequence[Any] | Mapping[str, Any] | None = None,
    **options: Any,
) -> Comparison:
    """Run several methods on identical folds: columns kept, score, stability, time, agreement.

    Parameters
    ----------
    table : path, data frame or array
        A file may be CSV, TSV, Excel or Parquet.
    target : str or array
        The name of the column to explain, or one value per row.
    methods : list or mapping, optional
        Each is what `select` takes as `method`; a mapping gives them names. By default shadow,
        boruta, univariate, mutual-information and lasso.

    Returns
    -------
    Comparison
        Each method's selection and score.

    Examples
    --------
    >>> import outshine
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame
    >>> comparison = outshine.compare(table, "target", methods=["univariate", "vip"], cv=2)
    >>> list(comparison.to_frame().index)
    ['univariate', 'vip']
    """
    settings, scoring, reading, running = sort_keywords(options, *COMPARE_GROUPS)
    chains = named_chains(methods, settings)
    command = spelled_call(compare, table=table, target=target, methods=methods, **options)
    with _jobs(table, target, reading, scoring, running, command) as jobs:
        if len(jobs) > 1:
            raise InputError(f"compare takes one target; got {len(jobs)}. Run it once for each.")
        compared = run_comparison(jobs[0], chains, scoring)
    return Comparison(compared, input_files({"table": table, **options}))


@takes(TableOptions)
def check(table: Any, target: Any, **options: Any) -> Checkup:
    """Look a table over for identifiers, leaks, groups, time order and unreadable cells.

    `select` and `compare` do this first.

    Parameters
    ----------
    table : path, data frame or array
        A file may be CSV, TSV, Excel or Parquet.
    target : str or array
        The name of the column to explain, or one value per row.

    Returns
    -------
    Checkup
        The candidate columns, those set aside, and the findings, over which it iterates.

    Examples
    --------
    >>> import outshine
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame
    >>> dict(outshine.check(table.assign(twice=2 * table["target"]), "target").set_aside)
    {'twice': 'a copy of the target'}
    """
    each = prepare_each(table, target, TableOptions(**options), describe=False)
    problems = [prepared.problem for prepared in each]
    return Checkup(
        source=each[0].source,
        target=", ".join(problem.target.name for problem in problems),
        task=problems[0].target.task,
        n_rows=max(problem.table.n_rows for problem in problems),
        candidates=problems[0].table.names,
        set_aside=each[0].set_aside,
        findings=tuple(dict.fromkeys(finding for one in each for finding in one.findings)),
    )


@contextmanager
def _jobs(
    table: Any,
    target: Any,
    reading: TableOptions,
    scoring: ScoreOptions,
    running: RunOptions,
    command: str,
) -> Iterator[list[Job]]:
    """Look for the second table and reach the cluster, and only then read the first.

    There is a job for each target.
    """
    is_pair = isinstance(scoring.held_out, tuple) and len(scoring.held_out) == 2
    second, values = scoring.held_out if is_pair else (scoring.held_out, None)
    if isinstance(second, str | os.PathLike):
        check_held_out_file(second)
    n_jobs = running.n_jobs
    # One BLAS thread gives the same digits on any machine, and leaves the cores to the folds.
    one_thread = threadpool_limits(1, "blas")
    with one_thread, show_progress(running.verbose), use_scheduler(running.scheduler):
        for _ in track([table], 1, "Reading and checking"):
            each = prepare_each(table, target, reading, n_jobs)
        held_out: Sequence[Problem | None] = [None] * len(each)
        if second is not None:
            held_out = prepare_held_out_each(second, each, reading, n_jobs, target=values)
        yield [
            Job(*pair, running.seed, n_jobs, command) for pair in zip(each, held_out, strict=True)
        ]
