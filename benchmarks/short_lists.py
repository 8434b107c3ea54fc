"""How far drivers and short lists agree between seeds on real targets, and what a list loses."""

from itertools import combinations, permutations

import numpy as np
from common import header, parser_with_data, row

import outshine

TABLES = {
    "logS": ("logSdataset1290.csv", "logS"),
    "Ames": ("ames_housing.csv", "SalePrice"),
    "Telco": ("telco_churn.csv.gz", "Churn"),
}


def sets_that_meet(ours, theirs):
    members = {name for names in theirs for name in names}
    return np.mean([not members.isdisjoint(names) for names in ours])


def overlap(first, second):
    return len(set(first) & set(second)) / len(set(first) | set(second))


def span(values, form="d"):
    return f"{min(values):{form}} to {max(values):{form}}"


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=-1)
    args = parser.parse_args()
    header("Table", "Drivers", "Sets that meet", "List", "Overlap", "Its score", "Loss")
    for name in args.tables:
        file, target = TABLES[name]
        seeds = range(args.first_seed, args.first_seed + args.seeds)
        found = [
            outshine.select(args.data / file, target, seed=s, n_jobs=args.threads) for s in seeds
        ]
        drivers, lists = [each.drivers for each in found], [each.shortlist for each in found]
        row(
            name,
            span(list(map(len, drivers))),
            f"{np.mean([sets_that_meet(*pair) for pair in permutations(drivers, 2)]):.0%}",
            span(list(map(len, lists))),
            f"{np.mean([overlap(*pair) for pair in combinations(lists, 2)]):.2f}",
            f"{np.mean([each.validation.shortlist_score for each in found]):.3f}",
            span([each.validation.shortlist_loss.difference for each in found], "z.3f"),
        )


if __name__ == "__main__":
    main()
