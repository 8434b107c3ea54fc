"""A grid of text as a table. Plain numbers, the bulk of any large file, are read in bulk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import find_name
from outshine.core.findings import Finding
from outshine.core.progress import track
from outshine.core.table import ArrayStore, Column, Table
from outshine.io.cells import EXACT_INTEGERS, CellReader
from outshine.io.grid import Chunk, Grid, gather, is_totals_row
from outshine.io.header import name_columns
from outshine.io.numerals import plain_numbers, table_notation
from outshine.io.opened import Opened


@dataclass
class _Scan:
    """One pass over a grid: `values` is right for all but the `odd` columns."""

    values: Floats
    lines: Indices
    filled: Mask
    odd: Mask
    early: Indices
    early_cells: list[pa.Array]


def read_grid(grid: Grid, reader: CellReader, categorical: Sequence[str]) -> Opened:
    scan = _scan(grid, reader)
    kept = np.flatnonzero(scan.filled | np.array([bool(name) for name in grid.header]))
    names, unnamed = name_columns([grid.header[j] for j in kept])
    place = {int(j): k for k, j in enumerate(kept)}
    position = dict(zip(names, kept, strict=True))
    asked = {position[find_name(name, position)] for name in categorical}
    scan.odd[list(asked)] = True
    columns = [Column(name) for name in names]
    for j, cells in track(_odd_columns(grid, scan), scan.odd.sum(), "Reading text columns"):
        if j in place:
            read = reader.category if j in asked else reader.read
            columns[place[j]], scan.values[:, j] = read(names[place[j]], cells[: len(scan.lines)])
    table = Table(tuple(columns), len(scan.lines), ArrayStore(scan.values), kept)
    word = "line" if grid.separator else "row"
    return Opened(
        table, grid.name, scan.lines, word, findings=tuple(grid.findings), unnamed=unnamed
    )


def _scan(grid: Grid, reader: CellReader) -> _Scan:
    width = len(grid.header)
    chunks = grid.chunks()
    first = next(chunks)
    if not reader.notation.asked:
        reader.notation = table_notation(pc.utf8_trim_whitespace(first.cells), grid.separator)
    filled, odd = np.zeros(width, dtype=bool), np.zeros(width, dtype=bool)
    blocks, lines, early_cells = [], [], []
    for chunk in chain([first], chunks):
        block, is_odd = _plain_block(chunk, reader)
        odd |= is_odd
        filled |= is_odd | ~np.isnan(block).all(axis=0)
        if chunk is first:
            early = np.flatnonzero(odd)
        early_cells.append(chunk.pick(early))
        blocks.append(block)
        lines.append(chunk.lines)
    n_rows = sum(map(len, lines))
    if n_rows > 1 and is_totals_row(chunk):
        n_rows -= 1
        message = f"Left out line {chunk.lines[-1]}, a row of totals."
        grid.findings.append(Finding("totals", None, message))
    values = _stack(blocks)[:n_rows]
    return _Scan(values, np.concatenate(lines)[:n_rows], filled, odd, early, early_cells)


def _plain_block(chunk: Chunk, reader: CellReader) -> tuple[Floats, Mask]:
    """Return a chunk's plain numbers, and which columns need a closer look."""
    cells = reader.without_gaps(chunk.cells)
    values = plain_numbers(cells, reader.notation.mark)
    odd = np.isnan(values) & cells.is_valid().to_numpy(zero_copy_only=False)
    whole = values == np.round(values)
    padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
    padded = pc.and_(padded, pc.ascii_is_decimal(cells)).fill_null(False)
    odd |= padded.to_numpy(zero_copy_only=False) | (whole & (np.abs(values) >= EXACT_INTEGERS))
    if reader.notation.points_in_doubt:
        odd |= pc.match_substring(cells, ".").fill_null(False).to_numpy(zero_copy_only=False)
    shape = len(chunk.lines), -1
    return values.reshape(shape), odd.reshape(shape).any(axis=0)


def _stack(blocks: list[Floats]) -> Floats:
    """Empty `blocks` into one column-major array."""
    end = sum(map(len, blocks))
    values = np.empty((end, blocks[0].shape[1]), order="F")
    while blocks:
        block = blocks.pop()
        values[end - len(block) : end] = block
        end -= len(block)
    return values


def _odd_columns(grid: Grid, scan: _Scan) -> Iterator[tuple[int, pa.Array]]:
    """Yield the odd columns' text, reading the file again for any that began as plain numbers."""
    yield from zip(scan.early.tolist(), gather(scan.early_cells, len(scan.early)), strict=True)
    late = np.setdiff1d(np.flatnonzero(scan.odd), scan.early)
    if len(late):
        picked = [chunk.pick(late) for chunk in grid.chunks()]
        yield from zip(late.tolist(), gather(picked, len(late)), strict=True)
