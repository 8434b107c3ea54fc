"""One pass over a table, which tells the checks where to look."""

from dataclasses import dataclass, replace

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import listed
from outshine.core.findings import Finding
from outshine.data.sampling import scrambled, turns
from outshine.data.table import Table

SAMPLE_CELLS = 2**24
SAMPLE_ROWS = (2_000, 20_000)


@dataclass(frozen=True, eq=False)
class TableProfile:
    """A table, a sample of its `rows` that is cheap to read again, and facts about that sample.

    Whatever sets a column aside is confirmed on all rows.
    """

    table: Table
    rows: Indices
    sample: Table
    low: Floats
    high: Floats
    gappy: Mask
    whole: Mask

    def take(self, rows: Indices) -> "TableProfile":
        """The profile of these rows, which must be in order."""
        if len(rows) == self.table.n_rows:
            return self
        sampled = np.isin(self.rows, rows)
        return replace(
            self,
            table=self.table.take(rows),
            rows=np.searchsorted(rows, self.rows[sampled]),
            sample=self.sample.take(sampled),
        )


def sampled_rows(table: Table, strata: Indices | None) -> Indices:
    """The rows that the checks look at, in order."""
    size = int(np.clip(SAMPLE_CELLS // max(1, table.n_columns), *SAMPLE_ROWS))
    if table.n_rows <= size:
        return np.arange(table.n_rows)
    return np.sort(_with_rare_classes(scrambled(np.arange(table.n_rows)), strata, size))


def profile_table(table: Table, rows: Indices) -> TableProfile:
    sample = table if len(rows) == table.n_rows else table.take(rows)
    low, high = np.empty((2, table.n_columns))
    gappy, whole = np.empty((2, table.n_columns), dtype=bool)
    for span, block in sample.blocks():
        low[span], high[span] = np.fmin.reduce(block), np.fmax.reduce(block)
        gaps = np.isnan(block)
        gappy[span] = gaps.any(axis=0)
        whole[span] = np.all(gaps | (block == np.rint(block)), axis=0)
    numeric = np.array([column.kind == "number" for column in table.columns], dtype=bool)
    whole &= numeric & (low > -(2.0**64)) & (high < 2.0**64)
    return TableProfile(table, rows, sample, low, high, gappy, whole)


def draw_rows(n_rows: int, strata: Indices | None, size: int) -> Indices:
    """Draw up to `size` rows, in random order, so that rare classes are among them."""
    # Checks must not vary with the user's seed.
    rng = np.random.default_rng(0)
    rows = rng.permutation(n_rows)
    if strata is not None and n_rows > size:
        return rng.permutation(_with_rare_classes(rows, strata, size))
    return rows[:size]


def _with_rare_classes(rows: Indices, strata: Indices | None, size: int) -> Indices:
    """The first `size` of `rows`, but a quarter of them are shared out among the strata."""
    if strata is None:
        return rows[:size]
    quota = size // (4 * (strata.max() + 1))
    return rows[np.argsort(turns(strata[rows]) >= quota, kind="stable")[:size]]


def report_blanks(profile: TableProfile, candidates: Mask) -> list[Finding]:
    """Name the empty and the constant columns."""
    flat = np.isnan(profile.low) | ((profile.low == profile.high) & ~profile.gappy)
    suspects = profile.table.take(columns=flat & candidates)
    names: dict[str, list[str]] = {"empty": [], "constant": []}
    for span, block in suspects.blocks():
        spanned = np.array(suspects.names[span], dtype=object)
        names["empty"] += spanned[np.isnan(block).all(axis=0)].tolist()
        names["constant"] += spanned[block.min(axis=0) == block.max(axis=0)].tolist()
    return [_blank(kind, found) for kind, found in names.items() if found]


def _blank(kind: str, names: list[str]) -> Finding:
    if len(names) == 1:
        return Finding(kind, names[0], f"{names[0]!r} is {kind}, so it cannot be selected.")
    message = f"{len(names):,} columns are {kind}, so they cannot be selected: {listed(names)}."
    return Finding(kind, None, message)
