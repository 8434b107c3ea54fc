"""Events, several targets, weights, the positive class, covariates, families and splits."""

import numpy as np
import pandas as pd
import pytest
from checked import found, noise, prepared, series
from hypothesis import given, settings
from hypothesis import strategies as st

from outshine.core.errors import InputError
from outshine.data.problem import pose_problem
from outshine.prepare.held_out import prepare_held_out, prepare_held_out_each
from outshine.prepare.options import TableOptions
from outshine.prepare.prepare import prepare_each

DIED = np.random.default_rng(3).random(200) < 0.4


def follow_up(**columns):
    return noise().assign(y=lambda f: np.exp(f["y"])).assign(**columns)


def structured(frame):
    return np.array(list(zip(DIED, frame["y"], strict=True)), [("dead", bool), ("days", float)])


@pytest.mark.parametrize(
    ("marks", "event"),
    [
        (DIED, "e"),
        (1 * DIED, "E"),
        (np.where(DIED, "Dead", "Alive"), "e"),
        (np.where(DIED, "1:DECEASED", "0:LIVING"), "e"),
        (1 + DIED, "e=2"),
        (1 - DIED, "e=0"),
        (np.where(DIED, 2, np.arange(200) % 2), "e=2.0"),
    ],
)
def test_an_event_makes_the_target_a_follow_up_time(marks, event):
    frame, options = follow_up(e=marks), TableOptions(event=event)
    (result,) = prepare_each(frame, "y", options)
    assert (result.set_aside, result.identifiers) == ({"e": "the event"}, ())
    np.testing.assert_array_equal(result.problem.target.events, DIED)
    np.testing.assert_array_equal(prepare_held_out(frame, result, options).target.events, DIED)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": lambda f: f["y"].mask(f.index == 6, -2)}, {}, "is -2 in row 7"),
        ({"e": 0}, {}, "no events"),
        ({}, {"event": "e=7"}, "never '7'"),
        ({"e": np.arange(200) % 3}, {}, "3 codes: '0', '1', '2'.*'e=2'"),
        ({"e": 1 + DIED}, {}, "which is the event"),
        ({"y": pd.date_range("2020", periods=200)}, {}, "holds dates"),
        ({}, {"task": "classification"}, "task is survival"),
        ({}, {"keep": "e"}, "is the target"),
        ({}, {"adjust": "e"}, "both the event and a covariate"),
    ],
)
def test_a_bad_follow_up_is_refused(change, options, message):
    with pytest.raises(InputError, match=message):
        prepared(follow_up(e=1 * DIED).assign(**change), **{"event": "e"} | options)


def test_a_structured_array_is_a_survival_target_at_both_doors():
    frame = follow_up()
    y, X = structured(frame), frame.drop(columns="y")
    result = prepared(X, y)
    assert not result.set_aside
    for target in (result.problem.target, pose_problem(X, y).target):
        assert (target.task, target.name, target.event_name) == ("survival", "days", "dead")
        np.testing.assert_array_equal(target.events, DIED)
    weights = np.arange(200) % 2
    np.testing.assert_array_equal(pose_problem(X, y, weights).target.events, DIED[1::2])


def test_the_time_or_the_event_under_another_name_is_a_leak():
    frame = follow_up(e=DIED, state=np.where(DIED, "gone", "here"), weeks=lambda f: f["y"] / 7)
    assert set(found(prepared(frame, event="e"), "leak")) == {"state", "weeks"}


def test_a_likely_pair_is_named_and_nothing_is_set_aside():
    result = prepared(follow_up(died=1 * DIED))
    (finding,) = (f for f in result.findings if f.in_verdict)
    assert ("--target 'y' --event 'died'" in finding.message, result.set_aside) == (True, {})
    frame = follow_up(status=1 + DIED)
    assert not found(prepared(frame), "possible-event")
    named = prepared(frame.rename(columns={"y": "os_months"}), "status")
    assert "--event 'status=2'" in found(named, "possible-event")["status"]


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_each_target_has_its_own_kind_and_rows_and_all_share_the_candidates(seed):
    rng, frame = np.random.default_rng(seed), noise(120)
    frame = frame.assign(z=np.where(frame["x1"] + rng.normal(size=120) > 0, "up", "down"))
    frame = frame.assign(again=2 * frame["y"], w=rng.integers(1, 4, 120), g=np.arange(120) // 3)
    frame[["y", "z"]] = frame[["y", "z"]].mask(rng.random((120, 2)) < 0.3)
    options = TableOptions(weight="w", group="g", adjust="x3")
    each = prepare_each(frame, ["y", "z"], options)
    assert [one.problem.target.task for one in each] == ["regression", "classification"]
    held_out = prepare_held_out_each(frame, each, options)
    for name, one, second in zip("yz", each, held_out, strict=True):
        own = frame.dropna(subset=name)
        np.testing.assert_array_equal(one.origin, own.index)
        for problem in (one.problem, second):
            np.testing.assert_array_equal(problem.table.read(), own[["x0", "x1", "x2"]])
            np.testing.assert_array_equal(problem.covariates.column(0), own["x3"])
            np.testing.assert_allclose(problem.weights, own["w"] / own["w"].mean())
            np.testing.assert_array_equal(problem.dependence.groups, pd.factorize(own["g"])[0])
            np.testing.assert_array_equal(problem.target.values, one.problem.target.values)


def test_targets_as_values_or_as_names():
    frame = noise()
    X, Y = frame[["x0", "x1"]], frame[["x2", "y"]]
    for targets, names in (
        (Y, ["x2", "y"]),
        (Y.to_numpy(), ["y0", "y1"]),
        (["a", "b"] * 100, None),
    ):
        each = prepare_each(X, targets)
        assert [one.problem.target.name for one in each] == (names or ["target"])


@given(st.floats(1e-200, 1e200))
@settings(max_examples=10)
def test_weights_are_relative_and_zero_leaves_a_row_out(unit):
    frame = noise().assign(w=np.arange(200) % 7)
    plain, scaled = prepared(frame, weight="w"), prepared(frame, weight=frame.pop("w") * unit)
    np.testing.assert_array_equal(plain.problem.weights, scaled.problem.weights)
    np.testing.assert_array_equal(plain.origin, np.flatnonzero(np.arange(200) % 7))
    assert (plain.weight_column, plain.set_aside) == ("w", {"w": "the weight"})


@pytest.mark.parametrize(
    ("labels", "asked", "positive"),
    [
        (["healthy", "healthy", "cancer"], None, "cancer"),
        (["healthy", "cancer"], None, "cancer"),
        (["Yes", "Yes", "No"], None, "Yes"),
        ([1, 1, 0], None, "1"),
        ([1, 1, 2], None, "2"),
        ([1, 2, 2], None, "1"),
        (["healthy", "healthy", "cancer"], "Healthy", "healthy"),
        ([True, False], False, "0"),
    ],
)
def test_the_positive_class(labels, asked, positive):
    result = prepared(noise(120).assign(y=np.resize(labels, 120)), positive=asked)
    target = result.problem.target
    assert target.classes[target.positive].replace("False", "0") == positive
    assert asked is not None or repr(positive) in found(result, "positive")["y"]


def test_families_take_names_and_patterns_at_both_doors():
    frame = noise().assign(**{"c[1]": 0.5, "c_a": 1.0, "c_b": 2.0})
    families = {"colour": "c_*", "pair": ["x1", "c[1]"]}
    expected = {"colour": ("c_a", "c_b"), "pair": ("x1", "c[1]")}
    assert prepared(frame, families=families).problem.families == expected
    assert prepared(frame, families=families, drop="c_b").problem.families["colour"] == ("c_a",)
    problem = pose_problem(frame, frame.pop("y"), families=families, adjust=[0, "X2"])
    assert (problem.families, problem.covariates.names) == (expected, ("x0", "x2"))
    assert problem.family_of.tolist() == [0, 1, 0, 2, 2]


@pytest.mark.parametrize(
    ("marks", "split", "tested"),
    [
        (["Train", "Test", "Test", "Valid"], "set", [0, 1, 1, 0]),
        (["train", "other", "other", "other"], "set", [0, 1, 1, 1]),
        (["a", "a", "a", "b"], "set", [0, 0, 0, 1]),
        ([1, 2, 3, 4], "set=3", [0, 0, 1, 0]),
    ],
)
def test_a_column_marks_the_test_rows(marks, split, tested):
    result = prepared(noise().assign(set=marks * 50), split=split)
    assert result.split.test.tolist() == tested * 50
    assert (result.set_aside, result.problem.dependence.independent) == ({"set": "the split"}, True)


def test_forward_follows_the_time_or_a_date_or_the_rows():
    days = pd.date_range("2020", periods=400)[::-1]
    for frame in (series(), noise(400)):
        order = prepared(frame.assign(day=days), split="forward").split.order
        np.testing.assert_array_equal(order, np.arange(400)[::-1])
    result = prepared(noise(), split="forward")
    assert (result.split.order.tolist(), result.problem.dependence.time) == (list(range(200)), None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": "x1"}, "missing, negative or infinite in rows 1, "),
        ({"weight": "colour"}, "must hold numbers"),
        ({"positive": "a"}, "task is regression"),
        ({"adjust": "y"}, "is the target"),
        ({"adjust": "x1", "drop": "x1"}, "both adjusted for and dropped"),
        ({"families": ["x1"]}, "must map"),
        ({"families": {"f": "z*"}}, "No column matches 'z\\*'"),
        ({"families": {"f": "x*", "g": "x1"}}, "both families 'f' and 'g'"),
        ({"split": "scaffold"}, "--smiles"),
        ({"split": "x1"}, "'x1=VALUE'"),
        ({"spectra": "snv"}, "no spectrum"),
    ],
)
def test_a_bad_option_names_its_cure(options, message):
    with pytest.raises(InputError, match=message):
        prepared(noise().assign(colour=["red", "blue"] * 100), **options)


def test_rows_whose_labels_overlap_in_part_are_out_of_step():
    frame = noise()
    X, y = frame.drop(columns="y"), frame["y"]
    with pytest.raises(InputError, match="out of step"):
        pose_problem(X.sample(120, random_state=0), y.iloc[:120])
    assert pose_problem(X.iloc[100:], y.iloc[:100]).table.n_rows == 100


def test_a_doubtful_coding_of_events_is_in_the_verdict():
    def doubts(event, **columns):
        findings = prepared(follow_up(**columns), event=event).findings
        return " ".join(finding.message for finding in findings if finding.in_verdict)

    assert "--event 'CNSR=0'" in doubts("CNSR", CNSR=1 - DIED)
    assert not doubts("CNSR=0", CNSR=1 - DIED)
    assert "'0', '1' all count as censored" in doubts("e=2", e=np.arange(200) % 3)


@pytest.mark.parametrize(("code", "n_rows"), [(88, 192), (555, 200), (-1, 200), (-8, 200)])
def test_any_code_in_the_target_is_left_out_or_in_the_verdict(code, n_rows):
    values = np.random.default_rng(0).uniform(0, 7, 200).round(1)
    result = prepared(noise().assign(y=np.where(np.arange(200) % 25, values, code)))
    warned = [f for f in result.findings if f.in_verdict and f"--na {code}" in f.message]
    assert (result.problem.table.n_rows, len(warned)) == (n_rows, n_rows == 200)


def test_the_lowest_grade_of_a_scale_is_no_code():
    grades = np.random.default_rng(0).binomial(14, 0.2, 200) - 1
    assert not found(prepared(noise().assign(y=grades), task="regression"), "possible-sentinel")
