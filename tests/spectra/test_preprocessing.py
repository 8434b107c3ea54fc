import numpy as np
import pandas as pd
import pytest
from mixtures import mixtures
from scipy.signal import savgol_filter
from scipy.stats import zscore

from outshine.core.errors import InputError
from outshine.data.convert import as_table
from outshine.prepare.spectra import read_spectra
from outshine.spectra import preprocessing
from outshine.spectra.preprocessing import parse_steps, raw_channels, repeat_preprocessing


def snv(values):
    return zscore(values, axis=1, ddof=1)


def treated(X, steps, ignored=()):
    return read_spectra(as_table(X), steps, ignored)[0].to_pandas()


@pytest.mark.parametrize(
    ("steps", "oracle"),
    [
        (None, lambda X: X),
        ("snv", snv),
        ("smooth:5", lambda X: savgol_filter(X, 5, 2)),
        ("d1", lambda X: savgol_filter(X, 11, 2, 1)),
        ("SNV + d2:15", lambda X: savgol_filter(snv(X), 15, 2, 2)),
        ("d1,snv", lambda X: snv(savgol_filter(X, 11, 2, 1))),
    ],
)
def test_steps_change_the_channels_and_nothing_else(steps, oracle, monkeypatch):
    monkeypatch.setattr(preprocessing, "BLOCK_CELLS", 3_000)
    X = mixtures()[0]
    frame = pd.concat([pd.Series(np.arange(80.0), name="age"), X], axis=1).assign(site="a")
    table, spectra, _ = read_spectra(as_table(frame), steps)
    result, expected = table.to_pandas(), oracle(X.to_numpy())
    assert list(result) == list(frame)
    np.testing.assert_allclose(result[X.columns], expected, atol=1e-12)
    np.testing.assert_array_equal(result["age"], frame["age"])
    np.testing.assert_allclose(spectra.runs[0].mean, expected.mean(axis=0), atol=1e-12)


def test_ignored_channels_take_no_part():
    X = mixtures()[0]
    result = treated(X, "snv", X.columns[:10])
    np.testing.assert_allclose(result, np.c_[X.iloc[:, :10], snv(X.iloc[:, 10:])])


def test_a_derivative_does_not_reach_across_a_cut_out_region():
    X = mixtures()[0]
    left, right = X.iloc[:, :50], X.iloc[:, 60:]
    expected = np.c_[savgol_filter(left, 11, 2, 1), savgol_filter(right, 11, 2, 1)]
    np.testing.assert_allclose(treated(left.join(right), "d1"), expected, atol=1e-12)


@pytest.mark.filterwarnings("error")
def test_a_gap_stays_one_gap_and_a_flat_row_is_missing():
    X = mixtures()[0]
    damaged = X.copy()
    damaged.iloc[0, 40], damaged.iloc[1], damaged.iloc[2] = np.nan, 0.1, np.nan
    result = treated(damaged, "snv+d1")
    assert result.isna().sum(axis=1).tolist() == [1, 120, 120] + [0] * 77
    whole = treated(X, "snv+d1").iloc[0].drop("980 nm")
    np.testing.assert_allclose(result.iloc[0].dropna(), whole, atol=0.005)


def test_one_new_row_in_another_column_order_gets_the_same_values():
    X = mixtures()[0].assign(age=50.0)
    table, spectra, _ = read_spectra(as_table(X), "snv+d1")
    again = repeat_preprocessing(spectra, as_table(X.iloc[[7], ::-1])).to_pandas()
    np.testing.assert_allclose(again[X.columns], table.read()[[7]], atol=1e-12)
    assert raw_channels(spectra, ["age", "930 nm"]) == list(X.columns[:120])
    assert raw_channels(spectra, ["age"]) == []
    assert raw_channels(read_spectra(as_table(X), None)[1], ["930 nm"]) == []
    with pytest.raises(InputError, match=r"every raw channel of '900–1138 nm'.*lacks '902 nm'"):
        repeat_preprocessing(spectra, as_table(X.drop(columns="902 nm")))


@pytest.mark.parametrize("steps", ["msc", "d3", "snv:5", "d1:4", "d1:1", "snv+", "", True])
def test_unknown_steps_are_refused(steps):
    with pytest.raises(InputError, match="spectra"):
        parse_steps(steps)


def test_steps_that_cannot_apply_are_refused():
    with pytest.raises(InputError, match="found no spectrum"):
        treated(mixtures()[0].iloc[:, :8], "snv")
    with pytest.raises(InputError, match="wider than the 120"):
        treated(mixtures()[0], "d1:121")
