import numpy as np
import pandas as pd
import polars as pl
import pytest

from outshine.core.errors import InputError
from outshine.io.tables import open_table, read_table

pytestmark = pytest.mark.filterwarnings("ignore::outshine.io.tables.TableWarning")
NAN = np.nan


@pytest.fixture
def column(saved):
    def save(cells, separator="\t"):
        return saved(f"x{separator}y\n" + "".join(f'"{cell}"{separator}1\n' for cell in cells))

    return save


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e300", "-inf", "5e-324", "0.30000000000000004"], [1e300, -np.inf, 5e-324, 0.1 + 0.2]),
        (["1,234.5", "12", "1,000"], [1234.5, 12, 1000]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1\xa0234,5", "1'000"], [1234.5, 1000]),
        (["7.123", "8.456"], [7.123, 8.456]),
        (["−1.5", "(2.5)", "3.5-", "$4"], [-1.5, -2.5, -3.5, 4]),
        (["5%", "7.5 %"], [5, 7.5]),
        (["1.5 kg", "2 kg"], [1.5, 2]),
        (["1", "None", "-", "2"], [1, NAN, NAN, 2]),
        (["1.5", "no 3D", "no 3D", "no 3D", "2.5"], [1.5, NAN, NAN, NAN, 2.5]),
        (["TRUE", "false", ""], [1, 0, NAN]),
        (["01", "02", "12"], [1, 2, 12]),
        (["3", "123456789012345678901234567890"], [3, 1.2345678901234568e29]),
    ],
)
def test_numbers(column, cells, expected):
    np.testing.assert_array_equal(read_table(column(cells))["x"], expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "07", "7"],
        ["02134", "90210"],
        ["1234567890123456789", "1234567890123456788"],
        ["None", "Brick", "Na", "-"],
        ["red", "blue", "green", "1.5"],
        ["2", "4", "more", "2", "4", "more"],
        ["None", "missing"],
        ["<50", ">50"],
        ["5 nM", "5 uM"],
        ["1.2.3", "1.10.4"],
        ["45-17-20", "13-01-20", "01-13-20", "88-88-88", "77-77-77"],
        ["CO", "Co", "AABB", "aabb", "Aa", "AA", "CCN", "ccn"],
    ],
)
def test_labels_stay_as_written(column, cells):
    assert read_table(column(cells))["x"].tolist() == cells


def test_repeated_codes_are_reported(column):
    assert open_table(column(["090", "180", "090"])).findings[0].kind == "codes"
    assert open_table(column(["001", "002", "003"])).findings == ()


def test_spellings_of_a_word_merge_unless_asked_not_to(column):
    cells = ["active", "Active", "active", "active.", "inactive"]
    assert read_table(column(cells))["x"].tolist() == ["active"] * 4 + ["inactive"]
    assert open_table(column(cells)).findings[0].kind == "spellings"
    assert read_table(column(cells), categorical="X")["x"].tolist() == cells


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ","), ("1,234", ";"), ("1.234", ";")])
def test_an_ambiguous_number_is_never_guessed(column, cell, separator):
    path = column([cell, "987"], separator)
    with pytest.raises(InputError, match=r"column 'x' could be 1\.234 or 1234.*--decimal"):
        open_table(path)
    assert {read_table(path, decimal=mark)["x"][0] for mark in ".,"} == {1.234, 1234}


def test_other_columns_settle_the_decimal_mark(saved):
    assert read_table(saved("a;b;c\n1.234;1,234;0,5\n")).iloc[0].tolist() == [1234, 1.234, 0.5]


def test_censored_values_keep_their_order(column):
    opened = open_table(column(["5", "10", ">10", "< 1"]))
    assert opened.censored == {"x": (">10", "< 1")}
    assert opened.table.column(0).argsort().tolist() == [3, 0, 1, 2]
    assert [finding.kind for finding in opened.findings] == ["censored"]
    assert open_table(column(["5", "10", ">10"]), na=">10").censored == {}


@pytest.mark.parametrize("cell", ["<LOD", "10000+"])
def test_a_bound_that_is_no_number_still_counts_as_censored(column, cell):
    opened = open_table(column([*map(str, range(20)), cell, "<error>"]))
    assert opened.censored == {"x": (cell,)}


@pytest.mark.parametrize(
    ("word", "kind"), [("3+", "category"), ("3a", "category"), ("error", "number")]
)
def test_a_rare_grade_is_a_level_and_no_stray_word(column, word, kind):
    opened = open_table(column(["0", "1", "2"] * 20 + [word] * 3))
    assert opened.table.columns[0].kind == kind
    assert len(opened.findings) == 1
    assert not opened.censored


def test_numbers_with_their_errors_are_reported(column):
    (finding,) = open_table(column(["1.5 ± 0.1", "2.5 ± 0.2", "3.5 (0.3)"])).findings
    assert finding.kind == "numbers-and-words"


def test_na_adds_words_and_numbers(saved):
    frame = read_table(saved("x,y\n-999.0,unkown\n1,a\n2,-999\n3,b\n"), na=["-999", "unkown"])
    assert frame.isna().to_numpy().T.tolist() == [[1, 0, 0, 0], [1, 0, 1, 0]]


def test_findings_of_one_kind_are_condensed():
    frame = pd.DataFrame({f"d{j}": ["1.5", "2.5", "failed"] for j in range(30)})
    findings = open_table(frame).findings
    assert len(findings) == 11
    assert "15 more" in findings[-1].message


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-01-02T03:04:05+01:00", "2024/1/3"], ["2024-01-02 02:04:05", "2024-01-03"]),
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["1/2/99 3:04 PM", "2/13/24 0:00"], ["1999-01-02 15:04", "2024-02-13"]),
        (["01.02.2024", "02.01.2024"], ["2024-02-01", "2024-01-02"]),
        (["01.02.24", "15.01.24"], ["2024-02-01", "2024-01-15"]),
        (["Jan 5, 2024", "06-FEB-24"], ["2024-01-05", "2024-02-06"]),
        (
            ["5 OCT 2024 1:02 pm", "6 May 2024 03:00 +0100"],
            ["2024-10-05 13:02", "2024-05-06 02:00"],
        ),
        (["2024-01", "2024-02", "soon"], ["2024-01-01", "2024-02-01", None]),
    ],
)
def test_dates(column, cells, expected):
    assert read_table(column(cells))["x"].tolist() == [pd.Timestamp(text) for text in expected]


def test_times_of_day(column):
    hours = read_table(column(["18:30", "12:00 AM", "1:15:00 pm"]))["x"] / pd.Timedelta("1h")
    assert hours.tolist() == [18.5, 0, 13.25]


def test_an_ambiguous_date_is_never_guessed_silently(column):
    path = column(["01/02/2024", "02/01/2024"])
    with pytest.raises(InputError, match=r"01/02/2024 .*--day-first"):
        open_table(path)
    assert read_table(path, day_first=False)["x"][0] == pd.Timestamp("2024-01-02")
    assert open_table(column(["01/01/2024", "01/02/2024"])).findings[0].kind == "date-order"
    with pytest.raises(InputError, match="all one way"):
        open_table(column(["13/01/2024", "01/13/2024"]))
    with pytest.raises(InputError, match="13/01/2024"):
        open_table(column(["13/01/2024", "01/02/2024"]), day_first=False)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_frames_read_as_files_do(saved, tmp_path, container):
    data = {
        "id": [2**60, 2**60 + 1, 2**60 + 2],
        "x": ["1.5", "failed", "2.5"],
        "day": ["2024-01-01", "2024-01-02", None],
        "month": [1.0, 2.0, None],
        "kind": ["a ", "NA", "b"],
        "flag": [True, False, True],
    }
    text = pd.DataFrame(data).to_csv(index=False).replace("1.0,", "1,").replace("2.0,", "2,")
    pl.DataFrame(data).write_parquet(tmp_path / "table.parquet")
    expected = open_table(saved(text), categorical=["month"])
    for source in (container(data), tmp_path / "table.parquet"):
        opened = open_table(source, categorical=["month"])
        assert opened.table.columns == expected.table.columns
        assert opened.findings == expected.findings
        np.testing.assert_array_equal(opened.table.read(), expected.table.read())


def test_the_hash_follows_the_values():
    hashes = [open_table(pd.DataFrame({"x": x})).checksum() for x in ([1, 2], [1.0, 2.0], [2, 1])]
    assert hashes[0] == hashes[1] != hashes[2]


def test_what_is_no_table_is_refused():
    with pytest.raises(InputError, match="path or a data frame; got dict"):
        open_table({"a": [1]})


def test_repeated_names_in_a_frame():
    with pytest.raises(InputError, match="called 'a'"):
        open_table(pd.DataFrame([[1, 2]], columns=["a", "a"]))
