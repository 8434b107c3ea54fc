"""One file or container as a table: its layout settled, its summaries and gap codes taken out."""

import hashlib
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from outshine.core.arrays import Indices, Mask
from outshine.core.errors import InputError, listed
from outshine.core.findings import Finding
from outshine.data.cells.formats import CellFormat
from outshine.data.cells.gaps import Gaps, with_gaps
from outshine.data.cells.marks import check_marks
from outshine.data.cells.numerals import Notation
from outshine.data.cells.reader import CellReader
from outshine.data.cells.sentinels import find_sentinels
from outshine.data.convert import FRAME_NAME, as_pandas, condensed, read_container
from outshine.data.table import Table
from outshine.io.checksums import file_checksum
from outshine.io.formats import file_format
from outshine.io.grid import Grid
from outshine.io.joining import names_the_header
from outshine.io.parquet import ParquetStore, read_parquet
from outshine.io.source_table import SourceTable
from outshine.io.summaries import find_body
from outshine.io.text_tables import read_grid, read_turned
from outshine.io.turning import TurnedGrid, names_a_row, transpose
from outshine.results.reading import GapCode, Reading

# Reads the table, or a run of its rows.
Loader: TypeAlias = Callable[[CellReader, Indices | None], SourceTable]


def cell_reader(reading: Reading) -> CellReader:
    notation = Notation(reading.decimal or ".", certain=reading.decimal is not None)
    gaps, texts = Gaps.adding(reading.na), frozenset(reading.texts)
    return CellReader(
        gaps, reading.categorical, reading.day_first, notation, texts, reading.formats
    )


def open_one(
    source: Any,
    reading: Reading,
    targets: Sequence[str] = (),
    sheet: SourceTable | None = None,
    on: str | None = None,
) -> SourceTable:
    """`sheet` and `on` only help to tell whether the features are in rows."""
    load = _loader(source, partial(_is_turned, reading, targets, sheet, on), reading, targets)
    opened = load(reader := cell_reader(reading), None)
    found = [opened.find(name) for name in targets if opened.has(name)]
    is_dense = not sparse.issparse(source)
    is_file = isinstance(source, str | os.PathLike)
    if is_dense and len(rows := find_body(opened.table, found)) < opened.table.n_rows:
        # A target that comes apart from its frame needs the frame's rows to stay in step.
        finding = _summary_finding(opened, rows, is_left_out := is_file or bool(targets))
        if is_left_out:  # the labels of those rows must not shape the columns
            opened = load(reader := cell_reader(reading), rows)
        opened = replace(opened, findings=(*opened.findings, finding))
    table, findings = opened.table, [*opened.findings, *condensed(reader.findings)]
    numeric = np.array([c.kind == "number" and c.name not in reader.clocks for c in table.columns])
    masks = {code.number: np.isin(table.names, code.columns) for code in reading.gap_codes}
    table = with_gaps(table, masks | dict.fromkeys(reader.gaps.numbers, numeric))
    codes = reading.gap_codes
    if reading.sentinels and is_dense:
        suspects = numeric & (opened.suspects | bool(reader.gaps.numbers))
        masks, noticed = find_sentinels(table, suspects, found)
        table, findings = with_gaps(table, masks), findings + condensed(noticed)
        codes += tuple(GapCode(number, _names(table, mask)) for number, mask in masks.items())
    if is_dense and reading.decimal is None and opened.suspects is True:
        findings += check_marks(table, numeric)
    if not any(finding.kind == "decimal-mark" for finding in findings):
        findings += _doubtful_point(reader.notation)
    reading = replace(
        reading,
        sheet=None,
        encoding=None,
        transpose=opened.key is not None,
        is_settled=True,
        found_decimal=reader.notation.mark if reader.notation.certain else None,
        texts=_names(table, table.categorical),
        formats={name: form for name, form in reader.formats.items() if form != CellFormat()},
        gap_codes=codes,
        keys=None,
        sheet_columns=(),
    )
    return replace(
        opened,
        table=table,
        findings=tuple(findings),
        censored=reader.censored,
        limits=reader.limits,
        clocks=frozenset(reader.clocks),
        reading=reading,
    )


def with_index(source: Any) -> Any:
    """A frame's identifiers are often its index."""
    if not isinstance(source, pd.DataFrame) or source.index.name in source.columns:
        return source
    if source.index.name is None and types.is_integer_dtype(source.index):
        return source
    return source.rename_axis([name or "" for name in source.index.names]).reset_index()


def checksum(source: Any, table: Table) -> Callable[[], str]:
    """Call the result for the SHA-256 of a file's bytes, or of a frame's names and values."""
    return file_checksum(source) if isinstance(source, str | os.PathLike) else partial(_hash, table)


def _hash(table: Table) -> str:
    digest = hashlib.sha256()
    digest.update(repr((table.n_rows, table.columns)).encode())
    for _, block in table.blocks():
        block[np.isnan(block)] = np.nan  # NaN has many bit patterns
        digest.update(np.ascontiguousarray(block.T).data)
    return digest.hexdigest()


def _loader(
    source: Any, is_turned: Callable[..., bool], reading: Reading, targets: Sequence[str]
) -> Loader:
    name = FRAME_NAME
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if file_format(path, reading.sheet) != "parquet":
            grid = Grid(path, reading)
            if is_turned(grid.header, lambda wanted: TurnedGrid(grid).names_a_row(wanted)):
                return partial(read_turned, TurnedGrid(grid))
            grid.skip_units(targets)
            return partial(read_grid, grid)
        store, name = ParquetStore(path), path.name
        if not is_turned(store.names, lambda wanted: names_a_row(store.frame(1), wanted)):
            return partial(read_parquet, store)
        source = store.frame()
    elif not hasattr(source, "shape"):
        raise InputError(f"Give a file's path or a data frame; got {type(source).__name__}.")
    elif (frame := as_pandas(source)) is None:
        if reading.transpose and not reading.is_settled:
            raise InputError("An array has no names to turn. Pass its transpose, X.T, instead.")
        return partial(_read_container, source, "the array", None)
    elif not is_turned(list(map(str, frame.columns)), partial(names_a_row, source := frame)):
        return partial(_read_container, frame, name, None)
    turned, findings = transpose(source, name)
    return partial(_read_container, turned, name, findings)


def _is_turned(
    reading: Reading,
    targets: Sequence[str],
    sheet: SourceTable | None,
    on: str | None,
    header: list[str],
    in_rows: Callable[[Collection[str]], bool],
) -> bool:
    """A table like an earlier one may still come the other way round."""
    if reading.transpose is not None and not reading.is_settled:
        return reading.transpose
    if sheet is not None and names_the_header(sheet, header, on):
        return True
    folded = {name.strip().casefold() for name in header}
    lacking = [name for name in targets if name.strip().casefold() not in folded]
    if lacking := [name for name in lacking if sheet is None or not sheet.has(name)]:
        return in_rows(lacking)
    return bool(reading.transpose) and not targets


def _read_container(
    source: Any,
    name: str,
    of_turning: list[Finding] | None,
    reader: CellReader,
    rows: Indices | None,
) -> SourceTable:
    lines = np.arange(1, source.shape[0] + 1)
    if rows is not None:
        lines = lines[rows]
        source = source.iloc[rows] if isinstance(source, pd.DataFrame) else source[rows]
    opened = SourceTable(read_container(source, reader), name, lines)
    return opened if of_turning is None else opened.as_turned(of_turning)


def _summary_finding(opened: SourceTable, body: Indices, is_left_out: bool) -> Finding:
    lines = np.delete(opened.lines, body).tolist()
    where = f"{opened.line_word}{'s' * (len(lines) > 1)} {listed(lines, 16)}"
    if is_left_out:
        return Finding("totals", None, f"Left out {where}: the totals or means of the others.")
    message = (
        f"The totals or means of the other rows are in {where}, and are no data. "
        "Remove them, or give the target by its name."
    )
    return Finding("totals", None, message, in_verdict=True)


def _doubtful_point(notation: Notation) -> list[Finding]:
    if not (example := notation.doubtful):
        return []
    message = (
        f"No number shows whether {example} has a decimal or a thousands point. It was read as a "
        f"decimal point; if it is {example.replace('.', '')}, use --decimal ,"
    )
    return [Finding("decimal-mark", None, message)]


def _names(table: Table, marked: Mask) -> tuple[str, ...]:
    return tuple(table.names[j] for j in np.flatnonzero(marked))
