"""The calibrated methods on related rows, and stability selection: the figures of docs/methods.md.

python benchmarks/other_methods.py [--tables 15] [--only visits noise]
"""

import argparse
import contextlib
import io

import numpy as np
from common import header, row
from error_rate import SCENARIOS, fit

from outshine import AdjustedImportanceSelector, BorutaSelector, BorutaSHAP, StabilitySelector

RELATED = ["visits", "seasons", "lagged", "ageing", "survival"]
PLAIN = ["noise", "mixed_noise", "copies"]
CALIBRATED = {
    "Boruta": BorutaSelector(),
    "BorutaSHAP": BorutaSHAP(classification=False),
    "Adjusted importance": AdjustedImportanceSelector(),
}


def counts(selector, name, n_tables):
    """For each table: the relevant columns, the true and the false ones confirmed, the level."""
    rows = []
    for seed in range(n_tables):
        with contextlib.redirect_stdout(io.StringIO()):  # BorutaSHAP prints its outcome
            fitted, relevant, irrelevant = fit(selector, SCENARIOS[name], seed)
        confirmed = fitted.to_frame()["decision"] == "Confirmed"
        level = fitted.selection_.guarantee.level or np.nan
        rows.append((len(relevant), confirmed[relevant].sum(), confirmed[irrelevant].sum(), level))
    return np.array(rows, dtype=float).T


def with_error(values):
    return f"{values.mean():.2f} ± {values.std() / len(values) ** 0.5:.2f}"


def power_and_rate(selector, name, n_tables):
    n_relevant, n_true, n_false, _ = counts(selector, name, n_tables)
    share = n_false / np.maximum(1, n_true + n_false)
    return f"{np.mean(n_true / n_relevant):.2f} / {with_error(share)}"


def calibrated(names, n_tables):
    header("Scenario", *CALIBRATED)
    for name in names:
        takers = list(CALIBRATED.values())[: 1 if "survival" in name else None]
        cells = [power_and_rate(selector, name, n_tables) for selector in takers]
        row(name, *cells, *["–"] * (len(CALIBRATED) - len(cells)))


def stability(names, n_tables):
    header("Scenario", "False columns per table", "Bound")
    for name in names:
        *_, n_false, bound = counts(StabilitySelector(), name, n_tables)
        row(name, with_error(n_false), f"{np.mean(bound):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=RELATED + PLAIN, default=RELATED + PLAIN)
    parser.add_argument("--tables", type=int, default=15)
    args = parser.parse_args()
    calibrated([name for name in args.only if name in RELATED], args.tables)
    stability([name for name in args.only if name in PLAIN], args.tables)
