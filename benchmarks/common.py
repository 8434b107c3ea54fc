"""Tables and timing for the benchmarks."""

import argparse
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

FILES = {
    "madelon": ("madelon.csv.gz", "decision"),
    "logS": ("logSdataset1290.csv", "logS"),
    "golub": ("golub_leukemia.csv.gz", "class"),
    "gasoline": ("gasoline.csv", "octane"),
}


def parser_with_data(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds the public tables")
    return parser


def load(folder, name):
    """Return X, y, and the mask of relevant columns where it is known."""
    if name == "generated":
        return generate(100_000, 200)
    file, target = FILES[name]
    frame = pd.read_csv(folder / file)
    y = frame.pop(target)
    frame = frame.select_dtypes("number")
    relevant = None
    if name == "madelon":
        relevant = frame.columns.isin(pd.read_csv(folder / "madelon_relevant.csv")["column"])
    y = y.to_numpy() if y.dtype.kind == "f" else pd.factorize(y)[0]
    return frame.to_numpy(dtype=float), y, relevant


def generate(n_rows, n_columns, seed=0):
    """Two classes from the first ten columns: seven slopes, a bend and an interaction."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns), dtype=np.float32)
    signal = X[:, :7] @ np.linspace(0.3, 1, 7) + X[:, 7] ** 2 - 1 + X[:, 8] * X[:, 9]
    return X, (signal + rng.normal(size=n_rows) > 0).astype(int), np.arange(n_columns) < 10


def timed(job, repeats=3):
    """Return the median seconds of `job()`, and its last result. A slow job runs once."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
        if seconds[0] > 45:
            break
    return median(seconds), result


def in_turns(*jobs, repeats=5):
    """Return each job's median seconds. Taking turns shares out a machine's slow spells."""
    return np.median([[timed(job, 1)[0] for job in jobs] for _ in range(repeats)], axis=0)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
