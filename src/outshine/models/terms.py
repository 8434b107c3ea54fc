"""From a table to the bounded, centred numbers that a linear model takes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.data.encoding import MAX_LEVELS, Scaler, level_codes
from outshine.data.table import BLOCK_CELLS, Table
from outshine.results.model import GAP, VALUE, Terms

# An indicator of one row could only memorise that row.
MIN_INDICATOR_ROWS = 2


def learn_terms(table: Table, weights: Floats | None = None) -> tuple[Terms, Floats]:
    """Return the terms that vary in these rows, in the order of their columns, and their values."""
    parts = list(learn_term_blocks(table, weights))
    if len(parts) == 1:
        return parts[0]
    X = np.hstack([np.empty((table.n_rows, 0)), *(values for _, values in parts)])
    return join_terms([terms for terms, _ in parts]), X


def learn_term_blocks(
    table: Table, weights: Floats | None = None
) -> Iterator[tuple[Terms, Floats]]:
    return (_block_terms(table, span, block, weights) for span, block in table.blocks())


def join_terms(parts: list[Terms]) -> Terms:
    whole, real = np.empty(0, dtype=np.intp), np.empty(0)
    arrays = [[whole, whole, real, real, whole, real, real], *map(_arrays, parts)]
    return _from_arrays([np.concatenate(each) for each in zip(*arrays, strict=True)])


def term_values(terms: Terms, table: Table) -> Floats:
    return np.hstack([np.empty((table.n_rows, 0)), *(X for _, X in term_blocks(terms, table))])


def take_terms(terms: Terms, chosen: slice | Mask) -> Terms:
    return _from_arrays([values[chosen] for values in _arrays(terms)])


def term_blocks(terms: Terms, table: Table) -> Iterator[tuple[slice, Floats]]:
    """Yield the terms' values for any rows, a few terms at a time."""
    width = max(1, BLOCK_CELLS // max(1, table.n_rows))
    for start in range(0, len(terms.column), width):
        part = take_terms(terms, span := slice(start, start + width))
        columns, place = np.unique(part.column, return_inverse=True)
        values = _unscaled(table.read(columns)[:, place], part.level, part.low, part.high)
        yield span, _scaled(values, part.scaler)


def _block_terms(
    table: Table, span: slice, block: Floats, weights: Floats | None
) -> tuple[Terms, Floats]:
    place, level = _candidates(block, table.categorical[span])
    finite = np.where(np.isinf(block), np.nan, block) if np.isinf(block).any() else block
    ordered = np.sort(finite, axis=0)
    low = np.where(level == VALUE, ordered[0, place], 0)
    high = np.where(level == VALUE, np.fmax.reduce(ordered)[place], 1)
    with np.errstate(over="ignore"):
        steps = np.diff(ordered, axis=0, append=np.nan)
    steps[~(steps > 0)] = np.inf
    step = np.where(level == VALUE, steps.min(axis=0)[place], 1)
    varies = low < high
    place, level = place[varies], level[varies]
    low, high, step = low[varies], high[varies], step[varies]
    is_plain = len(place) == block.shape[1] and (level == VALUE).all()
    values = _unscaled(block if is_plain else block[:, place], level, low, high)
    plain = Scaler.learn(values, weights)
    # Standardising would blow a rare bit or count up, and free it from the penalty. So a column
    # is never divided by less than the smallest step between its values.
    floor = np.minimum(np.ldexp(step, -plain.exponent), 2) ** 2
    scaler = Scaler(plain.exponent, plain.mean, np.maximum(plain.variance, floor))
    return Terms(span.start + place, level, low, high, scaler), _scaled(values, scaler)


def _candidates(block: Floats, categorical: Mask) -> tuple[Indices, Indices]:
    """Each number, a flag for its gaps if it has some, and each common level of a category."""
    n_gaps = np.isnan(block).sum(axis=0)
    gappy = ~categorical & (n_gaps >= MIN_INDICATOR_ROWS) & (n_gaps < len(block))
    places = [np.flatnonzero(~categorical), np.flatnonzero(gappy)]
    levels = [np.full(len(places[0]), VALUE), np.full(len(places[1]), GAP)]
    for j in np.flatnonzero(categorical):
        counts = np.bincount(level_codes(block[:, j]))
        common = np.sort(np.argsort(-counts, kind="stable")[:MAX_LEVELS])
        common = common[counts[common] >= MIN_INDICATOR_ROWS]
        if len(common) <= 2 and counts[common].sum() == len(block):
            common = common[1:]
        places.append(np.full(len(common), j))
        levels.append(common)
    order = np.argsort(place := np.concatenate(places), kind="stable")
    return place[order], np.concatenate(levels)[order]


def _unscaled(values: Floats, level: Indices, low: Floats, high: Floats) -> Floats:
    if (flags := level != VALUE).any():
        read = values[:, flags]
        values[:, flags] = np.where(level[flags] == GAP, np.isnan(read), read == level[flags] - 1)
    return np.clip(values, low, high, out=values)


def _scaled(values: Floats, scaler: Scaler) -> Floats:
    scaled = scaler.apply(values)
    scaled[np.isnan(scaled)] = 0
    return scaled


def _arrays(terms: Terms) -> list[Any]:
    scaler = terms.scaler
    own = [terms.column, terms.level, terms.low, terms.high]
    return [*own, scaler.exponent, scaler.mean, scaler.variance]


def _from_arrays(arrays: list[Any]) -> Terms:
    column, level, low, high, *scaling = arrays
    return Terms(column, level, low, high, Scaler(*scaling))
