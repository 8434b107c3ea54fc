"""A small table with a known answer, for the tests of whole jobs."""

import numpy as np
import pandas as pd

SIGNAL = {"price", "visits", "region"}


def shop_table(n_rows=160, seed=0):
    """`spend` falls with `price`, rises with `visits` and depends on `region`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 5)).round(3)).add_prefix("noise")
    table.insert(0, "order_id", [f"A{seed}-{number:04}" for number in rng.permutation(n_rows)])
    table["price"] = rng.normal(size=n_rows).round(3)
    table["visits"] = rng.integers(0, 10, n_rows)
    table["region"] = rng.choice(["north", "south", "west"], n_rows)
    effects = -2 * table["price"] + 0.6 * table["visits"] + 4 * (table["region"] == "south")
    return table.assign(spend=(effects + rng.normal(size=n_rows) / 2).round(3))


def molecule_table():
    """`y` follows the length of the chain and the table's own column `dose`."""
    ends = ("", "O", "N", "Cl", "C(=O)O", "c1ccccc1")
    chains = [(length, "C" * length + end) for length in range(1, 9) for end in ends]
    rng = np.random.default_rng(0)
    table = pd.DataFrame(chains, columns=["length", "smiles"]).sample(frac=1, random_state=0)
    table["dose"] = rng.normal(size=len(table)).round(3)
    y = table.pop("length") + 2 * table["dose"] + rng.normal(size=len(table)) / 4
    return table.assign(y=y).reset_index(drop=True)
