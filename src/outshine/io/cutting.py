"""Cutting a table down to some columns without reinterpreting a single cell."""

import csv
import gzip
import io
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from outshine.core.arrays import Indices
from outshine.core.errors import InputError, listed
from outshine.core.findings import Finding
from outshine.core.spreadsheet import neutralised
from outshine.data.cells.gaps import Gaps
from outshine.data.cells.numerals import Notation, matches, plain_numbers
from outshine.data.cells.reader import EXACT_INTEGERS
from outshine.data.convert import FRAME_NAME, as_pandas, as_text, is_placeholder, name_columns
from outshine.io.formats import file_format
from outshine.io.grid import CHUNK_CELLS, Grid
from outshine.io.parquet import ParquetStore
from outshine.io.turning import SAMPLE_COLUMN, TurnedGrid, name_features, names_a_row, transpose
from outshine.io.writing import PathLike
from outshine.results.reading import Reading

_GAPS = Gaps.adding()
OUTPUT_ENDINGS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")


@dataclass(frozen=True, eq=False)
class ColumnExtract:
    """Columns as their file held them: text from CSV and Excel, typed from Parquet.

    `spelled` names the columns whose text may stand for numbers, written in `notation`.
    """

    columns: Mapping[str, Any]
    lines: Indices
    separator: str | None = None
    notation: Notation = field(default_factory=Notation)
    spelled: frozenset[str] = frozenset()
    findings: tuple[Finding, ...] = ()

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @property
    def n_rows(self) -> int:
        return len(self.lines)

    def text(self, name: str) -> list[str | None]:
        """Return a column's stripped cells, with None for the usual spellings of a gap."""
        return _GAPS.nulled(as_strings(self.columns[name])).to_pylist()

    def with_frame(self, frame: pd.DataFrame) -> "ColumnExtract":
        """Add a frame's columns, or replace those of the same name."""
        added = {str(name): _as_arrow(series) for name, series in frame.items()}
        return replace(self, columns={**self.columns, **added}, spelled=self.spelled - set(added))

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

    def to_pandas(self) -> pd.DataFrame:
        return (
            self._typed().to_pandas(integer_object_nulls=True)
            if self.columns
            else pd.DataFrame(index=range(self.n_rows))
        )

    def _typed(self) -> pa.Table:
        typed = {
            name: _numbers_if_exact(self.columns[name], self.notation.mark) for name in self.spelled
        }
        return pa.table({**self.columns, **typed})

    def _cells(self, cells: Any) -> list[str]:
        text = as_strings(cells).fill_null("")
        if pa.types.is_floating(cells.type):
            return pc.replace_substring(text, ".", self.notation.mark).to_pylist()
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
    source: Any, needed: Sequence[str], carried: Sequence[str] = (), **options: Any
) -> ColumnExtract:
    """Read the `carried` columns that a file or frame has, then the `needed` ones, which it must.

    Another letter case is accepted where only one column fits; the result uses the names given.
    If the names are those of rows, the table is turned. `options` are fields of `Reading`.
    """
    reading = Reading(**options)
    if not isinstance(source, str | os.PathLike):
        return _cut_frame(source, needed, carried, FRAME_NAME.capitalize())
    file = Path(source).expanduser()
    if file_format(file, reading.sheet) == "parquet":
        store = ParquetStore(file)
        if _is_in_rows(needed, store.names, lambda wanted: names_a_row(store.frame(1), wanted)):
            return _cut_frame(store.frame(), needed, carried, file.name)
        found = match_names(store.names, needed, carried, file.name)
        typed = (cells.combine_chunks() for cells in store.load(list(found.values())).columns)
        return ColumnExtract(dict(zip(found, typed, strict=True)), np.arange(1, store.n_rows + 1))
    grid = Grid(file, replace(reading, decimal="."))
    only_samples = reading.transpose and not needed and SAMPLE_COLUMN not in grid.header
    if only_samples or _is_in_rows(
        needed, grid.header, lambda wanted: TurnedGrid(grid).names_a_row(wanted)
    ):
        lines, columns = _cut_turned(TurnedGrid(grid), needed, carried)
    else:
        grid.skip_units()
        positions = grid.positions()
        found = match_names(list(positions), needed, carried, file.name)
        lines, texts = grid.text(np.array(list(positions.values()))[list(found.values())])
        columns = dict(zip(found, texts, strict=True))
    # A workbook's numbers are typed, and so beyond doubt.
    notation = grid.notation if grid.separator else replace(grid.notation, certain=True)
    findings = tuple(f for f in grid.findings if f.kind not in ("title", "units", "sheet"))
    return ColumnExtract(columns, lines, grid.separator, notation, frozenset(columns), findings)


def upright(frame: pd.DataFrame, needed: Sequence[str]) -> pd.DataFrame:
    """Turn a frame whose rows bear the names needed. The samples' names become its index too."""
    if not _is_in_rows(needed, frame.columns, partial(names_a_row, frame)):
        return frame
    turned = transpose(frame, FRAME_NAME)[0]
    return turned.set_axis(turned.iloc[:, 0].tolist())


def _is_in_rows(
    needed: Sequence[str], header: Iterable[object], in_rows: Callable[[Sequence[str]], bool]
) -> bool:
    folded = {str(name).strip().casefold() for name in header}
    named = [name for name in needed if not is_placeholder(name)]
    return bool(named) and not any(n.strip().casefold() in folded for n in named) and in_rows(named)


def _cut_frame(
    source: Any, needed: Sequence[str], carried: Sequence[str], name: str
) -> ColumnExtract:
    if (frame := as_pandas(source)) is None:
        raise InputError(f"Give a file's path or a data frame; got {type(source).__name__}.")
    frame = upright(frame, needed)
    labels = name_columns(frame.columns, 1, FRAME_NAME) if frame.shape[1] else []
    found = match_names(labels, needed, carried, name)
    columns = {name: _as_arrow(frame.iloc[:, j]) for name, j in found.items()}
    return ColumnExtract(columns, np.arange(1, len(frame) + 1))


def _cut_turned(
    turned: TurnedGrid, needed: Sequence[str], carried: Sequence[str]
) -> tuple[Indices, dict[str, pa.Array]]:
    # A repeated name is wanted with its number, as in "TP53.1".
    wanted = {name.strip().casefold() for name in (*needed, *carried)}
    wanted |= {name.rpartition(".")[0] for name in wanted}
    labels, texts, width = list[str](), {0: turned.identifiers}, len(turned.samples)
    for some, chunk in turned.chunks():
        for k, label in enumerate(some):
            if label.casefold() in wanted:
                texts[1 + len(labels) + k] = chunk.cells.take(np.arange(k * width, (k + 1) * width))
        labels += some
    names = name_features(labels, turned.grid.name)[0]
    found = match_names(names, needed, [names[0], *carried], turned.grid.name)
    return turned.samples + 1, {name: texts[j] for name, j in found.items()}


def _as_arrow(series: pd.Series) -> pa.Array:
    if series.dtype.kind not in "biufmM":
        return as_text(series)
    return pa.table({"cells": series}).column(0).combine_chunks()


class MissingColumnsError(InputError):
    """A new table lacks these columns."""

    names: Sequence[str] = ()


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
        error = MissingColumnsError(
            f"{source} lacks {len(missing):,} of the columns needed: {listed(missing, 30)}. "
            "Add them, or give them the names they had when they were selected."
        )
        error.names = missing
        raise error
    return found


def as_strings(cells: Any) -> pa.Array:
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
