import csv
import gzip
import io
from unittest import mock

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outshine.core.errors import InputError
from outshine.io import grid
from outshine.io.tables import TableWarning, open_table, read_table

NAMES = ["Größe (µm)", "a, b; c", "count", "label", "day"]
LEVELS = ["None", "Zürich", 'say "hi"', "a,b", "x;y", "two\nlines", "Na"]
rows = st.lists(
    st.tuples(
        st.floats(allow_nan=False, allow_infinity=False),
        st.none() | st.floats(-1e4, 1e4).map(lambda x: round(x, 3)),
        st.integers(-(10**9), 10**9),
        st.sampled_from(LEVELS),
        st.dates(pd.Timestamp("1950").date(), pd.Timestamp("2100").date()),
    ),
    max_size=8,
).map(lambda drawn: [(0.5, 0.25, 1, "None", pd.Timestamp("2024-01-31").date()), *drawn])
dialects = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "decimal": st.sampled_from(".,"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "gap": st.sampled_from(["", "NA", "na", "#N/A", "#DIV/0!"]),
        "date": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
        "space": st.sampled_from(["", " "]),
        "padding": st.integers(0, 2),
        "title": st.booleans(),
        "packed": st.booleans(),
    }
)


def written(table, dialect):
    def cell(value):
        if isinstance(value, float):
            value = repr(value).replace(".", dialect["decimal"])
        elif hasattr(value, "strftime"):
            value = value.strftime(dialect["date"])
        return f"{dialect['space']}{dialect['gap'] if value is None else value}{dialect['space']}"

    padding, lines = [""] * dialect["padding"], []
    body = [[*padding[:1], *map(cell, row), *padding] for row in [NAMES, *table]]
    for row in [["Results"], []] * dialect["title"] + body + [[""] * len(body[0])] * len(padding):
        line = io.StringIO()
        csv.writer(line, delimiter=dialect["separator"], quoting=dialect["quoting"]).writerow(row)
        lines.append(line.getvalue()[:-2] + dialect["line_end"])
    content = "".join(lines).encode(dialect["encoding"])
    return gzip.compress(content) if dialect["packed"] else content


@settings(max_examples=80, deadline=None)
@given(rows, dialects)
def test_every_dialect_reads_back_exactly(tmp_path_factory, table, dialect):
    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    path.write_bytes(written(table, dialect))
    read = open_table(path, sentinels=False).table
    assert list(read.names) == NAMES
    np.testing.assert_array_equal(read.read()[:, :3], np.array([r[:3] for r in table], float))
    assert [read.columns[3].levels[int(code)] for code in read.column(3)] == [r[3] for r in table]
    assert read.columns[4].kind == "date"
    assert list(read.column(4)) == [pd.Timestamp(row[4]).timestamp() for row in table]


@settings(max_examples=30, deadline=None)
@given(rows, st.sampled_from(["workbook", "parquet", "parts", "spaces"]))
def test_other_formats_read_back(tmp_path_factory, table, form):
    frame, path = pd.DataFrame(table, columns=NAMES), tmp_path_factory.mktemp("table") / "t.xlsx"
    frame[NAMES[0]] = frame[NAMES[0]].clip(-1e300, 1e300)  # a workbook keeps 16 digits
    if form == "workbook":
        frame.to_excel(path, index=False, startrow=len(table) % 3, startcol=len(table) % 2)
    elif form == "parquet":
        frame.to_parquet(path, row_group_size=2)
    elif form == "parts":
        path.mkdir()
        for k in range(len(frame)):
            frame[k : k + 1].to_parquet(path / f"part-{k}.parquet", index=False)
    else:
        frame.to_csv(path, sep=" ", na_rep="NA", index=False, quoting=csv.QUOTE_NONNUMERIC)
    read = open_table(path, sentinels=False).table
    assert list(read.names) == NAMES
    np.testing.assert_allclose(read.read()[:, :3], frame.iloc[:, :3].astype(float), rtol=1e-15)
    assert [read.columns[3].levels[int(code)] for code in read.column(3)] == [r[3] for r in table]
    assert list(read.column(4)) == [pd.Timestamp(row[4]).timestamp() for row in table]


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\na;b;c\n1;2;3\n4;5;6\n",
        "# Made by hand, today, here\na,b,c\n1,2,3\n4,5,6",
        "Exported,today\nBy,me\na,b,c\n1,2,3\n4,5,6\n",
        "Inputs,,Output\na,b,c\n1,2,3\n4,5,6\n",
        "a,b,c\nkg,-,[m]\n1,2,3\n4,5,6\n",
        "a,b,c\n1,2,3\n   \n,,\n4,5,6\n",
        "a,b,c\n1,2,3,\n4,5,6,\n",
        "a,b,c\n1,2,3\n4,5,6\nTotal,7,9\n",
        'a, "b", c\n1, "2" , 3\n4, 5, 6\n',
    ],
)
def test_what_surrounds_the_table_is_left_out(saved, text):
    table = open_table(saved(text)).table
    assert table.names == ("a", "b", "c")
    assert table.read().tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize("text", [",a,b\nx,1,2\ny,3,4\n", "a\tb\nx\t1\t2\ny\t3\t4\n"])
def test_an_index_column_gets_a_name(saved, text):
    opened = open_table(saved(text))
    assert opened.table.names == ("Unnamed: 0", "a", "b")
    assert opened.unnamed == ("Unnamed: 0",)


def test_a_name_may_start_with_a_hash(saved):
    assert open_table(saved("#id,y,z\na,p,q\nb,r,2\n")).table.names == ("#id", "y", "z")


def test_wavelengths_can_be_names(saved):
    assert open_table(saved("900,902.5,905\n1,2,3\n")).table.names == ("900", "902.5", "905")


def test_lines_count_titles_blanks_and_broken_cells(saved):
    opened = open_table(saved('Title\n\na,b,c\n1,"x\ny",2\n\n3,z,4\n'))
    assert [opened.place(0), opened.place(1)] == ["line 4", "line 7"]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Температура", "cp1251"),
        ("IC50 (µM)", "cp1252"),
        ("yaş ve değer", "cp1254"),
        ("圧力の表", "cp932"),
    ],
)
def test_other_code_pages(saved, name, encoding):
    assert open_table(saved(f"{name},y\n1,2\n".encode(encoding))).table.names[0] == name


def test_the_encoding_can_be_named(saved):
    path = saved("długość,y\n1,2\n".encode("cp1250"))
    assert open_table(path, encoding="cp1250").table.names[0] == "długość"
    with pytest.raises(InputError, match="cannot be read as 'utf-8'"):
        open_table(path, encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\n1,2,3\n4,5\n", "Line 3 .* 2 cells.* has 3"),
        ("a,b,c\n1,2,3\n4,5,6,7\n8,9,0\n", "Line 3 .* 4 cells"),
        ("a,b,c\n1,2\n4,5,6\n7,8,9\n", "Line 2 .* 2 cells"),
        ("a,b\n1,2\na,b\n3,4\n", "Line 3 .* repeats the header"),
        ("a,b,a\n1,2,3\n", "Columns 1 and 3 .* 'a'"),
        ('a,b\n1,"x\n2,y\n3,z\n', "Line 2 .* never closed"),
        ('a,b\n1,"x\n2,"y"\n3,z\n', "Line 2 .* never closed"),
        ("0.3,-1.2,0.7\n1,2,3\n", "Add a header"),
        ("a,b\n", "no rows"),
        ("\n\n", "empty"),
        ("", "empty"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-12], "damaged"),
        (b"PK\x03\x04 and no more", "Excel workbook"),
        (b"PAR1\x15 and no more", "Parquet"),
    ],
)
def test_broken_files_are_refused_with_the_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        open_table(saved(content))


@settings(max_examples=150)
@given(st.text(alphabet='ab01,;."-/: \n\r\t<é\0', max_size=40).map(str.encode) | st.binary())
def test_any_content_is_read_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(content)
    try:
        opened = open_table(path)
    except InputError:
        return
    assert opened.table.read().shape == (len(opened.lines), len(set(opened.table.names)))


def test_missing_files_and_folders(tmp_path):
    with pytest.raises(InputError, match="no file"):
        open_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        open_table(tmp_path)


def test_types_may_change_late(saved, monkeypatch):
    monkeypatch.setattr(grid, "CHUNK_CELLS", 64)
    text = "x,kind,stray\n" + "0,1,2.5\n" * 150 + "0.5,b,oops\n" + "0,c,1.5\n" * 99
    with pytest.warns(TableWarning) as warned:
        frame = read_table(saved(text))
    assert frame["x"].tolist() == [0] * 150 + [0.5] + [0] * 99
    assert frame["kind"].tolist() == ["1"] * 150 + ["b"] + ["c"] * 99
    assert frame["stray"].isna().tolist() == [False] * 150 + [True] + [False] * 99
    assert any("'stray'" in str(w.message) and "1 of 250" in str(w.message) for w in warned)


@settings(max_examples=40, deadline=None)
@given(
    st.integers(0, 99),
    st.sampled_from(
        [
            "",
            ",,",
            " ",
            '1,"two\nlines",2',
            '1,"a,""b""",2',
            "1,x,2,",
            '1,5" disk,2',
            "1,2",
            "a,b,c",
            '1,2,"x',
        ]
    ),
)
def test_bulk_parsing_agrees_with_reading_row_by_row(tmp_path_factory, place, odd_line):
    lines = [f"{k},w{k % 3},{k}.5" for k in range(100)]
    lines.insert(place, odd_line)
    path = tmp_path_factory.getbasetemp() / "bulk.csv"
    path.write_text("\n".join(["a,b,c", *lines, "Source: by hand"]))

    def outcome(chunk_cells):
        with mock.patch.object(grid, "CHUNK_CELLS", chunk_cells):
            try:
                opened = open_table(path)
            except InputError as error:
                return str(error)
        return (
            opened.table.columns,
            opened.table.read().tobytes(),
            opened.lines.tolist(),
            opened.findings,
        )

    assert outcome(48) == outcome(10_000)


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    when = pd.Timestamp("2024-01-02 03:04:05").to_pydatetime()
    for row in [[], ["id", "x", "typed", "when"], ["007", 1.234, "2,5", when]]:
        sheet.append([None, *row])
    sheet.append([None, "7", "#DIV/0!", "1.234", when])
    book.save(path := tmp_path / "book.xlsx")
    for chosen in (None, "data", 2, "2"):
        frame = read_table(path, sheet=chosen)
        assert frame["id"].tolist() == ["007", "7"]
        np.testing.assert_array_equal(frame[["x", "typed"]], [[1.234, 2.5], [np.nan, 1234]])
        assert frame["when"].tolist() == [when, when]
    assert open_table(path).place(0) == "row 3"
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        open_table(path, sheet="Date")


def test_air_quality(public_data):
    with pytest.warns(TableWarning, match="-200 was read as missing"):
        frame = read_table(public_data / "as_saved/AirQualityUCI.csv")
    assert frame.shape == (9357, 15)
    assert frame["Date"][0] + frame["Time"][0] == pd.Timestamp("2004-03-10 18:00")
    assert (frame["Date"] + frame["Time"]).is_monotonic_increasing
    assert frame.iloc[:, 2:].min().min() == -1.9


def test_descriptor_workbook(public_data):
    frame = read_table(public_data / "as_saved/constitutional_descriptors.xlsx", na="unkown")
    assert frame.shape == (1082, 38)
    assert frame["Class label"].isna().sum() == 100


def test_mordred(public_data, saved):
    path = public_data / "as_saved/mordred_errors_truncated.csv"
    with pytest.raises(InputError, match=r"Line 5 .* cut off"):
        open_table(path)
    opened = open_table(saved(b"".join(path.read_bytes().splitlines(keepends=True)[:4])))
    for column in opened.table.columns:
        assert not any(level.lstrip("-")[0].isdigit() for level in column.levels)
    assert any(finding.kind == "stray-words" for finding in opened.findings)


@pytest.mark.parametrize("name", ["ames_housing.csv", "logSdataset1290.csv", "alon_colon.csv"])
def test_clean_tables_agree_with_pandas(public_data, name):
    plain = {"keep_default_na": False, "na_values": [""]}
    frame = pd.read_csv(public_data / name, **plain)
    ours, theirs = open_table(public_data / name), open_table(frame)
    assert ours.findings == ()
    assert ours.table.columns == theirs.table.columns
    np.testing.assert_allclose(ours.table.read(), theirs.table.read(), rtol=1e-12)
