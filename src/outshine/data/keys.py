"""Finds the column that says which subject, animal or customer a row belongs to.

A key has many values whose order tells nothing, and the other columns agree within it.
`benchmarks/structure.py` measures the rules below on planted keys and on real tables.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.data.dependence import first_rows, group_labels
from outshine.data.names import names_key
from outshine.data.searched_table import SearchedTable, spread

MIN_VALUES = 5
MANY_VALUES = 10
# HMP2's subjects reach 0.62, and Ames's 28 neighbourhoods, a true cause, 0.20.
AGREEMENT = 0.4
# Needed where other signs speak against a key. Titanic's tickets, most of which occur once, reach
# 0.63.
STRONG_AGREEMENT = 0.7
# Many small groups need less, down to this: their labels could teach a model little anyway.
LEAST_AGREEMENT = 0.15
SMALL_GROUP = 20
# Less is not worth a word. Counts of atoms reach the first by luck in small tables.
DOUBTFUL_AGREEMENT, DOUBTFUL_NUMBER = 0.1, 0.3
# The part of a number's agreement that its order may explain. Subjects are often numbered site by
# site, so a plain numbering gets more room than scattered codes.
NUMBERING_ORDER, CODE_ORDER = 0.6, 0.25
# A town's few traits agree within it, and must not make it a key in a narrow table.
MIN_AGREEING, MIN_AGREEING_IN_LARGE = 3, 5
STANDARD_ERRORS = 4
MIN_PAIRS, GLIMPSE_PAIRS, MAX_PAIRS = 10, 60, 600
# Keys stand at a table's edges. One that is far inside a table of counts is found by its name.
EDGE_CODES, EDGE_MEASUREMENTS, GLIMPSE_ROWS = 100, 10, 32


@dataclass(frozen=True, eq=False)
class CandidateKey:
    """A column whose values repeat, and the evidence that each value is one subject.

    `agreement` is the share of the other columns' rank variance that rows of one value have in
    common (0 if chance explains it), and `by_order` the share that rows of neighbouring values do.
    """

    name: str
    values: Floats
    is_text: bool
    agreement: float
    by_order: float
    n_agreeing: int

    @cached_property
    def labels(self) -> Indices:
        return group_labels(self.values)

    @cached_property
    def sizes(self) -> Indices:
        return np.unique(self.values[~np.isnan(self.values)], return_counts=True)[1]

    @property
    def n_effective(self) -> float:
        """The number of equal groups in which two rows would meet as often."""
        return float(self.sizes.sum() ** 2 / np.sum(self.sizes**2))

    @cached_property
    def is_whole(self) -> bool:
        return not np.any(self.values > np.floor(self.values))

    @cached_property
    def is_named(self) -> bool:
        return self.is_whole and names_key(self.name)

    @cached_property
    def is_label(self) -> bool:
        """Whether the values are surely names: text, a numbering 1, 2, 3, or called a key."""
        fills_range = np.nanmax(self.values) < np.nanmin(self.values) + 1.25 * len(self.sizes)
        return bool(self.is_text or self.is_named or (self.is_whole and fills_range))

    @property
    def beyond_order(self) -> float:
        return (self.agreement - self.by_order) / max(1 - self.by_order, 1e-9)

    @property
    def is_possible(self) -> bool:
        if len(self.sizes) < MIN_VALUES or 2 * self.sizes.sum() < len(self.values):
            return False
        if self.is_named:
            return bool(self.sizes.max() > 1)
        if self.beyond_order < DOUBTFUL_AGREEMENT or self.n_effective < MIN_VALUES - 1:
            return False
        if self.is_text:
            return self._share_repeated >= 0.1
        # Codes are dealt evenly, while a few popular prices or counts hold most of the rows.
        # Some patients come far more often than others, but then the other columns agree.
        may_be_uneven = self.is_label or (self.is_whole and self.beyond_order >= AGREEMENT)
        even = self.n_effective >= min(0.6 * len(self.sizes), 20 if may_be_uneven else np.inf)
        unordered = self.by_order <= self.agreement * (
            NUMBERING_ORDER if self.is_label else CODE_ORDER
        )
        return even and unordered and self._share_repeated >= 0.75

    @property
    def is_evident(self) -> bool:
        if not self.is_possible:
            return False
        n_values, size = len(self.sizes), self.sizes.mean()
        if self.is_named and (self.agreement or size <= max(n_values, SMALL_GROUP)):
            return True
        many = n_values >= MANY_VALUES and self.n_effective >= 0.75 * MANY_VALUES
        if not many or self.n_agreeing < MIN_AGREEING or (size > SMALL_GROUP and not self.is_whole):
            return False
        needed = AGREEMENT
        like_town = size > n_values and self.n_agreeing < MIN_AGREEING_IN_LARGE
        if like_town or not self.is_whole or self._share_repeated < 0.5:
            needed = STRONG_AGREEMENT
        elif size <= SMALL_GROUP:
            needed = np.clip(1.5 / np.sqrt(self.n_effective), LEAST_AGREEMENT, AGREEMENT)
        return bool(self.beyond_order >= needed)

    @property
    def lacks_only_values(self) -> bool:
        """Whether it is as like a key as can be with so few values: 8 mice, or 8 tissues."""
        agrees = self.beyond_order >= AGREEMENT and self.n_agreeing >= MIN_AGREEING_IN_LARGE
        return self.is_label and agrees and self.n_effective < MANY_VALUES

    @property
    def is_doubtful(self) -> bool:
        telling = self.is_text or self.is_named or self.beyond_order >= DOUBTFUL_NUMBER
        return self.is_possible and self.is_whole and telling

    @property
    def _share_repeated(self) -> float:
        return float(self.sizes[self.sizes > 1].sum() / len(self.values))

    def holds(self, other: "CandidateKey") -> bool:
        """Whether each of the other's groups lies within one of ours."""
        n_both = len(np.unique(other.labels * (self.labels.max() + 1) + self.labels))
        return bool(n_both == other.labels.max() + 1)


def find_keys(searched: SearchedTable) -> list[CandidateKey]:
    """Return the columns that are or may be keys, the best choice of group first."""
    keys: list[CandidateKey] = []
    for j in _suspects(searched):
        key = _examine(searched, j, np.arange(len(searched.rows)))
        if key is None or not (key.agreement >= DOUBTFUL_AGREEMENT or key.is_named):
            continue
        if not key.is_named and key.by_order > NUMBERING_ORDER * key.agreement:
            continue  # without reading all its rows
        key = replace(key, values=searched.table.column(j))
        if key.is_evident or key.is_doubtful:
            keys.append(key)
    keys.sort(key=_merit, reverse=True)
    # Visits lie within patients, and only the patients are independent.
    outer = [key for key in keys[1:] if _is_outer(searched, key, keys[0])]
    return sorted(outer, key=lambda key: len(key.sizes))[:1] + keys


def _merit(key: CandidateKey) -> tuple[float, ...]:
    has_repeats = key.sizes.mean() >= 1.5
    rank = key.is_evident, has_repeats, key.is_whole, round(key.agreement, 1)
    return *rank, key.is_named, key.is_text, key.is_label, key.agreement


def _is_outer(searched: SearchedTable, key: CandidateKey, inner: CandidateKey) -> bool:
    """Whether `key` is still one when each of the inner groups counts once."""
    if not (key.is_evident and (key.is_text or key.is_named) and key.holds(inner)):
        return False
    rows = first_rows(inner.labels[searched.rows], len(searched.rows))
    again = _examine(searched, searched.table.position[key.name], rows)
    return again is not None and again.is_evident


def _suspects(searched: SearchedTable) -> Iterator[int]:
    table = searched.table
    columns = np.flatnonzero(searched.eligible & ~searched.dates)
    rows = spread(np.arange(len(searched.rows)), GLIMPSE_ROWS)
    glimpse = np.sort(searched.sample.take(rows, columns).read(), axis=0)
    varied = np.sum(glimpse[1:] > glimpse[:-1], axis=0) >= 2
    whole, text = ~np.any(glimpse > np.floor(glimpse), axis=0), table.categorical[columns]
    codes = columns[varied & whole]
    named = [j for j in codes.tolist() if names_key(table.names[j])]
    kinds = [
        (np.array(named, dtype=np.intp), EDGE_CODES),
        (columns[varied & text], EDGE_CODES),
        (columns[varied & whole & ~text], EDGE_CODES),
        (columns[varied & ~whole], EDGE_MEASUREMENTS),
    ]
    yield from dict.fromkeys(int(j) for kind, n in kinds for j in (*kind[:n], *kind[-n:]))


@lru_cache(maxsize=1)
def _shuffle(count: int) -> Indices:
    return np.random.default_rng(0).permutation(count)


def _examine(searched: SearchedTable, j: int, rows: Indices) -> CandidateKey | None:
    """Judge a column on these rows of the sample."""
    name, is_text = searched.table.names[j], bool(searched.table.categorical[j])
    values = searched.sample.column(j)[rows]
    known = np.flatnonzero(~np.isnan(values))
    shuffled = known[_shuffle(len(known))]
    order = shuffled[np.argsort(values[shuffled], kind="stable")]
    if not len(order):
        return None
    tied = values[order[1:]] == values[order[:-1]]
    columns, ranks = searched.probes
    if tied.sum() < MIN_PAIRS or not np.any(columns != j):
        return CandidateKey(name, values, is_text, 0.0, 0.0, 0)

    def likeness(first: Indices, second: Indices) -> Floats:
        """`[pair, column]`: 1 if the rows at these places in `order` agree, else 0 on average."""
        differences = ranks.take(rows[order[first]], 0) - ranks.take(rows[order[second]], 0)
        return 1 - differences.compress(columns != j, axis=1) ** 2 / 2

    starts = spread(np.flatnonzero(tied), MAX_PAIRS)
    glimpse = spread(starts, GLIMPSE_PAIRS)  # which is enough to dismiss most columns
    by_pair = likeness(glimpse, glimpse + 1).mean(axis=1)
    hope = by_pair.mean() + STANDARD_ERRORS * by_pair.std() / np.sqrt(len(by_pair))
    if hope < DOUBTFUL_AGREEMENT and not names_key(name):
        return CandidateKey(name, values, is_text, 0.0, 0.0, 0)
    within = likeness(starts, starts + 1)
    agreement = float(within.mean())
    if agreement < STANDARD_ERRORS * within.mean(axis=1).std() / np.sqrt(len(within)):
        return CandidateKey(name, values, is_text, 0.0, 0.0, 0)
    by_order = 0.0
    if not is_text and not tied.all():
        # Each row is paired with one of the next value; the last value's with the one before.
        firsts = np.flatnonzero(np.r_[True, ~tied, True])
        own = np.searchsorted(firsts, starts, side="right") - 1
        beside = np.where(own + 2 < len(firsts), own + 1, own - 1)
        others = firsts[beside] + starts % (firsts[beside + 1] - firsts[beside])
        by_order = float(likeness(starts, others).mean())
    n_agreeing = int(np.sum(within.mean(axis=0) > agreement / 2))
    return CandidateKey(name, values, is_text, agreement, max(by_order, 0.0), n_agreeing)
