"""How to ask each library for one quiet, seeded fit, and for SHAP values that add up."""

import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import has_fit_parameter

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import InputError, import_extra
from outshine.forest.explaining import sklearn_shap_values
from outshine.models.pipelines import ANY_MODEL, passes_keywords_on

# Models whose prediction is the plain mean of their trees.
FORESTS = (RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor)
# Settings that point at columns, which selection drops, reorders and doubles. All their spellings.
COLUMN_PARAMETERS = re.compile(
    "(cat|categorical|ignored?|text|embedding)_(feature|column)s?|transformers"
    "|feature_(types|weights|contrib?|penalty)|fc|fp|mc|fs|forced_?(splits|bins)(_file(name)?)?"
    "|(interaction|monotone|monotonic)_(constraints?|cst)|max_bin_by_feature"
    "|cegb_penalty_feature_.*|(first|per_object)_feature_.*penalties|per_float_feature_quantization"
)
# Of the predictions' range. Rounding in single precision stays a hundred times below this.
SHAP_TOLERANCE = 1e-3


class Dialect:
    """scikit-learn's conventions, from which the others depart.

    `spellings` lists the names that a library accepts for a setting, its main name first.
    """

    spellings: ClassVar[Mapping[str, str]] = {"seed": "random_state", "trees": "n_estimators"}
    lists_every_setting: ClassVar[bool] = True

    def set(self, model: Any, setting: str, value: Any, overwrite: bool = True) -> None:
        """Set it under the names that the user gave, since a second name is refused or ignored."""
        names, given = self.spellings[setting].split(), model.get_params(deep=False)
        used = [name for name in names if given.get(name) is not None]
        if (overwrite or not used) and (names[0] in given or not self.lists_every_setting):
            model.set_params(**dict.fromkeys(used or names[:1], value))

    def takes_categories(self, model: Any) -> bool:
        return False

    def configure(self, model: Any, categorical: Mask) -> None:
        """Set up an unfitted copy."""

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
            explainer = shap.TreeExplainer(model)
            values = np.atleast_3d(explainer.shap_values(X, check_additivity=False))
        except ValueError as error:
            raise _no_shap(model, str(error)) from error
        return _checked(model, values, explainer.model.predict(X))


class LightGBM(Dialect):
    lists_every_setting = False
    spellings: ClassVar = {
        "seed": "random_state seed random_seed",
        "trees": "n_estimators num_iterations num_iteration n_iter num_tree num_trees num_round "
        "num_rounds nrounds num_boost_round max_iter",
        "threads": "n_jobs num_threads num_thread nthread nthreads",
        "verbosity": "verbosity verbose",
    }

    def takes_categories(self, model: Any) -> bool:
        return has_fit_parameter(model, "categorical_feature") or passes_keywords_on(model)

    def configure(self, model: Any, categorical: Mask) -> None:
        model.set_params(importance_type="gain")
        self.set(model, "verbosity", -1, overwrite=False)
        self.set(model, "threads", 1, overwrite=False)

    def fit_options(self, categorical: Mask) -> dict[str, Any]:
        places = np.flatnonzero(categorical).tolist()
        return {"categorical_feature": places} if places else {}

    def present(self, X: Floats, categorical: Mask) -> Any:
        # It makes up names when fitted on an array, and then warns that arrays lack them.
        return pd.DataFrame(X, copy=False)

    def shap_values(self, model: Any, X: Floats, categorical: Mask, n_jobs: int | None) -> Floats:
        if any(model.get_params().get(name) for name in ("linear_tree", "linear_trees")):
            raise _no_shap(model, "LightGBM has none for linear trees")
        values = model.booster_.predict(X, pred_contrib=True, num_threads=1)
        margins = model.booster_.predict(X, raw_score=True, num_threads=1)
        return _checked(model, _without_base(values, X), margins)


class XGBoost(Dialect):
    lists_every_setting = False
    spellings: ClassVar = {
        "seed": "random_state seed",
        "trees": "n_estimators",
        "threads": "n_jobs nthread",
        "verbosity": "verbosity",
        "importance": "importance_type",
    }

    def takes_categories(self, model: Any) -> bool:
        return model.booster != "gblinear" and model.tree_method != "exact"

    def configure(self, model: Any, categorical: Mask) -> None:
        self.set(model, "verbosity", 0, overwrite=False)
        self.set(model, "threads", 1, overwrite=False)
        if model.booster != "gblinear":
            # Its "gain" is a mean per split, which lets a column used once outrank all others.
            self.set(model, "importance", "total_gain", overwrite=False)
        if categorical.any():
            kinds = np.where(categorical, "c", "q").tolist()
            model.set_params(enable_categorical=True, feature_types=kinds)

    def shap_values(self, model: Any, X: Floats, categorical: Mask, n_jobs: int | None) -> Floats:
        rows = import_module("xgboost").DMatrix(
            X, missing=model.missing, feature_types=model.feature_types, nthread=1
        )
        values = _without_base(model.get_booster().predict(rows, pred_contribs=True), X)
        return _checked(model, values, model.get_booster().predict(rows, output_margin=True))


class CatBoost(Dialect):
    lists_every_setting = False
    spellings: ClassVar = {
        "seed": "random_state random_seed",
        "trees": "n_estimators iterations num_trees num_boost_round",
        "threads": "thread_count",
        "verbosity": "logging_level verbose silent verbose_eval",
    }

    def takes_categories(self, model: Any) -> bool:
        return has_fit_parameter(model, "cat_features") or passes_keywords_on(model)

    def configure(self, model: Any, categorical: Mask) -> None:
        model.set_params(allow_writing_files=False)
        self.set(model, "verbosity", "Silent", overwrite=False)
        self.set(model, "threads", 1, overwrite=False)

    def fit_options(self, categorical: Mask) -> dict[str, Any]:
        places = np.flatnonzero(categorical).tolist()
        return {"cat_features": places} if places else {}

    def present(self, X: Floats, categorical: Mask) -> Any:
        if not categorical.any():
            return X
        return pd.DataFrame(X).astype(dict.fromkeys(np.flatnonzero(categorical), np.int64))

    def shap_values(self, model: Any, X: Floats, categorical: Mask, n_jobs: int | None) -> Floats:
        pool = import_module("catboost").Pool
        rows = pool(self.present(X, categorical), **self.fit_options(categorical))
        values = model.get_feature_importance(rows, type="ShapValues", thread_count=1)
        margins = model.predict(rows, prediction_type="RawFormulaVal", thread_count=1)
        return _checked(model, _without_base(values, X), margins)


DIALECTS = {"lightgbm": LightGBM(), "xgboost": XGBoost(), "catboost": CatBoost()}


def library_of(thing: Any) -> str | None:
    """The boosting library that an object's class, or one above it, comes from."""
    packages = (cls.__module__.partition(".")[0].lstrip("_") for cls in type(thing).__mro__)
    return next((name for name in packages if name in DIALECTS), None)


def dialect_of(model: Any) -> Dialect:
    return DIALECTS.get(library_of(model) or "", Dialect())


def coefficients(model: Any) -> Floats:
    """Return `[output, column]`. A model of sparse input may keep them sparse."""
    values = model.coef_
    return np.atleast_2d(values.toarray() if hasattr(values, "toarray") else values)


def _without_base(contributions: Floats, X: Floats) -> Floats:
    """Boosters list each output's columns, and then its base value."""
    return contributions.reshape(len(X), -1, X.shape[1] + 1)[..., :-1].transpose(0, 2, 1)


def _checked(model: Any, values: Floats, margins: Floats) -> Floats:
    """SHAP values sum to the prediction, less a constant, unless rounding has ruined them."""
    margins = margins.reshape(len(values), -1)
    rounding = 100 * np.finfo(np.float32).eps * np.abs(margins).max()
    gaps = margins - values.sum(axis=1, dtype=np.float64)
    if not np.ptp(gaps, axis=0).max() <= SHAP_TOLERANCE * np.ptp(margins) + rounding:
        raise InputError(
            f"The SHAP values of {type(model).__name__} do not add up to its predictions, as "
            f"happens in very deep trees. Limit their depth, or use the importance 'permutation'."
        )
    return values


def _no_shap(model: Any, cause: str) -> InputError:
    return InputError(f"There are no SHAP values for {type(model).__name__} ({cause}). {ANY_MODEL}")
