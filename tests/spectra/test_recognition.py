import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mixtures import mixtures

from outshine.data.convert import as_table
from outshine.results.spectra import Spectra, Spectrum
from outshine.spectra.ranges import as_ranges, find_bands, range_label
from outshine.spectra.recognition import find_spectra, presumed_spectra


def spectra_in(X):
    return find_spectra(as_table(X))


def record(*runs):
    return Spectra(tuple(Spectrum(tuple(run), (), ()) for run in runs))


@given(
    st.integers(0, 99),
    st.floats(3, 10),
    st.sampled_from([0, 0.002, 0.02]),
    st.sampled_from([1e-6, 1, 1e6]),
)
def test_a_spectrum_is_found_whole_and_without_the_columns_beside_it(seed, width, noise, unit):
    X = mixtures(seed, width=width, noise=noise)[0] * unit
    rng = np.random.default_rng(seed)
    X.insert(0, "site", rng.choice(["a", "b"], len(X)))
    X.insert(1, "pH", rng.normal(7, 1, len(X)))
    X["moisture"] = rng.random(len(X)) * 0.05 * unit  # as small as the baseline beside it
    assert spectra_in(X) == [slice(2, 122)]


def test_names_are_not_needed():
    X = mixtures()[0]
    words = ["".join(np.random.default_rng(j).choice(list("abcdef"), 12)) for j in range(120)]
    assert spectra_in(X.set_axis(words, axis=1)) == [slice(0, 120)]
    beside = np.random.default_rng(0).normal(50, 10, (len(X), 3))
    assert spectra_in(np.c_[beside, X, beside]) == [slice(3, 123)]


def test_two_instruments_are_two_spectra():
    nir, raman = mixtures(0)[0], 1000 + 500 * mixtures(1)[0].add_prefix("raman ")
    assert spectra_in(nir.join(raman)) == [slice(0, 120), slice(120, 240)]


def test_gaps_and_a_dead_channel_do_not_cut_a_spectrum():
    X = mixtures()[0]
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.05).assign(**{"1000 nm": np.nan})
    assert spectra_in(X) == [slice(0, 120)]


def test_a_sharp_peak_or_a_cosmic_ray_does_not_cut_a_spectrum():
    X = mixtures(n_channels=600, width=30)[0].to_numpy(copy=True)
    X[:, 300] += 1.5
    X[3, 100] += 12
    assert spectra_in(X) == [slice(0, 600)]


def test_vouched_for_wavelengths_hold_across_a_detectors_jump():
    X = mixtures()[0]
    X.iloc[:, 60:] += 5
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 20))).add_suffix("_at")
    assert presumed_spectra(as_table(X.join(genes))) == [slice(0, 120)]
    assert presumed_spectra(as_table(X.to_numpy())) == [slice(0, 60), slice(60, 120)]


def test_look_alikes_are_no_spectra():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(200, 120))
    chain = noise.copy()
    for j in range(1, 120):
        chain[:, j] = 0.9 * chain[:, j - 1] + 0.436 * noise[:, j]
    tables = {
        "noise": noise,
        "chain": chain,
        "families of twins": np.repeat(noise[:, :4], 30, axis=1) + 0.05 * noise,
        "sorted by their means": np.linspace(0, 100, 120) + noise,
        "shuffled channels": mixtures()[0].to_numpy()[:, rng.permutation(120)],
        "constant": np.ones((50, 40)),
    }
    assert [name for name, X in tables.items() if spectra_in(X)] == []


def test_a_user_may_vouch_for_rough_channels_that_are_numbered_alike():
    X = mixtures(noise=1)[0].assign(age=1.0)
    assert spectra_in(X) == []
    assert presumed_spectra(as_table(X)) == [slice(0, 120)]


def test_public_tables(public_data):
    expected = {"gasoline.csv": [slice(1, 402)], "meats.csv": [slice(0, 100)]}
    for name in [*expected, "logSdataset1290.csv", "bace.csv.gz", "alon_colon.csv"]:
        assert spectra_in(pd.read_csv(public_data / name, nrows=200)) == expected.get(name, [])


@pytest.mark.parametrize(
    ("first", "last", "label"),
    [
        ("930 nm", "948 nm", "930–948 nm"),
        ("930 nm", "930 nm", "930 nm"),
        ("4000.5 cm-1", "3990 cm-1", "4000.5–3990 cm-1"),
        ("1100", "1110", "1100–1110"),
        ("x_031", "x_035", "x_031–x_035"),
        ("red", "blue", "red–blue"),
    ],
)
def test_range_labels(first, last, label):
    assert range_label(first, last) == label


@given(st.sets(st.integers(0, 29)))
def test_bands_hold_exactly_the_chosen_channels_and_never_touch(chosen):
    bands = find_bands(record(map(str, range(30))), [*map(str, chosen), "age"])
    members = [list(map(int, band.channels)) for band in bands]
    assert [j for band in members for j in band] == sorted(chosen)
    assert [band[0] for band in members] == sorted(j for j in chosen if j - 1 not in chosen)


def test_a_range_spans_neither_a_cut_out_region_nor_two_spectra():
    names = [f"{nm} nm" for nm in (1340, 1342, 1344, 1460, 1462, 1464)]
    chosen = ["age", *names[::-1], "r1"]
    assert as_ranges(record(names, ["r1", "r2"]), chosen) == [
        *("age", "1460–1464 nm", "1340–1344 nm", "r1")
    ]
    assert as_ranges(None, chosen) == chosen
