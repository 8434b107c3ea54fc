"""Plain finite numbers, for methods and models that take neither gaps nor categories."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import InputError
from outshine.data.table import Table

Scaling: TypeAlias = Literal["none", "standard", "trees"]
"""What happens to magnitudes. "standard" gives mean 0 and variance 1 (all zeros if constant).
"trees" keeps the order but squeezes huge values and infinity into float32; the others refuse
infinity."""

MAX_LEVELS = 50
MIN_LEVEL_ROWS = 5
HUGE = 1e30


@dataclass(frozen=True, eq=False)
class Scaler:
    """The one standardiser. Gaps are left out of the moments, and stay gaps.

    `mean` and `variance` are in units of 2 ** `exponent`, so that 1e300 does not overflow. A
    constant column has a variance of exactly 0, and standardises to zeros.
    """

    exponent: Indices
    mean: Floats
    variance: Floats

    @classmethod
    def learn(cls, values: Floats, weights: Floats | None = None) -> "Scaler":
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        exponent = np.frexp(np.maximum(-low, high))[1].astype(np.intp)
        small, gaps = np.ldexp(values, -exponent), np.isnan(values)
        weights = np.ones(len(values)) if weights is None else weights / weights.max()
        total = np.maximum(weights @ ~gaps, np.finfo(float).tiny)
        small[gaps] = 0
        mean = weights @ small / total
        small -= mean
        small[gaps] = 0
        return cls(exponent, mean, np.where(low < high, weights @ small**2 / total, 0))

    @classmethod
    def learn_sparse(cls, matrix: sparse.csc_array) -> "Scaler":
        """The same for finite sparse columns, without making them dense."""
        (n_rows, n_columns), stored = matrix.shape, np.diff(matrix.indptr)
        low, high = matrix.min(axis=0).toarray().ravel(), matrix.max(axis=0).toarray().ravel()
        exponent = np.frexp(np.maximum(-low, high))[1].astype(np.intp)
        column = np.repeat(np.arange(n_columns), stored)
        small = np.ldexp(matrix.data, -exponent[column])
        mean = np.bincount(column, small, n_columns) / n_rows
        squares = np.bincount(column, (small - mean[column]) ** 2, n_columns)
        variance = (squares + (n_rows - stored) * mean**2) / n_rows
        return cls(exponent, mean, np.where(low < high, variance, 0))

    @property
    def constant(self) -> Mask:
        return self.variance == 0

    @property
    def divisor(self) -> Floats:
        return np.where(self.constant, np.inf, np.sqrt(self.variance))

    def apply(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            scaled = np.ldexp(values, -self.exponent)
        np.clip(scaled, -HUGE, HUGE, out=scaled)
        scaled -= self.mean
        scaled /= self.divisor
        return scaled


def z_scores(values: Floats, weights: Floats | None = None) -> Floats:
    """Standardise each column of `[row, column]`."""
    return Scaler.learn(values, weights).apply(values)


@dataclass(frozen=True, eq=False)
class BlockEncoding:
    """The encoding of a run of columns. `pools` maps a category's position to `pool_levels`."""

    fills: Floats
    pools: Mapping[int, Indices]
    widths: Indices

    def apply(self, block: Floats) -> Floats:
        filled = np.where(np.isnan(block), self.fills, block)
        if not self.pools:
            return filled
        encoded = np.repeat(filled, self.widths, axis=1)
        ends = np.cumsum(self.widths)
        for j, pool in self.pools.items():
            # Of two pools only the second needs an indicator; a single pool gives zeros.
            shown = np.arange(self.widths[j]) + (self.widths[j] == 1)
            pooled = pool[level_codes(block[:, j])]
            encoded[:, ends[j] - self.widths[j] : ends[j]] = pooled[:, None] == shown
        return encoded


@dataclass(frozen=True, eq=False)
class Encoding:
    """Learned on some rows, and applicable to any table with the same columns and level codes.

    A gap in a number becomes the median. A category becomes indicators, with a gap as one more
    level and rare levels pooled. `owners` gives each encoded column's position in the table, in
    rising order; every column owns at least one.
    """

    owners: Indices
    scaling: Scaling
    parts: tuple[tuple[slice, BlockEncoding, Scaler | None], ...]

    @property
    def widths(self) -> Indices:
        """How many encoded columns each original column owns."""
        return np.bincount(self.owners)

    def apply(self, table: Table) -> Floats:
        """Return a new column-major array."""
        encoded = np.empty((table.n_rows, len(self.owners)), order="F")
        for span, coder, scaler in self.parts:
            block = coder.apply(_read(table, span, self.scaling))
            start, stop = np.searchsorted(self.owners, [span.start, span.stop])
            encoded[:, start:stop] = block if scaler is None else scaler.apply(block)
        return encoded

    def per_column(self, values: Floats, how: Literal["sum", "max"] = "sum") -> Floats:
        """Reduce the last axis from encoded to original columns.

        A sum gives a category as many chances as it has levels: judge it against a shadow.
        """
        reduce = np.maximum if how == "max" else np.add
        return reduce.reduceat(values, np.cumsum(self.widths) - self.widths, axis=-1)


def learn_encoding(
    table: Table, scaling: Scaling = "none", weights: Floats | None = None
) -> Encoding:
    """Learn fills, levels and scales from these rows. Weights enter the scales."""
    parts = []
    for span in table.spans():
        block = _read(table, span, scaling)
        pools = {
            int(j): pool_levels(block[:, j], len(table.columns[span.start + j].levels))
            for j in np.flatnonzero(table.categorical[span])
        }
        widths = np.ones(block.shape[1], dtype=np.intp)
        for j, pool in pools.items():
            widths[j] = pool.max() + 1 if pool.max() > 1 else 1
        coder = BlockEncoding(medians(block), pools, widths)
        scaler = Scaler.learn(coder.apply(block), weights) if scaling == "standard" else None
        parts.append((span, coder, scaler))
    owners = np.repeat(np.arange(table.n_columns), np.concatenate([p[1].widths for p in parts]))
    return Encoding(owners, scaling, tuple(parts))


def encode(
    table: Table, scaling: Scaling = "none", weights: Floats | None = None
) -> tuple[Floats, Encoding]:
    """Learn an encoding and apply it to the same rows."""
    encoding = learn_encoding(table, scaling, weights)
    return encoding.apply(table), encoding


def level_codes(values: Floats) -> Indices:
    """A category's values as whole numbers: 0 for a gap, and the levels from 1."""
    return np.nan_to_num(values, nan=-1).astype(np.intp) + 1


def pool_levels(values: Floats, n_levels: int) -> Indices:
    """Map each of `level_codes` to a pool: its own if it is common, else one shared by the rare.

    Levels that these rows lack join the rare ones, or the most common one if none is rare.
    """
    counts = np.bincount(level_codes(values), minlength=n_levels + 1)
    by_count = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
    enough = min(MIN_LEVEL_ROWS, max(2, len(values) // 10))
    common = by_count[counts[by_count] >= enough]
    any_rare = counts[common].sum() < len(values)
    pool = np.full(n_levels + 1, len(common) if any_rare else 0, dtype=np.intp)
    pool[common] = np.arange(len(common))
    return pool


def medians(block: Floats) -> Floats:
    """Each column's lower median, which is a value it really takes; 0 if it is empty."""
    present = len(block) - np.isnan(block).sum(axis=0)
    middle = np.sort(block, axis=0)[np.maximum(present - 1, 0) // 2, np.arange(block.shape[1])]
    return np.where(present > 0, middle, 0.0)


def squeeze_huge(values: Floats) -> None:
    """Bring huge values and infinity within single precision, in place, keeping their order."""
    huge = np.abs(values) > HUGE
    excess = np.minimum(np.log(np.abs(values[huge]) / HUGE), 1000)
    values[huge] = np.sign(values[huge]) * HUGE * (1 + excess)


def _read(table: Table, span: slice, scaling: Scaling) -> Floats:
    block = table.read(span)
    if scaling == "trees":
        squeeze_huge(block)
    elif np.isinf(block).any():
        j, row = np.argwhere(np.isinf(block.T))[0]
        raise InputError(
            f"Column {table.names[span][j]!r} holds infinity, first at position {row}, which this "
            "method cannot take. Replace it with a number or a gap, drop the column, or use a "
            "method based on trees."
        )
    return block
