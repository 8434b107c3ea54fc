"""Whole commands beside an earlier release, in turns and with equal threads (Linux only).

git worktree add ../release bf96812 && pip install charset-normalizer
python benchmarks/against_release.py DATA ../release
"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import header, parser_with_data, row
from scale import isolated, write_tall

HERE = Path(__file__).parent
DEFAULT_JOBS = {
    "logS": ("logSdataset1290.csv", "logS"),
    "Ames": ("ames_housing.csv", "SalePrice"),
    "Golub": ("golub_leukemia.csv.gz", "class"),
}
TALL = {"200,000 × 100": (2, 100), "1,000,000 × 500": (10, 500)}
SPARSE = "from scale import bits; bits()()"


def run(checkout, arguments, **environment):
    """Return the seconds on the clock, the CPU-seconds and the peak GB of one new process."""
    paths = os.pathsep.join(map(str, [checkout / "src", checkout / "benchmarks"]))
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | environment | {"PYTHONPATH": paths},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed in {checkout}")
    return (
        time.perf_counter() - start,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * 1024 / 1e9,
    )


def compiling(checkout, arguments):
    """The seconds that a run takes more when nothing is cached."""
    with tempfile.TemporaryDirectory() as cache:
        first, second = (run(checkout, arguments, NUMBA_CACHE_DIR=cache)[0] for _ in range(2))
    return first - second


def select(table, target, *options):
    return ["-m", "outshine", "select", table, "--target", target, *options]


def side_by_side(label, checkouts, arguments, repeats):
    turns = [[run(checkout, arguments) for checkout in checkouts] for _ in range(repeats)]
    (*before, old_peak), (*now, peak) = np.median(turns, axis=0)
    cells = [f"{old:.1f} → {new:.1f}" for old, new in zip(before, now, strict=True)]
    row(label, *cells, f"{old_peak:.2f} → {peak:.2f}")


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("release", type=Path, help="a checkout of the earlier release")
    parts = ["default", "tall", "sparse", "compile"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=3, help="except for the sparse table")
    args = parser.parse_args()
    checkouts = args.release.resolve(), HERE.parent.resolve()
    header("Job", "Seconds", "CPU-seconds", "Peak, GB")
    with tempfile.TemporaryDirectory() as folder:
        warm_up = select(args.data / "logSdataset1290.csv", "logS", "--out", folder)
        for checkout in checkouts:
            compileall.compile_dir(checkout / "src", quiet=1)  # as installing does
            run(checkout, warm_up)
        for name, (file, target) in DEFAULT_JOBS.items() if "default" in args.only else ():
            job = select(args.data / file, target, "--out", folder)
            side_by_side(f"`select --out` on {name}", checkouts, job, args.repeats)
        for name, shape in TALL.items() if "tall" in args.only else ():
            isolated(write_tall, path := Path(folder) / "tall.parquet", *shape)
            side_by_side(
                f"`--quick` on {name}", checkouts, select(path, "y", "--quick"), args.repeats
            )
        if "sparse" in args.only:
            side_by_side("100,000 × 4,096 sparse bits", checkouts, ["-c", SPARSE], 1)
        if "compile" in args.only:
            extra = np.median(
                [[compiling(each, warm_up) for each in checkouts] for _ in range(args.repeats)],
                axis=0,
            )
            row("Compiling, on the first run", f"{extra[0]:.1f} → {extra[1]:.1f}", "", "")


if __name__ == "__main__":
    main()
