"""The figures in docs/molecules.md and docs/guides/spectra.md.

python benchmarks/chemistry.py DATA [planted] [spectra] [fingerprints]
"""

import time

import numpy as np
import pandas as pd
from common import header, parser_with_data, row

import outshine

N_CHANNELS, N_PEAKS, N_TABLES = 200, 12, 30


def mixtures(rng, n_rows=100):
    """Twelve peaks, 19 channels wide at half height and 14 apart, on sloping baselines."""
    channel = np.arange(N_CHANNELS)
    centres = np.linspace(25, 175, N_PEAKS) + rng.uniform(-3, 3, N_PEAKS)
    peaks = np.exp(-0.5 * ((channel - centres[:, None]) / 8) ** 2)
    amounts = rng.uniform(0.2, 1, (n_rows, N_PEAKS))
    baselines = rng.normal(0, 0.05, (n_rows, 2)) @ [np.ones(N_CHANNELS), channel / N_CHANNELS]
    X = amounts @ peaks + baselines + rng.normal(0, 0.005, (n_rows, N_CHANNELS))
    return X, amounts, centres


def one_component(rng):
    X, amounts, centres = mixtures(rng)
    k = rng.integers(N_PEAKS)
    return X, amounts[:, k], np.abs(np.arange(N_CHANNELS) - centres[k]) <= 9.5


def one_band(rng):
    X, _, _ = mixtures(rng)
    band = np.abs(np.arange(N_CHANNELS) - rng.integers(25, 175) - 0.5) < 5
    return X, X[:, band].mean(axis=1), band


def narrow_peak(rng):
    X, _, _ = mixtures(rng)
    distance, amount = np.arange(N_CHANNELS) - rng.uniform(25, 175), rng.uniform(0, 0.2, len(X))
    return X + np.outer(amount, np.exp(-0.5 * (distance / 3) ** 2)), amount, np.abs(distance) <= 3.5


def planted(_):
    header("The target is", "Band touched", "Share of the band kept", "Channels kept of 200")
    scenarios = {
        "one component's amount": one_component,
        "the mean of ten channels": one_band,
        "a small, narrow peak's height": narrow_peak,
    }
    for name, scenario in scenarios.items():
        shares, sizes = [], []
        for rng in np.random.default_rng(0).spawn(N_TABLES):
            X, signal, band = scenario(rng)
            y = signal / signal.std() + rng.normal(0, 0.2, len(X))
            kept = outshine.IntervalSelector(random_state=0).fit(X, y).support_
            shares.append(kept[band].mean())
            sizes.append(kept.sum())
        touched = f"{np.count_nonzero(shares)} of {N_TABLES}"
        row(name, touched, f"{np.mean(shares):.2f}", f"{np.mean(sizes):.0f}")
    empty = 0
    for rng in np.random.default_rng(0).spawn(N_TABLES):
        X = mixtures(rng)[0]
        selector = outshine.IntervalSelector(random_state=0).fit(X, rng.normal(size=len(X)))
        empty += not selector.intervals_
    print(f"\nWith a target of pure noise, nothing was kept in {empty} of {N_TABLES} tables.")


def timed_select(*arguments, **options):
    start = time.process_time()
    result = outshine.select(*arguments, n_jobs=1, **options)
    return result, f"{time.process_time() - start:.0f}"


def spectra(folder):
    header("Table", "Seed", "Channels", "Honest R²", "All channels", "CPU seconds")
    jobs = [("meats.csv", "fat", ["water", "protein"]), ("gasoline.csv", "octane", [])]
    for file, target, drop in jobs:
        for seed in range(3):
            options = {"method": "intervals", "drop": drop, "seed": seed}
            result, seconds = timed_select(folder / file, target, **options)
            scored = result.validation
            scores = (f"{score:.3f}" for score in (scored.score, scored.all_columns_score))
            row(target, seed, len(result.selected), *scores, seconds)


def fingerprints(folder):
    header("Features", "Selected", "Honest R²", "All columns", "CPU seconds")
    table = pd.read_csv(folder / "Lipophilicity.csv.gz", nrows=2_000)[["smiles", "exp"]]
    for features in ("morgan", "counts", "maccs"):
        options = {"smiles": "smiles", "features": features, "split": "scaffold"}
        result, seconds = timed_select(table, "exp", **options)
        scored = result.validation
        scores = (f"{score:.2f}" for score in (scored.score, scored.all_columns_score))
        row(features, len(result.selected), *scores, seconds)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, spectra, fingerprints)}
    parser = parser_with_data(__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.data)
