"""A column as a term of an additive model: a broken line, or a step for each level."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

import numpy as np
from scipy.linalg import orth

from outshine.core.arrays import Floats, Indices
from outshine.data.encoding import z_scores
from outshine.data.table import Column

KNOT_RANGE = (0.05, 0.95)
# Past its outer knots a line runs on for this many times their distance, and then stays flat. That
# covers a normal column and stops an outlier. A straight line stops only where sums lose precision.
CURVE_REACH, STRAIGHT_REACH = 0.5, 1_000
MAX_LEVELS = 100
# Rarer values than this are pooled with their neighbours in a picture.
MIN_ROWS = 5
# Each of these sets of quantiles holds the straight line, and the last holds all the others.
KNOT_COUNTS = (3, 4, 7)
ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Term:
    """`knots` are where a number's line may bend, or a category's levels, the commonest first.

    A gap is a level of a category, and has a coefficient of its own in a number.
    """

    column: Column
    values: Floats
    knots: Floats
    straight: bool = False

    @classmethod
    def of(cls, column: Column, values: Floats, n_knots: int) -> Self:
        gaps = np.isnan(values)
        known = values[~gaps]
        if column.kind != "category" and not (len(known) and known.min() < known.max()):
            column = Column(column.name, "category", ("present",))
            values = np.zeros(len(values))
        if column.kind == "category":
            values = np.where(gaps, len(column.levels), values)
            levels, counts = np.unique(values, return_counts=True)
            commonest = levels[np.argsort(-counts, kind="stable")[:MAX_LEVELS]]
            return cls(replace(column, levels=(*column.levels, "(gap)")), values, commonest)
        knots = np.unique(np.quantile(known, np.linspace(*KNOT_RANGE, n_knots), method="nearest"))
        if len(knots) == 1:
            knots = np.sort([knots[0], np.quantile(known[known != knots[0]], 0.5, method="lower")])
        return cls(column, values, knots)

    @property
    def is_category(self) -> bool:
        return self.column.kind == "category"

    @property
    def n_gaps(self) -> int:
        return int(np.isnan(self.values).sum())

    def basis(self, at: Floats) -> Floats:
        """`[value, coefficient]`. A coefficient is the rise from one knot to the next."""
        if self.is_category:
            return 1.0 * (at[:, None] == self.knots)
        knots = self.knots[[0, -1]] if self.straight else self.knots
        reach = (STRAIGHT_REACH if self.straight else CURVE_REACH) * np.ptp(knots)
        lows, highs = np.r_[knots[0] - reach, knots[1:-1]], np.r_[knots[1:-1], knots[-1] + reach]
        ramps = (np.clip(at[:, None], lows, highs) - knots[:-1]) / np.diff(knots)
        ramps = np.nan_to_num(ramps, nan=0.5)
        return np.column_stack([ramps, np.isnan(at)]) if self.n_gaps else ramps

    def label(self, value: float) -> str:
        if self.is_category:
            return self.column.levels[int(value)]
        if self.column.kind == "date":
            return f"{datetime(1970, 1, 1) + timedelta(seconds=value):%Y-%m-%d}"
        # Enough figures to tell the knots apart, as those of a year or a latitude share several.
        spread = np.abs(self.knots).max() / np.ptp(self.knots)
        figures = 3 + int(np.clip(np.log10(spread), 0, 12))
        return f"{float(f'{value:.{figures}g}'):z.15g}"

    def strata(self, n_stretches: int, n_levels: int) -> list[Indices]:
        """The rows of each common level, or of each stretch of about equally many values."""
        if self.is_category:
            return [np.flatnonzero(self.values == level) for level in sorted(self.knots[:n_levels])]
        rows = np.flatnonzero(~np.isnan(self.values))
        _, which, counts = np.unique(self.values[rows], return_inverse=True, return_counts=True)
        if len(counts) > n_stretches or counts.min() < MIN_ROWS:
            middles = (np.cumsum(counts) - counts / 2) / len(rows)
            stretch = (middles * n_stretches).astype(np.intp)
            # A value that holds most rows stands alone, or it would swallow the few others.
            stretch += np.sign(np.arange(len(counts)) - counts.argmax()) * (
                counts.max() > len(rows) / 2
            )
            which = stretch[which]
        return [rows[which == each] for each in np.unique(which)]


def bend_where_needed(
    lines: list[Term], response: Floats, weights: Floats, most: int
) -> list[Term]:
    """Give each line in turn as many knots, up to `most`, as Schwarz's criterion supports.

    A curve that the data do not call for would only wiggle, and lose its direction.
    """
    n_rows, root = len(response), np.sqrt(weights)[:, None]
    fitted = orth(root * np.hstack([np.ones_like(root), *(t.basis(t.values) for t in lines)]))
    left = root[:, 0] * z_scores(response[:, None])[:, 0]
    left -= fitted @ (left @ fitted)
    terms = []
    for line in lines:
        best, least, added = line, 0.0, fitted[:, :0]
        for n_knots in (
            () if line.is_category or line.straight else (n for n in KNOT_COUNTS if n <= most)
        ):
            curve = Term.of(line.column, line.values, n_knots)
            if len(curve.knots) == 2:
                continue
            basis = root * curve.basis(curve.values)
            axes, sizes, _ = np.linalg.svd(basis - fitted @ (fitted.T @ basis), full_matrices=False)
            new = axes[:, sizes > ROUNDING]
            gain = np.sum((left @ new) ** 2) / max(left @ left, ROUNDING)
            cost = n_rows * np.log(max(1 - gain, ROUNDING)) + new.shape[1] * np.log(n_rows)
            if cost < least:
                best, least, added = curve, cost, new
        terms.append(best)
        fitted, left = np.hstack([fitted, added]), left - added @ (left @ added)
    return terms


def own_shares(lines: list[Term]) -> Floats:
    """The share of each number's variance that the others leave unexplained; 1 for a category."""
    bases = [term.basis(term.values) for term in lines]
    scores = z_scores(np.hstack(bases))
    precision = np.linalg.inv(scores.T @ scores / len(scores) + ROUNDING * np.eye(scores.shape[1]))
    firsts = np.cumsum([0, *(basis.shape[1] for basis in bases[:-1])])
    return np.where([term.is_category for term in lines], 1, 1 / np.diag(precision)[firsts])
