"""Cutting a table down to some columns without reinterpreting a single cell."""

import csv
import gzip
import io
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError, listed
from outshine.core.spreadsheet import neutralised
from outshine.data.cells.gaps import Gaps
from outshine.data.cells.numerals import matches, plain_numbers
from outshine.data.cells.reader import EXACT_INTEGERS
from outshine.data.convert import as_text
from outshine.io.grid import CHUNK_CELLS, Grid, file_format
from outshine.io.parquet import ParquetStore
from outshine.io.writing import PathLike
from outshine.results.reading import Reading

_GAPS = Gaps.adding()
OUTPUT_ENDINGS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")


@dataclass(frozen=True, eq=False)
class ColumnExtract:
    """Columns as their file held them: text from CSV and Excel, typed from Parquet.

    `spelled` names the columns whose text may stand for numbers, written with `decimal`.
    """

    columns: Mapping[str, Any]
    lines: Indices
    separator: str | None = None
    decimal: str = "."
    spelled: frozenset[str] = frozenset()

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @property
    def n_rows(self) -> int:
        return len(self.lines)

    def text(self, name: str) -> list[str | None]:
        """Return a column's stripped cells, with None for the usual spellings of a gap."""
        return _GAPS.nulled(_text(self.columns[name])).to_pylist()

    def with_numbers(self, names: Sequence[str], values: Floats) -> "ColumnExtract":
        """Add computed columns, or replace those of the same name. NaN is written as a gap."""
        added = {name: pa.array(values[:, j], from_pandas=True) for j, name in enumerate(names)}
        return replace(self, columns={**self.columns, **added}, spelled=self.spelled - set(names))

    def take(self, names: Sequence[str]) -> "ColumnExtract":
        """Keep these columns, in this order, each once."""
        columns = {name: self.columns[name] for name in names}
        return replace(self, columns=columns, spelled=self.spelled & set(names))

    def to_bytes(self, path: PathLike) -> bytes:
        """Return the content for a file of this name, to pass to `write_files`."""
        ending = check_output_name(path)
        if ending == ".parquet":
            sink = io.BytesIO()
            pq.write_table(self._typed(), sink)
            return sink.getvalue()
        separator = "\t" if ".tsv" in ending else ";" if self.separator == ";" else ","
        content = io.BytesIO()
        text = io.TextIOWrapper(content, "utf-8", newline="")
        writer = csv.writer(text, delimiter=separator)
        writer.writerow(map(neutralised, self.columns))
        for batch in pa.table(self.columns).to_batches(CHUNK_CELLS // len(self.columns) + 64):
            writer.writerows(zip(*map(self._cells, batch.columns), strict=True))
        text.flush()
        packed = ending.endswith(".gz")
        return gzip.compress(content.getvalue(), 6, mtime=0) if packed else content.getvalue()

    def _typed(self) -> pa.Table:
        typed = {name: _numbers_if_exact(self.columns[name], self.decimal) for name in self.spelled}
        return pa.table({**self.columns, **typed})

    def _cells(self, cells: Any) -> list[str]:
        text = _text(cells).fill_null("")
        if pa.types.is_floating(cells.type):
            return pc.replace_substring(text, ".", self.decimal).to_pylist()
        return [neutralised(cell) for cell in text.to_pylist()]


def check_output_name(path: PathLike) -> str:
    """Return the ending that decides an output's format, or refuse it."""
    for ending in OUTPUT_ENDINGS:
        if Path(path).name.lower().endswith(ending):
            return ending
    raise InputError(
        f"Cannot write {Path(path).name}: end the name with one of {listed(OUTPUT_ENDINGS)}. "
        "Excel opens the first two."
    )


def read_extract(
    path: PathLike, needed: Sequence[str], carried: Sequence[str] = (), **options: Any
) -> ColumnExtract:
    """Read the `carried` columns that the file has, then the `needed` ones, which it must have.

    Another letter case is accepted where only one column fits; the result uses the names given.
    """
    file, reading = Path(path).expanduser(), Reading(**options)
    if file_format(file, reading.sheet) == "parquet":
        store = ParquetStore(file)
        found = match_names(store.names, needed, carried, file.name)
        typed = (cells.combine_chunks() for cells in store.load(list(found.values())).columns)
        return ColumnExtract(dict(zip(found, typed, strict=True)), np.arange(1, store.n_rows + 1))
    grid = Grid(file, replace(reading, decimal="."))
    positions = grid.positions()
    found = match_names(list(positions), needed, carried, file.name)
    lines, texts = grid.text(np.array(list(positions.values()))[list(found.values())])
    columns = dict(zip(found, texts, strict=True))
    return ColumnExtract(columns, lines, grid.separator, grid.notation.mark, frozenset(columns))


def match_names(
    names: Sequence[str], needed: Collection[str], carried: Collection[str], source: str
) -> dict[str, int]:
    """Return the position in `names` of each needed column, and of each carried one there."""
    exact = {name: j for j, name in enumerate(names)}
    wanted = dict.fromkeys([*carried, *needed])
    alike: dict[str, list[int]] = {}
    for j, name in enumerate(names):
        if name not in wanted:
            alike.setdefault(name.strip().casefold(), []).append(j)
    found = {}
    for name in wanted:
        if name in exact:
            found[name] = exact[name]
        elif len(fitting := alike.pop(name.strip().casefold(), [])) == 1:
            found[name] = fitting[0]
    if missing := [name for name in needed if name not in found]:
        raise InputError(
            f"{source} lacks {len(missing):,} of the columns needed: {listed(missing, 30)}. "
            "Add them, or give them the names they had when they were selected."
        )
    return found


def _text(cells: Any) -> pa.Array:
    try:
        return cells.cast(pa.large_string())
    except pa.ArrowException:
        return as_text(pd.Series(cells.to_pylist(), dtype=object))


def _numbers_if_exact(cells: pa.Array, decimal: str) -> pa.Array:
    """Type a column for Parquet, unless that would lose leading zeros, digits or a distinction."""
    bare = _GAPS.nulled(cells)
    filled = bare.drop_null()
    values = plain_numbers(filled, decimal)
    is_whole = matches(filled, r"^-?\d+$")
    if not len(filled) or np.isnan(values).any() or matches(filled, r"^[-+]?0\d").any():
        return cells
    if is_whole.all() and np.abs(values).max() < 2.0**63:
        return bare.cast(pa.int64())
    # The versions 1.1 and 1.10 are one number.
    merges = matches(filled, r"[.,]\d*[1-9]0+$").any() and len(filled.unique()) > len(set(values))
    if merges or np.any(is_whole & (np.abs(values) >= EXACT_INTEGERS)):
        return cells
    return pa.array(plain_numbers(bare, decimal), from_pandas=True)
