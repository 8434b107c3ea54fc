"""Parquet files. The numbers of a large one stay on disk and are read a few columns at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import InputError, find_name
from outshine.data.table import Column, Table
from outshine.io import limits
from outshine.io.cells import EXACT_INTEGERS, CellReader
from outshine.io.frames import checked_names, frame_table
from outshine.io.sentinels import could_be_sentinel
from outshine.io.source_table import SourceTable

IN_MEMORY_CELLS = 2**25
READ_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class ParquetStore:
    """Each read opens the file anew, so that threads and other processes can share a store."""

    path: Path
    metadata: pq.FileMetaData
    fields: tuple[str, ...]
    stamp: tuple[int, int]

    def read(self, rows: Indices | None, columns: Indices) -> Floats:
        block = np.empty(
            (self.metadata.num_rows if rows is None else len(rows), len(columns)), order="F"
        )
        if not block.size:
            return block
        groups, n_read, places = self._row_groups(rows)
        step = max(1, READ_CELLS // n_read)
        with open_parquet(self.path, self.metadata) as file:
            if _stamp(self.path) != self.stamp:
                raise InputError(f"{self.path.name} changed while it was in use. Run again.")
            for start in range(0, len(columns), step):
                fields = [self.fields[j] for j in columns[start : start + step]]
                part = file.read_row_groups(groups, list(dict.fromkeys(fields)), use_threads=False)
                for k, field in enumerate(fields, start):
                    values = part[field].cast(pa.float64(), safe=False).to_numpy()
                    block[:, k] = values if places is None else values[places]
        return block

    def _row_groups(self, rows: Indices | None) -> tuple[list[int], int, Indices | None]:
        """Return the groups that hold these rows, their size, and the rows' places in them."""
        groups = range(self.metadata.num_row_groups)
        sizes = np.array([self.metadata.row_group(group).num_rows for group in groups])
        if rows is None:
            return list(groups), sizes.sum(), None
        group_of = np.searchsorted(np.cumsum(sizes), rows, side="right")
        needed = np.bincount(group_of, minlength=len(sizes)) > 0
        skipped = np.cumsum(sizes * ~needed)
        return np.flatnonzero(needed).tolist(), sizes[needed].sum(), rows - skipped[group_of]


@contextmanager
def open_parquet(path: Path, metadata: pq.FileMetaData = None) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, metadata=metadata, pre_buffer=False) as file:
            shape = file.metadata.num_rows, file.metadata.num_columns
            limits.check_shape(path.name, *shape, limits.MAX_PARQUET_CELLS)
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(
            f"{path.name} cannot be read as Parquet: {str(error).strip().rstrip('.')}. "
            "Save or download it again."
        ) from error


def read_parquet(
    path: Path, reader: CellReader, categorical: Sequence[str]
) -> tuple[SourceTable, Mask]:
    """Also return which columns may hold a sentinel; the file's statistics clear most."""
    with open_parquet(path) as file:
        schema, metadata = file.schema_arrow, file.metadata
        fields, n_rows = schema.names, metadata.num_rows
        names, unnamed = checked_names(fields, n_rows, path.name)
        known = dict.fromkeys(names)
        asked = {find_name(name, known) for name in categorical}
        low, high = _ranges(metadata, fields)
        plain = np.array([name not in asked for name in names]) & [
            _is_plain(kind, max(-a, b)) for kind, a, b in zip(schema.types, low, high, strict=True)
        ]
        others = np.flatnonzero(~plain)
        check_in_memory(path.name, metadata, [fields[j] for j in others])
        store = ParquetStore(path.resolve(), metadata, tuple(fields), _stamp(path))
        table = Table.over(store, [Column(name) for name in names], n_rows).take(columns=plain)
        if n_rows * table.n_columns <= IN_MEMORY_CELLS:
            table = Table.of(table.read(), table.columns)
        if len(others):
            frame = _frame(file.read([fields[j] for j in others]))
            table = table.join(frame_table(frame, [names[j] for j in others], reader, asked))
            table = table.take(columns=np.array([table.position[name] for name in names]))
    suspects = ~plain | np.isnan(low) | could_be_sentinel(low) | could_be_sentinel(high)
    return SourceTable(table, path.name, np.arange(1, n_rows + 1), unnamed=unnamed), suspects


def check_in_memory(name: str, metadata: pq.FileMetaData, fields: Sequence[str]) -> None:
    """Refuse if these columns, which must be loaded whole, are too large for that."""
    part = f"The part of {name} that must be loaded whole"
    limits.check_shape(part, metadata.num_rows, len(fields), limits.MAX_TEXT_CELLS)
    wanted = set(fields)
    size = sum(c.total_uncompressed_size for c in _chunks(metadata) if c.path_in_schema in wanted)
    limits.check_bytes(part, size, limits.MAX_TEXT_BYTES)


def _frame(columns: pa.Table) -> pd.DataFrame:
    return columns.to_pandas(ignore_metadata=True, integer_object_nulls=True)


def _is_plain(kind: pa.DataType, largest: float) -> bool:
    if pa.types.is_integer(kind):
        return kind.bit_width < 64 or largest < EXACT_INTEGERS
    return pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _chunks(metadata: pq.FileMetaData) -> Iterator[pq.ColumnChunkMetaData]:
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        yield from map(group.column, range(group.num_columns))


def _ranges(metadata: pq.FileMetaData, fields: Sequence[str]) -> tuple[Floats, Floats]:
    """Return each numeric column's least and greatest value, or NaN where the file omits them."""
    position = {field: j for j, field in enumerate(fields)}
    low, high = np.full(len(fields), np.inf), np.full(len(fields), -np.inf)
    for chunk in _chunks(metadata):
        if (j := position.get(chunk.path_in_schema)) is None:
            continue
        known = chunk.statistics
        if known is not None and known.has_min_max and isinstance(known.min, int | float):
            low[j] = np.minimum(low[j], float(known.min))
            high[j] = np.maximum(high[j], float(known.max))
        elif known is None or known.num_values:
            low[j] = high[j] = np.nan
    return low, high


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
