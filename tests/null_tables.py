"""Tables of pure noise on which textbook error rates fail. Each gives X, y and fit's arguments."""

import numpy as np
from scipy.signal import lfilter


def plain(rng):
    return rng.normal(size=(100, 60)), rng.normal(size=100), {}


def heavy_tails(rng):
    return rng.lognormal(sigma=1.5, size=(100, 60)), rng.lognormal(sigma=1.5, size=100), {}


def rare_bits(rng):
    return rng.random((150, 80)) < rng.uniform(0.005, 0.1, 80), np.arange(150) % 15 == 0, {}


def copied_rows(rng):
    rows = rng.permutation(np.repeat(np.arange(50), rng.integers(1, 6, 50)))
    return rng.normal(size=(50, 60))[rows], rng.normal(size=50)[rows], {}


def grouped_rows(rng):
    """A third of the columns belong to the group, a third lean on it, and a third ignore it."""
    groups = np.repeat(np.arange(30), rng.integers(2, 9, 30))
    own, shared = np.repeat([0, 0.5, 1], 20), np.repeat([1, 1, 0], 20)
    X = rng.normal(size=(30, 60))[groups] * shared + rng.normal(size=(len(groups), 60)) * own
    y = rng.normal(size=30)[groups] + 0.3 * rng.normal(size=len(groups))
    return X, y, {"groups": groups}


def time_series(rng, memory=0.9):
    series = lfilter([1], [1, -memory], rng.normal(size=(300, 41)), axis=0)
    return series[:, 1:], series[:, 0], {}
