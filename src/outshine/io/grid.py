"""The rectangle of text cells inside a CSV file or a sheet."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outshine.core.arrays import Indices
from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.io import limits
from outshine.io.delimited import Row, open_delimited
from outshine.io.header import check_header, clean_name, find_header, is_number, is_units_row
from outshine.io.workbook import open_sheet

CHUNK_CELLS = 2**19
SAMPLE_ROWS = 200
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.I)


@dataclass(frozen=True)
class Chunk:
    """Some rows: their line numbers, and their cells in one array, row after row."""

    lines: Indices
    cells: pa.Array

    def pick(self, columns: Indices) -> pa.Array:
        """Return these columns' cells, column after column."""
        width = len(self.cells) // len(self.lines)
        return self.cells.take((columns[:, None] + width * np.arange(len(self.lines))).ravel())


@dataclass
class Grid:
    """`header` is "" for unnamed columns, padding included. `separator` is None for a sheet."""

    name: str
    rows: Iterable[Row]
    separator: str | None
    header: list[str]
    header_line: int
    first_line: int
    findings: list[Finding] = field(default_factory=list)

    def chunks(self) -> Iterator[Chunk]:
        """Read the rows that are not blank, from the start."""
        width = len(self.header)
        max_cells = limits.MAX_TEXT_CELLS if self.separator else limits.MAX_WORKBOOK_CELLS
        rows, n_rows = self._body(), 0
        while True:
            lines, joined = [], []
            for line, row in islice(rows, max(16, CHUNK_CELLS // width)):
                lines.append(line)
                joined.append("\0".join(row))  # far faster to convert than single cells
            if not lines:
                return
            n_rows += len(lines)
            limits.check_shape(self.name, n_rows, width, max_cells)
            yield Chunk(np.array(lines), pc.split_pattern(pa.array(joined), "\0").flatten())

    def _body(self) -> Iterator[Row]:
        width = len(self.header)
        named = [j for j, name in enumerate(self.header) if name]
        last = named[-1]
        for line, cells in self.rows:
            if line < self.first_line or not any(map(str.strip, cells)):
                continue
            if len(cells) != width:
                if len(cells) <= last or any(map(str.strip, cells[width:])):
                    raise self._ragged(line, len(cells))
                cells = cells[:width] + [""] * (width - len(cells))
            repeats = cells[last].strip() == self.header[last] and not is_number(self.header[last])
            if repeats and all(clean_name(cells[j]) == self.header[j] for j in named):
                raise InputError(
                    f"Line {line} of {self.name} repeats the header, as when files are pasted "
                    "together. Delete that line."
                )
            yield line, cells

    def _ragged(self, line: int, n_cells: int) -> InputError:
        cure = (
            "It may have been cut off: complete it or delete it."
            if n_cells < len(self.header)
            else f"Put quotation marks around cells that hold {self.separator!r}."
        )
        cells = "1 cell" if n_cells == 1 else f"{n_cells:,} cells"
        return InputError(
            f"Line {line} of {self.name} has {cells}, but the header (line "
            f"{self.header_line}) has {len(self.header):,}. {cure}"
        )


def file_format(path: Path, sheet: str | int | None) -> Literal["parquet", "workbook", "text"]:
    """Go by a file's first bytes, as exports are often misnamed."""
    limits.check_file(path, limits.MAX_PARQUET_BYTES)
    with path.open("rb") as file:
        start = file.read(5)
    if start[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return "workbook"
    if sheet is not None:
        raise InputError(f"{path.name} is not a workbook, so it has no sheet {sheet!r}. Name none.")
    is_parquet = start == b"PAR1\x15" or path.suffix.lower() in (".parquet", ".pq")
    return "parquet" if is_parquet else "text"


def open_grid(
    path: Path, sheet: str | int | None, encoding: str | None, decimal: str | None
) -> Grid:
    if file_format(path, sheet) == "workbook":
        cells = open_sheet(path, sheet, decimal)
        return _lay_out(path.name, cells, None, list(cells.findings))
    text = open_delimited(path, encoding)
    return _lay_out(path.name, text, text.separator, [])


def gather(picked: Sequence[pa.Array], n_columns: int) -> Iterator[pa.Array]:
    """Turn what `Chunk.pick` gave for each chunk into whole columns."""
    if not n_columns:
        return
    heights = [len(cells) // n_columns for cells in picked]
    for j in range(n_columns):
        yield pa.concat_arrays([c.slice(j * n, n) for c, n in zip(picked, heights, strict=True)])


def is_totals_row(chunk: Chunk) -> bool:
    """Whether the last row starts with a label such as "Total" that no row near it shares."""
    width = len(chunk.cells) // len(chunk.lines)
    last = [cell.strip() for cell in chunk.cells[-width:].to_pylist()]
    j, label = next((j, cell) for j, cell in enumerate(last) if cell)
    if not _TOTAL.fullmatch(label):
        return False
    return [cell.strip() for cell in chunk.pick(np.array([j])).to_pylist()].count(label) == 1


def _lay_out(
    name: str, rows: Iterable[Row], separator: str | None, findings: list[Finding]
) -> Grid:
    sample = _sample(name, rows)
    at = find_header(sample)
    line, header = sample[at][0], [clean_name(cell) for cell in sample[at][1]]
    body = [cells for _, cells in sample[at + 1 :]]
    if not body:
        raise InputError(f"{name} has a header (line {line}) but no rows below it.")
    one_longer = all(len(cells) == len(header) + 1 and cells[0] for cells in body)
    if one_longer and any(cells[-1] for cells in body):
        header.insert(0, "")  # R writes no name for the row names
    check_header(name, line, header)
    if at:
        message = f"Took line {line} as the header, and skipped the titles above it."
        findings.append(Finding("title", None, message))
    grid = Grid(name, rows, separator, header, line, line + 1, findings)
    below = [cells for cells in body[1:10] if len(cells) == len(body[0])]
    if is_units_row(body[0], below):
        grid.first_line = sample[at + 2][0]
        message = f"Skipped line {sample[at + 1][0]}, which holds units and no numbers."
        findings.append(Finding("units", None, message))
    return grid


def _sample(name: str, rows: Iterable[Row]) -> list[Row]:
    sample: list[Row] = []
    for line, cells in rows:
        limits.check_shape(name, max(1, line // 2), len(cells), limits.MAX_PARQUET_CELLS)
        if any(map(str.strip, cells)):
            sample.append((line, [cell.strip() for cell in cells]))
        if len(sample) >= min(SAMPLE_ROWS, max(8, CHUNK_CELLS // max(1, len(cells)))):
            break
    if not sample:
        raise InputError(f"{name} is empty.")
    return sample
