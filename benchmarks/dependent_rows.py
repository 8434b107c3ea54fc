"""Error rate and power when rows are not independent.

python benchmarks/dependent_rows.py [--tables 50] [--only customers copies]
"""

import argparse

import numpy as np
from scipy.signal import lfilter

import outshine

# A scenario returns X, y, how many leading columns matter, groups, and the `time` parameter.


def customers(rng):
    """200 customers with 1 to 9 rows; 40 customer-level and 10 row-level columns."""
    groups = np.repeat(np.arange(200), rng.integers(1, 10, 200))
    traits = rng.normal(size=(200, 40))
    y = traits[:, :4].sum(axis=1) + rng.normal(size=200)
    X = np.hstack([traits[groups], rng.normal(size=(len(groups), 10))])
    return X, y[groups], 4, groups, None


def batches(rng):
    """12 batches of 10 to 40 rows; every column and the target have a batch effect."""
    groups = np.repeat(np.arange(12), rng.integers(10, 41, 12))
    X = rng.normal(size=(12, 51))[groups] / 2 + rng.normal(size=(len(groups), 51))
    return X[:, :-1], X[:, -1] + X[:, :3].sum(axis=1), 3, groups, None


def visits(rng):
    """60 patients with 1 to 12 visits, alike in all columns; the target is unrelated."""
    groups = np.repeat(np.arange(60), rng.integers(1, 13, 60))
    X = rng.normal(size=(60, 50))[groups] + rng.normal(size=(len(groups), 50)) / 2
    return X, rng.integers(0, 2, 60)[groups], 0, groups, None


def copies(rng, effect=0.0):
    """40 of 200 rows are copies."""
    X = rng.normal(size=(160, 50))
    y = effect * X[:, 0] + rng.normal(size=160)
    rows = rng.permutation(np.concatenate([np.arange(160), np.arange(40)]))
    return X[rows], y[rows], int(effect > 0), None, None


def copies_signal(rng):
    return copies(rng, effect=1.0)


def series(rng, effect=0.0, n_rows=500):
    """Independent AR(0.9) series."""
    X = lfilter([1], [1, -0.9], rng.normal(size=(n_rows + 100, 51)), axis=0)[100:]
    return X[:, :-1], effect * X[:, 0] + X[:, -1], int(effect > 0), None, True


def series_signal(rng):
    return series(rng, effect=1.0)


def short_series(rng):
    return series(rng, n_rows=200)


def daily_cycle(rng):
    """3,000 hours of AR(0.9) series; the target follows the hour of the day."""
    X, y, *_ = series(rng, n_rows=3000)
    X[:, 0] = np.arange(3000) % 24
    return X[:, :20], y + 3 * np.sin(X[:, 0] * np.pi / 12), 1, None, True


SCENARIOS = {
    scenario.__name__: scenario
    for scenario in (
        *(customers, batches, visits, copies, copies_signal),
        *(series, series_signal, short_series, daily_cycle),
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=50)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    print("| Scenario | Power | False discovery rate |\n|---|---|---|")
    for name in args.only:
        powers, false_shares = [], []
        for seed in range(args.tables):
            X, y, n_relevant, groups, time = SCENARIOS[name](np.random.default_rng(seed))
            selector = outshine.ShadowSelector(time=time, random_state=seed, n_jobs=args.jobs)
            kept = selector.fit(X, y, groups=groups).support_
            powers.append(kept[:n_relevant].sum() / max(1, n_relevant))
            false_shares.append(kept[n_relevant:].sum() / max(1, kept.sum()))
        power = f"{np.mean(powers):.2f}" if n_relevant else "–"
        error = np.std(false_shares) / args.tables**0.5
        print(f"| {name} | {power} | {np.mean(false_shares):.2f} ± {error:.2f} |", flush=True)


if __name__ == "__main__":
    main()
