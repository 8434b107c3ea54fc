from itertools import permutations

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score

from outshine import MutualInformationSelector


def graded(n_rows=600):
    rng = np.random.default_rng(0)
    y = rng.normal(size=n_rows)
    return y[:, None] + rng.normal(size=(n_rows, 10)) * np.geomspace(0.1, 2, 10), y


def test_chance_is_the_mean_over_every_shuffle():
    x, y = np.array([0, 0, 0, 1, 1, 2, 2]), np.array([0, 0, 0, 1, 1, 1, 0])
    chance = np.mean([mutual_info_score(x, shuffled) for shuffled in set(permutations(y))])
    top = entropy(np.bincount(y))
    expected = top * (mutual_info_score(x, y) - chance) / (top - chance)
    assert MutualInformationSelector().fit(x[:, None], y).scores_[0] == pytest.approx(expected)


def test_approaches_the_information_of_two_normals():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 20_000))
    scores = (
        MutualInformationSelector().fit(np.column_stack([x, noise, x[::-1]]), x + noise).scores_
    )
    np.testing.assert_allclose(scores, [np.log(2) / 2, np.log(2) / 2, 0], atol=0.025)


def test_sees_a_curve_and_a_telling_gap():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 8))
    y = X[:, 5] ** 2
    X[y > 1, 2] = np.nan
    assert MutualInformationSelector(k=2).fit(X, y).get_support(indices=True).tolist() == [2, 5]


@pytest.mark.parametrize(("settings", "count"), [({}, 5), ({"k": 3}, 3), ({"percentile": 80}, 2)])
def test_keeps_the_top(settings, count):
    kept = MutualInformationSelector(**settings).fit(*graded()).get_support(indices=True)
    assert kept.tolist() == list(range(count))


def test_a_percentile_never_keeps_zero():
    X, y = graded()
    X[:, 1:] = 1
    assert MutualInformationSelector(percentile=0).fit(X, y).support_.sum() == 1


def test_k_and_percentile_exclude_each_other():
    with pytest.raises(ValueError, match="not both"):
        MutualInformationSelector(k=2, percentile=50).fit(*graded())
