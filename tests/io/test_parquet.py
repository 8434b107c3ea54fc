import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from outshine.core.errors import InputError
from outshine.io import parquet, summaries
from outshine.io.tables import open_table


@pytest.fixture
def on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "IN_MEMORY_CELLS", 0)
    monkeypatch.setattr(parquet, "READ_CELLS", 2000)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1000, 6)), columns=["a", "a.b", "c", "d", "e", "f"])
    frame.insert(2, "kind", rng.choice(["x", "y"], 1000))
    frame["n"] = pd.array([None, *range(999)], dtype="Int64")
    frame["day"] = pd.date_range("2020", periods=1000, tz="Asia/Tokyo")
    frame.loc[::7, ["c", "d"]] = -999
    frame.to_parquet(path := tmp_path / "table.parquet", row_group_size=128)
    return path, frame


def test_reads_on_demand_what_the_frame_holds(on_disk):
    path, frame = on_disk
    opened, expected = open_table(path), open_table(frame)
    assert opened.table.columns == expected.table.columns
    assert opened.findings == expected.findings != ()
    table, values = pickle.loads(pickle.dumps(opened.table)), expected.table.read()
    columns = np.array([8, 1, 3, 1, 2, 7, 0])
    samples = [np.array(rows, int) for rows in ([999, 0, 500, 500], range(1000), [127, 128], [])]
    with ThreadPoolExecutor(4) as pool:
        blocks = pool.map(lambda rows: table.take(rows, columns).read(), samples)
    for rows, block in zip(samples, blocks, strict=True):
        np.testing.assert_array_equal(block, values[np.ix_(rows, columns)])


def test_opening_reads_only_columns_that_may_hold_a_sentinel(on_disk, monkeypatch):
    seen, read = [], parquet.ParquetStore.read

    def spy(store, rows, columns):
        seen.extend(store.fields[j] for j in columns)
        return read(store, rows, columns)

    monkeypatch.setattr(parquet.ParquetStore, "read", spy)
    monkeypatch.setattr(summaries, "MAX_COLUMNS", 0)
    open_table(on_disk[0])
    assert seen == ["c", "d"]


def test_sentinels_are_found_without_statistics(on_disk):
    path, frame = on_disk
    frame.to_parquet(path, write_statistics=False)
    assert open_table(path).findings == open_table(frame).findings


def test_a_file_that_changes_is_noticed(on_disk):
    path, frame = on_disk
    table = open_table(path).table
    frame[:10].to_parquet(path)
    with pytest.raises(InputError, match="changed"):
        table.read()
