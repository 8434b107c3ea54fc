"""Time TreeSHAP beside shap's explainer, and woodelf's if it runs, on the same trees and rows.

python benchmarks/tree_shap.py [--table logSdataset1290.csv --target logS]
"""

import argparse
import runpy
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import shap
from sklearn.datasets import make_friedman1

from outshine import BorutaSHAP
from outshine.core.arrays import Floats
from outshine.data.problem import pose_problem
from outshine.forest.explaining import shap_values
from outshine.forest.forest import fit_forest

as_shap_model = runpy.run_path(str(Path(__file__).parents[1] / "tests/shap_oracle.py"))[
    "as_shap_model"
]


def timed(explain: Callable[[], Floats], repeats: int) -> tuple[float, Floats]:
    """Return the median CPU-seconds, and the values."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        values = explain()
        seconds.append(time.process_time() - start)
    return median(seconds), values


def explain_by_woodelf(model: dict, rows: pd.DataFrame) -> Floats:
    from woodelf import WoodelfExplainer

    return WoodelfExplainer(model).shap_values(rows, verbose=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--table", help="a CSV file; by default a generated 1,290 x 196 table")
    parser.add_argument("--target", help="its column to predict, a quantity")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if args.table:
        X = pd.read_csv(args.table).select_dtypes("number").dropna(axis=1)
        y = X.pop(args.target)
    else:
        X, y = make_friedman1(1290, 196, noise=1, random_state=0)

    problem = pose_problem(X, y, task="regression")
    forest = fit_forest(problem, args.trees)
    codes, model = forest.bins.encode(problem.table), as_shap_model(forest.batches)
    rows = pd.DataFrame(codes.T.astype(float)).rename(columns=str)
    shap_values(forest.batches, codes[:, :1])  # compiles
    ours, reference = timed(lambda: shap_values(forest.batches, codes)[..., 0], args.repeats)
    results = {
        "outshine": (ours, reference),
        "shap": timed(lambda: shap.TreeExplainer(model).shap_values(rows), args.repeats),
    }
    notes = []
    try:
        results["woodelf"] = timed(lambda: explain_by_woodelf(model, rows), args.repeats)
    except Exception as error:  # an optional peer, which may fail in any way
        notes.append(f"woodelf did not run: {error!r}")

    selector = BorutaSHAP(classification=False)
    whole_fit, kept = timed(lambda: selector.fit(X, y, verbose=False).support_, args.repeats)
    notes.append(f"A whole default BorutaSHAP fit: {whole_fit:.1f} s, {kept.sum()} columns kept.")

    print(f"{args.trees} full trees, {len(rows):,} rows, {rows.shape[1]:,} columns, one thread.\n")
    print("| Explainer | CPU-seconds | Times outshine's | Largest difference |\n|---|---|---|---|")
    for name, (seconds, values) in results.items():
        difference = np.abs(values - reference).max() * forest.scale
        print(f"| {name} | {seconds:.2f} | {seconds / ours:.1f} | {difference:.0e} |")
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
