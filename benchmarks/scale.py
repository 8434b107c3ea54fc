"""Time and peak memory on large tables. Each job runs in a process of its own (Linux only)."""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from common import generate, header, row
from scipy import sparse

import outshine


def gigabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e9


def measure(prepare):
    """Return the job's seconds, the process's peak memory, the job's share of it, and its note."""
    X, y, _ = generate(200, 10)
    outshine.select(X, y, verbose=False)  # load the compiled kernels
    job = prepare()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = gigabytes("VmRSS"), time.perf_counter()
    note = job()
    return time.perf_counter() - start, gigabytes("VmHWM"), gigabytes("VmHWM") - before, note


def isolated(function, *args):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def found(positions):
    positions = np.array(positions, dtype=int)
    return f"{np.sum(positions < 10)} of 10, {np.sum(positions >= 10)} false"


def select(source):
    return found(outshine.select(source, target="y", quick=True).selected)


def write_tall(path, n_chunks=10, n_columns=500):
    chunks = (generate(100_000, n_columns, seed)[:2] for seed in range(n_chunks))
    tables = (
        pa.Table.from_pandas(pd.DataFrame(X, dtype=float).rename(columns=str).assign(y=y))
        for X, y in chunks
    )
    first = next(tables)
    with pq.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def tall(path):
    return partial(select, path)


def wide():
    X, y, _ = generate(500, 50_000)
    return partial(select, pd.DataFrame(X, dtype=float).rename(columns=str).assign(y=y))


def wide_filter():
    X, y, _ = generate(500, 50_000)
    X = np.repeat(X[:, :25_000].astype(float), 2, axis=1)
    return lambda: f"kept {outshine.CorrelationFilter().fit(X, y).support_.sum():,}"


def bits():
    rng = np.random.default_rng(0)
    X = sparse.random_array((100_000, 4096), density=0.01, format="csr", rng=rng) != 0
    y = X[:, :10].sum(axis=1) + rng.normal(size=100_000)
    selector = outshine.ShadowSelector(random_state=0, n_jobs=-1)
    return lambda: found(selector.fit(X, y).get_support(indices=True))


def whole_job(n_rows, n_columns, n_classes, n_targets, quick):
    """Each target is cut into classes, and has five causes of its own."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    targets = {}
    for k in range(n_targets):
        signal = frame.iloc[:, 5 * k : 5 * k + 5].sum(axis=1) + rng.normal(size=n_rows)
        targets[f"y{k}"] = "class " + pd.qcut(signal, n_classes, labels=False).astype(str)
    frame = frame.assign(**targets)
    return lambda: len(outshine.select(frame, list(targets), quick=quick, verbose=False).selected)


def large():
    header("Table", "Job", "Seconds", "Peak, GB", "Found")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tall.parquet"
        isolated(write_tall, path)
        for table, label, prepare in (
            ("1,000,000 × 500, Parquet", "`select`, quick", partial(tall, path)),
            ("500 × 50,000", "`select`, quick", wide),
            ("500 × 50,000, in twins", "`CorrelationFilter`", wide_filter),
            ("100,000 × 4,096 bits, sparse", "`ShadowSelector`", bits),
        ):
            seconds, peak, _, note = isolated(measure, prepare)
            row(table, label, f"{seconds:.0f}", f"{peak:.2f}", note)


def curves():
    header("Rows", "Columns", "Classes", "Targets", "Quick, s", "MB", "Default, s", "MB")
    base = 2000, 100, 3, 1
    shapes = [
        (*base[:k], base[k] * factor, *base[k + 1 :])
        for k, factors in enumerate([(1, 10, 100), (10, 100), (10, 100), (10,)])
        for factor in factors
    ]
    for shape in shapes:
        cells = []
        for quick in (True, False):
            seconds, _, added, _ = isolated(measure, partial(whole_job, *shape, quick))
            cells += [f"{seconds:.1f}", f"{added * 1000:.0f}"]
        row(*(f"{size:,}" for size in shape), *cells)


if __name__ == "__main__":
    parts = {"large": large, "curves": curves}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    for name in parser.parse_args().only:
        parts[name]()
