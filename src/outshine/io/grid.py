"""The rectangle of text cells inside a CSV file or a sheet."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outshine.core.arrays import Indices
from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.data.cells.numerals import Notation, matches, table_notation
from outshine.data.convert import name_columns
from outshine.io import limits
from outshine.io.delimited import DelimitedFile, Row
from outshine.io.header import check_header, clean_name, find_header, is_number, is_units_row
from outshine.io.workbook import Sheet
from outshine.results.reading import Reading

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


class Grid:
    """A file's header and the rows below it. `header` is "" for unnamed columns and padding."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.name, self.findings = path.name, list[Finding]()
        self.rows: Sheet | DelimitedFile
        if file_format(path, reading.sheet) == "workbook":
            self.rows = Sheet(path, reading.sheet, reading.decimal)
            self.findings += self.rows.findings
        else:
            self.rows = DelimitedFile(path, reading.encoding)
        self.separator = self.rows.separator
        self.line_word = "line" if self.separator else "row"
        self._find_header(self._sample())

    def chunks(self) -> Iterator[Chunk]:
        """Read the rows that are not blank, from the start."""
        width = len(self.header)
        max_cells = limits.MAX_TEXT_CELLS if self.separator else limits.MAX_WORKBOOK_CELLS
        # Joined rows convert far faster than single cells.
        rows, n_rows = ((line, "\0".join(cells)) for line, cells in self._body()), 0
        while batch := list(islice(rows, max(16, CHUNK_CELLS // width))):
            lines, joined = zip(*batch, strict=True)
            n_rows += len(lines)
            limits.check_shape(self.name, n_rows, width, max_cells)
            yield Chunk(np.array(lines), pc.split_pattern(pa.array(joined), "\0").flatten())

    def text(self, columns: Indices) -> tuple[Indices, Iterator[pa.Array]]:
        """Return the rows' line numbers, and these columns' cells."""
        lines, picked = zip(*((c.lines, c.pick(columns)) for c in self.chunks()), strict=True)
        return np.concatenate(lines), gather(picked, len(columns))

    @cached_property
    def notation(self) -> Notation:
        return table_notation(pc.utf8_trim_whitespace(next(self.chunks()).cells), self.separator)

    def positions(self, filled: Sequence[int] | None = None) -> dict[str, int]:
        """Name the columns and say where each is. One with no name and no cell is padding."""
        blank = np.array([j for j, name in enumerate(self.header) if not name], dtype=int)
        if filled is None and len(blank):
            pairs = zip(blank.tolist(), self.text(blank)[1], strict=True)
            filled = [j for j, cells in pairs if matches(cells, r"\S").any()]
        kept = sorted({*(filled or ()), *(j for j, name in enumerate(self.header) if name)})
        names = name_columns([self.header[j] for j in kept], 1, self.name)
        return dict(zip(names, kept, strict=True))

    def _sample(self) -> list[Row]:
        sample: list[Row] = []
        for line, cells in self.rows:
            limits.check_shape(self.name, max(1, line // 2), len(cells), limits.MAX_PARQUET_CELLS)
            if any(map(str.strip, cells)):
                sample.append((line, [cell.strip() for cell in cells]))
            if len(sample) >= min(SAMPLE_ROWS, max(8, CHUNK_CELLS // max(1, len(cells)))):
                break
        if not sample:
            raise InputError(f"{self.name} is empty.")
        return sample

    def _find_header(self, sample: list[Row]) -> None:
        at = find_header(sample)
        line, header = sample[at][0], [clean_name(cell) for cell in sample[at][1]]
        body = [cells for _, cells in sample[at + 1 :]]
        if not body:
            raise InputError(f"{self.name} has a header (line {line}) but no rows below it.")
        one_longer = all(len(cells) == len(header) + 1 and cells[0] for cells in body)
        if one_longer and any(cells[-1] for cells in body):
            header.insert(0, "")  # R writes no name for the row names
        check_header(self.name, line, header)
        self.header, self.header_line, self.first_line = header, line, line + 1
        if at:
            message = f"Took line {line} as the header, and skipped the titles above it."
            self.findings.append(Finding("title", None, message))
        if is_units_row(body[0], [cells for cells in body[1:10] if len(cells) == len(body[0])]):
            self.first_line = sample[at + 2][0]
            message = f"Skipped line {sample[at + 1][0]}, which holds units and no numbers."
            self.findings.append(Finding("units", None, message))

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
