"""A sheet of an Excel workbook, as numbered rows of text."""

import datetime
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from outshine.core.errors import InputError, find_name, listed
from outshine.core.findings import Finding
from outshine.io import limits
from outshine.io.delimited import Row

_DECIMAL_COMMA = re.compile(r"-?[\d.]+,(\d\d?|\d{4,})")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^<>/]*>')
_FORMULA = re.compile(
    rb'<c r="(\w+)"([^<>]*)><f(?: [^<>]*)?(?:/>|>[^<]*</f>)(?:<v ?/>|<v>([^<]*)</v>)?</c>'
)
_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"


class Sheet:
    """A sheet by name or by number from 1; by default, the first that holds a table.

    Typed numbers are spelled with `decimal`, to agree with any numbers stored as text.
    """

    separator = None

    def __init__(self, path: Path, wanted: str | int | None, decimal: str | None) -> None:
        limits.check_file(path, limits.MAX_WORKBOOK_BYTES)
        self.findings: list[Finding] = []
        try:
            uncomputed = _inspect(path) if zipfile.is_zipfile(path) else {}
            with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
                self.cells = self._choose(book, wanted)
        except (
            CalamineError,
            zipfile.BadZipFile,
            zlib.error,
            OSError,
            RuntimeError,
            ElementTree.ParseError,
        ) as error:
            raise InputError(
                f"{path.name} cannot be read as an Excel workbook: {error}. "
                "If it is a zip archive, unpack it; otherwise save it again, without a password."
            ) from error
        if cell := uncomputed.get(self.cells.name):
            raise InputError(
                f"{path.name} has formulas that were never computed, such as in cell {cell}. "
                "Open it in a spreadsheet program, and save it again."
            )
        self.decimal = decimal or "."
        first_cells = (cell for _, row in islice(self, 200) for cell in row)
        if decimal is None and any(map(_DECIMAL_COMMA.fullmatch, first_cells)):
            self.decimal = ","

    def __iter__(self) -> Iterator[Row]:
        """A cell merged down a column stands for each of its rows. One merged across is a title."""
        if self.cells.start is None:
            return
        starting = defaultdict[int, list[tuple[int, int]]](list)
        repeated: dict[int, tuple[int, str]] = {}
        with suppress(MergedCellsNotSupported):
            for (top, left), (bottom, _) in self.cells.merged_cell_ranges:
                starting[top].append((left - self.cells.start[1], bottom))
        rows: Iterator[Sequence[object]] = self.cells.iter_rows(preserve_errors=True)
        for index, row in enumerate(rows):
            texts = [_text(cell, self.decimal) for cell in row]
            for j, bottom in starting.get(index, ()):
                if 0 <= j < len(texts):
                    repeated[j] = bottom, texts[j]
            for j, (bottom, text) in repeated.items():
                texts[j] = text if index <= bottom else texts[j]
            yield index + 1, texts

    def starting_at(self, first: int) -> Iterator[Row]:
        return islice(self, first - 1, None)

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
    try:
        cells = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        cells = book.get_sheet_by_name(name, load_merged_cells=False)
    limits.check_shape(f"The sheet {name!r}", cells.height, cells.width, limits.MAX_WORKBOOK_CELLS)
    return cells


def _inspect(path: Path) -> dict[str, str]:
    """Check the sizes before any cell is loaded. Return, by sheet, a formula with no result."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(f"{path.name}, unpacked,", size, limits.MAX_WORKBOOK_BYTES)
        formulas = {}
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                with archive.open(name) as xml:
                    formulas[Path(name).name] = _scan_sheet(xml, path.name)
        if not any(formulas.values()) or not set(archive.namelist()) >= {_BOOK, _LINKS}:
            return {}
        book, links = (ElementTree.fromstring(archive.read(name)) for name in (_BOOK, _LINKS))
    files = {link.get("Id"): Path(link.get("Target", "")).name for link in links}
    # Libraries that cannot compute write no result or a zero, and ask the next program to do it.
    is_pending = book.find("{*}calcPr[@fullCalcOnLoad]") is not None
    uncomputed = {}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        results = formulas.get(files.get(link, ""), {})
        if cell := results.get("none") or (
            is_pending and "other" not in results and results.get("zero")
        ):
            uncomputed[sheet.get("name", "")] = cell
    return uncomputed


def _scan_sheet(xml: IO[bytes], book: str) -> dict[str, str]:
    """Return a formula's cell for each kind of result that there is: none, zero or other.

    A sheet loads as one rectangle, so a single far-off cell can ask for all the memory.
    """
    n_rows, n_columns, results = 0, 0, dict[str, str]()
    while block := xml.read(2**22):
        if filled := _FILLED_CELL.findall(block):
            n_rows = max(n_rows, int(filled[-1][1][:9]))
            n_columns = max(n_columns, *map(_column_number, {c for c, _ in filled}))
        sheet = f"A sheet of {book}, out to its farthest cell,"
        limits.check_shape(sheet, n_rows, n_columns, limits.MAX_WORKBOOK_CELLS)
        for cell, attributes, value in _FORMULA.findall(block) if b"<f" in block else ():
            is_empty = not value and b't="str"' not in attributes
            kind = "none" if is_empty else "zero" if value == b"0" else "other"
            results.setdefault(kind, cell.decode())
    return results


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
