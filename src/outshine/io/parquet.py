"""Parquet files. The numbers of a large one stay on disk and are read a few columns at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import InputError
from outshine.data.cells.reader import EXACT_INTEGERS, CellReader
from outshine.data.convert import frame_table, name_columns
from outshine.data.table import Column, Table
from outshine.io import limits
from outshine.io.sentinels import could_be_sentinel

IN_MEMORY_CELLS = 2**25
READ_CELLS = 2**22


class ParquetStore:
    """Each read opens the file anew, so that threads and other processes can share a store."""

    def __init__(self, path: Path) -> None:
        self.path, self.stamp = path.resolve(), _stamp(path)
        with self._open(None) as file:
            self.metadata, self.schema = file.metadata, file.schema_arrow
        self.n_rows, self.fields = self.metadata.num_rows, self.schema.names
        limits.check_shape(path.name, self.n_rows, len(self.fields), limits.MAX_PARQUET_CELLS)
        self.names = name_columns(self.fields, self.n_rows, path.name)

    def read(self, rows: Indices | None, columns: Indices) -> Floats:
        block = np.empty((self.n_rows if rows is None else len(rows), len(columns)), order="F")
        step = max(1, READ_CELLS // self.n_rows)
        with self._open(self.metadata) as file:
            for start in range(0, len(columns), step):
                fields = [self.fields[j] for j in columns[start : start + step]]
                part = file.read(list(dict.fromkeys(fields)), use_threads=False)
                for k, field in enumerate(fields, start):
                    values = part[field].cast(pa.float64(), safe=False).to_numpy()
                    block[:, k] = values if rows is None else values[rows]
        return block

    def load(self, columns: Sequence[int]) -> pa.Table:
        """Return whole columns as they are typed, unless they are too large for that."""
        fields = dict.fromkeys(self.fields[j] for j in columns)
        part = f"The part of {self.path.name} that must be loaded whole"
        limits.check_shape(part, self.n_rows, len(fields), limits.MAX_TEXT_CELLS)
        size = sum(c.total_uncompressed_size for c in self._chunks() if c.path_in_schema in fields)
        limits.check_bytes(part, size, limits.MAX_TEXT_BYTES)
        with self._open(self.metadata) as file:
            return file.read(list(fields)).select(list(fields))

    def ranges(self) -> tuple[Floats, Floats]:
        """Return each numeric column's least and greatest value, or NaN where they are omitted."""
        position = {field: j for j, field in enumerate(self.fields)}
        low, high = np.full(len(position), np.inf), np.full(len(position), -np.inf)
        for chunk in self._chunks():
            if (j := position.get(chunk.path_in_schema)) is None:
                continue
            known = chunk.statistics
            if known is not None and known.has_min_max and isinstance(known.min, int | float):
                low[j] = np.minimum(low[j], float(known.min))
                high[j] = np.maximum(high[j], float(known.max))
            elif known is None or known.num_values:
                low[j] = high[j] = np.nan
        return low, high

    def _chunks(self) -> Iterator[pq.ColumnChunkMetaData]:
        for group in map(self.metadata.row_group, range(self.metadata.num_row_groups)):
            yield from map(group.column, range(group.num_columns))

    @contextmanager
    def _open(self, metadata: pq.FileMetaData) -> Iterator[pq.ParquetFile]:
        try:
            if _stamp(self.path) != self.stamp:
                raise InputError(f"{self.path.name} changed while it was in use. Run again.")
            with pq.ParquetFile(self.path, metadata=metadata, pre_buffer=False) as file:
                yield file
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise InputError(
                f"{self.path.name} cannot be read as Parquet: {str(error).strip().rstrip('.')}. "
                "Save or download it again."
            ) from error


def read_parquet(path: Path, reader: CellReader) -> tuple[Table, Mask]:
    """Also return which columns may hold a sentinel; the file's statistics clear most."""
    store = ParquetStore(path)
    names, (low, high) = store.names, store.ranges()
    reader.find_categorical(names)
    plain = np.array([name not in reader.categorical for name in names])
    plain &= list(map(_is_plain, store.schema.types, np.maximum(-low, high)))
    table = Table.over(store, [Column(name) for name in names], store.n_rows).take(columns=plain)
    if table.n_rows * table.n_columns <= IN_MEMORY_CELLS:
        table = Table.of(table.read(), table.columns)
    if others := np.flatnonzero(~plain).tolist():
        frame = store.load(others).to_pandas(ignore_metadata=True, integer_object_nulls=True)
        table = table.join(frame_table(frame, [names[j] for j in others], reader))
        table = table.take(columns=np.array([table.position[name] for name in names]))
    return table, ~plain | np.isnan(low) | could_be_sentinel(low) | could_be_sentinel(high)


def _is_plain(kind: pa.DataType, largest: float) -> bool:
    if pa.types.is_integer(kind):
        return kind.bit_width < 64 or largest < EXACT_INTEGERS
    return pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _stamp(path: Path) -> tuple[int, int]:
    return path.stat().st_size, path.stat().st_mtime_ns
