"""Cuts and parts of the target, marks, gaps and row totals."""

import numpy as np
import pandas as pd
import pytest
from checked import found, noise, prepared
from hypothesis import given, settings
from hypothesis import strategies as st

from outshine.prepare.held_out import prepare_held_out


def in_verdict(result):
    return [(f.kind, f.column) for f in result.findings if f.in_verdict]


@pytest.mark.parametrize(
    ("target", "band"),
    [
        (lambda y: y, lambda y: (y > 0.3) ^ (y.index % 100 == 0)),
        (lambda y: y, lambda y: y > y.quantile(0.9)),
        (np.exp, lambda y: pd.qcut(y, 3, labels=["low", "mid", "high"])),
        (lambda y: (y + 5).round().clip(2, 8), lambda y: y >= 6),
    ],
)
def test_a_cut_of_the_target_is_set_aside_unless_kept(target, band):
    frame = noise(400).assign(y=lambda f: target(f["y"]), band=lambda f: band(f["y"]))
    result = prepared(frame)
    assert result.set_aside == {"band": "a cut of the target"}
    assert in_verdict(result) == [("leak", "band")]
    assert not prepared(frame, keep="band").set_aside


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.floats(3, 30), st.floats(0.1, 0.5), st.booleans())
def test_a_strong_cause_leaves_a_valley_and_stays(seed, shift, share, skewed):
    frame = noise(400, seed=seed)
    treated = frame["x1"] > frame["x1"].quantile(1 - share)
    y = shift * treated + frame["x2"]
    frame = frame[["x0", "x3"]].assign(treated=treated, y=np.exp(y / 3) if skewed else y)
    assert not prepared(frame).set_aside


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.lists(st.sampled_from([-1, 1]), min_size=2, max_size=4))
def test_the_parts_of_the_target_are_set_aside(seed, signs):
    frame = (100 * noise(150, 30, seed)).round(2)
    parts = list(np.random.default_rng(seed).choice(frame.columns[:-1], len(signs), replace=False))
    frame["y"] = frame[parts] @ signs
    assert prepared(frame).set_aside == dict.fromkeys(parts, "a part of the target")


def test_the_sum_is_spelled_out_and_survives_gaps():
    frame = noise().assign(y=lambda f: f["x2"] - f["x0"])
    frame.loc[:30, "x0"] = np.nan
    assert "is exactly 'x2' - 'x0'" in found(prepared(frame), "leak")["x0"]


@pytest.mark.parametrize(
    "y",
    [
        lambda f: f["x0"] + f["x1"] + f["x2"] / 100,
        lambda f: f["x0"] + 2 * f["x1"],
        lambda f: f[["x0", "x1", "x2", "x3", "x4"]].sum(axis=1),
    ],
)
def test_other_formulas_are_causes(y):
    assert not prepared(noise(200, 6).assign(y=y).drop(columns="x5")).set_aside


@pytest.mark.parametrize(
    ("name", "marks", "is_aside"),
    [
        ("Model", ["Train", "Test", "Valid"], True),
        ("part", ["training set", "validation set"], True),
        ("is_train", [True, False], True),
        ("arm", ["test", "control"], False),
        ("travel", ["train", "bus"], False),
    ],
)
def test_train_and_test_marks(name, marks, is_aside):
    result = prepared(noise().assign(**{name: np.resize(marks, 200)}))
    assert in_verdict(result) == ([("leak", name)] if is_aside else [])
    assert (name in result.set_aside) == is_aside


def test_a_column_that_matters_only_by_its_gaps_is_named():
    frame = noise(600)
    lacking = frame["y"] + frame["x3"] > 1
    result = prepared(frame.assign(x0=frame["x0"].mask(lacking), x1=frame["x1"].mask(lacking)))
    assert in_verdict(result) == [("telling-gaps", "x1")]


@pytest.mark.parametrize(("depth", "said"), [(1, []), (1.5, [("row-totals", None)])])
def test_row_totals_that_differ_by_class(depth, said):
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    means = np.outer(depth**y * rng.lognormal(0, 0.2, 80), rng.gamma(2, 20, 60))
    assert in_verdict(prepared(rng.poisson(means), y)) == said


def test_an_identifier_offers_its_gaps_in_both_tables():
    cabin = [f"C{k}" if k % 4 == 0 else None for k in range(200)]
    frame = noise().assign(Cabin=cabin)
    result = prepared(frame)
    assert (list(result.set_aside), result.problem.table.names[-1]) == (["Cabin"], "Cabin_missing")
    np.testing.assert_array_equal(result.problem.table.column(4), frame["Cabin"].isna())
    second = noise(8, seed=1).assign(Cabin=["D1", None] * 4)
    assert prepare_held_out(second, result).table.column(4).tolist() == [0, 1] * 4
    for option in ({"drop": "Cabin"}, {"drop": "Cabin_missing"}, {"keep": "Cabin"}):
        assert "Cabin_missing" not in prepared(frame, **option).problem.table.names


def test_parts_and_their_total_may_each_be_rounded():
    frame = 25 * noise()
    frame["y"] = frame["x0"] + frame["x1"]
    assert set(prepared(frame.round(1)).set_aside) == {"x0", "x1"}
    frame["y"] += np.random.default_rng(0).normal(0, 0.3, len(frame))
    assert not prepared(frame.round(1)).set_aside
