"""A job reads a long table's cells once."""

import hashlib
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import outshine
from outshine.data.convert import as_table
from outshine.data.ranks import N_KNOTS, interpolate
from outshine.data.sampling import scrambled, turns
from outshine.forest import binning
from outshine.io import parquet
from outshine.io.checksums import file_checksum
from outshine.prepare.prepare import prepare
from outshine.prepare.scanning import Scan


def long_frame(n_rows, n_columns, rate):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    signal = frame.x3 + frame.x5 + rng.normal(size=n_rows)
    frame.insert(0, "id", np.arange(n_rows))
    return frame.assign(y=signal > signal.quantile(1 - rate) if rate else signal)


@pytest.mark.parametrize("rate", [0, 0.02])
def test_a_quick_job_decodes_most_columns_once_and_agrees_with_the_frame(
    rate, tmp_path, monkeypatch
):
    frame, reads, read = long_frame(30_000, 300, rate), np.zeros(302), parquet.ParquetStore.read
    frame.to_parquet(path := tmp_path / "long.parquet")

    def counted(store, rows, columns):
        reads[columns] += rows is None or rows.max() > 20_000
        return read(store, rows, columns)

    monkeypatch.setattr(parquet, "IN_MEMORY_CELLS", 0)
    monkeypatch.setattr(parquet.ParquetStore, "read", counted)
    monkeypatch.setattr("outshine.data.replicates.CELLS", 2**19)
    found, expected = (outshine.select(each, "y", quick=True, n_jobs=2) for each in (path, frame))

    assert np.median(reads) == 1
    assert sorted(found.study.selection.drivers.leads) == ["x3", "x5"]
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
    assert found.study.provenance["data_sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("bins", [False, True])
def test_any_part_of_a_scanned_table_has_its_values_and_its_codes(bins):
    rng = np.random.default_rng(0)
    frame = long_frame(300, 6, 0).assign(shop=rng.choice([*"abc"], 300))
    table, chosen = as_table(frame), np.array([0, 1, 1, 0, 1, 0, 1, 0, 1], bool)
    scanned = Scan.of(table, np.arange(0, 300, 3), n_jobs=2, bins=bins).narrow_to(chosen)
    whole, columns = table.take(columns=chosen), np.array([4, 0, 2])
    for rows in ([6, 297, 6, 0], [3, 4], np.arange(300)):
        part, expected = (each.take(np.array(rows), columns) for each in (scanned, whole))
        np.testing.assert_array_equal(part.read(), expected.read())
        if bins:
            found, codes = binning.bin_table(part)
            np.testing.assert_array_equal(codes, binning.bin_table(whole)[1][columns][:, rows])
            np.testing.assert_array_equal(found.encode(part), codes)


def test_a_fold_on_another_machine_gets_the_codes(monkeypatch):
    sent = pickle.dumps(prepare(long_frame(200, 6, 0), "y").problem)
    monkeypatch.delattr(binning, "_find_edges")
    fold = pickle.loads(sent).take(np.arange(150))
    assert binning.bin_table(fold.table)[1].shape == (6, 150)


def test_scrambled_rows_keep_their_order_in_a_part_and_follow_no_cycle():
    order, part = scrambled(np.arange(70_000)), np.arange(5, 70_000, 3)
    np.testing.assert_array_equal(part[scrambled(part)], order[np.isin(order, part)])
    for period in (2, 7, 24):
        assert np.ptp(np.bincount(order[:10_000] % period)) < 6 * (10_000 / period) ** 0.5


@given(st.lists(st.integers(0, 300), min_size=1))
def test_turns_count_the_earlier_equals(codes):
    assert turns(np.array(codes)).tolist() == [codes[:k].count(c) for k, c in enumerate(codes)]


@given(st.integers(0, 99))
def test_interpolation_is_numpys(seed):
    rng = np.random.default_rng(seed)
    knots = np.sort(rng.normal(size=N_KNOTS).round(seed % 3))
    values, found = np.r_[2 * rng.normal(size=99), knots, np.nan, np.inf, -np.inf], np.empty(166)
    interpolate(values, knots, np.tanh(knots), found)
    np.testing.assert_allclose(found, np.nan_to_num(np.interp(values, knots, np.tanh(knots))))


def test_a_file_that_is_gone_gets_no_checksum(tmp_path):
    with pytest.raises(FileNotFoundError):
        file_checksum(tmp_path / "gone.csv")()
