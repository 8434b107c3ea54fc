"""Taking the target from a second table, matched on an identifier."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd

from outshine.core.errors import InputError, listed
from outshine.core.findings import Finding
from outshine.data.convert import as_text
from outshine.data.table import Table
from outshine.io.source_table import SourceTable


def join_target(
    first: SourceTable, other: SourceTable, target: str, on: str | None = None
) -> SourceTable:
    """Add `other`'s target to `first`, whose rows all stay, in order; unmatched ones get a gap.

    By default the identifier is the one column that both have and that tells `other`'s rows apart.
    """
    if (target := other.find(target)) in first.table.position:
        raise InputError(
            f"{target!r} is in both {first.name} and {other.name}. Remove it from the first, "
            "or leave out the second file."
        )
    on = on or _identifier(first, other, target)
    key = first.find(on)
    ours, theirs = _keys(first, key), _keys(other, other.find(on)).dropna()
    column, values = other.column(target)
    distinct = pd.DataFrame({"key": theirs, "value": values[theirs.index]}).drop_duplicates()["key"]
    if len(twice := distinct[distinct.duplicated(keep=False)].sort_values(kind="stable")):
        raise InputError(
            f"{on} {twice.iloc[0]!r} has two different targets in {other.name} "
            f"({' and '.join(map(other.place, twice.index[:2]))}). Keep one, or name another "
            "identifier with --on."
        )
    if first.column(key)[0].kind != other.column(other.find(on))[0].kind:
        ours, distinct = _unpadded(ours), _unpadded(distinct)
    rows = pd.Index(distinct).get_indexer(ours)
    if (unmatched := rows < 0).all():
        raise InputError(
            f"No value of {key!r} in {first.name} ({listed(ours[:3])}) is in {other.name} "
            f"({listed(theirs[:3])}). Name the identifier that they share with --on."
        )
    message = f"Took {target!r} from {other.name}, matching rows on {key!r}."
    if unmatched.any():
        message += (
            f" {unmatched.sum():,} of {len(rows):,} rows have no match there and so no "
            f"target, the first at {first.place(int(unmatched.argmax()))}."
        )
    joined = Table.of(np.append(values[distinct.index], np.nan)[rows, None], [column])
    inherited = [f for f in other.findings if f.column in (target, None)]
    inherited = [replace(f, message=f"{other.name}: {f.message}") for f in inherited]
    return replace(
        first,
        table=first.table.join(joined),
        sha256=hashlib.sha256((first.sha256 + other.sha256).encode()).hexdigest(),
        findings=(*first.findings, *inherited, Finding("joined", key, message)),
        censored={**first.censored, **{n: c for n, c in other.censored.items() if n == target}},
    )


def _identifier(first: SourceTable, other: SourceTable, target: str) -> str:
    ours = {name.casefold() for name in first.table.names}
    shared = [name for name in other.table.names if name != target and name.casefold() in ours]
    shared = [name for name in shared if not _is_row_counter(other, name)]
    shared = [name for name in shared if _keys(other, name).dropna().is_unique] or shared
    if len(shared) != 1:
        found = f"could be matched on {listed(shared)}" if shared else "share no identifier"
        raise InputError(f"{first.name} and {other.name} {found}. Name the column with --on.")
    return shared[0]


def _is_row_counter(opened: SourceTable, name: str) -> bool:
    """An unnamed 0, 1, 2 is only the order that the rows were saved in."""
    column, values = opened.column(name)
    return name in opened.unnamed and not column.levels and bool(np.all(np.diff(values) == 1))


def _keys(opened: SourceTable, name: str) -> pd.Series:
    table = opened.table.take(columns=np.array([opened.table.position[name]]))
    return as_text(table.to_pandas()[name]).to_pandas().astype(object)


def _unpadded(keys: pd.Series) -> pd.Series:
    """Match 007 with the 7 that a spreadsheet made of it, unless that would merge two keys."""
    bare = keys.str.replace(r"^0+(\d+)$", r"\1", regex=True)
    return bare if bare.nunique() == keys.nunique() else keys
