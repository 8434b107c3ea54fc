"""From draws to sets: resemblance, probabilities, and the rate among the sets chosen."""

import numpy as np
import pandas as pd
import pytest

from outshine.data.problem import pose_problem
from outshine.drivers.columns import read_columns
from outshine.drivers.resemblance import LookAlikes, coarse_codes, resemblances
from outshine.drivers.sets import LEAST_PROBABILITY, bands, choose_sets, look_alike_sets


def columns_of(X):
    return read_columns(pose_problem(X, np.arange(len(X)) / 7, structured=False), 1)


def two_clusters(rng):
    """Columns 0 to 5 resemble each other, and so do 6 to 11."""
    X = np.repeat(rng.normal(size=(300, 2)), 6, axis=1) + 0.3 * rng.normal(size=(300, 12))
    return LookAlikes(columns_of(X))


def test_resemblance_is_the_first_canonical_correlation_of_bins_and_levels():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    X = pd.DataFrame({"x": x, "square": x**2, "other": rng.normal(size=400)})
    X["level"] = np.array(list("abc"))[np.digitize(x + rng.normal(size=400), [-1, 1])]
    X["count"] = np.where(x > 1, np.nan, rng.poisson(np.exp(2 + x)))

    def indicators(column):
        if column.name != "level":
            column = np.ceil(column.rank(method="max", pct=True) * 8)
        dummies = pd.get_dummies(column.fillna(0), drop_first=True, dtype=float)
        return np.linalg.qr(dummies - dummies.mean())[0]

    expected = [np.linalg.norm(indicators(X["x"]).T @ indicators(X[name]), 2) for name in X]
    columns = columns_of(X)
    codes = np.array([coarse_codes(columns, j) for j in range(5)])
    np.testing.assert_allclose(resemblances(codes[0], codes, 0.0), expected, atol=1e-9)
    assert (resemblances(codes[0], codes, 0.5) > 0).tolist() == [True, True, False, True, True]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("grow", [look_alike_sets, bands])
def test_chosen_sets_are_disjoint_look_alikes_that_hold_the_rate(seed, grow):
    rng = np.random.default_rng(seed)
    uses = rng.random((500, 12)) < 0.05
    for first in (0, 6):
        uses[np.arange(500), first + rng.choice(6, 500, p=rng.dirichlet(np.full(6, 0.5)))] = True
    candidates = list(grow(np.arange(12), uses, two_clusters(rng)))
    for each in candidates:
        members = list(each.members)
        assert each.probability == pytest.approx(uses[:, members].any(axis=1).mean())
        assert uses[:, members].mean(axis=0).argmax() == 0
        assert len({member // 6 for member in members}) == 1
        assert not each.is_band or sorted(members) == list(range(min(members), max(members) + 1))

    for fdr in (0.02, 0.1, 0.5):
        chosen = choose_sets(candidates, fdr)
        members = [member for each in chosen for member in each.members]
        assert len(chosen) == 2
        assert len(members) == len(set(members))
        assert np.mean([1 - each.probability for each in chosen]) <= fdr
        assert min(each.probability for each in chosen) >= LEAST_PROBABILITY


def test_unlike_columns_that_take_turns_make_no_set():
    rng = np.random.default_rng(0)
    uses = np.zeros((100, 12), bool)
    uses[:50, 0] = uses[50:, 6] = True
    assert choose_sets(list(look_alike_sets(np.arange(12), uses, two_clusters(rng))), 0.1) == []
