"""Shuffles that cut a column's tie to the target and keep the dependence among its rows."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from outshine.core.arrays import Indices, Mask
from outshine.data.dependence import RowDependence
from outshine.data.table import BLOCK_CELLS, Table

Columns: TypeAlias = np.ndarray[Any, Any]
"""Values or codes, with one column of the table in each row."""

# A group swaps rows with one of at least this many groups of like size.
MIN_SWAP_GROUPS = 10


class Null(Protocol):
    """A way to draw shadows: what columns would look like if they did not matter."""

    @property
    def moves_rows_freely(self) -> bool:
        """Whether a sample of the rows can be shuffled as well as all of them."""

    def take(self, columns: Indices) -> "Null":
        """The same null for some of the columns."""

    def take_rows(self, rows: Indices) -> "Null":
        """The same null for some of the rows."""

    def together(
        self, columns: Columns, rng: np.random.Generator, rows: Indices | None = None
    ) -> Columns:
        """Draw shadows that keep the columns' correlations. Return only `rows`, if given."""

    def separately(self, columns: Columns, rng: np.random.Generator) -> Columns:
        """Draw each column's shadow on its own."""


class ShadowRows(NamedTuple):
    """The row that each row of a shadow takes its value from.

    `between` is for columns that are constant within every group, and `within` for the others.
    Without groups they are the same.
    """

    between: Indices
    within: Indices


def draw_shadow_rows(
    dependence: RowDependence, n_rows: int, rng: np.random.Generator
) -> ShadowRows:
    if dependence.groups is not None:
        return _GroupSwap(dependence.groups, dependence.time)(rng)
    if dependence.time is None:
        rows = rng.permutation(n_rows)
    else:
        in_time = np.argsort(dependence.time, kind="stable")
        rows = np.empty(n_rows, dtype=np.intp)
        rows[in_time] = np.roll(in_time, rng.integers(1, n_rows))
    return ShadowRows(rows, rows)


@dataclass(frozen=True, eq=False)
class Shuffler:
    """The null that moves values between rows. `group_level` columns are constant in groups."""

    dependence: RowDependence
    group_level: Mask
    strata: Indices | None = None
    """If set, values move only between rows of one stratum."""

    @classmethod
    def of(cls, columns: Columns, dependence: RowDependence) -> "Shuffler":
        group_level = np.ones(len(columns), dtype=bool)
        if dependence.groups is not None:
            leader = np.unique(dependence.groups, return_index=True)[1][dependence.groups]
            others = np.flatnonzero(leader != np.arange(len(leader)))
            width = max(1, BLOCK_CELLS // len(leader))
            for span in (slice(at, at + width) for at in range(0, len(columns), width)):
                ours, theirs = columns[span][:, others], columns[span][:, leader[others]]
                both_gaps = (ours != ours) & (theirs != theirs)
                group_level[span] = np.all((ours == theirs) | both_gaps, axis=1)
        return cls(dependence, group_level)

    @classmethod
    def of_table(cls, table: Table, dependence: RowDependence) -> "Shuffler":
        if dependence.groups is None:
            return cls(dependence, np.ones(table.n_columns, dtype=bool))
        levels = [cls.of(block.T, dependence).group_level for _, block in table.blocks()]
        return cls(dependence, np.concatenate(levels))

    def take(self, columns: Indices) -> "Shuffler":
        return replace(self, group_level=self.group_level[columns])

    def take_rows(self, rows: Indices) -> "Shuffler":
        strata = None if self.strata is None else self.strata[rows]
        return Shuffler(self.dependence.take(rows), self.group_level, strata)

    @property
    def moves_rows_freely(self) -> bool:
        return self.dependence.independent and self.strata is None

    def draw(self, n_rows: int, rng: np.random.Generator) -> ShadowRows:
        if self.strata is None:
            return draw_shadow_rows(self.dependence, n_rows, rng)
        rows = _permute_within(self.strata, rng)
        return ShadowRows(rows, rows)

    def together(
        self, columns: Columns, rng: np.random.Generator, rows: Indices | None = None
    ) -> Columns:
        source = self.draw(columns.shape[1], rng)
        if rows is not None:
            source = ShadowRows(source.between[rows], source.within[rows])
        return _gather(columns, self.group_level, source)

    def separately(self, columns: Columns, rng: np.random.Generator) -> Columns:
        """Shuffle the columns in runs of √p, and again by every √p-th.

        No two columns share both shuffles, and it takes 2√p draws instead of p.
        """
        n_columns, n_rows = columns.shape
        side = math.isqrt(n_columns - 1) + 1
        runs = [slice(start, start + side) for start in range(0, n_columns, side)]
        strides = [slice(start, None, side) for start in range(side)]
        shadows = columns.copy()
        groups, time = self.dependence.groups, self.dependence.time
        swap = None if groups is None else _GroupSwap(groups, time)  # laid out once
        for span in runs + strides:
            source = swap(rng) if swap else self.draw(n_rows, rng)
            shadows[span] = _gather(shadows[span], self.group_level[span], source)
        return shadows


def _gather(columns: Columns, group_level: Mask, source: ShadowRows) -> Columns:
    if group_level.all():
        return columns.take(source.between, axis=1)
    shadows = columns.take(source.within, axis=1)
    shadows[group_level] = columns[group_level].take(source.between, axis=1)
    return shadows


def _permute_within(strata: Indices, rng: np.random.Generator) -> Indices:
    anywhere, rows = rng.permutation(len(strata)), np.empty(len(strata), dtype=np.intp)
    rows[np.argsort(strata, kind="stable")] = anywhere[np.argsort(strata[anywhere], kind="stable")]
    return rows


class _GroupSwap:
    """Gives each group another group's rows.

    Those rows are rotated and not shuffled, which keeps any order among them. With a time, all
    groups rotate alike, which also keeps what they share at one moment.
    """

    def __init__(self, groups: Indices, time: Indices | None) -> None:
        self.groups, self.in_step = groups, time is not None
        self.members = np.lexsort((groups,) if time is None else (time, groups))
        self.sizes = np.bincount(groups)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.place = np.empty(len(groups), dtype=np.intp)
        self.place[self.members] = np.arange(len(groups)) - np.repeat(self.starts, self.sizes)
        self.band = size_bands(self.sizes)
        self.by_band = np.argsort(self.band, kind="stable")

    def __call__(self, rng: np.random.Generator) -> ShadowRows:
        groups, sizes = self.groups, self.sizes
        anyone = rng.permutation(len(sizes))
        alike = np.empty(len(sizes), dtype=np.intp)
        alike[self.by_band] = anyone[np.argsort(self.band[anyone], kind="stable")]
        turn = rng.random() if self.in_step else rng.random(len(sizes))[groups]
        donor = alike[groups]
        rotated = (self.place + (turn * sizes[donor]).astype(np.intp)) % sizes[donor]
        between, within = self.starts[anyone[groups]], self.starts[donor] + rotated
        return ShadowRows(self.members[between], self.members[within])


def size_bands(sizes: Indices) -> Indices:
    """Merge neighbouring group sizes, from the largest down, until each band has enough groups."""
    counts = np.bincount(sizes)
    band_of_size = np.zeros(len(counts), dtype=np.intp)
    band, filled, left = 0, 0, len(sizes)
    for size in np.flatnonzero(counts)[::-1]:
        band_of_size[size] = band
        filled, left = filled + counts[size], left - counts[size]
        if min(filled, left) >= MIN_SWAP_GROUPS:
            band, filled = band + 1, 0
    return band_of_size[sizes]
