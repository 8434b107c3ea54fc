"""Take the shadow test's tuned constants out, one at a time, and show what each one buys.

python benchmarks/constants.py [--tables 10] [--only BEND_HANDICAP]

A row gives the change in mean power and false discovery rate, and the scenario that loses most.
"""

import argparse
from unittest.mock import patch

import numpy as np
from common import header, row
from error_rate import SCENARIOS, score

import outshine
from outshine.forest import presets, trends
from outshine.importance import gain_and_trend
from outshine.stats import shadow_test

TABLES = [
    *("mixed_noise", "spectra_noise", "rare_bits_noise", "friedman", "linear", "omics", "arrays"),
    *("followers", "bits", "xor", "small_xor", "wide_xor", "hypercube", "cancer", "digits"),
]
# Trees take most of the time, so their constants are tried only where trees decide.
TREE_TABLES = ["friedman", "xor", "small_xor", "wide_xor", "hypercube", "digits"]
# Each constant's module, and the value that switches it off.
CONSTANTS = {
    "MAX_FITTED_TERMS": (trends, 0),
    "BEND_HANDICAP": (trends, 0),
    "WIDESPREAD_Z": (trends, np.inf),
    "VARIANCE_FLOOR": (shadow_test, 1e-9),
    "MAX_PULL": (shadow_test, 0),
    "SAFETY": (shadow_test, 0),
    "LEAST_SHARE": (shadow_test, 1),
    "FOCUSED_SHARE": (presets, 0),
    "CHEAP_WORK": (presets, 0),
}


def measure(names, n_tables):
    selector, seeds = outshine.ShadowSelector(), range(500, 500 + n_tables)
    return {name: score(selector, SCENARIOS[name], seeds).mean(axis=0)[:2] for name in names}


def remembering_gains():
    """Grow each round's trees only once, for the constants that do not shape them."""
    known, gains = {}, gain_and_trend.GainAndTrendSource.gains

    def remembered(source, sample, seed):
        key = hash(sample.codes.tobytes()), seed
        if key not in known:
            known[key] = gains(source, sample, seed)
        return known[key]

    return patch.object(gain_and_trend.GainAndTrendSource, "gains", remembered)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=10)
    parser.add_argument("--only", nargs="+", choices=CONSTANTS, default=CONSTANTS)
    args = parser.parse_args()
    same_trees = remembering_gains()
    with same_trees:
        usual = measure(TABLES, args.tables)
    header("Without", "Power", "False discovery rate", "Loses most power", "Rate rises most")
    for constant in args.only:
        module, off = CONSTANTS[constant]
        with patch.object(module, constant, off):
            if module is presets:
                found = measure(TREE_TABLES, args.tables)
            else:
                with same_trees:
                    found = measure(TABLES, args.tables)
        names, changes = list(found), np.array([found[name] - usual[name] for name in found])
        worst = changes[:, 0].argmin(), changes[:, 1].argmax()
        means = (f"{change:+.3f}" for change in changes.mean(axis=0))
        row(constant, *means, *(f"{names[j]} {changes[j, k]:+.2f}" for k, j in enumerate(worst)))
