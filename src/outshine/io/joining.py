"""Joining a sample sheet to a table, on an identifier."""

import hashlib
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from outshine.core.arrays import Indices
from outshine.core.errors import InputError, listed
from outshine.core.findings import Finding
from outshine.data.convert import as_text, is_placeholder
from outshine.data.table import Table
from outshine.io.source_table import SourceTable
from outshine.io.turning import holds_identifiers

MAX_KEY_PLACE = 20  # an identifier made of numbers is looked for among so many columns


def join_sheet(
    first: SourceTable, sheet: SourceTable, on: str | None = None, targets: Collection[str] = ()
) -> SourceTable:
    """Add the sheet's columns to `first`, whose rows all stay, in order; unmatched ones get gaps.

    By default the identifier is the one column that both have and that tells the sheet's rows
    apart. A column that `first` has too is not taken.
    """
    targets = [sheet.find(name) for name in targets if sheet.has(name)]
    if both := [name for name in targets if first.has(name)]:
        raise InputError(
            f"{listed(both)} is in both {first.name} and {sheet.name}. Remove it from the first, "
            "or leave out the second file."
        )
    key, their_key = _identifiers(first, sheet, on, targets)
    ours, theirs = _keys(first, key), _keys(sheet, their_key).dropna()
    wanted = [name for name in sheet.table.names if name != their_key and name not in sheet.unnamed]
    doubled = [name for name in wanted if name in first.table.position]
    varying = _varying(sheet, their_key, theirs, targets)
    names = [name for name in wanted if name not in doubled and name not in varying]
    distinct = theirs.drop_duplicates()
    if first.column(key)[0].kind != sheet.column(their_key)[0].kind:
        ours, distinct = _unpadded(ours), _unpadded(distinct)
    rows = np.append(distinct.index, -1)[pd.Index(distinct).get_indexer(ours)]
    if (unmatched := rows < 0).all():
        raise InputError(
            f"No value of {key!r} in {first.name} ({listed(ours[:3])}) is in {sheet.name} "
            f"({listed(theirs[:3])}). Name the identifier that they share with --on."
        )
    message = f"Took {listed(targets or names)} from {sheet.name}, matching rows on {key!r}."
    if unmatched.any():
        message += (
            f" {unmatched.sum():,} of {len(rows):,} rows have no match there and so no "
            f"target, the first at {first.place(int(unmatched.argmax()))}."
        )
    if doubled:
        message += f" Both tables have {listed(doubled)}; the first's values are used."
    if varying:
        message += f" Not taken: {listed(varying)}, with several values for one identifier."
    taken = set(names)
    inherited = [f for f in sheet.findings if f.column is None or f.column in taken]
    inherited = [replace(f, message=f"{sheet.name}: {f.message}") for f in inherited]
    ours_read, theirs_read = first.reading, sheet.reading
    return replace(
        first,
        table=first.table.join(_matched(sheet.table, names, rows)),
        checksum=lambda: hashlib.sha256((first.checksum() + sheet.checksum()).encode()).hexdigest(),
        findings=(*first.findings, *inherited, Finding("joined", key, message)),
        censored={**first.censored, **{n: c for n, c in sheet.censored.items() if n in taken}},
        reading=replace(
            ours_read,
            texts=(*ours_read.texts, *(name for name in theirs_read.texts if name in taken)),
            formats={**theirs_read.formats, **ours_read.formats},
            gap_codes=tuple(dict.fromkeys(ours_read.gap_codes + theirs_read.gap_codes)),
            keys=(key, their_key),
            sheet_columns=tuple(names),
        ),
        key=key,
    )


def names_the_header(sheet: SourceTable, header: Collection[str], on: str | None) -> bool:
    """Whether a column of the sheet lists the names in another table's header."""
    name = sheet.find(on) if on and sheet.has(on) else _best_match(sheet, header)
    if not holds_identifiers(header, set(_keys(sheet, name).dropna())):
        return False
    # Samples 1, 2, 3 may meet channels 1, 2, 3 by chance.
    return bool(sheet.column(name)[0].levels) or name not in header or next(iter(header)) != name


def _identifiers(
    first: SourceTable, sheet: SourceTable, on: str | None, targets: Collection[str]
) -> tuple[str, str]:
    """Name the identifier in each table. One that has no name of its own is found by its values."""
    if first.key is not None and not (on and first.has(on) and first.find(on) != first.key):
        named = on is not None and sheet.has(on)
        return first.key, sheet.find(str(on)) if named else _best_match(
            sheet, _keys(first, first.key)
        )
    if on is not None and first.has(on) == sheet.has(on):
        return first.find(on), sheet.find(on)
    shared = [name for name in sheet.table.names if name not in targets and first.has(name)]
    shared = [name for name in shared if not _is_row_counter(sheet, name)]
    shared = [name for name in shared if _keys(sheet, name).dropna().is_unique] or shared
    if len(shared) > 1 and sheet.table.n_rows > 2:  # measurements may all differ too
        shared = [name for name in shared if sheet.column(name)[0].levels] or shared
    if on is None and len(shared) == 1:
        return first.find(shared[0]), shared[0]
    if on is None and shared:
        raise InputError(
            f"{first.name} and {sheet.name} could be matched on {listed(shared)}. "
            "Name the column with --on."
        )
    for one, other in ((first, sheet), (sheet, first)):
        unnamed = [name for name in one.unnamed[:1] if one.column(name)[0].levels]
        if name := next(iter(unnamed), None) if on is None else one.has(on) and one.find(on):
            match = _best_match(other, _keys(one, name))
            return (name, match) if one is first else (match, name)
    raise InputError(
        f"{first.name} and {sheet.name} share no identifier. Name the column with --on."
    )


def _best_match(opened: SourceTable, keys: Collection[str]) -> str:
    """Name the column that holds most of the keys: a text column, or one of the first."""
    wanted = set(keys)
    names = [c.name for j, c in enumerate(opened.table.columns) if c.levels or j < MAX_KEY_PLACE]
    names = [name for name in names if not _is_row_counter(opened, name)] or names
    return max(names, key=lambda name: len(wanted.intersection(_keys(opened, name).dropna())))


def _is_row_counter(opened: SourceTable, name: str) -> bool:
    """An unnamed 0, 1, 2 is only the order that the rows were saved in."""
    column, values = opened.column(name)
    return is_placeholder(name) and not column.levels and bool(np.all(np.diff(values) == 1))


def _keys(opened: SourceTable, name: str) -> pd.Series:
    table = opened.table.take(columns=np.array([opened.table.position[name]]))
    return as_text(table.to_pandas()[name]).to_pandas().astype(object)


def _unpadded(keys: pd.Series) -> pd.Series:
    """Match 007 with the 7 that a spreadsheet made of it, unless that would merge two keys."""
    bare = keys.str.replace(r"^0+(\d+)$", r"\1", regex=True)
    return bare if bare.nunique() == keys.nunique() else keys


def _varying(sheet: SourceTable, key: str, keys: pd.Series, targets: Collection[str]) -> list[str]:
    """Name the columns that differ between rows of one identifier. A target may not."""
    repeated = keys[keys.duplicated(keep=False)]
    rows = repeated.index.to_numpy()
    earlier = rows[np.unique(repeated, return_index=True)[1]][pd.factorize(repeated, sort=True)[0]]
    later_values, earlier_values = (sheet.table.take(part).read() for part in (rows, earlier))
    differs = (later_values != earlier_values) & ~(
        np.isnan(later_values) & np.isnan(earlier_values)
    )
    for name in targets:
        if len(clashes := np.flatnonzero(differs[:, sheet.table.position[name]])):
            at = clashes[0]
            raise InputError(
                f"{key} {repeated.iloc[at]!r} has two different targets in {sheet.name} "
                f"({sheet.place(earlier[at])} and {sheet.place(rows[at])}). Keep one, or name "
                "another identifier with --on."
            )
    return [sheet.table.names[j] for j in np.flatnonzero(differs.any(axis=0))]


def _matched(sheet: Table, names: list[str], rows: Indices) -> Table:
    part = sheet.take(rows, np.array([sheet.position[name] for name in names], dtype=int))
    values = part.read()
    values[rows < 0] = np.nan
    return Table.of(values, part.columns)
