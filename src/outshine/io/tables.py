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

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import InputError, check_choice, listed
from outshine.core.findings import Finding
from outshine.data.convert import as_pandas, as_table
from outshine.data.table import Column, Table
from outshine.io.cells import EXACT_INTEGERS, CellReader
from outshine.io.frames import read_frame
from outshine.io.gaps import Gaps, with_gaps
from outshine.io.grid import file_format, open_grid
from outshine.io.numerals import Notation
from outshine.io.parquet import read_parquet
from outshine.io.sentinels import find_sentinels
from outshine.io.source_table import SourceTable
from outshine.io.text_tables import read_grid
from outshine.io.writing import PathLike

__all__ = ["SourceTable", "TableWarning", "open_table", "read_table"]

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
    opened, reader = _open(path, sheet, na, categorical, decimal, day_first, sentinels, encoding)
    for finding in opened.findings:
        if finding.kind != "sheet":
            warnings.warn(finding.message, TableWarning, stacklevel=2)
    frame = _to_frame(opened.table, reader.clocks)
    if reader.limits:
        frame.attrs[CENSORED_AT] = reader.limits
    return frame


def open_table(
    source: Any,
    *,
    sheet: str | int | None = None,
    na: Iterable[str | float] | str | float = (),
    categorical: Iterable[str] | str = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    sentinels: bool = True,
    encoding: str | None = None,
) -> SourceTable:
    """Open a path, a data frame or an array, with the options of `read_table`.

    `sha256` is that of a file's bytes, or of a frame's names and values.
    """
    opened, _ = _open(source, sheet, na, categorical, decimal, day_first, sentinels, encoding)
    if not isinstance(source, str | os.PathLike):
        return replace(opened, sha256=_table_hash(opened.table))
    with Path(source).expanduser().open("rb") as file:
        return replace(opened, sha256=hashlib.file_digest(file, "sha256").hexdigest())


def _open(
    source: Any,
    sheet: str | int | None,
    na: Any,
    categorical: Any,
    decimal: str | None,
    day_first: bool | None,
    sentinels: bool,
    encoding: str | None,
) -> tuple[SourceTable, CellReader]:
    check_choice("decimal", decimal, (None, ".", ","))
    check_choice("day_first", day_first, (None, True, False))
    reader = CellReader(Gaps.adding(_several(na)), day_first)
    if decimal is not None:
        reader.notation = Notation(decimal, certain=True)
    names = [str(name) for name in _several(categorical)]
    opened, suspects = _read(source, reader, names, sheet, encoding)
    table, findings = opened.table, _condensed(reader.findings)
    numeric = np.array([c.kind == "number" and c.name not in reader.clocks for c in table.columns])
    table = with_gaps(table, dict.fromkeys(reader.gaps.numbers, numeric))
    if sentinels:
        masks, noticed = find_sentinels(table, numeric & (suspects | bool(reader.gaps.numbers)))
        table, findings = with_gaps(table, masks), findings + _condensed(noticed)
    findings = [*opened.findings, *findings]
    opened = replace(opened, table=table, findings=tuple(findings), censored=reader.censored)
    return opened, reader


def _read(
    source: Any,
    reader: CellReader,
    categorical: list[str],
    sheet: str | int | None,
    encoding: str | None,
) -> tuple[SourceTable, Mask | bool]:
    """Return the table, and which of its columns may hold a sentinel."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if file_format(path, sheet) == "parquet":
            return read_parquet(path, reader, categorical)
        decimal = reader.notation.mark if reader.notation.certain else None
        return read_grid(open_grid(path, sheet, encoding, decimal), reader, categorical), True
    if (frame := as_pandas(source)) is not None:
        return read_frame(frame, reader, categorical), True
    if not hasattr(source, "shape"):
        raise InputError(f"Give a file's path or a data frame; got {type(source).__name__}.")
    table = as_table(source)
    if categorical:
        return read_frame(table.to_pandas(), reader, categorical), True
    is_dense = table.take(columns=np.arange(1)).as_sparse() is None
    return SourceTable(table, "the array", np.arange(1, table.n_rows + 1)), is_dense


def _several(values: Any) -> list[Any]:
    return [values] if np.isscalar(values) else [] if values is None else list(values)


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
    values = table.read()
    special = {
        j: _to_series(column, values[:, j])
        for j, column in enumerate(table.columns)
        if column.kind != "number" or column.name in clocks
    }
    whole = np.zeros(table.n_columns, dtype=bool)
    for span in table.spans():
        block = values[:, span]
        whole[span] = np.all((block == np.round(block)) & (np.abs(block) < EXACT_INTEGERS), axis=0)
    plain = ~np.isin(np.arange(table.n_columns), list(special))
    parts = [
        pd.DataFrame(values[:, kept].astype(kind, copy=False), columns=np.flatnonzero(kept))
        for kept, kind in ((plain & ~whole, np.float64), (plain & whole, np.int64))
    ]
    frame = pd.concat([*parts, pd.DataFrame(special)], axis=1)
    return frame.sort_index(axis=1).set_axis(list(table.names), axis=1)


def _to_series(column: Column, values: Floats) -> Any:
    if column.kind == "category":
        codes = np.nan_to_num(values, nan=-1).astype(np.intp)
        return pd.Categorical.from_codes(codes, list(column.levels))
    elapsed = np.round(values * 1e6).astype("timedelta64[us]")
    return np.datetime64(0, "us") + elapsed if column.kind == "date" else elapsed
