"""The rectangle of text cells inside a CSV file or a sheet."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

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
from outshine.io.formats import file_format
from outshine.io.header import (
    check_header,
    clean_name,
    find_header,
    is_names_row,
    is_note,
    is_number,
    is_units_row,
)
from outshine.io.workbook import Sheet
from outshine.results.reading import Reading

CHUNK_CELLS = 2**19
SAMPLE_ROWS = 200
MAX_NOTES = 20
MAX_BULK_WIDTH = 2000  # wider chunks have too few rows for Arrow, which works by column
VOTING_CELLS = 100_000  # those that settle the decimal mark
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

    header: list[str]
    first_rows: list[Row]
    _titles: list[Row]

    def __init__(self, path: Path, reading: Reading) -> None:
        self.name = path.name
        self.rows: Sheet | DelimitedFile
        if file_format(path, reading.sheet) == "workbook":
            self.rows = Sheet(path, reading.sheet, reading.decimal)
        else:
            self.rows = DelimitedFile(path, reading.encoding)
        self.separator, self.findings = self.rows.separator, self.rows.findings
        self.line_word = "line" if self.separator else "row"
        self._find_header(self._sample())

    def skip_units(self, targets: Sequence[str] = ()) -> None:
        """Leave out a row of units below the header, and refuse a second row of names."""
        (line, second), *rest = self.first_rows
        below = [cells for _, cells in rest[:9] if len(cells) == len(second)]
        lacking = {name.casefold() for name in targets} - {name.casefold() for name in self.header}
        for other, cells in [*self._titles, (line, second)][::-1]:
            is_wordy = len(cells) == len(self.header) and not any(map(is_number, cells))
            if is_wordy and lacking & {cell.casefold() for cell in cells}:
                raise self._two_headers(other)
        if is_units_row(second, below):
            self.first_line = rest[0][0]
            message = f"Skipped line {line}, which holds units and no numbers."
            self.findings.append(Finding("units", None, message))
        elif is_names_row(second, below, unique=True):
            raise self._two_headers(line)

    def chunks(self) -> Iterator[Chunk]:
        """Read the rows that are not blank, from the start."""
        max_cells = limits.MAX_TEXT_CELLS if self.separator else limits.MAX_WORKBOOK_CELLS
        n_rows = 0
        for chunk in self._chunks(max(16, CHUNK_CELLS // len(self.header))):
            n_rows += len(chunk.lines)
            limits.check_shape(self.name, n_rows, len(self.header), max_cells)
            yield chunk

    def text(self, columns: Indices) -> tuple[Indices, Iterator[pa.Array]]:
        """Return the rows' line numbers, and these columns' cells."""
        lines, picked = zip(*((c.lines, c.pick(columns)) for c in self.chunks()), strict=True)
        return np.concatenate(lines), gather(picked, len(columns))

    @cached_property
    def notation(self) -> Notation:
        cells = [
            cell
            for _, row in islice(self.body(), VOTING_CELLS // len(self.header) + 1)
            for cell in row
        ]
        return table_notation(pc.utf8_trim_whitespace(pa.array(cells)), self.separator)

    def positions(self, filled: Sequence[int] | None = None) -> dict[str, int]:
        """Name the columns and say where each is. One with no name and no cell is padding."""
        blank = np.array([j for j, name in enumerate(self.header) if not name], dtype=int)
        if filled is None and len(blank):
            pairs = zip(blank.tolist(), self.text(blank)[1], strict=True)
            filled = [j for j, cells in pairs if matches(cells, r"\S").any()]
        kept = sorted({*(filled or ()), *(j for j, name in enumerate(self.header) if name)})
        names = name_columns([self.header[j] for j in kept], 1, self.name)
        return dict(zip(names, kept, strict=True))

    def _chunks(self, height: int) -> Iterator[Chunk]:
        """Arrow parses the bulk of a tall file. Rows that need a closer look end that."""
        first, width, last = self.first_line, len(self.header), self._n_needed - 1
        if isinstance(self.rows, DelimitedFile) and width <= MAX_BULK_WIDTH:
            by_row = np.arange(height * width).reshape(width, height).T.ravel()
            for table in self.rows.regular_runs(first, width, height):
                columns = [column.chunk(0) for column in table.columns]
                start, end = (pc.utf8_trim_whitespace(columns[j]) for j in (0, last))
                is_blank = pc.and_(pc.equal(start, ""), pc.equal(end, ""))
                if pc.any(pc.or_(is_blank, pc.equal(end, self.header[last]))).as_py():
                    break
                yield Chunk(first + np.arange(height), pa.concat_arrays(columns).take(by_row))
                first += height
        # Joined rows convert far faster than single cells.
        rows = ((line, "\0".join(cells)) for line, cells in self.body(first))
        while batch := list(islice(rows, height)):
            lines, joined = zip(*batch, strict=True)
            yield Chunk(np.array(lines), pc.split_pattern(pa.array(joined), "\0").flatten())

    def _sample(self) -> list[Row]:
        sample: list[Row] = []
        for line, cells in self.rows:
            limits.check_shape(self.name, max(1, line // 2), len(cells), limits.MAX_PARQUET_CELLS)
            if any(map(str.strip, cells)):
                sample.append((line, [cell.strip() for cell in cells]))
            if len(sample) >= min(SAMPLE_ROWS, max(16, CHUNK_CELLS // max(1, len(cells)))):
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
        self.header, self.header_line, self.first_line = header, line, sample[at + 1][0]
        self._titles, self.first_rows = sample[:at], sample[at + 1 :]
        named = [name for name in header if name]
        if len(set(named)) < len(named):
            below = [cells for cells in body[1:10] if len(cells) == len(body[0])]
            if is_names_row(body[0], below, unique=False):
                raise self._two_headers(sample[at + 1][0])
            if at and sum(map(bool, sample[at - 1][1])) > 1:
                raise self._two_headers(sample[at - 1][0])
        check_header(self.name, line, header)
        if at:
            message = f"Took line {line} as the header, and skipped the titles above it."
            self.findings.append(Finding("title", None, message))

    def body(self, first: int | None = None) -> Iterator[Row]:
        """Yield the table's rows, each as wide as the header. Notes below them are left out."""
        notes: list[Row] = []
        has_rows = False
        for line, cells in self.rows.starting_at(first or self.first_line):
            if not any(map(str.strip, cells)):
                continue
            if has_rows and len(notes) < MAX_NOTES and is_note(cells, self._n_needed):
                notes.append((line, cells))
                continue
            while notes:  # rows follow, so these were rows too
                yield self._checked(*notes.pop(0))
            has_rows = True
            yield self._checked(line, cells)
        if notes:
            message = f"Left out the note below the table, from line {notes[0][0]}."
            if (finding := Finding("note", None, message)) not in self.findings:
                self.findings.append(finding)

    @cached_property
    def _n_needed(self) -> int:
        """The number of cells out to the last named column."""
        return max(j for j, name in enumerate(self.header, 1) if name)

    def _checked(self, line: int, cells: list[str]) -> Row:
        width, last = len(self.header), self._n_needed - 1
        if len(cells) != width:
            if len(cells) <= last or any(map(str.strip, cells[width:])):
                raise self._ragged(line, len(cells))
            cells = cells[:width] + [""] * (width - len(cells))
        if cells[last].strip() == self.header[last] and not is_number(self.header[last]):
            pairs = zip(cells, self.header, strict=True)
            if all(clean_name(cell) == name for cell, name in pairs if name):
                raise InputError(
                    f"Line {line} of {self.name} repeats the header, as when files are pasted "
                    "together. Delete that line."
                )
        return line, cells

    def _two_headers(self, other: int) -> InputError:
        first, second = sorted((self.header_line, other))
        return InputError(
            f"{self.name} has two header rows (lines {first} and {second}). Keep one, with a "
            "different name for each column."
        )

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
