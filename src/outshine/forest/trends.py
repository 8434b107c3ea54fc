"""How strongly the target rises, falls or bends along each column, other causes allowed for.

Trees are poor at many small additive effects, and a correlation is blind to interactions, so the
shadow test uses both. Each column has two terms: its normal scores, and their square. The
strongest terms are fitted one by one, and every column is judged against what they leave.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.kernel import kernel, step
from outshine.core.parallel import stop_if_abandoned
from outshine.forest.binning import MAX_BINS, MISSING, Codes
from outshine.forest.lanes import LANES, broadcast, load, store
from outshine.forest.trees import TrainingSet

Terms = NDArray[np.float32]
"""`[column, term, bin]`: the value of each term in each bin."""

MAX_FITTED_TERMS = 30
# Bends are rarer than slopes, so one must be this much stronger, in chi-squared, to count as much.
BEND_HANDICAP = 5.0
# A column is not adjusted for a term that it correlates with this strongly: both twins matter.
TWIN_CORRELATION = 0.5
# A term runs through the table if its typical correlation with its own half (the columns, or the
# shadows) passes that with the other half by this many standard errors.
WIDESPREAD_Z = 2.0
CELLS_PER_CALL = 2**26
CACHED_ROWS = 4096  # their lanes fit in a second-level cache


def sums_by_bin(codes: Codes, values: Floats) -> Floats:
    """Return `[column, bin]`: the total of `values` over the bin's rows."""
    totals = np.empty((len(codes), MAX_BINS))
    for span in _spans(codes):
        _sum_columns(codes[span], values, totals[span])
    return totals


def bin_scores(codes: Codes, n_bins: Indices, categorical: Mask) -> Floats:
    """Return the normal score of each bin's middle rank: 0 for gaps, and for categories."""
    counts = sums_by_bin(codes, np.ones(codes.shape[1]))[:, : n_bins.max()]
    counts[:, MISSING] = 0
    below = np.cumsum(counts, axis=1)
    scores = ndtri((below - counts / 2 + 0.5) / (below[:, -1:] + 1))
    scores[:, MISSING] = scores[categorical] = 0
    return scores


def trend_strengths(sample: TrainingSet, scores: Floats) -> Floats:
    """Return each column's strongest trend as a z-score, for a quantity or two classes.

    One half of `sample` is the shadows of the other, and it does not matter which.
    """
    codes, weights = sample.codes, sample.weights / sample.weights.sum()
    terms = np.zeros((len(codes), 2, scores.shape[1]), dtype=np.float32)
    for span in _spans(codes):
        _make_terms(codes[span], weights, scores[span], terms[span])

    def correlations(vectors: list[Floats]) -> Floats:
        """Return `[vector, column, term]`. Up to `LANES` vectors cost little more than one."""
        values = np.zeros((len(weights), LANES), dtype=np.float32)
        for lane, vector in enumerate(vectors):
            values[:, lane] = weights * vector
        found = np.zeros((len(codes), 2, LANES), dtype=np.float32)
        for span in _spans(codes):
            stop_if_abandoned()
            _correlate(codes[span], values.ravel(), terms[span], found[span].ravel())
        return found.transpose(2, 0, 1)[: len(vectors)].astype(np.float64)

    y = sample.y - np.sum(weights * sample.y)
    if not y.any():
        return np.zeros(len(codes))
    y /= np.sqrt(np.sum(weights * y**2))
    n_rows = 1 / np.sum((weights * y) ** 2)  # one over a correlation's variance under shuffles
    with_residual = correlations([y])[0]
    overlaps: dict[int, Floats] = {}
    unexplained = 1.0
    own, own_unexplained = with_residual.copy(), np.ones(len(codes))
    for _ in range(min(MAX_FITTED_TERMS, int(n_rows) // 10)):
        sizes = np.abs(with_residual).ravel()
        best = int(sizes.argmax())
        slope = with_residual.flat[best]
        if n_rows * slope**2 <= 2 * math.log(len(codes) + 1) * unexplained or unexplained < 1e-3:
            break
        if best not in overlaps:  # the next strongest are likely to be wanted too
            sizes[list(overlaps)] = -1
            wanted = np.argsort(-sizes, kind="stable")[:LANES].tolist()
            vectors = [terms[at // 2, at % 2][codes[at // 2]] for at in wanted]
            overlaps.update(zip(wanted, correlations(vectors), strict=True))
        overlap = overlaps[best]
        with_residual -= slope * overlap
        unexplained -= slope**2
        slopes, bends = np.abs(overlap).T
        # Adjusting for what all columns share, as genes share an array's brightness, would hand
        # its trend to every one of them.
        if _is_widespread(slopes, best // 2):
            continue
        applied = slope * (np.maximum(slopes, bends) < TWIN_CORRELATION)
        own -= applied[:, None] * overlap
        own_unexplained -= applied**2
    chi_squared = n_rows * own**2 / np.maximum(own_unexplained, 1e-3)[:, None]
    return np.sqrt(np.maximum(chi_squared[:, 0], chi_squared[:, 1] - BEND_HANDICAP))


def _is_widespread(correlations: Floats, column: int) -> bool:
    middle = len(correlations) // 2
    halves = [half[half > 0] for half in (correlations[:middle], correlations[middle:])]
    own, other = halves if column < middle else halves[::-1]
    if not (len(own) and len(other)):
        return False
    # The error of the logarithm of a ratio of two such medians; under 0.05 it does not matter.
    error = max(0.05, 1.65 / math.sqrt(len(own)))
    return bool(np.log(np.median(own) / np.median(other)) > WIDESPREAD_Z * error)


def _spans(codes: Codes) -> list[slice]:
    width = max(1, CELLS_PER_CALL // codes.shape[1])
    return [slice(start, start + width) for start in range(0, len(codes), width)]


@kernel
def _sum_columns(codes: Codes, values: Floats, totals: Floats) -> None:
    sums = np.empty(4 * MAX_BINS)
    for j in range(len(codes)):
        _sum_by_bin(codes[j], values, sums)
        for code in range(MAX_BINS):
            totals[j, code] = sums[code]


@step
def _sum_by_bin(codes: Codes, values: Floats, sums: Floats) -> None:
    """Overwrite `sums[:MAX_BINS]`. Four partial sums spare a piled-up column a long wait."""
    for at in range(4 * MAX_BINS):
        sums[at] = 0.0
    whole = len(codes) // 4 * 4
    for i in range(0, whole, 4):
        for part in range(4):
            row = np.uintp(i + part)
            sums[np.uintp(part * MAX_BINS) + codes[row]] += values[row]
    for i in range(whole, len(codes)):
        sums[codes[i]] += values[i]
    for code in range(MAX_BINS):
        sums[code] += sums[code + MAX_BINS] + sums[code + 2 * MAX_BINS] + sums[code + 3 * MAX_BINS]


@step
def _weighted_dot(weights: Floats, first: Floats, second: Floats) -> float:
    total = 0.0
    for code in range(len(first)):
        total += weights[code] * first[code] * second[code]
    return total


@kernel
def _make_terms(codes: Codes, weights: Floats, scores: Floats, terms: Terms) -> None:
    """Make each column's terms orthonormal under `weights`. A term that is flat stays zero."""
    shares, basis = np.empty(4 * MAX_BINS), np.empty((3, scores.shape[1]))
    for j in range(len(codes)):
        _sum_by_bin(codes[j], weights, shares)
        for code in range(scores.shape[1]):
            basis[0, code], basis[1, code] = 1.0, scores[j, code]
            basis[2, code] = scores[j, code] * scores[j, code]
        for term in range(1, 3):
            for earlier in range(term):
                overlap = _weighted_dot(shares, basis[term], basis[earlier])
                for code in range(scores.shape[1]):
                    basis[term, code] -= overlap * basis[earlier, code]
            variance = _weighted_dot(shares, basis[term], basis[term])
            scale = 1 / np.sqrt(variance) if variance > 1e-12 else 0.0
            for code in range(scores.shape[1]):
                basis[term, code] *= scale
                terms[j, term - 1, code] = basis[term, code]


@kernel
def _correlate(codes: Codes, values: Terms, terms: Terms, found: Terms) -> None:
    """Add to `found`, flat `[column, term, lane]`, the products with `values`, `[row, lane]`."""
    sums, zeros = np.empty(4 * MAX_BINS * LANES, np.float32), broadcast(np.float32(0))
    for start in range(0, codes.shape[1], CACHED_ROWS):
        for j in range(len(codes)):
            for code in range(terms.shape[2]):
                for part in range(4):
                    store(sums, (4 * code + part) * LANES, zeros)
            _add_lanes(codes[j, start : start + CACHED_ROWS], values[start * LANES :], sums)
            slope, bend = load(found, 2 * j * LANES), load(found, (2 * j + 1) * LANES)
            for code in range(terms.shape[2]):
                total = zeros
                for part in range(4):
                    total = total + load(sums, (4 * code + part) * LANES)
                slope = slope + total * broadcast(terms[j, 0, code])
                bend = bend + total * broadcast(terms[j, 1, code])
            store(found, 2 * j * LANES, slope)
            store(found, (2 * j + 1) * LANES, bend)


@step
def _add_lanes(codes: Codes, values: Terms, sums: Terms) -> None:
    """Add each row's lanes to its bin, in four partial sums as `_sum_by_bin` does."""
    whole = len(codes) // 4 * 4
    for i in range(0, whole, 4):
        for part in range(4):
            at = (4 * np.intp(codes[np.uintp(i + part)]) + part) * LANES
            store(sums, at, load(sums, at) + load(values, (i + part) * LANES))
    for i in range(whole, len(codes)):
        at = 4 * np.intp(codes[i]) * LANES
        store(sums, at, load(sums, at) + load(values, i * LANES))
