"""How strongly the target rises, falls or bends along each column, other causes allowed for.

Trees are poor at many small additive effects, and a correlation is blind to interactions, so the
shadow test uses both. Each column has two terms: its normal scores, and their square. The
strongest terms are fitted one by one, and every column is judged against what they leave.
"""

import math
from typing import NamedTuple

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.forest.binning import Codes
from outshine.forest.lanes import LANES
from outshine.forest.trees import TrainingSet
from outshine.forest.trend_terms import Singles, Terms

MAX_FITTED_TERMS = 30
# Bends are rarer than slopes, so one must be this much stronger, in chi-squared, to count as much.
BEND_HANDICAP = 5.0
# A column is not adjusted for a term that it correlates with this strongly: both twins matter.
TWIN_CORRELATION = 0.5
# A term runs through the table if its typical correlation with its own half (the columns, or the
# shadows) passes that with the other half by this many standard errors.
WIDESPREAD_Z = 2.0
TARGET = -1  # its number among the terms


class _Fit(NamedTuple):
    """The terms that were fitted, in order, and their slopes.

    `correlations` holds those of the target, of the fitted terms and of some others, with all.
    """

    terms: list[int]
    slopes: list[float]
    correlations: dict[int, Singles]


class Trends:
    """The trends of a sample with a quantity or two classes, beside any shadows of its columns.

    Columns and shadows are treated alike. What concerns the columns alone is worked out once.
    """

    def __init__(self, sample: TrainingSet, scores: Floats) -> None:
        weights = self._weights = sample.weights / sample.weights.sum()
        self._scores, self._terms = scores, Terms.of(sample.codes, weights, scores)
        y = sample.y - np.sum(weights * sample.y)
        self._weighted_y = weights * y / (np.sqrt(np.sum(weights * y**2)) or 1)
        # One over a correlation's variance under shuffles.
        self._n_rows = 1 / (np.sum(self._weighted_y**2) or np.inf)
        self._alone = _Fit([], [], {})  # `_fit` looks here for what it knows already
        self._alone = self._fit([self._terms])

    def beside(self, shadows: Codes) -> Floats:
        """Return the strongest trend of each column and then of each shadow, as a z-score."""
        return self._strengths(Terms.of(shadows, self._weights, self._scores))

    def beside_shuffle(self, order: Indices) -> Floats:
        """The same for the shadows `codes[:, order]`, where `order` is a permutation."""
        values = self._terms.values
        if np.ptp(self._weights):
            weights = np.bincount(order, self._weights).astype(np.float64)
            values = Terms.of(self._terms.codes, weights, self._scores).values
        return self._strengths(Terms(self._terms.codes, values, order))

    def _strengths(self, of_shadows: Terms) -> Floats:
        fit = self._fit([self._terms, of_shadows])
        own, unexplained = fit.correlations[TARGET].astype(np.float64), 1.0
        if fit.terms:
            overlaps = np.array([fit.correlations[term] for term in fit.terms])
            with_slopes, with_bends = np.abs(overlaps[:, ::2]), np.abs(overlaps[:, 1::2])
            # Adjusting for what all columns share, as genes share an array's brightness, would
            # hand its trend to every one of them.
            slopes = fit.slopes * ~_are_widespread(with_slopes, np.array(fit.terms) // 2)
            is_apart = np.maximum(with_slopes, with_bends) < TWIN_CORRELATION
            own -= slopes @ (overlaps * np.repeat(is_apart, 2, axis=1))
            unexplained = np.maximum(1 - slopes**2 @ is_apart, 1e-3)
        slope, bend = self._n_rows * own.reshape(-1, 2).T ** 2 / unexplained
        return np.sqrt(np.maximum(slope, bend - BEND_HANDICAP))

    def _fit(self, halves: list[Terms]) -> _Fit:
        fit = _Fit([], [], {})
        fit.correlations.update(self._correlate(halves, [TARGET, *self._alone.terms[: LANES - 1]]))
        with_residual, unexplained = fit.correlations[TARGET].astype(np.float64), 1.0
        n_own = 2 * len(self._terms.codes)
        by_chance = 2 * math.log(n_own + 1)
        for _ in range(min(MAX_FITTED_TERMS, int(self._n_rows) // 10)):
            sizes = np.abs(with_residual)
            best = int(sizes.argmax())
            slope = with_residual.item(best)
            if self._n_rows * slope**2 <= by_chance * unexplained or unexplained < 1e-3:
                break
            if best not in fit.correlations:  # others that are likely to be wanted come free
                likely = self._alone.terms or _largest(sizes[:n_own], LANES + len(fit.correlations))
                others = [term for term in likely if term != best and term not in fit.correlations]
                fit.correlations.update(self._correlate(halves, [best, *others[: LANES - 1]]))
            with_residual -= np.float64(slope) * fit.correlations[best]
            unexplained -= slope**2
            fit.terms.append(best)
            fit.slopes.append(slope)
        return fit

    def _correlate(self, halves: list[Terms], terms: list[int]) -> dict[int, Singles]:
        """The correlations of up to `LANES` terms with all terms."""
        vectors, n_own = np.zeros((len(self._weights), LANES), np.float32), 2 * len(halves[0].codes)
        for lane, term in enumerate(terms):
            if term == TARGET:
                vectors[:, lane] = self._weighted_y
            else:
                halves[term // n_own].write(term % n_own, self._weights, vectors, lane)
        known = self._alone.correlations
        if all(term in known for term in terms):
            own = np.array([known[term] for term in terms])
        else:
            own = halves[0].products(vectors)[: len(terms)]
        others = (half.products(vectors)[: len(terms)] for half in halves[1:])
        return dict(zip(terms, np.concatenate([own, *others], axis=1), strict=True))


def _largest(values: Floats, count: int) -> list[int]:
    some = np.argpartition(-values, min(count, len(values) - 1))[:count]
    return list(some[np.argsort(-values[some])].tolist())


def _are_widespread(correlations: Singles, columns: Indices) -> Mask:
    """For each fitted term, given `[term, column]` and its own column."""
    ordered = np.sort(correlations.reshape(2 * len(columns), -1), axis=1)  # a row for each half
    width, counts, rows = ordered.shape[1], np.sum(ordered > 0, axis=1), np.arange(len(ordered))
    middle = width - 1 - np.maximum(counts - 1, 0) / 2
    medians = ordered[rows, np.floor(middle).astype(np.intp)]
    medians += ordered[rows, np.ceil(middle).astype(np.intp)]
    own = rows[::2] + columns // width
    # The error of the logarithm of a ratio of two such medians; under 0.05 it does not matter.
    error = np.maximum(0.05, 1.65 / np.sqrt(np.maximum(counts[own], 1)))
    stands_out = medians[own] * np.exp(-WIDESPREAD_Z * error) > medians[own ^ 1]
    return np.asarray(stands_out & (counts[own ^ 1] > 0))
