"""How `predict` does on new rows: its R², its intervals' coverage, and the share in the domain.

python benchmarks/prediction_intervals.py [--tables 20] [--logs logSdataset1290.csv]
"""

import argparse
import tempfile

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import outshine

NEW_ROWS, N_COLUMNS = 2_000, 10
SCENARIOS = [(60, "independent"), (300, "independent"), (300, "groups"), (300, "time")]


def simulate(n_rows, dependence, rng):
    """Three causes, one of them bent, and noise with heavy tails."""
    total = n_rows + NEW_ROWS
    X, noise = rng.normal(size=(total, N_COLUMNS)), rng.standard_t(4, total)
    extra, options = {}, {"group": "none", "time": "none"}
    if dependence == "groups":
        group = np.arange(total) // 5
        X, noise = X[group] + X / 3, noise[group] + rng.normal(size=total) / 3
        extra, options = {"subject": group}, {"group": "subject"}
    elif dependence == "time":
        X, noise = (lfilter([0.6], [1, -0.8], each, axis=0) for each in (X, noise))
        options = {"time": "rows"}
    y = 2 * X[:, 0] + X[:, 1] + np.abs(X[:, 2]) + noise
    table = pd.DataFrame(X).add_prefix("c").assign(y=y, **extra)
    return table.iloc[:n_rows], table.iloc[n_rows:], options


def judge(train, new, target, **options):
    with tempfile.TemporaryDirectory() as folder:
        outshine.select(train, target, n_jobs=1, **options).save(folder)
        made = outshine.load(folder).predict(new.drop(columns=target))
    r2 = 1 - np.mean((made.prediction - new[target]) ** 2) / new[target].var(ddof=0)
    return r2, new[target].between(made.lower, made.upper).mean(), made.in_domain.mean()


def show(label, outcomes):
    r2, coverage, inside = np.array(outcomes).T
    print(
        f"{label:18} R² {r2.mean():.3f} (least {r2.min():.3f}), coverage {coverage.mean():.1%} "
        f"({coverage.min():.1%} to {coverage.max():.1%}), in the domain {inside.mean():.1%}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=20)
    parser.add_argument("--logs", help="the logS table, to split at random five times")
    given = parser.parse_args()
    if given.logs:
        shuffled = [pd.read_csv(given.logs).sample(frac=1, random_state=k) for k in range(5)]
        show("logS", [judge(rows.iloc[:900], rows.iloc[900:], "logS") for rows in shuffled])
    for n_rows, dependence in SCENARIOS if given.tables else ():
        tables = (
            simulate(n_rows, dependence, rng)
            for rng in np.random.default_rng(0).spawn(given.tables)
        )
        show(f"{n_rows} {dependence}", [judge(a, b, "y", **options) for a, b, options in tables])
