"""A new table is read as the first was, however short it is."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import outshine
from outshine import InputError
from outshine.api.reuse import read_columns
from outshine.io.tables import open_table
from outshine.results.spectra import Spectra, Spectrum

QUICK = {"method": "univariate", "quick": True, "n_jobs": 1}
FIRST = (
    "id;day;dose;share;level;a;b;kind;code\n"
    "r1;01/13/24;1.250,5 mg;5%;3;1,5;2,5;active;007\n"
    "r2;02/14/24;2,5 mg;7%;4;-999;-999;inactive;008\n"
    "r3;03/15/24;3,5 mg;9%;failed;1,75;2,75;active;007\n"
    "r4;04/16/24;4,5 mg;2%;5;1,25;2,25;active;008\n"
)


@pytest.fixture(scope="module")
def study():
    x = np.random.default_rng(0).normal(size=(2, 40))
    return outshine.select(pd.DataFrame({"x": x[0], "y": 3 * x[0] + x[1]}), "y", **QUICK).study


@pytest.fixture
def read(study, tmp_path):
    (tmp_path / "first.csv").write_text(FIRST)
    first = open_table(tmp_path / "first.csv")
    known = replace(study, reading=first.reading, identifiers=("id",))

    def run(names, source):
        if isinstance(source, str):
            (tmp_path / "new.csv").write_text(source)
            source = tmp_path / "new.csv"
        return read_columns(known, source, [first.column(name)[0] for name in names])

    return run


def test_one_row_is_read_by_the_first_tables_rules(read):
    names = ["day", "dose", "level", "a", "b", "kind", "code"]
    rows = read(
        names, "ID;day;dose;level;a;b;kind;code\nn1;01/02/24;1.234 mg;error;-999;1,234;Inactive;8\n"
    )
    second_of_january = pd.Timestamp("2024-01-02").timestamp()
    expected = [second_of_january, 1234, np.nan, np.nan, 1.234, 1, 1]
    np.testing.assert_array_equal(rows.table.read(), [expected])
    assert (rows.reasons, rows.findings, rows.unseen.tolist()) == (("",), (), [False])
    assert rows.identifiers.to_bytes("out.csv") == b"id\r\nn1\r\n"


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_every_row_is_kept_with_a_reason(read, frame):
    new = {
        "dose": ["2 mg", "2 g", "3", "lots", None],
        "share": ["5%", "5%", "0.05", "5%", "NA"],
        "kind": ["active", "active", "active", "unheard of", None],
        "b": [1.5, -999, 2.5, 3.5, None],
    }
    rows = read(list(new), frame(new))
    nan = np.nan
    expected = [[2, 5, 0, 1.5], [nan, 5, 0, nan], [3, nan, 0, 2.5], [nan, 5, nan, 3.5], [nan] * 4]
    np.testing.assert_array_equal(rows.table.read(), expected)
    assert [bool(reason) for reason in rows.reasons] == [False, True, True, True, False]
    assert rows.reasons[1] == "'dose' holds '2 g', not a number in mg"
    assert rows.unseen.tolist() == [False, False, False, True, False]


def test_a_held_out_table_in_another_unit_is_refused():
    reading = open_table(pd.DataFrame({"dose": ["1.5 mg", "2 mg"], "code": ["a", "1"]})).reading
    with pytest.raises(InputError, match="'dose' is in 'g', but was in 'mg'"):
        open_table(pd.DataFrame({"dose": ["1.5 g", "2 g"]}), reading)
    assert open_table(pd.DataFrame({"code": [1, 1]}), reading).table.columns[0].levels == ("1",)


def test_derived_columns_are_computed_again(study, tmp_path):
    channels = ("400", "402", "404")
    derived = replace(
        study,
        covariates=("402", "cabin_missing"),
        reading=replace(study.reading, gap_flags={"cabin_missing": "cabin"}),
        spectra=Spectra((Spectrum(channels, (0,) * 3, (1,) * 3),), "snv"),
    )
    result = outshine.Result(derived)
    raw = np.array([[1.0, 2, 6], [3, 1, 2]])
    new = pd.DataFrame(raw, columns=channels).assign(x=[7, 8], cabin=["C85", None])
    snv = (raw[:, 1] - raw.mean(axis=1)) / raw.std(axis=1, ddof=1)
    new.to_csv(tmp_path / "new.csv", index=False)
    result.apply(tmp_path / "new.csv", tmp_path / "cut.csv")
    for cut in (
        result.transform(new),
        result.transform(pl.from_pandas(new)),
        pd.read_csv(tmp_path / "cut.csv"),
    ):
        assert list(cut.columns) == ["x", "402", "cabin_missing"]
        np.testing.assert_allclose(cut.to_numpy(), np.c_[[7, 8], snv, [0, 1]])


def test_turned_tables_and_their_sample_sheets(tmp_path):
    rng = np.random.default_rng(0)
    samples = [f"s{k}" for k in range(40)]
    genes = pd.DataFrame(rng.normal(size=(5, 40)).round(3), list("ABCDE"), samples)
    sheet = pd.DataFrame({"run": samples, "age": rng.integers(20, 80, 40)})
    sheet["y"] = 5 * genes.loc["C"].to_numpy() + sheet["age"] / 20 + rng.normal(size=40)
    table, second, out = (tmp_path / name for name in ("genes.tsv", "sheet.csv", "out.csv"))
    genes.to_csv(table, sep="\t")
    sheet[::-1].to_csv(second, index=False)
    result = outshine.select(table, "y", target_file=second, adjust="age", fdr=1e-3, **QUICK)
    expected = pd.DataFrame({"sample": samples, "C": genes.loc["C"].tolist(), "age": sheet["age"]})

    result.apply(table, out, target_file=second)
    pd.testing.assert_frame_equal(pd.read_csv(out), expected)
    with pytest.warns(UserWarning, match="Not written: 'age'"):
        result.apply(table, out)
    pd.testing.assert_frame_equal(pd.read_csv(out), expected[["sample", "C"]])
    cut = result.transform(pd.concat([genes, sheet.set_index("run")[["age"]].T]))
    assert cut.to_numpy().tolist() == expected[["C", "age"]].to_numpy().tolist()
    assert list(cut.index) == samples
