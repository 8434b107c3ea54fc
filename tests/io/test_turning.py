import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outshine.core.errors import InputError
from outshine.io.cutting import read_extract
from outshine.io.tables import open_table, read_table

pytestmark = pytest.mark.filterwarnings("ignore::outshine.io.tables.TableWarning")
GENES = "gene,s1,s2,s3\nTP53,1,2,3\nEGFR,4.5,NA,6\n"


def study(seed, n_samples, n_genes):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_samples, n_genes))
    values[rng.random(values.shape) < 0.1] = np.nan
    frame = pd.DataFrame(values).add_prefix("g")
    frame.insert(0, "sample", [f"GSM{k}" for k in rng.permutation(n_samples)])
    return frame.assign(state=np.resize(["ill", "well"], n_samples))


def stored(frame, form, folder):
    if form == "frame":
        return frame
    if form == "polars":
        return pl.from_pandas(frame.astype("string").reset_index())
    path = folder / f"turned.{form}"
    if form == "parquet":
        frame.astype("string").to_parquet(path)
    elif form == "xlsx":
        frame.astype("string").to_excel(path)
    else:
        frame.to_csv(
            path, sep="\t" if form == "tsv.gz" else ",", index_label=form == "csv" and "id"
        )
    return path


@settings(max_examples=30, deadline=None)
@given(
    st.integers(0, 10**6),
    st.integers(3, 9),
    st.integers(2, 30),
    st.sampled_from(["csv", "tsv.gz", "xlsx", "parquet", "frame", "polars"]),
    st.sampled_from(["forced", "the target names a row", "a sheet lists the header"]),
)
def test_a_turned_table_reads_as_the_upright_one(
    tmp_path_factory, seed, n_samples, n_genes, form, cue
):
    frame = study(seed, n_samples, n_genes)
    options = {"transpose": True} if cue == "forced" else {"targets": ["state"]}
    features = frame
    if "sheet" in cue:
        options["sample_sheet"] = frame[["state", "sample"]].rename(columns={"sample": "run"})[::-1]
        features = frame.drop(columns="state")
    turned = features.set_index("sample").T.rename_axis(columns=None)
    opened = open_table(stored(turned, form, tmp_path_factory.getbasetemp()), **options)
    expected = open_table(frame).table
    assert opened.table.columns == expected.columns
    np.testing.assert_array_equal(opened.table.read(), expected.read())
    assert opened.reading.transpose
    assert "turned" in [finding.kind for finding in opened.findings]


def test_a_geo_series_matrix(saved):
    text = (
        '!Series_title\t"A 5" study, of things"\n\n' + '!Sample_title\t"a b"\t"c d"\n' * 80
        + '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n'
        '"1007_s_at"\t8.5\t9.25\n"1053_at"\tnull\t7.5\n!series_matrix_table_end\n'
    )  # fmt: skip
    sheet = pd.DataFrame({"y": [1, 0]}, index=["GSM2", "GSM1"])
    opened = open_table(saved(text, "GSE1_series_matrix.txt"), targets=["y"], sample_sheet=sheet)
    assert opened.table.names == ("sample", "1007_s_at", "1053_at", "y")
    np.testing.assert_array_equal(opened.table.read()[:, 1:], [[8.5, np.nan, 0], [9.25, 7.5, 1]])
    assert opened.place(1) == "column 3"


def test_annotations_are_no_samples_and_repeated_names_are_numbered(saved):
    path = saved(",gene,about,s1,s2\n0,A,kinase,1,2\n1,B,pump,3,4\n2,A,pore,5,6\n")
    frame = read_table(path, transpose=True)
    assert frame.to_dict("list") == {
        "sample": ["s1", "s2"],
        "A": [1, 2],
        "B": [3, 4],
        "A.1": [5, 6],
    }
    kinds = {finding.kind for finding in open_table(path, transpose=True).findings}
    assert kinds == {"turned", "annotations", "repeated-names"}
    assert (
        read_extract(path, ["A.1", "B"]).to_bytes("out.csv")
        == b"sample,A.1,B\r\ns1,5,3\r\ns2,6,4\r\n"
    )


def test_an_upright_table_stays_so(saved):
    path = saved("id,1,2,3\n1,5,6,7\n2,8,9,1\n3,2,2,4\n")
    sheet = pd.DataFrame({"id": [3, 2, 1], "y": [30, 20, 10]})
    opened = open_table(path, targets=["y"], sample_sheet=sheet)
    assert opened.table.read()[:, -2:].tolist() == [[7, 10], [1, 20], [4, 30]]
    assert open_table(saved(GENES), targets=["TP53"], transpose=False).table.n_rows == 2
    levels = saved("kind,x\n" + "a,1\nb,2\n" * 5)
    assert not open_table(levels, targets=["a"]).reading.transpose


def test_numbered_samples(saved):
    sheet = pd.DataFrame({"patient": [12, 7, 30], "y": [1, 0, 1]})
    opened = open_table(
        saved("gene,7,30,12\nA,1,2,3\nB,4,5,7\n"), targets=["y"], sample_sheet=sheet
    )
    assert opened.table.read()[:, 1:].tolist() == [[1, 4, 0], [2, 5, 1], [3, 7, 1]]


def test_a_later_table_may_come_either_way(saved):
    reading = open_table(saved(GENES), transpose=True).reading
    for text in (GENES, "sample,TP53,EGFR\ns1,1,4.5\ns2,2,NA\ns3,3,6\n"):
        assert open_table(saved(text), reading, targets=["TP53"]).column("TP53")[1].tolist() == [
            1,
            2,
            3,
        ]
        cut = read_extract(saved(text), ["EGFR"], ["sample"])
        assert cut.to_bytes("out.csv") == b"sample,EGFR\r\ns1,4.5\r\ns2,NA\r\ns3,6\r\n"


def test_with_no_feature_wanted_the_samples_remain(saved):
    assert read_extract(saved(GENES), [], transpose=True).text("sample") == ["s1", "s2", "s3"]


def test_measurements_are_no_names():
    with pytest.raises(InputError, match="Add a column of names"):
        open_table(pd.DataFrame(np.random.default_rng(0).normal(size=(9, 4))), transpose=True)


def test_an_array_cannot_be_turned():
    with pytest.raises(InputError, match=r"X\.T"):
        open_table(np.eye(3), transpose=True)


def test_zeller(public_data):
    taxa, samples = (
        public_data / "as_saved" / f"zeller_{n}" for n in ("taxa_in_rows.tsv.gz", "samples.tsv")
    )
    opened = open_table(taxa, targets=["diagnosis"], sample_sheet=samples)
    expected = pd.read_csv(taxa, sep="\t", float_precision="round_trip").T
    expected = expected.join(pd.read_csv(samples, sep="\t")["diagnosis"])
    read = opened.table.to_pandas().set_index("sample")[expected.columns]
    assert list(read.index) == list(expected.index)
    np.testing.assert_array_equal(read, expected)
    assert len(opened.sheet_columns) == 8
