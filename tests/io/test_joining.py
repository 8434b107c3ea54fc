import numpy as np
import pandas as pd
import pytest

from outshine.core.errors import InputError
from outshine.io.rereading import read_joined
from outshine.io.tables import open_table
from outshine.results.reading import Reading


@pytest.fixture
def join(saved):
    def run(features, targets, on=None):
        sheet = saved(targets, "targets.csv")
        return open_table(saved(features), targets=["y"], sample_sheet=sheet, on=on)

    return run


@pytest.mark.parametrize(
    ("features", "targets"),
    [
        ("id,x\na,1\nb,2\nc,3\na,4\n", "ID,Y,note\nb,20,p\na,10,q\nz,0,r\n"),
        ("id,x\n007,1\n008,2\n009,3\n007,4\n", "id,y\n8,20\n7,10\n7,10\n"),
        (",id,x\n0,a,1\n1,b,2\n2,,3\n3,a,4\n", ",id,y\n0,b,20\n1,a,10\n2,,5\n"),
        (",x\na,1\nb,2\nc,3\na,4\n", "y,name\n20,b\n10,a\n"),
        (",x\na,1\nb,2\nc,3\na,4\n", ",y\nb,20\na,10\n"),
        (
            "id,x\n" + "".join(f"{2**60 + k},1\n" for k in (0, 1, 2, 0)),
            f"id,y\n{2**60 + 1},20\n{2**60},10\n",
        ),
    ],
)
def test_rows_match_by_identifier_not_by_order(join, features, targets):
    joined = join(features, targets)
    np.testing.assert_array_equal(joined.column(joined.find("y"))[1], [10, 20, np.nan, 10])
    assert "1 of 4 rows have no match there and so no target, the first at line 4" in (
        joined.findings[-1].message
    )


def test_a_censored_target_stays_marked(join):
    assert join("id,x\na,1\n", "id,y\na,>5\nb,1\n").censored == {"y": (">5",)}


@pytest.mark.parametrize(
    ("features", "targets", "message"),
    [
        ("id,x\na,1\n", "id,y\na,1\na,2\n", r"'a' has two different .*line 2 and line 3"),
        ("id,x\na,1\n", "id,y\nb,1\n", "No value of 'id'"),
        ("id,x\na,1\n", "key,y\na,1\n", "share no identifier"),
        (",x\n0,1\n1,2\n", ",y\n0,1\n1,2\n", "share no identifier"),
        ("id,x\na,1\n", "id,x,y\na,1,1\n", "could be matched on 'id', 'x'"),
        ("id,y\na,1\n", "id,y\na,1\n", "in both"),
    ],
)
def test_doubtful_joins_are_refused(join, features, targets, message):
    with pytest.raises(InputError, match=message):
        join(features, targets)


def test_the_identifier_can_be_named(join):
    joined = join("id,x\na,1\nb,2\n", "id,x,y\nb,1,5\na,2,6\n", on="id")
    assert joined.table.read()[:, -1].tolist() == [6, 5]


def test_the_whole_sheet_comes_along(join):
    joined = join(
        "id,x,age\na,1,30\nb,2,40\n", "id,y,site,age,visit\nb,5,n,41,1\na,6,s,30,1\na,6,s,30,2\n"
    )
    assert joined.sheet_columns == ("y", "site")
    assert joined.table.to_pandas().to_numpy().tolist() == [
        ["a", 1, 30, 6, "s"],
        ["b", 2, 40, 5, "n"],
    ]
    assert "Both tables have 'age'" in joined.findings[-1].message
    assert "Not taken: 'visit'" in joined.findings[-1].message


def test_frames_are_matched_on_their_indexes():
    first, sheet = pd.DataFrame({"x": [1, 2]}, ["a", "b"]), pd.DataFrame({"y": [6, 5]}, ["b", "a"])
    assert open_table(first, targets=["y"], sample_sheet=sheet).column("y")[1].tolist() == [5, 6]


def test_a_missing_column_of_the_sheet_names_its_cure():
    reading = Reading(keys=("id", "id"), sheet_columns=("age",))
    new = pd.DataFrame({"id": ["a", "b"], "gene": [1.5, 2.5]})
    with pytest.raises(InputError, match=r"'age'.*--target-file"):
        read_joined(new, ["gene", "age"], ["id"], reading)
    assert "age" in read_joined(new.assign(age=[40, 50]), ["gene", "age"], ["id"], reading).columns
