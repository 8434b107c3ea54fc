"""The order in which a long table's rows join a sample. Samples that share it overlap."""

import numpy as np

from outshine.core.arrays import Indices


def scrambled(rows: Indices) -> Indices:
    """Places in `rows`, in an order as good as random. Any two row numbers keep their order."""
    bits = (rows.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)  # SplitMix64
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    # With the place in the low half, a plain sort does, which is several times faster.
    low_half = np.uint64(2**32 - 1)
    keys = bits & ~low_half | np.arange(len(rows), dtype=np.uint64)
    return (np.sort(keys) & low_half).astype(np.intp)


def turns(codes: Indices) -> Indices:
    """For each place, how many earlier ones have the same code."""
    sizes, found = np.bincount(codes), np.empty(len(codes), np.intp)
    by_code = np.argsort(codes.astype(np.min_scalar_type(len(sizes))), kind="stable")
    found[by_code] = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return found
