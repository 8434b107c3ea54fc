"""One fit of a copy of the user's estimator, and what can be read from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import InputTags, get_tags
from sklearn.utils.validation import has_fit_parameter

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import InputError
from outshine.core.parallel import count_threads
from outshine.data.encoding import Scaling, encode, level_codes
from outshine.data.problem import Problem
from outshine.data.table import Column, Table
from outshine.models.dialects import FORESTS, coefficients, dialect_of

# Settings that point at columns, which a round reorders and doubles.
COLUMN_PARAMETERS = {
    "cat_features",
    "categorical_feature",
    "categorical_features",
    "feature_types",
    "feature_weights",
    "ignored_features",
    "interaction_constraints",
    "interaction_cst",
    "monotone_constraints",
    "monotonic_cst",
    "transformers",
}
ANY_MODEL = "Use the importance 'permutation', which suits any model."


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    """A table as one model takes it. `owners` gives each column's place in the table."""

    X: Floats
    owners: Indices
    categorical: Mask

    @classmethod
    def of(cls, table: Table, estimator: Any) -> "ModelMatrix":
        """Gaps and categories stay as they are where the model takes them."""
        native = table.categorical & dialect_of(estimator).takes_categories(estimator)
        if native.any():
            values = table.read()
            values[:, native] = level_codes(values[:, native])
            columns = zip(table.columns, native, strict=True)
            table = Table.of(values, [Column(each.name) if own else each for each, own in columns])
        X, encoding = encode(table, _scaling(estimator))
        if _input_tags(estimator).allow_nan:
            for span, block in table.blocks():
                rows, gaps = np.nonzero(np.isnan(block) & ~table.categorical[span])
                X[rows, np.searchsorted(encoding.owners, span.start + gaps)] = np.nan
        return cls(X, encoding.owners, native[encoding.owners])

    def per_column(self, values: Floats) -> Floats:
        """Sum axis 1 over each column's indicators."""
        starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        return np.add.reduceat(values, starts, axis=1)


@dataclass(frozen=True, eq=False)
class Fitted:
    """`classes` holds those among its rows, in the order of its own labels."""

    model: Any
    design: ModelMatrix
    classes: Indices | None

    def gains(self, by_tree: bool) -> Floats:
        """Return `[tree, column]`, with one row unless `by_tree` and the model is a forest."""
        final = _final_step(self.model)
        parts = final.estimators_ if by_tree and isinstance(final, FORESTS) else [final]
        return self._per_column(np.array([_own_importances(part) for part in parts]))

    def shap_values(self, rows: Indices, n_jobs: int | None) -> Floats:
        """Return `[row, column, output]`."""
        X, final = self.design.X[rows], _final_step(self.model)
        if final is not self.model and len(self.model) > 1:
            X = np.asarray(self.model[:-1].transform(X))
        values = dialect_of(final).shap_values(final, X, self.design.categorical, n_jobs)
        return self._per_column(values)

    def used_columns(self) -> Indices:
        """The columns that can change a prediction."""
        gains = getattr(self.model, "feature_importances_", None)
        return np.unique(self.design.owners if gains is None else self.design.owners[gains != 0])

    def errors(self, X: Floats, truth: Floats, scale: float) -> Floats:
        """Return each row's squared error, of the class shares or of the value over `scale`."""
        X = dialect_of(self.model).present(X, self.design.categorical)
        if self.classes is None:
            return (np.ravel(self.model.predict(X)) / scale - truth / scale) ** 2
        if hasattr(self.model, "predict_proba"):
            shares = self.model.predict_proba(X)
        else:
            shares = np.ravel(self.model.predict(X))[:, None] == np.arange(len(self.classes))
        return np.sum((shares - (truth[:, None] == self.classes).astype(float)) ** 2, axis=1)

    def _per_column(self, values: Floats) -> Floats:
        if values.shape[1] != len(self.design.owners):
            raise InputError(
                f"{type(self.model).__name__} turns {len(self.design.owners):,} columns into "
                f"{values.shape[1]:,}, so its importances belong to other columns. {ANY_MODEL}"
            )
        return self.design.per_column(values)


def check_estimator(estimator: Any, problem: Problem) -> None:
    if isinstance(estimator, type) or not all(hasattr(estimator, a) for a in ("fit", "get_params")):
        raise InputError(
            "The estimator must be a scikit-learn model, like RandomForestRegressor(); "
            f"got {estimator!r}."
        )
    name, final = type(estimator).__name__, _final_step(estimator)
    for key, value in estimator.get_params().items():
        is_set = value is not None and not (isinstance(value, str) and value == "from_dtype")
        if is_set and key.rpartition("__")[2] in COLUMN_PARAMETERS:
            raise InputError(
                f"{name}'s {key} points at columns, but selection adds, drops and reorders them. "
                "Leave it out. To mark a column as a category, give it that dtype."
            )
    if problem.weights is not None and not has_fit_parameter(final, "sample_weight"):
        raise InputError(f"{name} takes no sample weights. Use another model, or no weights.")


def fit_model(
    estimator: Any,
    design: ModelMatrix,
    problem: Problem,
    rows: Indices,
    seed: int,
    n_trees: int | None,
    n_jobs: int | None,
) -> Fitted:
    """Fit a seeded copy on these rows."""
    model = clone(estimator)
    seeds = [key for key in model.get_params() if key.rpartition("__")[2] == "random_state"]
    model.set_params(**dict.fromkeys(seeds, seed))
    final = _final_step(model)
    dialect_of(final).configure(final, seed, n_trees, design.categorical)
    dialect = dialect_of(model)
    options = dialect.fit_options(design.categorical)
    if problem.weights is not None:
        options[_step_prefix(model) + "sample_weight"] = problem.weights[rows]
    y: Any = problem.target.values[rows]
    classes = None
    if problem.target.is_classification:
        classes, y = np.unique(y.astype(np.intp), return_inverse=True)
    # A forest grows the same on any number of threads, but sums its predictions in any order.
    borrows_threads = isinstance(final, FORESTS) and final.n_jobs is None
    if borrows_threads:
        final.set_params(n_jobs=count_threads(n_jobs))
    X = design.X if len(rows) == len(design.X) else design.X[rows]
    try:
        model.fit(dialect.present(X, design.categorical), y, **options)
    except ValueError as error:
        raise InputError(
            f"{type(model).__name__} cannot be fitted on {X.shape[0]:,} rows and {X.shape[1]:,} "
            f"columns: {error}"
        ) from error
    if borrows_threads:
        final.set_params(n_jobs=1)
    return Fitted(model, design, classes)


def _own_importances(model: Any) -> Floats:
    if (gains := getattr(model, "feature_importances_", None)) is not None:
        return np.nan_to_num(np.abs(np.atleast_2d(gains).astype(np.float64))).sum(axis=0)
    if hasattr(model, "coef_"):
        return np.linalg.norm(coefficients(model), axis=0)
    raise InputError(
        f"{type(model).__name__} has neither feature_importances_ nor coef_. {ANY_MODEL}"
    )


def _final_step(model: Any) -> Any:
    return _final_step(model[-1]) if isinstance(model, Pipeline) else model


def _step_prefix(model: Any) -> str:
    return f"{model.steps[-1][0]}__{_step_prefix(model[-1])}" if isinstance(model, Pipeline) else ""


def _input_tags(estimator: Any) -> InputTags:
    return get_tags(estimator).input_tags if hasattr(estimator, "__sklearn_tags__") else InputTags()


def _scaling(estimator: Any) -> Scaling:
    """Standardise, so that units never matter, unless the model has no use for it."""
    tags = _input_tags(estimator)
    is_trees = tags.allow_nan or hasattr(type(estimator), "feature_importances_")
    if is_trees or hasattr(type(_final_step(estimator)), "feature_importances_"):
        return "trees"
    return "none" if tags.positive_only or isinstance(estimator, Pipeline) else "standard"
