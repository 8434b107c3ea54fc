"""Columns of a new table, read as those of the first were. Every row is kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import InputError, listed
from outshine.core.findings import Finding
from outshine.data.cells.dates import is_far, since_1970
from outshine.data.cells.gaps import with_gaps
from outshine.data.cells.known import find_gaps, read_known
from outshine.data.cells.levels import level_codes
from outshine.data.cells.numerals import Notation
from outshine.data.cells.reader import CellReader
from outshine.data.convert import condensed
from outshine.data.table import Column, Table
from outshine.io.cutting import ColumnExtract, as_strings, read_extract
from outshine.io.opening import cell_reader, with_index
from outshine.results.reading import Reading


@dataclass(frozen=True, eq=False)
class ReadColumns:
    """`reasons` says for each row why it cannot be read, or is "". `unseen` marks the rows with a
    level that the first table did not have, which reads as a gap."""

    table: Table
    reasons: np.ndarray[Any, Any]
    unseen: Mask
    findings: tuple[Finding, ...]


def reread(cut: ColumnExtract, columns: Sequence[Column], reading: Reading) -> ReadColumns:
    reader, values = _reader(cut, reading), np.empty((cut.n_rows, len(columns)), order="F")
    reasons, unseen = np.full(cut.n_rows, "", dtype=object), np.zeros(cut.n_rows, dtype=bool)
    findings = []
    for j, column in enumerate(columns):
        values[:, j], unread = _read(column, cut.columns[column.name], reader)
        if not unread.any():
            continue
        texts = as_strings(cut.columns[column.name]).filter(unread)
        if column.kind == "category":
            unseen |= unread
            what = "a level of the first table"
        else:
            unit = reader.known[column.name].unit if column.name in reader.known else ""
            what = (
                "a date" if column.kind == "date" else f"a number in {unit}" if unit else "a number"
            )
            reasons[unread] = [
                f"{column.name!r} holds {t!r:.40}, not {what}" for t in texts.to_pylist()
            ]
        message = (
            f"{column.name!r} is not {what} in {unread.sum():,} of {cut.n_rows:,} rows "
            f"({listed(texts.unique()[:3].to_pylist())})."
        )
        findings.append(Finding("unread-cells", column.name, message))
    table = Table.of(values, columns)
    numeric = np.array([column.kind == "number" for column in columns], dtype=bool)
    masks = {code.number: np.isin(table.names, code.columns) for code in reading.gap_codes}
    table = with_gaps(table, masks | dict.fromkeys(reader.gaps.numbers, numeric))
    return ReadColumns(table, reasons, unseen, tuple(condensed(findings)))


def gap_flags(cut: ColumnExtract, names: Sequence[str], reading: Reading) -> Table:
    """Compute these of the reading's `gap_flags`: 1 where the source column has a gap."""
    reader, values = _reader(cut, reading), np.empty((cut.n_rows, len(names)), order="F")
    for j, name in enumerate(names):
        values[:, j] = find_gaps(as_strings(cut.columns[reading.gap_flags[name]]), reader)
    return Table.of(values, [Column(name) for name in names])


def read_joined(
    source: Any,
    needed: Sequence[str],
    carried: Sequence[str],
    reading: Reading,
    sample_sheet: Any = None,
    **options: Any,
) -> ColumnExtract:
    """Like `read_extract`, but columns that came from a sample sheet may come from one again."""
    options["transpose"] = reading.transpose
    if sample_sheet is None:
        from_sheet = [name for name in needed if name in reading.sheet_columns]
        own = [name for name in needed if name not in from_sheet]
        cut = read_extract(source, own, [*carried, *from_sheet], **options)
        if absent := [name for name in from_sheet if name not in cut.columns]:
            raise InputError(
                f"The table lacks {listed(absent)}, which came from a sample sheet. Give the new "
                "rows' sheet with --target-file, or add the columns."
            )
        return cut
    if reading.keys is None:
        raise InputError("This selection was made from one table. Leave out the second.")
    key, sheet_key = reading.keys
    from_sheet = [name for name in needed if name in reading.sheet_columns]
    own = [name for name in needed if name not in from_sheet]
    cut = read_extract(
        source, own if reading.transpose else [key, *own], [key, *carried], **options
    )
    sheet = read_extract(with_index(sample_sheet), [sheet_key, *from_sheet])
    theirs = pd.Series(sheet.text(sheet_key), dtype=object).dropna()
    if key not in cut.columns:
        raise InputError(f"The table has no column {key!r} to match the second table's rows on.")
    if not theirs.is_unique:
        twice = theirs[theirs.duplicated()].iloc[0]
        raise InputError(f"{sheet_key} {twice!r} is in the second table twice. Keep one.")
    places = level_codes(pa.array(cut.text(key), pa.string()), theirs.tolist())
    rows = pa.array(theirs.index).take(pa.array(places, from_pandas=True).cast(pa.int64()))
    joined = {name: sheet.columns[name].take(rows) for name in from_sheet}
    findings = cut.findings
    if n_unmatched := rows.null_count:
        message = (
            f"{n_unmatched:,} of {cut.n_rows:,} rows are not in the second table, and have gaps "
            f"in {listed(from_sheet)}."
        )
        findings += (Finding("joined", key, message),)
    spelled = cut.spelled | sheet.spelled.intersection(from_sheet)
    return replace(cut, columns={**cut.columns, **joined}, spelled=spelled, findings=findings)


def _reader(cut: ColumnExtract, reading: Reading) -> CellReader:
    """The new table's own decimal mark holds where it shows one, and otherwise the first's."""
    reader = cell_reader(reading)
    reader.notation = cut.notation
    mark = reading.decimal or reading.found_decimal
    if mark and not cut.notation.certain and mark != cut.separator:
        reader.notation = Notation(mark, certain=True)
    return reader


def _read(column: Column, cells: pa.Array, reader: CellReader) -> tuple[Floats, Mask]:
    kind, nothing = cells.type, np.zeros(len(cells), dtype=bool)
    is_number = pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)
    if column.kind == "number" and is_number:
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), nothing
    if column.kind == "number" and pa.types.is_duration(kind):
        return cells.to_pandas().dt.total_seconds().to_numpy(), nothing
    if column.kind == "date" and pa.types.is_timestamp(kind):
        values, unread = since_1970(cells.to_pandas()), nothing
    else:
        values, unread = read_known(column, as_strings(cells), reader)
    return np.where(is_far(values), np.nan, values) if column.kind == "date" else values, unread
