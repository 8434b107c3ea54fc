"""A data frame as a table. Its text columns are read just as a file's are."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from outshine.core.arrays import Floats
from outshine.core.errors import InputError, find_name, listed
from outshine.data.convert import read_series
from outshine.data.table import Column, Table
from outshine.io.cells import EXACT_INTEGERS, CellReader
from outshine.io.header import name_columns
from outshine.io.source_table import SourceTable

FRAME_NAME = "the data frame"


def read_frame(frame: pd.DataFrame, reader: CellReader, categorical: Sequence[str]) -> SourceTable:
    names, unnamed = checked_names([str(label) for label in frame.columns], len(frame), FRAME_NAME)
    known = dict.fromkeys(names)
    table = frame_table(frame, names, reader, {find_name(name, known) for name in categorical})
    return SourceTable(table, FRAME_NAME, np.arange(1, len(frame) + 1), unnamed=unnamed)


def checked_names(labels: list[str], n_rows: int, source: str) -> tuple[list[str], tuple[str, ...]]:
    names, unnamed = name_columns(labels)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"More than one column of {source} is called {listed(repeated)}. Rename them."
        )
    if not names or not n_rows:
        raise InputError(
            f"The table is empty: {source} has {n_rows} rows and {len(names)} columns."
        )
    return names, unnamed


def frame_table(
    frame: pd.DataFrame, names: Sequence[str], reader: CellReader, categorical: Collection[str]
) -> Table:
    """Plain numeric columns go over in one piece, and without a copy if they are all there is."""
    kinds = np.array([kind.kind if isinstance(kind, np.dtype) else "O" for kind in frame.dtypes])
    plain = np.isin(kinds, list("biuf")) & np.array([name not in categorical for name in names])
    whole = np.flatnonzero(np.isin(kinds, list("iu")))
    if len(whole):
        integers = frame.iloc[:, whole]
        largest = np.maximum(integers.max().to_numpy(float), -integers.min().to_numpy(float))
        plain[whole[largest >= EXACT_INTEGERS]] = False
    columns = [Column(name) for name in names]
    if plain.all():
        return Table.of(frame.to_numpy(dtype=None if len(set(kinds)) == 1 else float), columns)
    values = np.empty(frame.shape, order="F")
    values[:, plain] = frame.iloc[:, plain].to_numpy(dtype=float)
    for j in np.flatnonzero(~plain).tolist():
        series = frame.iloc[:, j]
        if names[j] in categorical or isinstance(series.dtype, pd.CategoricalDtype):
            columns[j], values[:, j] = reader.category(names[j], as_text(series))
        else:
            columns[j], values[:, j] = _read(names[j], series, reader)
    return Table.of(values, columns)


def as_text(series: pd.Series) -> pa.Array:
    """Spell values as a file would: whole floats without a point, and gaps as nulls."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        return as_text(series.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if not isinstance(series.dtype, pd.StringDtype):
        spelled = series.astype(object).map(_spelled, na_action="ignore")
        series = spelled.astype(object).where(series.notna(), None)
    cells = pa.array(series, pa.large_string(), from_pandas=True)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _spelled(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def _read(name: str, series: pd.Series, reader: CellReader) -> tuple[Column, Floats]:
    content = types.infer_dtype(series, skipna=True)
    if content in ("string", "bytes", "mixed", "mixed-integer", "time", "period", "unknown-array"):
        return reader.read(name, as_text(series))
    column, values = read_series(name, series)
    if content in ("integer", "decimal") and np.any(np.abs(values) >= EXACT_INTEGERS):
        return reader.read(name, as_text(series))
    return column, values
