import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import r2_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from study_tables import FirstColumns, chain_of, comparison_of, linear, posed, study_of

from outshine.core.errors import InputError
from outshine.data.problem import pose_problem
from outshine.models.sklearn_scorers import make_metric
from outshine.prepare.prepare import prepare
from outshine.validation.folds import plan_scoring
from outshine.validation.procedure import Procedure
from outshine.validation.randomisation import shuffle_target

TOP_THREE = SelectKBest(f_regression, k=3)


def test_a_default_study_from_end_to_end():
    X, y = linear(300)
    rng = np.random.default_rng(1)
    X = X.assign(twin=-X["x0"] + rng.normal(size=300) / 10, kind=rng.choice(["a", "b"], 300))
    y = y + 2 * X["x2"] ** 2 + 4 * (X["kind"] == "a")
    study = study_of(prepare(X.assign(y=y), "y"))
    entries = {entry.name: entry for entry in study.shortlist.entries}
    first, other = ("x0", "twin") if "x0" in entries else ("twin", "x0")
    assert {name: entries[name].direction for name in (first, "x1", "x2", "kind")} == {
        first: "up" if first == "x0" else "down",
        "x1": "down",
        "x2": "mixed",
        "kind": "by level",
    }
    (substitute,) = entries[first].substitutes
    assert substitute.name == other
    assert substitute.correlation == pytest.approx(X["x0"].corr(X["twin"], method="spearman"))
    score = study.validation
    assert 0.6 < score.interval[0] < score.score < score.interval[1] < 0.95
    assert score.better_than_chance
    assert score.chance_score < score.random_columns_score < score.score
    assert score.stability.chance_index < score.stability.index
    assert score.stability.frequencies["x1"] == 1
    assert study.provenance["parameters"]["shadow.fdr"] == 0.1
    assert study.provenance["command"] == "outshine select"


def test_the_direction_is_the_effect_and_not_the_plain_correlation():
    X, _ = linear(600, 2)
    X["x1"] = X["x0"] + X["x1"]
    y = 3 * X["x0"] - X["x1"]
    assert X["x1"].corr(y) > 0.2
    entries = study_of(posed(X, y), "variance", size=2, cv=2).shortlist.entries
    assert {entry.name: entry.direction for entry in entries} == {"x0": "up", "x1": "down"}


@pytest.mark.parametrize(
    ("cv", "metric"),
    [
        (KFold(4), "r2"),
        (TimeSeriesSplit(2), "neg_mean_absolute_error"),
        (ShuffleSplit(3, test_size=0.3, random_state=0), "r2"),
    ],
)
def test_fold_scores_are_those_of_a_scikit_learn_pipeline(cv, metric):
    X, y = linear(effects=(1, 0.2, 0.2, 0.2))
    model = LinearRegression()
    score = study_of(posed(X, y), TOP_THREE, model=model, metric=metric, cv=cv).validation
    expected = cross_val_score(make_pipeline(TOP_THREE, model), X, y, cv=cv, scoring=metric)
    assert score.fold_scores == pytest.approx(expected)
    assert score.score == pytest.approx(expected.mean())
    assert score.all_columns_score == pytest.approx(
        cross_val_score(model, X, y, cv=cv, scoring=metric).mean()
    )


@pytest.mark.parametrize(
    ("model", "classes", "metric", "theirs"),
    [
        (LogisticRegression(), 3, None, "roc_auc_ovr"),
        (RidgeClassifier(), 2, None, "roc_auc"),
        (RidgeClassifier(), 3, "f1_macro", "f1_macro"),
    ],
)
def test_classes_are_scored_as_scikit_learn_scores_them(model, classes, metric, theirs):
    X, y = linear(n_columns=3, classes=classes)
    cv = StratifiedKFold(3)
    score = study_of(posed(X, y), FirstColumns(1), model=model, metric=metric, cv=cv).validation
    expected = cross_val_score(model, X[["x0"]], y, cv=cv, scoring=theirs)
    assert score.fold_scores == pytest.approx(expected)


def test_weights_reach_the_model_and_the_score():
    X, y = linear()
    w, model = np.random.default_rng(0).uniform(0.1, 5, 150), LinearRegression()
    table = posed(X, y, sample_weight=w)
    score = study_of(table, "variance", model=model, cv=KFold(2)).validation
    expected = [
        r2_score(y[b], model.fit(X.iloc[a], y[a], w[a]).predict(X.iloc[b]), sample_weight=w[b])
        for a, b in KFold(2).split(X)
    ]
    assert score.fold_scores == pytest.approx(expected)


def test_a_model_that_takes_gaps_gets_them():
    X, y = linear(n_columns=1, effects=(), seed=1)
    gap = np.arange(150) % 2 == 0
    table = posed(X.mask(gap[:, None]).round(), y + 9 * gap, time=False)
    model = HistGradientBoostingRegressor(max_iter=3, learning_rate=1, min_samples_leaf=5)
    assert study_of(table, FirstColumns(1), model=model, cv=2).validation.score > 0.9


def test_a_held_out_table_is_scored_with_the_final_columns():
    X, y = linear(200, effects=(1, 0.2, 0.2, 0.2))
    whole, model = pose_problem(X, y), LinearRegression()
    held_out = whole.take(np.arange(120, 200))
    study = study_of(posed(X[:120], y[:120]), TOP_THREE, model=model, held_out=held_out, size=1)
    for names, score in (
        (study.selection.selected, study.validation.score),
        (["x0"], study.validation.shortlist_score),
    ):
        fitted = model.fit(X[names][:120], y[:120])
        assert score == pytest.approx(fitted.score(X[names][120:], y[120:]))
    assert study.validation.scheme == "a held-out table of 80 rows"
    assert study.validation.stability.n_samples == 5


def test_noise_in_a_wide_table_scores_as_noise():
    tables = (posed(*linear(50, 100, seed, effects=(), classes=2)) for seed in range(6))
    scores = [
        study_of(table, SelectKBest(k=5), cv=3, model="forest").validation for table in tables
    ]
    assert np.mean([score.score for score in scores]) == pytest.approx(0.5, abs=0.1)
    assert np.mean([score.shortlist_score for score in scores]) == pytest.approx(0.5, abs=0.1)
    assert sum(score.better_than_chance for score in scores) <= 1


@pytest.mark.parametrize(("classes", "effect"), [(0, 1), (2, 0)])
def test_the_interval_covers_the_final_models_score_on_new_rows(classes, effect):
    n_tables, misses, widths, errors = 30, 0, [], []
    for seed in range(n_tables):
        whole = pose_problem(*linear(680, 6, seed, (effect,) * 2, classes), time=False)
        seen, new = whole.take(np.arange(80)), whole.take(np.arange(80, 680))
        procedure = Procedure(chain_of("univariate" if effect else "variance"), seed=seed)
        metric = make_metric(None, seen)
        plan = plan_scoring(seen, metric, None, None, np.random.default_rng(seed))
        pairs = [(seen.take(train), seen.take(test)) for train, test in plan.folds]
        *forecasts, final = (
            procedure.forecast(a, b, procedure.select_in_fold(a)[0])
            for a, b in [*pairs, (seen, new)]
        )
        estimate, true = plan.card.estimate(forecasts), metric.score(final)
        misses += not estimate.interval[0] <= true <= estimate.interval[1]
        widths.append(np.ptp(estimate.interval))
        errors.append(estimate.score - true)
    assert misses <= binom.ppf(0.995, n_tables, 0.05)
    assert np.mean(widths) < 7 * np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize("classes", [0, 3])
def test_selecting_nothing_scores_as_chance(classes):
    study = study_of(posed(*linear(classes=classes)), FirstColumns(0), permutations=3)
    score = study.validation
    assert study.shortlist.entries == ()
    assert score.score == score.shortlist_score == score.chance_score
    assert score.score == pytest.approx(0.5 if classes else 0, abs=0.1)
    assert not score.better_than_chance
    assert score.stability.index is None
    assert not classes or score.randomisation.pvalue == 1


def test_forced_columns_are_in_the_selection_the_list_and_every_fold():
    study = study_of(posed(*linear(), forced=["x7", "x1"]), FirstColumns(), size=2)
    assert set(study.selection.selected) == {"x0", "x1", "x7"}
    assert [study.selection.decisions[j] for j in (1, 7)] == ["Confirmed", "Forced"]
    assert {entry.name: entry.forced for entry in study.shortlist.entries} == {
        "x1": True,
        "x7": True,
    }
    assert study.validation.stability.frequencies["x7"] == 1
    assert study.validation.shortlist_score < study.validation.score - 0.2


def test_no_group_is_in_both_training_and_test_rows():
    X, y = linear(30, 3, effects=())
    who, sizes = np.repeat(np.arange(30), 5), []
    spy = FirstColumns(3, lambda X, _: sizes.extend(np.unique(X[:, 0], return_counts=True)[1]))
    score = study_of(posed(X.iloc[who].to_numpy(), y[who], groups=who), spy).validation
    assert set(sizes) == {5}
    assert not score.better_than_chance
    assert "groups kept whole" in score.scheme


def test_a_good_score_on_ten_groups_is_better_than_chance():
    table = posed(*linear(120, 2, effects=(4,)), groups=np.arange(120) % 10)
    score = study_of(table, FirstColumns(1)).validation
    assert 0.7 < score.interval[0] < score.score
    assert score.better_than_chance


def test_folds_that_part_a_group_are_pointed_out():
    table = posed(*linear(60, 2), groups=np.arange(60) % 20)
    for cv, kinds in ((KFold(2), ["split-groups"]), (GroupKFold(2), [])):
        assert [each.kind for each in study_of(table, FirstColumns(1), cv=cv).findings] == kinds


def test_leave_one_out_is_pooled_without_its_bias_against_the_row_left_out():
    X, y = linear(20, 2)
    model, cv = LinearRegression(), LeaveOneOut()
    score = study_of(posed(X, y), FirstColumns(1), model=model, cv=cv).validation
    assert score.score == pytest.approx(r2_score(y, cross_val_predict(model, X[["x0"]], y, cv=cv)))
    assert "scored together" in score.scheme
    assert study_of(posed(X, y > 0), FirstColumns(0), cv=cv).validation.score == 0.5


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("model", [None, LogisticRegression()])
@pytest.mark.parametrize("counts", [(39, 1), (37, 3), (20, 19, 1), (3,) * 14])
def test_tiny_classes_and_folds_that_lack_one(counts, model):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    table = posed(rng.normal(size=(len(y), 3)), y, task="classification")
    score = study_of(table, FirstColumns(), model=model, permutations=1).validation
    assert 0 <= score.interval[0] <= score.score <= score.interval[1] <= 1
    assert np.ptp(score.interval) > 0.15
    assert np.isfinite(score.fold_scores).all()
    assert not score.better_than_chance


def test_the_targets_magnitude_changes_nothing():
    X, y = linear()
    plain, vast = (study_of(posed(X, y * unit), "variance").validation for unit in (1, 2.0**990))
    assert (vast.score, *vast.interval) == pytest.approx((plain.score, *plain.interval))


def test_a_table_too_small_to_score_keeps_its_selection():
    study = study_of(posed(*linear(6)), FirstColumns())
    assert study.selection.selected == ["x0", "x1"]
    assert study.validation is None
    assert [finding.kind for finding in study.findings] == ["no-score"]


def test_randomisation_selects_again_on_each_shuffled_target():
    X, y = linear(60, 2)
    targets = []
    spy = FirstColumns(watch=lambda _, y: targets.append(y))
    shuffled = study_of(posed(X, y), spy, cv=2, permutations=9).validation.randomisation
    assert len(targets) == 1 + 2 + 9 * 2
    assert len(set(shuffled.scores)) == 9
    assert shuffled.pvalue == 0.1
    assert np.mean(shuffled.scores) < 0


def test_a_shuffled_target_keeps_its_groups_and_its_serial_dependence():
    X, y = linear(200, 1, effects=())
    rng, who = np.random.default_rng(0), np.arange(200) % 37
    shuffled = shuffle_target(pose_problem(X, y[who], groups=who), rng).target.values
    assert pd.Series(shuffled).groupby(who).nunique().max() == 1
    assert sorted(shuffled[:37]) == sorted(y[:37]) != list(shuffled[:37]) != list(y[:37])
    series = pd.Series(y).rolling(8, min_periods=1).mean()
    moved = pd.Series(shuffle_target(pose_problem(X, series, time=True), rng).target.values)
    assert moved.autocorr() > 0.7
    assert abs(moved.corr(series)) < 0.5


def test_threads_change_nothing_and_tasks_can_be_sent_to_another_process(monkeypatch):
    def run(n_jobs):
        table = posed(*linear(60, 4))
        study = study_of(
            table, "univariate", metric="max_error", cv=2, permutations=2, n_jobs=n_jobs
        )
        return study.validation, study.shortlist

    def by_post(function, shared, items, *_):
        function, shared, items = pickle.loads(pickle.dumps((function, shared, items)))
        return pickle.loads(pickle.dumps([function(shared, item) for item in items]))

    on_threads = run(2)
    for module in ("validation.honest_score", "validation.randomisation", "selectors.list_search"):
        monkeypatch.setattr(f"outshine.{module}.run_tasks", by_post)
    assert run(1) == on_threads


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quick": True, "size": 3}, "size would have no effect"),
        ({"quick": True, "permutations": 3}, "permutations would have no effect"),
        ({"size": 0}, "size must be"),
        ({"seed": -1}, "seed must be"),
        ({"cv": 1}, "at least 2"),
        ({"cv": "time"}, "splitter"),
        ({"cv": [([0, 1, 2], [2, 3])]}, "no row in both"),
        ({"cv": [([0, 1], [999])]}, "150 rows"),
        ({"metric": "accuracy"}, "read as regression"),
        ({"model": LogisticRegression()}, "does classification"),
        ({"model": "ridge"}, "model must be"),
    ],
)
def test_bad_options_are_refused_before_anything_is_fitted(options, message):
    with pytest.raises(InputError, match=message):
        study_of(posed(*linear()), FirstColumns(watch=pytest.fail), **options)


def test_contenders_meet_identical_folds_and_score_as_they_do_alone():
    table, seen = posed(*linear()), {1: [], 2: []}
    spies = [FirstColumns(k, lambda _, y, k=k: seen[k].append(y.tolist())) for k in seen]
    one, two, third = comparison_of(table, [*spies, "variance,univariate"], fdr=0.2).contenders
    assert seen[1] == seen[2]
    assert [one.name, two.name] == ["FirstColumns", "FirstColumns (2)"]
    assert one.validation.score < two.validation.score
    assert one.validation.all_columns_score == third.validation.all_columns_score
    alone = study_of(table, "variance,univariate", fdr=0.2)
    assert third.validation.interval == alone.validation.interval
    assert third.selection.guarantee.level == 0.2
    assert third.seconds > 0


def test_the_short_list_of_logs(public_data):
    study = study_of(prepare(public_data / "logSdataset1290.csv", "logS"), "variance", cv=2)
    assert len(study.shortlist.entries) <= 25
    assert study.validation.shortlist_score > study.validation.all_columns_score - 0.025
