"""Each column in the two scales that its effects are written in: its own, and its ranks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.parallel import count_threads, map_threads
from outshine.data.encoding import Scaler
from outshine.data.problem import Problem
from outshine.data.ranks import average_ranks
from outshine.drivers.groups import Groups, Rows
from outshine.nulls.nuisance import recent_past

Singles: TypeAlias = NDArray[np.float32]

TAIL = 0.01  # the share of the rows at each end that a column's trimmed line does not follow
FARTHEST = 100.0  # standard deviations of the trimmed line, so that a cube stays in range
MOST_LEVELS = 63
READ_CELLS = 2**18  # ranking them takes a dozen copies, which then stay in the cache


@dataclass(frozen=True, eq=False)
class Columns:
    """Arrays are `[column, row]`. A gap has the value 0 and the rank 0.5, and is marked in `gaps`.

    `values` is standardised by what lies within `limits`, and `ranks` lie between 0 and 1. For a
    category of more than two levels, `n_levels` is positive and `values` numbers the levels from
    the commonest, with gaps as one more. `n_values` counts distinct values, and is 1 for a
    constant. `unit` numbers the families. `past` turns `[column, row]` into `[column, lag, row]`.
    """

    values: Singles
    ranks: Singles
    gaps: Mask
    limits: Singles
    n_levels: Indices
    n_values: Indices
    unit: Indices
    groups: Groups | None
    past: Callable[[Rows], Singles] | None

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def has_gaps(self) -> Mask:
        return np.asarray(self.gaps.any(axis=1))

    def lines(self, columns: Indices) -> Singles:
        """The values without their far tails."""
        return np.clip(self.values[columns], self.limits[columns, :1], self.limits[columns, 1:])


def read_columns(problem: Problem, n_jobs: int | None) -> Columns:
    table = problem.table
    is_series = bool(recent_past(problem, np.zeros((table.n_rows, 1))))
    shape = (table.n_columns, table.n_rows)
    columns = Columns(
        np.empty(shape, np.float32),
        np.empty(shape, np.float32),
        np.empty(shape, bool),
        np.empty((table.n_columns, 2), np.float32),
        np.zeros(table.n_columns, np.intp),
        np.empty(table.n_columns, np.intp),
        problem.family_of,
        Groups.of(problem.dependence.groups),
        partial(_past, problem) if is_series else None,
    )

    def read(span: slice) -> None:
        block = table.read(span)
        levels = {j: _number_levels(block[:, j]) for j in np.flatnonzero(table.categorical[span])}
        for j, codes in levels.items():
            block[:, j] = codes
        _read_numbers(block, columns, span)
        for j, codes in levels.items():
            if codes.max() > 1:
                columns.values[span.start + j] = codes
                columns.n_levels[span.start + j] = codes.max() + 1

    map_threads(read, table.spans(count_threads(n_jobs), READ_CELLS), n_jobs)
    return columns


def _past(problem: Problem, present: Rows) -> Singles:
    """Where nothing precedes a row, its own value stands in."""
    lagged = np.array(recent_past(problem, present.T.astype(float)), np.float32).transpose(2, 0, 1)
    return np.where(np.isnan(lagged), present[:, None].astype(np.float32), lagged)


def _number_levels(levels: Floats) -> Indices:
    _, codes, counts = np.unique(levels, return_inverse=True, return_counts=True)
    places = np.argsort(np.argsort(-counts, kind="stable"))
    return np.minimum(places[codes], MOST_LEVELS - 1)


def _read_numbers(block: Floats, columns: Columns, span: slice) -> None:
    gaps = np.isnan(block)
    n_known = np.sum(~gaps, axis=0)
    columns.gaps[span] = gaps.T
    ranks = (average_ranks(block) - 0.5) / np.maximum(n_known, 1)
    columns.ranks[span] = np.where(gaps, 0.5, ranks).T

    ordered = np.sort(block, axis=0)
    n_steps = np.sum(ordered[1:] > ordered[:-1], axis=0)
    columns.n_values[span] = n_steps + (n_known > 0) + gaps.any(axis=0)
    finite = np.where(np.isfinite(ordered), ordered, np.nan)
    least, most = np.fmin.reduce(finite), np.fmax.reduce(finite)
    ordered = np.clip(ordered, least, most)
    low, high = (_quantile(ordered, n_known, share) for share in (TAIL, 1 - TAIL))
    low, high = np.where(low < high, (low, high), (least, most))  # a rare value is no tail

    scaler = Scaler.learn(np.clip(block, low, high))
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.clip(scaler.apply(block), -FARTHEST, FARTHEST)
    columns.values[span] = np.nan_to_num(values).T
    columns.limits[span] = np.nan_to_num(scaler.apply(np.stack([low, high]))).T


def _quantile(ordered: Floats, n_known: Indices, share: float) -> Floats:
    """Like `np.nanquantile`, which loops over columns."""
    place, each = share * np.maximum(n_known - 1, 0), np.arange(len(n_known))
    below, above = (ordered[ends(place).astype(np.intp), each] for ends in (np.floor, np.ceil))
    return np.where(below < above, (1 - place % 1) * below + place % 1 * above, below)
