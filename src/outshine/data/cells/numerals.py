"""Text as numbers, exactly, with a decimal point or a decimal comma."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import InputError

OTHER_MARK = {".": ",", ",": "."}
# The letters of all common scripts. RE2 takes milliseconds to compile \pL, and does so each call.
LETTERS = r"A-Za-z\x{b5}\x{c0}-\x{1fff}\x{3040}-\x{d7ff}"
_FALSE = pa.scalar(False)
_PLAIN = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"
EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}(([{other} ']\d{{2,3}})*[{other} ']\d{{3}})([{mark}]\d*)?$"
_NEGATIVES = (r"^\(([^-+].*)\)$", r"^([^-+].*[\d.,])-$")


@dataclass(frozen=True)
class Notation:
    """A table's decimal mark. It is `certain` if the user or some cell, such as 0,5, shows it.

    Where `points_in_doubt`, as between semicolons, 1.234 is as likely to be 1234. Between tabs it
    is taken as it stands, and kept as `doubtful` for the user's eye.
    """

    mark: str = "."
    certain: bool = False
    points_in_doubt: bool = False
    doubtful: str = ""


def matches(cells: pa.Array, pattern: str) -> Mask:
    found = pc.coalesce(pc.match_substring_regex(cells, pattern), _FALSE)
    return found.to_numpy(zero_copy_only=False)


def plain_numbers(cells: pa.Array, mark: str) -> Floats:
    """Return the nearest float to each plain number, and NaN for every other cell."""
    if mark == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    try:
        cells[:1000].cast(pa.float64())  # a failing cast is slow, so try a little first
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        numbers = pc.if_else(pc.match_substring_regex(cells, _PLAIN), cells, None).cast("float64")
    return numbers.to_numpy(zero_copy_only=False, writable=True)


def table_notation(cells: pa.Array, separator: str | None) -> Notation:
    """Settle the decimal mark from a table's first cells."""
    votes = _votes(cells)
    mark = max(votes, key=votes.__getitem__)
    if votes[mark] and (separator or mark == ","):  # in a sheet, points come from typed numbers
        return Notation(mark, certain=True)
    if separator in (None, ",", ";"):
        return Notation(points_in_doubt=separator == ";")
    points = cells.filter(matches(cells, EITHER_WAY) & ~matches(cells, ","))
    return Notation(doubtful=points[0].as_py() if len(points) else "")


def with_plain_signs(cells: pa.Array) -> pa.Array:
    """Spell typographers' and accountants' negatives, such as (2.5) and 2.5-, as -2.5."""
    cells = pc.replace_substring(cells, "−", "-")
    if matches(cells, r"^\(|-$").any():
        for pattern in _NEGATIVES:
            cells = pc.replace_substring_regex(cells, pattern, r"-\1")
    return cells


def read_numbers(name: str, cells: pa.Array, notation: Notation) -> tuple[Floats, str]:
    """Read one column, with thousands marks too. Also return its decimal mark."""
    mark = _column_mark(name, cells, notation)
    values = _numbers(cells, mark)
    unread = np.isnan(values) & matches(cells, "[.,]")
    if unread.any():
        values[unread] = _numbers(cells.filter(unread), OTHER_MARK[mark])
    return values, mark


def _numbers(cells: pa.Array, mark: str) -> Floats:
    other = OTHER_MARK[mark]
    grouped = matches(cells, _GROUPED.format(mark=mark, other=other))
    if grouped.any():
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, f"[{other} ']", ""), cells)
    return plain_numbers(cells, mark)


def _votes(cells: pa.Array) -> dict[str, int]:
    """Count the cells that are a number with only one of the marks."""
    cells = cells.filter(matches(cells, r"^[-+\d.,eE ']*[.,][-+\d.,eE]*$"))
    point, comma = (~np.isnan(_numbers(cells, mark)) for mark in ".,")
    return {".": int(np.sum(point & ~comma)), ",": int(np.sum(comma & ~point))}


def _column_mark(name: str, cells: pa.Array, notation: Notation) -> str:
    if notation.certain and not _holds(cells, OTHER_MARK[notation.mark]):
        return notation.mark
    votes = _votes(cells)
    if votes["."] != votes[","]:
        return max(votes, key=votes.__getitem__)
    doubtful = matches(cells, EITHER_WAY)
    if notation.certain or not doubtful.any():
        return notation.mark
    example = cells[doubtful.argmax()].as_py()
    if "." in example and not notation.points_in_doubt and not _holds(cells, ","):
        return "."
    thousands = example.replace(",", "").replace(".", "")
    raise InputError(
        f"{example!r} in column {name!r} could be {example.replace(',', '.')} or {thousands}, and "
        "no other number shows which. Name the decimal mark: --decimal . or --decimal ,"
    )


def _holds(cells: pa.Array, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, mark)).as_py())
