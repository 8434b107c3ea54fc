"""Scores of each built-in model on all columns of public tables, on the same five folds.

python benchmarks/model_choice.py DATA_FOLDER [--models auto,forest] [--seed 0] [TABLE ...]
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from outshine.data.problem import pose_problem
from outshine.data.target import Survival
from outshine.models.forecasting import forecast, naive_forecast
from outshine.models.metrics import METRICS
from outshine.models.scorecard import Scorecard
from outshine.prepare.options import TableOptions
from outshine.prepare.prepare import prepare
from outshine.stats.splits import make_folds

ASSAYS = ("NR-AR", "NR-AR-LBD", "NR-AhR", "NR-Aromatase", "NR-ER", "NR-ER-LBD", "NR-PPAR-gamma")
ASSAYS += ("SR-ARE", "SR-ATAD5", "SR-HSE", "SR-p53")
TABLES = {
    "gasoline": ("gasoline.csv", "octane", {}),
    "meats": ("meats.csv", "fat", {"drop": ("water", "protein")}),
    "logS": ("logSdataset1290.csv", "logS", {}),
    "bace": ("bace.csv.gz", "pIC50", {"drop": ("Class", "Model")}),
    "ozone": ("ozone.csv", "V4", {}),
    "ames": ("ames_housing.csv", "SalePrice", {}),
    "delaney": ("delaney_esol.csv", "measured log solubility in mols per litre", {}),
    "bike_day": ("bike_day.csv", "cnt", {"drop": ("casual", "registered")}),
    "bike_hour": ("bike_hour.csv.gz", "cnt", {"drop": ("casual", "registered")}),
    "air": ("as_saved/AirQualityUCI.csv", "C6H6(GT)", {}),
    "madelon": ("madelon.csv.gz", "decision", {}),
    "srx": ("srx.csv", "Y", {}),
    "golub": ("golub_leukemia.csv.gz", "class", {}),
    "alon": ("alon_colon.csv", "class", {}),
    "titanic": ("titanic.csv", "Survived", {}),
    "telco": ("telco_churn.csv.gz", "Churn", {}),
    "constitutional": (
        "as_saved/constitutional_descriptors.xlsx",
        "Class label",
        {"drop": ("Class",)},
    ),
    "bbbp": ("BBBP.csv", "p_np", {"smiles": "smiles", "features": "maccs"}),
    "tox21": ("tox21.csv.gz", "SR-MMP", {"smiles": "smiles", "features": "maccs", "drop": ASSAYS}),
    "hmp2": (
        "HMP2_taxonomy.tsv.gz",
        "diagnosis",
        {"target_file": "HMP2_metadata.tsv", "group": "subject"},
    ),
    "zeller": (
        "as_saved/zeller_taxa_in_rows.tsv.gz",
        "diagnosis",
        {"target_file": "as_saved/zeller_samples.tsv"},
    ),
    "qsarkit": ("qsarkit_demo_fp256.csv", "y", {}),
}
SURVIVAL = {"gbsg2": "cens", "nki70": "event"}


def load(folder, name):
    if name in SURVIVAL:
        table = pd.read_csv(folder / f"{name}.csv")
        events, times = table.pop(SURVIVAL[name]).to_numpy(bool), table.pop("time")
        target = Survival("time", times.to_numpy(float), events=events)
        return replace(pose_problem(table, times, structured=False), target=target)
    if name == "lipophilicity":
        table = pd.read_csv(folder / "Lipophilicity.csv.gz").head(2000)[["smiles", "exp"]]
        options = TableOptions(smiles="smiles", features="morgan", group="scaffold")
        return prepare(table, "exp", options).problem
    file, target, options = TABLES[name]
    if "target_file" in options:
        options = options | {"target_file": folder / options["target_file"]}
    return prepare(folder / file, target, TableOptions(**options)).problem


def report(problem, models, seed):
    folds = make_folds(problem, 5, np.random.default_rng(seed))
    pairs = [(problem.take(train), problem.take(test)) for train, test in folds]
    metric, naive = METRICS[problem.target.default_metric], [naive_forecast(*p) for p in pairs]
    card = Scorecard.over(metric, problem, [test for _, test in folds], naive)
    for model in models:
        start = time.process_time()
        forecasts = [forecast(model, *pair, seed) for pair in pairs]
        seconds, chosen = time.process_time() - start, Counter(each.model for each in forecasts)
        choices = f" {dict(chosen)}" if model == "auto" else ""
        yield f"{model} {card.score(forecasts):.3f} ({seconds:.2f} s){choices}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", default=[*TABLES, *SURVIVAL, "lipophilicity"])
    parser.add_argument("--models", default="forest,linear,pls,auto")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_intermixed_args()
    for name in given.tables:
        scores = report(load(given.folder, name), given.models.split(","), given.seed)
        print(f"{name:15}", " | ".join(scores), flush=True)
