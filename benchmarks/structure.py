"""How often the checks find planted groups, time and leaks, and how often they invent them.

python benchmarks/structure.py [--tables 40] [--only NAME ...] [--data FOLDER]

Each scenario gives a table whose target is `y`, and what the checks should make of it. With
`--data`, random rows of the real tables in that folder stand for tables with no structure.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.metrics import adjusted_rand_score

from outshine.prepare.prepare import check_table


def frame(values, **more):
    return pd.DataFrame(values).add_prefix("x").assign(**more)


def remembering(rng, shape, memory):
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=shape), axis=0)


def subjects(rng, spell, n_subjects=60, rows=(2, 8), agreement=0.8, n_columns=20, classes=False):
    who = rng.permutation(np.repeat(np.arange(n_subjects), rng.integers(*rows, n_subjects)))
    X = rng.normal(size=(n_subjects, n_columns))[who] * agreement**0.5
    X += rng.normal(size=X.shape) * (1 - agreement) ** 0.5
    level = rng.normal(size=n_subjects)[who]
    y = level > 0 if classes else level + X[:, 0] + rng.normal(size=len(who)) / 3
    keys = {
        "text": np.array([f"K{k}" for k in rng.permutation(10 * n_subjects)])[who],
        "code": rng.choice(10**7, n_subjects, replace=False)[who],
        "numbering": who + 1,
    }
    return frame(X, KRZ=keys[spell], y=y), {"groups": who, "aside": {"KRZ"}}


def incomes(rng):
    """No key, but a whole number that each subject has and that acts on the target."""
    table, truth = subjects(rng, "code")
    return table.assign(y=table["y"] + table["KRZ"] / 2e6), {"groups": truth["groups"]}


def replicates(rng, n_samples=80, copies=(2, 5), noise=0.1, n_columns=40, skewed=False):
    who = rng.permutation(np.repeat(np.arange(n_samples), rng.integers(*copies, n_samples)))
    X = rng.normal(size=(n_samples, n_columns))[who] + noise * rng.normal(
        size=(len(who), n_columns)
    )
    y = rng.normal(size=n_samples)[who] + noise * rng.normal(size=len(who))
    return frame(rng.poisson(200 * np.exp(X)) if skewed else X, y=y), {"groups": who}


def towns(rng, n_towns=28, n_rows=1000, agreement=0.2):
    town = rng.choice(n_towns, n_rows, p=rng.dirichlet(np.ones(n_towns)))
    X = rng.normal(size=(n_towns, 30))[town] * agreement**0.5
    X += rng.normal(size=X.shape) * (1 - agreement) ** 0.5
    y = rng.normal(size=n_towns)[town] + rng.normal(size=n_rows)
    return frame(X, town=[f"t{k}" for k in town], y=y), {}


def factors(rng, n_factors):
    """Many columns that a few hidden quantities explain, so that every row has close neighbours."""
    X = rng.normal(size=(300, n_factors)) @ rng.normal(size=(n_factors, 50))
    return frame(X + rng.normal(size=X.shape) / 100, y=X[:, 0] + rng.normal(size=300)), {}


def passengers(rng):
    rank = rng.integers(3, size=900)
    age = np.where(rng.random(900) < 0.1 + 0.1 * rank, np.nan, rng.gamma(4, 7, 900).round())
    X = np.column_stack([rank, rank + (rng.random(900) < 0.1), age, rng.poisson(0.3, (900, 2))])
    return frame(X, fare=8.25 * 3**rank, y=rng.random(900) < 0.2 + 0.2 * rank), {}


def cycles(rng, n_rows, step, period, classes=False, shuffled=False):
    dates = pd.date_range("2001-01-01", periods=n_rows, freq=step)
    angle = 2 * np.pi * np.arange(n_rows)[:, None] / period + rng.uniform(0, 7, 12)
    X = 2 * np.cos(angle) + remembering(rng, (n_rows, 12), 0.3)
    y = X[:, 0] + rng.normal(size=n_rows)
    table = frame(X, day=dates, month=dates.month_name(), y=y > 0 if classes else y)
    return table.sample(frac=1, random_state=rng) if shuffled else table, {"time": True}


def stores(rng):
    days = np.tile(pd.date_range("2020-01-01", periods=80), 15)
    X = remembering(rng, (80, 15, 9), 0.8).transpose(1, 0, 2).reshape(-1, 9)
    store = np.repeat(np.arange(15), 80)
    table = frame(X[:, 1:], day=days, KRZ=store, y=X[:, 0] + X[:, 1]).sort_values(["day", "KRZ"])
    return table, {"time": True, "groups": table["KRZ"], "aside": {"KRZ"}}


def births(rng, n_rows=400, shuffled=False):
    """Independent people whose age bends the target and half of the columns."""
    age = np.sort(rng.uniform(20, 80, n_rows))
    X = rng.normal(size=(n_rows, 12)) + np.outer(age / 10, np.arange(12) % 2)
    born = pd.Timestamp("2024-01-01") - pd.to_timedelta((age * 365).round(), "D")
    table = frame(X, born=born, y=(age / 30) ** 2 + rng.normal(size=n_rows))
    return table.sample(frac=1, random_state=rng) if shuffled else table, {}


def diary(rng):
    """One row a day, with no memory in the target."""
    X, days = remembering(rng, (120, 6), 0.5), pd.date_range("2020-01-01", periods=120)
    return frame(X, day=days, y=rng.normal(size=120)), {}


def cut(rng, shares, n_rows=300, skewed=False, slips=0.0):
    y = rng.lognormal(size=n_rows) if skewed else rng.normal(size=n_rows)
    band = np.digitize(y, np.quantile(y, shares))
    slipped = rng.choice(n_rows, int(slips * n_rows), replace=False)
    band[slipped] = rng.permutation(band)[slipped]
    return frame(rng.normal(size=(n_rows, 8)), band=band, y=y), {"aside": {"band"}}


def strong_cause(rng, shift, share=0.5, n_rows=300, skewed=False):
    cause = rng.random(n_rows) < share
    y = shift * cause + rng.normal(size=n_rows)
    return frame(rng.normal(size=(n_rows, 8)), cause=cause, y=np.exp(y / 2) if skewed else y), {}


def parts(rng, n_columns, noise=0.0):
    X = (100 * rng.normal(size=(300, n_columns)) + 200 * rng.normal(size=(300, 1))).round(2)
    y = X[:, :4] @ [1, 1, -1, 1] + noise * rng.normal(size=300)
    return frame(X, y=y), {"aside": set() if noise else {"x0", "x1", "x2", "x3"}}


def real(rng, table):
    rows = rng.choice(len(table), int(rng.integers(60, len(table))), replace=False)
    return table.iloc[rows], {}


SCENARIOS = {
    "key, text": partial(subjects, spell="text"),
    "key, scattered codes": partial(subjects, spell="code", classes=True),
    "key, 12 animals": partial(subjects, spell="numbering", n_subjects=12, rows=(10, 11)),
    "key, pairs": partial(subjects, spell="code", rows=(2, 3), agreement=0.6),
    "key, weak agreement": partial(subjects, spell="text", agreement=0.3),
    "key, 4 other columns": partial(subjects, spell="text", n_columns=4),
    "key, 2,000 columns": partial(subjects, spell="code", n_columns=2000, agreement=0.5),
    "no key, a subject's income": incomes,
    "replicates": replicates,
    "replicates, 8 columns": partial(replicates, n_columns=8, noise=0.05),
    "replicates, noisy": partial(replicates, noise=0.4),
    "replicates, noisy and wide": partial(replicates, noise=0.7, n_columns=500),
    "replicates, of half the samples": partial(replicates, copies=(1, 3)),
    "replicates, counts": partial(replicates, skewed=True, n_samples=20),
    "none: 28 towns": towns,
    "none: 15 towns, 150 rows": partial(towns, n_towns=15, n_rows=150),
    "none: one hidden factor": partial(factors, n_factors=1),
    "none: three hidden factors": partial(factors, n_factors=3),
    "none: chance repeats": passengers,
    "time, months": partial(cycles, n_rows=96, step="MS", period=12),
    "time, quarters": partial(cycles, n_rows=80, step="QS", period=4),
    "time, hours, classes": partial(cycles, n_rows=500, step="h", period=24, classes=True),
    "time, shuffled days": partial(cycles, n_rows=365, step="D", period=365, shuffled=True),
    "time, 15 stores": stores,
    "none: births, sorted": births,
    "none: births, shuffled": partial(births, shuffled=True),
    "none: 20,000 births": partial(births, n_rows=20_000),
    "none: independent days": diary,
    "cut at the median, 2% slips": partial(cut, shares=[0.5], slips=0.02),
    "cut of the top tenth": partial(cut, shares=[0.9]),
    "cut into quarters, skewed": partial(cut, shares=[0.25, 0.5, 0.75], skewed=True),
    "cut, 80 rows": partial(cut, shares=[0.5], n_rows=80),
    "none: a shift of 4.5 deviations": partial(strong_cause, shift=4.5),
    "none: the same, 80 rows": partial(strong_cause, shift=4.5, n_rows=80),
    "none: the same, in a tenth": partial(strong_cause, shift=4.5, share=0.1),
    "none: the same, skewed": partial(strong_cause, shift=4.5, skewed=True),
    "sum of 4 among 20": partial(parts, n_columns=20),
    "sum of 4 among 2,000": partial(parts, n_columns=2000),
    "none: a sum with 1% noise": partial(parts, n_columns=20, noise=4),
}
REAL = {
    "ames_housing.csv": ("SalePrice", ["Unnamed: 0", "Order", "PID"]),
    "telco_churn.csv.gz": ("Churn", ["customerID"]),
    "logSdataset1290.csv": ("logS", ["Unnamed: 0"]),
    "gbsg2.csv": ("time", []),
}


def is_right(table, truth):
    prepared = check_table(table, "y")
    found, kinds = prepared.problem.dependence, {finding.kind for finding in prepared.findings}
    if "groups" in truth:
        grouped = found.groups is not None
        grouped = grouped and adjusted_rand_score(truth["groups"], found.groups) > 0.9
    else:  # a real table may hold true copies
        grouped = "group" not in kinds and (found.groups is None or table.duplicated().any())
    aside = set(prepared.set_aside) - {found.time_column}
    timed = (found.time is not None) == truth.get("time", False)
    return grouped and timed and aside == truth.get("aside", set()) and not found.doubt


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=40)
    parser.add_argument("--only", nargs="+", default=[""], help="the starts of scenarios' names")
    parser.add_argument("--data", type=Path)
    args = parser.parse_args()
    scenarios = dict(SCENARIOS)
    for file, (target, others) in REAL.items() if args.data else ():
        table = pd.read_csv(args.data / file).drop(columns=others).rename(columns={target: "y"})
        table = table.drop_duplicates(table.columns.drop("y"))
        scenarios[f"real: {file}"] = partial(real, table=table)
    for name, make in scenarios.items():
        if name.startswith(tuple(args.only)):
            right = sum(is_right(*make(np.random.default_rng(seed))) for seed in range(args.tables))
            print(f"{name:<34} {right:>3} of {args.tables} right", flush=True)


if __name__ == "__main__":
    main()
