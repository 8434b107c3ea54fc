"""Parquet files. The numbers of a large one stay on disk and are read a few columns at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError
from outshine.data.cells.reader import EXACT_INTEGERS, CellReader
from outshine.data.cells.sentinels import could_be_sentinel
from outshine.data.convert import frame_table, name_columns
from outshine.data.table import Column, Table
from outshine.io import limits
from outshine.io.formats import parquet_parts
from outshine.io.source_table import SourceTable

IN_MEMORY_CELLS = 2**25
READ_CELLS = 2**20
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class _Part:
    """One file. `constants` are the columns that its folders' names give, as in year=2024."""

    path: Path
    stamp: tuple[int, int]
    metadata: pq.FileMetaData
    constants: dict[str, str]


class ParquetStore:
    """Each read opens the files anew, so that threads and other processes can share a store."""

    def __init__(self, path: Path) -> None:
        self.name, self.parts, schemas = path.name, list[_Part](), []
        for part in parquet_parts(path) or [path]:
            with self._open(part) as file:
                schema, metadata = file.schema_arrow, file.metadata
            folders = (name.split("=", 1) for name in part.relative_to(path).parts[:-1])
            constants = {unquote(k): unquote(v) for k, v in folders if k not in schema.names}
            self.parts.append(_Part(part.resolve(), _stamp(part), metadata, constants))
            schemas.append(pa.schema([*schema, *((name, pa.string()) for name in constants)]))
        fields, self.types = schemas[0].names, _common_types(schemas, self.name)
        self.fields: list[str] = fields
        self.index = (schema.pandas_metadata or {}).get("index_columns", [])
        limits.check_bytes(self.name, sum(p.stamp[0] for p in self.parts), limits.MAX_PARQUET_BYTES)
        self.n_rows = sum(part.metadata.num_rows for part in self.parts)
        limits.check_shape(self.name, self.n_rows, len(fields), limits.MAX_PARQUET_CELLS)
        self.names = name_columns(fields, self.n_rows, self.name)

    def read(self, rows: Indices | None, columns: Indices) -> Floats:
        if rows is not None and np.any(rows[1:] < rows[:-1]):
            distinct, places = np.unique(rows, return_inverse=True)
            return np.asfortranarray(self.read(distinct, columns)[places])
        block = np.empty((self.n_rows if rows is None else len(rows), len(columns)), order="F")
        fields, start = [self.fields[j] for j in columns], 0
        for part in self.parts:
            with self._open(part.path, part) as file:
                for group in range(file.num_row_groups):
                    stop = start + part.metadata.row_group(group).num_rows
                    low, high = (start, stop) if rows is None else rows.searchsorted([start, stop])
                    if high > low:
                        wanted = None if rows is None else rows[low:high] - start
                        _copy_group(file, group, fields, wanted, block[low:high])
                    start = stop
        return block

    def load(self, columns: Sequence[int]) -> pa.Table:
        """Return whole columns as they are typed, unless they are too large for that."""
        fields = dict.fromkeys(self.fields[j] for j in columns)
        whole = f"The part of {self.name} that must be loaded whole"
        limits.check_shape(whole, self.n_rows, len(fields), limits.MAX_TEXT_CELLS)
        size = sum(c.total_uncompressed_size for c in self._chunks() if c.path_in_schema in fields)
        limits.check_bytes(whole, size, limits.MAX_TEXT_BYTES)
        pieces = []
        for part in self.parts:
            with self._open(part.path, part) as file:
                piece = file.read([field for field in fields if field not in part.constants])
            for field, value in part.constants.items():
                constant = pa.scalar(None if value == _HIVE_NULL else value, pa.string())
                piece = piece.append_column(field, pa.repeat(constant, part.metadata.num_rows))
            pieces.append(piece.select(list(fields)))
        return pa.concat_tables(pieces, promote_options="permissive")

    def frame(self, width: int | None = None) -> pd.DataFrame:
        """Load the first columns, or all. Row names, which pandas saves last, come first."""
        order = sorted(range(len(self.fields)), key=lambda j: self.fields[j] not in self.index)
        return _to_pandas(self.load(order[:width]))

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
        for metadata in (part.metadata for part in self.parts):
            for group in map(metadata.row_group, range(metadata.num_row_groups)):
                yield from map(group.column, range(group.num_columns))

    @contextmanager
    def _open(self, path: Path, known: _Part | None = None) -> Iterator[pq.ParquetFile]:
        try:
            if known and _stamp(path) != known.stamp:
                raise InputError(f"{self.name} changed while it was in use. Run again.")
            with pq.ParquetFile(
                path,
                metadata=known and known.metadata,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # in nanoseconds, 9999 overflows to 1816
            ) as file:
                yield file
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise InputError(
                f"{path.name} cannot be read as Parquet: {str(error).strip().rstrip('.')}. "
                "Save or download it again."
            ) from error


def read_parquet(store: ParquetStore, reader: CellReader, rows: Indices | None) -> SourceTable:
    names, (low, high) = store.names, store.ranges()
    texts = reader.find_text_columns(names)
    plain = np.array([name not in texts for name in names])
    plain &= list(map(_is_plain, store.types, np.maximum(-low, high)))
    kept = np.arange(store.n_rows) if rows is None else rows
    table = Table.over(store, [Column(name) for name in names], store.n_rows)
    table = table.take(rows, plain)
    if table.n_rows * table.n_columns <= IN_MEMORY_CELLS:
        table = table.in_memory()
        pa.default_memory_pool().release_unused()
    if others := np.flatnonzero(~plain).tolist():
        frame = _to_pandas(store.load(others)).iloc[slice(None) if rows is None else rows]
        table = table.join(frame_table(frame, [names[j] for j in others], reader))
        table = table.take(columns=np.array([table.position[name] for name in names]))
    suspects = ~plain | np.isnan(low) | could_be_sentinel(low) | could_be_sentinel(high)
    return SourceTable(table, store.name, kept + 1, suspects=suspects)


def _common_types(schemas: list[pa.Schema], name: str) -> list[pa.DataType]:
    """A part with a gap may hold as floats what the others hold as integers."""
    with suppress(pa.ArrowException):
        if all(schema.names == schemas[0].names for schema in schemas):
            common = (
                pa.unify_schemas(schemas, promote_options="permissive")
                if schemas[1:]
                else schemas[0]
            )
            return common.types
    raise InputError(
        f"Some parts in {name} have other columns than the first. Give one file, or a folder with "
        "the parts of one table."
    )


def _copy_group(
    file: pq.ParquetFile, group: int, fields: list[str], rows: Indices | None, block: Floats
) -> None:
    """Fill `block` with these sorted rows of a row group, a few columns at a time."""
    height = len(block) if rows is None else int(rows[-1]) + 1
    step = max(1, READ_CELLS // file.metadata.row_group(group).num_rows)  # pages are decoded whole
    for start in range(0, len(fields), step):
        some = fields[start : start + step]
        batches = file.iter_batches(height, [group], list(dict.fromkeys(some)), use_threads=False)
        batch = next(batches)
        for k, field in enumerate(some, start):
            values = batch[field].cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            block[:, k] = values if rows is None else values[rows]


def _to_pandas(columns: pa.Table) -> pd.DataFrame:
    return columns.to_pandas(ignore_metadata=True, integer_object_nulls=True)


def _is_plain(kind: pa.DataType, largest: float) -> bool:
    if pa.types.is_integer(kind):
        return kind.bit_width < 64 or largest < EXACT_INTEGERS
    return pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _stamp(path: Path) -> tuple[int, int]:
    return path.stat().st_size, path.stat().st_mtime_ns
