import copy

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy.stats import ks_2samp
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from outshine import BorutaSHAP, InputError
from outshine.data.problem import pose_problem
from outshine.selectors.boruta_shap.trial_splits import Anomalies, TrialSplitter

NAMES = ["x", "shadow_x", "=cmd()", "$a^$"]
SHADOWS = ["Max_Shadow", "Min_Shadow", "Mean_Shadow", "Median_Shadow"]
# Rows come in pairs that differ only in x, so no other column is tied to it even by chance.
X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), np.arange(200) + 7, NAMES)
X.iloc[:, 1:] = np.tile(X.iloc[:100, 1:], (2, 1))
X["x"] = np.concatenate([X["x"][:100].abs() + 0.1, -X["x"][:100].abs() - 0.1])
X["x"] = (10 * X["x"]).astype(np.int32)
CLASSES = (X["x"] > 0).astype(int)


@pytest.fixture(scope="module")
def fitted():
    return BorutaSHAP().fit(X=X, y=CLASSES, verbose=False)


def test_keeps_the_names_of_borutashap(fitted):
    assert (fitted.accepted, fitted.tentative, fitted.rejected) == (["x"], [], NAMES[1:])
    assert fitted.all_columns.tolist() == NAMES
    history = fitted.history_x
    assert history.columns.tolist() == NAMES + SHADOWS
    assert fitted.hits.tolist() == history[NAMES].gt(history["Max_Shadow"], axis=0).sum().tolist()
    assert fitted.history_shadow.shape == (len(history), 4)
    pd.testing.assert_frame_equal(fitted.Subset(), X[["x"]])
    pd.testing.assert_frame_equal(X.drop(columns=fitted.features_to_remove), X[["x"]])
    labels = fitted.create_mapping_of_features_to_attribute(["t", "r", "a", "s"])
    assert "".join(labels.values()) == "arrrssss"


def test_x_boruta_holds_shuffles_under_names_of_their_own(fitted):
    both = fitted.X_boruta
    assert both.columns.is_unique
    np.testing.assert_array_equal(both[NAMES], X)
    np.testing.assert_array_equal(np.sort(both.iloc[:, 4:], axis=0), np.sort(X, axis=0))
    assert not np.array_equal(both.iloc[:, 4:], X)


def test_results_go_to_a_csv_as_text(fitted, tmp_path):
    fitted.results_to_csv(tmp_path / "run.1")
    results = pd.read_csv(tmp_path / "run.1.csv", index_col=0)
    assert results.iloc[0, :2].tolist() == pytest.approx(fitted.history_x["x"].agg(["mean", "std"]))
    decisions = results.loc[["x", "'=cmd()", "Max_Shadow"], "Decision"]
    assert decisions.tolist() == ["Accepted", "Rejected", "Shadow"]


@pytest.mark.parametrize(("which", "names"), [("all", NAMES), ("Accepted", ["x"])])
def test_plots_a_box_for_each_column(fitted, which, names):
    ax = fitted.plot(which_features=which, display=False)
    ax.figure.draw_without_rendering()
    labels = [label.get_text() for label in ax.get_xticklabels()]
    assert (labels[0], set(labels)) == ("x", {*names, *SHADOWS})


@pytest.mark.parametrize("side", ["test", "train"])
@pytest.mark.parametrize("measure", ["SHAP", "Gini", "perm"])
def test_every_measure_finds_the_cause(measure, side):
    selector = BorutaSHAP(None, measure, classification=False, calibrate=False)
    selector.fit(X, X["x"] / 3, n_trials=8, train_or_test=side, sample=True, verbose=False)
    assert selector.accepted == ["x"]


def test_finds_a_weak_slope_among_strong_causes():
    table, y = make_friedman1(300, 200, noise=1, random_state=4)
    selector = BorutaSHAP(classification=False, calibrate=False).fit(table, y, verbose=False)
    assert {"x0", "x1", "x3", "x4"} <= set(selector.accepted)


def test_a_model_decides_the_task():
    selector = BorutaSHAP(LGBMRegressor(n_estimators=5), calibrate=False)
    assert selector.fit(X, X["x"] / 3, n_trials=8, verbose=False).accepted == ["x"]


def test_normalize_gives_z_scores_and_the_same_hits(fitted):
    raw = BorutaSHAP(calibrate=False).fit(X, CLASSES, normalize=False, verbose=False)
    first = np.append(raw.history_x.iloc[0, :4], raw.history_shadow[0])
    scaled = np.append(fitted.history_x.iloc[0, :4], fitted.history_shadow[0])
    assert np.corrcoef(first, scaled)[0, 1] == pytest.approx(1)
    assert first.min() >= 0 > scaled.min()
    np.testing.assert_array_equal(raw.hits, fitted.hits)


def test_the_rough_fix_settles_what_few_trials_leave(fitted):
    with pytest.warns(UserWarning, match="n_trials to at least 7"):
        selector = copy.copy(fitted).fit(X, CLASSES, n_trials=3, verbose=False)
    assert selector.Subset(tentative=True).shape == X.shape
    assert selector.Subset().shape == (200, 0)
    selector.TentativeRoughFix()
    assert (selector.accepted, selector.tentative) == (["x"], [])
    assert selector.get_feature_names_out().tolist() == ["x"]
    assert selector.selection_.guarantee.kind == "heuristic"


def test_works_in_a_pipeline_and_prints_its_outcome(capsys):
    pipeline = make_pipeline(BorutaSHAP(calibrate=False), LogisticRegression())
    weights = np.arange(200) % 7
    pipeline.fit(X, CLASSES, borutashap__stratify=X["x"] > 5, borutashap__sample_weight=weights)
    assert pipeline.score(X, CLASSES) > 0.95
    assert "1 accepted: 'x'" in capsys.readouterr().out


def test_each_trial_holds_out_a_fresh_stratified_share():
    strata, rng = (np.arange(200) < 20).astype(np.intp), np.random.default_rng(0)
    split = TrialSplitter(pose_problem(X, CLASSES), True, strata, None)
    (train, test), (_, other) = split(np.arange(200), rng), split(np.arange(200), rng)
    assert sorted([*train, *test]) == list(range(200))
    assert (len(test), strata[test].sum(), strata[other].sum()) == (60, 6, 6)
    assert set(test) != set(other)


def test_a_sample_resembles_the_table():
    problem, rng = pose_problem(X, CLASSES), np.random.default_rng(0)
    anomalies = Anomalies.of(problem.table, rng)
    _, sample = TrialSplitter(problem, False, None, anomalies)(np.arange(200), rng)
    assert len(sample) in range(10, 200, 10)
    scores = anomalies.reference
    assert ks_2samp(scores[sample], scores, method="asymp").pvalue > 0.95


@pytest.mark.parametrize(
    ("made", "options", "message"),
    [
        ({"importance_measure": "cover"}, {}, "importance_measure"),
        ({}, {"train_or_test": "both"}, "train_or_test"),
        ({"classification": False}, {"stratify": CLASSES}, "stratify is for classification"),
        ({}, {"y": X["x"] / 3}, "classification=False"),
        ({"model": LogisticRegression(), "classification": False}, {}, "is a classifier"),
    ],
)
def test_refuses_bad_options(made, options, message):
    with pytest.raises(InputError, match=message):
        BorutaSHAP(**made).fit(**{"X": X, "y": CLASSES} | options)
