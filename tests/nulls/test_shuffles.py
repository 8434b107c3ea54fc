import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from outshine.data.dependence import RowDependence
from outshine.nulls.shuffles import Shuffler, draw_shadow_rows

seeds = st.integers(0, 2**32)


@given(seeds, st.lists(st.integers(1, 12), min_size=2, max_size=60))
def test_each_group_takes_its_rows_from_one_other(seed, sizes):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    for rows in draw_shadow_rows(RowDependence(groups), len(groups), rng):
        pairs = set(zip(groups, groups[rows], strict=True))
        assert len(pairs) == len({donor for _, donor in pairs}) == len(sizes)


def test_common_sizes_swap_among_themselves():
    groups = np.repeat(np.arange(40), [2, 9] * 20)
    rows = draw_shadow_rows(RowDependence(groups), len(groups), np.random.default_rng(0)).within
    np.testing.assert_array_equal(np.sort(rows), np.arange(len(groups)))
    assert np.mean(groups[rows] == groups) < 0.3


@given(seeds)
def test_a_shadow_in_time_keeps_neighbours_together(seed):
    rng = np.random.default_rng(seed)
    time = rng.permutation(1000)
    rows = draw_shadow_rows(RowDependence(time=time), 1000, rng).within
    moments = time[rows][np.argsort(time)]
    np.testing.assert_array_equal(np.sort(moments), np.arange(1000))
    assert np.sum(np.diff(moments) != 1) == 1


def test_together_keeps_correlations_and_separately_breaks_them():
    rng = np.random.default_rng(0)
    columns = np.tile(np.arange(2000.0), (10, 1))
    shuffler = Shuffler.of(columns, RowDependence())
    together, apart = shuffler.together(columns, rng), shuffler.separately(columns, rng)
    np.testing.assert_array_equal(np.sort(apart), columns)
    np.testing.assert_allclose(np.corrcoef(together), 1)
    between = np.corrcoef(np.vstack([apart, together[0], columns[0]])) - np.eye(12)
    assert np.abs(between).max() < 0.1
