"""A grid of text as a table. Plain numbers, the bulk of any large file, are read in bulk."""

from itertools import chain
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.findings import Finding
from outshine.core.progress import track
from outshine.data.cells.gaps import is_vague
from outshine.data.cells.numerals import matches, plain_numbers
from outshine.data.cells.reader import EXACT_INTEGERS, CellReader
from outshine.data.table import ArrayStore, Column, Table
from outshine.io.grid import Chunk, Grid, gather, is_totals_row
from outshine.io.source_table import SourceTable
from outshine.io.turning import TurnedGrid, name_features


def read_grid(grid: Grid, reader: CellReader, rows: Indices | None) -> SourceTable:
    """Read in one pass, and in a second those columns that turn out late to hold text."""
    if not reader.notation.certain:
        reader.notation = grid.notation
    has_number, has_text, has_vague = np.zeros((3, len(grid.header)), dtype=bool)
    blocks, numbers, early_cells = list[Floats](), [], []
    for chunk in grid.chunks():
        block, is_text, is_vague = _plain_block(chunk, reader, has_text)
        has_text |= is_text.any(axis=0)
        has_vague |= is_vague.any(axis=0)
        has_number |= ~np.isnan(block).all(axis=0)
        if not blocks:
            early = np.flatnonzero(has_text)
        early_cells.append(chunk.pick(early))
        blocks.append(block)
        numbers.append(chunk.lines)
    lines, totals = np.concatenate(numbers), []
    if len(lines) > 1 and is_totals_row(chunk):
        totals.append(Finding("totals", None, f"Left out line {lines[-1]}, a row of totals."))
    kept = slice(len(lines) - len(totals)) if rows is None else rows
    values, lines = _stack(blocks)[kept], lines[kept]
    has_text |= has_vague & ~has_number
    positions = grid.positions(np.flatnonzero(has_number | has_text).tolist())
    has_text[[positions[name] for name in reader.find_text_columns(positions)]] = True
    late = np.setdiff1d(np.flatnonzero(has_text), early)
    texts = chain(gather(early_cells, len(early)), grid.text(late)[1] if len(late) else ())
    columns = {j: Column(name) for name, j in positions.items()}
    pairs = zip([*early, *late], texts, strict=True)
    for j, cells in track(pairs, has_text.sum(), "Reading text columns"):
        columns[j], values[:, j] = reader.read(columns[j].name, _pick(cells, kept))
    table = Table(tuple(columns.values()), len(lines), ArrayStore(values), np.array(list(columns)))
    return SourceTable(table, grid.name, lines, grid.line_word, findings=(*grid.findings, *totals))


def read_turned(turned: TurnedGrid, reader: CellReader, rows: Indices | None) -> SourceTable:
    """Read a grid whose rows are the features. Each is whole in its chunk, so one pass does."""
    grid, width = turned.grid, len(turned.samples)
    if not reader.notation.certain:
        reader.notation = grid.notation
    asked = {name.strip().casefold() for name in (*reader.categorical, *reader.texts)}
    labels, blocks, texts = list[str](), [np.full((1, width), np.nan)], {0: turned.identifiers}
    for some, chunk in turned.chunks():
        block, is_text, is_vague = _plain_block(chunk, reader, np.zeros(width, dtype=bool))
        has_text = is_text.any(axis=1) | (is_vague.any(axis=1) & np.isnan(block).all(axis=1))
        is_asked = np.array([label.casefold() in asked for label in some])
        for k in np.flatnonzero(has_text | is_asked).tolist():
            texts[1 + len(labels) + k] = chunk.cells.take(np.arange(k * width, (k + 1) * width))
        labels += some
        blocks.append(block)
    names, findings = name_features(labels, grid.name)
    reader.find_text_columns(names)
    kept = slice(None) if rows is None else rows
    values, columns = _stack(blocks, "C").T[kept], [Column(name) for name in names]
    for j, cells in track(texts.items(), len(texts), "Reading text columns"):
        read = reader.read if j else reader.category
        columns[j], values[:, j] = read(names[j], _pick(cells, kept))
    table, lines = Table.of(values, columns), turned.samples[kept] + 1
    return SourceTable(table, grid.name, lines, findings=tuple(grid.findings)).as_turned(findings)


def _pick(cells: pa.Array, rows: slice | Indices) -> pa.Array:
    return cells[rows] if isinstance(rows, slice) else cells.take(rows)


def _plain_block(chunk: Chunk, reader: CellReader, known_odd: Mask) -> tuple[Floats, Mask, Mask]:
    """Return a chunk's plain numbers, which cells need a closer look, and which hold a word such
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
    shape = len(chunk.lines), -1
    return values.reshape(shape), odd.reshape(shape), vague.reshape(shape)


def _edge_bytes(cells: pa.Array) -> list[NDArray[np.uint8]]:
    """Return each cell's first, second and last byte, or 0 where it is too short."""
    _, offsets, content = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32)[cells.offset : cells.offset + len(cells) + 1]
    text, start, length = np.frombuffer(content, np.uint8), bounds[:-1], np.diff(bounds)
    return [
        text.take(start + place, mode="clip") * (length > shortest)
        for place, shortest in ((0, 0), (1, 1), (length - 1, 0))
    ]


def _is_digit(codes: NDArray[np.uint8]) -> Mask:
    return (codes >= ord("0")) & (codes <= ord("9"))


def _stack(blocks: list[Floats], order: Literal["C", "F"] = "F") -> Floats:
    """Empty `blocks` into one array."""
    end = sum(map(len, blocks))
    values = np.empty((end, blocks[0].shape[1]), order=order)
    while blocks:
        block = blocks.pop()
        values[end - len(block) : end] = block
        end -= len(block)
    return values
