import gzip

import openpyxl
import pandas as pd
import pytest

from outshine.core.errors import InputError
from outshine.io import limits
from outshine.io.tables import open_table

FRAME = pd.DataFrame({name: range(50) for name in "abcd"})


@pytest.mark.parametrize(
    ("suffix", "limit", "value", "message"),
    [
        (".csv", "MAX_ROWS", 49, "49 rows"),
        (".csv", "MAX_COLUMNS", 3, "3 columns"),
        (".csv", "MAX_TEXT_CELLS", 199, "199 cells"),
        (".csv", "MAX_TEXT_BYTES", 100, "GB"),
        (".csv", "MAX_LINE_CHARACTERS", 9, "characters"),
        (".xlsx", "MAX_WORKBOOK_CELLS", 199, "199 cells"),
        (".xlsx", "MAX_WORKBOOK_BYTES", 10_000, "unpacked"),
        (".parquet", "MAX_ROWS", 49, "49 rows"),
        (".parquet", "MAX_PARQUET_CELLS", 199, "199 cells"),
    ],
)
def test_each_limit_is_enforced(tmp_path, monkeypatch, suffix, limit, value, message):
    path = tmp_path / f"table{suffix}"
    write = {".csv": FRAME.to_csv, ".xlsx": FRAME.to_excel, ".parquet": FRAME.to_parquet}[suffix]
    write(path, index=False)
    assert open_table(path).table.n_rows == 50
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=message):
        open_table(path)


def test_gzip_is_measured_unpacked(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacked"):
        open_table(saved(gzip.compress(b"a,b\n" + b"1,2\n" * 10_000), "table.csv.gz"))


def test_one_far_cell_does_not_exhaust_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ100000"] = "a", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="farthest cell"):
        open_table(tmp_path / "far.xlsx")


def test_sixty_thousand_columns(saved):
    header, row = ",".join(f"g{j}" for j in range(60_000)), ",".join(["0.5", "NA"] * 30_000)
    table = open_table(saved(f"id,{header}\na,{row}\nb,{row}\n")).table
    assert table.read().shape == (2, 60_001)
    assert table.categorical.sum() == 1
