"""Forward interval PLS: add the interval that most lowers the cross-validated error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.progress import track
from outshine.stats.design import LinearDesign, centred
from outshine.stats.pls import fit_pls
from outshine.stats.splits import Split

# A wider interval stands in as this many principal components, so that the search costs the same
# at any resolution.
MAX_RANK = 24
# However many rows there are, an interval must lower the error by this share to be worth its place.
MIN_GAIN = 0.01
# Some intervals help only in pairs, so the search goes on for a few steps that do not pay.
PATIENCE = 2


@dataclass(frozen=True, eq=False)
class IntervalPath:
    """The intervals in the order that they were added, of which the first `n_kept` earn a place.

    `r2` and `n_components` hold the best model after each step, and `r2_alone` that of each
    interval on its own. All come from the folds that chose the intervals, so they flatter.
    """

    order: list[int]
    n_kept: int
    r2: list[float]
    n_components: list[int]
    r2_alone: Floats


def search_intervals(
    design: LinearDesign,
    intervals: Sequence[Indices],
    sizes: Indices,
    budget: float,
    folds: Sequence[Split],
    max_components: int,
) -> IntervalPath:
    """Add `intervals` of the design's columns while their `sizes` sum to at most `budget`."""
    scorer = _Scorer(design, intervals, folds, max_components)
    # The best of m useless intervals lowers the error by a share of about 2 log(m) / n.
    penalty = max(MIN_GAIN, 2 * np.log(len(intervals) + 1) / len(design.X))
    order, errors, n_components = list[int](), list[float](), list[int]()
    alone, n_kept, least_cost = np.ones(len(intervals)), 0, 0.0
    for step in track(range(1, len(intervals) + 1), len(intervals), "Adding intervals"):
        room = budget - sizes[order].sum() if order else np.inf
        offered = [k for k in range(len(intervals)) if k not in order and sizes[k] <= room]
        if not offered or step > n_kept + PATIENCE + 1:
            break
        curves = np.array([scorer.errors([*order, k]) for k in offered])
        if not order:
            alone = curves.min(axis=1)
        best, components = np.unravel_index(curves.argmin(), curves.shape)
        order.append(offered[best])
        errors.append(float(curves.min()))
        n_components.append(int(components) + 1)
        # Below 1e-12 the fit is exact, and further gains are rounding.
        if (cost := np.log(max(errors[-1], 1e-12)) + penalty * step) < least_cost:
            n_kept, least_cost = step, cost
    return IntervalPath(order, n_kept, [1 - error for error in errors], n_components, 1 - alone)


class _Scorer:
    """Cross-validates PLS on any set of intervals."""

    def __init__(
        self,
        design: LinearDesign,
        intervals: Sequence[Indices],
        folds: Sequence[Split],
        max_components: int,
    ) -> None:
        blocks = [_narrowed(design.X[:, interval]) for interval in intervals]
        ends = np.cumsum([block.shape[1] for block in blocks])
        self.columns = np.split(np.arange(ends[-1]), ends[:-1])
        self.targets = slice(ends[-1], None)
        self.max_components = max_components
        both, weights = np.column_stack([*blocks, design.Y]), design.weights
        self.folds = []
        for train, test in folds:
            fitted, means = centred(both[train], weights[train])
            held_out = (both[test] - means) * np.sqrt(weights[test])[:, None]
            self.folds.append((_shortened(fitted), _shortened(held_out)))
        self.baseline = sum(np.sum(test[:, self.targets] ** 2) for _, test in self.folds)

    def errors(self, intervals: Sequence[int]) -> Floats:
        """The error with 1, 2, ... components, as a share of that of predicting the mean."""
        columns = np.concatenate([self.columns[k] for k in intervals])
        total = np.zeros(self.max_components)
        for train, test in self.folds:
            model = fit_pls(train[:, columns], train[:, self.targets], len(total))
            total += model.errors(
                test[:, columns], test[:, self.targets], np.ones(len(test)), len(total)
            )
        return total / self.baseline if self.baseline else np.ones(len(total))


def _narrowed(block: Floats) -> Floats:
    """PLS is blind to a rotation of the columns, so only the faintest directions are lost."""
    if block.shape[1] <= MAX_RANK:
        return block
    return block @ np.linalg.svd(_shortened(block), full_matrices=False)[2][:MAX_RANK].T


def _shortened(rows: Floats) -> Floats:
    """No more rows than columns, with the same sums of squares and products, so the same PLS."""
    return np.asfortranarray(np.linalg.qr(rows, mode="r") if len(rows) > rows.shape[1] else rows)
