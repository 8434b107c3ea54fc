"""The forest, the filters, threads and start-up, each on its own."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numba
import numpy as np
import pandas as pd
from common import header, in_turns, load, parser_with_data, row, timed
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import mutual_info_classif
from threadpoolctl import threadpool_limits

import outshine
from outshine.data.problem import pose_problem
from outshine.forest.binning import bin_table
from outshine.forest.forest import grow_forest, make_training_set
from outshine.forest.trees import LEAF, Settings


@numba.njit
def read_at_random(values, places):
    total = 0
    for place in places:
        total += values[place]
    return total


def forest(data):
    X, y, _ = load(data, "madelon")
    problem, n_trees, n_candidates = pose_problem(X, y), 200, int(X.shape[1] ** 0.5)
    places = np.random.default_rng(0).integers(X.size, size=10**7, dtype=np.uint32)
    read = timed(partial(read_at_random, np.ones(X.size, np.uint8), places), 5)[0] / len(places)

    binning, binned = timed(partial(bin_table, problem.table), 5)
    sample = make_training_set(problem, *binned)

    header("Depth", "outshine, s", "scikit-learn, s", "Ratio", "ns per row and candidate", "Reads")
    for depth in (7, None):
        settings = Settings(n_candidates, len(y), depth or len(y))
        grow = partial(grow_forest, sample, settings, n_trees, 0)
        peer = RandomForestClassifier(n_trees, max_depth=depth, max_features=n_candidates)
        (ours, theirs), grown = in_turns(grow, partial(peer.fit, X, y)), grow()
        # A bootstrap's draws fall on 63% as many rows.
        draws = sum(trees.weight[trees.column != LEAF].sum() for trees in grown)
        each = ours / (draws * (1 - 1 / np.e) * n_candidates)
        cells = f"{theirs / ours:.0f}", f"{each * 1e9:.2f}", f"{each / read:.1f}"
        row(depth or "full", f"{ours:.3f}", f"{theirs:.1f}", *cells)
    print(f"\nBinning, done once for all forests, takes {binning:.3f} s.")
    print(f"One read at a random place in a table of this size takes {read * 1e9:.2f} ns.")


def filters(data):
    X, y, _ = load(data, "golub")
    header("Filter", "Seconds", "Peer", "Seconds", "Ratio")
    for selector, name, peer in (
        (outshine.CorrelationFilter(), "DataFrame.corr", pd.DataFrame(X).corr),
        (
            outshine.MutualInformationSelector(),
            "mutual_info_classif",
            partial(mutual_info_classif, X, y),
        ),
    ):
        with threadpool_limits(1):
            ours, theirs = timed(partial(selector.fit, X, y))[0], timed(peer)[0]
        label = f"`{type(selector).__name__}`"
        row(label, f"{ours:.2f}", f"`{name}`", f"{theirs:.1f}", f"{theirs / ours:.0f}")


def threads(data):
    header("Table", "Method", "One thread, s", "Two threads, s", "Ratio")
    for name in ("madelon", "logS", "golub"):
        X, y, _ = load(data, name)
        for method in (outshine.ShadowSelector, outshine.BorutaSelector):
            fits = [partial(method(random_state=0, n_jobs=n).fit, X, y) for n in (1, 2)]
            one, two = in_turns(*fits)
            row(name, f"`{method.__name__}`", f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}")


def commands(data):
    header("Command", "Seconds")
    logs = ["select", data / "logSdataset1290.csv", "--target", "logS"]
    with tempfile.TemporaryDirectory() as cache:
        for label, arguments, repeats in (
            ("`outshine --help`", ["--help"], 5),
            ("`outshine select --quick` on logS, first ever run", [*logs, "--quick"], 1),
            ("the same, later", [*logs, "--quick"], 3),
            ("`outshine select` on logS, with short list and honest score", logs, 3),
        ):
            command = [sys.executable, "-m", "outshine", *arguments]
            environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
            run = partial(subprocess.run, command, env=environment, check=True, capture_output=True)
            row(label, f"{timed(run, repeats)[0]:.2f}")


def main():
    parts = {part.__name__: part for part in (forest, filters, threads, commands)}
    parser = parser_with_data(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    for name in args.only:
        parts[name](args.data)


if __name__ == "__main__":
    main()
