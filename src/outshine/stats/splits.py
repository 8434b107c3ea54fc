"""Ways to divide rows that keep dependent rows together."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from outshine.core.arrays import Indices
from outshine.core.errors import InputError, check_count
from outshine.data.problem import Problem

Split: TypeAlias = tuple[Indices, Indices]


def make_folds(problem: Problem, cv: Any, rng: np.random.Generator) -> list[Split]:
    """Return (train, test) rows from a count, a scikit-learn splitter or a list of pairs.

    A count gives shuffled folds that are stratified, grouped or blocked in time as the problem
    needs, and fewer of them if there are too few rows or groups. A splitter sees the rows in
    time order, if there is one.
    """
    if hasattr(cv, "get_n_splits"):
        return _from_splitter(problem, cv)
    if isinstance(cv, Iterable) and not isinstance(cv, str):
        return [(problem.locate(train), problem.locate(test)) for train, test in cv]
    check_count("cv", cv, minimum=2)
    part = _deal(problem, cv, rng)
    return [(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in np.unique(part)]


def forward_folds(order: Indices, n_folds: int) -> list[Split]:
    """Cut the moments into one stretch more than `n_folds`, and test each on those before it."""
    check_count("cv", n_folds, minimum=2)
    stretch = order * (n_folds + 1) // (order.max() + 1)
    later = np.unique(stretch)[1:]
    return [(np.flatnonzero(stretch < k), np.flatnonzero(stretch == k)) for k in later]


def holdout(problem: Problem, test_share: float, rng: np.random.Generator) -> Split:
    """Return a fresh (train, test) split, with the share rounded to tenths."""
    part = _deal(problem, 2 if test_share == 0.5 else 10, rng)
    parts = rng.permutation(np.unique(part))
    n_test = min(max(1, round(test_share * len(parts))), len(parts) - 1)
    if problem.dependence.groups is None and problem.dependence.time is not None:
        # A stretch that starts anywhere, wrapping round, so that splits differ.
        time = problem.dependence.time
        n_moments = time.max() + 1
        length = min(max(1, round(test_share * n_moments)), n_moments - 1)
        is_test = (time + rng.integers(n_moments)) % n_moments < length
    else:
        is_test = np.isin(part, parts[:n_test])
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _deal(problem: Problem, n_parts: int, rng: np.random.Generator) -> Indices:
    """Give each row a part."""
    dependence, target = problem.dependence, problem.target
    if dependence.groups is None and dependence.time is not None:
        return dependence.time * n_parts // (dependence.time.max() + 1)
    units = dependence.units(problem.table.n_rows)
    sizes = np.bincount(units)
    stratum = np.zeros(len(sizes), dtype=np.intp)
    if (strata := target.strata) is not None:
        # A group counts toward its rarest class, which is the one that a fold may run out of.
        rarity = np.argsort(np.argsort(-np.bincount(strata)))
        np.maximum.at(stratum, units, rarity[strata])
    order = np.lexsort((rng.random(len(sizes)), -sizes, stratum))
    part = np.empty(len(sizes), dtype=np.intp)
    if sizes.max() == 1:
        part[order] = np.arange(len(sizes)) % n_parts
        return part[units]
    # In plain lists, which for one unit at a time are several times faster than arrays.
    loads, totals, chosen = [[0] * n_parts for _ in range(stratum.max() + 1)], [0] * n_parts, []
    for kind, size in zip(stratum[order].tolist(), sizes[order].tolist(), strict=True):
        chosen.append(lightest := min(zip(loads[kind], totals, range(n_parts), strict=True))[2])
        loads[kind][lightest] += size
        totals[lightest] += size
    part[order] = chosen
    return part[units]


def _from_splitter(problem: Problem, splitter: Any) -> list[Split]:
    dependence, n_rows = problem.dependence, problem.table.n_rows
    rows = np.arange(n_rows)
    if dependence.time is not None:
        rows = np.argsort(dependence.time, kind="stable")
    routing = getattr(splitter, "get_metadata_routing", None)
    wants_groups = routing is None or routing().consumes("split", ["groups"])
    groups = dependence.groups[rows] if dependence.groups is not None and wants_groups else None
    try:
        splits = splitter.split(np.empty((n_rows, 1)), problem.target.values[rows], groups)
        return [(rows[train], rows[test]) for train, test in splits]
    except ValueError as error:
        raise InputError(f"cv={splitter!r} cannot split these rows: {error}") from error
