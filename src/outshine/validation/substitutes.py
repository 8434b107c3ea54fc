"""The columns that could stand in for a chosen one."""

from collections.abc import Sequence

import numpy as np

from outshine.core.seeds import as_generator
from outshine.data.ranks import average_ranks
from outshine.data.table import Table
from outshine.results.study import Substitute
from outshine.stats.correlations import correlate

# On this many rows, a correlation near the threshold is known to within 0.01.
MAX_ROWS = 5_000
MIN_CORRELATION = 0.8
MAX_SUBSTITUTES = 5


def find_substitutes(table: Table, names: Sequence[str], seed: int) -> list[tuple[Substitute, ...]]:
    """For each name, the other numbers that rank the rows most nearly as it does."""
    if not names:
        return []
    rows = as_generator(seed).choice(table.n_rows, min(MAX_ROWS, table.n_rows), replace=False)
    table = table.take(np.sort(rows))
    columns = np.array([table.position[name] for name in names])
    ours = average_ranks(table.read(columns))
    found: list[list[Substitute]] = [[] for _ in columns]
    for span, block in table.blocks():
        correlations = correlate(ours, average_ranks(block))
        correlations[table.categorical[columns]] = 0
        correlations[:, table.categorical[span]] = 0
        correlations[:, np.isin(np.arange(span.start, span.stop), columns)] = 0
        for row, kept in zip(correlations, found, strict=True):
            closest = np.argsort(-np.abs(row), kind="stable")[:MAX_SUBSTITUTES]
            close = closest[np.abs(row[closest]) >= MIN_CORRELATION]
            kept += [Substitute(table.names[span.start + j], float(row[j])) for j in close]
    return [
        tuple(sorted(kept, key=lambda each: -abs(each.correlation))[:MAX_SUBSTITUTES])
        for kept in found
    ]
