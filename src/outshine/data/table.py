"""The validated table: named columns that read as floats, a block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.parallel import count_threads, map_threads

BLOCK_CELLS = 2**21


@dataclass(frozen=True)
class Column:
    """A number reads as itself, a date as seconds since 1970, a category as its place in `levels`.

    A gap reads as NaN.
    """

    name: str
    kind: Literal["number", "date", "category"] = "number"
    levels: tuple[str, ...] = ()


class Store(Protocol):
    """Where a table's values live: in memory, or in a file that is read on demand."""

    def read(self, rows: Indices | None, columns: Indices) -> Floats:
        """Return a new array of these rows (None for all) and columns."""


@dataclass(frozen=True, eq=False)
class ArrayStore:
    values: np.ndarray[Any, Any]

    def read(self, rows: Indices | None, columns: Indices) -> Floats:
        by_column = self.values.T
        block = by_column[columns] if rows is None else by_column[np.ix_(columns, rows)]
        return np.asfortranarray(block.T, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class SparseStore:
    values: sparse.csc_array

    def slice(self, rows: Indices | None, columns: Indices) -> sparse.csc_array:
        block = self.values[:, columns]
        return (block if rows is None else block[rows]).astype(np.float64, copy=False)

    def read(self, rows: Indices | None, columns: Indices) -> Floats:
        return self.slice(rows, columns).toarray(order="F")


@dataclass(frozen=True, eq=False)
class JoinedStore:
    left: "Table"
    right: "Table"

    def read(self, rows: Indices | None, columns: Indices) -> Floats:
        block = np.empty((self.left.n_rows if rows is None else len(rows), len(columns)), order="F")
        for part, places in ((self.left, columns), (self.right, columns - self.left.n_columns)):
            if (inside := (places >= 0) & (places < part.n_columns)).any():
                block[:, inside] = part.take(rows, places[inside]).read()
        return block


@dataclass(frozen=True, eq=False)
class TableStore:
    """Another table as a store, to which subclasses add what they keep at hand."""

    source: "Table"

    def read(self, rows: Indices | None, columns: Indices) -> Floats:
        source = self.source
        if source.store_rows is not None:
            rows = source.store_rows if rows is None else source.store_rows[rows]
        return source.store.read(rows, source.store_columns[columns])

    def as_table(self) -> "Table":
        return Table.over(self, self.source.columns, self.source.n_rows)


@dataclass(frozen=True, eq=False)
class SampledStore(TableStore):
    """Some rows are in memory, as `[column, place]`. `places` is -1 for the others."""

    places: NDArray[np.int32]
    values: Floats

    @classmethod
    def of(cls, source: "Table", rows: Indices, values: Floats) -> "SampledStore":
        places = np.full(source.n_rows, -1, np.int32)
        places[rows] = np.arange(len(rows))
        return cls(source, places, values)

    def read(self, rows: Indices | None, columns: Indices) -> Floats:
        if rows is None or (places := self.places[rows]).min(initial=0) < 0:
            return super().read(rows, columns)
        return np.asfortranarray(self.values[np.ix_(columns, places)].T)


@dataclass(frozen=True, eq=False)
class Table:
    """An immutable view of a store. Taking rows or columns copies no values.

    A table may be larger than memory as floats: prefer `blocks` to `read`.
    """

    columns: tuple[Column, ...]
    n_rows: int
    store: Store
    store_columns: Indices
    store_rows: Indices | None = None

    @classmethod
    def over(cls, store: Store, columns: Sequence[Column], n_rows: int) -> "Table":
        return cls(tuple(columns), n_rows, store, np.arange(len(columns)))

    @classmethod
    def of(cls, values: np.ndarray[Any, Any], columns: Sequence[Column]) -> "Table":
        return cls.over(ArrayStore(values), columns, len(values))

    @property
    def n_columns(self) -> int:
        return len(self.columns)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    @cached_property
    def categorical(self) -> Mask:
        return np.array([column.kind == "category" for column in self.columns], dtype=bool)

    def read(self, columns: slice | Indices = slice(None)) -> Floats:
        """Return these columns as a new column-major array."""
        return self.store.read(self.store_rows, self.store_columns[columns])

    def column(self, position: int) -> Floats:
        return self.read(np.array([position]))[:, 0]

    def spans(self, at_least: int = 1, cells: int | None = None) -> list[slice]:
        """Cut the columns into runs that are small enough to read at once, or of fewer `cells`."""
        most = (cells or BLOCK_CELLS) // max(1, self.n_rows)
        width = max(1, min(most, -(-self.n_columns // at_least)))
        starts = range(0, self.n_columns, width)
        return [slice(start, min(start + width, self.n_columns)) for start in starts]

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        for span in self.spans():
            yield span, self.read(span)

    def in_memory(self, n_jobs: int | None = None) -> "Table":
        """A copy, for a table that is read again and again."""
        values = np.empty((self.n_rows, self.n_columns), order="F")

        def copy(span: slice) -> None:
            values[:, span] = self.read(span)

        map_threads(copy, self.spans(count_threads(n_jobs)), n_jobs)
        return Table.of(values, self.columns)

    def as_sparse(self) -> sparse.csc_array | None:
        """Return a sparse copy of the values, if they came sparse."""
        if isinstance(self.store, SparseStore):
            return self.store.slice(self.store_rows, self.store_columns)
        if isinstance(self.store, TableStore):
            return self.store.source.take(self.store_rows, self.store_columns).as_sparse()
        return None

    def take(
        self, rows: Indices | Mask | None = None, columns: Indices | Mask | None = None
    ) -> "Table":
        table = self
        if rows is not None:
            known = np.arange(self.n_rows) if self.store_rows is None else self.store_rows
            kept = known[rows]
            table = replace(table, store_rows=kept, n_rows=len(kept))
        if columns is not None:
            chosen = np.arange(self.n_columns)[columns]
            described = tuple(map(self.columns.__getitem__, chosen.tolist()))
            table = replace(table, columns=described, store_columns=self.store_columns[chosen])
        return table

    def join(self, other: "Table") -> "Table":
        """Put another table's columns after ours."""
        return Table.over(JoinedStore(self, other), self.columns + other.columns, self.n_rows)

    def to_pandas(self) -> pd.DataFrame:
        """Return numbers and dates as floats, and categories as pandas categoricals."""
        frame = pd.DataFrame(self.read(), columns=list(self.names))
        for j in np.flatnonzero(self.categorical):
            codes = np.nan_to_num(frame.iloc[:, j].to_numpy(), nan=-1).astype(np.intp)
            frame.isetitem(j, pd.Categorical.from_codes(codes, list(self.columns[j].levels)))
        return frame
