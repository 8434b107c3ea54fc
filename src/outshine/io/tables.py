"""Opening a table, whatever its format: the one way in for files and data frames."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from outshine.core.arrays import Floats
from outshine.core.errors import find_name
from outshine.data.cells.reader import EXACT_INTEGERS
from outshine.data.convert import TableWarning
from outshine.data.table import Column, Table
from outshine.io.joining import join_sheet
from outshine.io.opening import checksum, open_one, with_index
from outshine.io.source_table import SourceTable
from outshine.io.writing import PathLike
from outshine.results.reading import Reading, as_texts

__all__ = ["CENSORED_AT", "SourceTable", "TableWarning", "open_table", "read_table"]

# The key in a frame's `attrs` for the limits that censored cells became, by column.
CENSORED_AT = "outshine.censored_at"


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
    transpose: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV (gzipped too), Excel or Parquet file as the commands do.

    Stray words, sentinels, rows of totals and the like each raise a `TableWarning`.

    Parameters
    ----------
    path : str or path
        The file, or a folder of Parquet parts.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1. By default, the first with a table.
    na : list of str or float
        More words or numbers that mean missing, such as "unknown" or -999.
    categorical : list of str
        Columns to read as categories, spelled as they are, even if they hold numbers.
    decimal : {".", ","}, optional
        The decimal mark. Needed only if no number in the file shows which it is.
    day_first : bool, optional
        Whether 01/02/2024 is in February. Needed only if no date shows it.
    sentinels : bool, default True
        Whether to read an evident sentinel, such as -999, as missing.
    encoding : str, optional
        A text file's encoding, if the names come out garbled.
    transpose : bool, default False
        Whether the features are in rows. The header then becomes the column "sample".

    Returns
    -------
    pandas.DataFrame
        Numbers as integers or floats, dates as datetimes, times of day as timedeltas and text as
        categoricals.

    Examples
    --------
    >>> import pathlib, tempfile, outshine
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "assay.csv")
    ...     _ = path.write_text("id;dose\\n007;0,5 mg\\n008;1.250,5 mg\\n")
    ...     outshine.read_table(path).to_dict("list")
    {'id': ['007', '008'], 'dose': [0.5, 1250.5]}
    """
    reading = Reading(
        sheet,
        as_texts(na),
        as_texts(categorical),
        decimal,
        day_first,
        sentinels,
        encoding,
        transpose,
    )
    opened = open_one(path, reading)
    _check_categorical(reading, opened)
    for finding in opened.findings:
        if finding.kind not in ("sheet", "turned"):
            warnings.warn(finding.message, TableWarning, stacklevel=2)
    frame = _to_frame(opened.table, opened.clocks)
    if opened.limits:
        frame.attrs[CENSORED_AT] = opened.limits
    return frame


def open_table(
    source: Any,
    reading: Reading | None = None,
    *,
    targets: Sequence[str] = (),
    sample_sheet: Any = None,
    on: str | None = None,
    **options: Any,
) -> SourceTable:
    """Open a path, a data frame or an array, with the fields of `Reading` as options.

    The table is turned if one of the `targets` names a row, or if the `sample_sheet` lists its
    header. The sheet's columns are joined to it. Given the `reading` of an earlier table, this one
    is read alike.
    """
    reading, sheet = replace(reading or Reading(), **options), None
    if sample_sheet is not None:
        as_sheet = replace(reading, sheet=None, transpose=False, is_settled=False)
        sheet = open_one(with_index(sample_sheet), as_sheet, targets)
        sheet = replace(sheet, checksum=checksum(sample_sheet, sheet.table))
    opened = open_one(source, reading, targets, sheet, on)
    is_unmatched = sheet and opened.key is None and not any(map(opened.has, sheet.table.names))
    if is_unmatched and (indexed := with_index(source)) is not source:
        opened = open_one(indexed, reading, targets)
    opened = replace(opened, checksum=checksum(source, opened.table))
    _check_categorical(reading, opened, sheet)
    if sheet is not None:
        opened = join_sheet(opened, sheet, on, targets)
    return _with_gap_flags(opened)


def _check_categorical(
    reading: Reading, first: SourceTable, sheet: SourceTable | None = None
) -> None:
    """Refuse a name that is in neither table. A later table need not have all of the first's."""
    names = dict.fromkeys(first.table.names + (sheet.table.names if sheet else ()))
    for name in () if reading.is_settled else reading.categorical:
        find_name(name, names)


def _with_gap_flags(opened: SourceTable) -> SourceTable:
    present = opened.table.position
    flags = {
        name: np.isnan(opened.column(source)[1])
        for name, source in opened.reading.gap_flags.items()
        if source in present and name not in present
    }
    if not flags:
        return opened
    added = Table.of(np.column_stack(list(flags.values())), [Column(name) for name in flags])
    return replace(opened, table=opened.table.join(added))


def _to_frame(table: Table, clocks: frozenset[str]) -> pd.DataFrame:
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
