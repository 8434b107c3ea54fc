import inspect
import json
import pickle
from dataclasses import fields

import numpy as np
import pandas as pd
import polars as pl
import pytest
from shop import SIGNAL, shop_table
from sklearn.linear_model import Ridge

import outshine
from outshine import InputError
from outshine.models.named import MODELS
from outshine.prepare.options import TableOptions

FAST = {"method": "univariate", "n_jobs": 1}


@pytest.fixture(scope="module")
def result():
    return outshine.select(shop_table(), target="spend")


@pytest.fixture(scope="module")
def comparison():
    methods = {"F-test": "univariate", "top one": outshine.MutualInformationSelector(k=1)}
    return outshine.compare(shop_table(), "spend", methods=methods, cv=3)


def test_one_call_finds_the_signal_and_scores_it(result):
    assert set(result.selected[:3]) == SIGNAL
    assert set(result.shortlist) == SIGNAL
    low, high = result.validation.interval
    assert 0.6 < low < result.validation.score < high
    assert ("identifier", "order_id") in {(found.kind, found.column) for found in result.findings}


@pytest.mark.parametrize("job", [outshine.select, outshine.compare, outshine.check])
def test_jobs_take_every_table_option_with_its_default(job):
    parameters = inspect.signature(job).parameters
    for option in fields(TableOptions):
        assert parameters[option.name].default == option.default


def test_every_container_gives_the_same_evidence(tmp_path):
    table = shop_table()
    table.to_csv(tmp_path / "shop.csv", index=False)
    expected = outshine.select(table, "spend", quick=True).to_frame()
    for source, target in [
        (tmp_path / "shop.csv", "SPEND"),
        (pl.from_pandas(table), "spend"),
        (table.drop(columns="spend"), table["spend"]),
    ]:
        found = outshine.select(source, target, quick=True, n_jobs=1).to_frame()
        pd.testing.assert_frame_equal(found, expected)


def test_quick_has_no_short_list_and_no_score():
    quick = outshine.select(shop_table(), "spend", quick=True, **FAST)
    assert quick.shortlist is None
    assert quick.validation is None
    with pytest.raises(InputError, match="no short list"):
        quick.transform(shop_table(), shortlist=True)


def test_frame_has_every_column_but_the_target(result):
    frame = result.to_frame()
    assert set(frame.index) == set(shop_table().columns) - {"spend"}
    assert list(frame.index[frame["selected"]]) == result.selected
    assert set(frame.index[frame["shortlist"]]) == SIGNAL
    assert frame.loc["order_id", "decision"] == "Set aside"
    assert frame.loc["price", "stability"] == 1
    assert frame.columns[-1] == "reason"


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("PRICE", ["'price' was selected", "q-value", "'spend' falls", "100% of"]),
        ("visits", ["'spend' rises"]),
        ("region", ["depends on the level"]),
        ("order_id", ["set aside", "--keep"]),
        ("spend", ["is the target"]),
    ],
)
def test_why_explains_any_column(result, name, phrases):
    for phrase in phrases:
        assert phrase in result.why(name)


def test_why_names_a_rejection_and_the_nearest_name(result):
    assert "was not selected (Rejected, rank 8 of 8)" in result.why(result.to_frame().index[7])
    with pytest.raises(InputError, match="Did you mean 'visits'"):
        result.why("visist")


def test_why_names_what_a_twin_can_stand_in_for():
    table = shop_table()
    table["cost"] = table["price"] + table["noise0"] / 10
    found = outshine.select(table, "spend", size=3, cv=2, **FAST)
    (listed,), (other,) = (
        {"price", "cost"} & {*found.shortlist},
        {"price", "cost"} - {*found.shortlist},
    )
    assert f"could stand in for {listed!r}" in found.why(other)
    assert repr(other) in found.why(listed)


def test_saved_result_loads_as_it_was(result, tmp_path):
    result.save(tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").iterdir()} == set(result.FILES)
    for again in (outshine.load(tmp_path / "out"), pickle.loads(pickle.dumps(result))):
        assert again.to_json() == result.to_json()
        assert repr(again) == repr(result)
        assert again.why("price") == result.why("price")
        assert again.validation == result.validation
        pd.testing.assert_frame_equal(again.to_frame(), result.to_frame())


def test_save_never_replaces_the_table(tmp_path):
    path = tmp_path / "columns.csv"
    shop_table().to_csv(path, index=False)
    before = path.read_bytes()
    with pytest.raises(InputError, match="is an input"):
        outshine.select(path, "spend", quick=True, **FAST).save(tmp_path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_result_shows_itself(result):
    for shown in (repr(result), result._repr_html_()):
        assert "3 drivers" in shown
        assert "visits" in shown
    assert "seed" in result.methods_paragraph
    assert outshine.plots.importances(result).get_yticklabels()


def test_the_record_holds_the_call_but_none_of_the_data():
    table = shop_table()
    groups = [f"secret {row // 2}" for row in range(len(table))]
    found = outshine.select(table, "spend", group=groups, drop=["noise0"], quick=True)
    assert found.study.provenance["command"] == (
        "outshine.select(table=..., target='spend', quick=True, drop=['noise0'], group=...)"
    )


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("classes", [False, True])
def test_named_models_score_a_mixed_table_with_gaps(model, classes):
    table = shop_table().filter([*sorted(SIGNAL), "spend"])
    table.loc[::17, "price"] = np.nan
    if classes:
        table["spend"] = table["spend"] > table["spend"].median()
    found = outshine.compare(table, "spend", methods=["univariate"], model=model, cv=2, n_jobs=1)
    assert found.contest.contenders[0].validation.better_than_chance


def test_held_out_score_is_that_of_the_same_model_by_hand():
    columns = ["price", "visits"]
    train, test = shop_table(), shop_table(seed=1)
    options = {"model": Ridge(alpha=1e-9), "cv": 2, **FAST}
    found = outshine.select(
        train[columns], train["spend"], held_out=(test[columns], test["spend"]), **options
    )
    by_hand = Ridge(alpha=1e-9).fit(train[columns], train["spend"])
    assert found.validation.score == pytest.approx(by_hand.score(test[columns], test["spend"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "shadwo"}, "Did you mean 'shadow'"),
        ({"fdr": 2}, "fdr must be"),
        ({"model": "tree"}, "model must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"quick": True, "size": 3}, "no effect"),
        ({"metric": "r3"}, "r2"),
        ({"task": "ranking"}, "task must be"),
    ],
)
def test_bad_options_are_refused_before_the_file_is_read(options, message):
    with pytest.raises(InputError, match=message):
        outshine.select("no such file.csv", "y", **options)


def test_comparison_agrees_with_its_selections(comparison):
    selected, agreement = comparison.selected, comparison.agreement()
    assert set(selected["F-test"]) >= SIGNAL
    assert agreement.index[0] == selected["top one"][0]
    for name, columns in selected.items():
        assert set(agreement.index[agreement[name]]) == set(columns)
    frame = comparison.to_frame()
    assert frame.loc["top one", "n_selected"] == 1
    assert frame.loc["top one", "score"] < frame.loc["F-test", "score"]
    assert "top one" in repr(comparison)
    assert "top one" in comparison._repr_html_()


def test_comparison_saves(comparison, tmp_path):
    comparison.save(tmp_path)
    document = json.loads((tmp_path / "comparison.json").read_text())
    assert document["agreed"] == comparison.selected["top one"]
    votes = pd.read_csv(tmp_path / "comparison.csv", index_col="column")
    pd.testing.assert_frame_equal(votes.drop(columns="methods"), comparison.agreement())
    assert "F-test" in (tmp_path / "comparison.html").read_text(encoding="utf-8")


def test_check_prints_and_iterates_its_findings():
    table = shop_table()
    checkup = outshine.check(table.assign(cents=100 * table["spend"]), "spend")
    assert {"order_id", "cents"} == set(checkup.set_aside) <= {found.column for found in checkup}
    assert len(checkup) == len(checkup.to_frame()) == len(list(checkup))
    text = " ".join(str(checkup).split())
    assert all(found.message in text for found in checkup)
