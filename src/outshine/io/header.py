"""Which row names the columns, and what the columns are called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from outshine.core.errors import InputError
from outshine.core.spreadsheet import restored
from outshine.data.cells.gaps import MISSING
from outshine.io.delimited import Row

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_PROSE = re.compile(r"^[#*]|:( |$)|\uff1a|\S+ \S+ \S+")
_BRACKETED = re.compile(r"[(\[][^+]*[)\]]")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def find_header(sample: Sequence[Row]) -> int:
    """Return the header's place among a file's first filled rows, whose cells are stripped.

    Titles, comments and group labels name few of the columns that the later rows use.
    """
    rows = [cells for _, cells in sample]
    used = sorted({j for cells in rows[len(rows) // 2 :] for j, cell in enumerate(cells) if cell})

    def unnamed(cells: list[str], columns: list[int]) -> int:
        return sum(j >= len(cells) or not cells[j] for j in columns)

    def complete(cells: list[str]) -> bool:
        is_comment = cells[0].startswith(("# ", "##"))
        return not is_comment and not unnamed(cells, used[1:])  # an index column has no name

    likely = (
        i for i, cells in enumerate(rows) if complete(cells) or 2 * unnamed(cells, used) < len(used)
    )
    first = next(likely, 0)
    if not complete(rows[first]) and any(map(is_number, rows[-1])):
        for i in likely:
            if complete(rows[i]):
                wordy = not any(is_number(c) or c in MISSING for c in rows[i] if c)
                return i if wordy else first
    return first


def check_header(name: str, line: int, header: Sequence[str]) -> None:
    """Refuse repeated names, and a first row of data. Wavelengths and counters run in order."""
    named = [cell for cell in header if cell]
    numbers = [float(cell.replace(",", ".")) for cell in named if is_number(cell)]
    in_order = len({a < b for a, b in pairwise(numbers)}) < 2
    # Gene numbers and masses can be names, but negative or repeated numbers are data.
    like_data = min(numbers, default=0) < 0 or len(set(numbers)) < len(numbers)
    if len(numbers) >= (0.75 if like_data else 1) * len(header) and not in_order:
        raise InputError(
            f"Line {line} of {name} holds numbers where the columns' names should be. "
            "Add a header row; if these are the names, start each with a letter."
        )
    for repeated, times in Counter(named).items():
        if times > 1:
            first, second, *_ = (j for j, cell in enumerate(header, 1) if cell == repeated)
            raise InputError(
                f"Columns {first} and {second} of {name} are both called {repeated!r} "
                f"(line {line}). Rename one."
            )


def is_units_row(cells: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row holds only short words over numbers, and brackets or nothing over text."""
    n_units = 0
    for j, cell in enumerate(cells):
        if cell in ("", "-"):
            continue
        if 2 * sum(is_number(row[j]) for row in below) > len(below):
            if cell in MISSING or len(cell) > 12 or re.match(r"[-+<>.(]*\d", cell):
                return False
            n_units += 1
        elif not _BRACKETED.fullmatch(cell):
            return False
    return n_units > 0 and len(cells) > 1


def is_names_row(cells: Sequence[str], below: Sequence[Sequence[str]], *, unique: bool) -> bool:
    """Whether a row holds words, not all alike, over every column of numbers.

    A failed measurement leaves words too, but repeats them, or has few beside its identifier.
    """
    words = [c for j, c in enumerate(cells) if 2 * sum(is_number(r[j]) for r in below) > len(below)]
    if len(set(words)) < 2 or any(not word[:1].isalpha() or word in MISSING for word in words):
        return False
    return not unique or (len(set(words)) == len(words) >= min(4, len(cells)))


def is_note(cells: Sequence[str], width: int) -> bool:
    """Whether a row below a table this wide is a remark, and not a row with gaps."""
    if len(cells) >= width and (width < 3 or (cells[width - 1] and cells[width - 2])):
        return False
    filled = [cell for cell in map(str.strip, cells) if cell]
    if width < 2 or any(map(is_number, filled)):
        return False
    is_prose = _PROSE.search(filled[0]) is not None
    if len(cells) < width:
        return len(cells) == 1 or (is_prose and 2 * len(cells) <= width)
    return is_prose and len(filled) == 1


def clean_name(cell: str) -> str:
    return unicodedata.normalize("NFC", restored(cell.strip()).replace("\xa0", " "))
