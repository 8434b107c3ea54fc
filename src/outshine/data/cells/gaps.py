"""Words and numbers that stand for a missing value."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outshine.core.arrays import Floats, Indices, Mask
from outshine.data.cells.numerals import LETTERS, matches
from outshine.data.table import Table

# Letter case counts: "Na" is sodium and "Nan" is a name.
MISSING = frozenset(
    {"", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "-nan", "NaT", "<NA>"}
    | {"NULL", "null", "\\N", "?", "#N/A", "#NA", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!"}
    | {"#NAME?", "#NULL!", "#SPILL!", "#CALC!", "0000-00-00", "0000-00-00 00:00:00"}
)
NULL = pa.scalar(None, pa.string())
_VAGUE = pa.array(["none", "missing", "na", "n/a", "nan", "null", ".", "-", "--", "–", "—"])
# Brackets set a remark apart from the data. [Fe] and [NaH] are SMILES.
_REMARK = (
    rf"^[\[<][{LETTERS}][{LETTERS} ./_-]{{3,}}[\]>]$"
    r"|(?i)^\W?not[ _](available|reported|recorded)\W?$"
)


def is_vague(cells: pa.Array) -> pa.Array:
    """Mark words that are gaps among numbers and dates, but can be real levels of a category."""
    return pc.is_in(pc.utf8_lower(cells), _VAGUE)


def without_remarks(cells: pa.Array) -> pa.Array:
    """Make null the cells such as "[Not Available]", which say why there is no value."""
    is_remark = matches(cells, _REMARK)
    return pc.if_else(is_remark, NULL, cells) if is_remark.any() else cells


@dataclass(frozen=True)
class Gaps:
    words: pa.Array
    numbers: tuple[float, ...]
    given: frozenset[str]

    @classmethod
    def adding(cls, extra: Iterable[str | float] = ()) -> "Gaps":
        """The usual spellings and the user's. A number counts however a cell spells it."""
        words = {str(item).strip() for item in extra}
        pattern = r"[-+]?(\d+[.,]?\d*(e[-+]?\d+)?|inf)"
        numbers = {float(w.replace(",", ".")) for w in words if re.fullmatch(pattern, w, re.I)}
        return cls(pa.array(MISSING | words), tuple(sorted(numbers)), frozenset(words))

    def nulled(self, cells: pa.Array) -> pa.Array:
        """Strip the cells, and make null those that spell a gap."""
        cells = pc.utf8_trim_whitespace(cells)
        return pc.if_else(pc.is_in(cells, self.words), NULL, cells)


@dataclass(frozen=True, eq=False)
class GappedStore:
    """Reads some numbers as NaN, each in the columns that its mask marks."""

    table: Table
    masks: Mapping[float, Mask]

    def read(self, rows: Indices | None, columns: Indices) -> Floats:
        block = self.table.take(rows, columns).read()
        for number, mask in self.masks.items():
            if mask[columns].any():
                single = float(np.float32(number)) if abs(number) < 1e6 else number
                same = (block == number) | (block == single)  # float32 holds -999.9 only roughly
                block[same & mask[columns]] = np.nan
        return block


def with_gaps(table: Table, masks: Mapping[float, Mask]) -> Table:
    return Table.over(GappedStore(table, masks), table.columns, table.n_rows) if masks else table
