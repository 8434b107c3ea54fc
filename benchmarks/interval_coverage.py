"""How often the honest score's 95% interval covers the final model's score on new rows."""

import argparse

import numpy as np
from scipy.signal import lfilter

from outshine.data.problem import pose_problem
from outshine.models.sklearn_scorers import make_metric
from outshine.study.methods import build_chains
from outshine.study.options import MethodOptions
from outshine.validation.folds import plan_scoring
from outshine.validation.honest_score import Choice, validate
from outshine.validation.procedure import Procedure

N_COLUMNS, NEW_ROWS, GROUP_ROWS = 30, 3_000, 5
# Rows, how they depend on each other, and the effect of each of three columns beside unit noise.
SCENARIOS = [
    (60, "independent", 0.0),
    (60, "independent", 0.5),
    (60, "independent", 1.5),
    (300, "independent", 0.0),
    (300, "independent", 0.5),
    (300, "independent", 1.5),
    (300, "groups", 1.0),
    (300, "time", 1.0),
]


def simulate(task, n_rows, kind, effect, rng):
    """Return the rows that the job sees, and new ones from the same source."""
    total = n_rows + NEW_ROWS
    draws, groups = rng.normal(size=(total, N_COLUMNS + 1)), None
    if kind == "groups":
        groups = np.arange(total) // GROUP_ROWS
        draws = 0.8 * rng.normal(size=draws.shape)[groups] + 0.6 * draws
    if kind == "time":
        draws = lfilter([0.6], [1, -0.8], draws, axis=0)
    y = effect * draws[:, :3].sum(axis=1) + draws[:, -1]
    y = y > 0.3 if task == "classification" else y
    whole = pose_problem(draws[:, :-1], y, groups=groups, task=task, time=kind == "time")
    return whole.take(np.arange(n_rows)), whole.take(np.arange(n_rows, total))


def is_covered(procedure, seen, new, rng):
    metric = make_metric(None, seen)
    selected = procedure.select_in_fold(seen)[0]
    plan = plan_scoring(seen, metric, None, None, rng)
    low, high = validate(procedure, plan, Choice(selected, None))[0].interval
    return low <= metric.score(procedure.forecast(seen, new, selected)) <= high


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="shadow")
    parser.add_argument("--tables", type=int, default=40, help="tables for each figure")
    parser.add_argument("--rows", type=int, nargs="+", default=[60, 300])
    arguments = parser.parse_args()
    (chain,) = build_chains([arguments.method], MethodOptions())
    print("| Rows | Kind | Effect | R² | AUC |\n|---|---|---|---|---|")
    for number, scenario in enumerate(SCENARIOS):
        if scenario[0] not in arguments.rows:
            continue
        shares = []
        for task in ("regression", "classification"):
            streams = np.random.default_rng(number).spawn(arguments.tables)
            covered = [
                is_covered(Procedure(chain, seed=seed), *simulate(task, *scenario, rng), rng)
                for seed, rng in enumerate(streams)
            ]
            shares.append(f"{np.mean(covered):.0%}")
        print("|", " | ".join(map(str, [*scenario, *shares])), "|", flush=True)


if __name__ == "__main__":
    main()
