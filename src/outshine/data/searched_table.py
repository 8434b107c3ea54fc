"""The columns in which related rows are looked for, and a sample that is cheap to read again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.parallel import map_threads
from outshine.data.ranks import average_ranks
from outshine.data.table import Table

SAMPLE_ROWS = 20_000
PROBE_CELLS = 2**20
RANKED_CELLS = 2**16  # at a time, so that their copies stay in the cache
PROBE_COLUMNS = (32, 200)
# A column that nearly always holds one value agrees between any two rows.
MAX_COMMONEST = 0.98


@dataclass(frozen=True, eq=False)
class SearchedTable:
    """`candidates` marks the columns that show how alike rows are, and `eligible` those that may
    be the group or the time. `sample` is the table's `rows`."""

    table: Table
    candidates: Mask
    eligible: Mask
    rows: Indices
    sample: Table

    @classmethod
    def of(cls, table: Table, candidates: Mask | None = None) -> "SearchedTable":
        candidates = np.ones(table.n_columns, dtype=bool) if candidates is None else candidates
        rows = np.arange(table.n_rows)
        if table.n_rows > SAMPLE_ROWS:  # what is found must not vary with the user's seed
            rows = np.sort(np.random.default_rng(0).choice(rows, SAMPLE_ROWS, replace=False))
        return cls(table, candidates, candidates, rows, table.take(rows))

    @cached_property
    def dates(self) -> Mask:
        return np.array([column.kind == "date" for column in self.table.columns], dtype=bool)

    @cached_property
    def probes(self) -> tuple[Indices, Floats]:
        """Some candidates that vary, and their standardised ranks in the sample.

        A gap takes the middle rank. The order of a category's levels is arbitrary, but rows that
        agree in it still agree in rank.
        """
        columns = np.flatnonzero(self.candidates)
        columns = spread(columns, int(np.clip(PROBE_CELLS // len(self.rows), *PROBE_COLUMNS)))
        ranks = np.empty((len(self.rows), len(columns)))

        def standardise(span: slice) -> Mask:
            block = average_ranks(self.sample.read(columns[span]))
            block -= (np.count_nonzero(~np.isnan(block), axis=0) + 1) / 2
            block[np.isnan(block)] = 0
            ranks[:, span] = block / (block.std(axis=0) + 1e-300)
            return np.asarray(np.mean(block == np.median(block, axis=0), axis=0) <= MAX_COMMONEST)

        spans = self.sample.take(columns=columns).spans(cells=RANKED_CELLS)
        varies = np.concatenate([np.empty(0, bool), *map_threads(standardise, spans, None)])
        return columns[varies], ranks if varies.all() else ranks.compress(varies, axis=1)


def spread(items: Indices, count: int) -> Indices:
    """At most `count` of the items, evenly spaced."""
    return items if len(items) <= count else items[np.arange(count) * len(items) // count]
