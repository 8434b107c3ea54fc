"""Whole jobs on each kind of study, against the same figures worked out by hand."""

import json

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from study_tables import linear

import outshine
from outshine import InputError

PLAIN = {"method": "univariate", "model": LinearRegression(), "n_jobs": 1}


def table(n_rows=150, **options):
    X, y = linear(n_rows, 5, **options)
    return X.assign(y=y)


def test_a_marked_split_changes_the_score_and_not_the_test():
    rows = table().assign(part=np.resize(["train", "test", "train"], 150))
    split = outshine.select(rows, "y", split="part", size=2, **PLAIN)
    whole = outshine.select(rows.drop(columns="part"), "y", method="univariate", quick=True)
    np.testing.assert_array_equal(split.to_frame()["pvalue"][:5], whole.to_frame()["pvalue"])
    train, test = (rows[rows["part"] == part] for part in ("train", "test"))
    by_hand = LinearRegression().fit(train[["x0", "x1"]], train["y"]).predict(test[["x0", "x1"]])
    assert split.validation.shortlist_score == pytest.approx(r2_score(test["y"], by_hand))
    assert list(split.predictions.index) == list(test.index)
    np.testing.assert_allclose(split.predictions["prediction"], by_hand)
    with pytest.raises(InputError, match="Leave one out"):
        outshine.select(rows, "y", split="part", cv=3)


def test_a_forward_split_trains_on_the_past_alone():
    rows = (
        table().assign(day=pd.date_range("2024-01-01", periods=150)).sample(frac=1, random_state=0)
    )
    found = outshine.select(rows, "y", split="forward", cv=2, size=2, **PLAIN).predictions
    past = rows.sort_values("day")
    model = LinearRegression().fit(past[["x0", "x1"]][:50], past["y"][:50])
    first = found[found["fold"] == 1]
    assert sorted(rows.index[first.index]) == list(range(50, 100))
    np.testing.assert_allclose(
        first["prediction"], model.predict(rows.iloc[first.index][["x0", "x1"]])
    )


def test_covariates_are_scored_alone_and_stay_in_the_model():
    rows = table(300)
    found = outshine.select(rows, "y", adjust="x0", cv=3, **PLAIN)
    score = found.validation
    assert found.selected == found.shortlist == ["x1"]
    assert score.covariates_score == pytest.approx(4 / 9, abs=0.1)
    gain = score.gain_over_covariates
    assert gain.difference == pytest.approx(score.score - score.covariates_score)
    assert 0.2 < gain.interval[0] < 4 / 9 < gain.interval[1]
    assert set(found.transform(rows)) == {"x0", "x1"}
    assert r2_score(rows["y"], found.predict(rows)["prediction"]) > 0.85
    with pytest.raises(InputError, match=r"\(rfe\) cannot take covariates"):
        outshine.select(rows, "y", adjust="x0", method="rfe")


def test_a_list_that_is_too_short_is_called_clearly_worse():
    found = outshine.select(table(), "y", size=1, cv=3, **PLAIN).validation
    assert found.shortlist_loss.difference == pytest.approx(
        found.all_columns_score - found.shortlist_score
    )
    assert found.shortlist_loss.interval[0] > 0 > found.selection_loss.interval[0]


def test_rescaling_the_weights_changes_nothing():
    weights = np.random.default_rng(0).uniform(0.2, 3, 150)
    one, many = (
        outshine.select(table().assign(w=weights * unit), "y", weight="w", cv=2, n_jobs=1)
        for unit in (1, 1024)
    )
    pd.testing.assert_frame_equal(one.to_frame(), many.to_frame())
    pd.testing.assert_frame_equal(one.predictions, many.predictions)


def test_the_c_index_is_that_of_lifelines_on_folds_with_equal_events():
    rng, rows = np.random.default_rng(0), table(200, effects=(1,))
    death, leaving = np.exp(-rows["y"]), rng.exponential(2, 200)
    rows = rows.assign(y=np.minimum(death, leaving), died=death < leaving)
    found = outshine.select(rows, "y", event="died", cv=3, n_jobs=1)
    folds = [fold for _, fold in found.predictions.groupby("fold")]
    by_hand = [concordance_index(f["observed"], -f["prediction"], f["event"]) for f in folds]
    assert found.drivers == [["x0"]]
    assert found.validation.shortlist_score == pytest.approx(np.mean(by_hand))
    assert np.ptp([fold["event"].sum() for fold in folds]) <= 1


def test_several_targets_keep_their_own_results_through_a_save(tmp_path):
    rows = table(200, effects=(3,))
    rows["high"] = np.where(rows["x2"] + rows["y"].to_numpy()[::-1] / 9 > 0, "yes", "no")
    rows.loc[::4, "high"] = None
    found = outshine.select(rows, ["y", "high"], cv=2, fdr=0.05, n_jobs=1)
    found.save(tmp_path)
    for result in (found, outshine.load(tmp_path)):
        own = result.by_target
        assert (own["y"].drivers, own["high"].drivers) == ([["x0"]], [["x2"]])
        assert sorted(result.drivers) == [["x0"], ["x2"]]
        assert {"x0", "x2"} <= set(result.selected)
        assert set(result.transform(rows, shortlist=True)) == {"x0", "x2"}
        assert result.predictions["target"].value_counts().to_dict() == {"y": 200, "high": 150}
        assert result.to_json() == found.to_json()
        pd.testing.assert_frame_equal(result.predict(rows), found.predict(rows))
    assert json.loads(found.to_json())["format"] == 2


def test_a_model_belongs_to_its_own_result_alone(tmp_path):
    rows, options = table(), {"method": "univariate", "n_jobs": 1}
    outshine.select(rows, "y", cv=2, **options).save(tmp_path)
    model = tmp_path / "model.json"
    model.write_text(model.read_text() + " ")
    with pytest.raises(InputError, match="belongs to another result"):
        outshine.load(tmp_path)
    outshine.select(rows, "y", quick=True, **options).save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == set(outshine.Result.FILES[:3])
    with pytest.raises(InputError, match="quick"):
        outshine.load(tmp_path).predict(rows)


def test_the_row_that_ruins_a_score_is_named():
    rows = table()
    rows.loc[41, "y"] = 70
    found = outshine.select(rows, "y", cv=3, **PLAIN)
    (finding,) = (each for each in found.findings if each.kind == "ruined-score")
    assert "data row 42 is 70" in finding.message
    assert found.validation.interval[0] > -10


def test_a_family_is_on_the_short_list_whole_and_twins_share_their_stability():
    rows = table(effects=(3, 0, 0, 2))
    rows["twin"] = rows["x3"] + np.random.default_rng(0).normal(size=150) / 100
    found = outshine.select(rows, "y", families={"pair": ["x0", "x1"]}, cv=3, n_jobs=1)
    assert {"x0", "x1"} <= set(found.shortlist)
    frequencies = found.validation.shortlist_stability.frequencies
    assert frequencies["x3"] == frequencies["twin"] == 1


def test_a_comparison_gives_each_methods_loss_against_the_best():
    methods = {"one": outshine.MutualInformationSelector(k=1), "F": "univariate"}
    one, best = outshine.compare(table(), "y", methods=methods, cv=3).contest.contenders
    assert best.loss is None
    assert one.loss.difference == pytest.approx(best.validation.score - one.validation.score)
    assert one.loss.interval[0] > 0


def test_shuffled_targets_keep_their_covariates():
    rows = table(80, effects=(3,))
    found = outshine.select(rows, "y", adjust="x0", permutations=3, cv=2, **PLAIN).validation
    assert min(found.randomisation.scores) > 0.7


def test_a_forced_column_opens_the_list_to_no_noise():
    found = outshine.select(table(80, effects=()), "y", keep="x2", fdr=0.02, cv=2, n_jobs=1)
    assert found.selected == found.shortlist == ["x2"]


def test_given_folds_and_held_out_rows_count_the_rows_that_were_left_out():
    rows = table(80)
    rows.loc[:4, "y"] = np.nan
    found = outshine.select(rows, "y", cv=iter([(np.arange(40), np.arange(40, 70))]), **PLAIN)
    assert list(found.predictions.index) == list(range(40, 70))
    assert found.predict(rows, keep="x4")["x4"].tolist() == rows["x4"].tolist()
    found = outshine.select(table(80, seed=1), "y", held_out=rows, cv=2, **PLAIN)
    np.testing.assert_array_equal(found.predictions["observed"], rows["y"][found.predictions.index])


def test_thousands_of_classes_are_refused():
    rows = table(4000).assign(y=[f"c{row % 2000}" for row in range(4000)])
    with pytest.raises(InputError, match="2,000 classes"):
        outshine.select(rows, "y", quick=True)
