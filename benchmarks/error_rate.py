"""Power and false discovery rate on simulated tables: the figures of docs/error-rate.md.

python benchmarks/error_rate.py [--only xor walks] [--tables 40] [--selector "BorutaSelector()"]
"""

import argparse
import time

import dependent_rows
import independent_rows
import numpy as np
import pandas as pd
from common import header, row
from sklearn.base import clone

import outshine
from outshine.selectors.shadow import decisions_only

SCENARIOS = {s.__name__: s for s in independent_rows.SCENARIOS + dependent_rows.SCENARIOS}


def fit(selector, scenario, seed):
    """Return the fitted selector, and the names of the relevant and the irrelevant columns."""
    rng = np.random.default_rng(seed)
    X, y, n_relevant, *rest = scenario(rng)
    options = rest[0] if rest else {}
    X = pd.DataFrame(X).add_prefix("x")
    relevant, irrelevant = X.columns[:n_relevant], X.columns[n_relevant:]
    X = X.iloc[:, rng.permutation(X.shape[1])]  # so that position tells nothing
    selector = clone(selector).set_params(random_state=0)
    if "adjust" in options:
        X = X.join(options["adjust"])
        selector.set_params(adjust=list(options["adjust"]))
    if options.get("time") is True:
        selector.set_params(time=True)
    elif "time" in options:
        X = X.assign(date=options["time"])
        selector.set_params(time="date")
    return selector.fit(X, y, groups=options.get("groups")), relevant, irrelevant


def score(selector, scenario, seeds):
    """For each table: power, the false share, any false, any false with q ≤ 0.01, CPU seconds."""
    rows = []
    for seed in seeds:
        start = time.process_time()
        with decisions_only():
            fitted, relevant, irrelevant = fit(selector, scenario, seed)
        columns = fitted.to_frame()
        n_true, n_false = (columns["selected"][names].sum() for names in (relevant, irrelevant))
        power, share = n_true / max(1, len(relevant)), n_false / max(1, n_true + n_false)
        small = columns["qvalue"][irrelevant].min() <= 0.01
        rows.append((power, share, n_false > 0, small, time.process_time() - start))
    return np.array(rows, dtype=float)


def report(name, rows):
    mean, error = rows.mean(axis=0), rows.std(axis=0) / len(rows) ** 0.5
    rates = (f"{mean[k]:.2f} ± {error[k]:.2f}" for k in (1, 2))
    row(name, f"{mean[0]:.2f}", *rates, f"{mean[3]:.3f}", f"{mean[4]:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--selector", default="ShadowSelector()", help="a Python expression")
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    parser.add_argument("--tables", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    chosen = eval(args.selector, {name: getattr(outshine, name) for name in outshine.__all__})
    header("Scenario", "Power", "False discovery rate", "Any false", "Any at q ≤ 0.01", "Seconds")
    for name in args.only:
        seeds = range(args.first_seed, args.first_seed + args.tables)
        report(name, score(chosen, SCENARIOS[name], seeds))
