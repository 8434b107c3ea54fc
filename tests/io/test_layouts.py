"""What surrounds a table, and the formats that it comes in."""

import csv
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outshine.core.errors import InputError
from outshine.io.tables import open_table, read_table

pytestmark = pytest.mark.filterwarnings("ignore::outshine.io.tables.TableWarning")


def sales(n_rows=40, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "shop": [f"s{k}" for k in range(n_rows)],
            "visits": rng.integers(50, 900, n_rows),
            "margin": rng.normal(0, 3, n_rows).round(2),
            "spend": rng.lognormal(5, 1, n_rows).round(2),
        }
    )


@settings(max_examples=30, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    n_rows=st.integers(12, 200),
    statistics=st.sampled_from(
        [["sum"], ["mean"], ["sum", "mean"], ["mean", "std"], ["count", "mean", "min", "max"]]
    ),
    label=st.sampled_from(["", "Gesamt", "合计", "Итого"]),
    on_top=st.booleans(),
    note=st.sampled_from(["", "Vorläufig\n", "Source: the till,,,\n"]),
)
def test_summary_rows_are_known_by_their_arithmetic(
    tmp_path_factory, seed, n_rows, statistics, label, on_top, note
):
    frame = sales(n_rows, seed)
    summary = frame.iloc[:, 1:].agg(statistics).round(2).assign(shop=label)
    whole = pd.concat([summary, frame] if on_top else [frame, summary])[frame.columns]
    path = tmp_path_factory.getbasetemp() / "summary.csv"
    path.write_bytes((whole.to_csv(index=False) + note).encode())
    opened, expected = open_table(path), open_table(frame).table
    assert opened.table.columns == expected.columns
    np.testing.assert_array_equal(opened.table.read(), expected.read())
    assert opened.lines[0] == 2 + on_top * len(statistics)
    assert "totals" in [finding.kind for finding in opened.findings]


def test_a_total_with_a_ratio_and_a_gap():
    frame = sales().assign(year=np.arange(1980, 2020))
    frame["rate"] = frame["spend"] / frame["visits"]
    total = frame[["visits", "spend"]].sum()
    whole = pd.concat([frame, pd.DataFrame([{**total, "rate": total["spend"] / total["visits"]}])])
    assert open_table(whole, targets=["spend"]).table.n_rows == 40
    kept = open_table(whole)  # a target given apart from its frame has 41 values
    assert kept.table.n_rows == 41
    assert [finding.in_verdict for finding in kept.findings] == [True]


def test_a_total_of_the_target_alone_in_a_wide_table():
    frame = pd.DataFrame(np.random.default_rng(0).random((30, 200)))
    frame.loc[30, 101] = frame[101].sum()
    assert open_table(frame, targets=["101"]).table.n_rows == 30


ORDINARY = {
    "design": lambda rng, shape: rng.choice([-1, 1], shape),
    "signed grades": lambda rng, shape: rng.integers(-3, 4, shape),
    "normal": lambda rng, shape: rng.normal(size=shape).round(1),
    "ratings": lambda rng, shape: np.vstack([rng.integers(1, 6, shape), np.full(shape[1], 3)]),
    "rare bits": lambda rng, shape: rng.random(shape) < 0.03,
    "heavy counts": lambda rng, shape: rng.negative_binomial(0.05, 0.01, shape),
    "running totals": lambda rng, shape: rng.integers(0, 9, shape).cumsum(axis=0),
    "a centre point": lambda rng, shape: np.c_[
        np.vstack([x := rng.normal(size=shape), -x, np.zeros(shape[1])]),
        rng.random(2 * shape[0] + 1),
    ],
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_rows_are_no_summaries(kind):
    rng = np.random.default_rng(0)
    for shape in [(8, 2), (15, 1), (30, 4), (100, 30)] * 8:
        values = ORDINARY[kind](rng, shape)
        assert open_table(pd.DataFrame(values), targets=["0"]).table.n_rows == len(values)


def test_a_short_row_inside_the_table_is_no_note(saved):
    with pytest.raises(InputError, match="Line 3"):
        open_table(saved("a,b,c\n1,2,3\nsee the notes\n4,5,6\n"))
    assert open_table(saved("city,b,c\nRome,2,3\nNew York,,\n")).table.n_rows == 2


def test_a_failed_first_measurement_is_no_header(saved):
    frame = read_table(saved("id,a,b\nx,no 3D,no atoms\ny,1.5,inf\nz,4.5,5.5\nw,2.5,3.5\n"))
    np.testing.assert_array_equal(frame["b"], [np.nan, np.inf, 5.5, 3.5])


def test_merged_cells_read_as_the_flat_file(tmp_path):
    frame = sales(12).assign(site=np.repeat(["a", "b"], 6), day=np.tile(np.repeat([1, 2], 3), 2))
    nested = frame.set_index(["site", "day", "shop"])
    nested.to_excel(tmp_path / "merged.xlsx", startrow=1, startcol=2)
    nested.reset_index().to_excel(tmp_path / "flat.xlsx", index=False)
    assert openpyxl.load_workbook(tmp_path / "merged.xlsx").active.merged_cells.ranges
    pd.testing.assert_frame_equal(
        read_table(tmp_path / "merged.xlsx"), read_table(tmp_path / "flat.xlsx")
    )


def with_formulas(path, result=None):
    book = openpyxl.Workbook()
    book.active.title = "Sums"
    for row in [["a", "b"], [1, "=A2*2"], [2, "=A3*2"]]:
        book.active.append(row)
    plain = book.create_sheet("Plain")
    plain.append(["a", "b"])
    plain.append([1, 2])
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in members.items():
            for empty in (b"<v />", b"<v/>", b"<v></v>") if result is not None else ():
                xml = xml.replace(empty, b"<v>%d</v>" % result)
            archive.writestr(name, xml)
    return path


@pytest.mark.parametrize("result", [None, 0])
def test_formulas_that_were_never_computed_are_refused(tmp_path, result):
    path = with_formulas(tmp_path / "book.xlsx", result)
    with pytest.raises(InputError, match=r"never computed.* B2.*save it"):
        open_table(path)
    assert read_table(path, sheet="Plain")["b"].tolist() == [2]
    assert read_table(with_formulas(path, 4))["b"].tolist() == [4, 4]


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        ("возраст,вес,рост", "cp1251"),
        ("ηλικία,βάρος,ύψος", "cp1253"),
        ("yaş,şehir,değer", "cp1254"),
        ("年龄,体重,身高", "gbk"),
        ("温度,圧力の表,面積㎡", "cp932"),
        ("IC50 (µM),Größe,°C", "cp1252"),
    ],
)
def test_a_guessed_code_page_is_reported(saved, names, encoding):
    opened = open_table(saved(f"{names}\n1,2,3\n".encode(encoding)))
    assert opened.table.names == tuple(names.split(","))
    assert "--encoding" in opened.findings[0].message
    assert open_table(saved(f"{names}\n1,2,3\n")).findings == ()


@pytest.mark.parametrize("quoting", [csv.QUOTE_NONNUMERIC, csv.QUOTE_MINIMAL])
def test_r_writes_spaces_and_no_name_for_the_row_names(saved, quoting):
    frame = sales().set_index("shop").assign(town="New York")
    text = frame.to_csv(sep=" ", quoting=quoting, index_label=False)
    read = read_table(saved(text, "table.txt"))
    assert read.to_numpy().tolist() == frame.reset_index().to_numpy().tolist()


def test_prose_does_not_make_space_the_separator(saved):
    frame = sales().assign(remark="it was a fine day and we sold a lot")[["remark", "spend"]]
    assert read_table(saved(frame.to_csv(index=False)))["spend"].tolist() == frame["spend"].tolist()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("% made by hand\n@RELATION t\n@attribute a numeric\n@data\n1\n", "ARFF"),
        (sales().to_json(orient="records", lines=True), "JSON"),
        (sales().to_json(orient="records", indent=2), "JSON"),
        (sales().to_html(), "web page"),
        (np.random.default_rng(0).bytes(3000), "binary|cannot be read as"),
        ("id,A,A,B\nid,x,y,x\na,1,2,3\nb,4,5,6\n", "two header rows .lines 1 and 2"),
        (",A,,B,\nid,x,y,x,y\na,1,2,3,4\nb,4,5,6,7\n", "two header rows .lines 1 and 2"),
        ("q1,q2\nHow old are you?,What do you earn?\n31,100\n45,200\n", "two header rows"),
        ("first,second\nx,spend\n1,2\n3,4\n", "two header rows"),
    ],
    ids=range(9),
)
def test_other_layouts_are_refused_with_their_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        open_table(saved(content, "export.xls"), targets=["spend"])


@pytest.mark.parametrize("partitions", [None, ["town"]])
def test_a_folder_of_parquet_parts(tmp_path, partitions):
    frame, folder = sales().assign(town=np.repeat(["Los Angeles", "Rome"], 20)), tmp_path / "out"
    folder.mkdir()
    if partitions:
        frame.to_parquet(folder, partition_cols=partitions, index=False)
    for k, rows in enumerate([] if partitions else [slice(15), slice(0), slice(15, None)]):
        frame[rows].to_parquet(folder / f"part-0000{k}.snappy.parquet", index=False)
    (folder / "_SUCCESS").touch()
    (folder / ".part-00000.snappy.parquet.crc").touch()
    opened, expected = open_table(folder), open_table(frame).table
    assert opened.table.columns == expected.columns
    np.testing.assert_array_equal(opened.table.read(), expected.read())
    frame[["visits"]].to_parquet(folder / "z.parquet")
    with pytest.raises(InputError, match="other columns"):
        open_table(folder)


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize(
    "cell", ["k__Bacteria;p__Firmicutes;c__Bacilli", "sp|P04637|P53", "7 of May"]
)
def test_marks_inside_every_row_are_no_separators(saved, separator, cell):
    text = f"Results of the run\nmy name{separator}x\n" + f"{cell}{separator}1\n" * 30
    assert read_table(saved(text)).iloc[0].to_dict() == {"my name": cell, "x": 1}
    assert read_table(saved("weight\n1.5 kg\n2 kg\n")).to_dict("list") == {"weight": [1.5, 2]}


@pytest.mark.parametrize("grand", ["none", "top", "bottom"])
@pytest.mark.parametrize("above", [False, True])
def test_subtotals_are_left_out(tmp_path, above, grand):
    frame = sales(120)
    sections, parts = [frame[:7], frame[7:8], frame[8:100], frame[100:]], []
    for section in sections:
        subtotal = section.iloc[:, 1:].agg(["sum"]).round(2).assign(shop="Zwischensumme")
        parts += [subtotal, section] if above else [section, subtotal]
    total = frame.iloc[:, 1:].agg(["sum"]).round(2)
    whole = pd.concat([total] * (grand == "top") + parts + [total] * (grand == "bottom"))
    whole[frame.columns].to_csv(tmp_path / "sales.csv", index=False)
    whole[frame.columns].to_parquet(tmp_path / "sales.parquet", index=False)
    for source in (tmp_path / "sales.csv", tmp_path / "sales.parquet", whole[frame.columns]):
        opened = open_table(source, targets=["spend"])
        np.testing.assert_array_equal(opened.table.read(), open_table(frame).table.read())
        assert "totals" in [finding.kind for finding in opened.findings]


def test_a_row_at_the_medians_does_not_go_with_the_means():
    frame = pd.DataFrame(np.random.default_rng(0).normal(10, 2, (300, 3)).round())
    frame.loc[299] = frame.median()
    frame.loc[300] = frame.mean().round(4)
    assert open_table(frame, targets=["0"]).table.n_rows == 300
