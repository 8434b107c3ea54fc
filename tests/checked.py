"""Small tables for the checks, and short ways to ask what they found."""

import numpy as np
import pandas as pd

from outshine.prepare.options import TableOptions
from outshine.prepare.prepare import prepare


def noise(n_rows=200, n_columns=4, seed=0):
    """Normal columns x0, x1, ..., and a target y that depends on x0."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    return frame.assign(y=frame["x0"] + rng.normal(size=n_rows))


def customers(seed=0, n_customers=200, n_constant=40, n_varying=10):
    """Shuffled rows, 1 to 9 for each customer, and the customer of each."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(n_customers), rng.integers(1, 10, n_customers)))
    traits = rng.normal(size=(n_customers, n_constant))
    frame = pd.DataFrame(np.c_[traits[who], rng.normal(size=(len(who), n_varying))])
    y = traits[:, :4].sum(axis=1) + rng.normal(size=n_customers)
    return frame.add_prefix("x").assign(y=y[who]), who


def series(n_rows=400, n_columns=6, seed=0):
    """Independent AR(0.9) columns and target."""
    values = np.random.default_rng(seed).normal(size=(n_rows, n_columns + 1))
    for row in range(1, n_rows):
        values[row] += 0.9 * values[row - 1]
    return pd.DataFrame(values[:, 1:]).add_prefix("x").assign(y=values[:, 0])


def prepared(source, target="y", **options):
    return prepare(source, target, TableOptions(**options))


def found(result, kind):
    """The messages of one kind, by column."""
    return {f.column: f.message for f in result.findings if f.kind == kind}


def same_groups(ours, theirs):
    return ours is not None and np.array_equal(pd.factorize(ours)[0], pd.factorize(theirs)[0])
