"""Finding spectra in a table: ordered runs of almost equal columns.

Values decide. Names only settle where a spectrum ends: whether a sudden step is a sharp peak within
it, and whether a column of small values beside it is more baseline.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from outshine.core.arrays import Floats, Mask
from outshine.data.table import Table

MIN_CHANNELS = 16
# A correlation of 0.9 is then known to within about 0.02.
SAMPLED_ROWS = 128
# They are spread over this many first rows, as a Parquet file is decoded up to the last row wanted.
LEADING_ROWS = 10_000
MIN_ROWS = 5
# A spectrum has a core, where this many neighbours in a row correlate this well. Its baseline
# may be pure noise.
CORE_LINKS, CORE_CORRELATION = 5, 0.9
# A step is sudden if it is this many times the largest of the three before it, or after it.
SUDDEN = 3.0
SPIKE_WIDTH = 5
# Mean squared step over the variance along a row. It is 2 for columns in no order, 0.2 for a
# chain correlated 0.9, 0.125 for peaks five channels wide, and below 0.01 in the near infrared.
MAX_ROUGHNESS = 0.15

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")


def find_spectra(table: Table) -> list[slice]:
    """Return the column positions of each spectrum, in the table's order.

    One pass over a sample of the first rows, so it is cheap on any table.
    """
    if table.n_columns < MIN_CHANNELS or table.n_rows < MIN_ROWS:
        return []
    n_rows = min(table.n_rows, LEADING_ROWS)
    rows = np.linspace(0, n_rows - 1, min(n_rows, SAMPLED_ROWS)).astype(np.intp)
    values = table.take(rows).read()
    values[np.isinf(values)] = np.nan
    with np.errstate(all="ignore"):
        correlated = _neighbour_correlations(values) >= CORE_CORRELATION
        if not _has_core(correlated):
            return []
        steps = np.sqrt(_mean(np.diff(values) ** 2, axis=0))
        shifts = _level_shifts(values)
        even, alike, numeric = _is_even(steps), _named_alike(table.names), _is_number(table)
        pieces = []
        for run in _linked(numeric[:-1] & numeric[1:] & (even | correlated | alike)):
            links = _links(run)
            core = values[:, run.start + np.flatnonzero(correlated[links] & even[links])]
            # A sudden step beyond the whole spectrum's spread leads to something else, unless it is
            # the flank of a spike, after which the level comes back.
            leaps = ~even[links] & (np.fmin(steps, shifts)[links] > np.sqrt(_variance(core)))
            pieces += [_trimmed(piece, alike) for piece in _linked(~leaps, run.start)]
        return [
            piece
            for piece in pieces
            if _has_core(correlated[_links(piece)]) and _is_smooth(values[:, piece])
        ]


def presumed_spectra(table: Table) -> list[slice]:
    """For a user who says that the table holds spectra, though they may be too rough to tell.

    If the values show none, a run of columns numbered alike ("1100 nm", "1102 nm") counts as one.
    """
    numeric, found = _is_number(table), find_spectra(table)
    numbered = _linked(numeric[:-1] & numeric[1:] & _named_alike(table.names))
    if not found:
        return numbered
    # Wavelengths in the names say better than the values where a rough spectrum ends.
    measured = [r for r in numbered if _overlaps(r, found) and not _is_counted(table.names[r])]
    others = [run for run in found if not _overlaps(run, measured)]
    return sorted(measured + others, key=lambda run: run.start)


def split_name(name: str) -> tuple[str, str, str] | None:
    """Cut a channel's name around its last number: "A 930 nm" gives "A ", "930" and " nm"."""
    # The exponent of a unit, as in "cm-1", is no channel number.
    numbers = list(_NUMBER.finditer(re.sub(r"(?<=cm)\W{0,2}1\W?$", "", name)))
    if not numbers:
        return None
    return name[: numbers[-1].start()], numbers[-1].group(), name[numbers[-1].end() :]


def _is_number(table: Table) -> Mask:
    return np.array([column.kind == "number" for column in table.columns], dtype=bool)


def _named_alike(names: Sequence[str]) -> Mask:
    """For each pair of neighbours, whether their names differ in a number alone."""
    parts = map(split_name, names)
    return np.array([bool(a and b and a[::2] == b[::2]) for a, b in pairwise(parts)], dtype=bool)


def _overlaps(run: slice, others: Sequence[slice]) -> bool:
    return any(run.start < other.stop and other.start < run.stop for other in others)


def _is_counted(names: Sequence[str]) -> bool:
    """Whether names merely count their columns, as "x0", "x1", ... and "V2", "V3", ... do."""
    parts = [part for part in map(split_name, names) if part]
    first, last = (float(part[1].replace(",", ".")) for part in (parts[0], parts[-1]))
    return not parts[0][2] and last - first == len(names) - 1 and first < len(names)


def _mean(values: Floats, axis: int | None = None) -> Floats:
    """Like `nanmean`, which warns of an empty column."""
    return np.nansum(values, axis) / np.sum(~np.isnan(values), axis)


def _variance(values: Floats) -> Floats:
    """Along a row, on average."""
    return _mean((values - _mean(values, axis=1)[:, None]) ** 2)


def _neighbour_correlations(values: Floats) -> Floats:
    known = ~np.isnan(values)
    centred = np.where(known, values - _mean(values, axis=0), 0)
    left, right = centred[:, :-1] * known[:, 1:], centred[:, 1:] * known[:, :-1]
    lengths = np.linalg.norm(left, axis=0) * np.linalg.norm(right, axis=0)
    return np.einsum("ij,ij->j", left, right) / lengths


def _level_shifts(values: Floats) -> Floats:
    """For each link, the step between the columns a spike's width before it and after it."""
    links = np.arange(values.shape[1] - 1)
    before = values.take(links - SPIKE_WIDTH, axis=1, mode="clip")
    after = values.take(links + 1 + SPIKE_WIDTH, axis=1, mode="clip")
    return np.sqrt(_mean((after - before) ** 2, axis=0))


def _has_core(correlated: Mask) -> bool:
    return bool(_linked(correlated, shortest=CORE_LINKS + 1))


def _is_even(steps: Floats) -> Mask:
    """Whether each step is like those on both sides of it. The table's edge is no side."""
    largest = np.fmax.reduce(sliding_window_view(np.pad(steps, 3, constant_values=np.nan), 3), 1)
    return steps <= SUDDEN * np.fmin(largest[:-4], largest[4:])


def _is_smooth(values: Floats) -> bool:
    return bool(_mean(np.diff(values) ** 2) < MAX_ROUGHNESS * _variance(values))


def _trimmed(run: slice, alike: Mask) -> slice:
    """Where most names are numbered alike, one at the end that is not ("age") is no channel."""
    numbered = np.flatnonzero(alike[_links(run)])
    if 2 * len(numbered) < run.stop - run.start:
        return run
    return slice(run.start + int(numbered[0]), run.start + int(numbered[-1]) + 2)


def _links(run: slice) -> slice:
    return slice(run.start, run.stop - 1)


def _linked(links: Mask, offset: int = 0, shortest: int = MIN_CHANNELS) -> list[slice]:
    """The runs of columns that `links` joins, where link j is between columns j and j + 1."""
    ends = offset + np.r_[0, np.flatnonzero(~links) + 1, len(links) + 1]
    return [slice(a, b) for a, b in pairwise(ends.tolist()) if b - a >= shortest]
