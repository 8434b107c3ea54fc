"""Each column's two terms, its normal scores and their square, and their products with vectors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.kernel import kernel, step
from outshine.core.parallel import stop_if_abandoned
from outshine.forest.bin_sums import column_spans, sums_by_bin
from outshine.forest.binning import MISSING, Codes
from outshine.forest.lanes import LANES, broadcast, load, multiply_add, store

Singles = NDArray[np.float32]

CACHED_ROWS = 4096  # their lanes fit in a second-level cache


def bin_scores(counts: Floats, categorical: Mask) -> Floats:
    """From `[column, bin]` counts to the normal score of each bin's middle rank.

    It is 0 for gaps, and for categories.
    """
    counts = np.where(np.arange(counts.shape[1]) == MISSING, 0, counts)
    below = np.cumsum(counts, axis=1)
    scores = ndtri((below - counts / 2 + 0.5) / (below[:, -1:] + 1))
    scores[:, MISSING] = scores[categorical] = 0
    return scores


@dataclass(frozen=True, eq=False)
class Terms:
    """`values` is `[column, term, bin]`. Term t of column j has the number 2j + t.

    With an `order`, which must be a permutation, row i has the codes of row `order[i]`.
    """

    codes: Codes
    values: Singles
    order: Indices | None = None

    @classmethod
    def of(cls, codes: Codes, weights: Floats, scores: Floats) -> "Terms":
        """Make each column's terms orthonormal under `weights`. A term that is flat stays zero."""
        values = np.empty((len(codes), 2, scores.shape[1]), np.float32)
        _orthonormalise(sums_by_bin(codes, weights), scores, np.empty((3, scores.shape[1])), values)
        return cls(codes, values)

    def write(self, term: int, weights: Floats, vectors: Singles, lane: int) -> None:
        """Put a term's weighted values in a lane of `vectors`, which is `[row, lane]`."""
        codes = self.codes[term // 2] if self.order is None else self.codes[term // 2, self.order]
        _write_lane(codes, self.values[term // 2, term % 2], weights, vectors, lane)

    def products(self, vectors: Singles) -> Singles:
        """Return `[lane, term]`. `LANES` vectors cost no more than one."""
        if self.order is not None:  # moving the vectors spares moving every column
            vectors = vectors.take(self._places, axis=0)
        found = np.zeros((len(self.codes), 2 * LANES), np.float32)
        for span in column_spans(self.codes):
            stop_if_abandoned()
            _multiply(self.codes[span], self.values[span], vectors.ravel(), found[span])
        return found.reshape(-1, LANES).T

    @cached_property
    def _places(self) -> Indices:
        places = np.empty(self.codes.shape[1], np.intp)
        places[self.order] = np.arange(len(places))
        return places


@kernel
def _orthonormalise(shares: Floats, scores: Floats, basis: Floats, values: Singles) -> None:
    for j in range(len(scores)):
        for code in range(scores.shape[1]):
            basis[0, code], basis[1, code] = 1.0, scores[j, code]
            basis[2, code] = scores[j, code] * scores[j, code]
        for term in range(1, 3):
            for earlier in range(term):
                overlap = _weighted_dot(shares[j], basis[term], basis[earlier])
                for code in range(scores.shape[1]):
                    basis[term, code] -= overlap * basis[earlier, code]
            variance = _weighted_dot(shares[j], basis[term], basis[term])
            scale = 1 / np.sqrt(variance) if variance > 1e-12 else 0.0
            for code in range(scores.shape[1]):
                basis[term, code] *= scale
                values[j, term - 1, code] = basis[term, code]


@step
def _weighted_dot(weights: Floats, first: Floats, second: Floats) -> float:
    total = 0.0
    for code in range(len(first)):
        total += weights[code] * first[code] * second[code]
    return total


@kernel
def _write_lane(codes: Codes, by_bin: Singles, weights: Floats, into: Singles, lane: int) -> None:
    for row in range(len(codes)):
        into[row, np.uintp(lane)] = weights[row] * by_bin[codes[row]]


@kernel
def _multiply(codes: Codes, values: Singles, vectors: Singles, found: Singles) -> None:
    """Add to `found`, `[column, term and lane]`, the products with flat `[row, lane]` vectors."""
    last, n_rows = len(codes) - 1, codes.shape[1]
    for start in range(0, n_rows, CACHED_ROWS):
        for j in range(0, len(codes), 4):  # eight sums, so that none waits for itself
            k, m, n = min(j + 1, last), min(j + 2, last), min(j + 3, last)
            of_j = of_k = of_m = of_n = broadcast(np.float32(0)), broadcast(np.float32(0))
            for row in range(np.uintp(start), np.uintp(min(start + CACHED_ROWS, n_rows))):
                lanes = load(vectors, np.intp(row) * LANES)
                of_j = _add(of_j, lanes, values[j], codes[j, row])
                of_k = _add(of_k, lanes, values[k], codes[k, row])
                of_m = _add(of_m, lanes, values[m], codes[m, row])
                of_n = _add(of_n, lanes, values[n], codes[n, row])
            sums = of_j, of_k, of_m, of_n
            for i in range(min(4, len(codes) - j)):
                store(found[j + i], 0, load(found[j + i], 0) + sums[i][0])
                store(found[j + i], LANES, load(found[j + i], LANES) + sums[i][1])


@step
def _add(sums, lanes, terms: Singles, code: int):  # type: ignore[no-untyped-def]
    slope, bend = broadcast(terms[0, code]), broadcast(terms[1, code])
    return multiply_add(lanes, slope, sums[0]), multiply_add(lanes, bend, sums[1])
