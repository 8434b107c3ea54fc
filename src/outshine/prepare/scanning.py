"""One pass over all of a table's cells, since each pass over a large file decodes all of it."""

from dataclasses import dataclass

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.parallel import map_threads
from outshine.data.table import SampledStore, Table
from outshine.forest.binning import BinnedStore, Bins, Codes, bin_table


@dataclass(frozen=True, eq=False)
class Scan:
    """A table that reads the rows of the job's samples from memory, and its codes if wanted."""

    table: Table
    binned: tuple[Bins, Codes] | None

    @classmethod
    def of(cls, table: Table, rows: Indices, n_jobs: int | None, *, bins: bool) -> "Scan":
        """`rows` must be distinct. If they are all rows, the table is small and none is kept."""
        if len(rows) == table.n_rows:
            return cls(table, bin_table(table, n_jobs) if bins else None)
        kept = np.empty((table.n_columns, len(rows)))

        def keep(span: slice, values: Floats) -> None:
            kept[span] = values.take(rows, axis=1)

        binned = bin_table(table, n_jobs, keep) if bins else None
        if not bins:
            map_threads(
                lambda span: keep(span, table.read(span).T), table.spans(), n_jobs, "Reading"
            )
        return cls(SampledStore.of(table, rows, kept).as_table(), binned)

    def narrow_to(self, chosen: Mask) -> Table:
        """These columns, binned for every stage and fold. The codes are moved, so call it once."""
        table = self.table.take(columns=chosen)
        if self.binned is None:
            return table
        (bins, codes), columns = self.binned, np.flatnonzero(chosen)
        for place in np.flatnonzero(columns != np.arange(len(columns))):
            codes[place] = codes[columns[place]]
        return BinnedStore(table, bins.take(columns), codes[: len(columns)]).as_table()
