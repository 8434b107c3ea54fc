"""The door: any container becomes a `Table` here, and nowhere else."""

from collections import Counter
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse
from sklearn.utils import check_array

from outshine.core.arrays import Floats
from outshine.core.errors import InputError, listed
from outshine.data.table import Column, SparseStore, Table


def as_table(X: Any) -> Table:
    """Validate an array, a sparse matrix or a data frame. The caller's data is never changed."""
    if isinstance(X, Table):
        return X
    if (frame := as_pandas(X)) is not None:
        return _frame_table(frame)
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)  # NumPy would spell NaN as text
    values = check_array(X, accept_sparse="csc", dtype=None, ensure_all_finite=False)
    columns = [Column(f"x{j}") for j in range(values.shape[1])]
    if sparse.issparse(values):
        return Table.over(SparseStore(sparse.csc_array(values)), columns, values.shape[0])
    if values.dtype.kind in "biuf":
        return Table.of(values, columns)
    return _frame_table(pd.DataFrame(values, columns=[column.name for column in columns]))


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
    """Describe one column and return its values as a `Table` holds them."""
    if types.is_complex_dtype(series.dtype):
        raise InputError(f"Complex data not supported: split column {name!r} into two real ones.")
    if not isinstance(series.dtype, pd.CategoricalDtype):
        content = types.infer_dtype(series, skipna=True)
        if content in ("datetime64", "datetime", "date"):
            since = pd.to_datetime(series, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
            return Column(name, "date"), _floats(since.dt.total_seconds())
        if content in ("timedelta64", "timedelta"):
            return Column(name), _floats(pd.to_timedelta(series).dt.total_seconds())
        try:
            return Column(name), _floats(series)
        except (TypeError, ValueError):
            pass  # text
    # Levels are sorted as text, so that codes depend on neither the container nor the row order.
    codes, levels = pd.factorize(series.astype(str).where(series.notna()), sort=True)
    return Column(name, "category", tuple(levels)), np.where(codes < 0, np.nan, codes)


def _floats(values: pd.Series | pd.DataFrame) -> Floats:
    return values.to_numpy(dtype=np.float64, na_value=np.nan)


def _frame_table(frame: pd.DataFrame) -> Table:
    names = [str(label) for label in frame.columns.tolist()]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is called {listed(repeated)}. Rename them.")
    if 0 in frame.shape:
        raise InputError(f"The table is empty: {len(frame)} rows and {len(names)} columns.")
    columns = [Column(name) for name in names]
    plain = np.array([isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in frame.dtypes])
    if plain.all():
        return Table.of(_floats(frame), columns)
    values = np.empty(frame.shape, order="F")
    values[:, plain] = _floats(frame.iloc[:, plain])
    for j in np.flatnonzero(~plain):
        columns[j], values[:, j] = read_series(names[j], frame.iloc[:, j])
    return Table.of(values, columns)
