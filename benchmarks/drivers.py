"""Error rate, power and time of `DriverSelector` on planted tables, alone or beside pyblip.

    python benchmarks/drivers.py DATA [--only shapes gates] [--tables 40]
    python benchmarks/drivers.py DATA --pyblip
    python benchmarks/drivers.py DATA --seeds
    python benchmarks/drivers.py DATA --scale 500 50000

A set is true if it holds a cause. Sharp power counts a cause as its set's share of causes.
"""

import resource
import time
from functools import cache, partial
from itertools import permutations

import numpy as np
import pandas as pd
from common import generate, header, parser_with_data, row
from driver_tables import PEER_SCENARIOS, PUBLIC, SCENARIOS, read_public
from scipy.stats import zscore
from threadpoolctl import threadpool_limits

from outshine import DriverSelector

REAL_TARGETS = {"logS": "logS", "ames": "SalePrice", "telco": "Churn"}


def ours(planted):
    selector = DriverSelector(random_state=0, **planted.settings)
    return selector.fit(planted.X, planted.y, **planted.fit).drivers_


def theirs(planted):
    """pyblip's linear spike-and-slab sampler, 4 chains of 1,000 draws, and then BLiP."""
    import pyblip

    X = planted.X.loc[:, planted.X.nunique() > 1]
    values, y = (np.ascontiguousarray(zscore(np.asarray(each, float))) for each in (X, planted.y))
    model = pyblip.linear.LinearSpikeSlab(X=values, y=y)
    model.sample(N=1000, chains=4)
    found = pyblip.blip.BLiP(samples=model.betas, q=0.1, error="fdr", verbose=False)
    return [list(X.columns[sorted(each.group)]) for each in found]


def score(find, scenario, load, seeds):
    """Return cells: power, sharp power, the false discovery rate, and median CPU seconds."""
    rows = []
    for seed in seeds:
        planted = scenario(np.random.default_rng(seed), load)
        start = time.process_time()
        sets = find(planted)
        seconds = time.process_time() - start
        hits = np.array([len(set(names) & set(planted.causes)) for names in sets])
        sharp = np.sum(hits**2 / np.array([len(names) for names in sets]))
        n_causes = max(len(planted.causes), 1)
        false = np.sum(hits == 0) / max(len(sets), 1)
        rows.append((hits.sum() / n_causes, sharp / n_causes, false, seconds))
    power, sharp, false, seconds = np.array(rows).T
    rate = f"{false.mean():.2f} ± {false.std() / len(false) ** 0.5:.2f}"
    return f"{power.mean():.2f}", f"{sharp.mean():.2f}", rate, f"{np.median(seconds):.2f}"


def agreement(folder):
    header("Table", "Sets", "Meet a set of another seed", "Decoys found", "CPU seconds")
    for name, target in REAL_TARGETS.items():
        X, y = read_public(folder, name), pd.read_csv(folder / PUBLIC[name][0])[target]
        start = time.process_time()
        runs = [DriverSelector(time=False, random_state=s).fit(X, y).drivers_ for s in range(5)]
        seconds = (time.process_time() - start) / len(runs)
        met = [
            np.mean([not set().union(*others).isdisjoint(names) for names in sets])
            for sets, others in permutations(runs, 2)
        ]
        counts = f"{min(map(len, runs))} to {max(map(len, runs))}"
        row(name, counts, f"{np.mean(met):.0%}", decoys_found(X, y), f"{seconds:.1f}")


def decoys_found(X, y):
    """Sets of decoys alone, in three runs beside a copy of the table with its rows shuffled."""
    sets = []
    for seed in range(3):
        decoys = X.sample(frac=1, random_state=seed, ignore_index=True).add_prefix("decoy ")
        sets += DriverSelector(time=False, random_state=seed).fit(X.join(decoys), y).drivers_
    return f"{sum(set(names).isdisjoint(X) for names in sets)} of {len(sets)}"


def scale(n_rows, n_columns):
    X, y, relevant = generate(n_rows, n_columns)
    start = time.process_time()
    kept = DriverSelector(random_state=0).fit(X, y).get_support()
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    header("Table", "CPU seconds", "Peak GB", "Found")
    found = f"{np.sum(kept & relevant)} of {relevant.sum()}, {np.sum(kept & ~relevant)} false"
    row(f"{n_rows:,} x {n_columns:,}", f"{seconds:.0f}", f"{peak:.2f}", found)


def main():
    parser = parser_with_data(__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", metavar="SCENARIO")
    parser.add_argument("--tables", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--pyblip", action="store_true", help="compare with pyblip")
    parser.add_argument("--seeds", action="store_true", help="compare seeds on real targets")
    parser.add_argument("--scale", type=int, nargs=2, metavar=("ROWS", "COLUMNS"))
    args = parser.parse_args()
    DriverSelector().fit(*generate(100, 10)[:2])  # loads the compiled sampler
    if args.seeds:
        agreement(args.data)
    elif args.scale:
        scale(*args.scale)
    else:
        planted_tables(args)


def planted_tables(args):
    load = cache(partial(read_public, args.data))
    seeds = range(args.first_seed, args.first_seed + args.tables)
    finders = {"outshine": ours} | ({"pyblip": theirs} if args.pyblip else {})
    header("Scenario", "Method", "Power", "Sharp power", "FDR", "CPU seconds")
    for scenario in PEER_SCENARIOS if args.pyblip else SCENARIOS:
        if not args.only or scenario.__name__ in args.only:
            for name, find in finders.items():
                row(scenario.__name__, name, *score(find, scenario, load, seeds))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
