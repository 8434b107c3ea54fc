"""From the forecasts of several folds to one score, its standard error and its interval."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from outshine.core.arrays import Floats, Indices
from outshine.data.problem import Problem
from outshine.models.jackknife import scores_without
from outshine.models.metrics import C_INDEX, R2, ROC_AUC, Forecast, Metric, r_squared
from outshine.results.study import PairedDifference

LEVEL = 0.95
# scikit-learn's scorers, and the AUC of many classes, are slow: the jackknife calls them less.
MAX_BLOCKS, MAX_BLOCKS_IF_SLOW = 100, 25
MIN_UNITS = 3
# Below this, a fold's own variance is too rough a denominator for R².
MIN_R2_FOLD = 20
# Each row helps to train the models that score the others, so the folds' errors go together and
# the standard error is too small. The final model also learns from more rows than any fold's,
# which lifts its score, and the more so on few rows, where a fold may miss a column that all rows
# find. The factors are set by simulation: see docs/validation.md.
WIDEN_BELOW = 1.2
FEW_ROWS, MANY_ROWS = 60, 200
WIDEN_ABOVE_IF_FEW, WIDEN_ABOVE_IF_MANY = 2.1, 1.45


@dataclass(frozen=True, eq=False)
class Estimate:
    score: float
    interval: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Scorecard:
    """How a fixed set of folds is scored, whichever model made the forecasts.

    Each fold is scored on its own, unless they are too small for the metric and so `pooled`.
    `blocks` gives, fold by fold, the block that the jackknife leaves each test row out with.
    `n_independent` counts the rows, groups or stretches of time that the score rests on.
    """

    metric: Metric
    pooled: bool
    blocks: tuple[Indices, ...]
    n_independent: int

    @classmethod
    def over(
        cls,
        metric: Metric,
        problem: Problem,
        tests: Sequence[Indices],
        naive: Sequence[Forecast],
        max_blocks: int = MAX_BLOCKS,
    ) -> "Scorecard":
        """Plan for these test rows of `problem`; `naive` shows which folds the metric can score."""
        scorable = np.isfinite([metric.score(forecast) for forecast in naive])
        ranks_pairs = metric in (ROC_AUC, C_INDEX)
        pooled = scorable.sum() < 2 if ranks_pairs else not scorable.all()
        if metric is R2:
            groups = problem.dependence.groups
            sizes = [len(rows if groups is None else np.unique(groups[rows])) for rows in tests]
            # A stretch of time has a mean of its own, which no model could know beforehand.
            in_blocks = groups is None and problem.dependence.time is not None
            pooled = pooled or in_blocks or min(sizes) < MIN_R2_FOLD
        rows = np.concatenate(tests)
        units = problem.dependence.units(problem.table.n_rows)[rows]
        if len(np.unique(units)) < MIN_UNITS:
            units = rows
        is_quick = metric in (R2, ROC_AUC) and len(problem.target.classes) <= 4
        limit = min(max_blocks, MAX_BLOCKS if is_quick else MAX_BLOCKS_IF_SLOW)
        blocks = np.split(_blocks(units, limit), np.cumsum([len(test) for test in tests])[:-1])
        n_independent = len(np.unique(units))
        if ranks_pairs and (strata := problem.target.strata) is not None:
            counts = np.bincount(strata[np.unique(rows)], minlength=2)
            scarce = counts[1] if metric is C_INDEX else counts.sum() - counts.max()
            n_independent = min(n_independent, 2 * int(scarce))
        return cls(metric, bool(pooled) and len(tests) > 1, tuple(blocks), n_independent)

    def score(self, forecasts: Sequence[Forecast]) -> float:
        return _mean(self._scores(self._parts(forecasts)))

    def fold_scores(self, forecasts: Sequence[Forecast]) -> tuple[float, ...]:
        """The score of each fold that has one."""
        if self.pooled and self.metric is R2:
            whole = Forecast.join(forecasts)
            return tuple(r_squared(forecast, whole) for forecast in forecasts)
        scores = self._scores(self._parts(forecasts))
        return tuple(scores[np.isfinite(scores)].tolist())

    def standard_error(self, forecasts: Sequence[Forecast]) -> float:
        """How much the score depends on which rows were scored, by a block jackknife."""
        return jackknife_error(self.scores_without_each_block(forecasts))

    def scores_without_each_block(self, forecasts: Sequence[Forecast]) -> Floats:
        parts = self._parts(forecasts)
        blocks = [np.concatenate(self.blocks)] if self.pooled else self.blocks
        without = np.tile(self._scores(parts), (self._n_blocks, 1))
        for k, (part, block_of) in enumerate(zip(parts, blocks, strict=True)):
            without[np.unique(block_of), k] = scores_without(self.metric, part, block_of)
        is_defined = np.isfinite(without)
        counts = is_defined.sum(axis=1, keepdims=True)
        means = np.sum(without / np.maximum(counts, 1), axis=1, where=is_defined)
        return np.where(counts[:, 0] > 0, means, np.nan)

    def estimate(self, forecasts: Sequence[Forecast]) -> Estimate:
        """The score, and an interval for what the final model would score on new rows."""
        score, error = self.score(forecasts), self.standard_error(forecasts)
        below = above = error
        if len(forecasts) > 1:
            # The jackknife holds the models fixed; the folds also show how much those vary.
            error = max(error, jackknife_error(self.scores_without_each_fold(forecasts)))
            if self.metric is R2:
                # Chance in the training mean adds about 1/n to the error, unseen by either.
                error = float(np.hypot(error, 2 * (1 - score) / self.n_independent))
            below, above = WIDEN_BELOW * error, _widening_above(self.n_independent) * error
        quantile = self._quantile
        low = interval(self.metric, score, below, quantile, self.n_independent)[0]
        high = interval(self.metric, score, above, quantile, self.n_independent)[1]
        return Estimate(score, (float(min(low, score)), float(max(high, score))))

    def difference(self, first: Sequence[Forecast], second: Sequence[Forecast]) -> PairedDifference:
        """The first score less the second, with an interval from the rows that both predict."""
        gap = self.score(first) - self.score(second)
        error = jackknife_error(
            self.scores_without_each_block(first) - self.scores_without_each_block(second)
        )
        if len(first) > 1:
            by_fold = self.scores_without_each_fold(first) - self.scores_without_each_fold(second)
            error = WIDEN_BELOW * max(error, jackknife_error(by_fold))
        return PairedDifference(gap, (gap - self._quantile * error, gap + self._quantile * error))

    def scores_without_each_fold(self, forecasts: Sequence[Forecast]) -> Floats:
        if not self.pooled:
            scores = self._scores(forecasts)
            others = np.array([_mean(np.delete(scores, k)) for k in range(len(scores))])
            return np.where(np.isfinite(scores), others, np.nan)
        whole = Forecast.join(forecasts)
        fold_of = np.repeat(np.arange(len(forecasts)), [len(each.truth) for each in forecasts])
        return scores_without(self.metric, whole, fold_of)

    @property
    def _quantile(self) -> float:
        return float(stdtrit(max(1, self._n_blocks - 1), (1 + LEVEL) / 2))

    @property
    def _n_blocks(self) -> int:
        return 1 + max(int(blocks.max()) for blocks in self.blocks)

    def _parts(self, forecasts: Sequence[Forecast]) -> Sequence[Forecast]:
        return [Forecast.join(forecasts)] if self.pooled else forecasts

    def _scores(self, parts: Sequence[Forecast]) -> Floats:
        return np.array([self.metric.score(part) for part in parts])


def interval(
    metric: Metric, score: float, error: float, quantile: float, n_independent: int
) -> tuple[float, float]:
    """An interval that stays within the metric's range, and is longer on the side with room."""
    best, worst = metric.best, metric.worst
    if best is not None and worst is not None and worst <= score <= best:
        span = best - worst
        low, high = _wilson((score - worst) / span, error / span, quantile, n_independent)
        return worst + span * low, worst + span * high
    if best is not None and score < best:
        gap = best - score
        reach = quantile * error / gap
        # The error is taken as log-normal, but past a factor of e its lower end grows only in step.
        return best - gap * np.exp(min(reach, 1)) * max(reach, 1), best - gap * np.exp(-reach)
    return score - quantile * error, score + quantile * error


def _widening_above(n_independent: int) -> float:
    ends = (1 / MANY_ROWS, 1 / FEW_ROWS), (WIDEN_ABOVE_IF_MANY, WIDEN_ABOVE_IF_FEW)
    return float(np.interp(1 / max(1, n_independent), *ends))


def _wilson(share: float, error: float, quantile: float, n_independent: int) -> tuple[float, float]:
    """Wilson's interval, for the number of coin tosses that would give this standard error.

    Both variances get a floor of one row's worth, or a perfect score would have no interval.
    """
    n = max(1, n_independent)
    tosses = (share * (1 - share) + 1 / n) / (error**2 + 1 / n**2)
    pull = quantile**2 / tosses
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, centre - half), min(1.0, centre + half)


def _blocks(units: Indices, limit: int) -> Indices:
    """Gather the units into at most `limit` blocks, each from as few folds as may be."""
    _, first, unit_of = np.unique(units, return_index=True, return_inverse=True)
    place = np.argsort(np.argsort(first))
    n_units = len(first)
    if n_units <= limit:
        return place[unit_of]
    # Neighbours are dealt apart: in a sorted table, a run of rows is no fair sample.
    stride = limit // 5
    return (place * 5 // n_units * stride + place % stride)[unit_of]


def jackknife_error(left_out: Floats) -> float:
    defined = left_out[np.isfinite(left_out)]
    return _error_of_mean(defined) * max(0, len(defined) - 1)


def _error_of_mean(scores: Floats) -> float:
    n = len(scores)
    # hypot sums squares without overflow.
    return float(np.hypot.reduce(scores - _mean(scores)) / np.sqrt(n * (n - 1))) if n > 1 else 0.0


def _mean(scores: Floats) -> float:
    defined = scores[np.isfinite(scores)]
    return float(np.sum(defined / len(defined))) if len(defined) else np.nan
