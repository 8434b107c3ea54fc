"""Time and memory to read large files: python benchmarks/reading.py (Linux)."""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from common import header, row

from outshine.io.tables import open_table


def write(path, n_rows, n_columns, separator):
    """Numbers with four decimals, after a column of names."""
    values = np.random.default_rng(0).lognormal(2, 1, (n_columns, n_rows)).round(4)
    columns = {f"c{j}": column for j, column in enumerate(values)}
    table = pa.table({"name": [f"r{k}" for k in range(n_rows)], **columns})
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(delimiter=separator))


def measure(path, options):
    start = time.process_time()
    table = open_table(path, **options).table
    seconds = time.process_time() - start
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return (table.n_rows, table.n_columns), seconds, int(status["VmHWM"].split()[0]) * 1024 / 1e9


def isolated(function, *args):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def main():
    sheet = pd.DataFrame({"id": [f"c{j}" for j in range(500)], "y": np.arange(500) % 2})
    header("File", "MB", "Read as", "CPU-seconds", "Peak, GB")
    for label, shape, separator, options in (
        (
            "60,000 genes × 500 samples, TSV, with a sample sheet",
            (60_000, 500),
            "\t",
            {"sample_sheet": sheet},
        ),
        ("200,000 × 100, CSV", (200_000, 100), ",", {}),
    ):
        with tempfile.TemporaryDirectory() as folder:
            isolated(write, path := Path(folder) / "table.txt", *shape, separator)
            (n_rows, n_columns), seconds, peak = isolated(measure, path, options)
            size = f"{path.stat().st_size / 1e6:.0f}"
            row(label, size, f"{n_rows:,} × {n_columns:,}", f"{seconds:.1f}", f"{peak:.2f}")


if __name__ == "__main__":
    main()
