import numpy as np
import pytest
from scipy.stats import binom

from outshine.stats.shadow_test import Scores, align, significance, standardise


def test_pvalues_count_the_shadows_at_least_as_strong():
    found = significance(Scores(np.array([[9.0, 3.0, 0.0]]), np.array([[[1, 2, 3.0], [4, 0, 1]]])))
    np.testing.assert_allclose(found.pvalues, [1 / 7, (3 + 2**0.5) / 7, 1])
    np.testing.assert_allclose(found.fwer_pvalues, [1 / 3, 1, 1])


@pytest.mark.parametrize("correlation", [0, 0.7, 1])
def test_noise_is_selected_no_more_often_than_the_level(correlation):
    n_tables, level, alarms = 600, 0.1, 0
    for rng in np.random.default_rng(0).spawn(n_tables):
        draws = correlation**0.5 * rng.normal(size=(21, 1))
        draws = draws + (1 - correlation) ** 0.5 * rng.normal(size=(21, 30))
        draws = draws * np.linspace(1, 3, 30) + np.arange(30)
        scores = align([standardise(np.tile(draws[0], (20, 1)), draws[1:])])
        alarms += significance(scores).qvalues.min() <= level
    assert n_tables * level / 5 < alarms <= binom.ppf(0.99, n_tables, level)


def test_a_column_that_always_scores_high_gains_nothing_by_it():
    draws = np.random.default_rng(0).normal(size=(40, 1000))
    draws[:, 0] += 20
    assert abs(standardise(draws[:20], draws[20:]).real[0]) < 2
