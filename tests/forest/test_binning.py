import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from outshine.data.convert import as_table
from outshine.forest.binning import MAX_BINS, MISSING, bin_table


def codes_of(values):
    return bin_table(as_table(pd.DataFrame({"x": values})))[1][0]


@given(arrays(np.float64, st.integers(1, 300), elements=st.floats()))
def test_codes_keep_the_order_of_any_floats(values):
    bins, (codes,) = bin_table(as_table(values[:, None]))
    known = ~np.isnan(values)
    np.testing.assert_array_equal(codes == MISSING, ~known)
    assert codes.max() < bins.n_bins[0] <= MAX_BINS
    ordered = codes[known][np.argsort(values[known])].astype(int)
    assert np.all(np.diff(ordered) >= 0)
    distinct = len(np.unique(values[known]))
    assert len(np.unique(ordered)) <= distinct
    if distinct < 32:
        assert len(np.unique(ordered)) == distinct


def test_continuous_values_fill_bins_of_like_size():
    counts = np.bincount(codes_of(np.random.default_rng(0).lognormal(size=20_000)))[1:]
    assert len(counts) == MAX_BINS - 1
    assert counts.max() - counts.min() <= 2


def test_the_tail_of_a_pile_keeps_its_detail():
    codes = codes_of(np.concatenate([np.zeros(4900), np.arange(1, 101)]))
    assert len(np.unique(codes[:4900])) == 1
    assert codes[0] < codes[4900:].min()
    assert len(np.unique(codes[4900:])) >= 25


def test_rare_levels_share_a_bin():
    codes = codes_of(["red"] * 50 + ["blue"] * 40 + [f"rare{i}" for i in range(30)] + [None])
    assert [len(set(codes[part])) for part in np.split(np.arange(120), [50, 90])] == [1, 1, 1]
    assert len(set(codes)) == 4
    assert codes[-1] == MISSING


def test_new_rows_get_the_same_codes():
    rng = np.random.default_rng(0)
    table = as_table(pd.DataFrame({"x": rng.normal(size=99), "c": rng.choice(list("abc"), 99)}))
    bins, codes = bin_table(table)
    rows = rng.permutation(99)[:20]
    np.testing.assert_array_equal(bins.encode(table.take(rows)), codes[:, rows])


def test_a_tall_table_gets_even_bins_from_a_sample_and_keeps_its_rarest_bit(monkeypatch):
    monkeypatch.setattr("outshine.forest.binning.ROWS_FOR_EDGES", 4000)
    rows = np.arange(20_000.0)
    codes = bin_table(as_table(np.column_stack([rows % 5000, rows == 77])))[1]
    assert np.bincount(codes[0]).max() < 1.6 * len(rows) / 63
    assert np.flatnonzero(codes[1] != codes[1, 0]).tolist() == [77]


@given(arrays(np.float64, st.integers(1, 200), elements=st.floats()), st.integers(0, 9))
def test_a_code_is_the_place_among_the_edges(learnt, seed):
    bins, _ = bin_table(as_table(learnt[:, None]))
    (edges,), rng = bins.edges, np.random.default_rng(seed)
    with np.errstate(over="ignore"):
        beside = np.nextafter(edges, [[-np.inf], [np.inf]]).ravel()
    values = np.concatenate([learnt, edges, beside, rng.standard_cauchy(2000), [-np.inf]])
    expected = np.where(np.isnan(values), MISSING, 1 + np.searchsorted(edges, values))
    np.testing.assert_array_equal(bins.encode(as_table(values[:, None]))[0], expected)
