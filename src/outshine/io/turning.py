"""Tables with a row for each feature and a column for each sample, as biologists keep them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from outshine.core.arrays import Indices, Mask
from outshine.core.errors import InputError, listed
from outshine.core.findings import Finding
from outshine.data.cells.gaps import Gaps, is_vague
from outshine.data.cells.numerals import matches, plain_numbers
from outshine.data.convert import as_text, is_placeholder, name_columns
from outshine.io.grid import Chunk, Grid
from outshine.io.header import clean_name, is_number

SAMPLE_COLUMN = "sample"


class TurnedGrid:
    """A grid whose first column names the features. `samples` are the columns that hold values."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        filled = [j for j, name in enumerate(grid.header) if name or any(self._first_cells(j))]
        if len(filled) > 2 and _is_counter(grid.header[filled[0]], self._first_cells(filled[0])):
            filled.pop(0)
        self.name_column, *self._others = filled

    @cached_property
    def samples(self) -> Indices:
        notes = _annotations([self._first_cells(j) for j in self._others])
        if described := [
            self.grid.header[j] for j, n in zip(self._others, notes, strict=True) if n
        ]:
            self.grid.findings.append(_annotations_left_out(described))
        if notes.all():
            raise InputError(f"{self.grid.name} has no column of values to turn.")
        return np.array(self._others)[~notes]

    @property
    def identifiers(self) -> pa.Array:
        return pa.array([self.grid.header[j] for j in self.samples])

    def chunks(self) -> Iterator[tuple[list[str], Chunk]]:
        """Yield some features' names, and their cells."""
        width = len(self.grid.header)
        for chunk in self.grid.chunks():
            names = list(map(clean_name, chunk.pick(np.array([self.name_column])).to_pylist()))
            places = (width * np.arange(len(names))[:, None] + self.samples).ravel()
            yield names, Chunk(chunk.lines, chunk.cells.take(places))

    def names_a_row(self, wanted: Iterable[str]) -> bool:
        first = self._first_cells(self.name_column)
        if 2 * len(set(first)) <= len(first):
            return False  # the levels of a category
        folded = {name.strip().casefold() for name in wanted}
        names = (cells[self.name_column] for _, cells in self.grid.body())
        return any(clean_name(name).casefold() in folded for name in names)

    def _first_cells(self, column: int) -> list[str]:
        return [cells[column] for _, cells in self.grid.first_rows if column < len(cells)]


def holds_identifiers(header: Collection[str], keys: Collection[str]) -> bool:
    """Whether a header is mostly these samples, or has most of them."""
    return len(set(header) & set(keys)) >= max(2, min(len(header), len(keys)) / 2)


def name_features(labels: Sequence[str], source: str) -> tuple[list[str], list[Finding]]:
    """Return the name for the samples' column, and then the features'. Gene symbols do repeat."""
    if all(map(is_number, labels)) and _are_measurements(labels):
        raise InputError(
            f"To be turned, {source} needs the features' names in its first column, which holds "
            f"{listed(labels[:3])}. Add a column of names."
        )
    taken, seen, names = set(labels), Counter[str](), []
    for label in labels:
        name = label
        while label and seen[label] and name in taken:
            name = f"{label}.{seen[label]}"
            seen[label] += 1
        seen[label] = max(1, seen[label])
        taken.add(name)
        names.append(name)
    key = "" if SAMPLE_COLUMN in {name.casefold() for name in taken} else SAMPLE_COLUMN
    findings = []
    if renamed := [name for name, label in zip(names, labels, strict=True) if name != label]:
        message = (
            f"Rows of {source} that repeat a name were numbered in their order: {listed(renamed)}. "
            "A new table must have them in the same order."
        )
        findings.append(Finding("repeated-names", None, message))
    return name_columns([key, *names], 1, source), findings


def names_a_row(frame: pd.DataFrame, wanted: Iterable[str]) -> bool:
    times = Counter(label.casefold() for label in _feature_names(frame)[0]) if frame.size else {}
    return any(times.get(name.strip().casefold()) == 1 for name in wanted)


def _feature_names(frame: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    """Split off the rows' names: the index, or the first column if the index only counts."""
    if types.is_integer_dtype(frame.index) and frame.index.name is None:
        labels, frame = frame.iloc[:, 0], frame.iloc[:, 1:]
    else:
        labels = frame.index.to_series()
    return [clean_name(label or "") for label in as_text(labels).to_pylist()], frame


def transpose(frame: pd.DataFrame, source: str) -> tuple[pd.DataFrame, list[Finding]]:
    """Return a frame with a row for each sample, and the samples' names in its first column."""
    labels, frame = _feature_names(frame)
    (key, *names), findings = name_features(labels, source)
    notes = _annotations([as_text(c).fill_null("").to_pylist() for _, c in frame[:200].items()])
    if notes.all():
        raise InputError(f"There is no column of values to turn in {source}.")
    if notes.any():
        findings.append(_annotations_left_out(frame.columns[notes].tolist()))
        frame = frame.iloc[:, ~notes]
    values, has_text = np.empty(frame.shape[::-1], order="F"), np.zeros(len(frame), dtype=bool)
    for sample, (_, series) in enumerate(frame.items()):
        if types.is_numeric_dtype(series):
            values[sample] = series.to_numpy(dtype=float, na_value=np.nan)
        else:
            cells = Gaps.adding().nulled(as_text(series))
            values[sample] = plain_numbers(cells, ".")
            has_text |= np.isnan(values[sample]) & matches(cells, ".")
    turned = pd.DataFrame(values, columns=names, copy=False)
    if has_text.any():
        texts = frame[has_text].T.set_axis(turned.columns[has_text], axis=1).set_axis(turned.index)
        turned = pd.concat([turned.loc[:, ~has_text], texts], axis=1)[names]
    samples = pd.DataFrame({key: pd.Categorical(list(map(str, frame.columns)))})
    return pd.concat([samples, turned], axis=1), findings


def _are_measurements(labels: Sequence[str]) -> bool:
    """Gene numbers are whole and differ, and wavelengths and masses run in order."""
    numbers = pd.Index([float(label.replace(",", ".")) for label in labels])
    in_order = numbers.is_monotonic_increasing or numbers.is_monotonic_decreasing
    return 2 * numbers.nunique() <= len(numbers) or (bool(np.any(numbers % 1)) and not in_order)


def _is_counter(name: str, cells: Sequence[str]) -> bool:
    counts_from = ([str(k + first) for k in range(len(cells))] for first in (0, 1))
    return (not name or is_placeholder(name)) and list(cells) in counts_from


def _annotations(columns: Sequence[Sequence[str]]) -> Mask:
    """Mark the columns of words, such as gene descriptions, in a table of numbers."""
    gaps, wordy = Gaps.adding(), np.zeros(len(columns), dtype=bool)
    for j, texts in enumerate(columns):
        if 2 * sum(map(is_number, texts)) <= len(texts):
            cells = gaps.nulled(pa.array(texts, pa.string())).drop_null()
            cells = cells.filter(pc.invert(is_vague(cells)))
            wordy[j] = len(cells) > 1 and not matches(cells, r"^[-+\d.,eE]+$").any()
    return wordy & (2 * wordy.sum() <= len(wordy))


def _annotations_left_out(names: Sequence[str]) -> Finding:
    message = f"Left out {listed(names)}: text about the features, and no sample."
    return Finding("annotations", None, message)
