import gzip
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from outshine.core.errors import InputError
from outshine.core.spreadsheet import neutralised, restored
from outshine.io.cutting import read_extract

TEXT = (
    "Title\nextra,x,ID,big,version,\n"
    "a,1.10,007,9007199254740993,1.10,\n"
    "b,NA,008,1,1.1,\n"
    "c,-999, x ,,2,\n"
    "d,,,,,\n"
)


def test_text_keeps_every_row_and_cell(saved):
    cut = read_extract(saved(TEXT), ["big", "x"], ["id", "absent"])
    expected = b"id,big,x\r\n007,9007199254740993,1.10\r\n008,1,NA\r\n x ,,-999\r\n,,\r\n"
    assert cut.to_bytes("out.csv") == expected
    assert gzip.decompress(cut.to_bytes("out.tsv.gz")) == expected.replace(b",", b"\t")
    assert cut.text("x") == ["1.10", None, "-999", None]


def test_parquet_output_has_numbers_where_nothing_is_lost(saved):
    cut = read_extract(saved(TEXT), ["x", "ID", "big", "version"])
    assert pq.read_table(io.BytesIO(cut.to_bytes("out.parquet"))).to_pydict() == {
        "x": [1.1, None, -999, None],
        "ID": ["007", "008", " x ", ""],
        "big": [9007199254740993, 1, None, None],
        "version": ["1.10", "1.1", "2", ""],
    }


def test_parquet_input_keeps_its_types(tmp_path):
    table = pa.table(
        {
            "n": [2**62 + 1, None],
            "x": pa.array([0.1, -2], pa.float32()),
            "code": ["1", "=2"],
            "kind": pa.array(["a", None]).dictionary_encode(),
            "list": [[1], None],
        }
    )
    pq.write_table(table, tmp_path / "in.parquet")
    cut = read_extract(tmp_path / "in.parquet", table.column_names)
    assert pq.read_table(io.BytesIO(cut.to_bytes("out.parquet"))).equals(table)
    assert cut.to_bytes("out.csv").splitlines()[1:] == [
        b"4611686018427387905,0.1,1,a,[1]",
        b",-2,'=2,,",
    ]


def test_computed_columns_follow_the_dialect(saved):
    cut = read_extract(saved(";;x\n;CC;-2,60\n;C;3\n"), ["Unnamed: 0", "x"])
    cut = cut.with_frame(pd.DataFrame({"w": [0.1 + 0.2, np.nan]})).take(["w", "x"])
    assert cut.to_bytes("out.csv") == b"w;x\r\n0,30000000000000004;-2,60\r\n;3\r\n"
    assert pq.read_table(io.BytesIO(cut.to_bytes("o.parquet")))["x"].to_pylist() == [-2.6, 3]


def test_workbook_input(tmp_path):
    pd.DataFrame({"id": ["007", "8"], "x": [1.234, 2]}).to_excel(tmp_path / "in.xlsx", index=False)
    cut = read_extract(tmp_path / "in.xlsx", ["x", "id"])
    assert cut.to_bytes("out.csv") == b"x,id\r\n1.234,007\r\n2,8\r\n"


def test_refusals(saved):
    with pytest.raises(InputError, match="lacks 2 of the columns needed: 'p', 'q'"):
        read_extract(saved(TEXT), ["x", "p", "q"])
    with pytest.raises(InputError, match="'NC'"):
        read_extract(saved("nC,y\n1,2\n"), ["nC", "NC"])
    with pytest.raises(InputError, match=r"out\.xlsx"):
        read_extract(saved(TEXT), ["x"]).to_bytes("out.xlsx")


@pytest.mark.parametrize("cell", ["=cmd", "+A1", "-1+A1", "@SUM(1)", "\t=1", " =1", "-logP"])
def test_formulas_become_text(cell):
    assert neutralised(cell) == "'" + cell
    assert restored(neutralised(cell)) == cell


@pytest.mark.parametrize("cell", ["-1.5", "-2,6", "+1e-5", "-inf", "-", "a=b", "'x", "x", ""])
def test_numbers_and_plain_text_are_untouched(cell):
    assert neutralised(cell) == cell == restored(cell)
