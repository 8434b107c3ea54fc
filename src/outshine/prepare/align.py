"""Makes a second table speak the codes of the first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import InputError, listed
from outshine.data.copies import find_copies
from outshine.data.table import Column, Table
from outshine.data.target import Classes, Target, label_texts

_HOLDS = {"number": "numbers", "date": "dates", "category": "text"}


@dataclass(frozen=True, eq=False)
class RecodedStore:
    """A table with other codes for its categories. The last code of each is that of a gap."""

    table: Table
    codes: Mapping[int, Floats]

    def read(self, rows: Indices | None, columns: Indices) -> Floats:
        block = self.table.take(rows, columns).read()
        for k, j in enumerate(columns.tolist()):
            if j in self.codes:
                block[:, k] = self.codes[j][np.nan_to_num(block[:, k], nan=-1).astype(np.intp)]
        return block


def align_table(table: Table, wanted: Sequence[Column]) -> Table:
    """Return the columns `wanted`, by name. A level that they do not have reads as a gap."""
    if absent := [column.name for column in wanted if column.name not in table.position]:
        raise InputError(f"There is no column {listed(absent)}. Add it, or drop it with --drop.")
    table = table.take(columns=np.array([table.position[column.name] for column in wanted]))
    codes = {}
    for j, (ours, theirs) in enumerate(zip(wanted, table.columns, strict=True)):
        if ours.kind == theirs.kind == "category":
            codes[j] = np.append(_places(theirs.levels, ours.levels), np.nan)
        elif ours.kind != theirs.kind and not np.isnan(table.column(j)).all():
            raise InputError(
                f"{ours.name!r} holds {_HOLDS[theirs.kind]}, but {_HOLDS[ours.kind]} in the first "
                "table. Make them agree, or drop it with --drop."
            )
    return Table.over(RecodedStore(table, codes), wanted, table.n_rows)


def align_target(column: Column, values: Floats, known: Target) -> Target:
    if not isinstance(known, Classes) and column.kind != "category":
        return replace(known, values=values)
    distinct, codes = np.unique(values, return_inverse=True)
    labels = label_texts(column, distinct)
    if isinstance(known, Classes):
        places = _places(labels, known.classes)
    else:
        places = np.array([key if isinstance(key, float) else np.nan for key in map(_key, labels)])
    if unknown := [label for label, place in zip(labels, places, strict=True) if np.isnan(place)]:
        raise InputError(
            f"The target {known.name!r} holds {listed(unknown)}, unlike anything in the first "
            "table. Correct those rows, or leave them out."
        )
    return replace(known, values=places[codes])


def _places(labels: Sequence[str], known: Sequence[str]) -> Floats:
    exact = {label: place for place, label in enumerate(known)}
    loose = {_key(label): place for place, label in enumerate(known)}
    places = [exact.get(label, loose.get(_key(label), np.nan)) for label in labels]
    return np.array(places, dtype=np.float64)


def _key(label: str) -> float | str:
    """One gap makes pandas spell the code 1 as 1.0."""
    try:
        return float(label)
    except ValueError:
        return label


def find_seen_rows(table: Table, known: Table) -> Mask:
    """Mark the rows of an aligned table that `known` has too, unless chance explains them."""
    both = Table.over(StackedStore(known, table), table.columns, known.n_rows + table.n_rows)
    labels = find_copies(both)
    if labels is None:
        return np.zeros(table.n_rows, dtype=bool)
    return np.isin(labels[known.n_rows :], labels[: known.n_rows])


@dataclass(frozen=True, eq=False)
class StackedStore:
    top: Table
    bottom: Table

    def read(self, rows: Indices | None, columns: Indices) -> Floats:
        block = np.vstack([part.take(columns=columns).read() for part in (self.top, self.bottom)])
        return np.asfortranarray(block if rows is None else block[rows])
