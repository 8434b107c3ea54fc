import os

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

from outshine.core.errors import InputError
from outshine.data.problem import pose_problem
from outshine.importance.rounds import IMPORTANCES, Plan
from outshine.importance.sources import make_source
from outshine.models.adapter import ModelMatrix

LIBRARIES = {
    "scikit-learn": (RandomForestRegressor, RandomForestClassifier),
    "LightGBM": (LGBMRegressor, LGBMClassifier),
    "XGBoost": (XGBRegressor, XGBClassifier),
    "CatBoost": (CatBoostRegressor, CatBoostClassifier),
}


def mixed_problem(n_classes=0, weighted=False):
    """The target follows "gappy" and "colour", whose levels matter out of order."""
    rng = np.random.default_rng(0)
    numbers, levels = rng.normal(size=(2, 600)), rng.integers(4, size=(2, 600))
    colours = np.array(["red", "green", "blue", None])[levels]
    y = numbers[1] + 2 * (levels[0] % 2) + rng.normal(size=600) / 10
    numbers[:, ::15] = np.nan
    numbers[0, 1] = np.inf
    X = pd.DataFrame({"a": numbers[0], "colour": colours[0], "gappy": numbers[1], "b": colours[1]})
    y = pd.qcut(y, n_classes, labels=False) if n_classes else y
    return pose_problem(X, y, rng.uniform(1, 2, 600) if weighted else None)


def linear_problem(weights=None):
    """Column 2 matters, in units that make its coefficient the smallest."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 4))
    return pose_problem(X * [1, 1, 1e3, 1], X[:, 2] + rng.normal(size=150) / 3, weights)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("importance", IMPORTANCES)
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_finds_the_signal_and_leaves_no_trace(
    library, n_classes, importance, capfd, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    estimator = LIBRARIES[library][n_classes > 0]()
    before = repr(estimator.get_params())
    source = make_source(mixed_problem(n_classes, weighted=True), estimator, importance, n_trees=12)
    real, shadow = source.draw_round(0)
    assert real[[1, 2]].min() > max(real[[0, 3]].max(), shadow.max())
    np.testing.assert_array_equal(source.draw_round(0).real, real)
    assert repr(estimator.get_params()) == before
    assert capfd.readouterr() == ("", "")
    assert not os.listdir()


def test_gaps_and_categories_stay_native_only_where_the_model_takes_them():
    table = mixed_problem().table.take(columns=np.array([1, 2]))
    booster, forest, linear = (
        ModelMatrix.of(table, model)
        for model in (LGBMRegressor(), RandomForestRegressor(), Ridge())
    )
    assert booster.categorical.tolist() == [True, False]
    assert forest.owners.tolist() == linear.owners.tolist() == [0, 0, 0, 0, 1]
    assert [np.isnan(each.X).sum() for each in (booster, forest, linear)] == [40, 40, 0]


@pytest.mark.parametrize(
    ("estimator", "importances"),
    [
        (Ridge(), IMPORTANCES),
        (PLSRegression(), IMPORTANCES),
        (make_pipeline(StandardScaler(), Ridge()), IMPORTANCES),
        (make_pipeline(StandardScaler(), LGBMRegressor(n_estimators=5)), IMPORTANCES),
        (CatBoostRegressor(iterations=5, random_seed=1, verbose=0), ["gain"]),
        (GradientBoostingRegressor(n_estimators=5), IMPORTANCES),
        (HistGradientBoostingRegressor(max_iter=5), ["permutation", "shap"]),
        (KNeighborsRegressor(), ["permutation"]),
        (make_pipeline(PCA(2), Ridge()), ["permutation"]),
    ],
)
def test_other_models_find_the_signal_whatever_its_units(estimator, importances):
    for importance in importances:
        drawn = make_source(linear_problem(), estimator, importance).draw_round(0)
        assert np.concatenate(drawn).argmax() == 2


def test_a_classifier_without_probabilities_is_scored_by_its_labels():
    problem = mixed_problem(3).take(columns=np.array([1, 2, 3]))
    real, shadow = make_source(problem, RidgeClassifier(), "permutation").draw_round(0)
    assert real[:2].min() > shadow.max()


@pytest.mark.parametrize(
    ("estimator", "importance", "message"),
    [
        (KNeighborsRegressor(), "gain", "neither feature_importances_ nor coef_"),
        (KNeighborsRegressor(), "shap", "no SHAP values"),
        (make_pipeline(PCA(2), Ridge()), "gain", "mixes columns"),
        (CatBoostRegressor(cat_features=[0]), "gain", "cat_features points at columns"),
        (Ridge, "gain", "must be a scikit-learn model"),
        (Ridge(), "gini", "importance must be one of"),
    ],
)
def test_refuses_what_it_cannot_measure(estimator, importance, message):
    with pytest.raises(InputError, match=message):
        make_source(linear_problem(), estimator, importance).draw_round(0)


def test_weights_are_never_dropped_silently():
    problem = linear_problem(np.arange(1.0, 151))
    with pytest.raises(InputError, match="takes no sample weights"):
        make_source(problem, KNeighborsRegressor(), "permutation")
    piped = make_pipeline(StandardScaler(), Ridge())
    weighted, plain = (make_source(p, piped).draw_round(0) for p in (problem, linear_problem()))
    assert not np.allclose(weighted.real, plain.real)


class FirstColumnWins(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.feature_importances_ = np.eye(X.shape[1])[0]
        return self


def test_a_tie_broken_by_position_favours_no_real_column():
    source = make_source(linear_problem(), FirstColumnWins())
    wins = sum(source.draw_round(seed).real.sum() for seed in range(100))
    assert 35 <= wins <= 65


def test_permutation_is_scored_on_rows_that_the_model_has_not_seen():
    rng = np.random.default_rng(0)
    problem = pose_problem(rng.normal(size=(400, 3)), rng.normal(size=400))
    source = make_source(problem, DecisionTreeRegressor(), "permutation")
    unseen = np.mean([source.draw_round(seed).shadow for seed in range(5)])
    rows = np.arange(400)
    seen = source.draw_round(0, Plan(split=lambda *_: (rows, rows))).shadow.mean()
    assert abs(unseen) < seen / 5
