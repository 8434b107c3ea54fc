"""Taking the target from a second table, matched on an identifier."""

import hashlib
import re
from collections import Counter
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from outshine.core.arrays import Mask
from outshine.core.errors import InputError, find_name, listed
from outshine.core.findings import Finding
from outshine.data.table import Table
from outshine.io.source_table import SourceTable

Keys: TypeAlias = list[str | None]


def join_target(
    opened: SourceTable, other: SourceTable, target: str, on: str | None = None
) -> SourceTable:
    """Add `other`'s target to `opened`, whose rows all stay, in order; unmatched ones get a gap.

    By default the identifier is the one column that both have and that tells `other`'s rows apart.
    """
    target = find_name(target, other.table.position, f"column in {other.name} called")
    if target in opened.table.position:
        raise InputError(
            f"{target!r} is in both {opened.name} and {other.name}. Remove it from the first, "
            "or leave out the second file."
        )
    left, right = _identifiers(opened, other, target, on)
    left_keys, right_keys = _keys(opened, left), _keys(other, right)
    if _kind(opened, left) != _kind(other, right):
        left_keys, right_keys = _unpadded(left_keys), _unpadded(right_keys)
    values = other.table.column(other.table.position[target])
    row_of = _rows_by_key(other, right, right_keys, values.tolist())
    rows = np.array([row_of.get(key, -1) for key in left_keys])
    if (rows < 0).all():
        raise InputError(
            f"No value of {left!r} in {opened.name} ({listed(left_keys[:3])}) is in {other.name} "
            f"({listed(right_keys[:3])}). Name the identifier that they share with --on."
        )
    column = other.table.columns[other.table.position[target]]
    joined = Table.of(np.where(rows < 0, np.nan, values[rows])[:, None], [column])
    inherited = [f for f in other.findings if f.column in (target, None)]
    return replace(
        opened,
        table=opened.table.join(joined),
        sha256=hashlib.sha256((opened.sha256 + other.sha256).encode()).hexdigest(),
        findings=(
            *opened.findings,
            *(replace(f, message=f"{other.name}: {f.message}") for f in inherited),
            Finding("joined", left, _summary(opened, other, target, left, rows < 0)),
        ),
        censored={**opened.censored, **{n: c for n, c in other.censored.items() if n == target}},
    )


def _identifiers(
    opened: SourceTable, other: SourceTable, target: str, on: str | None
) -> tuple[str, str]:
    if on is not None:
        return (
            find_name(on, opened.table.position, f"column in {opened.name} called"),
            find_name(on, other.table.position, f"column in {other.name} called"),
        )
    ours = {name.casefold(): name for name in opened.table.names}
    shared = [
        name
        for name in other.table.names
        if name != target and name.casefold() in ours and not _is_row_counter(other, name)
    ]
    if len(shared) > 1:
        shared = [name for name in shared if _is_unique(_keys(other, name))] or shared
    if len(shared) != 1:
        found = f"could be matched on {listed(shared)}" if shared else "share no identifier"
        raise InputError(f"{opened.name} and {other.name} {found}. Name the column with --on.")
    name = shared[0]
    return name if name in opened.table.position else ours[name.casefold()], name


def _is_row_counter(opened: SourceTable, name: str) -> bool:
    """An unnamed 0, 1, 2 is only the order that the rows were saved in."""
    if name not in opened.unnamed or _kind(opened, name) != "number":
        return False
    return bool(np.all(np.diff(opened.table.column(opened.table.position[name])) == 1))


def _is_unique(keys: Keys) -> bool:
    return all(count == 1 for key, count in Counter(keys).items() if key is not None)


def _kind(opened: SourceTable, name: str) -> str:
    return opened.table.columns[opened.table.position[name]].kind


def _keys(opened: SourceTable, name: str) -> Keys:
    j = opened.table.position[name]
    levels, values = opened.table.columns[j].levels, opened.table.column(j).tolist()
    return [
        None if value != value else levels[int(value)] if levels else repr(value).removesuffix(".0")
        for value in values
    ]


def _unpadded(keys: Keys) -> Keys:
    """Match 007 with the 7 that a spreadsheet made of it, unless that would merge two keys."""
    bare = [key and re.sub(r"^0+(?=\d+$)", "", key) for key in keys]
    return bare if len(set(bare)) == len(set(keys)) else keys


def _rows_by_key(
    other: SourceTable, name: str, keys: Keys, targets: list[float]
) -> dict[str | None, int]:
    row_of: dict[str | None, int] = {}
    for row, key in enumerate(keys):
        if key is not None:
            first = row_of.setdefault(key, row)
            if first != row and repr(targets[first]) != repr(targets[row]):
                raise InputError(
                    f"{name} {key!r} has two different targets in {other.name} "
                    f"({other.place(first)} and {other.place(row)}). Keep one, or name another "
                    "identifier with --on."
                )
    return row_of


def _summary(
    opened: SourceTable, other: SourceTable, target: str, key: str, unmatched: Mask
) -> str:
    message = f"Took {target!r} from {other.name}, matching rows on {key!r}."
    if unmatched.any():
        message += (
            f" {unmatched.sum():,} of {len(unmatched):,} rows have no match there and so no "
            f"target, the first at {opened.place(int(unmatched.argmax()))}."
        )
    return message
