"""A new table's cells, read as columns whose kind, levels and format are already known."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outshine.core.arrays import Floats, Mask
from outshine.data.cells.dates import parse_clock, parse_dates
from outshine.data.cells.formats import CellFormat
from outshine.data.cells.gaps import NULL, is_vague, without_remarks
from outshine.data.cells.levels import level_codes
from outshine.data.cells.numerals import matches, read_numbers, with_plain_signs
from outshine.data.cells.reader import BOUND, CellReader, normalised, truth_values
from outshine.data.cells.units import split_units
from outshine.data.table import Column


def read_known(column: Column, cells: pa.Array, reader: CellReader) -> tuple[Floats, Mask]:
    """Return the values, and which cells hold something that is neither a value nor a gap."""
    if column.kind == "category":
        values = level_codes(normalised(pc.utf8_trim_whitespace(cells), "NFC"), column.levels)
        return values, np.isnan(values) & ~find_gaps(cells, reader)
    form = reader.known.get(column.name, CellFormat())
    cells = without_remarks(reader.gaps.nulled(cells))
    cells = normalised(pc.if_else(is_vague(cells), NULL, cells), "NFKC")
    if column.kind == "date":
        values = parse_dates(column.name, cells, reader.day_first, form)[0]
    else:
        values = _numbers(column.name, cells, reader, form.unit)
    unread = np.isnan(values) & cells.is_valid().to_numpy(zero_copy_only=False)
    if form.has_strays:  # words were gaps in the first table too
        unread &= matches(cells, r"^\W*\d")
    return values, unread


def find_gaps(cells: pa.Array, reader: CellReader) -> Mask:
    """Mark the gaps in a column of text."""
    return without_remarks(reader.without_gaps(cells)).is_null().to_numpy(zero_copy_only=False)


def _numbers(name: str, cells: pa.Array, reader: CellReader, unit: str) -> Floats:
    notation = reader.notation_of(name)
    if not matches(cells, r"[^-+\d.,eE]|.-$").any() and unit != "%":
        return read_numbers(name, cells, notation)[0]
    bare = with_plain_signs(pc.replace_substring_regex(cells, BOUND, ""))
    numbers, units = split_units(bare)
    # A bare number is in the first table's unit, but 0.05 is not 0.05%.
    fits = matches(units, rf"^\Q{unit}\E$" if unit == "%" else rf"^(\Q{unit}\E)?$")
    values = read_numbers(name, pc.if_else(fits, numbers, NULL), notation)[0]
    for pattern, direction in (("^>[^=]", np.inf), ("^<[^=]", -np.inf)):
        beyond = matches(cells, pattern)
        values[beyond] = np.nextafter(values[beyond], direction)
    for other in (truth_values(cells), parse_clock(cells)):
        values = np.where(np.isnan(values), other, values)
    return values
