"""Any container becomes a `Table` here, and nowhere else."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
from scipy import sparse
from sklearn.utils import check_array

from outshine.core.arrays import Floats
from outshine.core.errors import InputError, listed
from outshine.core.findings import Finding
from outshine.data.cells.dates import since_1970
from outshine.data.cells.gaps import with_gaps
from outshine.data.cells.reader import EXACT_INTEGERS, CellReader
from outshine.data.cells.sentinels import find_sentinels
from outshine.data.table import Column, SparseStore, Table

FRAME_NAME = "the data frame"
_PLACEHOLDER = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__")
_TEXT = {"string", "bytes", "mixed", "mixed-integer", "time", "period", "unknown-array"}
_TEXT |= {"date", "datetime"}  # Python's own, whose years pandas 2 cannot all hold
MAX_FINDINGS_OF_A_KIND = 10


class TableWarning(UserWarning):
    """Some cells or rows were not taken at face value."""


def as_table(X: Any) -> Table:
    """Validate an array, a sparse matrix or a data frame. The caller's data is never changed.

    A frame is read as `select` reads it, with a `TableWarning` for each finding.
    """
    if isinstance(X, Table):
        return X
    reader = CellReader()
    table = read_container(X, reader)
    if nw.dependencies.is_into_dataframe(X):
        numeric = np.array([column.kind == "number" for column in table.columns])
        masks, noticed = find_sentinels(table, numeric)
        table = with_gaps(table, masks)
        reader.findings += [finding for finding in noticed if finding.kind == "sentinel"]
    for finding in condensed(reader.findings):
        warnings.warn(finding.message, TableWarning, stacklevel=4)
    return table


def read_container(X: Any, reader: CellReader) -> Table:
    if (frame := as_pandas(X)) is None:
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, dtype=object)  # NumPy would spell NaN as text
        values = check_array(X, accept_sparse="csc", dtype=None, ensure_all_finite=False)
        columns = [Column(f"x{j}") for j in range(values.shape[1])]
        if sparse.issparse(values) and not reader.categorical:
            return Table.over(SparseStore(sparse.csc_array(values)), columns, values.shape[0])
        if values.dtype.kind in "biuf" and not reader.categorical:
            return Table.of(values, columns)
        frame = pd.DataFrame(values.toarray() if sparse.issparse(values) else values).add_prefix(
            "x"
        )
    names = name_columns(frame.columns.tolist(), len(frame), FRAME_NAME)
    return frame_table(frame, names, reader)


def frame_table(frame: pd.DataFrame, names: Sequence[str], reader: CellReader) -> Table:
    """Plain numeric columns go over in one piece, and without a copy if they are all there is."""
    kinds = np.array([kind.kind if isinstance(kind, np.dtype) else "O" for kind in frame.dtypes])
    texts = reader.find_text_columns(names)
    plain = np.isin(kinds, list("biuf")) & [name not in texts for name in names]
    if len(whole := np.flatnonzero(np.isin(kinds, list("iu")))):
        integers = frame.iloc[:, whole]
        largest = np.maximum(integers.max().to_numpy(float), -integers.min().to_numpy(float))
        plain[whole[largest >= EXACT_INTEGERS]] = False
    columns = [Column(name) for name in names]
    if plain.all():
        return Table.of(frame.to_numpy(dtype=None if len(set(kinds)) == 1 else float), columns)
    values = np.empty(frame.shape, order="F")
    values[:, plain] = frame.iloc[:, plain].to_numpy(dtype=float)
    for j in np.flatnonzero(~plain).tolist():
        columns[j], values[:, j] = _read_column(names[j], frame.iloc[:, j], reader)
    return Table.of(values, columns)


def name_columns(labels: Iterable[object], n_rows: int, source: str) -> list[str]:
    """Unnamed columns are numbered among themselves, so moving them does not rename them."""
    taken = Counter(given := [str(label) for label in labels])
    if repeated := [name for name, times in taken.items() if name and times > 1]:
        raise InputError(
            f"More than one column of {source} is called {listed(repeated)}. Rename them."
        )
    if not given or not n_rows:
        raise InputError(
            f"The table is empty: {source} has {n_rows} rows and {len(given)} columns."
        )
    spare = (name for number in count() if (name := f"Unnamed: {number}") not in taken)
    return [name or next(spare) for name in given]


def is_placeholder(name: str) -> bool:
    """Whether a program made this name up, for a column that had none."""
    return _PLACEHOLDER.fullmatch(name) is not None


def as_pandas(X: Any) -> pd.DataFrame | None:
    """Return any data frame as a pandas one, and None for anything else."""
    if isinstance(X, pd.DataFrame):
        return X
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return frame.to_pandas() if isinstance(frame, nw.DataFrame) else None


def as_series(values: Any, what: str) -> pd.Series:
    """Return one value per row, such as a target, from any container."""
    if isinstance(values, pd.Series):
        return values
    if isinstance(values, pd.Categorical):
        return pd.Series(values)
    series = nw.from_native(values, allow_series=True, pass_through=True)
    if isinstance(series, nw.Series):
        return series.to_pandas()
    if (frame := as_pandas(values)) is None:
        array = np.array(values, dtype=object) if isinstance(values, list) else np.asarray(values)
        if array.ndim not in (1, 2):
            raise InputError(f"{what} must hold one value per row; got shape {array.shape}.")
        frame = pd.DataFrame(array)
    if frame.shape[1] != 1:
        raise InputError(f"{what} must be one column; got {frame.shape[1]}. Pass one at a time.")
    return frame.iloc[:, 0].infer_objects()


def read_series(name: str, series: pd.Series) -> tuple[Column, Floats]:
    """Take one column at face value, and return its values as a `Table` holds them."""
    if types.is_complex_dtype(series.dtype):
        raise InputError(f"Complex data not supported: split column {name!r} into two real ones.")
    if not isinstance(series.dtype, pd.CategoricalDtype):
        content = types.infer_dtype(series, skipna=True)
        if content in ("datetime64", "datetime", "date"):
            return Column(name, "date"), since_1970(series)
        if content in ("timedelta64", "timedelta"):
            series = pd.to_timedelta(series).dt.total_seconds()
        with suppress(TypeError, ValueError):
            return Column(name), series.to_numpy(dtype=np.float64, na_value=np.nan)
    # Levels are sorted as text, so that codes depend on neither the container nor the row order.
    codes, levels = pd.factorize(series.astype(str).where(series.notna()), sort=True)
    return Column(name, "category", tuple(levels)), np.where(codes < 0, np.nan, codes)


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


def _read_column(name: str, series: pd.Series, reader: CellReader) -> tuple[Column, Floats]:
    if name in reader.categorical or isinstance(series.dtype, pd.CategoricalDtype):
        return reader.category(name, as_text(series))
    content = types.infer_dtype(series, skipna=True)
    if content not in _TEXT and name not in reader.texts:
        column, values = read_series(name, series)
        if column.kind == "date":
            return reader.dates(name, values)
        if content not in ("integer", "decimal") or not np.any(np.abs(values) >= EXACT_INTEGERS):
            return column, values
    return reader.read(name, as_text(series))


def condensed(findings: list[Finding]) -> list[Finding]:
    """A descriptor file can have stray words in hundreds of columns: name the rest together."""
    kept = []
    for kind in dict.fromkeys(finding.kind for finding in findings):
        alike = [finding for finding in findings if finding.kind == kind]
        kept += alike[:MAX_FINDINGS_OF_A_KIND]
        if rest := [finding.column for finding in alike[MAX_FINDINGS_OF_A_KIND:]]:
            message = f"The same ({kind.replace('-', ' ')}) holds for {listed(rest)}."
            kept.append(Finding(kind, None, message))
    return kept
