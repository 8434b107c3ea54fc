"""A grid of text as a table. Plain numbers, the bulk of any large file, are read in bulk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import find_name
from outshine.core.findings import Finding
from outshine.core.progress import track
from outshine.data.table import ArrayStore, Column, Table
from outshine.io.cells import EXACT_INTEGERS, CellReader
from outshine.io.gaps import is_vague
from outshine.io.grid import Chunk, Grid, gather, is_totals_row
from outshine.io.header import name_columns
from outshine.io.numerals import matches, plain_numbers, table_notation
from outshine.io.source_table import SourceTable

Bytes: TypeAlias = NDArray[np.uint8]


@dataclass
class _Scan:
    """One pass over a grid: `values` is right for all but the `odd` columns."""

    values: Floats
    lines: Indices
    filled: Mask
    odd: Mask
    early: Indices
    early_cells: list[pa.Array]


def read_grid(grid: Grid, reader: CellReader, categorical: Sequence[str]) -> SourceTable:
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
    return SourceTable(
        table, grid.name, scan.lines, word, findings=tuple(grid.findings), unnamed=unnamed
    )


def _scan(grid: Grid, reader: CellReader) -> _Scan:
    width = len(grid.header)
    chunks = grid.chunks()
    first = next(chunks)
    if not reader.notation.certain:
        reader.notation = table_notation(pc.utf8_trim_whitespace(first.cells), grid.separator)
    numeric, odd, vague = np.zeros((3, width), dtype=bool)
    blocks, lines, early_cells = [], [], []
    for chunk in chain([first], chunks):
        block, is_odd, has_vague = _plain_block(chunk, reader, odd)
        odd |= is_odd
        vague |= has_vague
        numeric |= ~np.isnan(block).all(axis=0)
        if chunk is first:
            early = np.flatnonzero(odd)
        early_cells.append(chunk.pick(early))
        blocks.append(block)
        lines.append(chunk.lines)
    odd |= vague & ~numeric
    n_rows = sum(map(len, lines))
    if n_rows > 1 and is_totals_row(chunk):
        n_rows -= 1
        message = f"Left out line {chunk.lines[-1]}, a row of totals."
        grid.findings.append(Finding("totals", None, message))
    values = _stack(blocks)[:n_rows]
    return _Scan(values, np.concatenate(lines)[:n_rows], numeric | odd, odd, early, early_cells)


def _plain_block(chunk: Chunk, reader: CellReader, known_odd: Mask) -> tuple[Floats, Mask, Mask]:
    """Return a chunk's plain numbers, which columns need a closer look, and which hold a word such
    as "None" that is a gap only among numbers.
    """
    cells = pc.ascii_trim_whitespace(chunk.cells)
    first, second, last = _edge_bytes(cells)
    wanted = np.tile(~known_odd, len(chunk.lines))
    # Keeping evident text out lets the quick conversion succeed.
    likely = wanted & _is_digit(last) & (first <= ord("9"))
    values = np.full(len(cells), np.nan)
    values[likely] = plain_numbers(cells.filter(likely), reader.notation.mark)
    odd = wanted & np.isnan(values)
    words, vague = reader.gaps.nulled(cells.filter(odd)), np.zeros(len(cells), dtype=bool)
    vague[odd] = is_vague(words).to_numpy(zero_copy_only=False)
    odd[odd] = words.is_valid().to_numpy(zero_copy_only=False) & ~vague[odd]
    odd |= likely & (first == ord("0")) & _is_digit(second)
    huge = np.abs(values) >= EXACT_INTEGERS
    odd[huge] |= matches(cells.filter(huge), r"^[-+]?\d+$")
    if reader.notation.points_in_doubt:
        odd |= matches(cells, r"\.")
    any_odd, any_vague = np.reshape([odd, vague], (2, len(chunk.lines), -1)).sum(axis=1) > 0
    return values.reshape(len(chunk.lines), -1), any_odd, any_vague


def _edge_bytes(cells: pa.Array) -> list[Bytes]:
    """Return each cell's first, second and last byte, or 0 where it is too short."""
    _, offsets, content = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32)[cells.offset : cells.offset + len(cells) + 1]
    text, start, length = np.frombuffer(content, np.uint8), bounds[:-1], np.diff(bounds)
    return [
        text.take(start + place, mode="clip") * (length > shortest)
        for place, shortest in ((0, 0), (1, 1), (length - 1, 0))
    ]


def _is_digit(codes: Bytes) -> Mask:
    return (codes >= ord("0")) & (codes <= ord("9"))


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
