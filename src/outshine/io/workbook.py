"""A sheet of an Excel workbook, as numbered rows of text."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from outshine.core.errors import InputError, find_name, listed
from outshine.core.findings import Finding
from outshine.io import limits
from outshine.io.delimited import Row

_DECIMAL_COMMA = re.compile(r"-?[\d.]+,(\d\d?|\d{4,})")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^<>/]*>')


class Sheet:
    """A sheet by name or by number from 1; by default, the first that holds a table.

    Typed numbers are spelled with `decimal`, to agree with any numbers stored as text.
    """

    separator = None

    def __init__(self, path: Path, wanted: str | int | None, decimal: str | None) -> None:
        limits.check_file(path, limits.MAX_WORKBOOK_BYTES)
        self.findings: list[Finding] = []
        try:
            if zipfile.is_zipfile(path):
                _check_unpacked(path)
            with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
                self.cells = self._choose(book, wanted)
        except (CalamineError, zipfile.BadZipFile, zlib.error, OSError, RuntimeError) as error:
            raise InputError(
                f"{path.name} cannot be read as an Excel workbook: {error}. "
                "If it is a zip archive, unpack it; otherwise save it again, without a password."
            ) from error
        self.decimal = decimal or "."
        first_cells = (cell for _, row in islice(self, 200) for cell in row)
        if decimal is None and any(map(_DECIMAL_COMMA.fullmatch, first_cells)):
            self.decimal = ","

    def __iter__(self) -> Iterator[Row]:
        if self.cells.start is not None:
            for line, row in enumerate(self.cells.iter_rows(preserve_errors=True), 1):
                yield line, [_text(cell, self.decimal) for cell in row]

    def _choose(self, book: CalamineWorkbook, wanted: str | int | None) -> CalamineSheet:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if wanted is not None:
            names = [sheet.name for sheet in sheets]
            numbered = {str(number): name for number, name in enumerate(names, 1)}
            name = str(wanted) if wanted in names else numbered.get(str(wanted), str(wanted))
            return _load(book, find_name(name, names, "sheet"))
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        if not visible:
            raise InputError("The workbook has no visible sheet of cells. Name one with --sheet.")
        tables = (s for name in visible if (s := _load(book, name)).width > 1 and s.height > 2)
        cells = next(tables, None) or _load(book, visible[0])
        if others := listed(name for name in visible if name != cells.name):
            message = f"Read the sheet {cells.name!r}, not {others}. Choose another with --sheet."
            self.findings.append(Finding("sheet", None, message))
        return cells


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    cells = book.get_sheet_by_name(name, load_merged_cells=False)
    limits.check_shape(f"The sheet {name!r}", cells.height, cells.width, limits.MAX_WORKBOOK_CELLS)
    return cells


def _check_unpacked(path: Path) -> None:
    """A sheet loads as one rectangle, so a single far-off cell can ask for all the memory."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(f"{path.name}, unpacked,", size, limits.MAX_WORKBOOK_BYTES)
        for name in archive.namelist():
            if "worksheets/" not in name or not name.endswith(".xml"):
                continue
            n_rows = n_columns = 0
            with archive.open(name) as xml:
                while block := xml.read(2**22):
                    if filled := _FILLED_CELL.findall(block):
                        n_rows = max(n_rows, int(filled[-1][1][:9]))
                        n_columns = max(n_columns, *map(_column_number, {c for c, _ in filled}))
                    sheet = f"A sheet of {path.name}, out to its farthest cell,"
                    limits.check_shape(sheet, n_rows, n_columns, limits.MAX_WORKBOOK_CELLS)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[:4][::-1]))


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    return str(cell).replace("\0", "")
