import os
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, SplineTransformer, StandardScaler
from xgboost import XGBRegressor

from outshine.core.errors import InputError
from outshine.data.problem import pose_problem
from outshine.importance.sources import make_source
from outshine.models.adapter import ModelMatrix, fit_estimator, fit_model
from outshine.models.forecasting import forecast
from outshine.models.pipelines import packages_behind
from outshine.models.predictor import check_model

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 5))
Y = 2 * X[:, 2] + RNG.normal(size=200)
WEIGHTS = RNG.permutation(np.linspace(0.1, 1.9, 200))
PROBLEM = pose_problem(X, Y, structured=False)


def fit_round(estimator, problem=PROBLEM, seed=0, n_trees=None):
    design, rows = ModelMatrix.of(problem.table, estimator), np.arange(problem.table.n_rows)
    return fit_model(estimator, design, problem, rows, seed, n_trees, 1)


@pytest.mark.parametrize("labels", [(1, 2), ("ill", "well"), (False, True), (-1.0, 1.0), (9, 10)])
@pytest.mark.parametrize("piped", [False, True])
def test_class_weights_name_the_users_labels(labels, piped):
    y = np.array(labels)[(Y > 0).astype(int)]
    model = LogisticRegression(class_weight={labels[0]: 10})
    model = make_pipeline(StandardScaler(), model) if piped else model
    problem = pose_problem(X, y, structured=False)
    shares = forecast(model, problem, problem, 0).shares
    np.testing.assert_allclose(shares, model.fit(X, y).predict_proba(X), atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        LGBMClassifier(n_estimators=5, class_weight={"a": 30, "b": 1, "c": 1}),
        CatBoostClassifier(iterations=5, class_weights={"a": 30, "b": 1, "c": 1}),
    ],
)
def test_a_boosters_class_weights_survive_a_fold_that_lacks_a_class(model):
    problem = pose_problem(X, np.array(list("abc"))[np.arange(200) % 3], structured=False)
    made = forecast(model, problem.take(problem.target.values != 1), problem, 0)
    assert np.mean(made.predicted == 0) > 0.9


def test_a_weight_for_a_class_that_does_not_exist_is_refused():
    problem = pose_problem(X, 1 + (Y > 0), structured=False)
    with pytest.raises(InputError, match="names the class 0, but the classes are '1', '2'"):
        forecast(LogisticRegression(class_weight={0: 10}), problem, problem, 0)


@pytest.mark.parametrize("importance", ["gain", "shap"])
@pytest.mark.parametrize(
    "step",
    [
        FunctionTransformer(lambda X: np.roll(X, 1, axis=1)),
        SelectKBest(f_regression, k=3),
        SplineTransformer(n_knots=3),
    ],
)
def test_steps_that_move_drop_or_expand_columns_credit_the_right_ones(step, importance):
    model = make_pipeline(StandardScaler(), make_pipeline(step, Ridge()))
    drawn = make_source(PROBLEM, model, importance).draw_round(0)
    assert np.append(drawn.real, drawn.shadow).argmax() == 2


@pytest.mark.parametrize("importance", ["gain", "shap"])
@pytest.mark.parametrize("step", [PCA(), FunctionTransformer(lambda X: np.cumsum(X, axis=1))])
def test_steps_that_mix_columns_are_refused(step, importance):
    source = make_source(PROBLEM, make_pipeline(StandardScaler(), step, Ridge()), importance)
    with pytest.raises(InputError, match=r"mixes columns.*'permutation'"):
        source.draw_round(0)


@pytest.mark.parametrize(
    "model",
    [
        GradientBoostingRegressor(n_estimators=2, max_depth=None),
        RandomForestRegressor(5),
        XGBRegressor(n_estimators=2, max_depth=0, reg_lambda=0),
        LGBMRegressor(n_estimators=2, num_leaves=500, min_child_samples=1),
    ],
)
def test_shap_values_of_very_deep_trees_add_up_or_are_refused(model):
    rng = np.random.default_rng(0)
    bits = 1.0 * (rng.random((500, 100)) < 0.02)
    fitted = fit_round(
        model, pose_problem(bits, 5 * bits[:, 7] + rng.normal(size=500), structured=False)
    )
    rows = np.argsort(-bits[:, 7])[:32]
    try:
        values = fitted.shap_values(rows, 1)[..., 0]
    except InputError as error:
        assert "do not add up" in str(error)  # noqa: PT017
        return
    predicted, _ = fitted.predict(pose_problem(bits, np.arange(500.0), structured=False).table)
    assert np.ptp(predicted[rows] - values.sum(axis=1)) < 0.01
    assert np.abs(values).max(axis=0).argmax() == 7


class Passing(LGBMRegressor):
    def fit(self, X, y, **kwargs):
        return super().fit(X, y, **kwargs)


def test_a_subclass_is_treated_as_its_parent():
    frame = pd.DataFrame(X).assign(kind=list("abcd") * 50)
    problem = pose_problem(frame, Y + np.arange(200) % 2, WEIGHTS, structured=False)
    ours, theirs = (fit_round(cls(n_estimators=5), problem) for cls in (Passing, LGBMRegressor))
    np.testing.assert_array_equal(ours.gains(False), theirs.gains(False))


@pytest.mark.parametrize(
    ("main", "alias"),
    [
        (LGBMRegressor(colsample_bytree=0.4), LGBMRegressor(colsample_bytree=0.4, seed=1)),
        (LGBMRegressor(), LGBMRegressor(num_iterations=50, verbose=-1, num_threads=1)),
        (XGBRegressor(subsample=0.5), XGBRegressor(subsample=0.5, seed=1)),
        (CatBoostRegressor(), CatBoostRegressor(random_seed=1, num_trees=50, silent=True)),
    ],
)
def test_aliases_act_as_the_main_spellings(main, alias):
    ours, theirs = (fit_round(model, seed=7, n_trees=4).gains(False) for model in (alias, main))
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("name", ["monotone_constraint", "mc", "cat_column", "feature_contri"])
def test_aliases_that_point_at_columns_are_refused(name):
    with pytest.raises(InputError, match=f"{name} points at columns"):
        check_model(make_pipeline(LGBMRegressor(**{name: [1, 0, 0, 0, 0]})), PROBLEM)


def test_a_boosters_own_errors_become_one_line_of_ours():
    with pytest.raises(InputError, match="none for linear trees"):
        fit_round(LGBMRegressor(n_estimators=2, linear_tree=True)).shap_values(np.arange(9), 1)
    with pytest.raises(InputError, match=r"CatBoostRegressor cannot work with .*depth"):
        fit_round(CatBoostRegressor(depth=99))


@pytest.mark.parametrize("piped", [False, True])
def test_catboost_as_the_model_is_quiet_and_keeps_its_own_seed(piped, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = CatBoostRegressor(iterations=5, random_seed=3)
    model = make_pipeline(StandardScaler(), model) if piped else model
    one, other = (forecast(model, PROBLEM, PROBLEM, seed).predicted for seed in (0, 1))
    np.testing.assert_array_equal(one, other)
    assert capfd.readouterr() == ("", "")
    assert not os.listdir()


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("searched", [False, True])
def test_weights_reach_the_end_of_a_pipeline(routing, searched):
    piped, problem = make_pipeline(StandardScaler(), Ridge()), pose_problem(X, Y, WEIGHTS)
    model = GridSearchCV(piped, {"ridge__alpha": [1.0]}, cv=2) if searched else piped
    with config_context(enable_metadata_routing=routing):
        check_model(model, problem)
        predicted = forecast(model, problem, problem, 0).predicted
    np.testing.assert_allclose(predicted, piped.fit(X, Y, ridge__sample_weight=WEIGHTS).predict(X))


def test_weights_also_reach_a_step_that_requested_them():
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(StandardScaler().set_fit_request(sample_weight=True), Ridge())
        fitted = fit_estimator(model, pose_problem(X, Y, WEIGHTS))
    np.testing.assert_allclose(fitted.model[0].mean_, np.average(X, 0, WEIGHTS))


def test_the_packages_behind_an_estimator_are_named():
    search = GridSearchCV(make_pipeline(Ridge()), {"ridge": [Passing(), CatBoostRegressor()]})
    assert packages_behind(search) == {name: version(name) for name in ("catboost", "lightgbm")}
    assert packages_behind(Ridge()) == packages_behind("forest") == {}
