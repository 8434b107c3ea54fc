import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from outshine.stats.bootstrap import bootstrap_means
from outshine.stats.hit_test import judge_hits, rounds_needed

levels, widths = st.floats(0.001, 0.3), st.integers(1, 5000)


@given(st.integers(1, 40), levels, widths)
def test_hits_get_scipys_two_sided_test(n_rounds, alpha, n_columns):
    hits = np.arange(n_rounds + 1)
    rare = np.array([binomtest(h, n_rounds).pvalue <= alpha / n_columns for h in range(len(hits))])
    above, below = judge_hits(hits, n_rounds, alpha, n_columns)
    np.testing.assert_array_equal(above, rare & (2 * hits > n_rounds))
    np.testing.assert_array_equal(below, rare & (2 * hits < n_rounds))


@given(levels, widths)
def test_the_rounds_needed_are_just_enough(alpha, n_columns):
    needed = rounds_needed(alpha, n_columns)
    settled = [judge_hits(np.array([n]), n, alpha, n_columns)[0][0] for n in (needed - 1, needed)]
    assert settled == [False, True]


def test_bootstrap_means_spread_by_the_standard_error():
    rng = np.random.default_rng(0)
    values = rng.normal([0, 5], [1, 3], size=(100, 2))
    means = bootstrap_means(values, 4000, rng)
    np.testing.assert_allclose(means.mean(axis=0), values.mean(axis=0), atol=0.02)
    np.testing.assert_allclose(means.std(axis=0), values.std(axis=0) / 10, rtol=0.05)
