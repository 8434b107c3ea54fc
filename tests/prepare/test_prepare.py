import numpy as np
import pandas as pd
import polars as pl
import pytest
from checked import customers, found, noise, prepared, same_groups, series
from hypothesis import given
from hypothesis import strategies as st

from outshine.core.errors import InputError
from outshine.io.tables import TableWarning, read_table
from outshine.prepare.held_out import prepare_held_out
from outshine.prepare.options import TableOptions
from outshine.prepare.prepare import check_table


def test_file_and_frames_give_one_problem(tmp_path):
    frame = noise().round(6).assign(colour=["red", "blue"] * 100)
    frame.to_csv(tmp_path / "t.csv", index=False)
    for source in (tmp_path / "t.csv", frame, pl.from_pandas(frame)):
        problem = prepared(source, "Y").problem
        assert problem.table.names == ("x0", "x1", "x2", "x3", "colour")
        assert problem.dependence.independent
        np.testing.assert_array_equal(problem.target.values, frame["y"])
        np.testing.assert_array_equal(problem.table.column(1), frame["x1"])


def test_the_task_is_reported_unless_it_was_asked_for():
    assert "regression" in found(prepared(noise()), "task")["y"]
    assert not found(prepared(noise(), task="regression"), "task")


@given(st.lists(st.booleans(), min_size=30, max_size=30))
def test_rows_without_a_target_are_left_out_in_step(gaps):
    gaps = np.array(gaps + [False] * 30)
    frame, labels = noise(60), np.arange(60) // 3
    result = prepared(frame.assign(y=frame["y"].mask(gaps)), group=labels)
    np.testing.assert_array_equal(result.problem.table.column(2), frame["x2"][~gaps])
    np.testing.assert_array_equal(result.problem.target.values, frame["y"][~gaps])
    assert same_groups(result.problem.dependence.groups, labels[~gaps])
    counted = found(result, "missing-target")
    assert counted["y"].startswith(f"{gaps.sum()} of 60") if gaps.any() else not counted


def test_messages_give_lines_of_the_file(tmp_path):
    frame = noise()
    frame.loc[[3, 10], "y"] = np.nan
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert "lines 5, 12" in found(prepared(tmp_path / "t.csv"), "missing-target")["y"]


def test_target_as_values():
    frame = noise()
    X, labels = frame.drop(columns="y"), np.where(frame["y"] > 0, "high", "low")
    assert prepared(X, frame["y"]).problem.target.name == "y"
    assert prepared(X.to_numpy(), labels).problem.target.classes == ("high", "low")
    assert list(prepared(frame, frame["y"]).set_aside) == ["y"]
    with pytest.raises(InputError, match="out of step"):
        prepared(X, frame["y"].iloc[::-1])


def test_target_in_a_second_file(tmp_path):
    frame = noise().round(6).assign(sample=[f"s{i}" for i in range(200)])
    frame[["sample", "y"]].iloc[:9:-1].to_csv(tmp_path / "labels.csv", index=False)
    result = prepared(frame.drop(columns="y"), target_file=tmp_path / "labels.csv", on="sample")
    np.testing.assert_array_equal(result.problem.target.values, frame["y"][10:])
    assert result.identifiers == ("sample",)


def test_a_censored_target_is_refused_and_the_cure_works():
    frame = noise().assign(y=lambda f: f["y"].round(3).astype(str))
    frame.loc[:4, "y"] = ">10000"
    for source, target in ((frame, "y"), (frame.drop(columns="y"), frame["y"])):
        with pytest.raises(InputError, match=r"censored.*--na '>10000'"):
            prepared(source, target)
        assert prepared(source, target, na=">10000").problem.table.n_rows == 195


def test_a_censored_target_is_refused_after_read_table_too(tmp_path):
    frame = noise().assign(y=lambda f: f["y"].round(3).astype(str))
    frame.loc[:4, "y"] = ">1"
    frame.to_csv(tmp_path / "assay.csv", index=False)
    with pytest.warns(TableWarning, match="censored"):
        table = read_table(tmp_path / "assay.csv")
    for source, target in ((table, "y"), (table.drop(columns="y"), table["y"])):
        with pytest.raises(InputError, match="censored"):
            prepared(source, target)
    assert prepared(table[5:], "y").problem.table.n_rows == 195
    assert prepared(table.assign(y=table["y"] >= 1), "y").problem.target.classes
    table.attrs.clear()
    assert prepared(table, "y").problem.table.n_rows == 200


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("yy", {}, "Did you mean 'y'"),
        ("y", {"drop": "x11"}, "Did you mean 'x1'"),
        ("y", {"drop": "x1", "keep": "X1"}, "both kept and dropped"),
        ("y", {"keep": "y"}, "is the target"),
        ("y", {"group": "y"}, "is the target"),
        ("y", {"group": "scaffold"}, "--smiles"),
        ("y", {"group": [1, 2]}, "inconsistent numbers"),
        ("y", {"features": "morgan"}, "--smiles"),
        ("y", {"time": "colour"}, "holds text"),
        ("y", {"task": "ranking"}, "task must be"),
        ("y", {"on": "x0"}, "--target-file"),
        ("y", {"drop": ["x0", "x1", "x2", "x3", "colour", "odd"]}, "No column is left"),
        ("odd", {}, "infinite in row 1\\."),
    ],
)
def test_bad_options_name_the_cure(target, options, message):
    frame = noise().assign(colour=["red", "blue"] * 100, odd=lambda f: [np.inf, *f["x1"][1:]])
    with pytest.raises(InputError, match=message):
        prepared(frame, target, **options)


def test_check_accepts_a_table_with_no_candidates():
    frame = pd.DataFrame({"id": range(50), "y": noise(50)["y"]})
    assert list(check_table(frame, "y").set_aside) == ["id"]


def test_keep_and_drop():
    result = prepared(noise().assign(id=range(200)), keep="ID", drop=["x1"])
    assert result.problem.table.names == ("x0", "x2", "x3", "id")
    assert (result.forced, list(result.set_aside), result.identifiers) == (("id",), ["x1"], ())


def test_a_named_group_is_set_aside_unless_kept():
    frame = noise().assign(site=np.arange(200) % 7)
    result = prepared(frame, group="Site")
    assert result.set_aside == {"site": "the group"}
    assert same_groups(result.problem.dependence.groups, frame["site"])
    assert "site" in prepared(frame, group="site", keep="site").problem.table.names


def test_copied_rows_form_groups_despite_their_identifiers():
    origin = np.r_[np.arange(160), np.arange(40)]
    frame = noise(160).iloc[origin].assign(id=range(200))
    assert same_groups(prepared(frame).problem.dependence.groups, origin)
    assert prepared(frame, group="none").problem.dependence.independent


def test_an_ordered_date_becomes_the_time_even_with_gaps():
    days = pd.Series(pd.date_range("2020-01-01", periods=400))
    result = prepared(series().assign(day=days.mask(days.index.isin([0, 50, 51]))))
    assert result.set_aside == {"day": "the time"}
    assert result.problem.table.n_rows == 400
    assert np.all(np.diff(result.problem.dependence.time) >= 0)
    off = prepared(series().assign(day=days), time="none")
    assert (off.set_aside, off.problem.dependence.time, off.problem.dependence.doubt) == (
        {},
        None,
        None,
    )


def test_date_and_time_of_day_make_one_moment():
    hours = pd.date_range("2020-01-10", periods=400, freq="h")
    frame = series().assign(Date=hours.strftime("%d/%m/%Y"), Time=hours.strftime("%H.%M.%S"))
    result = prepared(frame)
    np.testing.assert_array_equal(result.problem.dependence.time, np.arange(400))
    assert list(result.set_aside) == ["Date"]


def test_a_shuffled_series_is_put_back_in_order():
    frame = series().assign(day=pd.date_range("2020-01-01", periods=400))
    frame = frame.sample(frac=1, random_state=0)
    np.testing.assert_array_equal(prepared(frame).problem.dependence.time, frame.index)


@pytest.mark.parametrize("order", [["day", "shop"], ["shop", "day"], ["x0"]])
def test_several_series_are_grouped_and_timed(order):
    days = pd.date_range("2020-01-01", periods=60)
    frame = pd.concat(series(60, seed=k).assign(shop=k, day=days) for k in range(12))
    frame = frame.sort_values(order)
    result = prepared(frame)
    assert result.set_aside == {"shop": "the group", "day": "the time"}
    assert same_groups(result.problem.dependence.groups, frame["shop"])
    np.testing.assert_array_equal(result.problem.dependence.time, frame.index)
    independent = frame.assign(**noise(720, 6).set_axis(frame.index).to_dict("list"))
    assert not prepared(independent).set_aside


def test_the_hour_of_one_series_is_no_group():
    hours = pd.date_range("2020-01-01", periods=480, freq="h")
    result = prepared(series(480).assign(day=hours.normalize(), hr=hours.hour))
    assert (list(result.set_aside), result.problem.dependence.groups) == (["day"], None)


def test_a_date_with_an_effect_is_no_time_series():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(noise()["x0"] * 100, unit="D")
    result = prepared(noise().assign(born=days).drop(columns="x0"))
    assert (result.set_aside, result.problem.dependence.independent) == ({}, True)


def test_customers_in_order_of_signing_up_are_no_time_series():
    frame, who = customers()
    joined = pd.Timestamp("2020-01-01") + pd.to_timedelta(who, unit="D")
    result = prepared(frame.assign(customer_id=who, joined=joined).sort_values("joined"))
    assert (list(result.set_aside), result.problem.dependence.time) == (["customer_id"], None)


def test_unexplained_serial_rows_void_the_claim_until_time_is_given():
    assert "--time" in prepared(series()).problem.dependence.doubt
    for word in ("rows", True):
        dependence = prepared(series(), time=word).problem.dependence
        assert (dependence.doubt, dependence.time.tolist()) == (None, list(range(400)))


def test_undated_rows_of_an_unordered_table_are_left_out():
    frame = noise()
    result = prepared(frame.assign(t=frame["x3"].mask(frame.index < 3)), time="t")
    assert found(result, "missing-time")["t"].startswith("3 of 200")
    np.testing.assert_array_equal(result.problem.dependence.time, frame["x3"][3:].rank() - 1)


def shop(n_rows, colours, classes):
    return noise(n_rows).assign(colour=np.resize(colours, n_rows), y=np.resize(classes, n_rows))


def test_held_out_table_gets_the_same_columns_and_codes():
    first = prepared(shop(200, ["1", "blue", "green", "red"], list("abc")).assign(id=range(200)))
    second = shop(6, ["red", "pink", "1"], list("cb")).assign(extra=1.0).iloc[:, ::-1]
    problem = prepare_held_out(second, first, TableOptions())
    assert problem.table.columns == first.problem.table.columns
    np.testing.assert_array_equal(problem.table.column(0), second["x0"])
    np.testing.assert_array_equal(problem.table.column(4), [3, np.nan, 0] * 2)
    assert problem.target.classes == ("a", "b", "c")
    assert problem.target.codes.tolist() == [2, 1] * 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop(columns="x2"), "held-out.*no column 'x2'"),
        (lambda f: f.assign(x2="text"), "'x2' holds text"),
        (lambda f: f.assign(y="z"), "holds 'z'"),
    ],
)
def test_held_out_table_that_does_not_fit(change, message):
    frame = shop(200, ["blue", "red"], list("abc"))
    with pytest.raises(InputError, match=message):
        prepare_held_out(change(frame), prepared(frame))


def test_held_out_table_keeps_its_groups_and_names_those_already_seen():
    frame, who = customers()
    frame = frame.assign(customer_id=[f"c{k}" for k in who])
    first = prepared(frame[who < 150])
    apart = prepare_held_out(frame[who >= 150], first).dependence
    assert same_groups(apart.groups, who[who >= 150])
    assert not apart.findings
    overlapping = prepare_held_out(frame[who >= 140], first).dependence
    assert f"{np.sum((who >= 140) & (who < 150))} of" in overlapping.findings[0].message


def test_held_out_rows_that_were_trained_on_are_named():
    frame = noise()
    first = prepared(frame[:150])
    (finding,) = prepare_held_out(frame[140:], first).dependence.findings
    assert "10 of 60 rows are copies" in finding.message
    assert not prepare_held_out(frame[150:], first).dependence.findings
    bits = frame.assign(**{name: frame[name] > 0 for name in frame.columns.drop("y")})
    assert not prepare_held_out(bits[150:], prepared(bits[:150])).dependence.findings


def test_an_entity_in_the_index_is_the_group():
    frame, who = customers()
    frame = frame[["y"]].assign(x=np.random.default_rng(0).normal(size=len(who)))
    visits = np.arange(len(who))
    frame.index = pd.MultiIndex.from_arrays([who, visits], names=["customer_id", "visit_id"])
    result = prepared(frame)
    assert same_groups(result.problem.dependence.groups, who)
    assert any("'customer_id' is taken as the group" in f.message for f in result.findings)
    for apart in (prepared(frame, group="none"), prepared(frame.droplevel(0))):
        assert apart.problem.dependence.groups is None
