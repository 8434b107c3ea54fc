"""Tables of independent rows whose relevant columns are known. `error_rate.py` runs them."""

import numpy as np
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    make_classification,
    make_friedman1,
)


def families(rng, n_rows, n_families, size, correlation):
    """Return equicorrelated families of columns and the hidden cause of each family."""
    causes = rng.normal(size=(n_rows, n_families))
    noise = rng.normal(size=(n_rows, n_families * size))
    shared = np.repeat(causes, size, axis=1)
    return shared * correlation**0.5 + noise * (1 - correlation) ** 0.5, causes


def seed_from(rng):
    return int(rng.integers(2**31))


# A scenario returns X, y and how many of the leading columns are relevant.


def noise(rng):
    """Independent noise, coin-flip labels."""
    return rng.normal(size=(200, 100)), rng.integers(0, 2, 200), 0


def mixed_noise(rng):
    """Correlated rare bits, counts and measurements; a heavy-tailed, unrelated target."""
    X, _ = families(rng, 200, 20, 5, 0.7)
    X[:, ::3] = X[:, ::3] > 1.3
    X[:, 1::3] = X[:, 1::3].round()
    return X, rng.standard_t(3, 200), 0


def friedman(rng):
    """Five non-linear causes among 200 columns."""
    return *make_friedman1(300, 200, noise=1, random_state=seed_from(rng)), 5


def linear(rng):
    """Twenty linear causes, weak to strong."""
    X = rng.normal(size=(500, 200))
    return X, X[:, :20] @ np.linspace(0.3, 1, 20) + rng.normal(size=500), 20


def omics(rng):
    """100 rows; three relevant families among a hundred."""
    X, causes = families(rng, 100, 100, 10, 0.7)
    signal = causes[:, :3] @ [1.5, 1.2, 1.0] + rng.logistic(size=100) / 2
    return X, (signal > 0).astype(int), 30


def bits(rng):
    """Relevant bits beside continuous noise, which impurity importance favours."""
    binary = (rng.random((400, 50)) < 0.2).astype(float)
    y = binary[:, :10].sum(axis=1) + rng.normal(size=400)
    return np.hstack([binary, rng.normal(size=(400, 100))]), y, 10


def xor(rng):
    """Two pure interactions: no column matters alone."""
    X = rng.normal(size=(1000, 50))
    signal = X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] + 0.2 * rng.normal(size=1000)
    return X, (signal > 0).astype(int), 4


def hypercube(rng):
    """Built like Madelon: five causes, fifteen mixtures of them."""
    X, y = make_classification(
        1000, 300, n_informative=5, n_redundant=15, n_clusters_per_class=16,
        shuffle=False, random_state=seed_from(rng),
    )  # fmt: skip
    return X, y, 20


def cancer(rng):
    """Thirty real measurements, all counted as relevant, and nine row-shuffled copies."""
    X, y = load_breast_cancer(return_X_y=True)
    rows = rng.choice(len(y), 120, replace=False)
    copies = [X[rng.permutation(rows)] for _ in range(9)]
    return np.hstack([X[rows], *copies]), y[rows], 30


def digits(rng):
    """Five images of each digit; 64 pixels (about 12 constant) and 1,000 noise columns."""
    X, y = load_digits(return_X_y=True)
    rows = np.concatenate([rng.choice(np.flatnonzero(y == d), 5, replace=False) for d in range(10)])
    return np.hstack([X[rows], rng.normal(size=(50, 1000))]), y[rows], 64


def arrays(rng):
    """Every gene follows its array's brightness a little; fifteen also follow the class."""
    y = np.arange(100) % 2
    X = rng.normal(size=(100, 300)) + rng.normal(size=(100, 1)) * rng.uniform(0.2, 0.8, 300)
    return X + 1.2 * np.outer(y, np.arange(300) < 15), y, 15


def small_xor(rng):
    """One pure interaction in 150 rows."""
    X = rng.normal(size=(150, 30))
    return X, (X[:, 0] * X[:, 1] + 0.2 * rng.normal(size=150) > 0).astype(int), 2


def wide_xor(rng):
    """Among 500 columns, one has a faint slope, and another acts only through it."""
    X = rng.normal(size=(300, 500))
    return X, 0.3 * X[:, 0] + X[:, 0] * X[:, 1] + 0.8 * rng.normal(size=300), 2


def followers(rng):
    """One strong cause, and ten columns that follow it faintly."""
    X = rng.normal(size=(300, 100))
    X[:, 1:11] += 0.3 * X[:, :1]
    return X, X[:, 0] + rng.normal(size=300) / 2, 11


def spectra_noise(rng):
    """Neighbouring columns are almost equal, and the target is unrelated."""
    channels = np.arange(150)
    peaks = np.exp(-(((channels - rng.uniform(0, 150, (8, 1))) / 15) ** 2))
    X = rng.lognormal(sigma=0.4, size=(60, 8)) @ peaks + 0.003 * rng.normal(size=(60, 150))
    return X, rng.normal(size=60), 0


def rare_bits_noise(rng):
    """Rare bits in families, against a rare class or a long-tailed quantity."""
    X = families(rng, 200, 30, 4, 0.8)[0] > rng.uniform(1.2, 2.6, 120)
    y = np.arange(200) % 20 == 0 if rng.random() < 0.5 else rng.lognormal(sigma=2, size=200)
    return 1.0 * X, y, 0


NOISE = [noise, mixed_noise, spectra_noise, rare_bits_noise]
SCENARIOS = [
    *NOISE,
    friedman,
    linear,
    omics,
    arrays,
    followers,
    bits,
    xor,
    small_xor,
    wide_xor,
    hypercube,
    cancer,
    digits,
]
