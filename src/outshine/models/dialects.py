"""How to ask a library for one quiet, seeded fit. A model is known by the parameters it takes."""

import inspect
import re
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import InputError, import_extra
from outshine.forest.explaining import sklearn_shap_values

# Models whose prediction is the plain mean of their trees.
FORESTS = (RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor)
# Settings that point at columns, which selection drops, reorders and doubles.
COLUMN_PARAMETERS = re.compile(
    "(cat|categorical|ignored)_features?|feature_(types|weights)|transformers"
    "|(interaction|monotone|monotonic)_(constraints|cst)"
)


class Dialect:
    """scikit-learn's conventions, from which the others depart."""

    def takes_categories(self, model: Any) -> bool:
        return False

    def configure(self, model: Any, seed: int, n_trees: int | None, categorical: Mask) -> None:
        """Set up an unfitted copy."""
        if n_trees is not None and "n_estimators" in model.get_params(deep=False):
            model.set_params(n_estimators=n_trees)

    def fit_options(self, categorical: Mask) -> dict[str, Any]:
        return {}

    def present(self, X: Floats, categorical: Mask) -> Any:
        return X

    def shap_values(self, model: Any, X: Floats, categorical: Mask, n_jobs: int | None) -> Floats:
        """Return `[row, column, output]`."""
        if isinstance(model, FORESTS):
            return sklearn_shap_values(model.estimators_, X, n_jobs)
        if isinstance(model, DecisionTreeClassifier | DecisionTreeRegressor):
            return sklearn_shap_values([model], X, n_jobs)
        if hasattr(model, "coef_"):
            return (X - X.mean(axis=0))[..., None] * coefficients(model).T
        shap = import_extra("shap", "shap")
        try:
            return np.atleast_3d(shap.TreeExplainer(model).shap_values(X, check_additivity=False))
        except ValueError as error:
            raise InputError(
                f"There are no SHAP values for {type(model).__name__} ({error}). Use the "
                "importance 'permutation', which suits any model."
            ) from error


class LightGBM(Dialect):
    def takes_categories(self, model: Any) -> bool:
        return True

    def configure(self, model: Any, seed: int, n_trees: int | None, categorical: Mask) -> None:
        super().configure(model, seed, n_trees, categorical)
        model.set_params(importance_type="gain")
        _default(model, verbosity=-1, n_jobs=1)

    def fit_options(self, categorical: Mask) -> dict[str, Any]:
        return {"categorical_feature": np.flatnonzero(categorical).tolist()}

    def present(self, X: Floats, categorical: Mask) -> Any:
        # It makes up names when fitted on an array, and then warns that arrays lack them.
        return pd.DataFrame(X, copy=False)

    def shap_values(self, model: Any, X: Floats, categorical: Mask, n_jobs: int | None) -> Floats:
        return _without_base(model.predict(self.present(X, categorical), pred_contrib=True), X)


class XGBoost(Dialect):
    def takes_categories(self, model: Any) -> bool:
        return model.booster != "gblinear" and model.tree_method != "exact"

    def configure(self, model: Any, seed: int, n_trees: int | None, categorical: Mask) -> None:
        super().configure(model, seed, n_trees, categorical)
        _default(model, verbosity=0, n_jobs=1)
        if model.booster != "gblinear":
            # Its "gain" is a mean per split, which lets a column used once outrank all others.
            _default(model, importance_type="total_gain")
        if categorical.any():
            kinds = np.where(categorical, "c", "q").tolist()
            model.set_params(enable_categorical=True, feature_types=kinds)

    def shap_values(self, model: Any, X: Floats, categorical: Mask, n_jobs: int | None) -> Floats:
        rows = import_module("xgboost").DMatrix(
            X, missing=model.missing, feature_types=model.feature_types, nthread=1
        )
        return _without_base(model.get_booster().predict(rows, pred_contribs=True), X)


class CatBoost(Dialect):
    """It refuses two names for one setting, so the name that the user chose is kept."""

    def takes_categories(self, model: Any) -> bool:
        return True

    def configure(self, model: Any, seed: int, n_trees: int | None, categorical: Mask) -> None:
        _set(model, ("random_state", "random_seed"), seed)
        if n_trees is not None:
            _set(model, ("n_estimators", "iterations", "num_trees", "num_boost_round"), n_trees)
        model.set_params(allow_writing_files=False)
        _default(model, thread_count=1)
        if not model.get_params().keys() & {"verbose", "silent", "logging_level"}:
            model.set_params(logging_level="Silent")

    def fit_options(self, categorical: Mask) -> dict[str, Any]:
        return {"cat_features": np.flatnonzero(categorical).tolist()}

    def present(self, X: Floats, categorical: Mask) -> Any:
        if not categorical.any():
            return X
        return pd.DataFrame(X).astype(dict.fromkeys(np.flatnonzero(categorical), np.int64))

    def shap_values(self, model: Any, X: Floats, categorical: Mask, n_jobs: int | None) -> Floats:
        pool = import_module("catboost").Pool
        rows = pool(self.present(X, categorical), **self.fit_options(categorical))
        values = model.get_feature_importance(rows, type="ShapValues", thread_count=1)
        return _without_base(values, X)


def dialect_of(model: Any) -> Dialect:
    fit_parameters = inspect.signature(model.fit).parameters
    if "cat_features" in fit_parameters:
        return CatBoost()
    if "categorical_feature" in fit_parameters:
        return LightGBM()
    return XGBoost() if "enable_categorical" in model.get_params(deep=False) else Dialect()


def coefficients(model: Any) -> Floats:
    """Return `[output, column]`. A model of sparse input may keep them sparse."""
    values = model.coef_
    return np.atleast_2d(values.toarray() if hasattr(values, "toarray") else values)


def _set(model: Any, spellings: tuple[str, ...], value: Any) -> None:
    given = model.get_params(deep=False)
    model.set_params(**{next((name for name in spellings if name in given), spellings[0]): value})


def _default(model: Any, **values: Any) -> None:
    given = model.get_params(deep=False)
    model.set_params(**{name: value for name, value in values.items() if given.get(name) is None})


def _without_base(contributions: Floats, X: Floats) -> Floats:
    """Boosters list each output's columns, and then its base value."""
    return contributions.reshape(len(X), -1, X.shape[1] + 1)[..., :-1].transpose(0, 2, 1)
