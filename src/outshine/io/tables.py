"""Opening a table, whatever its format: the one way in for files and data frames."""

import hashlib
import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import InputError, listed
from outshine.core.findings import Finding
from outshine.data.cells.gaps import Gaps, with_gaps
from outshine.data.cells.numerals import Notation
from outshine.data.cells.reader import EXACT_INTEGERS, CellReader
from outshine.data.convert import FRAME_NAME, as_table
from outshine.data.table import Column, Table
from outshine.io.grid import Grid, file_format
from outshine.io.parquet import read_parquet
from outshine.io.sentinels import find_sentinels
from outshine.io.source_table import SourceTable
from outshine.io.text_tables import read_grid
from outshine.io.writing import PathLike
from outshine.results.reading import Reading, as_texts

MAX_FINDINGS_OF_A_KIND = 10
# The key in a frame's `attrs` for the limits that censored cells became, by column.
CENSORED_AT = "outshine.censored_at"


class TableWarning(UserWarning):
    """`read_table` did not take some cells or rows at face value."""


def read_table(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    na: Iterable[str | float] | str | float = (),
    categorical: Iterable[str] | str = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    sentinels: bool = True,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV (gzipped too), Excel or Parquet file as the commands do.

    Numbers come back as integers or floats, dates as datetimes, times of day as timedeltas and
    text as categoricals. Stray words, sentinels and the like each raise a `TableWarning`.

    Parameters
    ----------
    sheet : A workbook's sheet, by name or by number from 1. By default, the first with a table.
    na : More words or numbers that mean missing, such as "unknown" or -999.
    categorical : Columns to read as categories even if they hold numbers.
    decimal : "." or ",". Needed only if no number in the file shows which it is.
    day_first : Whether 01/02/2024 is in February. Needed only if no date shows it.
    sentinels : Whether to read an evident sentinel, such as -999, as missing.
    encoding : A text file's encoding, if the names come out garbled.
    """
    reading = Reading(
        sheet, as_texts(na), as_texts(categorical), decimal, day_first, sentinels, encoding
    )
    opened, reader = _open(path, reading)
    for finding in opened.findings:
        if finding.kind != "sheet":
            warnings.warn(finding.message, TableWarning, stacklevel=2)
    frame = _to_frame(opened.table, reader.clocks)
    if reader.limits:
        frame.attrs[CENSORED_AT] = reader.limits
    return frame


def open_table(source: Any, **options: Any) -> SourceTable:
    """Open a path, a data frame or an array, with the options of `read_table`.

    `sha256` is that of a file's bytes, or of a frame's names and values.
    """
    opened, _ = _open(source, Reading(**options))
    if not isinstance(source, str | os.PathLike):
        return replace(opened, sha256=_table_hash(opened.table))
    with Path(source).expanduser().open("rb") as file:
        return replace(opened, sha256=hashlib.file_digest(file, "sha256").hexdigest())


def _open(source: Any, reading: Reading) -> tuple[SourceTable, CellReader]:
    notation = Notation(reading.decimal or ".", certain=reading.decimal is not None)
    reader = CellReader(Gaps.adding(reading.na), reading.categorical, reading.day_first, notation)
    opened, suspects = _read(source, reader, reading)
    table, findings = opened.table, _condensed(reader.findings)
    numeric = np.array([c.kind == "number" and c.name not in reader.clocks for c in table.columns])
    table = with_gaps(table, dict.fromkeys(reader.gaps.numbers, numeric))
    if reading.sentinels:
        masks, noticed = find_sentinels(table, numeric & (suspects | bool(reader.gaps.numbers)))
        table, findings = with_gaps(table, masks), findings + _condensed(noticed)
    findings = [*opened.findings, *findings]
    opened = replace(opened, table=table, findings=tuple(findings), censored=reader.censored)
    return opened, reader


def _read(source: Any, reader: CellReader, reading: Reading) -> tuple[SourceTable, Mask | bool]:
    """Return the table, and which of its columns may hold a sentinel."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if file_format(path, reading.sheet) != "parquet":
            return read_grid(Grid(path, reading), reader), True
        table, suspects = read_parquet(path, reader)
        return SourceTable(table, path.name, np.arange(1, table.n_rows + 1)), suspects
    if not hasattr(source, "shape"):
        raise InputError(f"Give a file's path or a data frame; got {type(source).__name__}.")
    table = as_table(source, reader)
    name = FRAME_NAME if hasattr(source, "columns") else "the array"
    return SourceTable(table, name, np.arange(1, table.n_rows + 1)), not sparse.issparse(source)


def _condensed(findings: list[Finding]) -> list[Finding]:
    """A descriptor file can have stray words in hundreds of columns: name the rest together."""
    kept = []
    for kind in dict.fromkeys(finding.kind for finding in findings):
        alike = [finding for finding in findings if finding.kind == kind]
        kept += alike[:MAX_FINDINGS_OF_A_KIND]
        if rest := [finding.column for finding in alike[MAX_FINDINGS_OF_A_KIND:]]:
            message = f"The same ({kind.replace('-', ' ')}) holds for {listed(rest)}."
            kept.append(Finding(kind, None, message))
    return kept


def _table_hash(table: Table) -> str:
    digest = hashlib.sha256(repr((table.n_rows, table.columns)).encode())
    for _, block in table.blocks():
        block[np.isnan(block)] = np.nan  # NaN has many bit patterns
        digest.update(block.tobytes(order="F"))
    return digest.hexdigest()


def _to_frame(table: Table, clocks: set[str]) -> pd.DataFrame:
    series = {}
    for span, block in table.blocks():
        for column, values in zip(table.columns[span], block.T, strict=True):
            series[column.name] = _typed(column, values, column.name in clocks)
    return pd.DataFrame(series)


def _typed(column: Column, values: Floats, is_clock: bool) -> Any:
    if column.kind == "category":
        return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), column.levels)
    if column.kind == "date" or is_clock:
        elapsed = np.round(values * 1e6).astype("timedelta64[us]")
        return elapsed if is_clock else np.datetime64(0, "us") + elapsed
    is_whole = np.all((values == np.round(values)) & (np.abs(values) < EXACT_INTEGERS))
    return values.astype(np.int64) if is_whole else values
